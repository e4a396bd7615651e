"""Brings the joined rows of files into NumPy: all, or each distinct one with its count."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clustergauge.files.database import Database
from clustergauge.files.fields import Field, checked_labels
from clustergauge.files.join import Join, unmatched_notes
from clustergauge.files.opening import OpenInputs
from clustergauge.files.spelling import may_spell
from clustergauge.files.table import ROW_INDEX, name_list
from clustergauge.inputs.gaps import GapWording
from clustergauge.inputs.ids import ABSENT
from clustergauge.inputs.labels import MISSING, Labeling
from clustergauge.inputs.noise import possible_noise_labels
from clustergauge.inputs.options import RowOptions
from clustergauge.inputs.rows import InputRows, Rows
from clustergauge.inputs.weights import Weights, check_weights
from clustergauge.kernels import Array
from clustergauge.messages import has_code


def fetch_rows(
    job: OpenInputs, options: RowOptions, *, counted: bool
) -> tuple[Rows, dict[str, Array]]:
    """The joined rows, with each labeling as a candidate, and their positions in each space.

    If `counted`, only distinct combinations of labels leave the database, with their counts.
    """
    join, database = job.join, job.join.database
    is_grouped = counted and join.is_one_query
    stored, order = _store(job, is_grouped, options)
    notes = unmatched_notes(join, stored, "ids" in job.reading.as_given) if join.is_by_id else []
    lacks_id = "id IS NULL AND NOT complete" if join.is_by_id else "false"
    entries = f"SELECT *, {lacks_id} AS lacks_id FROM {stored}"
    if is_grouped and not job.weights:  # the ids of incomplete rows have served their purpose
        others = "* EXCLUDE (id, n, holders), NULL AS id"
        entries = f"SELECT {others}, sum(n)::BIGINT AS n FROM ({entries}) GROUP BY ALL"
    kept = database.store(f"FROM ({entries}) ORDER BY {', '.join(order)}, lacks_id")
    database.run(f"DROP TABLE {stored}")
    labelings = _fetch_labelings(job, kept)

    def column(sql: str) -> NDArray[Any]:
        return database.arrays(f"SELECT {sql} FROM {kept}")[0]

    unusable, weights = {"missing_id": column("lacks_id")}, None
    if job.weights:
        unusable["unmatched_id"] = column("has_weight IS NULL")
        unusable["missing_weight"] = column("has_weight NOTNULL AND weighed IS NULL")
        weights = Weights(column("coalesce(weight, 1)"), column("n") if is_grouped else None)
    elif is_grouped:
        weights = Weights(*[column("n")] * 2)
    rows = Rows(
        labelings,
        weights=weights,
        unusable={reason: mask for reason, mask in unusable.items() if mask.any()},
        options=options,
        notes=[*job.notes, *notes],
    )
    if not counted:  # without ids, the rows are numbered from 1
        ids = column("id")
        rows.inputs, rows.is_by_id = InputRows(len(ids), np.ma.getdata(ids)), join.is_by_id
    elif is_grouped and job.weights:
        rows = _keep_fractional(rows, column("coalesce(fraction, 0)"))
    elif not is_grouped:
        rows.inputs = InputRows(len(rows))
    rows.weights = check_weights(rows.weights)
    places = (
        column(f"coalesce(row_index{number or ''}, {ABSENT})") for number in range(len(job.points))
    )
    return rows, dict(zip(job.points, places, strict=True))


def _store(job: OpenInputs, is_grouped: bool, options: RowOptions) -> tuple[str, list[str]]:
    """Store the join. Returns its name, and columns that put its entries in one fixed order."""
    join = job.join
    labels = {f"label{number}": field for number, field in enumerate(job.labelings)}
    fields = {n: (f.table, f.column.sql) for n, f in labels.items()} if join.is_one_query else {}
    totals = {}
    if job.weights:
        table, weight = job.weights.table, job.weight_sql
        fields["_weight" if is_grouped else "weight"] = table, weight
        fields["has_weight"] = table, "true"
        fields["weighed"] = table, f"{weight} > 0"  # keeps missing and zero weights apart
        totals = {
            "weight": "fsum(_weight)",
            "fraction": "min(_weight) FILTER (_weight <> floor(_weight))",
        }
    if not is_grouped:
        leaders = [table for table, _ in job.points.values()] or [job.labelings[0].table]
        fields |= {f"row_index{n or ''}": (table, ROW_INDEX) for n, table in enumerate(leaders)}
        return join.store(fields), ["row_index", "id"]
    if job.weights and table.first("1", f"WHERE {weight} <> floor({weight})"):
        # A row that may become a singleton needs its own weight, so it is counted by itself.
        for label, field in labels.items():
            row = join.id_of(field.table) if join.is_by_id else ROW_INDEX
            noise = (
                may_spell(field.column.sql, str(each)) for each in possible_noise_labels(options)
            )
            is_apart = " OR ".join([f"{field.table.value(field.column)} IS NULL", *noise])
            fields[f"{label}_row"] = field.table, f"CASE WHEN {is_apart} THEN {row} END"
    flags = (f"in{number}" for number in range(len(join.tables)))
    order = [*(name for name in fields if name != "_weight"), *flags, "id"]
    return join.store(fields, totals), order


def _keep_fractional(rows: Rows, fractions: NDArray[Any]) -> Rows:
    """Ungroups one row if fractional weights add up to whole numbers, and so look like counts."""
    if not fractions.any() or (rows.amounts % 1).any():
        return rows
    entry = int(fractions.argmax())
    rows = replace(rows.take(np.append(np.arange(len(rows)), entry)), positions=None)
    assert rows.weights is not None
    counts: Any = rows.weights.rows
    rows.amounts[[entry, -1]] = rows.amounts[entry] - fractions[entry], fractions[entry]
    counts[[entry, -1]] = counts[entry] - 1, 1
    return rows


def _fetch_labelings(job: OpenInputs, kept: str) -> dict[Hashable, Labeling]:
    """Each labeling of the stored entries."""
    join, database = job.join, job.join.database
    (count,) = database.row(f"SELECT count(*) FROM {kept}")
    labelings: dict[Hashable, Labeling] = {}
    for number, field in enumerate(job.labelings):
        table, column = field.table, field.column
        if join.is_one_query:
            labels = (
                f"(SELECT rowid AS entry, id, label{number} AS value, "
                f"in{join.tables.index(table)} IS NULL AS lacks FROM {kept})"
            )
        else:
            labels = join.look_up(kept, table, column.sql)
        labeling, gaps = _encode(database, labels, field, count)
        if field.shape is None:
            names = "SELECT value FROM dictionary WHERE code IS NOT NULL"
            labeling = checked_labels(field, labeling, gaps, job.reading, names)
        else:
            labeling = _of_shape(field, labeling)
        (absent,) = database.arrays(f"SELECT entry FROM {labels} WHERE lacks")
        if len(absent):
            own = np.arange(count)
            own[absent] = ABSENT
            labeling = labeling.look_up(own)
        labelings[field.name] = replace(labeling, column=column.name, are_ids=_are_ids(join, field))
    return labelings


def _are_ids(join: Join, field: Field) -> bool:
    """Whether clusters are named after one of their rows, as by MMseqs2 and Splink."""
    table = field.table
    ids = [c for c in table.columns if c.is_named_like_id and not (c.is_row_number or c.is_list)]
    ids = [join.keys[table]] if table in join.keys else ids[:3]
    label = f"regexp_replace({field.column.sql}::VARCHAR, '.*-__-', '')"  # after Splink's source
    for key in (c for c in ids if c != field.column and field.shape is None):
        rows = f"SELECT {label} AS label, {key.sql}::VARCHAR AS id FROM {table.body} LIMIT 1000"
        clusters, same, highest, is_key = table.database.row(
            "SELECT count(DISTINCT label), count(DISTINCT id) FILTER (label = id), max(coalesce("
            "try_cast(id AS DOUBLE), 'inf')) FILTER (label = id), count(DISTINCT id) = count(id) "
            f"FROM ({rows})"
        )
        # A few small numbers are equal by chance.
        if is_key and (same >= 5 or highest == np.inf or 0 < same == clusters < highest):
            return True
    return False


def _of_shape(field: Field, numbers: Labeling) -> Labeling:
    """The labels of a shape, such as a tree, at the row numbers that its column holds."""
    shape = field.shape
    labels: Labeling = shape if isinstance(shape, Labeling) else shape._as_labels(field.name)
    return labels.look_up(np.append(numbers.names, ABSENT)[numbers.codes])


def _encode(
    database: Database, labels: str, field: Field, count: int
) -> tuple[Labeling, list[str]]:
    """Code the `value` of each `entry`, through the table `dictionary`.

    Also returns the words that stood for a missing label.
    """
    is_text = field.column.type == "VARCHAR"
    present = field.table.unless_missing("value") if is_text else "value"
    # Labels that are written as numbers sort as numbers, so that 2 comes before 10.
    order = "try_cast(value AS DOUBLE), value" if is_text else "value"
    database.store(
        f"SELECT value, CASE WHEN NOT absent THEN row_number() OVER (ORDER BY absent, {order}) - 1 "
        f"END::INTEGER AS code FROM (SELECT value, {present} IS NULL AS absent "
        f"FROM (SELECT DISTINCT value FROM {labels} WHERE value IS NOT NULL))",
        "dictionary",
    )
    entries, found = database.arrays(
        f"SELECT entry, code FROM {labels} JOIN dictionary USING (value) WHERE code IS NOT NULL"
    )
    codes = np.full(count, MISSING, np.int32)
    codes[entries] = found
    values, is_label = database.arrays(
        "SELECT value, code IS NOT NULL FROM dictionary ORDER BY code, value"
    )
    return Labeling(codes, values[is_label]), [word for word in values[~is_label] if word]


@dataclass(frozen=True)
class FileWording(GapWording):
    """Says where the gaps are by file, column and row, while the files are open."""

    job: OpenInputs
    fields: Mapping[str, Field]  # by role

    def absent(self, rows: Rows, role: str, mask: Array) -> str:
        return " ".join(
            note for note in rows.notes if has_code(note, "unmatched_ids", "few_common_ids")
        )

    def blank(self, rows: Rows, role: str, mask: Array) -> str:
        if role == "X":
            own = np.flatnonzero(mask) if rows.space_rows is None else rows.space_rows[mask]
            files = name_list(table.name for table, _ in self.job.points.values())
            return (
                f"{files} has missing features in {len(own):,} of its rows, the first at row "
                f"{own.min() + 1:,}."
            )
        field = self.fields[role]
        count, first = self.job.join.database.row(
            f"SELECT count(*), min(number) + 1 FROM (SELECT {ROW_INDEX} AS number "
            f"FROM {field.table.body} QUALIFY {field.table.value(field.column)} IS NULL)"
        )
        if not count:  # the column only numbers the rows of a shape, such as memberships
            return (
                f"{field.table.name} has missing values in {np.count_nonzero(mask):,} of its rows."
            )
        return (
            f'The column "{field.column.name}" of {field.table.name} is missing in {count:,} of '
            f"its rows, the first at row {first:,}."
        )
