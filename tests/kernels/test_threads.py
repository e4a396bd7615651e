import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse

import clustergauge as cg
from clustergauge.kernels.pool import in_order, thread_count, watching

GENERATOR = np.random.default_rng(0)
LABELS = GENERATOR.integers(12, size=3200)
POINTS = GENERATOR.normal(size=(3200, 8)) + GENERATOR.normal(size=(12, 8))[LABELS] * 3


@pytest.mark.usefixtures("path")
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "chebyshev"])
def test_internal_scores_are_bit_identical_for_any_number_of_threads(metric):
    X, labels = POINTS[:600], LABELS[:600]

    def results(threads):
        options = {"metric": metric, "threads": threads}
        return (
            cg.assess(X, labels, measures="all", **options).to_dict(),
            cg.silhouettes(X, labels, **options).values.tobytes(),
            cg.silhouette(sparse.csr_array(X[:200].clip(2) - 2), labels[:200], **options),
        )

    assert results(1) == results(2) == results(8)


@pytest.mark.usefixtures("path")
def test_external_scores_are_bit_identical_for_any_number_of_threads():
    truth, pred = np.random.default_rng(1).integers(40, size=(2, 20_000))
    for weights in (None, np.random.default_rng(2).random(20_000)):
        one, two, eight = (
            cg.compare(truth, pred, measures="all", weights=weights, threads=threads).to_dict()
            for threads in (1, 2, 8)
        )
        assert one == two == eight


def test_calls_work_from_several_threads_at_once():
    with ThreadPoolExecutor(4) as pool:
        found = set(pool.map(cg.silhouette, [POINTS] * 8, [LABELS] * 8))
    assert found == {cg.silhouette(POINTS, LABELS)}


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods()))
)
def test_calls_work_in_child_processes(method):
    expected = cg.silhouette(POINTS, LABELS)
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply_async(cg.silhouette, (POINTS, LABELS)).get(120) == expected


def test_the_default_respects_affinity_and_thread_limits(monkeypatch):
    for name in [name for name in os.environ if name.endswith("_NUM_THREADS")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(6)), raising=False)
    assert thread_count(None) == 6
    monkeypatch.setenv("OMP_NUM_THREADS", "3,1")
    assert (thread_count(None), thread_count(9)) == (3, 9)


def test_a_pass_goes_on_after_the_main_thread_has_ended(monkeypatch):
    results = in_order(str, range(50), 2)
    first = next(results)
    monkeypatch.setattr("concurrent.futures.thread._shutdown", True)
    assert [first, *results] == [str(task) for task in range(50)]


def test_an_interrupt_abandons_the_tasks_not_yet_begun():
    begun = []

    def interrupt(progress):
        if progress.done == 3:
            raise KeyboardInterrupt

    with watching(interrupt), pytest.raises(KeyboardInterrupt):
        list(in_order(begun.append, range(10_000), 2, "Work"))
    assert 3 <= len(begun) < 20
