"""Standard output and error, made to behave alike on every system, and when a write fails."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO

_READER_LEFT = (errno.EPIPE, errno.ECONNRESET, errno.EINVAL)  # the last is how Windows says it


@contextmanager
def standard_streams() -> Iterator[None]:
    with (
        redirect_stdout(_Stream(sys.stdout, holds_result=True)),
        redirect_stderr(_Stream(sys.stderr, holds_result=False)),
    ):
        yield


class _Stream:
    """Typer and Rich end with status 1, that of a failed threshold, if they see a closed pipe."""

    def __init__(self, stream: TextIO | None, holds_result: bool) -> None:
        self._stream = stream or io.StringIO()  # None if the command was started without it
        self._holds_result = holds_result
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            newline = None if stream.isatty() else "\n"
            # A terminal may lack a label's letters.
            stream.reconfigure(encoding=encoding, errors="backslashreplace", newline=newline)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            if text != "":  # Typer probes with empty text, and would swallow the error
                self._stream.write(text)
                self._stream.flush()
        except OSError as error:
            self._discard_the_rest()
            if self._holds_result and error.errno not in _READER_LEFT:
                from clustergauge.summaries.drafts import cannot_write

                raise cannot_write("Standard output", error) from error
        return len(text)

    def flush(self) -> None:
        """Every write is flushed already."""

    def _discard_the_rest(self) -> None:
        """Python would try the buffered text again as it exits, and change the status."""
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, self._stream.fileno())
        os.close(nowhere)
