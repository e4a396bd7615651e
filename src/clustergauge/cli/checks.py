"""Refuse a mistyped or idle flag at once, rather than after minutes of reading."""

import math
from collections.abc import Set

from clustergauge.cli.options import PointFlags, ShapeFlags, comma_list
from clustergauge.errors import InputError
from clustergauge.inputs.options import RowOptions, refuse_options_of_reference


def check_flags(roles: Set[str], shapes: ShapeFlags, points: PointFlags, rules: RowOptions) -> None:
    _check_points(roles, points)
    _check_shapes(roles, shapes)
    if "truth" not in roles:
        refuse_options_of_reference(rules)
    truth_sample = rules["truth_sample"]
    if roles & {"points", "graph"} and (truth_sample or shapes.overlapping):
        raise InputError(
            f"--{'truth-sample' if truth_sample else 'overlapping'} is for scores against a "
            "reference alone, so it goes with neither points nor --graph."
        )


def _check_points(roles: Set[str], points: PointFlags) -> None:
    metric = points.distance
    if roles >= {"points", "graph"}:
        raise InputError("--graph stands in place of the points. Name only one of them.")
    if "points" not in roles and points != PointFlags():
        advice = "A graph has none." if "graph" in roles else "Name them with --points."
        raise InputError(f"--features, --scale and --metric are for points. {advice}")
    if points.scale and metric.name == "precomputed":
        raise InputError("--scale is for features, not for precomputed distances.")
    if points.scale and metric.takes_categories:
        raise InputError(f"The metric {metric.name} needs no common scale. Leave out --scale.")
    if points.categories and not metric.takes_categories:
        raise InputError("--categories needs a metric that takes them: --metric gower or hamming.")


def _check_shapes(roles: Set[str], shapes: ShapeFlags) -> None:
    if shapes.directed and "graph" not in roles:
        raise InputError("--directed is for a graph. Name one with --graph.")
    if len(comma_list(shapes.pairs)) % 2:
        raise InputError("--pairs names the columns of both ends, as in --pairs left_id,right_id.")
    if shapes.threshold is not None and math.isnan(shapes.threshold):
        raise InputError("--threshold must be a number.")
    if shapes.threshold is not None and shapes.clusters is not None:
        raise InputError("A tree is cut at a --threshold or into --clusters. Pass one of them.")
    if shapes.overlapping and shapes.memberships:
        raise InputError("Pass --overlapping for lists of members, or --memberships for shares.")
    if shapes.tree and shapes.pairs and "graph" not in roles:
        raise InputError("Pass --tree for a linkage matrix, or --pairs for pairs of ids.")
