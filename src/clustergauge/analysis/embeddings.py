"""Ranks embeddings of the same rows, by the biology that they keep and the batches they mix."""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, Unpack

import numpy as np

from clustergauge.analysis.plan import Plan
from clustergauge.analysis.scoring import about, score
from clustergauge.errors import InputError
from clustergauge.inputs.arrays import require_memory
from clustergauge.inputs.graph import Graph, as_graph
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.metric import Metric, MetricName
from clustergauge.inputs.options import RowOptions, row_options
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.selection import embedding_as_candidate, rows_of_test
from clustergauge.inputs.task import Task, no_rows, require_partition
from clustergauge.measures.registry import (
    DEFAULTS,
    Options,
    choose_measures,
    find_measure,
    names_asked,
)
from clustergauge.messages import Note, Option
from clustergauge.results.ranking import (
    BIOLOGY,
    MIXING,
    SHARES,
    TOTAL,
    Candidate,
    EmbeddingRanking,
    Ranking,
)
from clustergauge.results.scores import Scores

_GROUPS = {
    BIOLOGY: ("silhouette", "isolated_labels", "clisi", "neighbor_purity"),
    MIXING: ("ilisi", "kbet", "batch_silhouette", "bras", "graph_connectivity"),
}


@row_options(without=("truth_sample",))
def rank_embeddings(
    embeddings: Mapping[Any, Any],
    labels: Labels,
    *,
    batches: Labels,
    measures: str | Iterable[str] | None = None,
    options: Options | None = None,
    metric: MetricName = "euclidean",
    metric_options: Mapping[str, Any] | None = None,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> Ranking:
    """Rank embeddings of the same cells, as benchmarks of batch integration do.

    `bio_conservation` is the mean of `silhouette`, `isolated_labels`, `clisi` and
    `neighbor_purity`. `batch_correction` is the mean of `ilisi`, `kbet`, `batch_silhouette`, `bras`
    and `graph_connectivity`. Each measure is first scaled from its own range to that of 0 to 1, so
    no embedding's scores depend on the others. Their `total`, at 60 to 40, gives the order.

    Args:
        embeddings: A mapping from names to points, which may differ in their number of columns.
            Those with ids are joined by id. A row that one lacks counts against it alone.
        labels: Each row's known label, such as its cell type.
        batches: Each row's batch, such as its donor.
        measures: Those of the nine to use, at least one for each mean. An embedding may be
            `Neighbors` if these need nothing else.
        options: `neighbors` and `perplexity`, for the measures that have them.
        metric: As for `assess`. `bras` always takes the cosine distance.
        metric_options: Keyword arguments for the metric.
        noise: The label of rows to leave out, such as "unknown".
        threads: The number of threads. It never changes a result.
    """
    distance = Metric.parse(metric, metric_options)
    plan = Plan(
        measures=names_asked(measures, "points"),
        options=options,
        rules=rules,
        metric=distance,
        threads=threads,
    )
    _chosen_groups(plan)
    if not isinstance(embeddings, Mapping) or not embeddings:
        raise InputError(
            'embeddings must map one or more names to points, as in {"pca": a, "harmony": b}.'
        )
    if labels is None or batches is None:
        raise InputError("Ranking embeddings needs both the labels and ", Option("batches"), ".")
    require_memory("The labels and the batches", labels, batches)
    labels, batches = (
        list(each) if isinstance(each, Iterator) else each for each in (labels, batches)
    )
    return rank_spaces(
        {name: _read(name, X, labels, batches, plan) for name, X in embeddings.items()}, plan
    )


def rank_spaces(spaces: Mapping[Hashable, Rows], plan: Plan) -> Ranking:
    """From the rows of each embedding, whose one candidate is the known labels."""
    groups = _chosen_groups(plan)
    names = [name for group in groups.values() for name in group]
    tasks = {name: _task(name, rows, names, plan) for name, rows in spaces.items()}
    results = {}
    for name in spaces:
        task = tasks.pop(name)  # so that its neighbours go once it is scored
        chosen = choose_measures(names, [task])
        results[name] = score(
            task, chosen, replace(plan, options=plan.options_of(chosen), breakdown=False)
        )
    _require_same_neighbors(results)
    return _ranking(results, groups)


def _require_same_neighbors(results: Mapping[Hashable, Scores]) -> None:
    """A default falls to the number of neighbours that an embedding was given with."""
    for measure in next(iter(results.values())):
        counts = {each.variants.get(measure, {}).get("neighbors", 0) for each in results.values()}
        if len(counts) > 1:
            raise InputError(
                f"The embeddings have different numbers of neighbours for {measure}. Pass ",
                Option("options", {"neighbors": min(counts)}),
                ", or more neighbours for all.",
                code="too_few_neighbors",
            )


def _chosen_groups(plan: Plan) -> Mapping[str, Sequence[str]]:
    if (asked := plan.measures) is None or asked[0] in ("all", DEFAULTS):
        return _GROUPS
    groups = {mean: [name for name in own if name in asked] for mean, own in _GROUPS.items()}
    if not all(groups.values()) or sum(map(len, groups.values())) < len(asked):
        choices = " and one or more of ".join(", ".join(own) for own in _GROUPS.values())
        raise InputError(Option("measures"), f" must name one or more of {choices}, and no other.")
    return groups


def _read(name: Hashable, X: Any, labels: Labels, batches: Labels, plan: Plan) -> Rows:
    try:
        require_memory("The points", X)
        if X is None or isinstance(as_graph(X), Graph):
            raise InputError(f"Pass its points or their Neighbors, not {type(X).__name__}.")
        return plan.line_up({"labels": labels}, X=X, batches=batches)
    except InputError as error:
        raise error._prefixed(f"In the embedding {name!r}: ") from None


def _task(name: Hashable, rows: Rows, names: Sequence[str], plan: Plan) -> Task:
    require_partition(rows.labels, "labels")
    try:
        task = plan.task(embedding_as_candidate(rows), "points")
        test = rows_of_test(task.rows)
    except InputError as error:
        raise error._prefixed(f"In the embedding {name!r}: ") from None
    if not len(test):
        raise no_rows(test.left_out)
    for role, each in {"labels": test.reference, "batches": test.batches}.items():
        if each is not None and len(each.compact().names) < 2:
            raise InputError(f"All rows have the same value in {role}. This needs at least two.")
    everyone = (each for group in _GROUPS.values() for each in group)
    served = [each for each in everyone if find_measure(each)._input.accepts(task)]
    if not set(names) <= set(served):
        raise InputError(
            f"The embedding {name!r} holds neighbours, but some measures need the points. Pass ",
            Option("measures", served),
            ".",
            code="needs_points",
        )
    return task


def _candidate(name: Hashable, scores: Scores, groups: Mapping[str, Sequence[str]]) -> Candidate:
    def scaled(measure: str) -> float:
        low, high = find_measure(measure).bounds
        return (scores[measure] - low) / (high - low)

    means, undefined = {}, dict(scores.undefined)
    for mean, own in groups.items():
        values = [scaled(measure) for measure in own if measure not in scores.undefined]
        if scores.withheld:  # or leaving out a batch would be a way round the measures of batches
            values += [0.0] * (len(own) - len(values))
        means[mean] = fmean(values) if values else math.nan
        if not values:
            undefined[mean] = undefined[TOTAL] = f"No measure of {mean} has a value."
    total = math.fsum(SHARES[mean] * value for mean, value in means.items())
    return Candidate(
        name=name,
        scores={TOTAL: total, **means, **scores},
        n=scores.n,
        clusters=scores.clusters,
        _withheld=scores._withheld,
        undefined=undefined,
    )


def _ranking(
    results: Mapping[Hashable, Scores],
    groups: Mapping[str, Sequence[str]],
) -> Ranking:
    candidates = [_candidate(name, scores, groups) for name, scores in results.items()]
    candidates.sort(key=lambda each: -np.nan_to_num(each.scores[TOTAL], nan=-1))
    first, winners = results[candidates[0].name], {}
    for measure in candidates[0].scores:
        if scored := [each for each in candidates if measure not in each.undefined]:
            winners[measure] = scored[np.argmax([each.scores[measure] for each in scored])].name
    notes = []
    for name, scores in results.items():
        for note in scores.notes:
            is_common = all(note in other.notes for other in results.values())
            notes.append(note if is_common else about(f"In {name}: ", note))
    if any(scores.undefined for scores in results.values()):
        notes.append(
            Note(
                "undefined",
                "A measure that has no value is left out of its mean, or counts as 0 if the "
                "embedding lacks rows.",
            )
        )
    return EmbeddingRanking(
        candidates=candidates,
        by=TOTAL,
        better="higher",
        against="points",
        winners=winners,
        confidence=0.95,
        variants=first.variants,
        **first._fields("n", "left_out", "_withheld"),
        notes=list(dict.fromkeys(notes)),
        _groups=groups,
    )
