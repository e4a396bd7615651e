"""Bring a job's matched rows into NumPy: all of them, or each distinct one with its count."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clustergauge.errors import InputError
from clustergauge.files.database import Database
from clustergauge.files.fields import Field
from clustergauge.files.job import Job
from clustergauge.files.spelling import may_spell, respelled
from clustergauge.files.table import ROW_INDEX, listing
from clustergauge.files.unmatched import report_unmatched, split_copies, with_singletons
from clustergauge.inputs.ids import ABSENT
from clustergauge.inputs.labels import MISSING, Labeling, Origin
from clustergauge.inputs.weights import Weights, check_weights

_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]*")


@dataclass(frozen=True)
class AlignedRows:
    """Entries that line up. An entry is a row, or as many equal rows as `weights` says."""

    labelings: dict[str, Labeling]
    weights: Weights | None
    ids: NDArray[Any] | None  # if rows were not counted: their ids, or their numbers from 1
    points: dict[str, Any]
    left_out: dict[str, int]
    notes: list[str]


def fetch_rows(job: Job, *, counted: bool, apart: str | None = None) -> AlignedRows:
    """Join the files. If `counted`, only distinct combinations of labels leave the database.

    Weighted rows with the label `apart` are never counted together, so each keeps its weight.
    """
    database = job.join.database
    is_grouped = counted and job.join.is_one_query
    stored, order = _store(job, is_grouped, apart)
    left_out, notes = report_unmatched(job.join, stored, refuse=job.unmatched == "raise")
    usable = "weighed IS NOT NULL" if job.weights else "true"
    reason = "if(complete, 'missing_weight', 'unmatched_id')"
    for cause, count in database.rows(
        f"SELECT {reason if job.unmatched == 'drop' else repr('missing_weight')}, sum(n) "
        f"FROM {stored} WHERE matched AND NOT {usable} GROUP BY 1 ORDER BY 1"
    ):
        left_out[cause] = left_out.get(cause, 0) + count
    kept = database.store(f"FROM {stored} WHERE matched AND {usable} ORDER BY {', '.join(order)}")
    database.run(f"DROP TABLE {stored}")
    labelings, label_notes = _fetch_labelings(job, kept)

    def column(sql: str) -> NDArray[Any]:
        return database.arrays(f"SELECT {sql} FROM {kept}")[0]

    weights = Weights(column("weight")) if job.weights else None
    if is_grouped:
        weights = Weights(weights.values if weights else column("n"), column("n"))
        if job.weights:
            labelings, weights = _keep_fractional(
                labelings, weights, column("coalesce(fraction, 0)")
            )
    entries: Any = slice(None)
    if (
        job.weights
        and job.unmatched != "drop"
        and (copies := _copies_of_unmatched(labelings, weights))
    ):
        entries, weights = copies
        labelings = {name: split_copies(each, entries) for name, each in labelings.items()}
    points = {
        name: space.take(column(f"row_index{number or ''}")[entries])
        for number, (name, (_, space)) in enumerate(job.points.items())
    }
    ids = None if counted else column("id")[entries]
    return AlignedRows(
        labelings, weights, ids, points, left_out, [*job.notes, *notes, *label_notes]
    )


def _store(job: Job, is_grouped: bool, apart: str | None) -> tuple[str, list[str]]:
    """Store the join. Returns its name, and columns that put its entries in one fixed order."""
    join = job.join
    labels = {f"label{number}": field for number, field in enumerate(job.labelings)}
    fields = {n: (f.table, f.column.sql) for n, f in labels.items()} if join.is_one_query else {}
    totals = {}
    if job.weights:
        table, weight = job.weights.table, job.weight_sql
        fields["_weight" if is_grouped else "weight"] = table, weight
        fields["weighed"] = table, f"{weight} > 0"  # keeps missing and zero weights apart
        totals = {
            "weight": "fsum(_weight)",
            "fraction": "min(_weight) FILTER (_weight <> floor(_weight))",
        }
    if not is_grouped:
        needed = (table for table in join.tables if table not in join.optional)
        spaces = [table for table, _ in job.points.values()] or [next(needed, join.tables[0])]
        fields |= {f"row_index{n or ''}": (table, ROW_INDEX) for n, table in enumerate(spaces)}
        return join.store(fields), ["row_index", "id"]
    if job.weights and apart is not None:
        for label, field in labels.items():
            row = join.id_of(field.table) if join.is_by_id else ROW_INDEX
            is_apart = may_spell(field.column.sql, apart)
            fields[f"{label}_row"] = field.table, f"CASE WHEN {is_apart} THEN {row} END"
    return join.store(fields, totals), [*(name for name in fields if name != "_weight"), "id"]


def _copies_of_unmatched(
    labelings: dict[str, Labeling], weights: Weights | None
) -> tuple[NDArray[Any], Weights] | None:
    """A whole weight means that many copies of a row, and each unmatched copy stands alone."""
    masks = [mask for each in labelings.values() if (mask := each.unmatched_rows()) is not None]
    if not masks or (weights := check_weights(weights)) is None or not weights.whole:
        return None
    return weights.copied(np.logical_or.reduce(masks) & (weights.values > 0))


def _keep_fractional(
    labelings: dict[str, Labeling], weights: Weights, fractions: NDArray[Any]
) -> tuple[dict[str, Labeling], Weights]:
    """Fractions whose sums are whole must not pass for whole weights: separate one row."""
    if not fractions.any() or (weights.values % 1).any():
        return labelings, weights
    entry = int(fractions.argmax())
    entries = np.append(np.arange(len(weights)), entry)
    split = weights.take(entries)
    assert split.rows is not None
    split.values[[entry, -1]] = split.values[entry] - fractions[entry], fractions[entry]
    split.rows[[entry, -1]] = split.rows[entry] - 1, 1
    return {name: labeling.take(entries) for name, labeling in labelings.items()}, split


def _fetch_labelings(job: Job, kept: str) -> tuple[dict[str, Labeling], list[str]]:
    """Each labeling of the stored entries, and notes on how its labels are written."""
    join, database = job.join, job.join.database
    (count,) = database.row(f"SELECT count(*) FROM {kept}")
    labelings, notes = {}, []
    gaps: dict[tuple[str, str], list[str]] = {}  # columns, by file and spellings of a missing label
    for number, field in enumerate(job.labelings):
        table, column = field.table, field.column
        if join.is_one_query:
            labels = (
                f"(SELECT rowid AS entry, id, label{number} AS value, "
                f"in{join.tables.index(table)} IS NULL AS lacks FROM {kept})"
            )
        else:
            labels = join.look_up(kept, table, column.sql)
        labeling, spellings = _encode(database, labels, field, count)
        if field.shape is not None:
            labeling = _of_shape(field, labeling)
        if spellings:
            shown = listing(f'"{spelling}"' for spelling in spellings)
            gaps.setdefault((table.name, shown), []).append(f'"{column.name}"')
        if column.type == "VARCHAR" and (pair := _respelled_label(database, labeling)):
            notes.append(
                f'In "{column.name}" of {table.name}, "{pair[0]}" and "{pair[1]}" differ only in '
                "spelling, and count as separate clusters. Labels are compared as written."
            )
        if table in join.optional:
            entries, ids = database.arrays(f"SELECT entry, id FROM {labels} WHERE lacks ORDER BY 1")
            labeling = with_singletons(labeling, entries, (f"unmatched {id}" for id in ids))
        labelings[field.name] = replace(labeling, name=column.name)
    gap_notes = [
        f"In {listing(names, 4)} of {file}, {shown} counts as missing; "
        "--missing-values changes that."
        for (file, shown), names in gaps.items()
    ]
    return labelings, [*_first_few(gap_notes), *_first_few(notes)]


def _of_shape(field: Field, numbers: Labeling) -> Labeling:
    """The labels of the rows with these numbers, which keep the shape that they stand for."""
    shape = field.shape
    labels = shape if isinstance(shape, Labeling) else shape._as_labels(field.name)
    rows = np.append(numbers.names, ABSENT)[numbers.codes]
    origin = labels.origin and Origin(labels.origin.shape, rows)
    codes = np.append(labels.codes, MISSING)[rows]
    return replace(labels.take(rows), codes=codes, complete=False, origin=origin)


def _respelled_label(database: Database, labeling: Labeling) -> tuple[str, str] | None:
    # A few plain whole numbers are the usual labels, and are not worth a query for each file.
    if len(labeling.names) <= 1_000 and all(map(_PLAIN_INTEGER.fullmatch, labeling.names)):
        return None
    return respelled(database, "SELECT value FROM dictionary WHERE code IS NOT NULL")


def _first_few(notes: list[str], most: int = 8) -> list[str]:
    if len(notes) <= most:
        return notes
    return [*notes[:most], f"The like holds in {len(notes) - most:,} more places."]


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


def refuse_missing(job: Job) -> None:
    """Raise at the first missing label, weight or feature, with its row in the file."""
    advice = "Pass --missing drop to leave those rows out."
    for field in [*job.labelings, *filter(None, [job.weights])]:
        value = field.table.value(field.column)
        count, first = job.join.database.row(
            f"SELECT count(*), min(number) + 1 FROM (SELECT {ROW_INDEX} AS number "
            f"FROM {field.table.body} QUALIFY {value} IS NULL)"
        )
        if count:
            raise InputError(
                f'The column "{field.column.name}" of {field.table.name} is missing in {count:,} '
                f"of its rows, the first at row {first:,}. {advice}"
            )
    for table, space in job.points.values():
        if not isinstance(values := space.values, np.ndarray):
            continue
        (rows,) = np.nonzero(np.isnan(values).any(axis=1))
        if len(rows):
            raise InputError(
                f"{table.name} has missing features in {len(rows):,} of its rows, the "
                f"first at row {rows[0] + 1:,}. {advice}"
            )
