"""Tell a file's format, and hand it to the reader for that format."""

import bz2
import codecs
import gzip
import json
import lzma
import re
import shutil
import sys
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from clustergauge.errors import InputError, doubt
from clustergauge.files.arff import read_arff
from clustergauge.files.array_files import read_h5ad, read_mat, read_mtx, read_npy, read_npz
from clustergauge.files.arrays import Image
from clustergauge.files.database import Database, reason
from clustergauge.files.delimited import read_text
from clustergauge.files.excel import read_excel
from clustergauge.files.json import read_json, read_json_lines
from clustergauge.files.members import read_clstr, read_cluster_lines
from clustergauge.files.networks import read_network
from clustergauge.files.parquet import read_parquet
from clustergauge.files.source import STANDARD_INPUT, File, parts
from clustergauge.files.table import FileRequest, Table, name_list
from clustergauge.files.unread import refuse_unread

_READERS: dict[str, Callable[[FileRequest], Table]] = {
    "clusters": read_cluster_lines,
    "named-clusters": read_cluster_lines,
    "clstr": read_clstr,
    "excel": read_excel,
    "arff": read_arff,
    "json": read_json,
    "jsonl": read_json_lines,
    "npy": read_npy,
    "npz": read_npz,
    "mat": read_mat,
    "mtx": read_mtx,
    "h5ad": read_h5ad,
    **{format: partial(read_network, format=format) for format in ("gml", "graphml", "pajek")},
}
_SIGNATURES = {
    "parquet": rb"PAR1[\x00-\x08\x15-\x19]",
    "npy": rb"\x93NUMPY",
    "npz": rb"(?s)PK\x03\x04.{26}[^\x00]+\.npy",  # a zip file whose first entry is an array
    "mat": rb"MATLAB \d\.\d MAT-file|# Created by Octave",
    "mtx": rb"(?i)%%MatrixMarket\s",
    "h5ad": rb"\x89HDF",
    "excel": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "json": rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"',
    "arff": rb"(?i)(\xef\xbb\xbf)?(\s|%.*\n)*@relation\s",
    "clstr": rb"(\xef\xbb\xbf)?\s*>Cluster\s",
    "gml": rb"(\xef\xbb\xbf)?(\s|(#|Creator|Version).*\n)*graph\s*\[",
    "graphml": rb"(?s)(\xef\xbb\xbf)?\s*<(.*<)?graphml\b",
    # Pajek's partitions start alike, but have one label on each line.
    "pajek": rb"(?i)(\xef\xbb\xbf)?(\s|%.*\n)*\*(network\b|vertices\s.*\n\s*(\*|\d+[ \t]+\S))",
}
_SUFFIXES = {f".{format}": format for format in ("parquet", "npy", "npz", "h5ad", "arff", "clstr")}
_SUFFIXES |= {".gml": "gml", ".graphml": "graphml"}
_SUFFIXES |= {".xlsx": "excel", ".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_UNPACKERS: dict[bytes, Callable[[Path], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}


def read_table(request: FileRequest) -> Table:
    """Read a file, or the parts that a glob or a folder stands for, as one table."""
    file = request.file
    try:
        paths = [Path(STANDARD_INPUT)] if file.path == STANDARD_INPUT else parts(file.path)
        copies = [_plain_file(request.database, path, file) for path in paths]
        formats = [_format(*pair, file) for pair in zip(paths, copies, strict=True)]
        if len(paths) > 1 and set(formats) != {"parquet"}:
            table = _read_parts(request, paths)
        else:
            table = _read_whole(replace(request, path=copies[0]), formats[0], copies)
    except OSError as error:
        raise InputError(f"{file.name} cannot be read: {error.strerror or error}.") from error
    if not table.rows:
        raise InputError(f"{file.name} has no rows of data.")
    return table


def is_parquet(path: Path) -> bool:
    return path.is_file() and re.match(_SIGNATURES["parquet"], _start(path)) is not None


def _start(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(4096)


def _plain_file(database: Database, path: Path, file: File) -> Path:
    """The path itself, or a scratch copy of what is piped or compressed."""
    if file.path == STANDARD_INPUT:
        path = _copy(database, sys.stdin.buffer)
    elif not path.is_file():
        if not path.is_fifo() and path != Path("/dev/stdin"):
            raise InputError(f"{file.name} is neither a file nor a pipe.")
        with path.open("rb") as stream:
            path = _copy(database, stream)
    start = _start(path)
    for signature, unpack in _UNPACKERS.items():
        if re.match(signature, start):
            try:
                with unpack(path) as stream:
                    return _copy(database, stream)
            except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
                raise InputError(
                    f"{file.name} is cut short or damaged: {reason(error)}."
                ) from error
    return path


def _copy(database: Database, stream: Any) -> Path:
    path = database.new_file()
    with path.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return path


def _format(path: Path, copy: Path, file: File) -> str:
    start = _start(copy)
    if not start:
        raise InputError(f"{file.name} is empty: it has no rows.")
    if file.format != "auto":
        return file.format
    suffix = Path(re.sub(r"\.(gz|bz2|xz)$", "", path.name.lower())).suffix
    if suffix == ".mat" and b"\0" in start:  # version 4 has no signature, and some .mat are text
        return _signed_format(start) or "mat"
    refuse_unread(file.name, start.removeprefix(codecs.BOM_UTF8), suffix)
    return _signed_format(start) or _SUFFIXES.get(suffix, "auto")


def _signed_format(start: bytes) -> str | None:
    return next((name for name, sign in _SIGNATURES.items() if re.match(sign, start)), None)


def _read_whole(request: FileRequest, format: str, parts: list[Path]) -> Table:
    """If the file looks like another format, say so in any refusal."""
    start = _start(request.path)
    if request.file.encoding == "utf-8":  # a byte-order mark may say otherwise
        request = replace(request, file=replace(request.file, encoding=json.detect_encoding(start)))
    better = signed = _signed_format(start)
    is_text = re.match(rb"[^\x00-\x08{\[%@]{2}[^\x00]*\Z", start) and b"\n" in start
    if not signed and is_text and format in (*_SIGNATURES, "jsonl"):
        lines = [line for line in start.splitlines() if not line.startswith(b"#")] or [b""]
        signs = {b"\t": "tsv", b",": "csv", b";": "csv", b" ": "whitespace", b"": "lines"}
        better = next(name for sign, name in signs.items() if all(sign in x for x in lines[:2]))
    advice = f"{request.file.name} looks like another format: pass --format {better}."
    read = _READERS.get(format, read_text)
    try:
        table = read_parquet(request, parts) if format == "parquet" else read(request)
    except InputError as error:
        if better in (None, format):
            raise
        raise InputError(error._message, f" {advice}") from error
    if signed not in (None, format) and format != "jsonl" and "rows" not in request.as_given:
        raise doubt("other_format", f"{advice} To read it as {format}", as_given="rows")
    return table


def _read_parts(request: FileRequest, paths: list[Path]) -> Table:
    """Stack the rows of several files that have the same columns."""
    first, *others = tables = [
        read_table(replace(request, file=replace(request.file, path=str(path)))) for path in paths
    ]
    for table in tables:
        if table.columns != first.columns or table.matrices or isinstance(table, Image):
            raise InputError(
                f"{request.file.name} matches files that cannot be stacked as parts of one table: "
                f"{name_list([first.name, others[0].name if table is first else table.name])}. "
                "Parts must be tables with the same columns."
            )
    return replace(
        first,
        name=request.file.name,
        relation="(" + " UNION ALL ".join(f"FROM {table.body}" for table in tables) + ")",
        rows=sum(table.rows for table in tables),
        notes=[note for table in tables for note in table.notes],
        missing=tuple(dict.fromkeys(text for table in tables for text in table.missing)),
        filled=None,
        shuffled=len({step for path in paths for step in path.parent.parts if "=" in step}) > 1,
    )
