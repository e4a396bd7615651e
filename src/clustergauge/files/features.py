"""Chooses the columns that are features, and reads them as points, categories included."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from clustergauge.errors import InputError
from clustergauge.files.arrays import WHOLE_FILE
from clustergauge.files.numbers import read_matrix
from clustergauge.files.position import counts_rows
from clustergauge.files.source import Reading
from clustergauge.files.table import (
    ROW_INDEX,
    Column,
    Table,
    fold,
    has_word,
    is_number,
    matching,
    name_list,
)
from clustergauge.files.text import SAMPLE_ROWS
from clustergauge.inputs.metric import Metric
from clustergauge.kernels import Array

_ISO_DATE = r"\d{4}-\d\d-\d\d([ T].*)?"


def read_mixed(
    table: Table,
    columns: Sequence[Column],
    texts: Collection[Column],
    declared: Collection[Column],
    decimal: str | None,
) -> tuple[Array, dict[int, Array]]:
    """A matrix with a code for each category, and their names for each column of codes.

    Of the `texts`, those that are dates become seconds. The `declared` are always categories.
    """
    if lists := [column.name for column in columns if column.is_list]:
        raise InputError(
            f'"{lists[0]}" of {table.name} holds lists, which cannot stand beside categories. '
            "Name the other columns with --features."
        )
    dates = [c for c in columns if c in texts and c not in declared and holds_dates(table, c)]
    others = [c for c in columns if c in texts or c in declared]
    matrix = np.empty((table.rows, len(columns)), order="F")
    if numbers := [index for index, column in enumerate(columns) if column not in others]:
        advice = "If the column holds categories, name it in --categories."
        matrix[:, numbers] = read_matrix(table, [columns[i] for i in numbers], decimal, advice)
    for column in others:
        number = (
            "epoch(value::TIMESTAMPTZ)"
            if column in dates
            else "dense_rank() OVER (ORDER BY value NULLS LAST) - 1"
        )
        (matrix[:, columns.index(column)],) = table.database.arrays(
            f"SELECT if(value IS NULL, 'NaN'::DOUBLE, {number}) FROM (SELECT {ROW_INDEX} AS row, "
            f"{table.value(column)} AS value FROM {table.body}) ORDER BY row"
        )
    categories = [column for column in others if column not in dates]
    for kind, found in ("categories", categories), ("dates", dates):
        if found:
            table.add_note(
                "feature_types", f"Taken as {kind}: {name_list(column.name for column in found)}."
            )
    return matrix, {columns.index(column): _names(table, column) for column in categories}


def _names(table: Table, column: Column) -> Array:
    values = f"SELECT DISTINCT {table.value(column)} AS value FROM {table.body}"
    rows = table.database.rows(f"FROM ({values}) WHERE value NOTNULL ORDER BY value")
    return np.fromiter((value for (value,) in rows), object, len(rows))


def holds_dates(table: Table, column: Column) -> bool:
    text = f"{table.value(column)}::VARCHAR"
    is_date = (
        f"regexp_full_match({text}, '{_ISO_DATE}') AND try_cast({text} AS TIMESTAMPTZ) NOTNULL"
    )
    return not table.first("1", f"WHERE {text} NOTNULL AND NOT ({is_date})")


def holds_categories(table: Table, column: Column) -> bool:
    """Text that differs in every row names the rows, as an id does."""
    value = table.value(column)
    distinct, filled = table.first(f"count(DISTINCT {value}), count({value})")
    return bool(filled) and (distinct < filled or holds_dates(table, column))


_LABEL_WORDS = (
    "cluster(ing|id)?|label|class|leiden|louvain|k ?me(ans|doids)|h?dbscan|phenograph|walktrap|"
    "truth|target|pred|(snn|wsnn|nn) res|簇|聚类|类别|标签|クラスタ"
)
# Such a name, with any parameters, is a labeling only if its values are whole numbers.
_LABEL_NAME = re.compile(
    r"(res(olution)?|community|partition|segment|gmm|mclust|optics|ward|spectral|agglomerative|"
    r"infomap|cell.?type|annotation|prediction|predicted)([\W\d_]|k(?=\W?\d))*"
)
_ORDINARY_ID = re.compile(
    r"(lipid|acid|oid|luid|quid|grid|olid|valid|umid|rapid|brid|[pl]aid|rigid|plasmid|"
    r"matid|covid|orchid|aphid|turbid|\b(aid|arid|bid|kid|lid|mid))$"
)
_DRESSED_NUMBER = re.compile(r"[-+−]?[$€£¥]?\d+(?:[.,]\d+|['\s]\d{3})*(\s?[%€]|\s[^\W\d]{1,3})?")


@dataclass(frozen=True)
class Features:
    values: Any  # a dense or sparse matrix, with its rows in the file's order
    features: list[str]
    categories: dict[int, Any] = field(default_factory=dict)  # names, by column of codes


def read_points(
    table: Table, asked: Sequence[str], used: Collection[Column], reading: Reading
) -> Features:
    """The features asked for, or else every column that the metric takes but ids and labelings."""
    square = reading.metric == "precomputed"
    categories: dict[int, Any] = {}
    if matrix := named_matrix(table, asked):
        values, names = matrix
        if reading.categories:
            raise InputError(
                f"--categories names columns of a table, but {table.name} is a matrix."
            )
    else:
        columns = _columns_of_rows(table) if square and not asked else []
        columns = columns or _choose_columns(table, asked, used, reading)
        values, categories = _read_columns(table, columns, used, reading)
        names = [column.name for column in columns]
    if values.dtype.kind not in "biuf" or values.ndim != 2:
        raise InputError(f"The points in {table.name} are not a matrix of real numbers.")
    if isinstance(values, np.ndarray) and (infinite := np.isinf(values)).any():
        row, index = divmod(int(infinite.argmax()), values.shape[1])
        column = names[index] if len(names) == values.shape[1] else index + 1
        raise InputError(
            f'Row {row + 1:,} of {table.name} has {values[row, index]} in the column "{column}". '
            "Features must be finite."
        )
    return Features(values, names, categories)


def _read_columns(
    table: Table, columns: list[Column], used: Collection[Column], reading: Reading
) -> tuple[Any, dict[int, Any]]:
    if not Metric(reading.metric).takes_categories:
        return read_matrix(table, columns, reading.decimal), {}
    declared = _declared_categories(table, used, reading)
    if strays := [column.name for column in declared if column not in columns]:
        raise InputError(f"--categories names {name_list(strays)}, which --features must name too.")
    texts = set(columns) - _numeric(table, columns)
    if reading.metric == "hamming":  # it needs no sizes, so a word among numbers is no fault
        texts |= {c for c in columns if c.type == "VARCHAR" and _has_words(table, c)}
    if not (texts or declared):
        return read_matrix(table, columns, reading.decimal), {}
    return read_mixed(table, columns, texts, declared, reading.decimal)


def _declared_categories(table: Table, used: Collection[Column], reading: Reading) -> list[Column]:
    return [column for name in reading.categories for column in table.select(name, used)]


def _has_words(table: Table, column: Column) -> bool:
    value = table.value(column)
    number = f"try_cast(replace({value}, ',', '.') AS DOUBLE)"
    return bool(table.first("1", f"WHERE {value} NOTNULL AND {number} IS NULL"))


def _columns_of_rows(table: Table) -> list[Column]:
    """If a matrix has the same ids on both axes, each row's own column."""
    by_name = {column.name: column for column in table.columns}
    if len(by_name) <= table.rows:
        return []
    for ids in (c for c in table.columns if c.is_index or c is table.columns[0]):
        names = [name for (name,) in table.fetch(f"{ids.sql}::VARCHAR")]
        if len(set(names) & by_name.keys() - {ids.name}) == table.rows:
            columns = [by_name[name] for name in names]
            # Columns that were never named are numbered too, so the diagonal decides.
            cells = ", ".join(f"try_cast({column.sql} AS DOUBLE)" for column in columns)
            if not table.first("1", f"QUALIFY abs([{cells}][{ROW_INDEX} + 1]) > 1e-6"):
                return columns
    return []


