"""Internal measures of points in Dask and on a device."""

import pickle

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import point_reference as reference
import pytest
from elsewhere import CUTS, in_dask, on_device
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

import clustergauge as cg
from clustergauge.backends.dask import pairs
from clustergauge.backends.dask.task_graph import TaskGraph
from clustergauge.kernels import sizes
from clustergauge.kernels.device import Device

anywhere = pytest.mark.parametrize("put", [in_dask, on_device])

SMALL = {
    "DEVICE_ENTRIES": 40,
    "DEVICE_PANEL": 8,
    "PARTITION_COORDINATES": 25,
    "PARTITION_TASK_ROWS": 1,
    "COMPILED_PANEL": 3,
}
LABELS = np.array([2, 0, 0, 1, 2, 1, 0, 0, 0, 1, 0, 7, 0, 0, 0])
WHOLE = np.random.default_rng(3).integers(0, 10, (15, 3)).astype(float) + 2 * LABELS[:, None]
POINTS = {
    "far from the origin": WHOLE / 7 + 1e9,
    "nearly parallel": np.sqrt(WHOLE + np.arange(3) / 7) + 1e9,
    "two distant groups": WHOLE / 7 + np.where(LABELS < 1, 1e10, -1e10)[:, None],
    "a far outlier": np.vstack([[1e12] * 3, WHOLE[1:] / 7]),
    "a huge constant column": np.column_stack([WHOLE * 1e-20, np.full(15, 1e250)]),
    "huge": WHOLE * 1e140,
    "tiny": WHOLE * 1e-310,
    "zero rows": WHOLE * (np.arange(15) % 3 > 0)[:, None],
    "float32": (WHOLE / 7 + 30_000).astype(np.float32),
    "uint8": (WHOLE * 10).astype(np.uint8),
}
MEASURES = [
    m.name for m in cg.list_measures(kind="internal") if m.weights != "none" and m.name != "c_index"
]


@pytest.fixture(autouse=True, scope="module")
def small_chunks():
    with pytest.MonkeyPatch.context() as patch, dask.config.set(scheduler="synchronous"):
        for name, size in SMALL.items():
            patch.setattr(sizes, name, size)
        yield


def assert_scores(X, labels, expected, **options):
    scores = cg.assess(X, labels, measures=list(expected), **options)
    assert dict(scores) == pytest.approx(expected, rel=1e-9, abs=0)


@anywhere
@pytest.mark.parametrize("name", [name for name in POINTS if name != "tiny"])
def test_measures_of_centroids_equal_their_definitions(put, name):
    expected = reference.centroid_measures(POINTS[name], LABELS)
    assert_scores(put(POINTS[name]), put(LABELS), {k: float(v) for k, v in expected.items()})


@anywhere
@pytest.mark.parametrize(
    ("name", "metric"),
    [
        *((name, "euclidean") for name in POINTS),
        *((name, "cosine") for name in ("nearly parallel", "zero rows", "tiny")),
        ("two distant groups", "sqeuclidean"),
        ("huge", "manhattan"),
    ],
)
def test_measures_of_distances_equal_their_definitions(put, name, metric):
    X, labels = put(POINTS[name]), put(LABELS)
    expected = reference.distance_measures(reference.exact_distances(POINTS[name], metric), LABELS)
    assert_scores(X, labels, expected, metric=metric)
    assert_scores(X, labels, {"silhouette": expected["silhouette"]}, metric=metric)


@pytest.mark.parametrize(
    ("put", "metric", "options"),
    [
        (on_device, "chebyshev", {}),
        (in_dask, "minkowski", {"p": 3}),
        (in_dask, "correlation", {}),
        (in_dask, "seuclidean", {"V": np.array([1.0, 2.0, 3.0])}),
        (in_dask, lambda x, y: np.abs(x - y).sum() ** 0.5, {}),
    ],
)
def test_other_metrics_give_the_measures_of_scipys_distances(put, metric, options):
    X = np.sqrt(WHOLE + np.arange(3) / 7)  # SciPy rounds the correlation of shifted rows to 1
    expected = reference.distance_measures(cdist(X, X, metric, **options), LABELS)
    assert_scores(put(X), LABELS, expected, metric=metric, metric_options=options)


