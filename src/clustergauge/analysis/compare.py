"""Scores a clustering against reference labels."""

import math
from collections.abc import Hashable, Iterable
from typing import Any

from clustergauge.analysis.scoring import Request, score
from clustergauge.inputs.job import Job, TruthSample
from clustergauge.inputs.joining import Unmatched
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.selection import Missing, NoiseAs, Policy
from clustergauge.measures.options import Average, gather_options
from clustergauge.measures.registry import Options, choose_measures, names_asked
from clustergauge.results.scores import Scores
from clustergauge.summaries.contingency import Contingency


def compare(
    truth: Labels | Contingency,
    pred: Labels = None,
    *,
    measures: str | Iterable[str] | None = None,
    options: Options | None = None,
    average: Average = "arithmetic",
    beta: float = 1.0,
    base: float = math.e,
    noise: Hashable = None,
    noise_as: NoiseAs = "drop",
    truth_noise: Hashable = None,
    truth_sample: TruthSample | None = None,
    missing: Missing = "raise",
    unmatched: Unmatched = "raise",
    weights: Any = None,
    confidence: float | None = None,
    baseline: bool = False,
    seed: int | None = 0,
    threads: int | None = None,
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
        noise: The prediction's label for rows that are in no cluster, such as -1.
        noise_as: "drop" leaves those rows out, "singletons" gives each a cluster of its own,
            and "cluster" keeps them together.
        truth_noise: The reference's noise label. Those rows are left out.
        truth_sample: If only some entities are labelled, each of them whole: "uniform" if they
            were drawn with equal chances, or "by_size" if they were found by drawing rows.
        missing: "drop" leaves out rows without a label; by default they are an error.
        unmatched: For an id that one side lacks. "drop" leaves the row out. "singletons" gives a
            reference row that the prediction lacks a cluster of its own, and leaves out the rest.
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
    asked, policy = (
        names_asked(measures, "reference"),
        Policy(noise, noise_as, truth_noise, missing, unmatched),
    )
    job = Job(
        "reference",
        pred,
        truth,
        weights=weights,
        policy=policy,
        threads=threads,
        truth_sample=truth_sample,
    )
    chosen = choose_measures(asked, [job])
    options = gather_options(chosen, options, average=average, beta=beta, base=base)
    request = Request(options=options, confidence=confidence, baseline=baseline, seed=seed)
    return score(job, chosen, request)
