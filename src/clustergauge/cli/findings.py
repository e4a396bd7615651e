"""What `--plot` and `--html` can show beside a result. Nothing is worked out until asked for."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from clustergauge import report
from clustergauge.analysis.explaining import explain
from clustergauge.cli.loading import Loaded

LABEL_PLOTS = ("contingency", "flow")

Plots = Mapping[str, Callable[[], Any]]


@dataclass(frozen=True)
class Findings:
    plots: Plots = field(default_factory=dict)
    errors: Callable[[], Any] = lambda: None
    off_page: Sequence[str] = ()  # plots that are drawn only if --plot names them


def of_labels(pair: Sequence[Any], options: Mapping[str, Any], ids: Any = None) -> Findings:
    """`pair` holds two labelings, whose rows `ids` name, or one table."""
    if options.get("noise_as") == "penalize":  # from a ranking that has the points too
        options = {**options, "noise_as": "singletons"}
    plots = {
        "contingency": lambda: report.plot_contingency(*pair, **options),
        "flow": lambda: report.plot_flow(*pair, **options),
    }
    return Findings(plots, lambda: explain(*pair, ids=ids, **options))


def point_plots(metric: str, sampled: bool = False) -> list[str]:
    """A sample gives no row its silhouette, and distances give no row coordinates."""
    return ["silhouettes"] * (not sampled) + ["points"] * (metric != "precomputed")


def has_silhouettes(scores: Mapping[str, float]) -> bool:
    """Whether the rows' silhouettes exist, and cost no more than what was asked for."""
    return not math.isnan(scores.get("silhouette", math.nan))


def of_points(data: Loaded, labels: Any, seed: int = 0, **more: Any) -> Findings:
    options = {name: value for name, value in data.options.items() if name != "truth_noise"}
    names = data.features if len(data.features) == data.points.shape[1] else None

    @cache
    def errors() -> Any:
        points = data.named_points(more.get("metric", "euclidean"))
        return explain(X=points, labels=labels, ids=data.ids, **options | more)

    def plot_points() -> Any:
        noise = options.get("noise")
        return report.plot_points(
            data.points, labels, features=names, noise=noise, missing="drop", seed=seed
        )

    plots = {"silhouettes": lambda: report.plot_silhouettes(errors().silhouettes)}
    return Findings(plots | {"points": plot_points}, errors)
