"""Names clusters after classes: one to one, or each by its majority."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from clustergauge.analysis.notes import input_notes
from clustergauge.analysis.weak_matches import commonest_cells, weak_cells, weak_match_notes
from clustergauge.errors import check_choice
from clustergauge.inputs.joining import Unmatched
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.selection import Missing, Policy
from clustergauge.measures.matching import matched_cells
from clustergauge.measures.registry import evaluate, find_measure
from clustergauge.results.matching import MatchBy, Matching
from clustergauge.summaries.contingency import Contingency
from clustergauge.summaries.tabulation import tabulate


def match(
    truth: Labels | Contingency,
    pred: Labels = None,
    *,
    by: MatchBy = "one_to_one",
    noise: Hashable = None,
    truth_noise: Hashable = None,
    missing: Missing = "raise",
    unmatched: Unmatched = "raise",
    weights: Any = None,
    threads: int | None = None,
) -> Matching:
    """Match clusters with classes. `rename` then gives the prediction under the classes' names.

    A cluster is only matched with a class that it shares a row with. Noise is left out, and never
    matched. Options that are not listed here are those of `compare`.

    Args:
        by: "one_to_one" gives a class to one cluster at most, so that the most rows agree: it is
            the matching behind `accuracy`. "majority" names each cluster after its commonest
            class, as `purity` does, and of classes that tie takes the first in sorted order.
    """
    check_choice("by", by, ("one_to_one", "majority"))
    policy = Policy(noise, "drop", truth_noise, missing, unmatched)
    table = tabulate(truth, pred, weights, policy, threads)
    choose, score = (commonest_cells, "purity") if by == "majority" else (matched_cells, "accuracy")
    cells = choose(table)
    cells = cells[np.argsort(-table._cells.counts[cells], kind="stable")]
    return Matching(
        _table=table,
        _cells=cells,
        _weak=weak_cells(table, cells),
        accuracy=evaluate(find_measure(score), table, {}),
        by=by,
        n=table.n,
        left_out=table.left_out,
        notes=[*input_notes(table._scored, policy), *weak_match_notes(table, cells)],
        _unclustered=table._scored.unclustered(policy),
    )
