"""Names clusters after classes: one to one, or each by its majority."""

from typing import Any, Unpack

import numpy as np

from clustergauge.analysis.notes import input_notes
from clustergauge.analysis.plan import Plan
from clustergauge.analysis.weak_matches import (
    commonest_cells,
    of_made_clusters,
    weak_cells,
    weak_match_notes,
)
from clustergauge.errors import check_choice
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.options import RowOptions, row_options
from clustergauge.measures.matching import matched_cells
from clustergauge.measures.registry import evaluate, find_measure
from clustergauge.results.matching import MatchBy, Matching
from clustergauge.results.result import row_fields
from clustergauge.summaries.contingency import Contingency
from clustergauge.summaries.tabulation import tabulate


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
    table = tabulate(task)
    cells = of_made_clusters(
        table, commonest_cells(table) if by == "majority" else matched_cells(table)
    )
    cells = cells[np.argsort(-table._cells.counts[cells], kind="stable")]
    if by == "majority":
        accuracy = float(table._cells.counts[cells].sum() / table.total)
    else:
        accuracy = evaluate(find_measure("accuracy"), table, {})
    return Matching(
        _table=table,
        _cells=cells,
        _weak=weak_cells(table, cells),
        accuracy=min(accuracy, 1.0),
        by=by,
        notes=[*input_notes(task.rows, table._scored), *weak_match_notes(table, cells)],
        **row_fields(table._scored),
    )
