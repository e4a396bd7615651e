"""Compiles on a thread of its own, so that Ctrl-C is heard at once.

LLVM is deaf to it for seconds on end, and swallows it if it lands in one of its callbacks.
"""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from typing import Any

from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

from clustergauge.kernels.pool import pass_was_abandoned


def compile_interruptibly(compile_for: Callable[[Any], Any], signature: Any) -> Any:
    if global_compiler_lock.is_locked():  # by this thread: one kernel calls another
        return compile_for(signature)
    compiled: Future[Any] = Future()
    brake = _Brake()

    def work() -> None:
        try:
            with global_compiler_lock, event.install_listener("numba:run_pass", brake):
                compiled.set_result(compile_for(signature))
        except BaseException as error:
            compiled.set_exception(error)

    try:
        try:
            threading.Thread(target=work, name="clustergauge-compiler").start()
        except RuntimeError:  # Python is about to exit, or has no thread to spare
            work()
        while not pass_was_abandoned():
            try:
                return compiled.result(timeout=0.05)
            except TimeoutError:
                continue
        raise CancelledError
    finally:
        brake.applied = True


class _Unwanted(BaseException):
    """Numba would take an `Exception` for a fault in the kernel, and remember it."""


class _Brake(event.Listener):  # type: ignore[misc]
    """Ends a compilation that nobody waits for between two steps, where it is safe to."""

    applied = False

    def on_start(self, step: Any) -> None:
        if self.applied:
            raise _Unwanted

    def on_end(self, step: Any) -> None:
        pass
