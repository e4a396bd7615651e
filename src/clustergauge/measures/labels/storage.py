"""Saves and loads contingency tables as Parquet. docs/scale.md describes the format.

Labels are kept as JSON texts with their type: 1, 1.0, true and "1" each come back as they were.
"""

import glob
import json
import math
from collections.abc import Callable
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from os import PathLike
from pathlib import Path
from typing import Any
from uuid import UUID

import duckdb
import numpy as np

from clustergauge.drafts import replacing
from clustergauge.errors import InputError
from clustergauge.inputs.labels import Labeling, UnmatchedLabel, as_objects
from clustergauge.inputs.rows import Rows, Withheld
from clustergauge.inputs.weights import Weights, check_weights
from clustergauge.kernels import Array

VERSION = 2  # adds labels of unmatched rows; a table without any is still written as version 1
METADATA_KEY = "clustergauge_table"

# What JSON lacks is written as {tag: value}. Tags are part of the saved format: only add to them.
_TAGS: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "hex": (int, hex, lambda text: int(text, 16)),
    "float": (float, repr, float),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "tuple": (tuple, lambda parts: list(map(_to_json, parts)), tuple),
    "datetime": (datetime, datetime.isoformat, datetime.fromisoformat),
    "date": (date, date.isoformat, date.fromisoformat),
    "time": (time, time.isoformat, time.fromisoformat),
    "timedelta": (
        timedelta,
        lambda d: [d.days, d.seconds, d.microseconds],
        lambda p: timedelta(*p),
    ),
    "datetime64": (np.datetime64, lambda moment: _ticks(moment), lambda p: _from_ticks("M8", *p)),
    "timedelta64": (np.timedelta64, lambda span: _ticks(span), lambda p: _from_ticks("m8", *p)),
    "decimal": (Decimal, str, Decimal),
    "uuid": (UUID, str, UUID),
    "unmatched": (UnmatchedLabel, str, UnmatchedLabel),  # from version 2
}


def to_texts(labels: list[Any]) -> list[str]:
    """One line of ASCII for each label."""
    return list(map(json.JSONEncoder().encode, map(_to_json, labels)))


def from_texts(texts: list[str]) -> list[Any]:
    return list(map(json.JSONDecoder(object_hook=_from_tagged).decode, texts))


def _to_json(label: Any) -> Any:
    if isinstance(label, np.generic) and label.dtype.kind not in "mM":
        label = label.item()
    kind = type(label)
    if (
        kind in (str, bool, type(None))
        or (kind is int and label.bit_length() <= 128)  # Python limits the digits of a decimal
        or (kind is float and math.isfinite(label))
    ):
        return label
    for tag, (tagged_type, write, _) in _TAGS.items():
        # Named tuples and pandas' times are subclasses that stand for their plain values.
        if kind is tagged_type or (
            tagged_type in (tuple, datetime, timedelta) and isinstance(label, tagged_type)
        ):
            tagged = {tag: write(label)}
            if from_texts([json.dumps(tagged)]) == [label]:
                return tagged
    raise InputError(
        f"The label {label!r}, of type {kind.__name__}, cannot be saved without loss. Convert such "
        "labels to numbers, text, bytes, dates, times or tuples of these before counting them."
    )


def _from_tagged(tagged: dict[str, Any]) -> Any:
    ((tag, value),) = tagged.items()
    return _TAGS[tag][2](value)


def _ticks(value: Any) -> list[Any]:
    return [int(value.view(np.int64)), *np.datetime_data(value.dtype)]


def _from_ticks(kind: str, ticks: int, unit: str, step: int) -> Any:
    return np.array(ticks, np.int64).view(f"{kind}[{step}{unit}]")[()]


def save_table(cells: Rows, path: str | PathLike[str]) -> None:
    """Write one row for each cell. The file appears whole or not at all."""
    assert cells.weights is not None
    sides = {"class": cells.reference, "cluster": cells.labels}
    header = {
        "version": VERSION if any(len(each.unmatched_codes()) for each in sides.values()) else 1,
        "dtypes": {side: _dtype_name(labeling.names) for side, labeling in sides.items()},
        "left_out": {reason: int(rows) for reason, rows in cells.left_out.items()},
    }
    if cells.withheld.counts:
        header["dropped"] = {
            "rows": cells.withheld.by_way,
            "weight": cells.withheld.weights["dropped"],
        }
    numbers = {"count": cells.weights.values, "rows": cells.weights.rows}
    numbers |= {
        f"{side}_index": labeling.codes.astype(np.int64) for side, labeling in sides.items()
    }
    if Path(path).exists() and not Path(path).is_file():
        raise InputError(f"{path} is a folder or a device. Name a file to write.")
    with replacing(path) as draft, _connect() as database:
        database.register("cells", numbers)
        for side, labeling in sides.items():
            _register_names(database, side, labeling.names, Path(f"{draft}.{side}"))
        database.execute(f"""
            COPY (
                SELECT class_names.label AS class, cluster_names.label AS cluster, cells.*
                FROM cells JOIN class_names ON class_names.place = class_index
                           JOIN cluster_names ON cluster_names.place = cluster_index
                ORDER BY class_index, cluster_index
            ) TO {_text(str(draft))}
            (FORMAT parquet, KV_METADATA {{{METADATA_KEY}: {_text(json.dumps(header))}}})
        """)


