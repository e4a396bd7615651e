"""Scores a clustering against reference labels."""

import math
from collections.abc import Iterable
from typing import Any, Unpack

from clustergauge.analysis.plan import Plan
from clustergauge.analysis.scoring import score_task
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.options import RowOptions, row_options
from clustergauge.measures.options import Average
from clustergauge.measures.registry import Options, names_asked
from clustergauge.results.scores import Scores
from clustergauge.summaries.contingency import Contingency


@row_options()
def compare(
    truth: Labels | Contingency,
    pred: Labels = None,
    *,
    measures: str | Iterable[str] | None = None,
    options: Options | None = None,
    average: Average = "arithmetic",
    beta: float = 1.0,
    base: float = math.e,
    weights: Any = None,
    confidence: float | None = None,
    baseline: bool = False,
    seed: int | None = 0,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> Scores:
    """Score a clustering against reference labels. The rows are read once for all measures.

    Either side may be a list, an array, a column, a dict or `Groups`. The default measures follow
    the input: overlapping `Groups`, soft `Memberships` and a `Tree` of predictions have their own.

    Args:
        truth: The reference labels, or a `Contingency` that stands for both labelings.
        pred: The predicted labels. pandas Series, dicts and groups are matched by id, and all
            else by position.
        measures: Names from `list_measures`, or "all". By default, a short list.
        options: Keywords for the measures that have them, such as `{"beta": 2}`.
        average: The mean of the two entropies that `nmi` and `ami` divide by.
        beta: The weight of completeness in `v_measure`.
        base: The base of logarithms: 2 gives bits.
        weights: A weight for each row. A whole weight equals that many copies of the row.
        confidence: The level of the `intervals` to add, such as 0.95.
        baseline: Whether to add what shuffled and trivial labelings score, with p-values.
        seed: The seed of anything random. The same seed gives the same result.
        threads: The number of threads. It never changes a result.

    Examples:
        >>> import clustergauge as cg
        >>> scores = cg.compare(["a", "a", "b", "c"], [0, 0, 1, 1])
        >>> round(scores["ari"], 4)
        0.5714
    """
    plan = Plan(
        measures=names_asked(measures, "reference"),
        options=options,
        variants={"average": average, "beta": beta, "base": base},
        rules=rules,
        confidence=confidence,
        baseline=baseline,
        seed=seed,
        threads=threads,
    )
    return score_task(plan.read("reference", truth, pred, weights), plan)