def matrix_called(table: Table, asked: str) -> str | None:
    matrices = list(table.matrices)
    return matrices[found[0]] if len(found := matching(asked, matrices)) == 1 else None


def named_matrix(
    table: Table, asked: Sequence[str], content: str = "the points"
) -> tuple[Any, list[str]] | None:
    """The matrix that is meant in a file of arrays, and the names of its features."""
    matrices = list(table.matrices)
    if len(asked) == 1 and (name := matrix_called(table, asked[0])) is not None:
        return table.matrices[name](), [name]
    if WHOLE_FILE in matrices:
        values = table.matrices[WHOLE_FILE]()
        return values, [str(index + 1) for index in range(values.shape[1])]
    if matrices and not asked:
        raise InputError(
            f"Say which matrix of {table.name} holds {content}, as in "
            f"{table.name}:{matrices[0]}. Its matrices: {name_list(matrices)}."
        )
    return None


def _choose_columns(
    table: Table, asked: Sequence[str], used: Collection[Column], reading: Reading
) -> list[Column]:
    if asked:
        return list(dict.fromkeys(c for name in asked for c in table.select(name, used)))
    free = [column for column in table.columns if column not in used]
    named = [c for c in free if not (c.is_named_like_id or has_word(c.name, _LABEL_WORDS))]
    numeric = _numeric(table, named)
    chosen = set(_likely_features(table, named, numeric))
    texts = [c for c in named if not (c in numeric or _LABEL_NAME.fullmatch(fold(c.name)))]
    if takes_text := Metric(reading.metric).takes_categories:
        chosen.update(column for column in texts if holds_categories(table, column))
        chosen.update(_declared_categories(table, used, reading))
    columns = [column for column in table.columns if column in chosen]
    skipped = [c.name for c in free if not (c in chosen or c.is_index or c.is_blank)]
    note = f"Not used as features, being text, ids or labels: {name_list(skipped)}."
    if takes_text:
        note = f"Not used as features, being ids, names or labels: {name_list(skipped)}."
    elif reading.metric != "precomputed" and any(holds_categories(table, c) for c in texts):
        note += " To score categories too, pass --metric gower."
    if not columns:
        advice = "Name them with --features." + f" {note}" * bool(skipped)
        raise InputError(f"{table.name} has no features. {advice}")
    if skipped:
        table.add_note("unused_columns", note)
    return columns


