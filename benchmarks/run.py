"""Times clustergauge beside its peers, checks that the values agree, and prints the tables.

    python benchmarks/run.py                  # everything: about a quarter of an hour
    python benchmarks/run.py warm --only ARI  # one table, and the rows whose names match

Exits with status 1 if values disagree. A row that lacks its data or peer is skipped, and named.
"""

import argparse
import math
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import batches
import cases
import cuts
import graphs
import memberships
import numpy as np
import overlaps
from case import Unavailable
from cold import print_cold_starts
from growth import print_growth
from timing import duration, peak_bytes, print_header, print_row, rounded, timed

from clustergauge.kernels import sizes
from clustergauge.kernels.pool import thread_count

TABLES = {
    "Real points": cases.REAL,
    "Labels": cases.LABELS,
    "Other shapes": [
        case for topic in (cuts, batches, graphs, overlaps, memberships) for case in topic.CASES
    ],
    "Made-up points": cases.SYNTHETIC,
}


def multiply_rate():
    """Operations per second in a large float64 matrix product."""
    square = np.ones((2000, 2000))
    return 2 * 2000**3 / timed(np.matmul, square, square)[1]


def reading_rate():
    """Bytes per second, with every thread reading memory."""
    parts = np.ones((thread_count(None), 2**25), np.int64)
    with ThreadPoolExecutor(len(parts)) as pool:
        return parts.nbytes / timed(lambda: list(pool.map(np.max, parts)))[1]


def limit_seconds(case, inputs, rates):
    """To read the input; for measures of pairs, to multiply out each pair once."""
    if case.pairs:
        n, d = inputs[0].shape
        return n * n * d / rates["multiply"]
    if all(isinstance(each, np.ndarray) for each in inputs) and case.rows >= 20_000:
        return sum(each.nbytes for each in inputs) / rates["read"]
    return None


def timed_alone(function, inputs):
    time.sleep(0.3)  # lets the last contestant's BLAS threads stop spinning
    return timed(function, *inputs)


def fastest_other(case, inputs, value):
    times = []
    for name, score in case.others.items():
        score(*case.make(min(case.rows, 500)))  # its imports are not its time
        found, seconds = timed_alone(score, inputs)
        times.append(
            (seconds, name + ("" if math.isclose(found, value, rel_tol=1e-5) else " (inexact)"))
        )
    return min(times, default=None)


def measure(case, rates):
    """The cells of a row, and how many times faster we are."""
    inputs = case.make(case.rows)
    case.ours(*inputs)  # compiles
    value, ours = timed_alone(case.ours, inputs)
    memory = peak_bytes(case.ours, *inputs)
    if case.peer_compiles:
        case.peer(*inputs)
    expected, theirs = timed_alone(case.peer, inputs)
    if case.agree and not math.isclose(
        value, expected, rel_tol=case.agree, abs_tol=case.agree / 10
    ):
        sys.exit(f"{case.name}: we give {value!r}, but {case.peer_name} gives {expected!r}.")
    other, limit = fastest_other(case, inputs, value), limit_seconds(case, inputs, rates)
    return theirs / ours, (
        case.name,
        duration(ours),
        duration(theirs) + ("" if case.peer_name == "scikit-learn" else f" ({case.peer_name})"),
        f"**{rounded(theirs / ours)}**",
        f"{rounded(other[0] / ours)}, {other[1]}" if other else "",
        f"{memory / 1e6:,.0f}",
        rounded(ours / limit) if limit else "",
    )


def print_warm(only, plot):
    rates = {"multiply": multiply_rate(), "read": reading_rate()}
    print(
        f"{thread_count(None)} threads multiply at {rates['multiply'] / 1e9:.0f} GFLOP/s", end=" "
    )
    print(f"and read at {rates['read'] / 1e9:.0f} GB/s.")
    ratios, skipped = {}, []
    for title, rows in TABLES.items():
        if rows := [case for case in rows if re.search(only, f"{title}: {case.name}")]:
            print_header(
                title,
                "Ours",
                "Peer",
                "Peer ÷ ours",
                "Fastest other ÷ ours",
                "Memory, MB",
                "Ours ÷ limit",
            )
        for case in rows:
            try:
                ratio, cells = measure(case, rates)
            except (Unavailable, ModuleNotFoundError) as reason:
                skipped.append(f"Skipped {case.name}: {reason}")
                continue
            print_row(*cells)
            if case.peer_name == "scikit-learn":
                ratios[case.name] = ratio
    print("", *skipped, sep="\n")
    if plot:
        draw(ratios, plot)


def draw(ratios, path):
    from matplotlib.figure import Figure

    figure = Figure((8, 1 + 0.27 * len(ratios)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(list(ratios), np.subtract(list(ratios.values()), 1), left=1, color="#0072b2")
    axes.bar_label(bars, [f"{rounded(ratio)}×" for ratio in ratios.values()], padding=3)
    axes.set(xscale="log", xlabel="Times faster than scikit-learn", ylim=(len(ratios) - 0.5, -0.5))
    axes.set_xlim(min(1, *ratios.values()), 4 * max(ratios.values()))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("table", nargs="?", choices=["warm", "growth", "cold"])
    parser.add_argument(
        "--only", default="", help="a pattern for the names of the warm rows to run"
    )
    parser.add_argument("--plot", type=Path, help="where to save the plot of the warm rows")
    parser.add_argument("--numpy", action="store_true", help="never load a compiled kernel")
    options = parser.parse_args()
    # A process that repeats such work soon loads every kernel.
    sizes.PRICE_OF_COMPILING = math.inf if options.numpy else 0
    if options.table in (None, "warm"):
        print_warm(options.only, options.plot)
    if options.table in (None, "growth"):
        print_growth()
    if options.table in (None, "cold"):
        print_cold_starts()


if __name__ == "__main__":
    main()
