"""Clocks, memory and Markdown tables for the benchmarks."""

import time
import tracemalloc


def timed(function, *inputs, seconds=1.0):
    """The value, and the least time of as many calls as fit in `seconds`."""
    times = []
    while sum(times) < seconds:
        start = time.perf_counter()
        value = function(*inputs)
        times.append(time.perf_counter() - start)
    return value, min(times)


def peak_bytes(function, *inputs):
    """The most that a call holds at once beyond its input, in Python, NumPy and Numba."""
    tracemalloc.start()
    function(*inputs)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def duration(seconds):
    for unit, name in ((1, "s"), (1e-3, "ms"), (1e-6, "µs")):
        if seconds >= unit or name == "µs":
            return f"{rounded(seconds / unit)} {name}"
    return None


def rounded(number):
    return f"{number:,.0f}" if number >= 10 else f"{number:.2g}"


def print_row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def print_header(*titles):
    print()
    print_row(*titles)
    print_row("---", *["---:"] * (len(titles) - 1))
