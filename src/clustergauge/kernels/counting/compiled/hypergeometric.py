"""The walk of `kernels.counting.hypergeometric`, one pair of sizes at a time."""

import math

from clustergauge.kernels import Array
from clustergauge.kernels.compiled.jit import kernel


@kernel()
def mean_entropy_terms(
    n: float, marked: Array, drawn: Array, negligible: float, logs: Array, means: Array
) -> None:
    """Fill `means` with E[x log(b / x)] for each (a, b). `logs[x]` is log x."""
    for pair in range(len(marked)):
        a, b = marked[pair], drawn[pair]
        log_b = logs[int(b)] if b < len(logs) else math.log(b)
        mode = min(max(math.floor((a + 1) * (b + 1) / (n + 2)), a + b - n), a, b)
        mass = total = 0.0
        for step in (1.0, -1.0):
            x, p = float(mode), 1.0
            while p > negligible:
                if step > 0 or x != mode:
                    mass += p
                    total += p * x * (log_b - logs[int(x)])
                if step > 0:
                    p *= (a - x) * (b - x) / ((x + 1) * (n - a - b + x + 1))
                else:
                    p *= x * (n - a - b + x) / ((a - x + 1) * (b - x + 1))
                x += step
        means[pair] = total / mass
