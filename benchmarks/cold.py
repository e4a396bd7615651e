"""One call in a fresh process that has scikit-learn loaded, with our import included."""

import os
import subprocess
import sys
import tempfile

from timing import duration, print_header, print_row

PROGRAM = """
import time
import numpy as np
import sklearn.metrics
rng = np.random.default_rng(0)
labels = rng.integers({k}, size={n})
if {d}:
    inputs = rng.normal(size=({n}, {d})) + rng.normal(size=({k}, {d}))[labels], labels
else:
    inputs = labels, np.where(rng.random({n}) < 0.8, labels, rng.integers({k}, size={n}))
start = time.perf_counter()
import {module} as module
module.{function}(*inputs)
print(time.perf_counter() - start)
"""
NAMES = {
    "silhouette": "silhouette_score",
    "ari": "adjusted_rand_score",
    "ami": "adjusted_mutual_info_score",
    "calinski_harabasz": "calinski_harabasz_score",
    "davies_bouldin": "davies_bouldin_score",
}
CALLS = [  # with the rows, any columns, and the clusters
    *(("silhouette", n, d, 10) for n, d in [(100, 2), (2000, 16), (5000, 64), (20_000, 128)]),
    ("silhouette", 50_000, 16, 3),
    *(("ari", n, 0, k) for n, k in [(1000, 10), (600_000, 100), (10_000_000, 100_000)]),
    *(("ami", n, 0, k) for n, k in [(1000, 10), (100_000, 300)]),
    *(("calinski_harabasz", n, 16, 10) for n in (1000, 300_000, 5_000_000)),
    ("davies_bouldin", 300_000, 16, 10),
]


def seconds(cache, before="", **call):
    environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # installed packages come with bytecode
    command = [sys.executable, "-c", before + PROGRAM.format(**call)]
    return float(subprocess.check_output(command, env=environment))


def print_cold_starts():
    print_header("First call", "scikit-learn", "Ours, cache empty", "Ours, cache full")
    compiling = "from clustergauge.kernels import sizes; sizes.PRICE_OF_COMPILING = 0"
    with tempfile.TemporaryDirectory() as full:
        for name, n, d, k in CALLS:
            size = {"n": n, "d": d, "k": k}
            ours = {"module": "clustergauge", "function": name, **size}
            seconds(full, compiling, **ours)
            with tempfile.TemporaryDirectory() as empty:
                theirs = seconds(empty, module="sklearn.metrics", function=NAMES[name], **size)
                times = theirs, seconds(empty, **ours), seconds(full, **ours)
            shape = f"{n:,} × {d}" if d else f"{n:,} rows"
            print_row(f"`{name}`, {shape}, {k:,} clusters", *map(duration, times))
