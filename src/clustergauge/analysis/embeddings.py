"""Ranks embeddings of the same rows, by the biology that they keep and the batches they mix."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from clustergauge.analysis.scoring import Request, score
from clustergauge.backends.primitives import no_rows
from clustergauge.errors import InputError, check_choice
from clustergauge.inputs.alignment import Aligned, is_shape, line_up, take_points
from clustergauge.inputs.graph import as_graph
from clustergauge.inputs.ids import without_ids
from clustergauge.inputs.job import Job
from clustergauge.inputs.joining import Unmatched, join, keys_of
from clustergauge.inputs.labels import Labeling, Labels, encode
from clustergauge.inputs.metric import Metric, MetricName
from clustergauge.inputs.selection import (
    Missing,
    Policy,
    add_counts,
    keep_rows,
    reasons_to_leave_out,
)
from clustergauge.inputs.shapes import read_shapes
from clustergauge.kernels import Array
from clustergauge.kernels.pool import check_threads
from clustergauge.measures.options import gather_options
from clustergauge.measures.registry import Options, choose_measures, find_measure, names_asked
from clustergauge.messages import Message, Option
from clustergauge.results.candidate import Candidate
from clustergauge.results.context import coverage_of
from clustergauge.results.embedding_ranking import (
    BIOLOGY,
    MIXING,
    SHARES,
    TOTAL,
    EmbeddingRanking,
)
from clustergauge.results.ranking import Ranking
from clustergauge.results.scores import Scores
from clustergauge.summaries.neighbors import Neighbors, refuse_elsewhere

_GROUPS = {
    BIOLOGY: ("silhouette", "isolated_labels", "clisi", "neighbor_purity"),
    MIXING: ("ilisi", "kbet", "batch_silhouette", "bras", "graph_connectivity"),
}


class _CommonRows(NamedTuple):
    labels: Labeling
    batches: Labeling
    rows: dict[Hashable, Array]  # each embedding's own number for each of them
    left_out: dict[str, int]


def rank_embeddings(
    embeddings: Mapping[Any, Any],
    labels: Labels,
    *,
    batches: Labels,
    measures: str | Iterable[str] | None = None,
    options: Options | None = None,
    metric: MetricName = "euclidean",
    metric_options: Mapping[str, Any] | None = None,
    noise: Hashable = None,
    missing: Missing = "raise",
    unmatched: Unmatched = "raise",
    threads: int | None = None,
) -> Ranking:
    """Rank embeddings of the same cells, as benchmarks of batch integration do.

    `bio_conservation` is the mean of `silhouette`, `isolated_labels`, `clisi` and
    `neighbor_purity`. `batch_correction` is the mean of `ilisi`, `kbet`, `batch_silhouette`, `bras`
    and `graph_connectivity`. Each measure is first scaled from its own range to that of 0 to 1, so
    no embedding's scores depend on the others. Their `total`, at 60 to 40, gives the order.

    Args:
        embeddings: A mapping from names to points, which may differ in their number of columns.
            Those with ids are joined by id, and all are scored on the same rows.
        labels: Each row's known label, such as its cell type.
        batches: Each row's batch, such as its donor.
        measures: Those of the nine to use, at least one for each mean. An embedding may be
            `Neighbors` if these need nothing else.
        options: `neighbors` and `perplexity`, for the measures that have them.
        metric: As for `assess`. `bras` always takes the cosine distance.
        metric_options: Keyword arguments for the metric.
        noise: The label of rows to leave out, such as "unknown".
        missing: "drop" leaves out, for all, a row that lacks a label, a batch or any feature.
        unmatched: "drop" leaves out, for all, an id that some input lacks.
        threads: The number of threads. It never changes a result.
    """
    check_choice("unmatched", unmatched, ("raise", "drop"))
    check_threads(threads)
    policy = Policy(noise, missing=missing, unmatched=unmatched)
    distance, groups = Metric.parse(metric, metric_options), _chosen_groups(measures)
    read = _read(embeddings, distance, threads)
    common = _common_rows(read, labels, batches, policy)
    names = [name for group in groups.values() for name in group]
    jobs = {name: _job(each, name, common, distance, threads) for name, each in read.items()}
    _refuse_neighbors(jobs, names)
    results = {}
    for name in read:
        job = jobs.pop(name)  # so that its neighbours go once it is scored
        chosen = choose_measures(names, [job])
        request = Request(options=gather_options(chosen, options), breakdown=False)
        results[name] = score(job, chosen, request)
    return _ranking(results, groups, common.left_out, noise)


def _chosen_groups(measures: str | Iterable[str] | None) -> Mapping[str, Sequence[str]]:
    asked = names_asked(measures, "points")
    if asked is None or asked == ["all"]:
        return _GROUPS
    groups = {mean: [name for name in own if name in asked] for mean, own in _GROUPS.items()}
    if not all(groups.values()) or sum(map(len, groups.values())) < len(asked):
        choices = " and one or more of ".join(", ".join(own) for own in _GROUPS.values())
        raise InputError(Option("measures"), f" must name one or more of {choices}, and no other.")
    return groups


def _role(name: Hashable) -> str:
    return f"embedding {name!r}"


def _read(embeddings: Any, metric: Metric, threads: int | None) -> dict[Hashable, Aligned]:
    if not isinstance(embeddings, Mapping) or not embeddings:
        raise InputError(
            'embeddings must map one or more names to points, as in {"pca": a, "harmony": b}.'
        )
    read = {}
    for name, X in embeddings.items():
        try:
            refuse_elsewhere(X)
            if X is None or (is_shape(as_graph(X)) and not isinstance(X, Neighbors)):
                raise InputError(f"Pass its points or their Neighbors, not {type(X).__name__}.")
            read[name] = line_up({}, X=X, metric=metric, threads=threads)
        except InputError as error:
            raise InputError(f"In the {_role(name)}: ", error._message) from None
    return read


def _common_rows(
    read: Mapping[Hashable, Aligned], labels: Labels, batches: Labels, policy: Policy
) -> _CommonRows:
    if labels is None or batches is None:
        raise InputError("Ranking embeddings needs both the labels and ", Option("batches"), ".")
    refuse_elsewhere(labels, batches)
    given = read_shapes({"labels": labels, "batches": batches}, next(iter(read.values())).points)
    labelings = {role: encode(without_ids(value), role) for role, value in given.items()}
    for role, each in labelings.items():
        if each.origin and (refusal := each.origin.shape._refusal):
            raise InputError(f"This needs one label for each row of {role}. ", refusal)
    inputs = {_role(name): each.points for name, each in read.items()} | labelings
    keys = {_role(name): each.ids for name, each in read.items()}
    keys |= {role: keys_of(value) for role, value in given.items()}
    keys = {role: ids for role, ids in keys.items() if ids is not None}
    joined = join(inputs, keys, policy.unmatched, labelings)
    rows = joined.rows if joined else dict.fromkeys(inputs, np.arange(len(labelings["labels"])))
    gaps = {
        (r, "missing label"): each.take(rows[r]).missing_rows() for r, each in labelings.items()
    }
    for name, embedding in read.items():
        if (mask := embedding.incomplete) is not None and mask[rows[_role(name)]].any():
            gaps[_role(name), "incomplete row"] = mask[rows[_role(name)]]
    reasons = dict(reasons_to_leave_out(gaps, None, None, policy))
    if policy.noise is not None:
        reasons["noise"] = labelings["labels"].take(rows["labels"]).rows_named(policy.noise)
    kept, left_out = keep_rows(reasons, None)
    rows = {role: own if kept is None else own[kept] for role, own in rows.items()}
    strays = len(joined.ids) - len(joined.kept) if joined else 0
    left_out = add_counts({"unmatched_id": strays}, left_out)
    if not len(rows["labels"]):
        raise no_rows(left_out)
    common = {role: each.take(rows[role]).compact() for role, each in labelings.items()}
    for role, each in common.items():
        if len(each.names) < 2:
            raise InputError(f"All rows have the same value in {role}. This needs at least two.")
    own_rows = {name: rows[_role(name)] for name in read}
    return _CommonRows(common["labels"], common["batches"], own_rows, left_out)


def _job(
    embedding: Aligned, name: Hashable, common: _CommonRows, metric: Metric, threads: int | None
) -> Job:
    """In the embedding's own order of rows, so that its ties fall as they do in `assess`."""
    order = np.argsort(common.rows[name])
    X = embedding.points
    if len(order) < len(embedding):
        X = take_points(X, common.rows[name][order])
    labels, batches = common.labels.take(order), common.batches.take(order)
    return Job("points", labels, X=X, metric=metric, threads=threads, batches=batches)


