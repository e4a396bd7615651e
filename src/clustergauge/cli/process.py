"""Makes the command's streams and signals behave alike on every system, and end it cleanly."""

import errno
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO

_PIPE_CLOSED = (errno.EPIPE, errno.ECONNRESET, errno.EINVAL)  # the last is how Windows says it
# Ctrl-C, a scheduler's kill or its limit on processor time, a closed terminal, and Ctrl-Break.
_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGXCPU", "SIGHUP", "SIGBREAK")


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
            if self._holds_result and error.errno not in _PIPE_CLOSED:
                from clustergauge.drafts import cannot_write

                raise cannot_write("Standard output", error) from error
        return len(text)

    def flush(self) -> None:
        """Every write is flushed already."""

    def _discard_the_rest(self) -> None:
        """Python would try the buffered text again as it exits, and change the status."""
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, self._stream.fileno())
        os.close(nowhere)


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """After a signal the status is 128 plus its number, whatever a library made of it."""
    received: list[int] = []

    def stop(number: int, frame: object) -> None:
        received.append(number)
        # A closed terminal signals twice. Only a second Ctrl-C may interrupt the clean-up.
        if len(received) == 1 or number == signal.SIGINT:
            sys.exit(128 + number)

    for number in (getattr(signal, name) for name in _STOP_SIGNALS if hasattr(signal, name)):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, stop)
    try:
        yield
    finally:
        if received:
            sys.exit(128 + received[0])