def _numeric(table: Table, columns: list[Column]) -> set[Column]:
    texts = [column for column in columns if column.type == "VARCHAR"]
    numeric = {c for c in columns if c.is_number or c.is_list}
    if texts:
        cells = ", ".join(column.raw for column in texts)
        # A sample of the whole file, since a feature may be empty in its first rows.
        size = max(20, 50 * SAMPLE_ROWS // len(texts))
        sample = table.fetch(cells, f"USING SAMPLE reservoir({size} ROWS) REPEATABLE (0)")
        for column, values in zip(texts, zip(*sample, strict=True), strict=True):
            filled = [v for value in values if value and (v := value.strip()) not in table.missing]
            if filled and 2 * sum(map(_is_amount, filled)) >= len(filled):
                numeric.add(column)
    return numeric


def _likely_features(table: Table, columns: list[Column], numeric: set[Column]) -> list[Column]:
    numeric = numeric - _ids_and_labels_by_value(table, numeric)
    features = [column for column in columns if column in numeric]
    first = table.columns[0]
    is_counter = features[:1] == [first] and len(features) > 1 and table.rows > 10
    return features[1:] if is_counter and counts_rows(table, first) else features


def _ids_and_labels_by_value(table: Table, numeric: Collection[Column]) -> set[Column]:
    """Columns whose names only hint at it, as `VISITID` does, and whose values bear it out."""
    tests = {}
    for column in numeric:
        name = fold(column.name).replace("_", " ")
        number = f"try_cast({table.value(column)} AS DOUBLE)"
        is_whole = f"bool_and({number} = floor({number}))"
        if column.is_list:
            continue
        if _LABEL_NAME.fullmatch(name):
            tests[column] = is_whole
        elif re.search(r"(id|\b(no|nr))\W*$", name) and not _ORDINARY_ID.search(name):
            tests[column] = f"{is_whole} AND count(DISTINCT {column.sql}) = count(*)"
    found = table.first(", ".join(tests.values())) if tests else ()
    return {column for column, holds in zip(tests, found, strict=True) if holds}


def _is_amount(text: str) -> bool:
    """True of "1,234.5" and "39.1 mm" too: such a column is a feature, which needs a fix."""
    return is_number(text) or _DRESSED_NUMBER.fullmatch(text) is not None
