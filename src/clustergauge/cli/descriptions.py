"""The two uses of `explain` that describe clusters: by their features, and by their changes."""

from dataclasses import replace
from typing import Any

import numpy as np

from clustergauge import report
from clustergauge.analysis.explaining import explain
from clustergauge.analysis.explaining.points import explain_points
from clustergauge.cli import findings
from clustergauge.cli.findings import Plots
from clustergauge.cli.loaded import Loaded
from clustergauge.cli.options import PointFlags
from clustergauge.cli.scaling import standardised
from clustergauge.errors import InputError
from clustergauge.inputs.job import Job
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.selection import Policy, select
from clustergauge.inputs.weights import check_weights


def of_changes(data: Loaded, top: int) -> tuple[Any, Plots]:
    """Both runs were loaded as candidates, which keeps the rows that only one has."""
    runs = list(data.candidates.values())  # just one, if the same column was named twice
    if len(runs) > 2:
        raise InputError(f"--changes takes two labelings, but these name {len(runs)}.")
    result = explain(runs[0], runs[-1], changes=True, ids=data.ids, top=top, **data.options)
    return result, {"shares": lambda: report.plot_shares(result)}


def of_features(data: Loaded, space: PointFlags, top: int) -> tuple[Any, Plots]:
    """`data` is not scaled yet, so that the features can be told in the file's own units."""
    options, metric = dict(data.options), Metric.parse(*space.distance.values())
    weights, threads = options.pop("weights"), options.pop("threads")
    policy, unscaled = Policy(**options), None
    if space.scale:
        unscaled, data = data.named_points(metric.name), _scaled(data, policy)
    X = data.named_points(metric.name)
    job = Job("points", data.labels, None, X, weights, policy, metric, threads)
    result = explain_points(job, data.ids, (), top, unscaled=unscaled)
    if space.scale:
        note = "Each feature was scaled to mean 0 and variance 1."
        result = replace(result, notes=[note, *result.notes])
    return result, {
        **findings.of_points(data, data.labels).plots,
        "silhouettes": lambda: report.plot_silhouettes(result.silhouettes),
        "features": lambda: report.plot_features(result),
    }


def _scaled(data: Loaded, policy: Policy) -> Loaded:
    """Rows that are left out have no say in the scale. Penalized noise counts, so it has."""
    weights = check_weights(data.options["weights"])
    noise = policy.noise if policy.noise_as == "drop" else None
    kept = select(data.labels, None, weights, Policy(noise, missing="drop")).positions
    used = np.zeros(len(data.labels), bool)
    used[slice(None) if kept is None else kept] = True
    amounts = None if weights is None else weights.values
    spaces = {name: standardised(X, used, amounts) for name, X in data.spaces.items()}
    return replace(data, spaces=spaces)
