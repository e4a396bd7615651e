"""Each external measure as a smooth function of a few sums, and its slopes in them.

Scores never come from here: `measures` has forms that keep every digit. A formula's arguments
name entries of `SUMS`, and then the measure's options.
"""

import inspect
import math
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from clustergauge.inference.sums import SUMS
from clustergauge.measures.registry import Measure
from clustergauge.summaries.contingency import Contingency

Formula = Callable[..., complex]

_TINY = 1e-40


def _beyond(score: complex, chance: complex, best: complex) -> complex:
    return (score - chance) / (best - chance)


def _mean(first: complex, second: complex, average: str) -> complex:
    low, high = sorted((first, second), key=lambda value: value.real)
    means = {"arithmetic": (low + high) / 2, "geometric": (low * high) ** 0.5}
    return {**means, "min": low, "max": high}[average]


# Shuffles move these in proportion to one sum, so their chance level follows from that sum's.
LINEAR: dict[str, Formula] = {
    "rand": lambda tp, same_class, same_cluster, pairs: (
        1 - (same_class + same_cluster - 2 * tp) / pairs
    ),
    "ari": lambda tp, same_class, same_cluster, pairs: _beyond(
        tp, same_class * same_cluster / pairs, (same_class + same_cluster) / 2
    ),
    "pair_precision": lambda tp, same_cluster: tp / same_cluster,
    "pair_recall": lambda tp, same_class: tp / same_class,
    "fmi": lambda tp, same_class, same_cluster: tp / (same_class * same_cluster) ** 0.5,
    "pair_f1": lambda tp, same_class, same_cluster: 2 * tp / (same_class + same_cluster),
    "pair_correlation": lambda tp, same_class, same_cluster, pairs: (
        (tp * pairs - same_class * same_cluster)
        / (same_class * same_cluster * (pairs - same_class) * (pairs - same_cluster)) ** 0.5
    ),
    "adjusted_fmi": lambda tp, same_class, same_cluster, pairs: _beyond(
        tp, same_class * same_cluster / pairs, (same_class * same_cluster) ** 0.5
    ),
    "adjusted_wallace": lambda tp, same_class, same_cluster, pairs: _beyond(
        tp, same_class * same_cluster / pairs, same_class
    ),
    "entropy": lambda h_class, base: h_class / math.log(base),
    "conditional_entropy": lambda h_joint, h_cluster, base: (h_joint - h_cluster) / math.log(base),
    "mi": lambda h_joint, h_class, h_cluster, base: (
        (h_class + h_cluster - h_joint) / math.log(base)
    ),
    "expected_mi": lambda h_shuffled, h_class, h_cluster, base: (
        (h_class + h_cluster - h_shuffled) / math.log(base)
    ),
    "vi": lambda h_joint, h_class, h_cluster, base: (
        (2 * h_joint - h_class - h_cluster) / math.log(base)
    ),
    "nmi": lambda h_joint, h_class, h_cluster, average: (
        (h_class + h_cluster - h_joint) / _mean(h_class, h_cluster, average)
    ),
    "ami": lambda h_joint, h_class, h_cluster, h_shuffled, average: _beyond(
        h_class + h_cluster - h_joint,
        h_class + h_cluster - h_shuffled,
        _mean(h_class, h_cluster, average),
    ),
    "homogeneity": lambda h_joint, h_class, h_cluster: 1 - (h_joint - h_cluster) / h_class,
    "completeness": lambda h_joint, h_class, h_cluster: 1 - (h_joint - h_class) / h_cluster,
    "v_measure": lambda h_joint, h_class, h_cluster, beta: (
        (1 + beta) * (h_class + h_cluster - h_joint) / (h_class + beta * h_cluster)
    ),
    "accuracy": lambda accuracy: accuracy,
    "purity": lambda purity: purity,
    "inverse_purity": lambda inverse_purity: inverse_purity,
    "bcubed_precision": lambda precision: precision,
    "bcubed_recall": lambda recall: recall,
}

FORMULAS: dict[str, Formula] = LINEAR | {
    "pair_jaccard": lambda tp, same_class, same_cluster: tp / (same_class + same_cluster - tp),
    "normalized_vi": lambda h_joint, h_class, h_cluster: 2 - (h_class + h_cluster) / h_joint,
    "bcubed_f1": lambda precision, recall: 2 * precision * recall / (precision + recall),
}


@cache
def sums_in(name: str) -> list[str]:
    return [
        argument for argument in inspect.signature(FORMULAS[name]).parameters if argument in SUMS
    ]


def apply_formula(
    measure: Measure, sums: Mapping[str, complex], options: Mapping[str, Any]
) -> complex:
    own_options = {name: options.get(name, default) for name, default in measure.options.items()}
    return FORMULAS[measure.name](**sums, **own_options)


def derivatives(
    measure: Measure, table: Contingency, options: Mapping[str, Any], step: Mapping[str, float]
) -> tuple[float, float]:
    """The measure's first and second derivative along a small step in its sums.

    The step is imaginary, so the first loses no digits, and no denominator can pass through 0.
    """
    sums = {name: float(SUMS[name].value(table)) for name in sums_in(measure.name)}
    moved = {name: complex(value, step.get(name, 0.0)) for name, value in sums.items()}
    change = apply_formula(measure, moved, options) - apply_formula(measure, sums, options)
    return change.imag, -2 * change.real


def slopes(measure: Measure, table: Contingency, options: Mapping[str, Any]) -> dict[str, float]:
    """The measure's derivative in each of its sums; none if it is 0/0, and set by convention."""
    if measure.name == "ami" and min(table.shape) == table.total:  # 0/0, but for rounding
        return {}
    try:
        return {
            name: derivatives(measure, table, options, {name: _TINY})[0] / _TINY
            for name in sums_in(measure.name)
        }
    except ZeroDivisionError:
        return {}
