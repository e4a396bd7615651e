"""Write output files: never over an input, and either whole or not at all."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from clustergauge.errors import InputError
from clustergauge.summaries.drafts import replacing

__all__ = ["check_outputs", "replacing"]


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
