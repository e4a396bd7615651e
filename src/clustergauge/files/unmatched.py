"""The rows that some file lacks: how many there are, and why that may be."""

from collections import Counter

from clustergauge.errors import InputError
from clustergauge.files.join import Join
from clustergauge.files.spelling import respelled
from clustergauge.files.table import listing
from clustergauge.messages import Note


def unmatched_notes(join: Join, stored: str) -> list[str]:
    """On the rows that have no partner in some file."""
    causes: Counter[str] = Counter()
    for count, has_no_id, holders in join.database.rows(
        f"SELECT sum(n), id IS NULL, holders FROM {stored} WHERE NOT complete "
        "GROUP BY ALL ORDER BY 1 DESC, 2, 3"
    ):
        causes[_cause(join, set(holders) - {None}, has_no_id)] += count
    if not causes:
        return []
    told = "; ".join(f"{count:,} {cause}" for cause, count in causes.most_common(5))
    return [Note("unmatched_ids", f"Rows with no partner: {told}."), *_mismatch_notes(join, stored)]


def _cause(join: Join, holders: set[int], has_no_id: bool) -> str:
    if len(holders) == 1:
        return f"{'without an id' if has_no_id else 'only'} in {join.tables[min(holders)].name}"
    others = (table.name for number, table in enumerate(join.tables) if number not in holders)
    return f"not in {listing(others, 2)}"


def _mismatch_notes(join: Join, stored: str) -> list[str]:
    database, notes = join.database, list[str]()
    if pair := respelled(database, f"SELECT id AS value FROM {stored} WHERE NOT complete"):
        notes.append(
            Note(
                "unmatched_ids",
                f'Some ids fail to match only by their spelling, such as "{pair[0]}" and '
                f'"{pair[1]}". Ids are compared as written.',
            )
        )
    (complete,) = database.row(f"SELECT coalesce(sum(n), 0) FROM {stored} WHERE complete")
    if 2 * complete >= min(table.rows for table in join.tables):
        return notes
    examples = " ".join(_examples(join, stored, n) for n in range(min(len(join.tables), 4)))
    (sharing,) = database.row(
        f"SELECT count(DISTINCT file) FROM (SELECT unnest(holders) AS file FROM {stored} "
        "WHERE list_count(holders) > 1)"
    )
    if not complete and sharing < len(join.tables):
        raise InputError(
            " ".join([f"No id is in every file. {examples}", *notes]), code="no_common_id"
        )
    return [
        *notes,
        Note("unmatched_ids", f"Only {complete:,} of the ids are in every file. {examples}"),
    ]


def _examples(join: Join, stored: str, number: int) -> str:
    table = join.tables[number]
    ids = join.database.rows(
        f"SELECT id FROM {stored} WHERE list_contains(holders, {number}) AND id IS NOT NULL "
        "ORDER BY id LIMIT 3"
    )
    shown = listing(f'"{id}"' for (id,) in ids) or "none"
    return f'Unmatched in "{join.keys[table].name}" of {table.name}: {shown}.'
