"""Measures the routes for data beyond memory, and checks the values that they give.

    python benchmarks/scale.py                # full size: minutes, and a few GB of temporary disk
    python benchmarks/scale.py --shrink 100   # a hundredth of the rows

Prints the table of docs/scale.md. Exits with status 1 if a value is wrong.
Runs on Linux and macOS.
"""

import argparse
import json
import math
import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np

import clustergauge as cg

GIGABYTE = 10**9
WORKERS = 2
CLASSES = 100
DAYS = 30
PERIOD = 100_000  # the labels repeat after this many ids, so their table is known at any size


class Row(NamedTuple):
    job: str
    seconds: float
    figure: str


def truth_of(ids):
    return ids % CLASSES


def pred_of(ids):
    """A tenth of the rows go to a cluster that has nothing to do with their class."""
    return np.where(ids // 100 % 10 == 0, ids // 1000 % CLASSES, ids % CLASSES)


TRUTH_SQL = f"id % {CLASSES}"
PRED_SQL = f"if(id // 100 % 10 = 0, id // 1000 % {CLASSES}, id % {CLASSES})"


def check(job, found, expected):
    if not math.isclose(found, expected, rel_tol=1e-9):
        sys.exit(f"{job} gave {found!r}, but should give {expected!r}.")


def check_labels(job, result, rows):
    """Against ARI and NMI worked out from their definitions."""
    ids = np.arange(PERIOD)
    table = np.zeros((CLASSES, CLASSES), np.int64)
    np.add.at(table, (truth_of(ids), pred_of(ids)), rows // PERIOD)
    counts = table[table > 0], table.sum(axis=1), table.sum(axis=0)
    both, classes, clusters = (sum(math.comb(int(n), 2) for n in each) for each in counts)
    chance = Fraction(classes * clusters, math.comb(rows, 2))
    joint, *margins = (-(each / rows) @ np.log(each / rows) for each in counts)
    check(job, result["n"], rows)
    check(
        job, result["scores"]["ari"], (both - chance) / (Fraction(classes + clusters, 2) - chance)
    )
    check(job, result["scores"]["nmi"], 2 - 2 * joint / sum(margins))


def peak_bytes(usage=None):
    usage = usage or resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def memory_row(job, seconds, peak, whose):
    figure = f"{peak / GIGABYTE:.2f} GB {whose}"
    return Row(job, seconds, figure)


def whole_periods(rows):
    return max(rows // PERIOD, 1) * PERIOD


def write_labels(path, rows, label, stride):
    """Steps through the ids by a large prime, which visits each once, in a scattered order."""
    import duckdb

    ids = f"SELECT range * {stride} % {rows} AS id FROM range({rows})"
    duckdb.execute("SET enable_progress_bar = false")
    duckdb.sql(f"SELECT id, ({label})::INTEGER AS label FROM ({ids})").write_parquet(str(path))


def files(shrink):
    rows = whole_periods(100_000_000 // shrink)
    job = f"`compare` of two Parquet files of {rows:,} rows, joined on ids in different orders"
    with tempfile.TemporaryDirectory() as folder:
        truth, pred = Path(folder, "truth.parquet"), Path(folder, "pred.parquet")
        with ProcessPoolExecutor(1) as writer:  # a child's peak starts from its parent's size
            writer.submit(write_labels, truth, rows, TRUTH_SQL, 982_451_653).result()
            writer.submit(write_labels, pred, rows, PRED_SQL, 2_147_483_647).result()
        result, seconds, peak = compare(truth, pred, "--id", "id", "--memory-limit", "1GB")
    check_labels(job, result, rows)
    return memory_row(job, seconds, peak, "at the peak")


def compare(*words):
    """The command's result, its time and its peak memory."""
    command = [sys.executable, "-m", "clustergauge", "compare", *words, "--json"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The command failed.")
    return json.loads(output), time.perf_counter() - start, peak_bytes(usage)


def segments(shrink):
    import duckdb

    rows = whole_periods(20_000_000 // shrink)
    job = f"`compare` of {rows:,} Parquet rows, by {DAYS} segments"
    columns = f"{TRUTH_SQL} AS truth, {PRED_SQL} AS pred, id // {PERIOD} % {DAYS} AS day"
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "run.parquet"))
        duckdb.execute("SET enable_progress_bar = false")
        ids = f"SELECT range * 982451653 % {rows} AS id FROM range({rows})"
        duckdb.sql(f"SELECT {columns} FROM ({ids})").write_parquet(path)
        labelings = f"{path}:truth", f"{path}:pred"
        _, whole = best_of_three(lambda: compare(*labelings))
        (result, *_), apart = best_of_three(
            lambda: compare(*labelings, "--segments", f"{path}:day")
        )
    for each in result, *result["by_segment"]:
        check_labels(job, each, each["n"])
    return Row(job, apart, f"{apart / whole:.2f} times as long as without segments")


def start_cluster():
    from distributed import Client

    return Client(n_workers=WORKERS, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)


def labels(shrink):
    import dask.array as da

    rows = whole_periods(1_000_000_000 // shrink)
    job = f"`compare` of {rows:,} generated labels, through Dask"
    ids = da.arange(rows, chunks=5_000_000)
    with start_cluster() as client:
        start = time.perf_counter()
        scores = cg.compare(truth_of(ids), pred_of(ids))
        seconds = time.perf_counter() - start
        peak = max(client.run(peak_bytes).values())
    check_labels(job, scores.to_dict(), rows)
    return memory_row(job, seconds, peak, "in the largest worker")


def best_of_three(run):
    """After one run that loads the compiled code."""
    value, times = run(), []
    for _ in range(3):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return value, min(times)


def silhouette(shrink):
    import dask.array as da
    from sklearn.datasets import make_blobs

    rows = max(200_000 // shrink, 1000)
    job = f"Exact `silhouette` of {rows:,} × 16 in 20 clusters, through Dask"
    X, clusters = make_blobs(rows, 16, centers=20, cluster_std=3.0, random_state=0)
    expected, in_memory = best_of_three(lambda: cg.silhouette(X, clusters, threads=WORKERS))
    with start_cluster() as client:
        chunks = da.from_array(X, (rows // 8, -1)), da.from_array(clusters, rows // 8)
        with warnings.catch_warnings(action="ignore"):  # of sending the points, which is not timed
            on_workers = client.persist(list(chunks))
        found, seconds = best_of_three(lambda: cg.silhouette(*on_workers))
    check(job, found, expected)
    figure = f"{seconds / in_memory:.1f} times the {in_memory:.2f} s in memory"
    return Row(job, seconds, figure)


BLOCK = 500_000


def blob_labels(number):
    return np.random.default_rng([0, number]).integers(CLASSES, size=BLOCK)


def blob_points(number):
    centres = np.random.default_rng(0).uniform(-10, 10, (CLASSES, 16))
    return np.random.default_rng([1, number]).normal(centres[blob_labels(number)], 3)


def check_estimate(job, found):
    """Against scikit-learn on 20,000 of the rows, which is only known to about 0.003."""
    from sklearn.metrics import silhouette_score

    expected = silhouette_score(blob_points(0)[:20_000], blob_labels(0)[:20_000])
    if abs(found - expected) > 0.01:
        sys.exit(f"{job} gave {found!r}, but should give about {expected!r}.")


def estimate(shrink):
    import dask
    import dask.array as da

    blocks = range(max(200 // shrink, 1))
    job = f"`silhouette` of {len(blocks) * BLOCK:,} generated rows × 16 to ±0.0001, through Dask"
    X, clusters = (
        da.concatenate([da.from_delayed(dask.delayed(make)(n), shape, kind) for n in blocks])
        for make, shape, kind in [(blob_points, (BLOCK, 16), float), (blob_labels, (BLOCK,), int)]
    )
    with start_cluster() as client:
        start = time.perf_counter()
        found = cg.silhouette(X, clusters, tolerance=1e-4)
        seconds = time.perf_counter() - start
        peak = max(client.run(peak_bytes).values())
    check_estimate(job, found)
    return memory_row(job, seconds, peak, "in the largest worker")


JOBS = {job.__name__: job for job in (files, segments, labels, silhouette, estimate)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--shrink", type=int, default=1, metavar="N", help="divide the rows by N")
    parser.add_argument("--only", choices=JOBS, help="run one job")
    options = parser.parse_args()
    if options.shrink < 1:
        parser.error("--shrink must be 1 or more")
    print("| Job | Time | Result |\n| --- | --- | --- |", flush=True)
    for name in [options.only] if options.only else JOBS:
        row = JOBS[name](options.shrink)
        print(f"| {row.job} | {row.seconds:.1f} s | {row.figure} |", flush=True)


if __name__ == "__main__":
    main()
