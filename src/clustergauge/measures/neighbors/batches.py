"""Measures of how well batches, such as donors or laboratories, are mixed."""

from functools import partial
from typing import Any

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.inputs.metric import Metric
from clustergauge.kernels import Array
from clustergauge.kernels.distances.search import Nearest
from clustergauge.measures.decorators import measure
from clustergauge.measures.neighbors.neighbors import (
    PERPLEXITY,
    SEARCH_COST,
    label_totals,
    medians_by_label,
    reserve_for_lisi,
    reserve_neighbors,
    scaled_lisi,
)
from clustergauge.measures.neighbors.summary import (
    BATCHED_NEIGHBORS,
    BATCHED_POINTS,
    Need,
    Neighborhoods,
    batched_directions,
    cached,
)
from clustergauge.measures.options import Count
from clustergauge.measures.points.silhouette import row_silhouettes, silhouette_values

_SIGNIFICANCE = 0.05
_FEWEST_TESTED = 10  # rows in a neighbourhood

_of_neighbors = partial(
    measure, BATCHED_NEIGHBORS, weights="none", cost=SEARCH_COST, any_metric=True
)
_of_points = partial(measure, BATCHED_POINTS, weights="whole")


@cached
def _mixings(rows: Neighborhoods, perplexity: int = PERPLEXITY) -> Array:
    return scaled_lisi(rows, rows.batches, perplexity, "ilisi")


@_of_neighbors(
    reserve=reserve_for_lisi,
    by_row=_mixings,
    by_cluster=lambda rows, **options: medians_by_label(rows, _mixings(rows, **options)),
)
def ilisi(rows: Neighborhoods, *, perplexity: Count = PERPLEXITY) -> float:
    """Integration LISI: how many of the batches meet in the typical row's neighbourhood.

        (the median LISI - 1) / (B - 1),  where a row's LISI = 1 / Σ (a batch's weight)²

    There are B batches, and neighbours are weighted as in `clisi`. 1 needs every batch in equal
    shares everywhere, so unequal batches cannot reach it. Values by row are on the same scale, and
    those by cluster are their medians. Korsunsky et al. (2019), scaled as by Luecken et al. (2022).

    Args:
        perplexity: The effective number of neighbours. It takes 3 × perplexity - 1 of them.

    Examples:
        >>> import clustergauge as cg
        >>> cg.ilisi([[0], [1], [2], [3], [4]], ["a", "a", "b", "b", "a"], perplexity=1)
        1.0
    """
    return float(np.median(_mixings(rows, perplexity)))


