"""Explanations in words and short tables. Labels and ids go in as text, never as numbers."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from clustergauge.analysis.explaining.matches import UNMATCHED, partners_of
from clustergauge.measures.registry import find_measure
from clustergauge.results.display import Display, Grid
from clustergauge.results.records import Records
from clustergauge.results.wording import (
    amount,
    feature_fact,
    headline,
    read_fit,
    row_facts,
    same_partition,
)
from clustergauge.summaries.contingency import Contingency

if TYPE_CHECKING:
    from clustergauge.results.explanation import Explanation
    from clustergauge.results.points_explanation import PointsExplanation

_MOST_PARTS = 4
_LARGEST_MATRIX = 12
_NAMES = ("id", "label", "cluster", "truth", "pred", "expected", "first", "second", "neighbour")


def summarise_labels(found: "Explanation") -> Display:
    top, (classes, clusters) = found._top, found.table.shape
    tables = [
        _first("Classes, worst first", found.classes, top, label="class"),
        _matched_table(found.table),
        _first("Split classes", found.splits, top, label="class", parts="clusters"),
        _first("Merging clusters", found.merges, top, label="cluster", parts="classes"),
        _first("Rows that moved", found.moved, top),
    ]
    if len(found.disputed or ()) <= top:
        tables.append(_first("Pairs in dispute", found.disputed, top))
    facts = row_facts(found.n, found.left_out, found.coverage)
    facts.append(("Classes", _how_many(classes, top, "worst")))
    facts.append(("Clusters", f"{clusters:,}"))
    if pairs := found.pairs:
        counts = f"{pairs.tp:,} kept together, {pairs.fn:,} split (FN), {pairs.fp:,} merged (FP)"
        facts.append(("Pairs", counts))
    shown = [table for table in tables if table.rows]
    reading = _headline(found, _read_labels(found))
    return Display("How the clusters differ", reading, shown, facts, found.notes)


def summarise_points(found: "PointsExplanation") -> Display:
    tables = [
        _first("Clusters, weakest first", found.clusters, found._top, label="cluster"),
        _first("Rows with a negative silhouette", found.misplaced, found._top, label="cluster"),
    ]
    weakest = found.clusters[0]
    reading = _headline(
        found,
        read_fit(find_measure("silhouette"), found.silhouettes.mean, found.silhouettes._misplaced),
        f"Cluster {weakest.label} is the weakest, at {weakest.silhouette:.3f}, and cluster "
        f"{weakest.neighbour} is its nearest.",
    )
    facts = row_facts(found.n, found.left_out, found.coverage)
    facts += [("Clusters", _how_many(len(found.clusters), found._top, "weakest"))]
    facts.append(("Metric", found.metric))
    if found.features:
        facts.append(feature_fact(found.features))
    shown = [table for table in tables if table.rows]
    return Display("Where the clusters are weak", reading, shown, facts, found.notes)


def _headline(found: "Explanation | PointsExplanation", *sentences: str) -> str:
    unclustered = found._unclustered
    return headline(*sentences, n=found.n, left_out=found.left_out, unclustered=unclustered)


def _read_labels(found: "Explanation") -> str:
    if not found.n_moved:
        return f"{same_partition(not found.left_out)}: nothing is split and nothing is merged."
    split = _counted(len(found.splits), "class is", "classes are")
    merging = _counted(len(found.merges), "cluster merges", "clusters merge")
    faults = [(each, f"the split of {each.label}") for each in found.splits[:1]]
    faults += [(each, f"the merge in cluster {each.label}") for each in found.merges[:1]]
    fault, name = max(faults, key=lambda named: named[0].pairs)
    return (
        f"{found.n_moved:,} of {found.n:,} rows {'lies' if found.n_moved == 1 else 'lie'} outside "
        f"the cluster that matches their class. {split} split, and {merging} several classes. "
        f"The costliest error is {name}: {_counted(fault.pairs, 'pair', 'pairs')} of rows."
    )


def _how_many(total: int, top: int, first: str) -> str:
    return f"{total:,}" + (f"; the first table holds the {top:,} {first}" if top < total else "")


def _counted(count: float, one: str, many: str) -> str:
    return f"{amount(count)} {one if count == 1 else many}"


def _first(title: str, records: Records[Any] | None, top: int, **headings: str) -> Grid:
    if not records:
        return Grid(title, (), ())
    rows = records[:top]
    fields = rows[0]._fields
    if len(rows) < len(records):
        title += f" ({len(rows):,} of {len(records):,})"
    writers: dict[str, Callable[[Any], Any]] = {**dict.fromkeys(_NAMES, _name), "parts": _parts}
    cells = [
        [writers[key](value) if key in writers else value for key, value in row._asdict().items()]
        for row in rows
    ]
    return Grid(title, [headings.get(key, key.replace("_", " ")) for key in fields], cells)


def _name(label: Any) -> str:
    return "(none)" if label is None else str(label)


def _parts(parts: Sequence[tuple[Any, float]]) -> str:
    words = [f"{label} ({amount(size)})" for label, size in parts[:_MOST_PARTS]]
    more = len(parts) - len(words)
    return ", ".join(words) + (f" and {more:,} more" if more else "")


def _matched_table(table: Contingency) -> Grid:
    """Clusters stand in the order of their classes, so that matches run down the diagonal."""
    title = "Matched table: classes down, clusters across"
    if max(table.shape) > _LARGEST_MATRIX:
        return Grid(title, (), ())
    partners = partners_of(table)
    down = np.argsort(partners == UNMATCHED, kind="stable")
    matched = partners[partners != UNMATCHED]
    across = np.append(matched, np.setdiff1d(np.arange(table.shape[1]), matched))
    counts = table.to_numpy()[np.ix_(down, across)].tolist()
    rows = [(str(name), *row) for name, row in zip(table.classes[down], counts, strict=True)]
    return Grid(title, ["class", *map(str, table.clusters[across])], rows)
