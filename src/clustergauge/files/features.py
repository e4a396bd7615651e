"""Chooses the columns that are features, and reads them as points, categories included."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from clustergauge.errors import InputError, doubt
from clustergauge.files.arrays import WHOLE_FILE
from clustergauge.files.numbers import read_matrix
from clustergauge.files.position import counts_rows
from clustergauge.files.source import Reading
from clustergauge.files.spelling import refuse_class_like_gaps
from clustergauge.files.table import (
    ROW_INDEX,
    Column,
    Table,
    as_number,
    is_number,
    matching,
    name_list,
)
from clustergauge.files.text import SAMPLE_ROWS
from clustergauge.inputs import headings
from clustergauge.inputs.doubts import are_codes, follows_features, may_be_ids, whole_columns
from clustergauge.inputs.metric import Metric
from clustergauge.kernels import Array
from clustergauge.kernels.matrices import spaced_rows

_ISO_DATE = r"\d{4}-\d\d-\d\d([ T].*)?"
_NUMBER_WITH_UNIT = re.compile(r"[-+−]?[$€£¥]?\d+(?:[.,]\d+|['\s]\d{3})*(\s?[%€]|\s[^\W\d]{1,3})?")


@dataclass(frozen=True)
class Features:
    values: Any  # a dense or sparse matrix, with its rows in the file's order
    features: list[str]
    categories: dict[int, Any] = field(default_factory=dict)  # names, by column of codes
    dates: Sequence[int] = ()  # the columns that hold seconds since 1970


def read_features(
    table: Table, asked: Sequence[str], used: Collection[Column], reading: Reading
) -> Features:
    """The features asked for, or else all columns that the metric takes, except ids and labels."""
    square = reading.metric == "precomputed"
    if matrix := named_matrix(table, asked):
        found = Features(*matrix)
        if reading.categories:
            raise InputError(
                f"--categories names columns of a table, but {table.name} is a matrix."
            )
    else:
        columns = _columns_of_rows(table) if square and not asked else []
        columns = columns or _choose_columns(table, asked, used, reading)
        found = _read_columns(table, columns, used, reading)
        if not (asked or square or "features" in reading.as_given):
            _refuse_ids_and_codes(table, found.values, found.features, reading)
    values, names = found.values, found.features
    if values.dtype.kind not in "biufO" or values.ndim != 2:
        raise InputError(f"The points in {table.name} are not a matrix of real numbers.")
    is_float = isinstance(values, np.ndarray) and values.dtype.kind == "f"
    if is_float and (infinite := np.isinf(values)).any():
        row, index = divmod(int(infinite.argmax()), values.shape[1])
        column = names[index] if len(names) == values.shape[1] else index + 1
        raise InputError(
            f'Row {row + 1:,} of {table.name} has {values[row, index]} in the column "{column}". '
            "Features must be finite."
        )
    return found


def _read_columns(
    table: Table, columns: list[Column], used: Collection[Column], reading: Reading
) -> Features:
    if Metric(reading.metric).takes_categories:
        declared = _declared_categories(table, used, reading)
        if unchosen := [column.name for column in declared if column not in columns]:
            raise InputError(
                f"--categories names {name_list(unchosen)}, which --features must name too."
            )
        texts = set(columns).difference(numeric_columns(table, columns))
        if reading.metric == "hamming":  # it only tests equality, so words may mix with numbers
            texts |= {c for c in columns if c.type == "VARCHAR" and _has_words(table, c)}
        if texts or declared:
            return _read_mixed(table, columns, texts, declared, reading)
    values = read_matrix(table, columns, reading.decimal, exact=True)
    return Features(values, [column.name for column in columns])


def _read_mixed(
    table: Table,
    columns: Sequence[Column],
    texts: Collection[Column],
    declared: Collection[Column],
    reading: Reading,
) -> Features:
    """A matrix with a code for each category.

    Of the `texts`, those that are dates become seconds. The `declared` are always categories.
    """
    if lists := [column.name for column in columns if column.is_list]:
        raise InputError(
            f'"{lists[0]}" of {table.name} holds lists, which cannot stand beside categories. '
            "Name the other columns with --features."
        )
    dates = [c for c in columns if c in texts and c not in declared and _holds_dates(table, c)]
    others = [c for c in columns if c in texts or c in declared]
    matrix = np.empty((table.rows, len(columns)), order="F")
    if numbers := [index for index, column in enumerate(columns) if column not in others]:
        advice = "If the column holds categories, name it in --categories."
        part = read_matrix(
            table, [columns[i] for i in numbers], reading.decimal, advice, exact=True
        )
        matrix = matrix.astype(object) if part.dtype == object else matrix
        matrix[:, numbers] = part
    if dates:  # or a date without a zone would be read in that of this machine
        table.database.run("SET TimeZone = 'UTC'")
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
    return Features(
        matrix,
        [column.name for column in columns],
        {columns.index(column): _category_names(table, column, reading) for column in categories},
        [columns.index(column) for column in dates],
    )


def _category_names(table: Table, column: Column, reading: Reading) -> Array:
    values = f"DISTINCT {column.sql} AS value, {table.value(column)} IS NULL"
    rows = table.fetch(values, "ORDER BY value")
    names = np.fromiter((value for value, is_gap in rows if not is_gap), object)
    if reading.missing_values is None:
        gaps = (value for value, is_gap in rows if is_gap)
        refuse_class_like_gaps(gaps, names, f'"{column.name}" of {table.name}')
    return names


def _holds_dates(table: Table, column: Column) -> bool:
    text = f"{table.value(column)}::VARCHAR"
    is_date = (
        f"regexp_full_match({text}, '{_ISO_DATE}') AND try_cast({text} AS TIMESTAMPTZ) NOTNULL"
    )
    return not table.first("1", f"WHERE {text} NOTNULL AND NOT ({is_date})")


def _holds_categories(table: Table, column: Column) -> bool:
    """Whether text holds categories or dates. Other text that never repeats is an id."""
    value = table.value(column)
    distinct, filled = table.first(f"count(DISTINCT {value}), count({value})")
    return bool(filled) and (distinct < filled or _holds_dates(table, column))


def _declared_categories(table: Table, used: Collection[Column], reading: Reading) -> list[Column]:
    return [column for name in reading.categories for column in table.select(name, used)]


def _has_words(table: Table, column: Column) -> bool:
    value = table.value(column)
    return bool(table.first("1", f"WHERE {value} NOTNULL AND {as_number(value)} IS NULL"))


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
        return table.matrices[name](), table.matrix_columns.get(name, lambda: [name])()
    if WHOLE_FILE in matrices:
        values = table.matrices[WHOLE_FILE]()
        listed = values.shape[1] if isinstance(values, np.ndarray) else 0  # else maybe a billion
        return values, [str(index + 1) for index in range(listed)]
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
    numeric = numeric_columns(table, [column for column in free if not column.is_index])
    chosen, others = set(_likely_features(table, numeric, reading)), set(free).difference(numeric)
    texts = [c for c in free if c in others and not (c.is_named_like_id or _may_be_labels(c))]
    if takes_text := Metric(reading.metric).takes_categories:
        chosen.update(column for column in texts if _holds_categories(table, column))
        chosen.update(_declared_categories(table, used, reading))
    columns = [column for column in table.columns if column in chosen]
    skipped = [c.name for c in free if not (c in chosen or c.is_index or c.is_blank)]
    note = f"Not used as features, being text, ids or labels: {name_list(skipped)}."
    if takes_text:
        note = f"Not used as features, being ids, names or labels: {name_list(skipped)}."
    elif reading.metric != "precomputed" and any(_holds_categories(table, c) for c in texts):
        note += " To score categories too, pass --metric gower."
    if not columns:
        advice = "Name them with --features." + f" {note}" * bool(skipped)
        raise InputError(f"{table.name} has no features. {advice}")
    if skipped:
        table.add_note("unused_columns", note)
    return columns


def numeric_columns(table: Table, columns: list[Column]) -> list[Column]:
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
    return [column for column in columns if column in numeric]


def _may_be_labels(column: Column) -> bool:
    return headings.names_labels(column.name) or headings.hints_at_labels(column.name)


def _likely_features(table: Table, numeric: list[Column], reading: Reading) -> list[Column]:
    """The numeric columns, except those whose names and values both suggest ids or labels."""
    suspects = [
        c
        for c in numeric
        if not c.is_list
        and (c.is_named_like_id or headings.hints_at_ids(c.name) or _may_be_labels(c))
    ]
    profiles = table.first(", ".join(_profile(table, c) for c in suspects)) if suspects else ()
    others = set()
    for column, (has_fractions, distinct, least) in zip(suspects, profiles, strict=True):
        is_labels = _may_be_labels(column) and (least <= 1 or distinct <= 10)
        is_ids = headings.names_only_ids(column.name) or (
            distinct == table.rows and not _may_be_labels(column)
        )
        if not has_fractions and (is_labels or is_ids):
            others.add(column)
        elif headings.names_labels(column.name) and "features" not in reading.as_given:
            raise _doubtful_feature(
                table, column.name, "is named like labels, but holds measurements"
            )
    features = [column for column in numeric if column not in others]
    first = table.columns[0]
    is_counter = features[:1] == [first] and len(features) > 1 and table.rows > 10
    return features[1:] if is_counter and counts_rows(table, first) else features


def _profile(table: Table, column: Column) -> str:
    number = as_number(table.value(column))
    return (
        f"[bool_or({number} <> floor({number}))::DOUBLE, count(DISTINCT {column.sql}), "
        f"coalesce(min({number}), 0)]"
    )


def _refuse_ids_and_codes(table: Table, values: Any, names: list[str], reading: Reading) -> None:
    """Refuses columns of whole numbers that look like ids or labels, among default features."""
    whole = dict(whole_columns(values, names))
    is_mixed = Metric(reading.metric).takes_categories  # then some are dates, or codes of text
    measured = [i for i, name in enumerate(names) if name not in whole or whole[name].max() > 100]
    has_codes = not is_mixed and (len(whole) < len(names) or 2 * len(measured) > len(names))
    flags = [name for name, column in whole.items() if (column.min(), column.max()) == (0, 1)]
    for name, column in whole.items():
        steps = np.diff(column)
        if not is_mixed and (may_be_ids(name, column) or (steps > 0).all()):
            raise _doubtful_feature(table, name, "holds whole numbers that look like ids")
        is_one_hot = name in flags and len(flags) > 1
        if has_codes and not is_one_hot and are_codes(column):
            some = values[spaced_rows(len(values), 400)].astype(np.float64)
            is_labels = headings.hints_at_codes(name) or (steps >= 0).all()
            if is_labels or follows_features(some[:, names.index(name)], some[:, measured]):
                raise _doubtful_feature(table, name, "holds whole numbers that look like labels")


def _doubtful_feature(table: Table, name: str, cause: str) -> InputError:
    return doubt(
        "doubtful_feature",
        f'The column "{name}" of {table.name} {cause}. If it is no feature, name those that are '
        "with --features. If it is one",
        as_given="features",
    )


def _is_amount(text: str) -> bool:
    """True of "1,234.5" and "39.1 mm" too: such a column is a feature, which needs a fix."""
    return is_number(text) or _NUMBER_WITH_UNIT.fullmatch(text) is not None
