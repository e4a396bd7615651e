"""Measures of groups that may overlap, and that may leave rows out."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.inputs.groups import Overlapping
from clustergauge.inputs.task import Task
from clustergauge.kernels import Array
from clustergauge.kernels.pool import spans
from clustergauge.measures.decorators import measure, other_form
from clustergauge.measures.groups.summary import PAIRS_AT_ONCE, Intersections, Overlap, has_overlap
from clustergauge.measures.labels.kind import two_labelings
from clustergauge.measures.registry import InputKind, shared

NO_MATCH = -1
_ROUNDING = 1e-14


def _accepts(task: Task) -> bool:
    return all(isinstance(s, Overlapping) or not s._refusal for s in task.shapes)


GROUPS = InputKind(
    name="groups",
    against="reference",
    needs="reference groups or labels",
    defaults=("omega", "overlapping_nmi", "best_match_f1", "bcubed_f1"),
    read=two_labelings,
    accepts=_accepts,
    claims=has_overlap,
    build=Overlap.of,
    describe=lambda task, overlap: overlap._scored,
)


_of_groups = partial(measure, GROUPS, symmetric=True)


@_of_groups(
    bounds=(-1.0, 1.0), adjusted=True, weights="whole", scale="1 is identical and 0 is chance"
)
def omega(overlap: Overlap) -> float:
    """Omega index: agreement on how many groups each pair shares, beyond what chance gives.

        (o - e) / (1 - e)

    o is the share of pairs of rows that are together in equally many groups on both sides, and e
    is what that would be if the sides were unrelated. For partitions this is `ari`. Collins and
    Dent (1988).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.omega([{0, 1, 2}, {2, 3, 4}], [{0, 1, 2}, {3, 4}]), 4)
        0.6154
    """
    pairs = overlap.shared_groups.count_pairs()
    if not (total := sum(pairs.values())):
        raise UndefinedMeasureError("One row makes no pair.")
    in_truth, in_pred = Counter[int](), Counter[int]()
    for (a, b), count in pairs.items():
        in_truth[a] += count
        in_pred[b] += count
    # Both are shares of total², so that they stay exact.
    observed = total * sum(count for (a, b), count in pairs.items() if a == b)
    expected = sum(count * in_pred[a] for a, count in in_truth.items())
    return 1.0 if expected == total**2 else (observed - expected) / (total**2 - expected)


def _zero_note(overlap: Overlap, score: float) -> str:
    def exceeds_chance(pairs: Intersections) -> bool:
        by_chance = (
            overlap.truth.sizes[pairs.truth] / overlap.total * overlap.pred.sizes[pairs.pred]
        )
        return bool((pairs.shared > by_chance * (1 + 1e-9)).any())

    if score > _ROUNDING or not any(map(exceeds_chance, overlap.intersections())):
        return ""
    return "overlapping_nmi is 0, as no two groups are alike enough to count as a match."


@_of_groups(note=_zero_note)
def overlapping_nmi(overlap: Overlap, *, variant: Literal["max", "lfk"] = "max") -> float:
    """Overlapping NMI: how much each group's best match tells about who is in it.

        ½ (H(X) - H(X|Y) + H(Y) - H(Y|X)) / max(H(X), H(Y))

    Each group is a yes or a no for every row. H(X) sums the entropies of one side's groups, and
    H(X|Y) what is left of each, given its best match. Two groups can match only if the rows that
    they agree on carry as much entropy as the rest, so related groups can score 0. For partitions
    this is not `nmi`. McDaid, Greene and Hurley (2011).

    Args:
        variant: "max" is the above. "lfk" is 1 minus the mean share of a group's entropy that is
            left, averaged over both sides: Lancichinetti, Fortunato and Kertész (2009).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.overlapping_nmi([{0, 1, 2}, {2, 3, 4}], [{0, 1, 2}, {3, 4}]), 4)
        0.7163
    """
    sides = overlap.truth.sizes, overlap.pred.sizes
    entropies = [_entropy(sizes, overlap.total) for sizes in sides]
    if overlap.has_same_groups:
        if variant == "lfk" or not any(each.any() for each in entropies):
            return 1.0
        explained = entropies  # exactly
    elif not all(map(len, sides)):
        return 0.0
    else:
        explained = _information_of_best_match(overlap, entropies)
    if variant == "lfk":
        shares = (t / np.where(h > 0, h, 1) for t, h in zip(explained, entropies, strict=True))
        return float(sum(each.mean() for each in shares)) / 2
    return sum(map(math.fsum, explained)) / 2 / max(map(math.fsum, entropies))


def _information_of_best_match(overlap: Overlap, entropies: list[Array]) -> list[Array]:
    """For each group of each side, its greatest mutual information with a group that matches."""
    n, explained = overlap.total, [np.zeros(len(each)) for each in entropies]
    for truth, pred, both in _possible_matches(overlap):
        only_truth, only_pred = overlap.truth.sizes[truth] - both, overlap.pred.sizes[pred] - both
        agreeing = _h(both, n) + _h(n - both - only_truth - only_pred, n)
        differing = _h(only_truth, n) + _h(only_pred, n)
        information = entropies[0][truth] + entropies[1][pred] - agreeing - differing
        matches = (agreeing >= differing - _ROUNDING) & (information > _ROUNDING * agreeing)
        np.maximum.at(explained[0], truth[matches], information[matches])
        np.maximum.at(explained[1], pred[matches], information[matches])
    return explained


def _possible_matches(overlap: Overlap) -> Iterator[Intersections]:
    """Groups that share no row can match too, but only if together they hold half the rows."""
    yield from overlap.intersections()
    for own, other in (overlap.truth, overlap.pred), (overlap.pred, overlap.truth):
        large = np.flatnonzero(own.sizes >= overlap.total / 4)
        for some in spans(len(large), PAIRS_AT_ONCE // len(other.names)):
            groups, apart = np.nonzero(~(own.by_group[large[some]] @ other.members).toarray())
            groups = large[some][groups]
            truth, pred = (groups, apart) if own is overlap.truth else (apart, groups)
            yield Intersections(truth, pred, np.zeros(len(apart), int))


def _entropy(sizes: Array, n: float) -> Array:
    entropy: Array = _h(sizes, n) + _h(n - sizes, n)
    return entropy


def _h(rows: Array, n: float) -> Array:
    # Sums of fractional weights can miss "none" and "all" by rounding.
    share = rows / n
    slack = 0 if rows.dtype.kind == "i" else 1e-12
    terms: Array = -share * np.log2(np.where((slack < share) & (share < 1 - slack), share, 1))
    return terms


class BestMatches(NamedTuple):
    """For each group of one side."""

    partner: Array  # `NO_MATCH` if it shares no row with any group
    shared: Array
    f1: Array

    def improve(self, own: Array, other: Array, both: Array, f1: Array) -> None:
        """Takes each pair that beats its group's match so far. A tie goes to the first group."""
        better = np.flatnonzero(f1 > self.f1[own])
        np.maximum.at(self.f1, own[better], f1[better])
        best = better[f1[better] == self.f1[own[better]]]
        self.partner[own[best]] = other[best]
        np.minimum.at(self.partner, own[best], other[best])
        first = best[other[best] == self.partner[own[best]]]
        self.shared[own[first]] = both[first]


