"""Measures of soft clusterings, in which a row has a share in each cluster."""

import math
from dataclasses import replace
from functools import partial, wraps
from typing import Any

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.inputs.memberships import Memberships, entries_of, lead_of_likeliest, row_sums
from clustergauge.inputs.task import Task
from clustergauge.kernels import Array
from clustergauge.kernels.distances.centroids import weighted_centroids
from clustergauge.measures.decorators import measure, other_form
from clustergauge.measures.labels.kind import LABELINGS, two_labelings
from clustergauge.measures.points.kind import POINTS, labelled_points
from clustergauge.measures.points.silhouette import row_silhouettes
from clustergauge.measures.registry import InputKind, find_measure, score_clustered_rows
from clustergauge.measures.soft.summary import SoftClustering, SoftPair, leftover_notes
from clustergauge.measures.summary import ScoredRows


def _memberships_in(task: Task) -> list[Memberships]:
    return [shape for shape in task.shapes if isinstance(shape, Memberships)]


def _soft_pair(task: Task) -> SoftPair:
    table = LABELINGS.summary_of(task)
    return SoftPair(table, task.select() if _memberships_in(task) else None)


@wraps(labelled_points)
def _with_or_without_points(*inputs: Any, **options: Any) -> Task:
    if len(inputs) == 1 and "labels" not in options:
        inputs = None, inputs[0] if isinstance(inputs[0], Memberships) else Memberships(inputs[0])
    return labelled_points(*inputs, **options)


def _describe_pair(task: Task, pair: SoftPair) -> ScoredRows:
    rows = pair.table._scored
    return replace(rows, identical=False, notes=[*rows.notes, *leftover_notes(pair.chosen)])


def _describe_clustering(task: Task, soft: SoftClustering) -> ScoredRows:
    notes = [] if soft.clustering is None else soft.clustering.notes
    return replace(ScoredRows.of(soft.chosen), notes=[*notes, *leftover_notes(soft.chosen)])


SOFT_PAIRS = InputKind(
    name="soft",
    against="reference",
    needs="reference labels or memberships",
    defaults=("fuzzy_ari", "fuzzy_rand", "ari", "ami"),
    read=two_labelings,
    accepts=lambda task: task.has_partitions,
    claims=lambda task: bool(_memberships_in(task)) and not task.is_sample,
    build=_soft_pair,
    describe=_describe_pair,
)
SOFT_POINTS = InputKind(
    name="soft",
    against="points",
    needs="memberships and their points",
    defaults=("fuzzy_silhouette", "xie_beni", "partition_coefficient", "partition_entropy"),
    read=labelled_points,
    accepts=lambda task: task.has_partitions and task.holds == "points",
    claims=lambda task: bool(_memberships_in(task)),
    build=lambda task: SoftClustering(
        task.select().without_space(), None if task.rows.space is None else POINTS.summary_of(task)
    ),
    describe=_describe_clustering,
    penalty=lambda soft: soft.chosen.withheld.penalty,
    release=SoftClustering.release,
)


_of_pairs = partial(
    measure,
    SOFT_PAIRS,
    symmetric=True,
    weights="whole",
    cost="n k log n; n² k if both sides are soft",
)


@_of_pairs()
def fuzzy_rand(pair: SoftPair) -> float:
    """Fuzzy Rand index: how alike two clusterings are in how far they keep each pair together.

        1 - the mean over pairs of |E_U - E_V|,  where E(i, j) = 1 - ½ ‖uᵢ - uⱼ‖₁

    uᵢ holds the memberships of row i. On hard labels it is `rand`. If both sides are soft, the
    limit is 10,000 rows. Hüllermeier, Rifqi, Henzgen and Senge (2012).

    Examples:
        >>> import clustergauge as cg
        >>> soft = cg.Memberships([[1, 0], [0.8, 0.2], [0, 1]])
        >>> round(cg.fuzzy_rand([0, 0, 1], soft), 4)
        0.8667
    """
    return 1 - pair.disagreement.observed


