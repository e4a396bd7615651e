"""Tables that are counted where their frames live, and frames that are no matrix of counts."""

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest
from sklearn.metrics import adjusted_rand_score

import clustergauge as cg

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame({"kind": RNG.integers(4, size=200), "pred": RNG.integers(3, size=200)})
FRAME["found"] = np.where(FRAME.pred > 0, FRAME.kind.astype(str), "other")
ARI = pytest.approx(adjusted_rand_score(FRAME.kind, FRAME.found))
ENGINES = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "lazy": lambda frame: pl.from_pandas(frame).lazy(),
    "arrow": pa.Table.from_pandas,
    "duckdb": lambda frame: duckdb.from_arrow(pa.Table.from_pandas(frame)),
    "dask": lambda frame: dd.from_pandas(frame, npartitions=3),
}


@pytest.mark.parametrize("engine", ENGINES)
def test_rows_and_their_counts_give_one_table(engine):
    grouped = FRAME.value_counts().reset_index()
    for table in (
        cg.Contingency.from_frame(ENGINES[engine](FRAME), "kind", "found"),
        cg.Contingency.from_frame(ENGINES[engine](grouped), "kind", "found", counts="count"),
    ):
        assert (table.n, cg.ari(table)) == (200, ARI)


@pytest.mark.parametrize("engine", ENGINES)
def test_missing_labels_follow_the_usual_rule(engine):
    gaps = FRAME.index < 20
    frame = ENGINES[engine](FRAME.assign(found=FRAME.found.mask(gaps)))
    with pytest.raises(cg.InputError, match="'found' is missing in 20 rows"):
        cg.Contingency.from_frame(frame, "kind", "found")
    alone = FRAME.found.mask(gaps, FRAME.index.map("row {}".format).to_series(FRAME.index))
    for rule, rows, pred in ("drop", ~gaps, FRAME.found), ("penalize", slice(None), alone):
        table = cg.Contingency.from_frame(frame, "kind", "found", missing=rule)
        assert cg.ari(table) == pytest.approx(adjusted_rand_score(FRAME.kind[rows], pred[rows]))


@pytest.mark.parametrize(
    ("frame", "columns", "words"),
    [
        (FRAME, ("kinds", "found", None), "no column 'kinds'"),
        (FRAME.assign(n=[-1, *[5] * 199]), ("kind", "found", "n"), "negative"),
        (FRAME.assign(n=[None, *[5] * 199]), ("kind", "found", "n"), "missing"),
        (FRAME, ("kind", "pred", "found"), "numbers"),
        (FRAME[:0], ("kind", "found", None), "no rows"),
        ([1, 2], ("kind", "found", None), "not a list"),
    ],
)
def test_a_frame_that_cannot_be_counted_is_refused(frame, columns, words):
    with pytest.raises(cg.InputError, match=words):
        cg.Contingency.from_frame(frame, *columns[:2], counts=columns[2])


CELLS = FRAME[["kind", "pred"]].value_counts()
MARGINS = pd.crosstab(FRAME.kind, FRAME.found, margins=True)


@pytest.mark.parametrize(
    "counts",
    [
        CELLS.reset_index(),
        CELLS.to_frame(),
        CELLS.reset_index().set_axis([*"abc"], axis=1),
        pl.from_pandas(CELLS.reset_index()),
        MARGINS,
        MARGINS.iloc[:-1],
        MARGINS.to_numpy(),
    ],
)
def test_a_list_of_counts_or_a_table_with_margins_is_no_matrix(counts):
    with pytest.raises(cg.InputError) as caught:
        cg.Contingency(counts)
    assert caught.value.code in ("counts_as_matrix", "margins_as_counts")


def test_a_matrix_that_only_looks_like_one_of_those_is_taken_once_its_rows_are_named():
    assert cg.ari(cg.Contingency(MARGINS.iloc[:-1, :-1])) == ARI
    assert cg.Contingency(MARGINS, classes=MARGINS.index).n == 800
    assert cg.Contingency(pd.DataFrame({"cluster_0": [3, 1], "cluster_1": [0, 2]})).n == 6


DATASET = pyarrow.dataset.dataset(pa.Table.from_pandas(FRAME))


class SparkColumn:
    __module__ = "pyspark.sql.column"

    def __getattr__(self, field):  # Spark takes any plain attribute for a field of a struct
        if field.startswith("__"):
            raise AttributeError(field)
        return self


@pytest.mark.parametrize(
    "column",
    [
        pl.col,
        lambda name: SparkColumn(),
        lambda name: DATASET.scanner(columns=[name]),
        lambda name: DATASET.scanner(columns=[name]).to_reader(),
        lambda name: ENGINES["lazy"](FRAME).select(name),
        lambda name: ENGINES["duckdb"](FRAME).select(name),
    ],
)
def test_a_lazy_column_is_sent_to_from_frame(column):
    with pytest.raises(cg.InputError, match="from_frame"):
        cg.compare(column("kind"), column("found"))


def test_a_counted_frame_is_not_taken_for_rows():
    frame = pd.DataFrame({"t": [0, 0, 1, 1], "p": [0, 1, 0, 1], "count": [9, 1, 2, 8]})
    with pytest.raises(cg.InputError, match="counts='count'"):
        cg.Contingency.from_frame(frame, "t", "p")
    assert cg.Contingency.from_frame(frame, "t", "p", counts="count").n == 20
    assert cg.Contingency.from_frame(frame[["t", "p"]], "t", "p").n == 4
