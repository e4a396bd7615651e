"""Points as people hold them: each gets the right score, or advice that leads to it."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn import datasets, metrics
from sklearn.decomposition import PCA
from sklearn.neighbors import kneighbors_graph

import clustergauge as cg
from clustergauge.inputs.dominance import dominance_notes
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.points import read_points

X, LABELS = datasets.make_blobs(60, 4, centers=3, random_state=0)
D = cdist(X, X)
SILHOUETTE = pytest.approx(metrics.silhouette_score(X, LABELS))


class Tensor:
    """As one of PyTorch's that needs a gradient: NumPy can read it only once it is detached."""

    is_cpu = True

    def __init__(self, values):
        self.values, self.shape = values, values.shape

    def __len__(self):
        return len(self.values)

    def __array__(self, *args, **keywords):
        raise RuntimeError("requires grad")

    def is_floating_point(self):
        return True

    def element_size(self):
        return 8

    def detach(self):
        return self

    def numpy(self):
        return self.values


VECTOR_COLUMNS = {
    "list": list,
    "pandas": pd.Series,
    "pandas over Arrow": lambda rows: pd.Series(rows, dtype=pd.ArrowDtype(pa.list_(pa.float64()))),
    "pandas frame": lambda rows: pd.DataFrame({"vector": rows}),
    "Polars frame": lambda rows: pl.DataFrame({"vector": rows}),
    "Arrow batch": lambda rows: pa.record_batch({"vector": rows}),
    "Polars list": pl.Series,
    "Polars array": lambda rows: pl.Series(rows, dtype=pl.Array(pl.Float64, 4)),
    "Arrow list": pa.array,
    "Arrow fixed list": lambda rows: pa.array(rows, pa.list_(pa.float64(), 4)),
    "Arrow chunks": lambda rows: pa.chunked_array([rows[:7], rows[7:]]),
}


@pytest.mark.parametrize("column", VECTOR_COLUMNS.values(), ids=VECTOR_COLUMNS)
def test_a_column_of_vectors_is_points_and_may_have_gaps(column):
    assert cg.silhouette(column(X.tolist()), LABELS) == SILHOUETTE
    gapped = column([None, *X.tolist()])
    assert cg.silhouette(gapped, [0, *LABELS], missing="drop") == SILHOUETTE
    with pytest.raises(cg.InputError, match="missing"):
        cg.silhouette(gapped, [0, *LABELS])


@pytest.mark.parametrize("row", [np.array, tuple, Tensor, pd.Series])
def test_a_list_of_vectors_is_points(row):
    assert cg.silhouette([row(point) for point in X], LABELS) == SILHOUETTE


def test_a_masked_entry_in_a_list_of_vectors_is_missing():
    rows = [*X, np.ma.array(X[0], mask=[0, 1, 0, 0])]
    assert cg.silhouette(rows, [*LABELS, 0], missing="drop") == SILHOUETTE


@pytest.mark.parametrize("form", [sparse.dok_array, sparse.lil_matrix, sparse.coo_array])
def test_every_sparse_format_is_points(form, path):
    assert np.array_equal(sparse.csr_array(read_points(form(X)).values).toarray(), X)


def test_a_sparse_frame_is_points(path):
    points = X.clip(0)
    frame = pd.DataFrame(points).astype({0: "Sparse[float]", 1: pd.SparseDtype(float, 0)})
    frame[2] = pd.arrays.SparseArray(points[:, 2], fill_value=points[0, 2])
    assert cg.silhouette(frame, LABELS) == pytest.approx(metrics.silhouette_score(points, LABELS))


