"""Whatever befalls the compiler or its cache, a kernel gives its answer."""

import errno
import os
import signal
import subprocess
import sys
import threading

import numba
import numpy as np
import pytest
from numba.core import caching, event
from scipy import sparse
from sklearn import metrics

from clustergauge.kernels.jit import kernel
from clustergauge.kernels.pool import in_order

MARK = 0x1234567812345678


def add_mark(number):
    return number + MARK


def fresh():
    """The kernel as a new process would find it."""
    return kernel()(add_mark)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path


DAMAGE = {
    "emptied": lambda data: b"",
    "cut short": lambda data: data[: len(data) // 2],
    "overwritten": lambda data: b"rubbish" * 99,
    "one constant changed": lambda data: data.replace(MARK.to_bytes(8, "little"), bytes(8)),
}


@pytest.mark.parametrize("files", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_cache_gives_the_answer_and_is_repaired(cache, files, damage):
    fresh()(1)
    (file,) = cache.rglob(files)
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert fresh()(1) == MARK + 1
    later = fresh()
    assert later(1) == MARK + 1
    assert later.stats.cache_hits


def test_code_cached_for_another_type_is_never_run(cache):
    fresh()(1), fresh()(0.5)
    for_integers, for_floats = sorted(cache.rglob("*.nbc"))
    for_integers.write_bytes(for_floats.read_bytes())
    assert int(fresh()(1)) == MARK + 1


@pytest.mark.parametrize(
    ("owner", "step"),
    [(caching.IndexDataCacheFile, "_open_for_write"), (caching._CacheLocator, "ensure_cache_path")],
    ids=["full", "nowhere to write"],
)
def test_an_unwritable_cache_gives_the_answer(monkeypatch, cache, owner, step):
    def refuse(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(owner, step, refuse)
    assert fresh()(1) == MARK + 1
    assert not list(cache.rglob("*.nb?"))


class StuckCompiler(event.Listener):
    """Presses Ctrl-C in the compiler's first step, and then holds it there."""

    def __init__(self):
        self.threads, self.release, self.outlasted = [], threading.Event(), False

    def on_start(self, step):
        self.threads.append(threading.current_thread())
        if len(self.threads) == 1:
            if hasattr(signal, "pthread_kill"):  # sent to this thread, it would wake no other
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            else:
                signal.raise_signal(signal.SIGINT)
            self.outlasted = not self.release.wait(30)

    def on_end(self, step):
        pass


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_does_not_wait_for_the_compiler_and_the_next_call_works(threads):
    add, compiler = fresh(), StuckCompiler()
    before, older = signal.signal(signal.SIGINT, signal.default_int_handler), threading.enumerate()
    with event.install_listener("numba:run_pass", compiler):
        with pytest.raises(KeyboardInterrupt):
            list(in_order(add, [1, 2], threads))
        for thread in threading.enumerate():  # a pool loses a worker that Ctrl-C caught starting
            if thread not in older and thread.name != "clustergauge-compiler":
                thread.join(2)
        compiler.release.set()
        compiler.threads[0].join()
    signal.signal(signal.SIGINT, before)
    assert not compiler.outlasted
    assert compiler.threads.count(compiler.threads[0]) == 1, "it went on to another step"
    assert list(in_order(add, [1, 2], threads)) == [MARK + 1, MARK + 2]


WITHOUT_COMPILER = """
import sys
import numpy as np
import clustergauge as cg
from clustergauge.kernels import sizes
from scipy import sparse

X, truth, pred = np.load(sys.argv[1]).values()
cg.silhouette(np.tile(X, (40, 1)), np.tile(pred, 40))
assert "numba" not in sys.modules, "large input should go through NumPy"
vars(sizes).update({name: 0 for name in vars(sizes) if name.startswith("COMPILED")})
sizes.PRICE_OF_COMPILING = sizes.PRUNED_POINTS = 0
sizes.COMPILED_PANEL, sizes.DENSIFIED_ENTRIES, sizes.BOUNDED_CLUSTER_ROWS = 37, 0, 1
print(
    cg.silhouette(X, pred),
    cg.silhouette(np.tile(X, 9), pred),
    cg.silhouette(sparse.csr_array(X), pred, metric="manhattan"),
    cg.calinski_harabasz(X, pred),
    cg.ami(truth.astype(str), pred),
)
"""


def test_scores_are_the_same_with_the_compiler_switched_off(tmp_path):
    generator = np.random.default_rng(0)
    X, (truth, pred) = generator.normal(size=(80, 3)), generator.integers(4, size=(2, 80))
    np.savez(tmp_path / "input.npz", X, truth, pred)
    command = [sys.executable, "-W", "error", "-c", WITHOUT_COMPILER, tmp_path / "input.npz"]
    printed = subprocess.check_output(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert [*map(float, printed.split())] == pytest.approx(
        [
            metrics.silhouette_score(X, pred),
            metrics.silhouette_score(np.tile(X, 9), pred),
            metrics.silhouette_score(sparse.csr_matrix(X), pred, metric="manhattan"),
            metrics.calinski_harabasz_score(X, pred),
            metrics.adjusted_mutual_info_score(truth, pred),
        ],
        rel=1e-9,
    )
