"""How kernels are compiled and called."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial, wraps
from typing import Any, TypeVar, cast

import numba
import numpy as np

from clustergauge.kernels.compiled.cache import CheckedCache
from clustergauge.kernels.compiled.interruption import compile_interruptibly

Function = TypeVar("Function", bound=Callable[..., Any])

INTERPRETED = bool(numba.config.DISABLE_JIT)


def kernel(*, reorder_sums: bool = False) -> Callable[[Function], Function]:
    """Compile on first use, without the GIL. `reorder_sums` lets a sum use vector lanes."""
    options = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": {"reassoc", "contract", "nsz"} if reorder_sums else False,
    }

    def decorate(function: Function) -> Function:
        if INTERPRETED:
            return _interpreted(function)
        compiled = numba.njit(**options)(function)
        compiled.compile = partial(compile_interruptibly, compiled.compile)
        with suppress(RuntimeError, OSError):  # there is nowhere to keep a cache
            compiled._cache = CheckedCache(function)
        return cast(Function, compiled)

    return decorate


def _interpreted(function: Function) -> Function:
    @wraps(function)
    def run(*arguments: Any) -> Any:
        with np.errstate(all="ignore"):  # hashes overflow on purpose
            return function(*arguments)

    return cast(Function, run)
