"""The exact search, and neighbours that other libraries found."""

import numpy as np
import pandas as pd
import pytest
from reference.neighbors import lowest_nearest as nearest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors, kneighbors_graph, radius_neighbors_graph

import clustergauge as cg
from clustergauge.kernels import sizes
from clustergauge.kernels.pool import watching

RANDOM = np.random.default_rng(0)
NORMAL = RANDOM.normal(size=(160, 5))
GRID = RANDOM.integers(0, 4, (160, 3)).astype(float)
LABELS = np.arange(160) % 4
HARD = {
    "blobs": NORMAL + 9 * RANDOM.normal(size=(4, 5))[LABELS],
    "float32": NORMAL.astype(np.float32),
    "duplicates": GRID,
    "one point": np.ones((160, 2)),
    "decimals": GRID / 10 + 0.1,
    "far from the origin": GRID + 1e12,
    "two distant groups": GRID + 1e10 * (-1) ** LABELS[:, None],
    "an outlier": np.vstack([NORMAL * 1e-15, [[1e15] * 5]]),
    "gaps that float32 cannot see": GRID + 1e-10 * NORMAL[:, :3],
    "a line": np.arange(160.0)[::-1, None],
    "wide": RANDOM.integers(0, 2, (160, 300)).astype(float),
}


@pytest.mark.parametrize("count", [1, 3, 50, 159])
@pytest.mark.parametrize("name", HARD)
def test_the_search_finds_what_sorting_all_distances_does(path, name, count):
    distances, found = cdist(HARD[name], HARD[name]), cg.Neighbors.find(HARD[name], count)
    assert np.array_equal(found.indices, nearest(distances, count))
    assert np.allclose(found.distances, np.take_along_axis(distances, found.indices, 1), 1e-13, 0)


def test_a_large_search_skips_most_pairs_and_no_neighbour(monkeypatch):
    from clustergauge.kernels.distances.compiled import search

    monkeypatch.setattr(sizes, "PRICE_OF_COMPILING", 0)
    generator, met, offer = np.random.default_rng(1), [], search.offer
    X = generator.integers(0, 9, (3200, 3)) + 20.0 * generator.integers(0, 3, (3200, 3))
    monkeypatch.setattr(search, "offer", lambda *tile: (met.append(tile[0].size), offer(*tile)))
    assert np.array_equal(cg.Neighbors.find(X, 20).indices, nearest(cdist(X, X), 20))
    assert 0 < sum(met) < 2 * len(X) ** 2 / 3  # its ties take a second search


@pytest.mark.parametrize("power", [-1000, -100, 100, 1000])
def test_the_unit_of_the_points_changes_only_the_distances(path, power):
    plain, scaled = (cg.Neighbors.find(X, 9) for X in (GRID, GRID * 2.0**power))
    assert np.array_equal(scaled.indices, plain.indices)
    assert np.array_equal(scaled.distances, plain.distances * 2.0**power)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "metric",
    [
        *("euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine", "correlation"),
        *("mahalanobis", "seuclidean", "canberra"),
    ],
)
def test_every_metric_gives_scipys_neighbours(path, metric, layout):
    distances = cdist(NORMAL, NORMAL, metric)
    if metric in ("mahalanobis", "seuclidean"):  # cdist takes its scales from both arguments
        distances *= np.sqrt(159 * 2 / 319)
    found = cg.Neighbors.find(layout(NORMAL), 12, metric=metric)
    assert np.array_equal(found.indices, nearest(distances, 12))
    assert found.distances == pytest.approx(np.take_along_axis(distances, found.indices, 1))


def test_distances_may_be_given_or_come_from_a_function(path):
    distances = cdist(GRID, GRID, "cityblock")
    for X, metric in (distances, "precomputed"), (GRID, lambda a, b: sum(abs(a - b).tolist())):
        assert np.array_equal(cg.Neighbors.find(X, 7, metric=metric).indices, nearest(distances, 7))


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("least", [0, 1])
def test_equal_angles_tie_and_a_row_of_zeros_is_at_right_angles_to_all(path, layout, least):
    X = GRID[:60] + np.array([least, 0, 0])
    X[5] = least
    norms = np.maximum((X**2).sum(axis=1), 1)
    squared_cosines = (X @ X.T) ** 2 / np.outer(norms, norms)  # one rounding, so ties are kept
    found = cg.Neighbors.find(layout(X), 59, metric="cosine")
    assert np.array_equal(found.indices, nearest(-squared_cosines, 59))


def test_threads_change_nothing_and_progress_is_reported(path):
    X, reports = np.random.default_rng(0).normal(size=(600, 4)), []
    with watching(reports.append):
        one, three = (cg.Neighbors.find(X, 10, threads=threads) for threads in (1, 3))
    assert np.array_equal(one.distances, three.distances)
    assert (reports[-1].title, reports[-1].done) == ("Neighbours", reports[-1].total)


