"""Labels and ids that are kept apart only by how they are written, such as 1 and 1.0."""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clustergauge.errors import InputError, doubt
from clustergauge.files.database import Database, literal, local_file
from clustergauge.files.table import AS_NUMPY_SAVES, ROW_INDEX, Column, Table, as_whole_number
from clustergauge.inputs.arrays import spelled_number
from clustergauge.inputs.labels import MISSING, Labeling, encode
from clustergauge.messages import Either, Option

_FULL_WIDTH = "".join(chr(code + 0xFEE0) for code in range(0x21, 0x7F))
_ASCII = "".join(chr(code) for code in range(0x21, 0x7F))
_DECORATION = r"^0+\B|[.,]0*$|\x1b\[[\d;]*m|[\s\pC]"
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]*")
_FIRST_LOOK = 100_000  # rows
# Words for a missing value, each with a test for the labels among which it could be a class.
_SIMILAR_LABELS = {
    "None": re.compile(r".*[^\d.,eE+-].*|\d+[+-]\d*").fullmatch,  # any but numbers
    "null": re.compile(r"[a-z]\D*").fullmatch,
    "NULL": re.compile(r"[A-Z_ ]{2,}").fullmatch,
    "NA": re.compile(r"[A-Z]{2,5}|Europe|Asia.*|Africa|Oceania").fullmatch,  # North America
    "nan": re.compile(r"[a-z]{2,3}").fullmatch,  # the language Min Nan
}


def spellings_among(names: NDArray[Any], typed: str) -> list[int]:
    """Where a label that the user typed is among `names`, with the exact spelling first.

    A number matches however it is written: pandas saves -1 as -1.0, and NumPy as -1.000e+00.
    """
    typed, number = unicodedata.normalize("NFC", typed), spelled_number(typed)
    if names.dtype.kind in "iuf" and number is not None:
        is_whole = number == number.to_integral_value()
        if names.dtype.kind != "f" and not is_whole:
            return []
        with np.errstate(over="ignore"):
            value = names.dtype.type(number) if names.dtype.kind == "f" else int(number)
        return [int(index) for index in np.flatnonzero(names == value)]
    texts = list(map(str, names.tolist()))
    indices = [
        index
        for index, text in enumerate(texts)
        if text == typed or (number is not None and spelled_number(text) == number)
    ]
    return sorted(indices, key=lambda index: texts[index] != typed)


def may_spell(value: str, typed: str) -> str:
    """An SQL condition that holds for all that `spellings_among` finds, and for little else."""
    text = f"{value}::VARCHAR"
    if (number := spelled_number(typed)) is None:
        return f"{text} = {literal(unicodedata.normalize('NFC', typed))}"
    return f"try_cast(translate({text}, ',−', '.-') AS DOUBLE) = '{number}'::DOUBLE"


def with_one_spelling(
    labels: Labeling, subject: str, database: Database, query: str | None = None
) -> Labeling:
    """Joins the spellings of a whole number, and refuses others. A `query` may give the names."""
    names = labels.names
    # A few plain whole numbers are the usual labels, and are not worth a query.
    if len(names) <= 1_000 and all(_PLAIN_INTEGER.fullmatch(str(name)) for name in names):
        return labels
    query = query or _stored(database, names.tolist())
    if not (pair := _respelled(database, f"SELECT value, value AS side FROM ({query})")):
        return labels
    numbers = [spelled_number(str(name)) for name in names]
    # 01 and 1 could be paths in a tree, and 1.0 a part of 1 if there is a 1.1.
    is_plain = not any(re.match(r"-?0\d", str(name)) for name in names)
    if is_plain and all(n is not None and n == n.to_integral_value() for n in numbers):
        merged = encode(np.array(numbers, object))
        shortest = sorted(range(len(names)), key=lambda index: -len(str(names[index])))
        kept = np.empty(len(merged.names), object)
        kept[merged.codes[shortest]] = names[shortest]
        return replace(labels, codes=np.append(merged.codes, MISSING)[labels.codes], names=kept)
    raise doubt(
        "respelled_labels",
        f'In {subject}, "{pair[0]}" and "{pair[1]}" differ only in spelling. If they are one '
        "label, write them alike. If they are two",
        as_given="labels",
    )


def _stored(database: Database, labels: Iterable[object]) -> str:
    path = database.new_file()
    with path.open("w", encoding="utf-8", errors="replace") as stream:
        for label in labels:
            print(json.dumps({"value": str(label)}, ensure_ascii=False), file=stream)
    return (
        f"FROM read_json({local_file(path)}, format = 'newline_delimited', "
        "columns = {value: 'VARCHAR'}, hive_partitioning = false)"
    )


