"""Runs tasks on threads in a fixed order, reports their progress, and survives a fork."""

import concurrent.futures.thread  # noqa: F401 - its hooks take locks, so they must run after ours
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, cached_property
from numbers import Integral
from types import FrameType
from typing import Any, NamedTuple, TypeVar

from clustergauge.errors import InputError
from clustergauge.messages import Option

# Lets a process fork while another of its threads scores.
#
# Only the forking thread lives on in the child, so a lock that another held is never released.

# These packages hold process-wide locks, over state that would be left half built.
_LOCKING_PACKAGES = frozenset({"importlib", "numba", "llvmlite", "threadpoolctl"})
_PATIENCE_SECONDS = 120  # in case the other thread waits for the forking one


def wait_for_loading() -> None:
    """Before a fork, let other threads finish what they import or compile for us."""
    deadline, me = time.monotonic() + _PATIENCE_SECONDS, threading.get_ident()
    while time.monotonic() < deadline and any(
        _is_loading(frame) for thread, frame in sys._current_frames().items() if thread != me
    ):
        time.sleep(0.005)


def _is_loading(frame: FrameType | None) -> bool:
    locking = False
    while frame is not None:  # from the innermost call outwards
        package = _package(frame.f_globals.get("__name__"))
        if locking and package == "clustergauge":
            return True
        locking |= package in _LOCKING_PACKAGES
        frame = frame.f_back
    return False


def unlock_cached_properties() -> None:
    """In the child. Python 3.11 computes a cached property under one lock for all instances."""
    modules = [module for name, module in sys.modules.items() if _package(name) == "clustergauge"]
    classes = [each for it in modules for each in vars(it).values() if isinstance(each, type)]
    for member in (member for each in classes for member in vars(each).values()):
        if isinstance(member, cached_property) and hasattr(member, "lock"):
            member.lock = threading.RLock()


def _package(module: object) -> str:
    return str(module).partition(".")[0]


class Progress(NamedTuple):
    """`done` of a pass's `total` tasks are finished. The first report has `done == 0`."""

    title: str
    done: int
    total: int
    expected_seconds: float = 0.0  # a rough forecast for the whole pass; 0 if there is none


_listener: ContextVar[Callable[[Progress], None] | None] = ContextVar("listener", default=None)


@contextmanager
def watching(listener: Callable[[Progress], None] | None) -> Iterator[None]:
    """Send this thread's reports to `listener`; None silences them."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(progress: Progress) -> None:
    if listener := _listener.get():
        listener(progress)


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
