"""One call in a fresh process, imports included, through us and through scikit-learn."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import duration, print_header, print_row, rounded, timed

from clustergauge.kernels import sizes

LABELS = "inputs = (numpy.random.default_rng(0).random((2, {n})) ** 2 * {k}).astype(int)"
POINTS = "inputs = numpy.random.default_rng(0).normal(size=({n}, 16)), numpy.arange({n}) % {k}"
# Besides a small size, each measure meets the size at which it first loads Numba: its worst.
CALLS = [
    ("adjusted_rand_score", LABELS, 1000, 10),
    ("adjusted_rand_score", LABELS, sizes.COMPILED_ROWS, 10),
    ("adjusted_mutual_info_score", LABELS, 1000, 10),
    ("adjusted_mutual_info_score", LABELS, 20_000, 100),
    ("silhouette_score", POINTS, 1000, 10),
    ("silhouette_score", POINTS, sizes.COMPILED_POINTS // 2, 10),
    ("calinski_harabasz_score", POINTS, 1000, 10),
    ("calinski_harabasz_score", POINTS, sizes.COMPILED_COORDINATES // 16, 10),
    ("davies_bouldin_score", POINTS, sizes.COMPILED_COORDINATES // 16, 10),
]
PENGUINS = Path(__file__).parents[1] / "examples" / "penguins.csv"


def python(arguments, cache):
    environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # installed packages come with bytecode
    subprocess.run(
        [sys.executable, *arguments], env=environment, check=True, stdout=subprocess.DEVNULL
    )


def print_comparison(name, our_arguments, their_arguments):
    with tempfile.TemporaryDirectory() as cache:
        _, first = timed(python, our_arguments, cache, seconds=1e-9)
        ours, theirs = (
            timed(python, each, cache, seconds=3)[1] for each in (our_arguments, their_arguments)
        )
    compiling = duration(first - ours) if first - ours > 0.3 else ""
    print_row(name, duration(ours), duration(theirs), rounded(theirs / ours), compiling)


def print_cold_starts():
    print_header("Fresh process", "Ours", "scikit-learn", "Ratio", "First compile adds")
    for function, setup, n, k in CALLS:
        ours, theirs = (
            [
                "-c",
                f"import numpy, {module}; {setup.format(n=n, k=k)}; {module}.{function}(*inputs)",
            ]
            for module in ("clustergauge.metrics", "sklearn.metrics")
        )
        print_comparison(f"`{function}`, {n:,} rows", ours, theirs)
    command = ["-m", "clustergauge", "compare", f"{PENGUINS}:species", f"{PENGUINS}:kmeans_3"]
    print_comparison(
        "`clustergauge compare`, against the import alone",
        command,
        ["-c", "import sklearn.metrics"],
    )
