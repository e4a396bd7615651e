"""What `--plot` and `--html` can show beside a result. Nothing is worked out until asked for."""

import math
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from clustergauge import report
from clustergauge.analysis.explaining import explain
from clustergauge.cli.loaded import Loaded
from clustergauge.cli.options import ShapeFlags
from clustergauge.inputs.ids import without_ids
from clustergauge.report.entity_plots import has_entities
from clustergauge.report.resolution_plot import order_of

_CLASS_PLOTS, _ENTITY_PLOTS = ("contingency", "flow"), ("errors", "sizes")
LABEL_PLOTS = (*_CLASS_PLOTS, *_ENTITY_PLOTS)

Plots = Mapping[str, Callable[[], Any]]


@dataclass(frozen=True)
class Findings:
    plots: Plots = field(default_factory=dict)
    errors: Callable[[], Any] = lambda: None
    off_page: Container[str] = ()  # plots that are drawn only if --plot names them


def label_plots(shapes: ShapeFlags) -> Sequence[str]:
    """They all need one cluster for each row."""
    return () if shapes.overlapping or shapes.is_whole_tree else LABEL_PLOTS


def of_labels(pair: Sequence[Any], options: Mapping[str, Any], ids: Any = None) -> Findings:
    """`pair` holds two labelings, whose rows `ids` name, or one table."""
    if options.get("noise_as") == "penalize":  # from a ranking that has the points too
        options = {**options, "noise_as": "singletons"}
    options = dict(options)
    sample = options.pop("truth_sample", None)
    labelled: dict[str, Any] = options | ({"missing": "drop"} if sample else {})
    plots = {
        "contingency": lambda: report.plot_contingency(*pair, **labelled),
        "flow": lambda: report.plot_flow(*pair, **labelled),
        "errors": lambda: report.plot_errors(*pair, truth_sample=sample, **options),
        "sizes": lambda: report.plot_sizes(*pair, **labelled),
    }
    if sample:  # all else sees only the labelled rows, and would hide the false merges
        return Findings(plots, off_page=(*_CLASS_PLOTS, "sizes"))
    errors = cache(lambda: explain(*pair, ids=ids, **options))
    return Findings(plots, errors, _Unsuited(errors))


@dataclass(frozen=True)
class _Unsuited:
    """The plots that do not suit the labels, which is known only once they are counted."""

    errors: Callable[[], Any]

    def __contains__(self, kind: object) -> bool:
        return kind in (_CLASS_PLOTS if has_entities(self.errors().table) else _ENTITY_PLOTS)


def of_candidates(ranking: Any, data: Loaded, errors: Callable[[], Any]) -> Findings:
    """The page has the tree of resolutions only if the candidates are partitions with an order."""
    order: Any = order_of(ranking)
    shared: dict[str, Any] = {key: data.options.get(key) for key in ("weights", "noise")}
    shared |= {"missing": "drop", "unmatched": data.options.get("unmatched", "raise")}
    named = {name: data.candidates[name] for name in order or data.candidates}
    plots = {"resolutions": lambda: report.plot_resolutions(named, **shared)}
    origins = [without_ids(each).origin for each in named.values()]
    has_tree = order and not any(origin and origin.shape._refusal for origin in origins)
    return Findings(plots, errors, () if has_tree else list(plots))


def point_plots(metric: str, sampled: bool = False) -> list[str]:
    """A sample gives no row its silhouette, and distances or categories give it no coordinates."""
    return ["silhouettes"] * (not sampled) + ["points"] * (metric not in ("precomputed", "gower"))


def has_silhouettes(scores: Mapping[str, float]) -> bool:
    """Whether the rows' silhouettes exist, and cost no more than what was asked for."""
    return not math.isnan(scores.get("silhouette", math.nan))


def of_points(data: Loaded, labels: Any, seed: int = 0, **more: Any) -> Findings:
    options = {name: value for name, value in data.options.items() if name != "truth_noise"}

    @cache
    def errors() -> Any:
        points = data.named_points(more.get("metric", "euclidean"))
        return explain(X=points, labels=labels, ids=data.ids, **options | more)

    def plot_points() -> Any:
        noise = options.get("noise")
        names = data.features if len(data.features) == data.points.shape[1] else None
        return report.plot_points(
            data.points, labels, features=names, noise=noise, missing="drop", seed=seed
        )

    plots = {"silhouettes": lambda: report.plot_silhouettes(errors().silhouettes)}
    return Findings(plots | {"points": plot_points}, errors)