@shared
def best_matches(overlap: Overlap) -> tuple[BestMatches, BestMatches]:
    """Of the reference's groups, and of the prediction's. A tie goes to the first group."""
    sizes = overlap.truth.sizes, overlap.pred.sizes
    of_truth, of_pred = (
        BestMatches(np.full(len(each), NO_MATCH), np.zeros_like(each), np.zeros(len(each)))
        for each in sizes
    )
    for truth, pred, both in overlap.intersections():
        f1 = both / (sizes[0][truth] / 2 + sizes[1][pred] / 2)
        of_truth.improve(truth, pred, both, f1)
        of_pred.improve(pred, truth, both, f1)
    return of_truth, of_pred


@_of_groups(by_cluster=lambda overlap: best_matches(overlap)[1].f1)
def best_match_f1(overlap: Overlap) -> float:
    """Best-match F1: how well each group is matched by some group of the other side.

        ½ (the mean over X of max F1(X, Y) + the mean over Y of max F1(X, Y))

    X is a group of the reference, Y one of the prediction, and F1(X, Y) = 2 |X ∩ Y| / (|X| + |Y|).
    Every group counts alike, whatever its size, and several may have the same match. Yang and
    Leskovec (2013).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.best_match_f1([{0, 1, 2}, {2, 3, 4}], [{0, 1, 2}, {3, 4}]), 4)
        0.9
    """
    sides = best_matches(overlap)
    if not all(len(side.f1) for side in sides):
        raise UndefinedMeasureError("One side has no groups.")
    return float(sum(side.f1.mean() for side in sides)) / 2


