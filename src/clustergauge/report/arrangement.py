"""A contingency table put in matched order, and pooled until it is small enough to draw."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from clustergauge.inputs.labels import as_objects
from clustergauge.kernels import Array
from clustergauge.measures.matching import matched_cells
from clustergauge.report.lettering import left_out_note, others, short_names
from clustergauge.summaries.contingency import Contingency

SPARE_CLUSTERS = 3  # shown beside the matched ones, for the parts of split classes


@dataclass(frozen=True)
class Side:
    """The classes or the clusters, in drawing order. A pool, if there is one, comes last."""

    names: list[str]
    labels: list[Any]  # of those that stand alone
    shown: int  # how many stand alone
    indices: Array  # where each of the table's own groups is drawn


@dataclass(frozen=True)
class Arrangement:
    classes: Side
    clusters: Side
    counts: Array  # dense, with classes down
    matched: Array  # of the same shape: whether the cell joins a class with its own cluster
    accuracy: float  # the share in matched cells, pooled ones included
    notes: list[str]


def arrange(table: Contingency, most: int, few: int) -> Arrangement:
    """A side with up to `most` groups is drawn whole. Of a longer one, about `few` stay."""
    cells, matches = table._cells, matched_cells(table)
    classes = _side(table.classes, _classes_to_show(table, matches, most, few))
    clusters = _side(table.clusters, _clusters_to_show(table, matches, classes, most, few))

    down, across = classes.indices[cells.class_of], clusters.indices[cells.cluster_of]
    counts = np.zeros((len(classes.names), len(clusters.names)))
    np.add.at(counts, (down, across), cells.counts)
    matched = np.zeros(counts.shape, bool)
    matched[down[matches], across[matches]] = True
    matched[classes.shown :] = matched[:, clusters.shown :] = False
    accuracy = float(cells.counts[matches].sum() / table.total)
    weights_note = "" if table.total == table.n else "Each row counts by its weight."
    notes = [weights_note, _pooling_note(classes, clusters), left_out_note(table.left_out)]
    return Arrangement(classes, clusters, counts, matched, accuracy, notes)


def _classes_to_show(table: Contingency, matches: Array, most: int, few: int) -> Array:
    """All or the largest. Classes whose rows mostly went to the same cluster stand together."""
    cells, count = table._cells, len(table.classes)
    by_size = np.argsort(-table.class_sizes, kind="stable")
    shown = np.arange(count) if count <= most else by_size[:few]
    largest_first = np.lexsort((-cells.counts, cells.class_of))
    home = cells.cluster_of[largest_first[np.searchsorted(cells.class_of, np.arange(count))]]
    home[cells.class_of[matches]] = cells.cluster_of[matches]
    _, first_there, group = np.unique(home[shown], return_index=True, return_inverse=True)
    return shown[np.argsort(first_there[group], kind="stable")]


def _clusters_to_show(
    table: Contingency, matches: Array, classes: Side, most: int, few: int
) -> Array:
    """Each class's own cluster, followed by the spare ones that hold more of it than of others."""
    cells = table._cells
    down = classes.indices[cells.class_of]
    drawn = np.where(down < classes.shown, cells.counts, 0)
    is_match = np.zeros(len(down), bool)
    is_match[matches] = True
    is_match &= drawn > 0
    # A cluster belongs by its match if that is drawn, and otherwise by its largest drawn cell.
    strongest_first = np.lexsort((-drawn, ~is_match))
    home = strongest_first[np.unique(cells.cluster_of[strongest_first], return_index=True)[1]]
    held = np.bincount(cells.cluster_of, drawn)
    spare = ~is_match[home]
    kept = np.lexsort((-held, spare))
    if len(kept) > most:
        # A few strays from the classes shown do not earn a cluster its own column.
        share_of_class = drawn[home] / table.class_sizes[cells.class_of[home]]
        earned = ~spare | (share_of_class >= 0.1) | (held >= table.cluster_sizes / 2)
        earned[kept[0]] = True
        kept = kept[earned[kept]][: max(few, classes.shown + SPARE_CLUSTERS)]
    return kept[np.lexsort((spare[kept], down[home[kept]]))]


def _side(labels: Array, shown: Array) -> Side:
    indices = np.full(len(labels), len(shown))
    indices[shown] = np.arange(len(shown))
    alone = list(as_objects(labels[shown]))
    names = short_names(alone)
    if pooled := len(labels) - len(shown):
        names.append(others(pooled))
    return Side(names, alone, len(shown), indices)


def _pooling_note(classes: Side, clusters: Side) -> str:
    all_classes, all_clusters = len(classes.indices), len(clusters.indices)
    parts = []
    if classes.shown < all_classes:
        parts.append(f"the {classes.shown} largest of {all_classes:,} classes")
    if clusters.shown < all_clusters:
        parts.append(f"{clusters.shown} of {all_clusters:,} clusters (matches first)")
    return f"Shown: {', and '.join(parts)}. The others are pooled, in grey." if parts else ""
