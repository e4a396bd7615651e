"""Gower's distance, and Hamming's on text, against a matrix built pair by pair."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import silhouette_score

import clustergauge as cg
from clustergauge import metrics
from clustergauge.inputs.mixed import with_categories
from clustergauge.kernels import sizes

RNG = np.random.default_rng(0)
LABELS = np.arange(60) % 3
TABLE = {
    "height": (RNG.normal(size=60) + LABELS).tolist(),
    "age": RNG.integers(18, 90, 60).tolist(),
    "town": [["Oslo", "oslo", "", "Lima"][each] for each in LABELS + RNG.integers(0, 2, 60)],
    "member": (RNG.random(60) < 0.3).tolist(),
    "constant": [4.0] * 60,
    "grade": [f"g{each}" for each in RNG.integers(0, 30, 60)],
}


@pytest.fixture(autouse=True)
def both_routes(path, monkeypatch):
    """Small tables go pair by pair on the plain path, and by columns on the compiled one."""
    monkeypatch.setattr(sizes, "COLUMN_COST", np.inf if path == "plain" else 0)


def gower(table, rows=slice(None)):
    total = 0.0
    for column in table.values():
        values = np.array(column, object)[rows]
        if isinstance(values[0], str | bool):
            total += np.array([[x != y for y in values] for x in values], float)
        else:
            span = max(values) - min(values)
            total += np.array(
                [[abs(x - y) / span if span else 0 for y in values] for x in values], float
            )
    return total / len(table)


def expected(table, rows=slice(None), measure=cg.silhouette):
    return pytest.approx(measure(gower(table, rows), LABELS[rows], metric="precomputed"), abs=1e-12)


def rows_of(table):
    return [list(row) for row in zip(*table.values(), strict=True)]


CONTAINERS = {
    "pandas": pd.DataFrame,
    "pandas objects": lambda table: pd.DataFrame(table, dtype=object),
    "pandas nullable": lambda table: pd.DataFrame(table).convert_dtypes(),
    "pandas on Arrow": lambda table: pa.table(table).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas categories": lambda table: pd.DataFrame(table).astype({"town": "category"}),
    "polars": pl.DataFrame,
    "polars categories": lambda table: pl.DataFrame(table).cast({"town": pl.Categorical}),
    "arrow": pa.table,
    "arrow batch": pa.record_batch,
    "rows": rows_of,
    "a column of rows": lambda table: pd.DataFrame({"row": rows_of(table)}),
    "dict of rows": lambda table: dict(enumerate(map(tuple, rows_of(table)))),
    "objects": lambda table: np.array(rows_of(table), object),
}


def test_a_worked_example():
    # Over two features: the range of the first is 10, and the second adds 0 or 1.
    rows = [[0, "a"], [2, "a"], [6, "a"], [10, "b"]]
    found = cg.silhouettes(rows, [0, 0, 1, 1], metric="gower")
    assert found.a.tolist() == pytest.approx([0.1, 0.1, 0.7, 0.7])
    assert found.b.tolist() == pytest.approx([0.65, 0.55, 0.25, 0.95])


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_every_container_gives_the_same_score(container):
    assert cg.silhouette(container(TABLE), LABELS, metric="gower") == expected(TABLE)


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_a_gap_in_any_column_is_refused_or_its_row_left_out(container):
    table = {name: list(column) for name, column in TABLE.items()}
    table["age"][2], table["height"][3], table["town"][3], table["member"][4] = (
        None,
        1e6,
        None,
        None,
    )
    first = "the id 2" if isinstance(container(table), dict) else "row 2"
    with pytest.raises(cg.InputError, match=f"3 incomplete rows, the first at {first}") as refusal:
        cg.silhouette(container(table), LABELS, metric="gower")
    assert refusal.value.code == "missing_value"
    kept = np.delete(np.arange(60), [2, 3, 4])
    found = cg.silhouette(container(table), LABELS, metric="gower", missing="drop")
    assert found == expected(TABLE, kept)


def test_ranges_leave_out_noise_and_rows_without_weight():
    frame, weights = pd.DataFrame(TABLE), np.arange(60) % 4
    frame.loc[[0, 1], "height"] = 1e6, -1e6
    labels = np.where(np.arange(60) == 1, -1, LABELS)
    options = {"metric": "gower", "weights": weights, "noise": -1}
    clustered = np.repeat(np.arange(60), weights * (labels >= 0))
    assert cg.silhouette(frame, labels, noise_as="drop", **options) == expected(TABLE, clustered)
    coverage = len(clustered) / weights.sum()
    assert cg.silhouette(frame, labels, **options) / coverage == expected(TABLE, clustered)


def test_a_frame_meets_its_labels_by_index():
    shuffled = pd.DataFrame(TABLE).sample(frac=1, random_state=0)
    assert cg.silhouette(shuffled, pd.Series(LABELS), metric="gower") == expected(TABLE)


@pytest.mark.parametrize("measure", [cg.dunn, cg.point_biserial, cg.macro_silhouette])
def test_other_measures_take_it(measure):
    assert measure(pl.DataFrame(TABLE), LABELS, metric="gower") == expected(TABLE, measure=measure)


def test_dbcv_takes_it():
    distances, numbers = gower(TABLE), np.arange(60)[:, None].repeat(len(TABLE), axis=1)
    by_function = cg.dbcv(numbers, LABELS, metric=lambda x, y: distances[int(x[0]), int(y[0])])
    assert cg.dbcv(pd.DataFrame(TABLE), LABELS, metric="gower") == pytest.approx(by_function)


def test_the_verbs_take_it():
    frame, exact = pd.DataFrame(TABLE), {"metric": "precomputed"}
    scores = cg.assess(frame, LABELS, metric="gower", confidence=0.9, baseline=True)
    by_matrix = cg.assess(gower(TABLE), LABELS, confidence=0.9, **exact)
    assert scores.intervals["silhouette"] == pytest.approx(by_matrix.intervals["silhouette"])
    assert "categories" in scores.undefined["calinski_harabasz"]
    assert cg.explain(X=frame, labels=LABELS, metric="gower").silhouettes.values.mean() == expected(
        TABLE
    )
    ranking = cg.rank({"halves": np.arange(60) // 30, "thirds": LABELS}, X=frame, metric="gower")
    assert dict(ranking.best.scores) == {"silhouette": expected(TABLE)}


@pytest.mark.parametrize("labels", [LABELS, cg.Memberships(0.7 * np.eye(3)[LABELS] + 0.1)])
def test_no_measure_takes_the_codes_of_categories_for_coordinates(labels):
    renamed = TABLE | {"grade": [grade[::-1] for grade in TABLE["grade"]]}  # they sort anew
    first, second = (
        dict(cg.assess(pd.DataFrame(table), labels, metric="gower", measures="all"))
        for table in (TABLE, renamed)
    )
    assert np.isnan(first["xie_beni"])
    assert first == pytest.approx(second, nan_ok=True)


def test_a_sweep_fits_on_the_table_as_given():
    from sklearn.cluster import KMeans
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    model = make_pipeline(make_column_transformer((OneHotEncoder(), ["town"])), KMeans(n_init=1))
    grid, frame = {"kmeans__n_clusters": [2, 3]}, pd.DataFrame(TABLE)
    best = cg.sweep(model, frame, grid, metric="gower").best
    assert best.scores["silhouette"] == pytest.approx(
        cg.silhouette(gower(TABLE), best.labels, metric="precomputed")
    )
    with pytest.raises(cg.InputError, match="gap needs"):
        cg.sweep(model, frame, grid, metric="gower", by="gap")


def test_numbers_declared_as_categories_are_matched_and_not_measured():
    as_text = TABLE | {"age": list(map(str, TABLE["age"]))}
    ordered = pd.DataFrame(TABLE | {"age": pd.Categorical(TABLE["age"], ordered=True)})
    coded = pa.table(TABLE | {"age": pa.array(TABLE["age"]).dictionary_encode()})
    for frame in (ordered, coded):
        assert cg.silhouette(frame, LABELS, metric="gower") == expected(as_text)


def test_codes_can_be_marked_as_categories():
    table = {"height": TABLE["height"], "age": list(map(str, TABLE["age"]))}
    points = with_categories(np.column_stack([TABLE["height"], TABLE["age"]]), [1])
    assert cg.silhouette(points, LABELS, metric="gower") == expected(table)
    with pytest.raises(cg.InputError, match='metric="gower"'):
        cg.silhouette(points, LABELS)


@pytest.mark.parametrize(
    "of_age",
    [
        lambda age: 2**62 + age,
        lambda age: 1e15 + age,
        lambda age: (age - 54) * 2.0**1018,
        lambda age: age * 5e-324,
        lambda age: Decimal(age) / 4,
        lambda age: dt.date(2020, 1, 1) + dt.timedelta(age),
        lambda age: dt.datetime(2020, 1, 1, tzinfo=dt.UTC) + dt.timedelta(microseconds=age),
        lambda age: dt.timedelta(seconds=age),
    ],
)
@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, pa.table, rows_of])
def test_the_origin_and_unit_of_numbers_dates_and_durations_do_not_matter(container, of_age):
    table = TABLE | {"age": [None, *map(of_age, TABLE["age"][1:])]}
    if container is pd.DataFrame and isinstance(table["age"][1], int):
        table["age"] = pd.array(table["age"], "Int64")
    found = cg.silhouette(container(table), LABELS, metric="gower", missing="drop")
    assert found == expected(TABLE, slice(1, None))


@pytest.mark.parametrize(
    ("odd", "cause"),
    [
        (["?", *TABLE["age"][1:]], "int and str"),
        ([dt.time(1, each) for each in range(60)], "holds time"),
        ([[each, 1] for each in range(60)], "several values"),
        ([1j * each for each in range(60)], "complex"),
        ([dt.timedelta(1), *[dt.date(2020, 1, 1)] * 59], "mixes dates"),
    ],
)
def test_a_column_that_could_be_read_in_two_ways_is_refused(odd, cause):
    with pytest.raises(cg.InputError, match=f'"odd" of X.*{cause}'):
        cg.silhouette(pd.DataFrame(TABLE | {"odd": odd}), LABELS, metric="gower")


def test_numbers_written_as_text_do_not_pass_silently():
    with pytest.raises(cg.InputError, match="dtype=object"):
        cg.silhouette(np.array(rows_of(TABLE)), LABELS, metric="gower")
    frame = pd.DataFrame(TABLE).astype({"height": str})
    with pytest.raises(cg.InputError, match="written as text"):
        cg.assess(frame, LABELS, metric="gower")
    declared = frame.astype({"height": "category"})
    assert not cg.assess(declared, LABELS, metric="gower", measures=["silhouette"]).notes


@pytest.mark.parametrize(
    "container", [*CONTAINERS.values(), lambda table: np.array(rows_of(table))]
)
def test_hamming_takes_text(container):
    as_text = {name: list(map(str, column)) for name, column in TABLE.items()}
    assert cg.silhouette(container(TABLE), LABELS, metric="hamming") == expected(as_text)


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_text_under_another_metric_is_pointed_to_gower(container):
    with pytest.raises(cg.InputError, match='metric="gower"'):
        cg.silhouette(container(TABLE), LABELS)


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        (pl.LazyFrame(TABLE), r"X.collect\(\)"),
        (pd.DataFrame(TABLE)[:0], "X has 0|0 rows"),
        (TABLE["town"], "single column of text"),
        ([[1, "a", 2], *rows_of(TABLE)[1:]], "equal length"),
    ],
)
def test_what_is_no_table_of_the_rows_is_refused(X, cause):
    with pytest.raises(cg.InputError, match=cause):
        cg.silhouette(X, LABELS, metric="gower")


def test_scikit_learns_interface_has_no_gower():
    with pytest.raises(ValueError, match="no metric"):
        metrics.silhouette_score(np.eye(60), LABELS, metric="gower")
    with pytest.raises(ValueError, match="numbers"):
        metrics.silhouette_score(pd.DataFrame(TABLE), LABELS, metric="hamming")


def test_dask_is_refused():
    da = pytest.importorskip("dask.array")
    with pytest.raises(cg.InputError, match="in memory"):
        cg.silhouette(da.eye(60), LABELS, metric="gower")


@pytest.mark.parametrize("name", ["category", "product_type", "blood group"])
def test_an_ordinary_column_of_categories_is_not_taken_for_labels(name):
    rows = np.arange(60)
    frame = pd.DataFrame({"price": rows / 7, name: np.array([*"abc"])[rows % 3]})
    distances = np.abs(rows[:, None] - rows) / 59 + (rows[:, None] % 3 != rows % 3)
    expected = silhouette_score(distances / 2, rows // 30, metric="precomputed")
    assert cg.silhouette(frame, rows // 30, metric="gower") == pytest.approx(expected)