def test_a_large_sparse_frame_stays_sparse():
    matrix = sparse.random(6000, 200, density=0.01, random_state=0, format="csc")
    frame = pd.DataFrame.sparse.from_spmatrix(matrix).astype(pd.SparseDtype(float, 0))
    assert (read_points(frame).values != matrix).nnz == 0
    gapped = pd.DataFrame(np.where(matrix.toarray(), matrix.toarray(), np.nan))
    gapped = gapped.astype(pd.SparseDtype(float, np.nan))
    with pytest.raises(cg.InputError, match=r"X.fillna\(0\)"):
        read_points(gapped)
    assert (read_points(gapped.fillna(0)).values != matrix).nnz == 0


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        (np.array_split(X, 7), "np.concatenate(list(X))"),
        (np.split(X, 6), "np.concatenate(list(X))"),
        (pd.Series(list(X[:, None])), "np.concatenate(list(X))"),
        (X.reshape(60, 2, 2).tolist(), "[np.ravel(point) for point in X]"),
        (X.reshape(60, 2, 2), "X.reshape(len(X), -1)"),
        (X.reshape(6, 10, 4), "X.reshape(-1, X.shape[-1])"),
        (dict(enumerate(X)).values(), "list(X)"),
        (dict(enumerate(np.split(X, 6))).values(), "np.concatenate(list(X))"),
        ([sparse.csr_array(row[None]) for row in X], "scipy.sparse.vstack(X)"),
        (pd.DataFrame(X).to_dict("records"), "pandas.DataFrame(list(X))"),
        (
            [pd.Series(row).sample(frac=1, random_state=i) for i, row in enumerate(X)],
            "pandas.DataFrame(list(X))",
        ),
        (pd.DataFrame(X).to_records(index=False), "pandas.DataFrame(X)"),
        (pd.DataFrame({"id": LABELS, "vector": list(X)}), "X['vector']"),
        (pl.DataFrame({"id": LABELS, "vector": X}), "X['vector']"),
        (pa.table({"id": LABELS, "vector": X.tolist()}), "X['vector']"),
        (pl.DataFrame(X).lazy(), "X.collect()"),
    ],
)
def test_advice_on_a_refused_shape_leads_to_the_score(given, advice):
    with pytest.raises(cg.InputError) as refusal:
        read_points(given)
    assert advice in str(refusal.value)
    given = eval(advice, {"X": given, "np": np, "pandas": pd, "scipy": scipy})
    assert cg.silhouette(given, LABELS) == SILHOUETTE


def test_anndata_is_sent_to_its_matrices():
    cells = pytest.importorskip("anndata").AnnData(X, obsm={"X_pca": -X})
    for given in (cells, cells[:30], [cells, cells]):
        with pytest.raises(cg.InputError, match="obsm"):
            read_points(given)
    assert cg.silhouette(cells.X, LABELS) == SILHOUETTE
    assert cg.silhouette(cells[:].obsm["X_pca"], LABELS) == SILHOUETTE


def test_an_unknown_container_is_refused_without_being_walked_through():
    class Dataset:
        def __len__(self):
            return 60

        def __getitem__(self, row):
            raise AssertionError

    for given in (Dataset(), [Dataset()], "points.csv", set(map(tuple, X)), None):
        with pytest.raises(cg.InputError):
            read_points(given)


def test_a_vector_of_another_length_is_named():
    with pytest.raises(cg.InputError, match="row 0 has 2, row 2 has 1"):
        read_points(pd.Series([[1, 2], [3, 4], [5]]))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_name_their_features(frame):
    assert read_points(frame({"a": [1, 2], "b": [0.5, 1]})).names == ("a", "b")


def precomputed(distances, labels=LABELS):
    return cg.silhouette(distances, labels, metric="precomputed")


@pytest.mark.parametrize("form", [np.array, list, pl.Series])
def test_condensed_distances_are_a_distance_matrix(form):
    assert precomputed(form(pdist(X))) == SILHOUETTE
    with pytest.raises(cg.InputError, match="precomputed"):
        cg.silhouette(form(pdist(X)), LABELS)
    with pytest.raises(cg.InputError, match="pdist"):
        precomputed(form(pdist(X)[1:]))


def test_distances_may_round_to_just_below_zero():
    assert precomputed(D - 2.2e-16 * np.eye(60)) == SILHOUETTE
    twins = np.repeat([[0.0], [1.0]], 2, axis=0)
    assert precomputed(cdist(twins, twins) - 2e-16, [0, 0, 1, 1]) == 1
    assert precomputed(D - 1.2e-7 * np.eye(60)) == SILHOUETTE  # as float32 leaves it
    for wrong in (D - 1e-3 * np.eye(60), (D - np.eye(60)) * 1e-20):
        with pytest.raises(cg.InputError, match="negative"):
            precomputed(wrong)


@pytest.mark.parametrize("half", [np.tril(D), np.triu(D)])
@pytest.mark.parametrize(
    "form", [np.array, sparse.csr_array, pd.DataFrame, lambda half: np.where(half, half, np.nan)]
)
def test_one_triangle_is_refused_with_a_way_to_fill_the_other(half, form, path):
    with pytest.raises(cg.InputError, match="triangle") as refusal:
        precomputed(form(half))
    advice = str(refusal.value).partition("pass ")[2].rstrip(".")
    assert precomputed(eval(advice, {"X": form(half), "np": np})) == SILHOUETTE


