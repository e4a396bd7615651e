"""Products, low-rank bounds and pruning keep the accuracy promise on rows that strain them."""

import dask.array as da
import numpy as np
import point_reference as reference
import pytest
from pipeline import clustering_of
from scipy.spatial.distance import cdist

import clustergauge as cg
from clustergauge.backends.geometry import geometry
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.points import read_points
from clustergauge.kernels import sizes
from clustergauge.kernels.distances import vector_tiles
from clustergauge.kernels.distances.bounds import Bounds, Shapes, describe_clusters

TOLERANCE = {np.float32: 1e-6, np.float64: 1e-10}
KINDS = [
    *("long axes", "near-duplicates", "needles", "outliers", "fewer rows than columns"),
    *("far beside tight", "offset", "tiny", "huge", "dead columns", "equal columns", "counts"),
]


def compile_points(monkeypatch):
    for name in ("COMPILED_POINTS", "PRUNED_POINTS", "PRICE_OF_COMPILING"):
        monkeypatch.setattr(sizes, name, 0)


def strained(kind, dtype, n=420, width=70):
    generator = np.random.default_rng(7)
    width = {"near-duplicates": 600, "fewer rows than columns": 1100, "equal columns": 530}.get(
        kind, width
    )
    labels = generator.integers(7, size=n)
    centres, noise = generator.normal(size=(7, width)), generator.normal(size=(n, width))
    along = np.einsum("ij,ijk->ik", noise[:, :3], generator.normal(size=(7, 3, width))[labels])
    X = centres[labels] + along + noise / 3
    match kind:
        case "near-duplicates":
            X = X[np.arange(n) % 9] + 1e-5 * noise
            labels = np.where(np.arange(n) % 9 < 2, labels, np.arange(n) % 9 - 2)
        case "needles":
            X = centres[labels] + 30 * noise[:, :1] * centres[labels - 1] + 1e-3 * noise
        case "outliers":
            X[:4] *= 1e6
        case "far beside tight":
            X = X * 1e-2 + 1e3 * centres[labels // 3]
        case "offset":
            X += 1e5 if dtype == np.float32 else 1e12
        case "tiny":
            X *= 1e-16
        case "huge":
            X *= 5e16
        case "dead columns":
            X[:, ::5] *= 1e-33
        case "equal columns":  # every term of a product rounds the same way
            X = np.repeat(X[:, :1].round(1), width, axis=1)
        case "counts":
            X = X.round().clip(0)
    return X.astype(dtype), labels


@pytest.fixture(params=["numpy", "compiled", "small tiles"])
def route(request, monkeypatch):
    if request.param != "numpy":
        compile_points(monkeypatch)
    if request.param == "small tiles":
        monkeypatch.setattr(sizes, "COMPILED_PANEL", 41)


@pytest.fixture
def pairs_measured(monkeypatch):
    measured, plain = [], vector_tiles._run

    def counted(tile, *arguments):
        measured.append(tile.pairs)
        return plain(tile, *arguments)

    monkeypatch.setattr(vector_tiles, "_run", counted)
    monkeypatch.setattr(sizes, "PRICE_OF_COMPILING", 0)
    return measured


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("kind", KINDS)
def test_rows_extremes_and_single_distances_are_accurate(kind, dtype):
    X, labels = strained(kind, dtype)
    distances, tolerance = cdist(X, X), TOLERANCE[dtype]
    values, a, b, _ = reference.row_silhouettes(distances, labels)
    found = cg.silhouettes(X, labels)
    np.testing.assert_allclose(found.values, values, 0, tolerance)
    np.testing.assert_allclose([found.a, found.b], [a, b], tolerance)
    together = labels[:, None] == labels
    dunn = distances[~together].min() / distances[together].max()
    assert cg.dunn(X, labels) == pytest.approx(dunn, rel=tolerance, abs=0)
    block, exponent, _ = geometry(read_points(X), np.arange(1, len(X) + 1), Metric(), 1)
    some = block.distances(np.arange(0, len(X), 2), np.arange(205))
    np.testing.assert_allclose(np.ldexp(some, exponent), distances[::2, :205], tolerance)


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("kind", ["long axes", "near-duplicates", "outliers"])
def test_a_weight_counts_as_that_many_copies(kind, dtype):
    X, labels = strained(kind, dtype, 200)
    weights = np.where(np.arange(200) % 40, 1 + np.arange(200) % 2, 60)
    copies = np.repeat(np.arange(200), weights)
    values = reference.row_silhouettes(cdist(X, X)[np.ix_(copies, copies)], labels[copies])[0]
    found = cg.silhouette(X, labels, weights=weights)
    assert found == pytest.approx(values.mean(), abs=TOLERANCE[dtype])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("kind", KINDS)
def test_no_floor_is_above_its_mean_distance(monkeypatch, kind, dtype, weighted):
    if weighted:  # and clusters are described in several parts
        monkeypatch.setattr(sizes, "TASK_COORDINATES", 1)
    X, labels = strained(kind, dtype, 600)
    weights = np.random.default_rng(0).geometric(0.3, len(X)) ** (4 * weighted)
    rows = clustering_of(X, labels, weights).rows
    shapes = Shapes.of(describe_clusters(X, weights, rows.layout, rows.centroids, 1))
    found = Bounds(X, rows.centroids, shapes).screen(np.arange(len(X)), rows.codes, 1)
    members = map(rows.layout.members, range(7))
    means = np.column_stack([np.average(cdist(X, X[each]), 1, weights[each]) for each in members])
    for pairs in (found.likeliest, found.rivals):
        assert (pairs.floors <= means[pairs.rows, pairs.clusters] ** 2 * (1 + 1e-6)).all()


@pytest.mark.parametrize("panel", [41, 1024])
@pytest.mark.parametrize("dtype", TOLERANCE)
def test_pruning_names_the_first_of_the_clusters_that_tie(
    monkeypatch, pairs_measured, dtype, panel
):
    compile_points(monkeypatch)
    monkeypatch.setattr(sizes, "COMPILED_PANEL", panel)
    cloud = np.random.default_rng(0).integers(9, size=(60, 40))
    shifts = [30, 0, 0, 90, 0, 200, 220, 300, 320, 400, 420]
    X = np.concatenate([cloud + shift for shift in shifts]).astype(dtype)
    found = cg.silhouettes(X, np.repeat(np.arange(11), 60))
    assert sum(pairs_measured) < 0.3 * len(X) ** 2
    assert found.neighbours.tolist() == np.repeat([1, 2, 1, 0, 1, 6, 5, 8, 7, 10, 9], 60).tolist()


@pytest.mark.parametrize("kind", ["long axes", "far beside tight"])
def test_threads_change_no_bit(monkeypatch, kind):
    compile_points(monkeypatch)
    monkeypatch.setattr(sizes, "COMPILED_PANEL", 41)
    X, labels = strained(kind, np.float32)
    one, three = (cg.silhouettes(X, labels, threads=threads).values for threads in (1, 3))
    assert one.tobytes() == three.tobytes()
    assert cg.dunn(X, labels, threads=1) == cg.dunn(X, labels, threads=3)


def test_clusters_that_are_long_in_a_few_directions_need_little_but_the_nearest(pairs_measured):
    generator = np.random.default_rng(0)
    labels = generator.integers(20, size=4000)
    axes = generator.normal(size=(20, 2, 60))[labels]
    X = generator.normal(size=(20, 60))[labels] + generator.normal(size=(4000, 60)) / 3
    cg.silhouette(X + np.einsum("ij,ijk->ik", generator.uniform(-1, 1, (4000, 2)), axes), labels)
    least = 1.5 / 20  # half of each row's own cluster, and all of one other
    assert least * 0.9 < sum(pairs_measured) / 4000**2 < least * 1.6


@pytest.mark.parametrize(
    ("measures", "least", "most"),
    [(["dunn"], 0, 0.1), (["dunn", "point_biserial", "silhouette"], 0.5, 0.501)],
)
def test_dunn_skips_most_pairs_unless_it_can_share_a_pass(pairs_measured, measures, least, most):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(3000, 30)) * 0.7 ** np.arange(30)
    labels = cdist(X, X[:12]).argmin(axis=1)
    distances, together = cdist(X, X), labels[:, None] == labels
    dunn = distances[~together].min() / distances[together].max()
    assert cg.assess(X, labels, measures=measures)["dunn"] == pytest.approx(dunn, rel=1e-11)
    assert least <= sum(pairs_measured) / 3000**2 <= most


@pytest.mark.parametrize("kind", ["long axes", "near-duplicates", "outliers"])
@pytest.mark.parametrize("partition_rows", [45, 150, 1000])
def test_dask_prunes_to_the_same_score(monkeypatch, kind, partition_rows):
    X, labels = strained(kind, np.float32)
    compile_points(monkeypatch)
    monkeypatch.setattr(sizes, "PARTITION_COORDINATES", partition_rows * (X.shape[1] + 2))
    expected = reference.row_silhouettes(cdist(X, X), labels)[0].mean()
    found = cg.silhouette(da.from_array(X, (150, -1)), da.from_array(labels, 150))
    assert found == pytest.approx(expected, abs=1e-6)
