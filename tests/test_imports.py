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
