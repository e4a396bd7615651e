"""Writes output files: never over an input, and either whole or not at all."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import duckdb

from clustergauge.errors import InputError

_FULL = "No space left on device. The disk is full"
# DuckDB gives no error number, only the system's words or its own.
_LACK_OF_ROOM = {
    os.strerror(errno.ENOSPC): _FULL,
    "not enough space on the disk": _FULL,  # Windows
    "max_temp_directory_size": _FULL,  # DuckDB stops spilling just short of a full disk
    "Disk quota exceeded": "Disk quota exceeded. Your share of the disk is full",
    os.strerror(errno.EFBIG): "File too large, for this disk or for your limit on file size",
}


class WriteError(InputError):
    """A file, a folder or a stream cannot be written."""


def lack_of_room(error: BaseException | None) -> str | None:
    """A message for a full disk, if that is the cause of `error` or of an error behind it."""
    while error is not None:
        if isinstance(error, OSError | duckdb.IOException | duckdb.OutOfMemoryException):
            text = getattr(error, "strerror", None) or str(error)
            for sign, words in _LACK_OF_ROOM.items():
                if sign in text:
                    return words
        error = error.__cause__
    return None


def cannot_write(name: object, error: Exception) -> WriteError:
    cause = getattr(error, "strerror", None) or str(error).rstrip(".")
    if words := lack_of_room(error):
        return WriteError(
            f"{name} cannot be written: {words}. Free some space, or write to another disk."
        )
    return WriteError(f"{name} cannot be written: {cause}.")


@contextmanager
def replacing(path: str | PathLike[str]) -> Iterator[Path]:
    """A draft in a folder of its own. It takes the place of `path` if the block ends well."""
    target = Path(path).resolve()
    try:
        with tempfile.TemporaryDirectory(prefix=".clustergauge-", dir=target.parent) as folder:
            draft = Path(folder, target.name)
            try:
                yield draft
            except WriteError as error:  # a nested `replacing` names the draft, not the output
                raise WriteError(str(error).replace(str(draft), str(path))) from error.__cause__
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except (OSError, duckdb.IOException) as error:
        raise cannot_write(path, error) from error


def check_outputs(outputs: Sequence[Path], inputs: Iterable[Path]) -> None:
    """Refuse, before any work is done, outputs that could not or should not be written."""
    inputs = list(inputs)
    for index, path in enumerate(outputs):
        if path.exists() and any(path.samefile(other) for other in inputs):
            raise InputError(f"{path} is an input, and is never overwritten. Choose another name.")
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a folder or a device. Name a file to write.")
        if not os.access(path.resolve().parent, os.W_OK):
            raise InputError(f"{path} cannot be written: its folder is missing or read-only.")
        if any(path.resolve() == other.resolve() for other in outputs[:index]):
            raise InputError(f"{path} is named for two outputs. Give each its own file.")