@pytest.mark.parametrize("count", [0, 160, 2.5])
def test_the_count_must_fit_the_rows(count):
    with pytest.raises(cg.InputError, match="below the 160 rows"):
        cg.Neighbors.find(NORMAL, count)


def test_a_missing_value_is_refused():
    with pytest.raises(cg.InputError, match="missing value in row 1"):
        cg.Neighbors.find([[0], [np.nan], [2]], 1)


@pytest.mark.parametrize("X", [NORMAL, GRID, np.ones((30, 1))])
def test_a_row_listed_among_its_own_neighbours_is_passed_over(X):
    distances, indices = NearestNeighbors(n_neighbors=6).fit(X).kneighbors(X)
    given = cg.Neighbors(indices, distances)
    assert not (given.indices == np.arange(len(X))[:, None]).any()
    assert given.distances == pytest.approx(cg.Neighbors.find(X, 5).distances)


def test_a_list_filled_with_minus_one_is_short():
    given = cg.Neighbors([[1, 2], [0, -1], [1, 0]], [[1, 3], [1, np.inf], [2, 3]])
    assert given.indices.tolist() == [[1], [0], [1]]


@pytest.mark.parametrize("itself", [False, True])
@pytest.mark.parametrize("layout", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_a_sparse_matrix_holds_each_rows_distances(layout, itself):
    matrix = layout(kneighbors_graph(NORMAL, 8 + itself, mode="distance", include_self=itself))
    stored = matrix.data.copy()
    assert np.array_equal(cg.Neighbors(matrix).indices, nearest(cdist(NORMAL, NORMAL), 8))
    assert np.array_equal(matrix.data, stored)


def with_twins(copies):
    """Points whose first rows come again, some of them twice."""
    return np.vstack([NORMAL, *(NORMAL[:rows] for rows in copies)])


def as_scanpy_stores(X, count=14):
    """It takes each row's first entry for the row itself, whichever duplicate that is."""
    distances = cdist(X, X)
    indices = np.argsort(distances, kind="stable")[:, 1 : count + 1]
    values = np.take_along_axis(distances, indices, 1)
    return sparse.csr_array(
        (values.ravel(), indices.ravel(), count * np.arange(len(X) + 1)), distances.shape
    )


def assert_nearest(given, X, count):
    distances = cdist(X, X)
    assert np.allclose(given.distances, np.sort(distances)[:, 1 : count + 1])
    assert np.allclose(given.distances, np.take_along_axis(distances, given.indices, 1))
    assert all(len({row, *own}) == count + 1 for row, own in enumerate(given.indices))


@pytest.mark.parametrize("copies", [[1], [20, 5], [160], [1] * 12])
@pytest.mark.parametrize("keeps_zeros", [True, False])
def test_duplicates_that_a_sparse_matrix_lacks_are_put_back(copies, keeps_zeros):
    X = with_twins(copies)
    matrix = as_scanpy_stores(X)
    if not keeps_zeros:
        matrix.eliminate_zeros()
    assert_nearest(cg.Neighbors(matrix), X, 14)


def test_more_duplicates_than_neighbours_fill_each_others_lists():
    X = with_twins([1] * 30)
    assert_nearest(cg.Neighbors(as_scanpy_stores(X)), X, 14)
    assert_nearest(cg.Neighbors(kneighbors_graph(X, 15, mode="distance", include_self=True)), X, 14)


@pytest.mark.parametrize("loss", ["symmetrised", "a crowd", "the twin's own list"])
def test_duplicates_that_cannot_be_known_are_refused(loss):
    X = with_twins([1] * 30 if loss == "a crowd" else [1])
    matrix = as_scanpy_stores(X)
    if loss == "the twin's own list":
        matrix.indices[0] = 0
    else:
        matrix.eliminate_zeros()
    with pytest.raises(cg.InputError, match=r"Neighbors\.find") as refusal:
        cg.Neighbors(matrix.maximum(matrix.T) if loss == "symmetrised" else matrix)
    assert refusal.value.code == "lost_duplicates"
    assert_nearest(cg.Neighbors.find(X, 14), X, 14)


def test_rows_that_only_mirror_each_other_are_no_duplicates():
    X = np.vstack([np.pad(NORMAL[:40], [(0, 0), (0, 2)]), 2 * np.eye(7)[5:]])
    matrix = radius_neighbors_graph(X, 3.5, mode="distance")
    assert_nearest(cg.Neighbors(matrix), X, np.diff(matrix.indptr).min())


def graphs_of(X, metric):
    """The distances, and the masks of some usual graphs."""
    distances = cdist(X, X, metric)
    near = kneighbors_graph(X, 15, metric=metric).toarray() > 0
    others = ~np.eye(len(X), dtype=bool)
    within = others & (distances < np.quantile(distances, 0.1))
    return distances, [near, near | near.T, near & near.T, within, others]


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("width", [3, 30, 1000])
def test_graphs_of_distances_are_taken_in_any_unit(metric, width):
    distances, masks = graphs_of(np.random.default_rng(3).normal(size=(160, width)), metric)
    for mask in masks:
        given = cg.Neighbors(sparse.csr_array(distances * mask / (1.1 * distances.max())))
        assert given.indices.shape == (160, mask.sum(axis=1).min())


@pytest.mark.parametrize("kind", ["gauss", "cosines", "shared", "jaccard", "all pairs"])
def test_similarities_are_refused_and_their_distances_are_taken(kind):
    distances, (near, either, _, _, others) = graphs_of(NORMAL, "cosine")
    shared = near.astype(int) @ near.T
    weights = {
        "gauss": np.exp(-distances) * either,
        "cosines": (1 - distances) * near,
        "shared": shared * near,
        "jaccard": shared / (30 - shared) * (shared > 1),
        "all pairs": np.exp(-distances) * others,
    }[kind]
    with pytest.raises(cg.InputError, match="connectivities") as refusal:
        cg.Neighbors(sparse.csr_array(weights))
    assert refusal.value.code == "not_distances"
    given = cg.Neighbors(kneighbors_graph(NORMAL, 15, mode="distance", metric="cosine"))
    assert np.array_equal(given.indices, nearest(distances, 15))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("farthest", [0, 1e-4])
def test_zeros_that_were_rounded_below_zero_are_zeros(dtype, farthest):
    distances = 1 - np.tile(np.float32([1.0000004, 1.0000002, 1 - farthest]), (3, 1))
    indices = np.array([[0, 1, 2], [0, 1, 2], [1, 2, 0]])
    matrix = sparse.csr_array((distances.ravel(), indices.ravel(), [0, 3, 6, 9]), dtype=dtype)
    for given in cg.Neighbors(indices, distances.astype(dtype)), cg.Neighbors(matrix):
        assert given.distances.tolist() == [[0, distances[0, 2]]] * 3


INDICES, DISTANCES = np.array([[1, 2], [0, 2], [1, 0]]), np.array([[1, 3.5], [1, 2.5], [2.5, 3.5]])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((DISTANCES, INDICES), "swap them"),
        ((INDICES + 1, DISTANCES), "subtract 1"),
        ((INDICES, 1 / DISTANCES), "similarities"),
        ((INDICES, -DISTANCES), "0 or more"),
        ((INDICES, DISTANCES * np.nan), "finite"),
        ((INDICES, DISTANCES[:, :1]), "shape"),
        ((INDICES[:, [0, 0]], DISTANCES), "twice"),
        (([[1, 2], [0], [1]], DISTANCES), "table of numbers"),
        ((NORMAL,), "Neighbors.find"),
        ((sparse.csr_array(NORMAL),), "square"),
        ((kneighbors_graph(NORMAL, 4),), "connectivities"),
        ((sparse.csr_array([[0.9, 0.2], [0.2, 0.9]]),), "diagonal"),
    ],
)
def test_what_cannot_be_neighbours_is_refused(arguments, cause):
    with pytest.raises(cg.InputError, match=cause):
        cg.Neighbors(*arguments)


