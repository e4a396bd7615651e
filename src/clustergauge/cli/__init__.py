"""The `clustergauge` command: parse arguments, call the library, print."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext

from clustergauge.cli.messages import as_flags, print_error
from clustergauge.cli.process import standard_streams, stopping_cleanly
from clustergauge.errors import ClustergaugeError

__all__ = ["main"]

_BAD_INPUT = 2
_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command. Exits with 0, 1 for a failed threshold, or 2 for bad input."""
    with standard_streams():
        try:
            # A program that passes arguments keeps its own handling of signals.
            with stopping_cleanly() if arguments is None else nullcontext():
                from clustergauge.cli.app import run

                run(list(sys.argv[1:] if arguments is None else arguments))
        except KeyboardInterrupt:
            sys.exit(_INTERRUPTED)
        except Exception as error:
            if sys.flags.dev_mode:
                raise
            print_error(f"Error: {_describe(error)}")
            sys.exit(_BAD_INPUT)


def _describe(error: Exception) -> str:
    if isinstance(error, ClustergaugeError):
        return as_flags(error._message)
    if isinstance(error, OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for this input."
    return (
        f"An unexpected {type(error).__name__} stopped the command: {error}. Please report it, "
        "with the traceback from: python -X dev -m clustergauge ..."
    )
