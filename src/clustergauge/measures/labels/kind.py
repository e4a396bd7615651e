"""Two labelings as a kind of input, and the decorator that registers a measure of their table."""

from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from clustergauge.backends.reading import read_task
from clustergauge.errors import InputError
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.options import RowOptions, row_options
from clustergauge.inputs.task import Task
from clustergauge.measures.decorators import measure
from clustergauge.measures.labels.contingency import Contingency, tabulate
from clustergauge.measures.labels.uncertainty import (
    cell_of,
    paired_influence,
    shuffled_tables,
    table_influence,
)
from clustergauge.measures.registry import InputKind, Measure
from clustergauge.measures.summary import STRAYS, Nesting, RowIndex, ScoredRows, Units, are_entities

_LEAST_MEAN_SIZE, _MOST_NESTED = 5, 10_000


@row_options(infer_noise=False)
def two_labelings(
    truth: Labels | Contingency,
    pred: Labels = None,
    *,
    weights: Any = None,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> Task:
    """The arguments of an external measure.

    Args:
        truth: The reference labels, or a `Contingency` that stands for both labelings.
        pred: The predicted labels. pandas Series, dicts and groups are matched by id, and all
            else by position.
        weights: A weight for each row. A whole weight equals that many copies of the row.
        threads: The number of threads. It never changes a result.
    """
    return read_task("reference", truth, pred, rules, weights=weights, threads=threads)


def _describe(task: Task, table: Contingency) -> ScoredRows:
    locate = None if task.rows.is_grouped else partial(_locate, task, table)
    rows = table._scored
    if table._whole and are_entities(table.n, table.shape[0], rows.cluster_count):
        rows = replace(rows, pair_scores=pair_scores(table))
    elif not rows.identical:
        rows = replace(rows, nesting=_nesting(table, rows.cluster_count))
    return replace(rows, units=Units(table._cells.cluster_of, table._cells.counts, locate))


def _nesting(table: Contingency, clusters: int) -> Nesting | None:
    """Tiny groups lie within others by chance, and any group lies within a single one."""
    classes, cells = table.shape[0], table._cells
    fewer, more = sorted((classes, clusters))
    if not 1 < fewer < more <= min(table.n / _LEAST_MEAN_SIZE, _MOST_NESTED):
        return None
    if 2 * more * cells.counts.max().item() < table.total:  # each part has one cell inside at most
        return None
    is_finer = clusters > classes
    parts, wholes = (cells.cluster_of, cells.class_of)[:: 1 if is_finer else -1]
    is_inside = 2 * cells.counts > np.bincount(parts, cells.counts)[parts]
    is_inside &= cells.cluster_of < clusters  # a withheld row lies within nothing
    strays = np.bincount(wholes, cells.counts * ~is_inside)[:fewer]
    if (strays > STRAYS * np.bincount(wholes, cells.counts)[:fewer]).any():
        return None
    if cells.counts[~is_inside].sum() > STRAYS * table.total:
        return None
    return Nesting(is_finer, bool(is_inside.all()))


def pair_scores(table: Contingency) -> dict[str, float]:
    """Pair precision and recall, where defined. A report on entities leads with them."""
    pairs = table.pairs
    wholes = {"pair_precision": pairs.same_cluster, "pair_recall": pairs.same_class}
    return {name: pairs.tp / whole for name, whole in wholes.items() if whole}


def _locate(task: Task, table: Contingency) -> RowIndex:
    """Counting keeps no trace of single rows, so they are selected again."""
    changed = InputError("The labels have changed since they were scored. Score them again.")
    for each in task.sides.values():  # their codes may be the user's own array
        if each.codes.max() >= len(each.names) or (each.complete and each.codes.min() < 0):
            raise changed
    chosen = task.select().compact()
    truth, pred, again = chosen.reference, chosen.labels, Contingency._of(chosen, task.threads)
    # The two may number their singletons of noise in another order, but only within a class.
    same = (
        np.array_equal(a, b)
        for a, b in ((again.classes, table.classes), (again._cells.class_of, table._cells.class_of))
    )
    if not (all(same) and np.allclose(again._cells.counts, table._cells.counts, 1e-9, 0)):
        raise changed
    return RowIndex.of(chosen, cell_of(again, truth, pred))


def _by_convention(measure: Measure, table: Contingency) -> float | None:
    """Identical partitions get a full score, even where the formula is 0/0."""
    is_similarity = measure.bounds[1] == 1 and measure.better == "higher"
    return 1.0 if is_similarity and measure._traits.by_convention and table._identical else None


LABELINGS = InputKind(
    name="external",
    against="reference",
    needs="reference labels",
    defaults=("ari", "ami", "nmi", "homogeneity", "completeness", "fmi"),
    read=two_labelings,
    accepts=lambda task: task.has_partitions,
    build=tabulate,
    shortcut=Contingency._of_small,
    describe=_describe,
    convention=_by_convention,
    influence=table_influence,
    paired=paired_influence,
    shuffles=shuffled_tables,
)


external = partial(measure, LABELINGS)
"""Register a function of a table, with the facts that `measure` takes."""