def match_ids_as_numbers(keys: Sequence[tuple[Table, Column]]) -> None:
    """Let 008 match the 8 of another column, unless one column has both."""
    if all(key.is_integer for _, key in keys) or any(
        key.parts or ROW_INDEX in key.raw for _, key in keys
    ):
        return
    texts = [f"SELECT {table.value(key)}::VARCHAR AS id FROM {table.body}" for table, key in keys]
    database, number = keys[0][0].database, as_whole_number("id")
    lengths = {
        database.row(
            f"SELECT min(len(id)), max(len(id)) FROM ({ids} LIMIT {_FIRST_LOOK}) "
            f"WHERE (id[1] = '0' OR contains(id, '.')) AND id <> {number}"
        )
        for ids in texts
    }
    if len(lengths) == 1:  # none is padded, or all are alike
        return

    def has_two_spellings(ids: str) -> bool:
        return bool(
            database.row(f"SELECT count(DISTINCT id) > count(DISTINCT {number}) FROM ({ids})")[0]
        )

    if has_two_spellings(" UNION ALL ".join(texts)) and not any(map(has_two_spellings, texts)):
        for table, _ in keys:
            table.ids_as_numbers = True


def refuse_near_ids(database: Database, unmatched: str, sides: Mapping[str, str]) -> None:
    """Refuses ids that fail to match only by their spelling, or by counting from 0 and from 1.

    `unmatched` is a query for each such `value` and its `side`. `sides` has a query for each file's
    `id`s, by the file's name.
    """
    unpadded = r"regexp_replace(value::VARCHAR, '([^\d.])0+(\d)', '\1\2', 'g')"
    if pair := _respelled(database, unmatched, unpadded):
        raise doubt(
            "respelled_ids",
            f'Some ids fail to match only by their spelling, such as "{pair[0]}" and "{pair[1]}". '
            "If they are one id, write them alike. If they are two",
            as_given="ids",
        )
    if not database.row(f"FROM ({unmatched}) WHERE value::VARCHAR = '0'"):
        return
    spans: dict[str, tuple[int, int]] = {}
    for name, ids in sides.items():
        low, high, are_whole = database.row(
            "SELECT min(n), max(n), count(n) = count(id) "
            f"FROM (SELECT id, try_cast(id AS BIGINT) AS n FROM ({ids}))"
        )
        spans |= {name: (low, high)} if are_whole and low is not None else {}
    for (first, (low, high)), (second, (start, end)) in permutations(spans.items(), 2):
        if low == 0 < start and (end == high + 1 or (start == 1 and end > high)):
            raise doubt(
                "shifted_ids",
                f"The ids of {first} run from 0 to {high}, and those of {second} from {start} to "
                f"{end}, as if it counted from 1. If so, number them alike. If equal numbers are "
                "the same row",
                as_given="ids",
            )


def _respelled(
    database: Database, query: str, plain: str = "value::VARCHAR"
) -> tuple[str, str] | None:
    """Two `value`s from different `side`s that differ only in case, width, spaces or zeros."""
    narrow = (
        f"CASE WHEN regexp_full_match(text, '{AS_NUMPY_SAVES}') THEN text::DOUBLE::VARCHAR "
        "WHEN strlen(text) = length(text) THEN plain "
        f"ELSE translate(plain, {literal(_FULL_WIDTH)}, {literal(_ASCII)}) END"
    )
    form = f"hash(lower(regexp_replace({narrow}, {literal(_DECORATION)}, '', 'g')))"
    first, last = database.row(
        f"""
        WITH texts AS (SELECT value::VARCHAR AS text, {plain} AS plain, side FROM ({query})),
            normalised AS MATERIALIZED (
                SELECT text, hash(side) AS side, {form} AS form FROM texts WHERE text <> ''
            ),
            shared AS (SELECT form FROM normalised GROUP BY form HAVING min(side) <> max(side))
        SELECT min(text), max(text) FROM normalised WHERE form = (SELECT min(form) FROM shared)
        """
    )
    return None if first is None else (first, last)


def refuse_class_like_gaps(words: Iterable[str], names: NDArray[Any], subject: str) -> None:
    """Words that usually mark a missing value, but that resemble the other labels."""
    others = [str(name) for name in names[:: len(names) // 200 + 1]]
    for word in words:
        is_similar = _SIMILAR_LABELS.get(word)
        if is_similar and 2 * sum(map(bool, map(is_similar, others))) > len(others):
            raise InputError(
                f'In {subject}, "{word}" could be a class or a missing value. If it is a class, '
                "pass ",
                Either("missing_values=[]", "--missing-values ''"),
                ". If it is missing, pass ",
                Option("missing_values", word),
                ", and list any other such words there.",
                code="class_like_gap",
            )
