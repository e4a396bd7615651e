"""Measures of soft clusterings, in which a row has a share in each cluster."""

import math
from dataclasses import replace
from functools import partial, wraps
from typing import Any

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.inputs.memberships import Memberships
from clustergauge.inputs.task import Task
from clustergauge.kernels import Array
from clustergauge.kernels.distances.centroids import weighted_centroids
from clustergauge.measures.decorators import measure, other_form
from clustergauge.measures.labels.kind import LABELINGS, two_labelings
from clustergauge.measures.points.kind import POINTS, labelled_points
from clustergauge.measures.points.silhouette import row_silhouettes
from clustergauge.measures.registry import InputKind, find_measure, score_clustered_rows
from clustergauge.measures.soft.summary import SoftClustering, SoftPair
from clustergauge.measures.summary import ScoredRows


def _memberships_in(task: Task) -> list[Memberships]:
    return [shape for shape in task.shapes if isinstance(shape, Memberships)]


def _soft_pair(task: Task) -> SoftPair:
    table = LABELINGS.summary_of(task)
    return SoftPair(table, task.select() if _memberships_in(task) else None)


@wraps(labelled_points)
def _with_or_without_points(*inputs: Any, **options: Any) -> Task:
    is_alone = len(inputs) == 1 and isinstance(inputs[0], Memberships)
    return labelled_points(*(None,) * is_alone, *inputs, **options)


SOFT_PAIRS = InputKind(
    name="soft",
    against="reference",
    needs="reference labels or memberships",
    defaults=("fuzzy_ari", "fuzzy_rand", "ari", "ami"),
    read=two_labelings,
    accepts=lambda task: task.has_partitions,
    claims=lambda task: bool(_memberships_in(task)),
    build=_soft_pair,
    describe=lambda task, pair: replace(pair.table._scored, identical=False),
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
    describe=lambda task, soft: replace(ScoredRows.of(soft.chosen), notes=_notes(soft)),
    penalty=lambda soft: soft.chosen.withheld.penalty,
    release=SoftClustering.release,
)


def _notes(soft: SoftClustering) -> list[str]:
    return [] if soft.clustering is None else soft.clustering.notes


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
    squares: Array = np.einsum("ij,ij->i", soft.shares, soft.shares)
    return squares


def _entropies(soft: SoftClustering) -> Array:
    logs = np.log(soft.shares, np.zeros_like(soft.shares), where=soft.shares > 0)
    entropies: Array = 0.0 - np.einsum("ij,ij->i", soft.shares, logs)
    return entropies


@measure(SOFT_POINTS, cost="n k", by_row=_squares, read=_with_or_without_points)
def partition_coefficient(soft: SoftClustering) -> float:
    """Partition coefficient: how crisp the memberships are, whatever the points.

        Σ u² / n

    u runs over all memberships of the n rows. It goes from 1 / k, for even shares in k clusters,
    to 1 for hard labels, right or wrong. The memberships may be passed alone. Bezdek (1974).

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
    shares in k clusters. The memberships may be passed alone. Bezdek (1974).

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
    ordered = np.sort(soft.shares, axis=1)
    sureness = ordered[:, -1] - (ordered[:, -2] if ordered.shape[1] > 1 else 0)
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
    pulls = [soft.weights * column**2 for column in soft.shares.T if column.any()]
    if len(pulls) < 2:
        raise UndefinedMeasureError("xie_beni is undefined for a single cluster.")
    centroids = weighted_centroids(rows.points.in_safe_units()[0], pulls, rows.threads)
    least = min(centroids.over_gaps(lambda _, gaps: float(np.nanmin(gaps)), rows.threads))
    if not least:
        raise UndefinedMeasureError("xie_beni is undefined: two clusters have the same centroid.")
    return float(centroids.scatter.sum() / soft.weights.sum()) / least / least
