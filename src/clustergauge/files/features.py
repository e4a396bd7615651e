"""Choose the columns that are features, and read them as points."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clustergauge.errors import InputError
from clustergauge.files.arrays import WHOLE_FILE
from clustergauge.files.database import Database
from clustergauge.files.header import SAMPLE_ROWS, is_number
from clustergauge.files.join import PLACE
from clustergauge.files.numbers import read_matrix
from clustergauge.files.position import counts_rows
from clustergauge.files.table import Column, Table, fold, has_word, listing, matching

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
    notes: list[str]
    are_distances: bool = False

    def take(self, rows: NDArray[Any]) -> Any:
        """The values of these rows. A square matrix of distances keeps the same columns."""
        height, width = self.values.shape
        if np.array_equal(rows, np.arange(height)):
            return self.values
        taken = self.values[rows]
        return taken[:, rows] if self.are_distances and height == width else taken


def read_points(
    database: Database,
    table: Table,
    asked: Sequence[str],
    reserved: Collection[Column],
    decimal: str | None,
    distances: bool = False,
) -> Features:
    """The features asked for, or else every column of numbers that is no id and no labeling."""
    if distances and not asked and (columns := _columns_of_rows(database, table)):
        points = Features(
            read_matrix(database, table, columns, decimal), [c.name for c in columns], []
        )
    else:
        points = _choose_points(database, table, asked, reserved, decimal)
    values = points.values
    if values.dtype.kind not in "biuf" or values.ndim != 2:
        raise InputError(f"The points in {table.name} are not a matrix of real numbers.")
    if isinstance(values, np.ndarray) and (infinite := np.isinf(values)).any():
        row, place = divmod(int(infinite.argmax()), values.shape[1])
        column = points.features[place] if len(points.features) == values.shape[1] else place + 1
        raise InputError(
            f'Row {row + 1:,} of {table.name} has {values[row, place]} in the column "{column}". '
            "Features must be finite."
        )
    return replace(points, are_distances=distances)


def _columns_of_rows(database: Database, table: Table) -> list[Column]:
    """If a matrix has the same ids on both axes, each row's own column."""
    by_name = {column.name: column for column in table.columns}
    if len(by_name) <= table.rows:
        return []
    for ids in (c for c in table.columns if c.is_index or c is table.columns[0]):
        names = [name for (name,) in database.rows(f"SELECT {ids.sql}::VARCHAR FROM {table.body}")]
        if len(set(names) & by_name.keys() - {ids.name}) == table.rows:
            columns = [by_name[name] for name in names]
            # Columns that were never named are numbered too, so the diagonal decides.
            cells = ", ".join(f"try_cast({column.sql} AS DOUBLE)" for column in columns)
            if not database.row(
                f"SELECT 1 FROM (SELECT [{cells}] AS cells, {PLACE} AS place FROM {table.body}) "
                "WHERE abs(cells[place + 1]) > 1e-6"
            ):
                return columns
    return []


def _choose_points(
    database: Database,
    table: Table,
    asked: Sequence[str],
    reserved: Collection[Column],
    decimal: str | None,
) -> Features:
    matrices = list(table.matrices)
    if len(asked) == 1 and (found := matching(asked[0], matrices)) and len(found) == 1:
        return Features(table.matrices[matrices[found[0]]](), [matrices[found[0]]], [])
    if WHOLE_FILE in matrices:
        values = table.matrices[WHOLE_FILE]()
        return Features(values, [str(place + 1) for place in range(values.shape[1])], [])
    if matrices and not asked:
        raise InputError(
            f"Say which matrix of {table.name} holds the points, as in "
            f"{table.name}:{matrices[0]}. Its matrices: {listing(matrices)}."
        )
    notes = []
    if asked:
        columns = list(dict.fromkeys(c for name in asked for c in table.select(name, reserved)))
    else:
        free = [column for column in table.columns if column not in reserved]
        columns = _likely_features(database, table, free)
        chosen = set(columns)
        if skipped := [c.name for c in free if not (c in chosen or c.is_index or c.is_blank)]:
            notes.append(f"Not used as features, being text, ids or labels: {listing(skipped)}.")
    if not columns:
        raise InputError(
            " ".join([f"{table.name} has no features. Name them with --features.", *notes])
        )
    return Features(
        read_matrix(database, table, columns, decimal), [c.name for c in columns], notes
    )


def _likely_features(database: Database, table: Table, free: list[Column]) -> list[Column]:
    columns = [c for c in free if not (c.is_named_like_id or has_word(c.name, _LABEL_WORDS))]
    texts = [column for column in columns if column.type == "VARCHAR"]
    numeric = {c for c in columns if c.is_number or c.is_list}
    if texts:
        cells = ", ".join(column.raw for column in texts)
        # A sample of the whole file, since a feature may be empty in its first rows.
        sample = database.rows(
            f"SELECT {cells} FROM {table.body} "
            f"USING SAMPLE reservoir({max(20, 50 * SAMPLE_ROWS // len(texts))} ROWS) REPEATABLE (0)"
        )
        for column, values in zip(texts, zip(*sample, strict=True), strict=True):
            filled = [v for value in values if value and (v := value.strip()) not in table.missing]
            if filled and 2 * sum(map(_is_amount, filled)) >= len(filled):
                numeric.add(column)
    numeric -= _ids_and_labels_by_value(database, table, numeric)
    features = [column for column in columns if column in numeric]
    first = table.columns[0]
    is_counter = features[:1] == [first] and len(features) > 1 and table.rows > 10
    return features[1:] if is_counter and counts_rows(database, table, first) else features


def _ids_and_labels_by_value(
    database: Database, table: Table, numeric: Collection[Column]
) -> set[Column]:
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
    found = database.row(f"SELECT {', '.join(tests.values())} FROM {table.body}") if tests else ()
    return {column for column, holds in zip(tests, found, strict=True) if holds}


def _is_amount(text: str) -> bool:
    """True of "1,234.5" and "39.1 mm" too: such a column is a feature, which needs mending."""
    return is_number(text) or _DRESSED_NUMBER.fullmatch(text) is not None
