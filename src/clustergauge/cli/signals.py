"""Ends the command by unwinding it, so that drafts and spilled gigabytes are removed."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# Ctrl-C, a scheduler's kill or its limit on processor time, a closed terminal, and Ctrl-Break.
_STOPS = ("SIGINT", "SIGTERM", "SIGXCPU", "SIGHUP", "SIGBREAK")


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """After a signal the status is 128 plus its number, whatever a library made of it."""
    received: list[int] = []

    def stop(number: int, frame: object) -> None:
        received.append(number)
        # A closed terminal signals twice, and must not cut the cleaning short. A person may.
        if len(received) == 1 or number == signal.SIGINT:
            sys.exit(128 + number)

    for number in (getattr(signal, name) for name in _STOPS if hasattr(signal, name)):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, stop)
    try:
        yield
    finally:
        if received:
            sys.exit(128 + received[0])
