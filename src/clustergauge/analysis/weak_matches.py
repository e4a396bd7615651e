"""Matches of a cluster with a class that most of the cluster's rows do not bear out."""

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import run_starts
from clustergauge.messages import Note
from clustergauge.results.wording import amount
from clustergauge.summaries.contingency import Contingency

_MOST_DESCRIBED = 3


def commonest_cells(table: Contingency) -> Array:
    """For each cluster, the place of its largest cell. Of classes that tie, the first wins."""
    cells = table._cells
    order = np.lexsort((-cells.counts, cells.cluster_of))
    return order[run_starts(cells.cluster_of[order])]


def of_made_clusters(table: Contingency, cells: Array) -> Array:
    """Those of some cells that do not stand for a withheld row."""
    made: Array = cells[table._cells.cluster_of[cells] < table.shape[1] - table._singletons]
    return made


def weak_cells(table: Contingency, matched: Array) -> Array:
    """The matched cells that hold half of their cluster or less, the least share first."""
    cells = table._cells
    shares = cells.counts[matched] / table.cluster_sizes[cells.cluster_of[matched]]
    weak = shares <= 0.5
    return matched[weak][np.argsort(shares[weak], kind="stable")]


def weak_match_notes(table: Contingency, matched: Array) -> list[str]:
    if not len(weak := weak_cells(table, matched)):
        return []
    cells, commonest = table._cells, commonest_cells(table)
    cases, outnumbered = [], False
    for cell in weak[:_MOST_DESCRIBED]:
        cluster = cells.cluster_of[cell]
        shared, size = cells.counts[cell].item(), table.cluster_sizes[cluster].item()
        case = (
            f"cluster {table.clusters[cluster]} is matched with "
            f"{table.classes[cells.class_of[cell]]} on only {amount(shared)} of its "
            f"{amount(size)} {'rows' if table.total == table.n else 'in weight'}"
        )
        if (most := cells.counts[commonest[cluster]].item()) > shared:
            case += (
                f", while {amount(most)} are {table.classes[cells.class_of[commonest[cluster]]]}"
            )
            outnumbered = True
        cases.append(case)
    if len(weak) > len(cases):
        cases.append(f"and {len(weak) - len(cases):,} more")
    note = f"Weak {'match' if len(weak) == 1 else 'matches'}: {'; '.join(cases)}."
    if outnumbered:
        note += " Matching by majority, in cg.match, names each cluster after its commonest class."
    return [Note("weak_matches", note)]
