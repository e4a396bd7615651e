import math
import os

import pytest
from hypothesis import HealthCheck, settings

from clustergauge.kernels import sizes

os.environ.pop("COLUMNS", None)  # it sets the width of printed results
os.environ["ANNDATA_ALLOW_WRITE_NULLABLE_STRINGS"] = "1"  # which pandas 3 makes of all text

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")

# Whether a kernel pays depends on what the process has done before, so tests choose for themselves.
sizes.PRICE_OF_COMPILING = math.inf
COMPILED = {
    "PRICE_OF_COMPILING": 0,
    "SHORTCUT_ROWS": 0,
    "PRUNED_POINTS": 0,
    "COMPILED_ROWS": 0,
    "COMPILED_SIZE_PAIRS": 0,
    "COMPILED_CELLS": 0,
    "COMPILED_COORDINATES": 0,
    "COMPILED_POINTS": 0,
    "TASK_ROWS": 4096,
    "TASK_COORDINATES": 2048,
    "DENSE_CELLS": 16,
    "UNSHARED_ROWS": 40,
    "COMPILED_PANEL": 37,
    "BLOCK_PANEL": 37,
    "PRODUCT_COLUMNS": 5,
    "BOUNDED_CLUSTER_ROWS": 1,
    "COLUMN_COST": 0,
    "DENSIFIED_ENTRIES": 0,
}


@pytest.fixture(params=["plain", "compiled"])
def path(request, monkeypatch):
    """Runs a test on the kernels for small input, then on those for large input."""
    if request.param == "compiled":
        for name, size in COMPILED.items():
            monkeypatch.setattr(sizes, name, size)
    return request.param
