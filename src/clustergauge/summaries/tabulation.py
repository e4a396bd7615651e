"""From what an external measure is given to the table that it scores."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from clustergauge.errors import InputError
from clustergauge.inputs.alignment import refuse_ids_elsewhere
from clustergauge.inputs.backend import place_of
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.selection import Policy, add_counts, select
from clustergauge.inputs.weights import check_weights
from clustergauge.kernels.pool import check_threads
from clustergauge.summaries.blockwise import count_blocks, split_noise
from clustergauge.summaries.contingency import Contingency, select_pair


def tabulate(
    truth: Labels, pred: Labels, weights: Any, policy: Policy, threads: int | None
) -> Contingency:
    """The table of two labelings, or the table given, with the policy applied."""
    check_threads(threads)
    if policy.noise_as == "penalize":
        raise InputError(
            'noise_as="penalize" is a rule for silhouettes, so it needs the points. Against '
            'reference labels, noise_as="singletons" keeps every row.'
        )
    if isinstance(truth, Contingency):
        if pred is not None or weights is not None:
            raise InputError(
                "A table already holds both labelings and their weights: pass it alone."
            )
        table = _apply(policy, truth, threads)
    elif pred is None:
        raise InputError("pred is missing. Pass two labelings, or one Contingency table.")
    elif policy.splits_noise and weights is not None and place_of(truth, pred, weights):
        table = _split_noise_of_blocks(truth, pred, weights, policy, threads)
    elif policy.splits_noise and _fractional(weights):  # each noise row keeps its own weight
        table = Contingency._of(select_pair(truth, pred, weights, policy, threads), threads)
    else:
        counted = Contingency.from_labels(
            truth,
            pred,
            weights=weights,
            missing=policy.missing,
            unmatched=policy.unmatched,
            threads=threads,
        )
        table = _apply(policy, counted, threads)
    if not len(table._cells.counts):
        raise no_rows(table.left_out)
    return table


def tabulate_alone(
    labels: Labels, weights: Any, policy: Policy, threads: int | None
) -> Contingency:
    """The table of one labeling against itself, with its noise treated alike on both sides."""
    labels = list(labels) if isinstance(labels, Iterator) else labels
    cells = tabulate(labels, labels, weights, policy, threads)._as_selection()
    return Contingency._of(replace(cells, truth=cells.labels), threads)


def no_rows(left_out: dict[str, int]) -> InputError:
    reasons = ", ".join(f"{rows:,} for {why.replace('_', ' ')}" for why, rows in left_out.items())
    cause = f"all were left out ({reasons})" if left_out else "the input is empty"
    return InputError(f"There are no rows to score: {cause}.")


def _fractional(weights: Any) -> bool:
    checked = check_weights(list(weights.values()) if isinstance(weights, Mapping) else weights)
    return checked is not None and not checked.whole


def _split_noise_of_blocks(
    truth: Labels, pred: Labels, weights: Any, policy: Policy, threads: int | None
) -> Contingency:
    refuse_ids_elsewhere(policy.unmatched, truth, pred, weights)
    table = count_blocks(truth, pred, weights, policy.missing, threads)
    if table._whole:
        return _apply(policy, table, threads)
    return Contingency._of(split_noise(table, truth, pred, weights, policy), threads)


def _apply(policy: Policy, table: Contingency, threads: int | None) -> Contingency:
    """Noise is dealt with in the cells, which are far fewer than the rows."""
    if policy.noise is None and policy.truth_noise is None and threads == table._threads:
        return table
    cells = table._as_selection()
    chosen = select(cells.labels, cells.truth, cells.weights, policy)
    chosen.left_out = add_counts(cells.left_out, chosen.left_out)
    return Contingency._of(chosen, threads)
