"""Labels of any type, in any container, are compared without loss."""

import datetime as dt
import enum
import math
from collections import Counter, deque
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import clustergauge as cg

pytestmark = pytest.mark.usefixtures("path")

CODES = [0, 2, 0, 1, 1, 0, 2, 3, 1, 0, 3, 2, 1, 0]
OTHER = [1, 0, 1, 2, 2, 1, 0, 0, 1, 2, 0, 2, 2, 1]

Colour = enum.Enum("Colour", "RED GREEN BLUE BLACK")
SMALL = [-1, 0, -7, 3]
BEYOND_FLOATS = [2**53, 2**53 + 1, 2**60, 2**60 + 1]
FLOATS = [0.0, 0.25, 0.75, 3.0]
TEXT = ["7", "07", "7.0", "nan"]
ODD_TEXT = ["", " ", "a\0b", "a\0c"]
BYTES = [b"a", b"A", b"\xff", b"long enough for three words"]
DAYS = [dt.date(2024, 1, day) for day in (9, 1, 2, 3)]
TIMES = [dt.datetime(2024, 1, 1, 0, 0, 0, tick) for tick in (9, 1, 2, 3)]
DECIMALS = [Decimal(10**20 + step) for step in range(4)]
TUPLES = [(0, 1), (1, 0), (0, 0), (1, 1)]


def objects(items):
    return np.fromiter(items, object, len(items))


def array(dtype):
    return lambda items: np.array(items, dtype)


def series(dtype):
    return lambda items: pd.Series(items, dtype=dtype)


def polars(dtype=None):
    return lambda items: pl.Series(items, dtype=dtype)


def arrow(kind=None):
    return lambda items: pa.array(items, kind)


def chunks(items):
    return pa.chunked_array([pa.array(items)[:5], pa.array(items)[5:]])


def coded_chunks(items):
    return pa.chunked_array([chunk.dictionary_encode() for chunk in chunks(items).chunks])


def masked(items):
    return np.ma.array([item or 0 for item in items], mask=[item is None for item in items])


