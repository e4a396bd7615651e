import json
import subprocess
import sys
from collections import Counter
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import IntEnum
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from platforms import posix_name

from clustergauge import compare
from clustergauge.errors import InputError
from clustergauge.measures.labels.contingency import Contingency

VERSION_1 = Path(__file__).parent / "data" / "table_version_1.parquet"

EVERY_KIND = [
    1, "1", b"1", (1,), ("1", (None, 2.5)), 2.5, False, 2**53, 2**53 + 1, -(2**200), float("inf"),
    "", "naïve \0\t\n'\"\\ \ud800", date(2020, 2, 29), datetime(2020, 2, 29, 1, 2, 3, 4),
    datetime(2020, 2, 29, tzinfo=UTC), time(1, 2), timedelta(-1, 2, 3), Decimal("0.10"),
    UUID(int=7), np.datetime64("2021-01-01T00:00:00.000000001"), np.timedelta64(7, "ns"),
]  # fmt: skip


def cells_of(table):
    matrix = table.to_sparse().tocoo()
    names = zip(table.classes[matrix.row], table.clusters[matrix.col], strict=True)
    return dict(zip(names, matrix.data, strict=True))


def typed(labels):
    return Counter((type(label), label) for label in labels)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "table.parquet"


def reloaded(table, file):
    table.save(file)
    return Contingency.load(file)


def test_a_file_of_version_1_still_loads():
    table = Contingency.load(VERSION_1)
    assert cells_of(table) == {(label, i % 3): i + 0.5 for i, label in enumerate(EVERY_KIND)}
    assert typed(table.classes) == typed(EVERY_KIND)
    assert (table.n, table.left_out) == (len(EVERY_KIND), {"missing": 1})


def test_a_file_of_version_2_still_loads_and_knows_the_rows_that_were_lacking():
    table = Contingency.load(VERSION_1.with_name("table_version_2.parquet"))
    assert table.to_numpy().tolist() == [[2, 0, 0], [0, 1, 1]]
    assert table.classes.tolist() == [0, 1]
    assert [*map(str, table.clusters)] == ["x", "unmatched 2", "unmatched 3"]
    scores = compare(table)
    assert (scores.n, scores.clusters, scores.coverage) == (4, 1, 0.5)
    assert (scores.withheld, scores.left_out) == ({"unmatched_id": 2}, {})


def test_labels_of_mixed_types_come_back_with_their_types(file):
    labels = [*EVERY_KIND, 10**1000, "x" * 3_000_000]
    table = reloaded(Contingency.from_labels(labels, labels[::-1], as_given="labels"), file)
    assert cells_of(table) == Counter(zip(labels, labels[::-1], strict=True))
    assert typed(table.classes) == typed(labels)