@cached
def _passes(rows: Neighborhoods, neighbors: int = 49, within_labels: bool = False) -> Array:
    """1 or 0 for each row, and NaN if its label has one batch or too few of its rows nearby."""
    from scipy.special import chdtrc

    batches, kinds = rows.batches.codes, len(rows.batches.names)
    labels = rows.labels.codes if within_labels else np.zeros_like(batches)
    if kinds < 2:
        raise UndefinedMeasureError("There is only one batch, so there is nothing to mix.")
    cells, cell_of, counts = np.unique(
        labels.astype(np.int64) * kinds + batches, return_inverse=True, return_counts=True
    )
    label_sizes, label_batches = np.bincount(labels), np.bincount(cells // kinds)
    shares = counts[cell_of] / label_sizes[labels]  # of each row's batch within its label
    sizes = np.full(len(label_sizes), neighbors + 1)
    if len(sizes) > 1:  # most of a small label would always look like the whole of it
        sizes = np.minimum(sizes, np.maximum(label_sizes // (4 * label_batches), _FEWEST_TESTED))

    def test(span: slice, nearest: Nearest) -> Array:
        members = np.column_stack([np.arange(span.start, span.stop), nearest.indices])
        own = labels[span]
        is_used = labels[members] == own[:, None]
        is_used &= is_used.cumsum(axis=1) <= sizes[own, None]
        used = is_used.sum(axis=1)
        seen = label_totals(batches[members], is_used / np.sqrt(shares[members]), kinds)
        statistics = (seen.power(2).sum(axis=1) / used - used).clip(0)
        passes = chdtrc(label_batches[own] - 1, statistics) >= _SIGNIFICANCE
        is_tested = (label_batches[own] > 1) & (used >= np.minimum(sizes[own], _FEWEST_TESTED))
        return np.where(is_tested, passes, np.nan)

    return rows.each_row(test, Need("kbet", neighbors))


def _passes_by_label(rows: Neighborhoods, **options: Any) -> Array:
    passes, labels = _passes(rows, **options), rows.labels.codes
    tested = np.bincount(labels, ~np.isnan(passes))
    return np.bincount(labels, passes == 1) / np.where(tested > 0, tested, np.nan)


@_of_neighbors(reserve=reserve_neighbors, by_row=_passes, by_cluster=_passes_by_label)
def kbet(rows: Neighborhoods, *, neighbors: Count = 49, within_labels: bool = False) -> float:
    """kBET: the share of neighbourhoods whose batches are mixed as they are overall.

        the share of rows where χ² = Σ (seen - expected)² / expected has p ≥ 0.05

    A neighbourhood is a row and its nearest, and the sum is over batches. Perfect mixing scores
    about 0.95. Over all rows, it is low where batches differ in their cell types.
    Büttner et al. (2019).

    Args:
        neighbors: How many other rows a neighbourhood holds.
        within_labels: Whether to test each label against its own shares of the batches, and take
            the mean over labels, as Luecken et al. (2022) and `rank_embeddings` do. Only neighbours
            with the row's label count: at most a quarter of that label's mean batch, but at least
            10. Rows with fewer, and labels with one batch, are skipped. Use it with known cell
            types: clusters that follow the batches would pass.

    Examples:
        >>> import clustergauge as cg
        >>> X = [[0], [1], [2], [3], [10], [11], [12], [13]]
        >>> cg.kbet(X, list("abababab"), neighbors=3), cg.kbet(X, list("aaaabbbb"), neighbors=3)
        (1.0, 0.0)
    """
    if not within_labels:
        return float(_passes(rows, neighbors).mean())
    if len(rows.labels.names) < 2:
        raise UndefinedMeasureError("To test within labels, give assess at least two of them.")
    if np.isnan(shares := _passes_by_label(rows, neighbors=neighbors, within_labels=True)).all():
        raise UndefinedMeasureError(
            f"No label has several batches, and {_FEWEST_TESTED} of its rows near each other."
        )
    return float(np.nanmean(shares))


def _mean_over_labels(rows: Neighborhoods, values: Array) -> float:
    """Of the labels whose rows have values."""
    if np.isnan(values).all():
        raise UndefinedMeasureError(
            "No label has rows in several batches, with more than one in some batch."
        )
    return float(np.nanmean(rows.means_by_label(values)))


@cached
def _overlaps(rows: Neighborhoods) -> Array:
    values = np.full(len(rows.labels), np.nan)
    for members, by_batch, sizes in rows.mixed_labels():
        nearness = rows.nearness_within(members, by_batch, rows.search.metric)
        values[members] = 1 - np.abs(silhouette_values(nearness, sizes[by_batch.labels.codes]))
    return values


@_of_points(cost="Σ (rows of a label)² d", any_metric=True, by_row=_overlaps)
def batch_silhouette(rows: Neighborhoods) -> float:
    """Batch silhouette: how little the batches stand apart within each label.

        the mean over labels of their mean 1 - |s|

    s is a row's silhouette among the rows of its label, with batches as the clusters. A label with
    one batch, or a batch for each row, is skipped, and its values are NaN. It looks only at the
    nearest other batch, so batches that overlap in pairs can fool it. Luecken et al. (2022).

    Examples:
        >>> import clustergauge as cg
        >>> X = [[0], [1], [3], [8], [10]]
        >>> round(cg.batch_silhouette(X, [0] * 5, batches=list("aaabb")), 4)
        0.2714
    """
    return _mean_over_labels(rows, _overlaps(rows))


@cached
def _overlaps_with_all(rows: Neighborhoods) -> Array:
    if rows.search.X.precomputed or rows.search.X.categorical is not None:
        raise UndefinedMeasureError("Cosines need coordinates, not distances or categories.")
    values, cosine = np.full(len(rows.labels), np.nan), Metric("cosine")
    for members, by_batch, sizes in rows.mixed_labels():
        as_one = by_batch.with_labels(rows.labels.take(members))
        nearness, own_sizes = (
            rows.nearness_within(members, by_batch, cosine),
            sizes[by_batch.labels.codes],
        )
        to_others = (rows.nearness_within(members, as_one, cosine).own - nearness.own).clip(0)
        nearness = nearness._replace(other=to_others / (sizes.sum() - own_sizes))
        values[members] = 1 - np.abs(silhouette_values(nearness, own_sizes))
    return values


@_of_points(cost="n d for each batch", read=batched_directions, by_row=_overlaps_with_all)
def bras(rows: Neighborhoods) -> float:
    """BRAS: the batch silhouette against all other batches at once, by cosine distance.

        the mean over labels of their mean 1 - |b - a| / max(a, b)

    Within a row's label, a is its mean distance to the rest of its batch, and b to all the rows of
    other batches. Labels are skipped as in `batch_silhouette`. Rautenstrauch and Ohler (2025).

    Examples:
        >>> import clustergauge as cg
        >>> cg.bras([[1, 0], [0, 1], [2, 0], [0, 2]], [0] * 4, batches=list("aabb"))
        0.5
    """
    return _mean_over_labels(rows, _overlaps_with_all(rows))


@cached
def _isolated_fits(rows: Neighborhoods) -> Array:
    clustering = rows.clustering()
    clustering.require_clusters("The silhouette")
    spread = np.array([len(np.unique(rows.batches.codes[each])) for each in rows.members()])
    isolated = (spread == spread.min())[rows.labels.codes]
    return np.where(isolated, (row_silhouettes(clustering).values + 1) / 2, np.nan)


@_of_points(
    cost="that of the silhouette, whose pass it shares",
    any_metric=True,
    needs=("silhouettes",),
    by_row=_isolated_fits,
)
def isolated_labels(rows: Neighborhoods) -> float:
    """Isolated labels: how well the labels found in the fewest batches still stand apart.

        the mean over those labels of their mean (s + 1) / 2

    s is a row's `silhouette` by label. Too strong a correction merges such labels with others. If
    all labels are in equally many batches, all count. The values of other labels are NaN.
    Luecken et al. (2022).

    Examples:
        >>> import clustergauge as cg
        >>> X = [[0], [1], [3], [8], [10]]
        >>> round(cg.isolated_labels(X, [0, 0, 0, 1, 1], batches=list("abbaa")), 4)
        0.8673
    """
    return _mean_over_labels(rows, _isolated_fits(rows))