@shared
def _bcubed_of_rows(overlap: Overlap) -> Array:
    """Each row's precision and recall; NaN where it is in no group of that side.

    A pair that shares a groups of the reference and b of the prediction has the precision
    min(a, b) / b, and a row has the mean over the rows with b > 0. Amigó et al. (2009).
    """

    def terms(a: Array, b: Array) -> Array:
        return np.array([np.minimum(a, b) / b.clip(1), np.minimum(a, b) / a.clip(1), b > 0, a > 0])

    sums = overlap.shared_groups.sum_by_row(terms)
    is_grouped = np.array([overlap.pred.groups_per_row, overlap.truth.groups_per_row]) > 0
    return np.divide(sums[:2], np.where(is_grouped, sums[2:], np.nan))


def _mean_of_rows(overlap: Overlap, side: int) -> float:
    values = _bcubed_of_rows(overlap)[side]
    if not (known := ~np.isnan(values)).any():
        raise UndefinedMeasureError(f"The {('prediction', 'reference')[side]} has no groups.")
    return float(np.average(values[known], weights=overlap.weights[known]))


def _means_of_groups(overlap: Overlap, side: int) -> Array:
    values, members = _bcubed_of_rows(overlap)[side], overlap.pred.members
    weights = np.where(np.isnan(values), 0, overlap.weights)
    with np.errstate(invalid="ignore"):
        means: Array = (np.nan_to_num(values) * weights) @ members / (weights @ members)
    return means


def _harmonic_mean(precision: Any, recall: Any) -> Any:
    return 2 * precision * recall / np.where(precision + recall == 0, math.inf, precision + recall)


@other_form(
    "bcubed_precision",
    GROUPS,
    by_row=lambda overlap: _bcubed_of_rows(overlap)[0],
    by_cluster=partial(_means_of_groups, side=0),
)
def _extended_precision(overlap: Overlap) -> float:
    return _mean_of_rows(overlap, 0)


@other_form(
    "bcubed_recall",
    GROUPS,
    by_row=lambda overlap: _bcubed_of_rows(overlap)[1],
    by_cluster=partial(_means_of_groups, side=1),
)
def _extended_recall(overlap: Overlap) -> float:
    return _mean_of_rows(overlap, 1)


@other_form(
    "bcubed_f1",
    GROUPS,
    by_row=lambda overlap: _harmonic_mean(*_bcubed_of_rows(overlap)),
    by_cluster=lambda overlap: _harmonic_mean(*(_means_of_groups(overlap, s) for s in (0, 1))),
)
def _extended_f1(overlap: Overlap) -> float:
    return float(_harmonic_mean(_mean_of_rows(overlap, 0), _mean_of_rows(overlap, 1)))
