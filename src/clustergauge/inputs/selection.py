"""Which rows get scored: the rules for missing labels, noise and zero weights."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from clustergauge.errors import InputError, check_choice
from clustergauge.inputs.joining import Unmatched
from clustergauge.inputs.labels import Labeling
from clustergauge.inputs.scalars import by_value, is_array
from clustergauge.inputs.weights import Weights, count_rows
from clustergauge.kernels import Array
from clustergauge.messages import Option

NoiseAs: TypeAlias = Literal["drop", "singletons", "cluster", "penalize"]
Missing: TypeAlias = Literal["raise", "drop"]
Reasons: TypeAlias = Mapping[str, Array | None]  # masks of the entries to leave out


@dataclass(slots=True)
class Policy:
    noise: Hashable = None
    noise_as: NoiseAs = "drop"
    truth_noise: Hashable = None
    missing: Missing = "raise"
    unmatched: Unmatched = "raise"

    def __post_init__(self) -> None:
        check_choice("noise_as", self.noise_as, ("drop", "singletons", "cluster", "penalize"))
        check_choice("missing", self.missing, ("raise", "drop"))
        check_choice("unmatched", self.unmatched, ("raise", "drop", "singletons"))
        self.noise, self.truth_noise = _one_label(self.noise), _one_label(self.truth_noise)

    @property
    def splits_noise(self) -> bool:
        return self.noise is not None and self.noise_as == "singletons"


def _one_label(label: Any) -> Hashable:
    if label is not None and (is_array(label := by_value(label)) or isinstance(label, list | set)):
        raise InputError(
            Option("noise"), " and ", Option("truth_noise"), " each name one label, not several."
        )
    return label


class InputRows(NamedTuple):
    """The rows of the first input, which positions refer to."""

    size: int = 0
    ids: Any = None  # as an array or a pandas index; those that only other inputs have follow
    index: Any = None  # the pandas index that they begin with, if any


@dataclass(slots=True, eq=False)
class Selection:
    """The entries to score. An entry is a row, or several if its `Weights` say so."""

    labels: Labeling
    truth: Labeling | None
    weights: Weights | None
    positions: Array | None = None  # of each entry in the input; None if nothing moved
    left_out: dict[str, int] = field(default_factory=dict)  # rows, by reason
    noise_rows: int = 0  # rows that had the noise label, whatever became of them
    penalized: float = 0  # the weight of the noise that was left out, but counts as silhouette 0
    inputs: InputRows = field(default_factory=InputRows)
    batches: Labeling | None = None

    @property
    def n(self) -> int:
        return count_rows(self.weights, len(self.labels))

    def take(self, entries: Array) -> "Selection":
        return replace(
            self,
            labels=self.labels.take(entries),
            truth=None if self.truth is None else self.truth.take(entries),
            batches=None if self.batches is None else self.batches.take(entries),
            weights=None if self.weights is None else self.weights.take(entries),
            positions=entries if self.positions is None else self.positions[entries],
        )

    def count_unmatched(self) -> int:
        """The rows that are clusters of their own because the prediction lacks them."""
        mask = self.labels.unmatched_rows()
        return 0 if mask is None else count_rows(self.weights, mask)

    def without(self, reasons: Reasons) -> "Selection":
        entries, left_out = keep_rows(reasons, self.weights)
        if entries is None:
            return self
        return replace(self.take(entries), left_out=add_counts(self.left_out, left_out))


def reasons_to_leave_out(
    gaps: Mapping[tuple[str, str], Array | None],
    truth: Labeling | None,
    weights: Weights | None,
    policy: Policy,
) -> Reasons:
    """All but the prediction's noise. `gaps` holds masks, by an input's role and what it lacks."""
    gaps = {("truth", "missing label"): None if truth is None else truth.missing_rows(), **gaps}
    masks = [check_present(mask, *what, policy) for what, mask in gaps.items() if mask is not None]
    has_noise = truth is not None and policy.truth_noise is not None
    return {
        "missing": np.logical_or.reduce(masks) if masks else None,
        "zero_weight": None if weights is None else weights.values == 0,
        "truth_noise": truth.rows_named(policy.truth_noise) if truth and has_noise else None,
    }


def keep_rows(reasons: Reasons, weights: Weights | None) -> tuple[Array | None, dict[str, int]]:
    """The entries that remain, or None if all do, and the others under their first reason."""
    gone, left_out = None, {}
    for reason, mask in reasons.items():
        if mask is not None and (new := mask if gone is None else mask & ~gone).any():
            left_out[reason], gone = count_rows(weights, new), new if gone is None else new | gone
    return None if gone is None else np.flatnonzero(~gone), left_out


def add_counts(*tallies: Mapping[str, int]) -> dict[str, int]:
    total: dict[str, int] = {}
    for tally in tallies:
        for reason, rows in tally.items():
            if rows:
                total[reason] = total.get(reason, 0) + rows
    return total


def select(
    labels: Labeling,
    truth: Labeling | None,
    weights: Weights | None,
    policy: Policy,
    incomplete_points: Array | None = None,
    batches: Labeling | None = None,
) -> Selection:
    """Apply the policy to one prediction."""
    gaps = {
        ("labels" if truth is None else "pred", "missing label"): labels.missing_rows(),
        ("X", "incomplete row"): incomplete_points,
        ("batches", "missing label"): None if batches is None else batches.missing_rows(),
    }
    chosen = Selection(labels, truth, weights, batches=batches).without(
        reasons_to_leave_out(gaps, truth, weights, policy)
    )
    if policy.noise is None or (noise := chosen.labels.rows_named(policy.noise)) is None:
        return chosen
    chosen.noise_rows = count_rows(chosen.weights, noise)
    if policy.noise_as == "penalize":
        amounts = noise if chosen.weights is None else chosen.weights.values[noise]
        chosen.penalized = amounts.sum().item()
    if policy.noise_as in ("drop", "penalize"):
        return chosen.without({"noise": noise})
    return _split_noise(chosen, noise) if policy.splits_noise else chosen


def check_present(mask: Array, role: str, what: str, policy: Policy) -> Array:
    """Hand back a mask of rows that lack something, if the policy lets them be left out."""
    if policy.missing == "raise":
        count = np.count_nonzero(mask)
        raise InputError(
            f"{role} has {count:,} {what}{'s' if count > 1 else ''}, the first at row "
            f"{mask.argmax()}. Pass ",
            Option("missing", "drop"),
            " to leave those rows out.",
        )
    return mask


def noise_in_any(labelings: Sequence[Labeling], noise: Hashable) -> Array:
    mask = np.zeros(len(labelings[0]), bool)
    for labeling in labelings if noise is not None else ():
        if (rows := labeling.rows_named(noise)) is not None:
            mask |= rows
    return mask


def split_noise_alike(
    labelings: Sequence[Labeling], weights: Weights | None, noise: Hashable
) -> tuple[list[Labeling], Array | None, Weights | None]:
    """Make singletons of the noise in several labelings, which go on sharing their entries.

    Also gives the entry that each new one came from, if any was copied, and the new weights.
    """
    source = None
    if weights is not None and weights.whole and (mask := noise_in_any(labelings, noise)).any():
        source, weights = weights.copied(mask)
    policy = Policy(noise, "singletons")
    return (
        [select(each.take(source), None, None, policy).labels for each in labelings],
        source,
        weights,
    )


def _split_noise(chosen: Selection, noise: Array) -> Selection:
    """Give each noise row a cluster of its own, under the noise label's name."""
    weights = chosen.weights
    if weights is not None and weights.whole:
        source, copies = weights.copied(noise)  # each copy of a noise row stands alone
        chosen, noise = replace(chosen.take(source), weights=copies), noise[source]
    elif weights is not None and weights.rows is not None and (weights.rows[noise] > 1).any():
        raise InputError(
            Option("noise_as", "singletons"),
            " needs each noise row's own weight, and a table of fractional "
            "weights has only their sums. Pass the labels and weights instead of the table.",
        )
    codes, names = chosen.labels.codes.astype(np.int64), chosen.labels.names
    names_of_noise = names[codes[noise]]
    codes[noise] = len(names) + np.arange(len(names_of_noise))
    return replace(
        chosen,
        labels=Labeling(codes, np.concatenate([names, names_of_noise]), True, chosen.labels.origin),
    )