# Each is (container, four labels). These can also hold None.
WITH_GAPS = {
    "list": (list, SMALL),
    "list of numbers and text": (list, [1, "3", 2, "b"]),
    "list of wide integers and floats": (list, [2**53, 2**53 + 1, 0.5, 10**30]),
    "list of enums": (list, list(Colour)),
    "list of sets": (list, [frozenset(x) for x in ("a", "ab", "b", "")]),
    "tuple of odd text": (tuple, ODD_TEXT),
    "deque": (deque, TEXT),
    "generator": (lambda items: (item for item in items), TEXT),
    "object array": (objects, TEXT),
    "object array of tuples": (objects, TUPLES),
    "masked array": (masked, BEYOND_FLOATS),
    **{f"{kind} array": (array(kind), FLOATS) for kind in ("f2", "f4", "f8", ">f8", "longdouble")},
    "array with infinities": (array(float), [-math.inf, math.inf, 1e-320, 0.0]),
    "date array": (array("M8[D]"), DAYS),
    "time array": (array("M8[ns]"), TIMES),
    "duration array": (array("m8[s]"), SMALL),
    "variable text array": (array(np.dtypes.StringDType(na_object=None)), ODD_TEXT),
    "pandas objects": (series(object), TUPLES),
    "pandas Int64": (series("Int64"), BEYOND_FLOATS),
    "pandas UInt8": (series("UInt8"), [255, 0, 1, 128]),
    "pandas Float64": (series("Float64"), FLOATS),
    "pandas Python text": (series("string[python]"), ODD_TEXT),
    "pandas Arrow text": (series("string[pyarrow]"), ODD_TEXT),
    "pandas Arrow integers": (series("int64[pyarrow]"), BEYOND_FLOATS),
    "pandas Arrow dictionary": (series(pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string()))), TEXT),
    "pandas zoned times": (series("datetime64[ns, UTC]"), TIMES),
    "pandas periods": (series("period[D]"), DAYS),
    "pandas sparse": (series("Sparse[float]"), FLOATS),
    "pandas unused categories": (lambda x: pd.Categorical(x, list("fedcba")), list("dbec")),
    "pandas wide categories": (lambda x: pd.Categorical(objects(x), BEYOND_FLOATS), BEYOND_FLOATS),
    "pandas index": (pd.Index, TEXT),
    "Polars integers": (polars(), BEYOND_FLOATS),
    "Polars 128 bits": (polars(pl.Int128), [2**100, 2**100 + 1, 0, -1]),
    "Polars floats": (polars(), FLOATS),
    "Polars text": (polars(), ODD_TEXT),
    "Polars bytes": (polars(), BYTES),
    "Polars categories": (polars(pl.Categorical), TEXT),
    "Polars enum": (polars(pl.Enum(["unused", *TEXT])), TEXT),
    "Polars dates": (polars(), DAYS),
    "Polars times": (polars(), TIMES),
    "Polars times of day": (polars(), [time.time() for time in TIMES]),
    "Polars decimals": (polars(), DECIMALS),
    "Polars objects": (polars(pl.Object), [1, "3", 2, "b"]),
    "Arrow integers": (arrow(), BEYOND_FLOATS),
    "Arrow floats": (arrow(), FLOATS),
    "Arrow text": (arrow(), ODD_TEXT),
    "Arrow large text": (arrow(pa.large_string()), TEXT),
    "Arrow text views": (arrow(pa.string_view()), TEXT),
    "Arrow bytes": (arrow(), BYTES),
    "Arrow times": (arrow(), TIMES),
    "Arrow decimals": (arrow(), DECIMALS),
    "Arrow chunks": (chunks, TEXT),
    "Arrow chunks with their own dictionaries": (coded_chunks, TEXT),
}
COMPLETE = {
    "negative": (array("i8"), SMALL),
    "from one": (array("i4"), [1, 2, 3, 4]),
    "sparse": (array("i8"), [0, 10**15, 2**32, 5]),
    "the ends of int64": (array("i8"), [-(2**63), 2**63 - 1, 0, -1]),
    "the top of int64": (array("i8"), [2**63 - step for step in (1, 2, 3, 5)]),
    "the bottom of int64": (array("i8"), [step - 2**63 for step in (0, 2, 3, 5)]),
    "across 2**31": (array("i8"), [2**31 + step for step in SMALL]),
    "uint64": (array("u8"), [2**64 - 1, 2**64 - 2, 2**63, 0]),
    "small uint64": (array("u8"), [0, 1, 2, 5]),
    "int8": (array("i1"), [-128, 127, 0, 100]),
    "positive int8": (array("i1"), [1, 127, 0, 100]),
    "uint8": (array("u1"), [255, 127, 0, 128]),
    "big-endian": (array(">i4"), [0, 1, 2, 3]),
    "complex": (array(complex), [0, 1j, 1, 1 + 1j]),
    "fixed text": (array(str), TEXT),
    "fixed bytes": (array(bytes), BYTES),
    "records": (array("i4,i4"), TUPLES),
    "strided": (lambda x: np.column_stack([x, x])[::-1].copy()[::-1, 0], [0, 1, 2, 3]),
    "pandas integers": (pd.Series, BEYOND_FLOATS),
    "pandas multi-index": (pd.MultiIndex.from_tuples, TUPLES),
}


def columns(table):
    """A table's rows, whatever their order."""
    return sorted(table.to_numpy().tolist())


def counted(codes, other):
    cells = Counter(zip(codes, other, strict=True))
    return sorted([cells[code, x] for x in sorted(set(other))] for code in set(codes))


@pytest.mark.parametrize("kind", WITH_GAPS | COMPLETE)
def test_labels_of_every_kind_are_told_apart(kind):
    container, names = (WITH_GAPS | COMPLETE)[kind]
    labels = [names[code] for code in CODES]
    assert columns(cg.Contingency.from_labels(container(labels), OTHER)) == counted(CODES, OTHER)
    assert cg.ari(OTHER, container(labels)) == cg.ari(OTHER, CODES)


@pytest.mark.parametrize("kind", WITH_GAPS)
def test_a_missing_label_is_an_error_unless_it_is_dropped(kind):
    container, names = WITH_GAPS[kind]
    labels = [None if row in (2, 9) else names[code] for row, code in enumerate(CODES)]
    with pytest.raises(cg.InputError, match="pred has 2 missing labels, the first at row 2"):
        cg.ari(OTHER, container(labels))
    table = cg.Contingency.from_labels(container(labels), OTHER, missing="drop")
    assert columns(table) == counted(*np.delete([CODES, OTHER], [2, 9], axis=1).tolist())
    assert table.left_out == {"missing": 2}


