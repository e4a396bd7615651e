"""From what an external measure is given to the table that it scores."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from clustergauge.backends.counts import reduce_entries, select_pair
from clustergauge.backends.primitives import no_rows
from clustergauge.errors import InputError
from clustergauge.inputs.backend import backend_of
from clustergauge.inputs.column_names import column_name
from clustergauge.inputs.concatenation import concatenate
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.selection import Policy, Selection, add_counts, select
from clustergauge.inputs.weights import check_weights
from clustergauge.kernels.pool import check_threads
from clustergauge.messages import Option
from clustergauge.summaries.contingency import Contingency


def tabulate(
    truth: Labels, pred: Labels, weights: Any, policy: Policy, threads: int | None
) -> Contingency:
    """The table of two labelings, or the table given, with the policy applied."""
    check_threads(threads)
    check_noise_rule(policy)
    if isinstance(truth, Contingency):
        if pred is not None or weights is not None:
            raise InputError(
                "A table already holds both labelings and their weights: pass it alone."
            )
        table = _apply(policy, truth, threads)
    elif pred is None:
        raise InputError("pred is missing. Pass two labelings, or one Contingency table.")
    elif weights is None and (small := Contingency._of_small(truth, pred, threads)):
        table = _apply(policy, small, threads)
    elif policy.splits_noise and not backend_of(truth, pred, weights) and _fractional(weights):
        table = Contingency._of(select_pair(truth, pred, weights, policy, threads), threads)
    else:
        inputs, plain = (truth, pred, weights), replace(policy, noise=None, truth_noise=None)
        table = reduce_entries(inputs, plain, threads, Contingency._of, Contingency.merge)
        table = _apply(policy, table, threads, inputs)
    if not len(table._cells.counts):
        raise no_rows(table.left_out)
    if isinstance(truth, Contingency):
        table._columns = truth._columns
    elif type(truth) is not np.ndarray or type(pred) is not np.ndarray:
        table._columns = column_name(truth), column_name(pred)
    return table


def check_noise_rule(policy: Policy) -> None:
    if policy.noise_as == "penalize":
        raise InputError(
            Option("noise_as", "penalize"),
            " is a rule for silhouettes, so it needs the points. Against reference labels, ",
            Option("noise_as", "singletons"),
            " keeps every row.",
        )


def tabulate_alone(
    labels: Labels, weights: Any, policy: Policy, threads: int | None
) -> Contingency:
    """The table of one labeling against itself, with its noise treated alike on both sides."""
    labels = list(labels) if isinstance(labels, Iterator) else labels
    cells = tabulate(labels, labels, weights, policy, threads)._as_selection()
    return Contingency._of(replace(cells, truth=cells.labels), threads)


def _fractional(weights: Any) -> bool:
    checked = check_weights(list(weights.values()) if isinstance(weights, Mapping) else weights)
    return checked is not None and not checked.whole


def _noise_rows(noise: Hashable, entries: Selection, _: int | None) -> Selection:
    mask = entries.labels.rows_named(noise)
    return entries.take(np.flatnonzero([] if mask is None else mask))


def _cells_with_noise_apart(table: Contingency, inputs: Any, noise: Hashable) -> Selection:
    """Singletons keep their own fractional weights, which it takes a second pass to fetch."""
    cells = table._as_selection()
    if (mask := cells.labels.rows_named(noise)) is None:
        return cells
    work = partial(_noise_rows, noise)
    rows = reduce_entries(inputs, Policy(missing="drop"), 1, work, concatenate, noise)
    joined = concatenate([cells.take(np.flatnonzero(~mask)), rows])
    return replace(joined, left_out=table.left_out)


def _apply(
    policy: Policy, table: Contingency, threads: int | None, inputs: Any = None
) -> Contingency:
    """Noise is dealt with in the cells, which are far fewer than the rows."""
    if policy.noise is None and policy.truth_noise is None and threads == table._threads:
        return table
    cells = table._as_selection()
    if inputs is not None and policy.splits_noise and not table._whole:
        cells = _cells_with_noise_apart(table, inputs, policy.noise)
    chosen = select(cells.labels, cells.truth, cells.weights, policy)
    chosen.left_out = add_counts(cells.left_out, chosen.left_out)
    return Contingency._of(chosen, threads)