def _refuse_neighbors(jobs: Mapping[Hashable, Job], names: Sequence[str]) -> None:
    for name, job in jobs.items():
        everyone = (each for group in _GROUPS.values() for each in group)
        served = [each for each in everyone if find_measure(each)._input.accepts(job)]
        if isinstance(job.X, Neighbors) and not set(names) <= set(served):
            raise InputError(
                f"The {_role(name)} holds neighbours, but some measures need the points. Pass ",
                Option("measures", served),
                ".",
            )


def _candidate(
    name: Hashable, scores: Scores, groups: Mapping[str, Sequence[str]], coverage: float
) -> Candidate:
    def scaled(measure: str) -> float:
        low, high = find_measure(measure).bounds
        return (scores[measure] - low) / (high - low)

    means, undefined = {}, dict(scores.undefined)
    for mean, own in groups.items():
        values = [scaled(measure) for measure in own if measure not in scores.undefined]
        means[mean] = fmean(values) if values else math.nan
        if not values:
            undefined[mean] = undefined[TOTAL] = f"No measure of {mean} has a value."
    total = math.fsum(SHARES[mean] * value for mean, value in means.items())
    return Candidate(
        name=name,
        scores={TOTAL: total, **means, **scores},
        n=scores.n,
        clusters=scores.clusters,
        coverage=coverage,
        undefined=undefined,
    )


def _ranking(
    results: Mapping[Hashable, Scores],
    groups: Mapping[str, Sequence[str]],
    left_out: Mapping[str, int],
    noise: Hashable,
) -> Ranking:
    first = next(iter(results.values()))
    coverage = coverage_of(first.n, left_out)
    candidates = [_candidate(name, scores, groups, coverage) for name, scores in results.items()]
    candidates.sort(key=lambda each: -np.nan_to_num(each.scores[TOTAL], nan=-1))
    winners = {}
    for measure in candidates[0].scores:
        if scored := [each for each in candidates if measure not in each.undefined]:
            winners[measure] = scored[np.argmax([each.scores[measure] for each in scored])].name
    notes = []
    for name, scores in results.items():
        for note in scores.notes:
            is_common = all(note in other.notes for other in results.values())
            notes.append(note if is_common else Message(f"In {name}: ", note))
    if any(scores.undefined for scores in results.values()):
        notes.append("A measure that has no value is left out of its mean.")
    if noise is not None and "noise" not in left_out:
        notes.append(f"No row has the noise label {noise!r}.")
    return EmbeddingRanking(
        candidates=candidates,
        by=TOTAL,
        better="higher",
        against="points",
        winners=winners,
        confidence=0.95,
        variants=first.variants,
        n=first.n,
        left_out=left_out,
        notes=list(dict.fromkeys(notes)),
        _groups=groups,
    )
