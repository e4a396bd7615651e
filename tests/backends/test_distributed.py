"""Dask input on a cluster of two worker processes."""

import os
from contextlib import suppress

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from elsewhere import in_dask

import clustergauge as cg
from clustergauge.kernels import sizes

RNG = np.random.default_rng(0)
TRUTH = RNG.integers(5, size=200)
PRED = np.where(RNG.random(200) < 0.2, RNG.integers(-1, 5, size=200), TRUTH)
X = RNG.normal(size=(200, 3)) + 2 * TRUTH[:, None]
WEIGHTS = RNG.integers(3, size=200)
CUTS = range(20, 200, 20)
INTERNAL = ["silhouette", "calinski_harabasz", "davies_bouldin", "dunn"]


@pytest.fixture(scope="module")
def client():
    with Client(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its health page: any free port
        timeout=120,
    ) as client:
        yield client


@pytest.fixture
def stop_once(client, tmp_path):
    """A function that ends the first worker process to call it. The test must see that happen."""
    marker, test_process = tmp_path / "stopped", os.getpid()

    def stop():
        if os.getpid() != test_process:
            with suppress(FileExistsError), marker.open("x") as file:
                print(os.getpid(), file=file, flush=True)
                os._exit(1)

    client.wait_for_workers(2)
    before = set(client.run(os.getpid).values())
    yield stop
    assert int(marker.read_text()) in before


def assert_same(found, expected):
    assert dict(found) == pytest.approx(dict(expected), rel=1e-9)
    assert (found.n, found.left_out) == (expected.n, expected.left_out)


def test_a_cluster_gives_the_values_in_memory(client):
    frame = dd.from_pandas(pd.DataFrame({"truth": TRUTH.astype(str), "pred": PRED}), npartitions=3)
    assert_same(cg.compare(frame.truth, frame.pred, noise=-1), cg.compare(TRUTH, PRED, noise=-1))
    options = {"measures": INTERNAL, "noise": -1, "weights": WEIGHTS}
    found = cg.assess(in_dask(X, (50, 120)), frame.pred, **options)
    assert_same(found, cg.assess(X, PRED, **options))


def test_a_workers_complaint_about_the_input_reaches_the_caller(client):
    with pytest.raises(cg.InputError, match="1 missing label"):
        cg.ari(in_dask([0, 0, 1, 1]), in_dask([0, 0, 1, np.nan]))


def test_labels_are_counted_once_when_a_worker_stops(stop_once):
    def read(block, block_id=None):
        if block_id == (5,):
            stop_once()
        return block

    pred = in_dask(PRED, CUTS).map_blocks(read, meta=PRED)
    assert_same(cg.compare(in_dask(TRUTH, CUTS), pred), cg.compare(TRUTH, PRED))


def test_distances_are_added_once_when_a_worker_stops(stop_once, monkeypatch):
    last_point = X[PRED.argmax()]

    def manhattan(x, y):
        if x[0] == last_point[0] != y[0]:  # well into the pass over pairs
            stop_once()
        return abs(x[0] - y[0]) + abs(x[1] - y[1]) + abs(x[2] - y[2])

    monkeypatch.setattr(sizes, "PARTITION_COORDINATES", 400)
    found = cg.silhouette(in_dask(X, (70, 140)), in_dask(PRED, (70, 140)), metric=manhattan)
    assert found == pytest.approx(cg.silhouette(X, PRED, metric="manhattan"), rel=1e-9)
