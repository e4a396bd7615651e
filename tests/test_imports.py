"""Small jobs start quickly, because a fresh process loads only what it needs."""

import subprocess
import sys

import pytest

PROGRAM = """
import sys
import numpy as np
import clustergauge as cg
from clustergauge import metrics

rng = np.random.default_rng(0)
X, truth, pred = rng.normal(size=(1000, 8)), rng.integers(10, size=1000), rng.integers(9, size=1000)
{work}
print(*{{name.partition(".")[0] for name in sys.modules}})
"""
HEAVY = {"dask", "duckdb", "matplotlib", "numba", "pandas", "rich", "scipy", "sklearn", "typer"}


def loaded_by(work):
    command = [sys.executable, "-c", PROGRAM.format(work=work)]
    return set(subprocess.check_output(command, text=True).split())


@pytest.mark.parametrize(
    "work",
    [
        "cg.compare(truth, pred);"
        "cg.assess(X, pred, measures=['silhouette', 'calinski_harabasz', 'davies_bouldin'])",
        "metrics.adjusted_rand_score(truth, pred); metrics.adjusted_mutual_info_score(truth, pred);"
        "metrics.silhouette_score(X, pred); metrics.davies_bouldin_score(X, pred);"
        "metrics.calinski_harabasz_score(X, pred); metrics.contingency_matrix(truth, pred)",
    ],
    ids=["verbs", "metrics"],
)
def test_the_usual_scores_of_1000_rows_need_only_numpy(work):
    assert loaded_by(work) & {*HEAVY, "numpy"} == {"numpy"}


def test_the_cohesion_that_assess_shows_adds_only_scipy():
    assert loaded_by("assert 'cohesion' in cg.assess(X, pred)") & HEAVY == {"scipy"}


def test_no_measure_of_1000_rows_loads_numba():
    loaded = loaded_by(
        "cg.compare(truth, pred, measures='all'); cg.assess(X, pred, measures='all')"
    )
    assert loaded & {"numba", "numpy"} == {"numpy"}


def test_one_large_call_loads_neither_numba_nor_the_verbs(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    work = (
        "X, pred = np.tile(X, (5, 8)), np.tile(pred, 5); cg.silhouette(X, pred);"
        "cg.calinski_harabasz(np.tile(X, (20, 1)), np.tile(pred, 20));"
        "cg.ari(np.tile(truth, 600), np.tile(pred, 120));"
        "assert 'clustergauge.analysis' not in sys.modules"
    )
    assert loaded_by(work) & {*HEAVY, "numpy"} == {"numpy"}


def test_the_registry_is_whole_whichever_measure_is_used_first():
    work = (
        "cg.kbet, cg.omega; assert cg.bcubed_f1(cg.Groups([[0, 1], [1, 2]]), [0, 0, 1]) < 1;"
        f"assert [m.name for m in cg.list_measures()][:2] == {['rand', 'ari']!r};"
        "assert all(getattr(cg, name) for name in cg.__all__)"
    )
    assert "clustergauge" in loaded_by(work)
