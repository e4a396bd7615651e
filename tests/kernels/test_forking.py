"""A child that is forked while another thread scores gets its own scores."""

import importlib
import multiprocessing
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from numba.core import event
from sklearn.metrics import silhouette_score

import clustergauge as cg
from clustergauge.kernels.jit import kernel

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="Windows cannot fork"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]

X = np.random.default_rng(0).normal(size=(30, 2))
LABELS = np.arange(30) % 3
BUSY = threading.Event()


def succeeds_in_a_child(check, meanwhile, after_fork=lambda: None):
    BUSY.clear()
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(meanwhile)
        assert BUSY.wait(60)
        child = multiprocessing.get_context("fork").Process(target=check)
        child.start()
        after_fork()
        child.join(60)
        child.kill()
        other.result()
    return child.exitcode == 0


def test_a_child_scores_while_its_parent_is_in_the_middle_of_a_score():
    forked = threading.Event()

    def stuck_distance(a, b):
        BUSY.set()
        forked.wait()
        return abs(a - b).sum()

    def check():
        assert cg.assess(X, LABELS)["silhouette"] == pytest.approx(silhouette_score(X, LABELS))

    assert succeeds_in_a_child(
        check, lambda: cg.assess(X, LABELS, metric=stuck_distance), forked.set
    )


def double(number):
    return 2 * number


class SlowCompiler(event.Listener):
    def on_start(self, step):
        BUSY.set()
        time.sleep(0.2)

    def on_end(self, step):
        pass


def test_a_child_runs_a_kernel_that_its_parent_was_compiling(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    compiled = kernel()(double)

    def check():
        assert compiled(4) == 8

    with event.install_listener("numba:compile", SlowCompiler()):
        assert succeeds_in_a_child(check, lambda: compiled(1))


def test_a_child_imports_what_its_parents_score_was_importing(tmp_path, monkeypatch):
    source = "import builtins, time\nbuiltins.BUSY.set()\ntime.sleep(0.2)\nimport math\n"
    (tmp_path / "slow_to_import.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("builtins.BUSY", BUSY, raising=False)

    def distance(a, b):
        return importlib.import_module("slow_to_import").math.dist(a, b)

    def check():
        found = cg.silhouette(X, LABELS, metric=distance)
        assert found == pytest.approx(silhouette_score(X, LABELS))

    assert succeeds_in_a_child(check, check)
