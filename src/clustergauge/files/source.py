"""What `FILE:COLUMN` names, and the settings by which the files of a job are read."""

import glob
import os
import re
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from clustergauge.errors import InputError, check_choice, did_you_mean

STANDARD_INPUT = "-"
FORMATS = (
    *("csv", "tsv", "whitespace", "lines", "members", "clusters", "named-clusters", "clstr"),
    *("parquet", "jsonl", "json", "excel", "npy", "npz", "mat", "mtx", "arff", "h5ad"),
    *("gml", "graphml", "pajek"),
)
_CHOICES = {"format": ("auto", *FORMATS), "header": ("auto", "yes", "no")}


@dataclass(frozen=True)
class File:
    """A path as the user gave it, with the options that can differ from file to file."""

    path: str
    id: str | None = None
    format: str = "auto"
    header: str = "auto"
    encoding: str = "utf-8"
    sheet: str | None = None

    @property
    def name(self) -> str:
        return "standard input" if self.path == STANDARD_INPUT else self.path


@dataclass(frozen=True)
class Source:
    file: File
    column: str | None = None


def parse_source(text: str) -> Source:
    """Split `FILE:COLUMN` after the longest start that names a file: both may hold colons."""
    text = text.lstrip() if text.startswith(f" {STANDARD_INPUT}:") else text
    colons = [match.start() for match in re.compile(":").finditer(text, _drive_length(text))]
    for end in [len(text), *reversed(colons)]:
        path = text[:end]
        if path == STANDARD_INPUT or _matches(path):
            return Source(File(path), text[end + 1 :] or None)
    if "://" in text[_drive_length(text) :]:
        raise InputError(f"{text} is not a local file. Download it first.")
    path = text[: colons[-1]] if colons else text
    neighbours = glob.glob(os.path.join(glob.escape(os.path.dirname(path)), "*"))  # noqa: PTH118, PTH120, PTH207
    raise InputError(f"There is no file {path}.{did_you_mean(path, neighbours)}")


def _drive_length(text: str) -> int:
    """The length of a leading `C:`. Away from Windows, `t:c` is the column c of the file t."""
    drive = re.match(r"([\\/]{2}[?.][\\/])?[A-Za-z]:", text)
    if drive and (sys.platform == "win32" or text.startswith(("\\", "/"), drive.end())):
        return drive.end()
    return 0


def _matches(path: str) -> list[str]:
    expanded = os.path.expanduser(path)  # noqa: PTH111
    if os.path.exists(expanded):  # noqa: PTH110
        return [expanded]
    return glob.glob(expanded, recursive=True) if is_pattern(path) else []  # noqa: PTH207


def is_pattern(text: str) -> bool:
    return any(sign in text for sign in "*?[")


def parts(path: str) -> list[Path]:
    """The files behind a path, a glob or a folder of Parquet parts; part-2 before part-10."""
    found: list[Path] = []
    for match in map(Path, _matches(path)):
        found += _parquet_parts(match) if match.is_dir() else [match]
    if not found and path != STANDARD_INPUT:
        raise InputError(f"{path} is a folder with no .parquet files. Name a file in it.")
    return sorted(set(found), key=lambda part: re.sub(r"\d+", _padded, str(part)) + str(part))


def _padded(digits: re.Match[str]) -> str:
    return digits[0].zfill(20)


def _parquet_parts(folder: Path) -> list[Path]:
    return [
        part
        for part in folder.rglob("*")
        if part.suffix.lower() in (".parquet", ".pq")
        and part.is_file()
        # Spark keeps unfinished parts in _temporary, and Delta its log in _delta_log.
        and not any(step.startswith((".", "_")) for step in part.relative_to(folder).parts)
    ]


def with_options(sources: Sequence[Source], **options: Sequence[str]) -> list[Source]:
    """Hand out options that were given once for every file, or once for each file in order."""
    paths = [source.file.path for source in sources]
    distinct = list(dict.fromkeys(paths))
    files = [source.file for source in sources]
    for option, values in options.items():
        if not values:
            continue
        for value in values if option in _CHOICES else ():
            check_choice(f"--{option}", value, _CHOICES[option])
        if len(values) == 1:
            values = list(values) * len(paths)
        elif len(values) == len(distinct):
            values = [values[distinct.index(path)] for path in paths]
        elif len(values) != len(paths):
            raise InputError(
                f"--{option} is given {len(values)} times. Give it once for every file, or once "
                f"for each file in this order: {', '.join(distinct)}."
            )
        files = [replace(file, **{option: v}) for file, v in zip(files, values, strict=True)]
    return [Source(file, source.column) for file, source in zip(files, sources, strict=True)]


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The settings for reading. The first five hold one value for all files, or one per file."""

    id: Sequence[str] = ()
    format: Sequence[str] = ()
    header: Sequence[str] = ()
    encoding: Sequence[str] = ()
    sheet: Sequence[str] = ()
    missing_values: Sequence[str] | None = None
    decimal: str | None = None
    by_position: bool = False
    each_file: bool = False
    flatten: bool = False
    as_given: Collection[str] = ()
    features: Sequence[str] = ()
    categories: Sequence[str] = ()
    metric: str = "euclidean"  # it says whether the points are distances, or may hold text

    pairs: Sequence[str] = ()  # the columns of one end of each link or edge, then the other's
    truth_pairs: Sequence[str] = ()  # likewise, in the reference
    sources: Sequence[str] = ()  # the names of two tables that the pairs link, or "one"
    directed: bool = False
    links: bool = False  # whether the clusterings are pairs of ids or linkage matrices
    tree: bool = False  # whether they are known to be linkage matrices
    threshold: float | None = None
    clusters: int | None = None
    overlapping: bool = False
    split: str | None = None  # the sign between several groups in one cell
    memberships: bool = False
