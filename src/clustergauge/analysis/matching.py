"""Names clusters after classes, one to one or by majority, and finds the weak matches."""

from typing import Any, Unpack

import numpy as np

from clustergauge.analysis.notes import input_notes
from clustergauge.analysis.plan import Plan
from clustergauge.errors import check_choice
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.options import RowOptions, row_options
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import run_starts
from clustergauge.measures.labels.contingency import Contingency, tabulate
from clustergauge.measures.labels.matching import matched_made_cells, of_made_clusters
from clustergauge.measures.registry import evaluate, find_measure
from clustergauge.messages import Either, Note
from clustergauge.results.matching import MatchBy, Matching
from clustergauge.results.result import row_fields
from clustergauge.results.wording import amount

_MOST_DESCRIBED = 3


@row_options(without=("truth_sample",))
def match(
    truth: Labels | Contingency,
    pred: Labels = None,
    *,
    by: MatchBy = "one_to_one",
    weights: Any = None,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> Matching:
    """Match clusters with classes. `rename` then gives the prediction under the classes' names.

    A cluster is only matched with a class that it shares a row with. A withheld row, such as
    one of noise, is never matched. Options that are not listed here are those of `compare`.

    Args:
        by: "one_to_one" gives a class to one cluster at most, so that the most rows agree: it is
            the matching behind `accuracy`. "majority" names each cluster after its commonest
            class, as `purity` does, and of classes that tie takes the first in sorted order.
    """
    check_choice("by", by, ("one_to_one", "majority"))
    task = Plan(rules=rules, threads=threads).read("reference", truth, pred, weights)
    table, known = tabulate(task), task.rows.reference
    if by == "majority":
        cells = of_made_clusters(table, _commonest_cells(table))
    else:
        cells = matched_made_cells(table)
    cells = cells[np.argsort(-table._cells.counts[cells], kind="stable")]
    if by == "majority":
        accuracy = float(table._cells.counts[cells].sum() / table.total)
    else:
        accuracy = evaluate(find_measure("accuracy"), table, {})
    return Matching(
        _table=table,
        _known_classes=known.names[np.unique(known.codes[known.codes >= 0])],
        _cells=cells,
        _weak=_weak_cells(table, cells),
        accuracy=min(accuracy, 1.0),
        by=by,
        notes=[*input_notes(task.rows, table._scored), *weak_match_notes(table, cells)],
        **row_fields(table._scored),
    )


def _commonest_cells(table: Contingency) -> Array:
    """For each cluster, the place of its largest cell. Of classes that tie, the first wins."""
    cells = table._cells
    order = np.lexsort((-cells.counts, cells.cluster_of))
    return order[run_starts(cells.cluster_of[order])]


def _weak_cells(table: Contingency, matched: Array) -> Array:
    """The matched cells that hold half of their cluster or less, the least share first."""
    cells = table._cells
    shares = cells.counts[matched] / table.cluster_sizes[cells.cluster_of[matched]]
    weak = shares <= 0.5
    return matched[weak][np.argsort(shares[weak], kind="stable")]


def weak_match_notes(table: Contingency, matched: Array) -> list[str]:
    if not len(weak := _weak_cells(table, matched)):
        return []
    cells, commonest = table._cells, _commonest_cells(table)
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
    advice = Either(' cg.match(by="majority") names each cluster after its commonest class.', "")
    return [Note("weak_matches", note, advice if outnumbered else "")]