@pytest.mark.parametrize("kind", WITH_GAPS)
def test_a_label_can_be_named_as_noise_in_every_container(kind):
    container, names = WITH_GAPS[kind]
    labels = [names[code] for code in CODES]
    noise = list(container(labels))[1]
    noise = noise.as_py() if isinstance(noise, pa.Scalar) else noise
    assert cg.ari(OTHER, container(labels), noise=noise) == cg.ari(OTHER, CODES, noise=CODES[1])


@pytest.mark.parametrize("kind", WITH_GAPS)
def test_no_rows_are_a_clear_error(kind):
    container, names = WITH_GAPS[kind]
    empty = [] if kind in ("deque", "generator") else container(names * 2)[:0]
    with pytest.raises(cg.InputError, match="no rows"):
        cg.ari(empty, [])


@pytest.mark.parametrize("gap", [math.nan, np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT")])
def test_every_kind_of_gap_among_text_is_missing(gap):
    with pytest.raises(cg.InputError, match="truth has 1 missing label, the first at row 1"):
        cg.ari(["a", gap, "b"], [0, 1, 2])


@pytest.mark.parametrize("container", [pl.Series, pa.array, np.array, series("Float64")])
def test_nan_is_missing_and_the_two_zeros_are_one_label(container):
    table = cg.Contingency.from_labels(
        container([0.0, -0.0, math.nan, 0.5]), [0] * 4, missing="drop"
    )
    assert table.to_numpy().tolist() == [[2], [1]]


@pytest.mark.parametrize("container", [list, np.array, pl.Series, pa.array, series("boolean")])
def test_booleans_are_two_labels(container):
    table = cg.Contingency.from_labels(container([True] * 300 + [False] * 200), [0] * 500)
    assert (table.classes.tolist(), table.class_sizes.tolist()) == ([False, True], [200, 300])


@pytest.mark.parametrize("container", [pl.Series, pa.array, list, series("Int64")])
def test_a_column_of_gaps_alone_has_no_rows_to_score(container):
    with pytest.raises(cg.InputError, match="2 for missing"):
        cg.ari(container([None, None]), [0, 1], missing="drop")


@pytest.mark.parametrize("dtype", ["i8", "f8", "U21", "O"])
def test_many_distinct_labels_are_all_kept(dtype):
    numbers = np.random.default_rng(0).integers(12_000, size=30_000) << 32
    table = cg.Contingency.from_labels(numbers.astype(dtype), np.zeros(30_000, int))
    expected = np.unique(numbers.astype(dtype), return_counts=True)
    assert np.array_equal(table.classes, expected[0])
    assert np.array_equal(table.class_sizes, expected[1])


def test_equal_objects_at_different_addresses_are_one_label():
    twins = ["".join(letters) for letters in (["a", "b"], ["a", "b"], ["c", "d"])]
    table = cg.Contingency.from_labels(objects(twins * 10)[::-1], [0] * 30)
    assert (table.classes.tolist(), table.class_sizes.tolist()) == (["ab", "cd"], [20, 10])


def test_labels_are_never_written_to():
    truth, pred = np.array(CODES) - 5, np.array(OTHER)
    truth.flags.writeable = pred.flags.writeable = False
    assert cg.ari(truth, pred, noise=0, noise_as="singletons") == cg.ari(
        CODES, OTHER, noise=0, noise_as="singletons"
    )
    assert ((truth + 5).tolist(), pred.tolist()) == (CODES, OTHER)


@pytest.mark.parametrize(
    "labels",
    [
        np.eye(2),
        [[0, 1], [1, 0]],
        pd.DataFrame({"a": [0, 1], "b": [2, 3]}),
        pa.table({"a": [0, 1], "b": [2, 3]}),
        np.array(3),
        pl.Series([[0, 1], [1]]),
        pa.array([{"a": 0}, {"a": 1}]),
    ],
)
def test_labels_must_be_one_dimensional(labels):
    with pytest.raises(cg.InputError, match="truth must be one-dimensional"):
        cg.ari(labels, [0, 1])


@pytest.mark.parametrize("labels", ["ab", {0, 1}, 3])
def test_what_has_no_rows_in_order_is_refused(labels):
    with pytest.raises(cg.InputError, match="one label for each row"):
        cg.ari(labels, [0, 1])


@pytest.mark.parametrize("pred", [OTHER[:-1], [0]])
def test_unequal_lengths_are_refused(pred):
    with pytest.raises(cg.InputError, match=f"truth has 14 rows but pred has {len(pred)}"):
        cg.ari(CODES, pred)
