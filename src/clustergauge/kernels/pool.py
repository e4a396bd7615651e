"""Runs tasks on threads, and hands back their results in a fixed order."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

from clustergauge.errors import InputError
from clustergauge.kernels.forking import unlock_cached_properties, wait_for_loading
from clustergauge.kernels.progress import Progress, report
from clustergauge.messages import Option

Task = TypeVar("Task")
Result = TypeVar("Result")

_THREAD_LIMITS = ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_worker = threading.local()


def check_threads(threads: int | None) -> None:
    if threads is not None and (not isinstance(threads, Integral) or threads < 1):
        raise InputError(Option("threads"), f" must be a whole number, 1 or more, not {threads!r}.")


def thread_count(threads: int | None) -> int:
    """`threads`; by default, the processors that we may use, within the usual limits."""
    if threads is not None:
        return threads
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    settings = (os.environ.get(name, "").split(",")[0].strip() for name in _THREAD_LIMITS)
    return min([usable or 1, *(int(text) for text in settings if text.isdecimal() and int(text))])


def spans(length: int, step: int) -> list[slice]:
    step = max(step, 1)
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def in_order(
    work: Callable[[Task], Result],
    tasks: Sequence[Task],
    threads: int | None,
    title: str = "",
    seconds_on_one_thread: float = 0.0,
) -> Iterator[Result]:
    """Yield `work(task)` for each task in turn. A pass with a title reports its progress."""
    if len(tasks) <= 1:
        yield from map(work, tasks)
        return
    workers = min(thread_count(threads), len(tasks))
    progress = Progress(title, 0, len(tasks), seconds_on_one_thread / workers)
    if title:
        report(progress)
    with blas_on_one_thread():
        results = map(work, tasks) if workers == 1 else _on_threads(work, tasks, workers)
        for done, result in enumerate(results, 1):
            if title:
                report(progress._replace(done=done))
            yield result


def _on_threads(
    work: Callable[[Task], Result], tasks: Sequence[Task], workers: int
) -> Iterator[Result]:
    abandoned = threading.Event()
    # A pool per pass leaves no threads behind for a forked child to wait on.
    pool = ThreadPoolExecutor(workers, initializer=lambda: setattr(_worker, "abandoned", abandoned))
    pending: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            pending.append(_submit(pool, work, task))
            if len(pending) > 4 * workers:  # a short queue bounds the results held in memory
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def _submit(pool: ThreadPoolExecutor, work: Callable[[Task], Result], task: Task) -> Future[Result]:
    try:
        return pool.submit(work, task)
    except RuntimeError as error:
        if "shutdown" not in str(error):
            raise
    done_here: Future[Result] = Future()  # pools take no work once the main thread has ended
    done_here.set_result(work(task))
    return done_here


def pass_was_abandoned() -> bool:
    """Whether this thread works on a pass whose results nobody waits for any more."""
    return hasattr(_worker, "abandoned") and _worker.abandoned.is_set()


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


class _BlasLimit:
    """BLAS has one thread limit for the whole process, so overlapping passes must share it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._passes = 0
        self._limit: Any = None

    def lift_in_child(self) -> None:
        """The passes of the parent's other threads will never end here."""
        if self._passes:
            self._limit.restore_original_limits()
        self._lock, self._passes = threading.Lock(), 0

    @contextmanager
    def on_one_thread(self) -> Iterator[None]:
        with self._lock:
            if not self._passes:
                self._limit = _thread_pools().limit(limits=1, user_api="blas")
            self._passes += 1
        try:
            yield
        finally:
            with self._lock:
                self._passes -= 1
                if not self._passes:
                    self._limit.restore_original_limits()


_blas = _BlasLimit()
blas_on_one_thread = _blas.on_one_thread
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=wait_for_loading, after_in_child=unlock_cached_properties)
    os.register_at_fork(after_in_child=_blas.lift_in_child)
