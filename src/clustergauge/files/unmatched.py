"""The rows that some file lacks: how many there are, why that may be, and their own clusters."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from clustergauge.errors import InputError
from clustergauge.files.join import Join
from clustergauge.files.spelling import respelled
from clustergauge.files.table import listing
from clustergauge.inputs.labels import Labeling, UnmatchedLabel, as_objects


def report_unmatched(join: Join, stored: str, refuse: bool) -> tuple[dict[str, int], list[str]]:
    """The rows left out for want of a partner, by cause, and notes on all that have none."""
    if not join.is_by_id:
        return {}, []
    left_out: Counter[str] = Counter()
    causes: Counter[str] = Counter()
    for count, matched, has_no_id, holders in join.database.rows(
        f"SELECT sum(n), matched, id IS NULL, holders FROM {stored} WHERE NOT complete "
        "GROUP BY ALL ORDER BY 1 DESC, 3, 4"
    ):
        if not matched:
            left_out["missing_id" if has_no_id else "unmatched_id"] += count
        causes[_cause(join, set(holders) - {None}, has_no_id)] += count
    if not causes:
        return {}, []
    told = "; ".join(f"{count:,} {cause}" for cause, count in causes.most_common(5))
    notes = [f"Rows with no partner: {told}.", *_mismatch_notes(join, stored)]
    if refuse:
        raise InputError(
            f"{' '.join(notes)} Pass --unmatched drop to score only the rows that every file has, "
            "or --unmatched singletons to give each row that a clustering lacks a cluster of its "
            "own."
        )
    return dict(left_out), notes


def _cause(join: Join, holders: set[int], has_no_id: bool) -> str:
    if len(holders) == 1:
        return f"{'without an id' if has_no_id else 'only'} in {join.tables[min(holders)].name}"
    others = (table.name for number, table in enumerate(join.tables) if number not in holders)
    return f"not in {listing(others, 2)}"


def _mismatch_notes(join: Join, stored: str) -> list[str]:
    database, notes = join.database, []
    if pair := respelled(database, f"SELECT id AS value FROM {stored} WHERE NOT complete"):
        notes.append(
            f'Some ids fail to match only by their spelling, such as "{pair[0]}" and '
            f'"{pair[1]}". Ids are compared as written.'
        )
    (complete,) = database.row(f"SELECT coalesce(sum(n), 0) FROM {stored} WHERE complete")
    if 2 * complete >= min(table.rows for table in join.tables):
        return notes
    examples = " ".join(_examples(join, stored, n) for n in range(min(len(join.tables), 4)))
    (sharing,) = database.row(
        f"SELECT count(DISTINCT file) FROM (SELECT unnest(holders) AS file FROM {stored} "
        "WHERE matched AND list_count(holders) > 1)"
    )
    if not complete and sharing < len(join.tables):
        raise InputError(" ".join([f"No id is in every file. {examples}", *notes]))
    return [*notes, f"Only {complete:,} of the ids are in every file. {examples}"]


def _examples(join: Join, stored: str, number: int) -> str:
    table = join.tables[number]
    ids = join.database.rows(
        f"SELECT id FROM {stored} WHERE list_contains(holders, {number}) AND id IS NOT NULL "
        "ORDER BY id LIMIT 3"
    )
    shown = listing(f'"{id}"' for (id,) in ids) or "none"
    return f'Unmatched in "{join.keys[table].name}" of {table.name}: {shown}.'


def with_singletons(
    labeling: Labeling, entries: NDArray[np.intp], names: Iterable[str]
) -> Labeling:
    """A labeling in which each of these entries is a cluster of its own."""
    if not len(entries):
        return labeling
    codes = labeling.codes.copy()
    codes[entries] = len(labeling.names) + np.arange(len(entries))
    own = np.fromiter(map(UnmatchedLabel, names), object, len(entries))
    return Labeling(
        codes, np.concatenate([as_objects(labeling.names), own]), origin=labeling.origin
    )


def split_copies(labeling: Labeling, source: NDArray[np.intp]) -> Labeling:
    """The labels of the entries `source`, where each copy of an unmatched row stands alone."""
    copied = labeling.take(source)
    if (unmatched := copied.unmatched_rows()) is None:
        return copied
    numbers = np.arange(len(source)) - np.searchsorted(source, source)
    (extra,) = np.nonzero(unmatched & (numbers > 0))
    pairs = zip(copied.names[copied.codes[extra]], numbers[extra], strict=True)
    return with_singletons(copied, extra, (f"{name} (copy {number})" for name, number in pairs))
