"""Decides when compiled code repays the wait for it. Until then, NumPy does the same work.

A kernel is loaded once the work that it could have done in this process, or is about to do,
outweighs that wait. So one call never waits long, and a loop soon runs at full speed.
"""

import os
from collections import Counter
from functools import cache
from pathlib import Path

from clustergauge.kernels import sizes

# In seconds: to start Numba, to load a cached kernel, and to compile one.
_STARTING, _LOADING, _COMPILING = 0.9, 0.02, 1.0
_SLOW_TO_COMPILE = {"sum_tile": 7.0, "find_floors": 3.0, "offer": 4.0, "grow_trees": 4.0}

_spent: Counter[str] = Counter()
_loaded: set[str] = set()


def pays(kernel: str, seconds: float) -> bool:
    """Whether to use this kernel for work that would take NumPy so long on one thread."""
    if sizes.PRICE_OF_COMPILING == 0 or (kernel in _loaded and sizes.PRICE_OF_COMPILING == 1):
        return True
    # Past work counts twice, as it will probably recur. New work counts half: not all is saved.
    own, everything = (2 * each + seconds / 2 for each in (_spent[kernel], _spent.total()))
    _spent[kernel] += seconds  # type: ignore[assignment]
    price = sizes.PRICE_OF_COMPILING
    if own < price * _LOADING or (not _loaded and everything < price * _STARTING):
        return False
    if not _is_cached(kernel) and own < price * _SLOW_TO_COMPILE.get(kernel, _COMPILING):
        return False
    _loaded.add(kernel)
    return True


@cache
def _is_cached(kernel: str) -> bool:
    """Looks where Numba keeps its code, as asking it would mean starting it."""
    index = f"*.{kernel}-*.nbi"
    if folder := os.environ.get("NUMBA_CACHE_DIR"):
        return any(Path(folder).glob(f"*/{index}"))
    home = os.path.expanduser("~/.cache")  # noqa: PTH111 - Path's raises if there is no home
    users = Path(os.environ.get("XDG_CACHE_HOME") or home, "numba")
    return any(Path(__file__).parent.rglob(index)) or any(users.glob(f"*/{index}"))