def load_table(path: str | PathLike[str]) -> Rows:
    """Read the cells back, as weighted rows."""
    if not Path(path).is_file():
        raise InputError(f"There is no file at {path}.")
    file = _local_file(Path(path))
    with _connect() as database:
        try:
            header = _read_header(database, file, path)
            query = (
                "SELECT class, cluster, count, rows, class_index, cluster_index "
                f"FROM read_parquet({file}, hive_partitioning = false)"
            )
            return _checked_cells(database.execute(query).fetchnumpy(), header)
        except _UnknownFormatError:
            raise
        except (
            duckdb.Error,
            ArithmeticError,
            AttributeError,
            KeyError,
            TypeError,
            ValueError,
        ) as e:
            cause = str(e).partition("\n")[0].rstrip(".")
            raise InputError(f"{path} is not a saved table, or is damaged: {cause}.") from e


class _UnknownFormatError(InputError):
    """A sound file, but not a table that this version can read."""


def _connect() -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": "",  # the table is in memory already: never spill beside the user
        }
    )
    return database.execute("SET enable_progress_bar = false")


def _text(value: str) -> str:
    return str(duckdb.ConstantExpression(value))


def _local_file(path: Path) -> str:
    """An absolute path is never taken for a URL, nor an escaped one for a pattern."""
    return _text(glob.escape(str(path.absolute())))


def _dtype_name(names: Array) -> str:
    return names.dtype.newbyteorder("<").str if names.dtype.kind in "biufSUmM" else "object"


def _register_names(
    database: duckdb.DuckDBPyConnection, side: str, names: Array, file: Path
) -> None:
    """Make the relation `{side}_names`, of each label and its place."""
    if names.dtype.kind in "iu":
        integers = names.astype(f"{names.dtype.kind}8")
        database.register(f"{side}_names", {"place": np.arange(len(names)), "label": integers})
        return
    texts = to_texts(as_objects(names).tolist())
    # DuckDB needs pandas to read text from memory, so the text goes through a file.
    file.write_text("".join(f"{place}\t{text}\n" for place, text in enumerate(texts)), "ascii")
    database.execute(f"""
        CREATE VIEW {side}_names AS FROM read_csv(
            {_local_file(file)}, columns = {{place: 'BIGINT', label: 'VARCHAR'}}, delim = '\t',
            quote = '', escape = '', header = false, auto_detect = false, hive_partitioning = false,
            max_line_size = {max(map(len, texts), default=0) + 2_000_000}
        )
    """)


def _read_header(database: duckdb.DuckDBPyConnection, file: str, path: object) -> Any:
    found = database.execute(
        f"SELECT value FROM parquet_kv_metadata({file}) WHERE key = '{METADATA_KEY}'::BLOB"
    ).fetchall()
    if not found:
        raise _UnknownFormatError(
            f"{path} is a Parquet file, but not a saved table. Write one with Contingency.save; "
            "to count a file of labels, use Contingency.from_labels or the compare command."
        )
    header = json.loads(found[0][0])
    if header["version"] > VERSION:
        raise _UnknownFormatError(
            f"{path} was saved in format version {header['version']}, and this clustergauge reads "
            f"up to version {VERSION}. Upgrade clustergauge to load it."
        )
    return header


def _checked_cells(columns: dict[str, Any], header: Any) -> Rows:
    if any(np.ma.is_masked(column) for column in columns.values()):
        raise ValueError("it has empty values")
    weights = check_weights(Weights(columns["count"], columns["rows"]))
    left_out = {reason: int(rows) for reason, rows in header["left_out"].items()}
    if (columns["count"] == 0).any() or (columns["rows"] < 0).any():
        raise ValueError("it has cells that count nothing")
    truth, pred = (
        _labeling(columns[side], columns[f"{side}_index"], header["dtypes"][side])
        for side in ("class", "cluster")
    )
    rows = replace(Rows.of(pred, truth, weights), left_out=left_out)
    if dropped := header.get("dropped"):
        counts: Any = {(way, "dropped"): int(count) for way, count in dropped["rows"].items()}
        weight = float(dropped["weight"])
        rows.withheld = Withheld(counts, {"dropped": weight}, weight + rows.amounts.sum().item())
    return rows


def _labeling(labels: Array, indexes: Array, dtype: str) -> Labeling:
    _, firsts, codes = np.unique(indexes, return_index=True, return_inverse=True)
    names = labels[firsts]
    if np.dtype(dtype).kind not in "iu":
        names = np.fromiter(from_texts(names.tolist()), object, len(names))
    return Labeling(codes, names.astype(dtype), complete=True)