@pytest.mark.parametrize("most_candidates", [0, 16])
def test_compiled_tiles_and_bounds_give_the_definitions_in_dask(path, most_candidates, monkeypatch):
    monkeypatch.setattr(pairs, "_MOST_CANDIDATES", most_candidates)
    monkeypatch.setattr(sizes, "PARTITION_COORDINATES", 200)
    rng = np.random.default_rng(0)
    labels = rng.choice(6, 150, p=[0.6, 0.1, 0.1, 0.1, 0.05, 0.05])
    X = 2 * rng.normal(size=(6, 2))[labels] + rng.standard_t(2, (150, 2)) * (1 + labels[:, None])
    expected = reference.distance_measures(cdist(X, X), labels)
    X, labels = in_dask(X, (40, 90)), in_dask(labels, (70,))
    assert_scores(X, labels, expected)
    assert_scores(X, labels, {"macro_silhouette": expected["macro_silhouette"]})


@st.composite
def jobs(draw):
    """Points, labels and weights with gaps, noise and repeats; and options that allow them."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    X = rng.normal(size=(9, 2))[rng.integers(9, size=14)]
    X[rng.random(14) < 0.1, 0] = np.nan
    labels = rng.choice([-1, -1, 0, 0, 0, 1, 1, 2.5, np.nan], 14)
    weights = rng.choice(draw(st.sampled_from([[1], [0, 1, 1, 3], [0, 1, 1, 1, 2, 0.25]])), 14)
    options = {
        "noise_as": draw(st.sampled_from(["singletons", "drop", "cluster"])),
        "metric": draw(st.sampled_from(["euclidean", "cosine", "sqeuclidean"])),
        "measures": draw(st.sampled_from([MEASURES, ["silhouette", "within_ss"]])),
    }
    return (X, labels, weights), options | {"noise": -1, "missing": "drop"}


def assert_as_in_memory(columns, moved, options):
    found, expected = (cg.assess(X, y, weights=w, **options) for X, y, w in (moved, columns))
    assert dict(found) == pytest.approx(dict(expected), rel=1e-9, abs=1e-12, nan_ok=True)
    for fact in ("n", "clusters", "left_out", "notes"):
        assert getattr(found, fact) == getattr(expected, fact)


@settings(max_examples=15)
@given(jobs(), st.tuples(CUTS, CUTS, CUTS))
def test_any_dask_chunking_gives_the_scores_in_memory(job, cuts):
    columns, options = job
    assert_as_in_memory(columns, map(in_dask, columns, cuts), options)


@settings(max_examples=12)
@given(jobs())
def test_a_device_gives_the_scores_in_memory(job):
    columns, options = job
    assert_as_in_memory(columns, map(on_device, columns), options)


@anywhere
def test_points_in_memory_can_stand_beside_labels_elsewhere(put):
    expected = reference.row_silhouettes(cdist(WHOLE, WHOLE), LABELS)[0].mean()
    assert cg.silhouette(WHOLE, put(LABELS)) == pytest.approx(expected, rel=1e-9)


def test_a_frame_whose_rows_come_in_a_new_order_on_each_pass_is_scored_rightly():
    frame = pd.DataFrame(WHOLE, columns=[*"xyz"]).assign(label=[f"c{i}" for i in LABELS])
    lazy = dd.from_pandas(frame, npartitions=2).map_partitions(
        lambda part: part.sample(frac=1, random_state=np.random.default_rng())
    )
    singletons = np.where(LABELS == 0, -1 - np.arange(15), LABELS)
    expected = {k: float(v) for k, v in reference.centroid_measures(WHOLE, singletons).items()}
    assert_scores(lazy[[*"xyz"]], lazy.label, expected, noise="c0", noise_as="singletons")


def test_labels_that_change_between_passes_are_refused():
    reads = iter(range(100))
    labels = in_dask(LABELS).map_blocks(lambda part: part + 10 * next(reads), meta=LABELS)
    with pytest.raises(cg.InputError, match=r"changed between two passes.*persist"):
        cg.within_ss(in_dask(WHOLE), labels)


def test_only_summaries_reach_the_dask_client(monkeypatch):
    def compute(graph, key, original=TaskGraph.compute):
        result = original(graph, key)
        fetched.append(len(pickle.dumps(result)))
        return result

    fetched = []
    monkeypatch.setattr(TaskGraph, "compute", compute)
    monkeypatch.setattr(sizes, "COMPILED_PANEL", 512)
    monkeypatch.setattr(sizes, "PARTITION_COORDINATES", 4000)
    X, labels = np.random.default_rng(0).normal(size=(2000, 2)), np.arange(2000) % 3
    cg.assess(in_dask(X, (900,)), in_dask(labels), measures=MEASURES)
    assert 0 < max(fetched) < len(X)  # less than a byte for each row


def test_the_points_stay_on_their_device(monkeypatch):
    shapes, fetch = [], Device.fetch
    monkeypatch.setattr(sizes, "DEVICE_ENTRIES", 2000)
    monkeypatch.setattr(sizes, "DEVICE_PANEL", 50)
    monkeypatch.setattr(Device, "fetch", lambda d, x: shapes.append(x.shape) or fetch(d, x))
    X = on_device(np.random.default_rng(0).normal(size=(100, 30)))
    cg.assess(X, np.arange(100) % 3, measures=MEASURES)
    assert max(shape[0] for shape in shapes if shape[1:] == (30,)) == 3  # one row for each cluster


@anywhere
@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (WHOLE[1:], {}, "X has 14 rows but labels has 15"),
        (WHOLE[:, 0], {}, "a column for each feature"),
        (WHOLE * 1j, {}, "must hold real numbers"),
        (np.where(LABELS[:, None] == 7, np.inf, WHOLE), {}, r"finite, but row (8|11), column 0"),
        (np.where(LABELS[:, None] == 7, np.nan, WHOLE), {}, r"1 incomplete row.* row (8|11)\."),
        (WHOLE * np.nan, {"missing": "drop"}, r"all were left out \(15 for missing\)"),
        (WHOLE.astype(int) + 2**60, {}, "Subtract each column's least value"),
        (WHOLE, {"metric": "mahalanobis"}, "mahalanobis"),
        (cdist(WHOLE, WHOLE), {"metric": "precomputed"}, "memory"),
        (WHOLE, {"tolerance": 0.1, "metric": "manhattan"}, "needs the points in memory"),
    ],
)
def test_bad_input_is_refused(put, X, options, message):
    with pytest.raises(cg.InputError, match=message):
        cg.assess(put(X), put(LABELS), **options)


def test_sparse_chunks_are_refused():
    X = in_dask(WHOLE).map_blocks(sparse.csr_array, meta=WHOLE)
    with pytest.raises(cg.InputError, match="sparse chunks"):
        cg.assess(X, LABELS)


def test_a_metric_without_a_value_leaves_the_measure_undefined():
    X = in_dask(POINTS["zero rows"])
    scores = cg.assess(X, LABELS, measures=["silhouette", "dunn"], metric="correlation")
    assert set(scores.undefined.values()) == {
        "The metric correlation has no value between some of the rows."
    }


@anywhere
def test_what_needs_each_row_is_left_out_with_a_note(put):
    X = put(WHOLE)
    scores = cg.assess(X, LABELS, measures=["silhouette", "dbcv"], confidence=0.9, baseline=True)
    assert np.isfinite(scores["silhouette"])
    assert "needs the points in memory" in scores.undefined["dbcv"]
    assert not scores.intervals
