"""The sums that external measures are made of, and how they behave when labels are shuffled."""

import math
from collections.abc import Callable
from typing import NamedTuple

from clustergauge.inference import effects
from clustergauge.inference.effects import Effects, Side
from clustergauge.measures import information
from clustergauge.measures.registry import evaluate, find_measure
from clustergauge.summaries.contingency import Contingency

Number = Callable[[Contingency], float]


class Sum(NamedTuple):
    value: Number
    effects: Callable[[Contingency], Effects]
    shuffled: Number | None  # its mean over all shuffles, if that has a closed form
    swap: Number  # the most that it can change when two rows swap clusters
    step: Number  # about what it gains when two lone rows come to share a cell


def _of_margin(value: Number, on: Callable[[Contingency], Effects]) -> Sum:
    """A sum that depends on sizes alone, so that no shuffle changes it."""
    return Sum(value, on, value, lambda _: 0.0, lambda _: 0.0)


def _share_of_rows(
    name: str, on: Callable[[Contingency], Effects], swap: int, shuffled: Number | None = None
) -> Sum:
    return Sum(_score(name), on, shuffled, lambda t: swap / t.total, lambda t: 1 / t.total)


def _score(name: str) -> Number:
    return lambda table: evaluate(find_measure(name), table, {})


def _largest_cell(table: Contingency) -> float:
    """The most rows that a cell can hold, in any shuffle."""
    return float(min(table.class_sizes.max(), table.cluster_sizes.max()))


def _shuffled_joint_entropy(table: Contingency) -> float:
    entropies = information.class_entropy(table) + information.cluster_entropy(table)
    return entropies - _score("expected_mi")(table)


def _shuffled_bcubed(table: Contingency, groups: int, joined_pairs: int) -> float:
    """A row agrees with itself, and with each other row of its group as with any other row."""
    return (groups + (table.total - groups) * joined_pairs / table.pairs.total) / table.total


SUMS = {
    "tp": Sum(
        lambda t: t.pairs.tp,
        effects.on_pairs_in_cells,
        shuffled=lambda t: t.pairs.same_class * t.pairs.same_cluster / t.pairs.total,
        swap=lambda t: 2 * (_largest_cell(t) - 1),
        step=lambda _: 1.0,
    ),
    "same_class": _of_margin(
        lambda t: t.pairs.same_class, lambda t: effects.on_pairs(Side(t, True))
    ),
    "same_cluster": _of_margin(
        lambda t: t.pairs.same_cluster, lambda t: effects.on_pairs(Side(t, False))
    ),
    "pairs": _of_margin(lambda t: t.pairs.total, lambda _: Effects(0.0, 0.0)),
    "h_joint": Sum(
        lambda t: information.class_entropy(t) + information.cluster_given_class(t),
        effects.on_joint_entropy,
        shuffled=_shuffled_joint_entropy,
        swap=lambda t: 2 * (1 + math.log(_largest_cell(t))) / t.total,
        step=lambda t: 2 * math.log(2) / t.total,
    ),
    "h_class": _of_margin(information.class_entropy, lambda t: effects.on_entropy(Side(t, True))),
    "h_cluster": _of_margin(
        information.cluster_entropy, lambda t: effects.on_entropy(Side(t, False))
    ),
    "h_shuffled": _of_margin(_shuffled_joint_entropy, effects.on_shuffled_joint_entropy),
    "accuracy": _share_of_rows("accuracy", effects.on_matched_cells, swap=2),
    "purity": _share_of_rows("purity", lambda t: effects.on_largest_cells(Side(t, False)), swap=2),
    "inverse_purity": _share_of_rows(
        "inverse_purity", lambda t: effects.on_largest_cells(Side(t, True)), swap=2
    ),
    "precision": _share_of_rows(
        "bcubed_precision",
        lambda t: effects.on_bcubed(Side(t, False)),
        swap=4,
        shuffled=lambda t: _shuffled_bcubed(t, t.shape[1], t.pairs.same_class),
    ),
    "recall": _share_of_rows(
        "bcubed_recall",
        lambda t: effects.on_bcubed(Side(t, True)),
        swap=4,
        shuffled=lambda t: _shuffled_bcubed(t, t.shape[0], t.pairs.same_cluster),
    ),
}