@pytest.mark.parametrize(
    "graph",
    [
        *(kneighbors_graph(X, k, mode="distance") for k in (1, 5, 30, 55)),
        kneighbors_graph(X, 5),
        *(np.where(np.quantile(D, share) > D, D, 0) for share in (0.02, 0.1, 0.5, 0.9, 0.97)),
    ],
)
def test_a_neighbor_graph_is_no_distance_matrix(graph, path):
    for form in (sparse.csr_array(graph), sparse.csr_array(graph).toarray()):
        with pytest.raises(cg.InputError, match="neighbors"):
            precomputed(form)


def test_true_zeros_among_distances_are_kept(path):
    rng = np.random.default_rng(0)
    copies, arbitrary = X[rng.integers(0, 3, 60)], np.triu(rng.integers(0, 10, (60, 60)), 1)
    for distances in (
        cdist(copies, copies),
        (D / 3).round(),
        arbitrary + arbitrary.T,
        1.0 * (LABELS[:, None] != LABELS),
        np.zeros((60, 60)),
    ):
        expected = pytest.approx(metrics.silhouette_score(distances, LABELS, metric="precomputed"))
        assert precomputed(distances) == expected
        assert precomputed(sparse.csr_array(distances)) == expected


def test_haversine_refuses_degrees_and_swapped_columns():
    places = X[:, :2] + [1, 120]
    radians = np.radians(places)
    for given, advice in [
        (places, "For degrees, pass np.radians"),
        (places[:, ::-1], "swap the columns and pass np.radians"),
        (radians[:, ::-1], "swap the columns"),
        (places * 1e4, "euclidean"),
    ]:
        with pytest.raises(cg.InputError, match=advice):
            cg.silhouette(given, LABELS, metric="haversine")
    expected = metrics.silhouette_score(radians, LABELS, metric="haversine")
    assert cg.silhouette(radians, LABELS, metric="haversine") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("metric", "options"),
    [
        *(("mahalanobis", {"VI": VI}) for VI in (np.eye(3), np.eye(5), np.ones(4), np.ones(16))),
        *(("mahalanobis", {"VI": np.diag([1, 1, 1, last])}) for last in (-0.01, np.nan)),
        ("mahalanobis", {"V": np.ones(4)}),
        *(("seuclidean", {"V": V}) for V in (1, [1] * 5, np.eye(4) + 1, [1, 1, 1, -9], "abcd")),
        *(("minkowski", {"p": p}) for p in (0, -1, np.nan, "3")),
        *(
            (metric, {"w": w})
            for metric in ("minkowski", "cosine", "correlation", "hamming", "euclidean")
            for w in ([1], [1] * 60, [1, 1, 1, -1], [0] * 4)
        ),
    ],
)
def test_options_that_give_no_distances_are_refused(metric, options):
    for measure in (cg.silhouette, cg.dbcv):
        with pytest.raises(cg.InputError, match=f"option.* {next(iter(options))}"):
            measure(X, LABELS, metric=metric, metric_options=options)


def test_the_advised_inverse_covariance_is_the_default_one():
    scores = [
        cg.silhouette(X, LABELS, metric="mahalanobis", metric_options={"VI": VI})
        for VI in (None, np.linalg.inv(np.cov(X, rowvar=False)))
    ]
    assert scores == pytest.approx([metrics.silhouette_score(X, LABELS, metric="mahalanobis")] * 2)


def dominance(points, metric="euclidean"):
    return " ".join(dominance_notes(read_points(points), Metric(metric)))


def test_a_feature_in_far_larger_units_is_named():
    wine = datasets.load_wine(as_frame=True).data
    assert '"proline"' in dominance(wine)
    with pytest.warns(cg.InputWarning, match='"proline" makes up nearly all'):
        cg.silhouette(wine, datasets.load_wine().target)
    assert not dominance(wine / wine.std())
    assert not dominance(wine, "seuclidean")
    for scale in (1e-200, 1, 1e200):
        assert "Column 1 " in dominance(X[:, :2] * [scale, 1000 * scale])
    words = sparse.random(3000, 2000, density=0.005, random_state=0)
    assert not dominance(words)
    assert "Column 2000 " in dominance(sparse.hstack([words, np.arange(3000)[:, None]]))


def test_ordinary_points_have_no_dominant_feature():
    rng = np.random.default_rng(0)
    digits, square = datasets.load_digits().data, rng.random((40, 40))
    links = np.triu(square < 0.7, 1)
    for points in (
        X,
        X[:, :1],
        X[:, :2],
        np.column_stack([X[:, 0], np.ones(60)]),
        rng.normal(size=(60, 3)) + np.outer(LABELS, [100, 0, 0]),
        np.zeros((5, 5)),
        digits,
        PCA(5).fit_transform(digits),
        PCA(2).fit_transform(datasets.load_iris().data),
        square,
        np.corrcoef(square),
        links + links.T,
    ):
        assert not dominance(points)
