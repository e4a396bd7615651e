"""Notice values that are kept apart only by their spelling, such as 1 and 1.0."""

import json
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clustergauge.files.database import Database, literal, local_file
from clustergauge.inputs.arrays import spelled_number

_FULL_WIDTH = "".join(chr(code + 0xFEE0) for code in range(0x21, 0x7F))
_ASCII = "".join(chr(code) for code in range(0x21, 0x7F))
_DECORATION = r"^0+\B|[.,]0*$|\x1b\[[\d;]*m|[\s\pC]"
_AS_NUMPY_SAVES = r"-?\d\.\d+e[-+]\d\d"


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


def respelled_among(database: Database, labels: Iterable[object]) -> tuple[str, str] | None:
    """Like `respelled`, for labels that are in memory."""
    path = database.new_file()
    with path.open("w", encoding="utf-8", errors="replace") as stream:
        for label in labels:
            print(json.dumps({"value": str(label)}, ensure_ascii=False), file=stream)
    return respelled(
        database,
        f"FROM read_json({local_file(path)}, format = 'newline_delimited', "
        "columns = {value: 'VARCHAR'}, hive_partitioning = false)",
    )


def respelled(database: Database, query: str) -> tuple[str, str] | None:
    """Two of the query's `value`s that differ only in case, width, spaces or zeros, if any do."""
    narrow = (
        f"CASE WHEN regexp_full_match(text, '{_AS_NUMPY_SAVES}') THEN text::DOUBLE::VARCHAR "
        "WHEN strlen(text) = length(text) THEN text "
        f"ELSE translate(text, {literal(_FULL_WIDTH)}, {literal(_ASCII)}) END"
    )
    gist = f"hash(lower(regexp_replace({narrow}, {literal(_DECORATION)}, '', 'g')))"
    first, last = database.row(
        f"""
        WITH texts AS (SELECT DISTINCT value::VARCHAR AS text FROM ({query})),
            gists AS MATERIALIZED (SELECT text, {gist} AS gist FROM texts WHERE text <> ''),
            shared AS (SELECT gist FROM gists GROUP BY gist HAVING count(*) > 1)
        SELECT min(text), max(text) FROM gists WHERE gist = (SELECT min(gist) FROM shared)
        """
    )
    return None if first is None else (first, last)
