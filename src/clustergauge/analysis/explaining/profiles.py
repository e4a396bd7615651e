"""What sets each cluster apart from the other rows, and which rows stand for it.

    effect = (mean inside - mean outside) / standard deviation of all rows

A category is a feature that is 1 where a row has it. Within one cluster, the effect orders the
features as Cohen's d does, but it stays finite when they separate the cluster perfectly.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from clustergauge.analysis.explaining.feature_table import FeatureTable
from clustergauge.kernels import Array
from clustergauge.kernels.matrices import is_sparse
from clustergauge.results.points_explanation import DistinguishingFeature
from clustergauge.results.records import Records

_BLOCK = 2_000_000  # entries of dense points that are worked on at once
_DIGITS = 9  # effects that agree this far are a tie, which the earlier column wins


class _Contrasts(NamedTuple):
    """An entry for each of some pairs of a cluster and a feature."""

    cluster: Array
    column: Array
    inside: Array
    outside: Array
    effect: Array
    category: Array

    def strongest(self, ranks: Array, most: int) -> "_Contrasts":
        strength = np.abs(self.effect).round(_DIGITS)
        order = np.lexsort((self.column, -strength, ranks[self.cluster]))
        kept = first_of_each(order[strength[order] > 0], self.cluster, ranks, most)
        return _Contrasts(*(each[kept] for each in self))


def first_of_each(order: Array, cluster_of: Array, ranks: Array, most: int) -> Array:
    """Of entries in the order of their clusters' ranks, the first few of each that has a rank."""
    sorted_ranks = ranks[cluster_of[order]]
    nth = np.arange(len(order)) - np.searchsorted(sorted_ranks, sorted_ranks)
    kept: Array = order[(nth < most) & (sorted_ranks >= 0)]
    return kept


def distinguishing_features(
    table: FeatureTable, codes: Array, weights: Array | None, labels: Array, ranks: Array, most: int
) -> Records[DistinguishingFeature]:
    """At most `most` for each cluster, in the order of `ranks`. A rank of -1 leaves one out."""
    from scipy.sparse import csr_array

    amounts = np.ones(len(codes)) if weights is None else weights.astype(np.float64)
    members = csr_array((amounts, (codes, np.arange(len(codes)))), (len(labels), len(codes)))
    parts = [each.strongest(ranks, most) for each in _contrasts(table, members, amounts)]
    if not parts:
        return no_features()
    best = _Contrasts(*map(np.concatenate, zip(*parts, strict=True))).strongest(ranks, most)
    named = labels[best.cluster], table.names[best.column], best.category
    return Records(DistinguishingFeature, *named, best.inside, best.outside, best.effect)


def no_features() -> Records[DistinguishingFeature]:
    return Records(DistinguishingFeature, *np.empty((len(DistinguishingFeature._fields), 0)))


def _contrasts(table: FeatureTable, members: Any, weights: Array) -> Iterator[_Contrasts]:
    from scipy.sparse import csr_array

    values, origin = table.points.values, table.points.origin
    if table.are_terms:
        terms = values if is_sparse(values) else csr_array(table.points.as_given())
        yield _of_sparse(terms, members, weights)
        return
    rows = np.arange(len(weights))
    for index, (codes, names) in table.categories.items():
        has = csr_array((np.ones(len(rows)), (rows, codes)), (len(rows), len(names)))
        found = _of_sparse(has, members, weights)
        yield found._replace(column=np.full_like(found.column, index), category=names[found.column])
    numbers = np.setdiff1d(np.arange(values.shape[1]), [*table.categories, *table.nameless])
    step = max(1, _BLOCK // len(rows))
    for start in range(0, len(numbers), step):
        columns = numbers[start : start + step]
        found = _of_dense(values[:, columns].astype(np.float64, copy=False), members, weights)
        column = columns[found.column]
        shift = 0 if origin is None else origin[column]
        yield found._replace(
            column=column, inside=found.inside + shift, outside=found.outside + shift
        )


def _of_dense(values: Array, members: Any, weights: Array) -> _Contrasts:
    exponents = np.frexp(np.abs(values).max(axis=0))[1]  # squares neither overflow nor vanish
    values = np.ldexp(values, -exponents)
    inside, outside = (np.ldexp(means, exponents) for means in _means(values, members))
    values -= values[0].copy()  # a constant becomes exactly 0, and an offset costs no digits
    values -= np.average(values, axis=0, weights=weights)
    deviations = np.sqrt(np.average(values**2, axis=0, weights=weights))
    effects = np.subtract(*_means(values, members)) / np.where(deviations > 0, deviations, np.inf)
    columns = *np.indices(effects.shape), inside, outside, effects, np.full(effects.shape, None)
    return _Contrasts(*(each.ravel() for each in columns))


def _means(values: Array, members: Any) -> tuple[Array, Array]:
    """Inside each cluster, and outside it."""
    sums, sizes = members @ values, members.sum(axis=1)[:, None]
    return sums / sizes, _sum_of_others(sums) / _sum_of_others(sizes)


def _sum_of_others(sums: Array) -> Array:
    """The total less one's own would lose the others' digits beside a huge cluster."""
    others = np.zeros_like(sums)
    others[1:] += sums[:-1].cumsum(axis=0)
    others[:-1] += sums[:0:-1].cumsum(axis=0)[::-1]
    return others


def _of_sparse(values: Any, members: Any, weights: Array) -> _Contrasts:
    """Only what a cluster has more of than the other rows, so the work follows the non-zeros."""
    values, width = values.astype(np.float64), values.shape[1]
    exponents = np.frexp(abs(values).max(axis=0).toarray().ravel())[1]
    values.data = np.ldexp(values.data, -exponents[values.indices])
    cells, sizes = (members @ values).tocoo(), members.sum(axis=1)
    totals, total = np.bincount(cells.col, cells.data, width), sizes.sum()
    inside = cells.data / sizes[cells.row]
    outside = (totals[cells.col] - cells.data) / _sum_of_others(sizes)[cells.row]

    means, amounts = totals / total, np.repeat(weights, np.diff(values.indptr))
    squares = np.bincount(
        values.indices, amounts * (values.data - means[values.indices]) ** 2, width
    )
    zeros = (total - np.bincount(values.indices, amounts, width)).clip(min=0)
    deviations = np.sqrt((squares + zeros * means**2) / total)

    more = np.abs(inside) > np.abs(outside) * (1 + 10.0**-_DIGITS)
    cluster, column, inside, outside = cells.row[more], cells.col[more], inside[more], outside[more]
    effects = (inside - outside) / deviations[column]
    inside, outside = np.ldexp([inside, outside], exponents[column])
    return _Contrasts(cluster, column, inside, outside, effects, np.full(len(effects), None))
