"""Scores embeddings by how well they mix batches, and ranks them with the biology they keep."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, Unpack

import numpy as np

from clustergauge.analysis.notes import with_prefix
from clustergauge.analysis.plan import Plan
from clustergauge.analysis.scoring import score, score_task
from clustergauge.errors import InputError
from clustergauge.inputs.arrays import require_memory
from clustergauge.inputs.graph import Graph, as_graph
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.metric import Metric, MetricName
from clustergauge.inputs.options import RowOptions, row_options
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.selection import embedding_as_candidate, rows_of_test
from clustergauge.inputs.task import Task, no_rows, require_partition
from clustergauge.measures.neighbors.neighbors import clisi_by_chance, purity_by_chance
from clustergauge.measures.neighbors.summary import BATCHED_NEIGHBORS, NEIGHBORS, with_one_label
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
    LEAST_BIOLOGY,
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
# What an embedding scores if its points know nothing of the labels, given its task and options.
_BY_CHANCE: Mapping[str, Callable[..., float]] = {
    "silhouette": lambda task: 0.0,
    "isolated_labels": lambda task: 0.5,
    "clisi": lambda task, **options: clisi_by_chance(NEIGHBORS.summary_of(task), **options),
    "neighbor_purity": lambda task, **_: purity_by_chance(NEIGHBORS.summary_of(task)),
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
    scale: bool = False,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> Ranking:
    """Rank embeddings of the same cells, as benchmarks of batch integration do.

    `bio_conservation` is the mean of `silhouette`, `isolated_labels`, `clisi` and
    `neighbor_purity`, each scaled so that chance is 0 and the best is 1. `batch_correction` is the
    mean of `ilisi`, `kbet`, `batch_silhouette`, `bras` and `graph_connectivity`, with `kbet`
    tested within each label. Random numbers mix perfectly, so that mean shrinks in proportion once
    `bio_conservation` is under 0.2. Their `total`, at 60 to 40, gives the order. No embedding's
    scores depend on the others.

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
        scale: Whether to give each feature mean 0 and variance 1 first, over the rows scored.
        noise: The label of rows to leave out, such as "unknown".
        threads: The number of threads. It never changes a result.
    """
    distance = Metric.parse(metric, metric_options)
    plan = Plan(
        measures=names_asked(measures, "points"),
        options=options,
        rules=rules,
        metric=distance,
        scale=scale,
        threads=threads,
    )
    _chosen_groups(plan)  # refuses bad measures before any input is read
    if not isinstance(embeddings, Mapping) or not embeddings:
        raise InputError(
            'embeddings must map one or more names to points, as in {"pca": a, "harmony": b}.'
        )
    if labels is None or batches is None:
        raise InputError(
            "Ranking embeddings needs both the labels and ",
            Option("batches"),
            ", since random numbers mix batches best. For the mixing alone, use assess without "
            "labels.",
        )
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
    results, candidates = {}, []
    for name in spaces:
        task = tasks.pop(name)  # frees its neighbours once it is scored
        chosen = choose_measures(names, [task])
        options = {"within_labels": True, **plan.options_of(chosen)}
        found = results[name] = score(task, chosen, replace(plan, options=options, breakdown=False))
        chances = {
            each.name: _BY_CHANCE[each.name](task, **each._own(options))
            for each in chosen
            if each.name in groups[BIOLOGY] and each.name not in found.undefined
        }
        candidates.append(_candidate(name, found, chances, groups))
    _require_same_neighbors(results)
    return _ranking(candidates, results, groups)


def score_batches(rows: Rows, plan: Plan) -> Scores:
    """How well the batches mix in one embedding that has no labels."""
    label_free = BATCHED_NEIGHBORS.defaults
    names = label_free if plan.measures == ["all"] else plan.names(label_free)
    if others := [name for name in names if name not in label_free]:
        raise InputError(
            f"{others[0]} needs labels. Without them, choose from: {', '.join(label_free)}.",
            code="unfit_measure",
        )
    task = plan.task(with_one_label(rows), "points")
    scores = score_task(task, replace(plan, measures=names))
    text = (
        "Without labels, every neighbourhood is compared with the overall mix of batches. So "
        "batches that hold different cell types score low, however well they are corrected."
    )
    return replace(scores, _has_labels=False, notes=[*scores.notes, Note("about_score", text)])


def _require_same_neighbors(results: Mapping[Hashable, Scores]) -> None:
    """The default number of neighbours is cut to what each embedding's `Neighbors` hold."""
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
    all_names = (each for group in _GROUPS.values() for each in group)
    possible = [each for each in all_names if find_measure(each)._input.accepts(task)]
    if not set(names) <= set(possible):
        raise InputError(
            f"The embedding {name!r} holds neighbours, but some measures need the points. Pass ",
            Option("measures", possible),
            ".",
            code="needs_points",
        )
    return task


def _candidate(
    name: Hashable,
    scores: Scores,
    chances: Mapping[str, float],
    groups: Mapping[str, Sequence[str]],
) -> Candidate:
    penalty = scores._withheld.penalty  # the scores include it, so the chance levels must too
    parts = {
        BIOLOGY: [
            max(scores[measure] - penalty * chance, 0) / (1 - chance)
            for measure, chance in chances.items()
            if chance < 1
        ],
        MIXING: [scores[measure] for measure in groups[MIXING] if measure not in scores.undefined],
    }
    means, undefined = {}, dict(scores.undefined)
    for mean, values in parts.items():
        if scores.withheld:  # or an embedding could avoid a measure by leaving out a batch
            values += [0.0] * (len(groups[mean]) - len(values))
        means[mean] = fmean(values) if values else math.nan
        if not values:
            undefined[mean] = undefined[TOTAL] = f"No measure of {mean} has a value."
    if means[BIOLOGY] < LEAST_BIOLOGY:
        means[MIXING] *= means[BIOLOGY] / LEAST_BIOLOGY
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
    candidates: list[Candidate],
    results: Mapping[Hashable, Scores],
    groups: Mapping[str, Sequence[str]],
) -> Ranking:
    candidates.sort(key=lambda each: -np.nan_to_num(each.scores[TOTAL], nan=-1))
    first, winners = results[candidates[0].name], {}
    for measure in candidates[0].scores:
        if scored := [each for each in candidates if measure not in each.undefined]:
            winners[measure] = scored[np.argmax([each.scores[measure] for each in scored])].name
    notes = []
    for name, scores in results.items():
        for note in scores.notes:
            is_common = all(note in other.notes for other in results.values())
            notes.append(note if is_common else with_prefix(f"In {name}: ", note))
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
