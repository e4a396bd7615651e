"""Lets a process fork while another of its threads scores.

Only the forking thread lives on in the child, so a lock that another held is never released.
"""

import concurrent.futures.thread  # noqa: F401 - its hooks take locks, so they must run after ours
import sys
import threading
import time
from functools import cached_property
from types import FrameType

# These hold locks of the whole process, over state that is of no use half made.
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