def test_neighbours_keep_the_ids_of_their_points():
    frame = pd.DataFrame(HARD["blobs"], index=[f"cell {row}" for row in range(160)])
    shuffled = pd.Series(LABELS, frame.index).sample(frac=1, random_state=0)
    found = cg.Neighbors.find(frame, 15)
    for labels in shuffled, shuffled.to_dict(), LABELS:
        assert cg.neighbor_purity(found, labels) == 1


def test_a_frame_of_indices_that_was_reordered_is_not_misread():
    indices, distances = (pd.DataFrame(each)[::-1] for each in (INDICES, DISTANCES))
    with pytest.raises(cg.InputError, match="get_indexer"):
        cg.Neighbors(indices, distances)
    renumbered = indices.apply(indices.index.get_indexer)
    given = cg.Neighbors(renumbered.to_numpy(), distances.to_numpy())
    assert given.indices.tolist() == cg.Neighbors.find([[3.5], [1], [0]], 2).indices.tolist()


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
def test_float32_points_are_ordered_in_float64(path, metric, layout):
    X = np.column_stack([1000 * (np.arange(160) == 0), 1 + NORMAL / 1e5]).astype(np.float32)
    found = cg.Neighbors.find(layout(X), 9, metric=metric)
    assert np.array_equal(found.indices, nearest(cdist(X, X, metric), 9))
