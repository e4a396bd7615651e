"""Every pass of distance tiles gives the plain definition's rows, on data that tests the bounds."""

import numpy as np
import point_reference as reference
import pytest
from pipeline import clustering_of
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_samples

import clustergauge as cg
from clustergauge.inputs.labels import encode
from clustergauge.inputs.points import read_points
from clustergauge.kernels import sizes
from clustergauge.kernels.distances import passes, tiles, vector_tiles
from clustergauge.kernels.distances.bounds import Bounds, Shapes, describe_clusters
from clustergauge.measures.points.clustering import share_distances
from clustergauge.measures.points.silhouette import row_silhouettes


def compile_points(monkeypatch):
    for name in ("COMPILED_POINTS", "PRUNED_POINTS", "PRICE_OF_COMPILING"):
        monkeypatch.setattr(sizes, name, 0)


def awkward(shape, n=600):
    generator = np.random.default_rng(3)
    labels = generator.integers(15, size=n)
    centres, noise = generator.uniform(-10, 10, (n, 3)), generator.normal(size=(n, 3))
    match shape:
        case "heavy tails":
            noise = generator.standard_cauchy((n, 3))
        case "skewed":
            noise = generator.lognormal(0, 1.5, (n, 3))
        case "outliers":
            noise[:5] *= 1e6
        case "nested rings":
            return noise / np.linalg.norm(noise, axis=1)[:, None] * (1 + labels[:, None]), labels
        case "needles":
            noise = noise[:, :1] * generator.normal(size=(n, 3))[labels] * 5
        case "duplicates":
            noise = noise.round() * (labels[:, None] % 2)
        case "ties":
            centres, noise = np.indices((5, 5, 1)).reshape(3, -1).T * 4.0, np.sign(noise)
        case "one giant":
            labels[: n * 2 // 3] = 0
        case "tiny clusters":
            labels, noise = np.arange(n) // 2, noise / 10
        case "far and small":
            return (centres[labels] + noise) * 1e-4 + 1e8, labels
        case "more columns than members":
            centres, noise = generator.uniform(-2, 2, (n, 70)), generator.normal(size=(n, 70))
    return centres[labels] + noise, labels


SHAPES = [
    *("blobs", "heavy tails", "skewed", "outliers", "nested rings", "needles", "duplicates"),
    *("ties", "one giant", "tiny clusters", "far and small", "more columns than members"),
]


def clustering(X, labels, weights=None, metric="euclidean"):
    return clustering_of(X, labels, weights, metric)


@pytest.fixture
def pairs_visited(monkeypatch):
    visited = []
    for kind in (vector_tiles.VectorTiles, tiles.BlockTiles):

        def counted(self, tile, sums=kind.sums):
            visited.append(tile.pairs)
            return sums(self, tile)

        monkeypatch.setattr(kind, "sums", counted)
    return visited


@pytest.mark.usefixtures("path")
@pytest.mark.parametrize("shape", SHAPES)
def test_each_row_is_exact(shape):
    X, labels = awkward(shape)
    values, a, b, _ = reference.row_silhouettes(cdist(X, X), labels)
    found = cg.silhouettes(X, labels)
    assert found.values == pytest.approx(values, abs=1e-10)
    assert np.column_stack([found.a, found.b]) == pytest.approx(np.column_stack([a, b]), rel=1e-10)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_bounds_never_rule_out_a_nearest_cluster(shape, weighted):
    X, labels = awkward(shape)
    weights = np.random.default_rng(0).geometric(0.3, len(X)) ** (4 * weighted)
    rows = clustering(X, labels, weights).rows
    members = [rows.layout.members(cluster) for cluster in range(len(rows.sizes))]
    kept = np.zeros((len(X), len(members)), bool)
    shapes = Shapes.of(describe_clusters(X, weights, rows.layout, rows.centroids, 1))
    found = Bounds(X, rows.centroids, shapes).screen(np.arange(len(X)), rows.codes, 1)
    for pairs in (found.likeliest, found.rivals):
        kept[pairs.rows, pairs.clusters] = True
    means = np.column_stack([np.average(cdist(X, X[each]), 1, weights[each]) for each in members])
    means[np.arange(len(X)), rows.codes] = np.inf
    assert kept[means <= means.min(axis=1, keepdims=True) * (1 + 1e-12)].all()


@pytest.mark.parametrize(("shuffled", "least", "most"), [(False, 0, 0.15), (True, 0.5, 0.501)])
def test_bounds_skip_most_pairs_or_give_way_to_the_symmetric_pass(
    pairs_visited, shuffled, least, most
):
    X, labels = awkward("blobs", 4000)
    cg.silhouette(X, np.random.default_rng(0).permutation(labels) if shuffled else labels)
    assert least <= sum(pairs_visited) / 4000**2 <= most


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    ("metric", "name"), [("euclidean", "euclidean"), ("manhattan", "cityblock")]
)
@pytest.mark.parametrize(("n", "d", "k"), [(701, 1, 2), (1030, 33, 7), (515, 70, 200)])
def test_tiles_of_several_chunks_are_exact(monkeypatch, n, d, k, metric, name, dtype):
    compile_points(monkeypatch)
    monkeypatch.setattr(sizes, "COMPILED_PANEL", 600)
    generator = np.random.default_rng(n)
    X, labels = generator.normal(size=(n, d)).astype(dtype), generator.integers(k, size=n)
    expected = reference.distance_measures(cdist(X, X, name), labels)
    scores = cg.assess(X, labels, metric=metric, measures=list(expected))
    assert dict(scores) == pytest.approx(expected, abs=1e-7 if dtype == np.float32 else 1e-12)


@pytest.mark.usefixtures("path")
@pytest.mark.parametrize("metric", ["euclidean", "chebyshev"])
def test_many_labelings_share_one_pass(pairs_visited, metric):
    X, labels = awkward("blobs", 300)
    labelings, points = [labels % k for k in (2, 3, 4, 7)] + [np.arange(300) // 2], read_points(X)
    clusterings = [clustering(points, encode(each), metric=metric) for each in labelings]
    share_distances(clusterings)
    for each, found in zip(labelings, clusterings, strict=True):
        expected = reference.row_silhouettes(cdist(X, X, metric), each)[0]
        assert row_silhouettes(found).values == pytest.approx(expected, abs=1e-10)
    assert sum(pairs_visited) == 300**2


@pytest.mark.usefixtures("path")
def test_measures_of_all_pairs_share_one_pass(pairs_visited):
    cg.assess(
        *awkward("blobs"), measures=["silhouette", "dunn", "point_biserial", "macro_silhouette"]
    )
    assert sum(pairs_visited) <= 600**2 / 2 + 16**2  # a few more set the scale


@pytest.mark.usefixtures("path")
def test_some_rows_can_be_measured_against_all():
    X, labels = awkward("one giant")
    rows, some = clustering(X, labels).rows, np.array([599, 3, 3, 250, 411])
    found = passes.against_all(rows.geometry.tiles, rows.layout, some, None)
    assert found.other == pytest.approx(reference.row_silhouettes(cdist(X, X), labels)[2][some])


@pytest.mark.parametrize("width", [3, 150, 1000, 1100])
@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
def test_tiles_of_several_chunks_are_right_at_any_width(monkeypatch, width, metric):
    compile_points(monkeypatch)
    generator = np.random.default_rng(0)
    X, labels = generator.normal(size=(601, width)), generator.integers(5, size=601)
    expected = silhouette_samples(cdist(X, X, metric), labels, metric="precomputed")
    assert cg.silhouettes(X, labels, metric=metric).values == pytest.approx(expected, abs=1e-12)