@pytest.mark.parametrize(
    "labels",
    [
        np.array([-128, 127], np.int8),
        np.array([2**64 - 2, 2**64 - 1], np.uint64),
        np.array([0.1, np.inf], np.float32),
        np.array([0.1, 1.0]),
        np.array([False, True]),
        np.array(["01", "1"]),
        np.array([b"\0a", b"\xff"]),
        np.array([1, 2], "datetime64[ns]"),
        np.array([1, 2], "datetime64[D]"),
        np.array([1, 2], "timedelta64[10ms]"),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_numpy_labels_come_back_with_their_dtype(labels, file):
    table = reloaded(Contingency.from_labels(labels, [0, 1]), file)
    np.testing.assert_array_equal(table.classes, labels, strict=True)


@pytest.mark.parametrize("weights", [[1, 2**60 + 1, 0, 3], [0.1, 0.25, 0, 3]])
def test_weights_rows_and_what_was_left_out_are_kept(weights, file):
    table = Contingency.from_labels([*"aab", None], [1, 1, 2, 2], weights=weights, missing="drop")
    table = reloaded(table, file)
    assert cells_of(table) == {("a", 1): weights[0] + weights[1]}
    assert (table.n, table.left_out) == (2, {"missing": 1, "zero_weight": 1})


def test_an_empty_shard_can_be_saved_and_merged(file):
    empty = reloaded(Contingency.from_labels([None], ["a"], missing="drop"), file)
    merged = empty + Contingency.from_labels([1], ["a"])
    assert (cells_of(merged), merged.left_out) == ({(1, "a"): 1}, {"missing": 1})


def test_other_programs_can_read_the_cells(file):
    Contingency.from_labels(["a", "b", "b"], np.array([7, 8, 8])).save(file)
    columns = pq.read_table(file, columns=["class", "cluster", "count"]).to_pydict()
    assert columns == {"class": ['"a"', '"b"'], "cluster": [7, 8], "count": [1, 2]}


@pytest.mark.parametrize(
    "label", [object(), frozenset([1]), IntEnum("Kind", "A").A, (1, 2j), pd.Timestamp(1)], ids=type
)
def test_a_label_that_would_change_is_refused_and_the_old_file_stays(label, file):
    file.write_text("old")
    with pytest.raises(InputError, match="cannot be saved without loss"):
        Contingency.from_labels([label], [0]).save(file)
    assert (file.read_text(), list(file.parent.iterdir())) == ("old", [file])


@pytest.mark.parametrize(
    "name",
    ["a[1].parquet", "it's ü/count=5/a.csv.gz", *map(posix_name, ["a*.parquet", "a?.parquet"])],
)
def test_a_path_names_one_file_whatever_its_characters(name, tmp_path):
    Contingency([[9]]).save(tmp_path / "a1.parquet")
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    assert cells_of(reloaded(Contingency([[2]], classes=["a"]), tmp_path / name)) == {("a", 0): 2}


def test_a_place_that_cannot_hold_the_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"nowhere.* cannot be written"):
        Contingency([[1]]).save(tmp_path / "nowhere" / "table.parquet")
    with pytest.raises(InputError, match="is a folder"):
        Contingency([[1]]).save(tmp_path)
    with pytest.raises(InputError, match="no file at"):
        Contingency.load(tmp_path / "*.parquet")


def test_foreign_files_are_refused(file):
    pq.write_table(pa.table({"class": [1], "cluster": [1], "count": [1]}), file)
    with pytest.raises(InputError, match="is a Parquet file, but not a saved table"):
        Contingency.load(file)
    file.write_bytes(VERSION_1.read_bytes()[:-20])
    with pytest.raises(InputError, match="not a saved table, or is damaged"):
        Contingency.load(file)


def test_a_newer_format_asks_for_an_upgrade(file):
    header = {"clustergauge_table": json.dumps({"version": 99})}
    pq.write_table(pa.table({"new": [1]}).replace_schema_metadata(header), file)
    with pytest.raises(InputError, match=r"version 99.*Upgrade"):
        Contingency.load(file)


@pytest.mark.parametrize(
    ("column", "value"), [("count", -1), ("count", 0), ("rows", None), ("class", '{"eval": "1"}')]
)
def test_damaged_cells_are_refused(column, value, file):
    Contingency([[1]], classes=["a"]).save(file)
    cells, header = pq.read_table(file).to_pydict(), pq.read_metadata(file).metadata
    pq.write_table(pa.table(cells | {column: [value]}).replace_schema_metadata(header), file)
    with pytest.raises(InputError, match="is damaged"):
        Contingency.load(file)


def test_saving_needs_neither_pandas_nor_arrow(file):
    script = """if True:
        import sys
        class Absent:
            def find_spec(name, *_):
                if name in ("pandas", "pyarrow"):
                    raise ModuleNotFoundError(name)
        sys.meta_path.insert(0, Absent)
        from clustergauge.measures.labels.contingency import Contingency
        Contingency([[1, 2]], classes=["a"]).save(sys.argv[1])
        print(Contingency.load(sys.argv[1]).classes)
    """
    assert subprocess.check_output([sys.executable, "-c", script, file], text=True) == "['a']\n"


LABELS = st.sampled_from([0, 1, "1", "a", 2.5, 2**53, 2**53 + 1, (1, 2), None])
CHUNKS = st.lists(st.lists(st.tuples(LABELS, LABELS, st.integers(0, 3)), max_size=8), min_size=1)


def table_of(rows):
    """Chunks of one stream often get different dtypes, as these do."""
    columns = [[row[place] for row in rows] for place in range(3)]
    truth, pred, weights = (
        np.array(c) if len({*map(type, c)} | {int}) == 1 else c for c in columns
    )
    return Contingency.from_labels(truth, pred, weights=weights, missing="drop", as_given="labels")


def assert_counts(table, chunks):
    rows = [row for chunk in chunks for row in chunk]
    copies = [(a, b) for a, b, weight in rows if None not in (a, b) for _ in range(weight)]
    assert cells_of(table) == Counter(copies)
    assert table.n + sum(table.left_out.values()) == len(rows)
    assert table.left_out == table_of(rows).left_out


@given(CHUNKS)
def test_any_chunking_adds_up_to_the_one_shot_table(chunks):
    assert_counts(Contingency.merge(map(table_of, chunks)), chunks)
    assert_counts(sum(map(table_of, reversed(chunks))), chunks)


@settings(max_examples=10, deadline=None)
@given(CHUNKS)
def test_saved_shards_merge_to_the_one_shot_table(tmp_path_factory, chunks):
    file = tmp_path_factory.mktemp("shards") / "shard.parquet"
    assert_counts(Contingency.merge(reloaded(table_of(chunk), file) for chunk in chunks), chunks)