@_of_pairs(bounds=(-math.inf, 1.0), adjusted=True, scale="1 is identical and 0 is chance")
def fuzzy_ari(pair: SoftPair) -> float:
    """Adjusted fuzzy Rand index: `fuzzy_rand`, beyond what chance gives.

        (R - E[R]) / (1 - E[R])

    R is `fuzzy_rand`, and E[R] its exact mean over all shuffles of the rows. On hard labels it is
    `ari`. It is the adjusted concordance index of D'Ambrosio, Amodio, Iorio, Pandolfo and
    Siciliano (2021), who estimate E[R] from some shuffles.

    Examples:
        >>> import clustergauge as cg
        >>> soft = cg.Memberships([[1, 0], [0.8, 0.2], [0, 1]])
        >>> round(cg.fuzzy_ari([0, 0, 1], soft), 4)
        0.7
    """
    observed, expected = pair.disagreement
    return 1 - observed / expected if expected else 1.0


def _squares(soft: SoftClustering) -> Array:
    return row_sums(soft.shares, entries_of(soft.shares) ** 2)


def _entropies(soft: SoftClustering) -> Array:
    entries = entries_of(soft.shares)
    terms = np.log(entries, np.zeros_like(entries), where=entries > 0)
    terms *= entries
    return 0.0 - row_sums(soft.shares, terms)


@measure(SOFT_POINTS, cost="n k", by_row=_squares, read=_with_or_without_points)
def partition_coefficient(soft: SoftClustering) -> float:
    """Partition coefficient: how crisp the memberships are, whatever the points.

        Σ u² / n

    u runs over all memberships of the n rows. It goes from 1 / k, for even shares in k clusters,
    to 1 for hard labels, right or wrong. A matrix of memberships may be passed alone.
    Bezdek (1974).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.partition_coefficient(cg.Memberships([[1, 0], [0.5, 0.5]])), 4)
        0.75
    """
    return soft.mean(_squares(soft))


@measure(
    SOFT_POINTS,
    bounds=(0.0, math.inf),
    better="lower",
    cost="n k",
    by_row=_entropies,
    read=_with_or_without_points,
)
def partition_entropy(soft: SoftClustering) -> float:
    """Partition entropy: how spread out the memberships are, whatever the points.

        -Σ u log u / n

    u runs over all memberships of the n rows. It goes from 0, for hard labels, to log k for even
    shares in k clusters. A matrix of memberships may be passed alone. Bezdek (1974).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.partition_entropy(cg.Memberships([[1, 0], [0.5, 0.5]])), 4)
        0.3466
    """
    return soft.mean(_entropies(soft))


@measure(
    SOFT_POINTS,
    bounds=(-1.0, 1.0),
    weights="whole",
    cost="n² d at most",
    any_metric=True,
    scale="on a scale from -1 to 1",
)
def fuzzy_silhouette(soft: SoftClustering) -> float:
    """Fuzzy silhouette: the silhouette of the likeliest labels, in which sure rows count most.

        Σ (p - q) s / Σ (p - q)

    s is a row's silhouette, and p and q are its two largest memberships. On hard labels it is
    `silhouette`. Campello and Hruschka (2006), with an exponent of 1.

    Examples:
        >>> import clustergauge as cg
        >>> soft = cg.Memberships([[1, 0], [0.75, 0.25], [0, 1], [0, 1]])
        >>> round(cg.fuzzy_silhouette([[0], [1], [4], [5]], soft), 4)
        0.7506
    """
    clustering = soft.with_points("fuzzy_silhouette")
    clustering.require_clusters("fuzzy_silhouette")
    sureness = lead_of_likeliest(soft.listed_shares)
    if not sureness.any():
        raise UndefinedMeasureError(
            "fuzzy_silhouette is undefined: no row has one likeliest cluster."
        )
    return soft.mean(sureness * row_silhouettes(clustering).values) / soft.mean(sureness)


@other_form("xie_beni", SOFT_POINTS)
def _xie_beni(soft: SoftClustering) -> float:
    rows = soft.with_points("xie_beni").in_memory("xie_beni")
    if rows.points.precomputed:
        raise UndefinedMeasureError("Centroids need the points, not precomputed distances.")
    if soft.chosen.labels.origin is None:  # plain labels, ranked beside memberships
        return score_clustered_rows(find_measure("xie_beni"), soft.clustering, {})
    centroids = weighted_centroids(rows.scaled[0], soft.pulls(), rows.threads)
    if len(centroids.sizes) < 2:
        raise UndefinedMeasureError("xie_beni is undefined for a single cluster.")
    least = min(centroids.over_gaps(lambda _, gaps: float(np.nanmin(gaps)), rows.threads))
    if not least:
        raise UndefinedMeasureError("xie_beni is undefined: two clusters have the same centroid.")
    return float(centroids.scatter.sum() / soft.weights.sum()) / least / least
