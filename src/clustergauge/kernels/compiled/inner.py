"""Functions that only kernels call. With no entry from Python, they compile in half the time."""

from collections.abc import Callable
from typing import cast

import numba

from clustergauge.kernels.compiled.jit import Function


def inner(*, reorder_sums: bool = False) -> Callable[[Function], Function]:
    """As `kernel`. The caller's cache holds the code."""
    compiler = numba.njit(
        error_model="numpy",
        fastmath={"reassoc", "contract", "nsz"} if reorder_sums else False,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )
    return cast(Callable[[Function], Function], compiler)
