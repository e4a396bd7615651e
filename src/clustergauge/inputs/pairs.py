"""Reads pairs of ids, of one table or of two: from two columns, a data frame or a MultiIndex."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs import headings
from clustergauge.inputs.arrays import in_memory
from clustergauge.inputs.id_join import align
from clustergauge.inputs.ids import (
    ABSENT,
    as_ids,
    example,
    index_of,
    is_index_of_pairs,
    positions_in,
    repeated,
)
from clustergauge.inputs.labels import Labeling, column_name, encode, library_of
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import run_starts
from clustergauge.kernels.merging.dendrogram import spanning_forest
from clustergauge.messages import Either

Sources: TypeAlias = Sequence[Hashable] | Literal[False] | None
TWO_TABLES = "A", "B"  # where headings say that there are two, but not what they are called

_FEWEST_PAIRS_TO_DOUBT = 30


class PairList(NamedTuple):
    ids: Array
    ends: tuple[Array, Array]  # of each pair, as positions among the ids
    values: Any  # a column with an entry for each pair, as it was given; or None
    sources: Sequence[Hashable] | None = None  # the names of the two tables, if there are two
    tables_known: bool = True  # whether `sources` or the headings said how many there are


def read_pairs(
    left: Any, right: Any, values: Any, role: str, sources: Sources, ids: Any = None
) -> PairList:
    """`role` is the name of the argument `values`. `ids` are all records, paired or not."""
    if right is None:
        left, right, values, sources = _columns_of(left, values, role, sources)
    names = [str(column_name(side) or "") for side in (left, right)]
    if sources is None and headings.names_two_tables(*names):
        sources = TWO_TABLES
    left, right, values = align({"left": left, "right": right, role: values})
    left, right = in_memory(left, "left"), in_memory(right, "right")
    if sources is None or sources is False:
        pairs = PairList(*_number_ids(left, right), values, None, sources is False)
        return pairs if ids is None else _numbered_by(pairs, _records(ids))
    if np.asarray(sources, object).shape[:1] != (2,) or sources[0] == sources[1]:
        raise InputError(
            f'sources must name two tables, as in ("A", "B"), or be False, not {sources!r}.',
            code="bad_option",
        )
    sides = _read_ids(left, "left").compact(), _read_ids(right, "right").compact()
    _check_lengths(*sides)
    first, second = (_in_table(name, e.names) for name, e in zip(sources, sides, strict=True))
    ends = sides[0].codes.astype(np.int32), sides[1].codes.astype(np.int32) + len(first)
    pairs = PairList(np.concatenate([first, second]), ends, values, sources)
    if ids is None:
        return pairs
    if not (isinstance(ids, tuple | list) and len(ids) == 2 and all(map(np.iterable, ids))):
        raise InputError("With two tables, ids must be a pair: the ids of each table.")
    first, second = (_in_table(name, _records(e)) for name, e in zip(sources, ids, strict=True))
    return _numbered_by(pairs, np.concatenate([first, second]))


def _in_table(source: Hashable, ids: Array) -> Array:
    return np.fromiter(((source, each) for each in as_ids(ids).tolist()), object, len(ids))


def _records(ids: Any) -> Array:
    column = index_of(ids) if len(getattr(ids, "shape", ())) == 2 else ids
    if not np.iterable(column):
        raise InputError("ids must be one column with the id of every record, as range(n) is.")
    records = as_ids(column)
    if len(again := repeated(records)):
        raise InputError(f"ids holds {example(again)} more than once. List each record once.")
    return records


def _numbered_by(pairs: PairList, records: Array) -> PairList:
    places = positions_in(records, pairs.ids).astype(np.int32)
    if len(strays := pairs.ids[places == ABSENT]):
        raise InputError(
            f"ids lacks {len(strays):,} of the paired ids, such as {example(strays)}. It must hold "
            "every record, with ids of the same type.",
            code="unmatched_id",
        )
    return pairs._replace(ids=records, ends=(places[pairs.ends[0]], places[pairs.ends[1]]))


def _columns_of(table: Any, values: Any, role: str, sources: Sources) -> tuple[Any, ...]:
    """Both ends, the values and the sources. `values` may name a column."""
    index = table if is_index_of_pairs(table) else index_of(table)
    if is_index_of_pairs(index):
        values = _in_order_of(index, values, role)
        if table.ndim == 1:
            values = table if values is None and table is not index else values
            return index.get_level_values(0), index.get_level_values(1), values, sources
        table = table.reset_index(names=["id_l", "id_r"] if None in index.names else None)
    if library_of(table) not in ("pandas", "polars", "pyarrow") or len(table.shape) != 2:
        raise InputError(
            "Pass the pairs as two columns of ids, a data frame or a pandas MultiIndex, not as a "
            f"{type(table).__name__}. For a list of pairs, pass *zip(*pairs)."
        )
    keys = list(getattr(table, "column_names", None) or table.columns)
    names = list(map(str, keys))
    paired = headings.paired_columns(names)
    likely = [stem for stem in paired if not stem or headings.has_word(stem, headings.END_WORDS)]
    if "unique_id" in paired or len(likely) == 1:
        ends = paired.get("unique_id") or paired[likely[0]]
    elif len(names) in (2, 3) or is_index_of_pairs(index):
        ends = 0, 1
    else:
        raise InputError(
            "The headings do not say which two columns hold the ids. Pass those columns, and "
            f"then the {role}. The columns: {', '.join(names[:30])}."
        )
    rest = [name for place, name in enumerate(names) if place not in ends]
    if values is None:
        unpaired = set(rest) - {names[place] for pair in paired.values() for place in pair}
        values = _column_of_values([*unpaired], role)
    if isinstance(values, str):
        if values not in rest:
            raise InputError(f'There is no column "{values}" for the {role}, only {rest}.')
        values = table[keys[names.index(values)]]
    left, right = (table[keys[place]] for place in ends)
    if sources is None and headings.names_two_tables(names[ends[0]], names[ends[1]]):
        sources = TWO_TABLES
    if sources is None and "source_dataset" in paired:  # Splink names each record's table
        tables = [as_ids(table[keys[place]]).tolist() for place in paired["source_dataset"]]
        if len({*tables[0], *tables[1]}) > 1:
            left, right = (
                list(zip(own, as_ids(side).tolist(), strict=True))
                for own, side in zip(tables, (left, right), strict=True)
            )
        sources = False
    return left, right, values, sources


def _in_order_of(pairs: Any, values: Any, role: str) -> Any:
    """Values that are indexed by pairs go with those pairs, in whatever order they are listed."""
    if not is_index_of_pairs(index_of(values)):
        return values
    left = pairs.get_level_values(0).to_series(index=pairs)
    return align({"left": left, role: values})[1].reset_index(drop=True)


def _column_of_values(names: list[str], role: str) -> str | None:
    usual, words = ("clerical_match_score",), headings.VERDICT_WORDS
    if role == "scores":
        usual, words = ("match_probability",), headings.SCORE_WORDS
    found = [name for name in names if name in usual]
    found = found or [name for name in names if headings.has_word(name, words)]
    if len(found) == 1 or not names:
        return next(iter(found), None)
    raise InputError(
        f"Beside its pairs, the frame has {', '.join(sorted(found or names)[:10])}. Name the "
        f'column of {role} as {role}="...", or pass only the two columns of ids.',
        code="unused_number",
    )


def _read_ids(ids: Any, role: str) -> Labeling:
    try:
        coded = encode(ids, role)
    except InputError:
        raise InputError(
            f"{role} must be one column with an id for each pair, such as a number, text or a "
            "tuple. For a list of pairs, pass Links(*zip(*pairs))."
        ) from None
    if (missing := coded.missing_rows()) is not None:
        raise InputError(
            f"{role} lacks an id in {np.count_nonzero(missing):,} of the pairs, the first at "
            f"position {missing.argmax()}. Leave those pairs out."
        )
    return coded


def _texts(ids: Any) -> list[Any] | None:
    """As a list, if it is a column that starts with text."""
    is_column = isinstance(ids, list) or len(getattr(ids, "shape", ())) == 1
    if not (is_column and isinstance(next(iter(ids), None), str)) or np.ma.isMA(ids):
        return None
    return ids if isinstance(ids, list) else np.asarray(ids).tolist()


def _number_ids(left: Any, right: Any) -> tuple[Array, tuple[Array, Array]]:
    """The distinct ids in order, and both ends of each link as positions among them."""
    if (first := _texts(left)) and (second := _texts(right)) and len(first) == len(second):
        # Text is slow to number, so that is done once for both sides.
        with suppress(InputError):  # the sides then say which of them is at fault
            both = _read_ids(first + second, "left")
            codes = both.codes.astype(np.int32, copy=False)
            return both.names, (codes[: len(first)], codes[len(first) :])
    left, right = _read_ids(left, "left"), _read_ids(right, "right")
    _check_lengths(left, right)
    used = [np.zeros(len(side.names), bool) for side in (left, right)]
    used[0][left.codes] = used[1][right.codes] = True
    names = as_ids(left.names[used[0]]), as_ids(right.names[used[1]])
    everyone = encode(np.concatenate(names)).compact()
    positions = [np.zeros(len(each), np.int32) for each in used]
    positions[0][used[0]], positions[1][used[1]] = np.split(everyone.codes, [len(names[0])])
    return as_ids(everyone.names), (positions[0][left.codes], positions[1][right.codes])


def _check_lengths(left: Labeling, right: Labeling) -> None:
    if len(left) != len(right):
        raise InputError(
            f"left has {len(left):,} ids but right has {len(right):,}. Give both ids of each pair."
        )


def pair_keys(left: Array, right: Array, ids: int) -> Array:
    """One number for each pair of positions, whichever way round it is."""
    return np.asarray(np.minimum(left, right).astype(np.int64) * ids + np.maximum(left, right))


def distinct_pairs(left: Array, right: Array, ids: int) -> tuple[Array, Array]:
    """Each pair once, with the lower position first. A record makes no pair with itself."""
    keys = np.sort(pair_keys(left, right, ids)[left != right])
    return np.divmod(keys[run_starts(keys)], max(ids, 1))


def components(left: Array, right: Array, ids: int) -> Array:
    ends = left.astype(np.int32, copy=False), right.astype(np.int32, copy=False)
    dendrogram, joining = spanning_forest(*ends, None, ids)
    return dendrogram.cut(len(joining))


def refuse_two_tables_as_one(left: Array, right: Array, ids: int) -> None:
    """Matches between two tables that number their rows alike would be chained into clusters."""
    if len(left) < _FEWEST_PAIRS_TO_DOUBT or len(left) > ids / 0.9:
        return
    is_left, is_right, is_own = np.zeros((3, ids), bool)
    is_left[left] = is_right[right] = is_own[left[left == right]] = True
    if min(is_left.sum(), is_right.sum()) < 0.9 * len(left):
        return
    # Within one table, a pair may be listed both ways, or each record beside one of its cluster.
    is_mutual = np.isin(right.astype(np.int64) * ids + left, left.astype(np.int64) * ids + right)
    others = left != right
    if others.any() and (is_own[left[others]].all() or is_own[right[others]].all()):
        return
    if np.count_nonzero(is_right[left] & ~(is_mutual & others)) < 0.1 * len(left):
        return
    # Or each record beside the next of its cluster, which makes short chains that run one way.
    is_one_way = (left < right).all() or (left > right).all()
    if is_one_way and np.bincount(components(left, right, ids)).max() <= ids / 2:
        return
    raise InputError(
        "Nearly every id is in one pair on the left and in another on the right, as if the pairs "
        "were between two tables that use the same ids. ",
        Either(
            'If so, pass sources=("A", "B"). If all records are in one table, pass sources=False.',
            "If so, pass --sources A,B. If all records are in one table, pass --sources one.",
        ),
        code="doubtful_sources",
    )
