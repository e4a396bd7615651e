"""The features that set each cluster apart, as numbers and as categories.

    effect = (mean inside - mean outside) / standard deviation of all rows

A category is a feature that is 1 where a row has it. Within one cluster, the effect orders the
features as Cohen's d does, but it stays finite when they separate the cluster perfectly.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from clustergauge.backends.memory import MemoryRows
from clustergauge.errors import InputError
from clustergauge.inputs.ids import without_ids
from clustergauge.inputs.labels import as_objects, encode
from clustergauge.inputs.mixed import _TIMES, _columns_of
from clustergauge.inputs.point_shapes import frame_columns, is_frame
from clustergauge.inputs.points import Points
from clustergauge.inputs.shapes import keyed
from clustergauge.kernels import Array
from clustergauge.kernels.matrices import is_sparse, without_empty_columns
from clustergauge.messages import Option
from clustergauge.results.cluster_explanation import DistinguishingFeature
from clustergauge.results.records import Records

_NAMES = Option("feature_names")
_BLOCK = 2_000_000  # entries of dense points that are worked on at once
_DIGITS = 9  # effects that agree this far are a tie, which the earlier column wins


@dataclass(frozen=True)
class FeatureTable:
    """The features of the rows scored, in the data's own units."""

    points: Points
    names: Sequence[Any]
    are_terms: bool  # sparse input, in which a 0 says that something is absent
    categories: Mapping[int, tuple[Array, Array]] = field(default_factory=dict)  # codes, names
    nameless: tuple[int, ...] = ()  # columns of codes whose categories are not known

    @classmethod
    def of(cls, X: Any, points: Points, rows: MemoryRows, names: Sequence[Any]) -> "FeatureTable":
        """`X` is as the user gave it. `points` are the `rows` scored, in its own units."""
        if _is_sparse(X) or is_sparse(points.values):
            return cls(points, names, True)
        natives, categories, nameless = _native_columns(X, points), {}, []
        for index in range(len(names)):
            native = None if natives is None else natives[index]
            is_coded = points.categorical is not None and points.categorical[index]
            if index in (known := points.category_names or {}):
                categories[index] = points.values[:, index].astype(np.intp), known[index]
            elif is_coded and native is None:
                nameless.append(index)
            elif found := _categories(points, rows, index, native, is_coded):
                categories[index] = found
        return cls(points, names, False, categories, tuple(nameless))


def names_of_features(given: Any, points: Points) -> Sequence[Any]:
    """Those given, or else the columns' own, or else their positions."""
    width = points.values.shape[1]
    if given is None:
        return range(width) if points.names is None else points.names
    if points.precomputed:
        raise InputError("Precomputed distances have no features. Leave out ", _NAMES, ".")
    if isinstance(given, str | bytes | Mapping | set | frozenset) or not np.iterable(given):
        raise InputError(
            _NAMES,
            f" must list a name for each column of X, in order, but is a {type(given).__name__}. "
            "For terms, pass the vectorizer's get_feature_names_out().",
        )
    names = [str(name) for name in given]
    if len(names) != width:
        raise InputError(
            f"X has {width:,} columns but ", _NAMES, f" has {len(names):,}. It must name each."
        )
    return names


def _is_sparse(X: Any) -> bool:
    """A small sparse matrix has been made dense by the time that it is read."""
    if is_frame(X) and hasattr(X, "iloc"):
        return all(hasattr(kind, "fill_value") for kind in X.dtypes)
    return is_sparse(X)


def _native_columns(X: Any, points: Points) -> list[Any] | None:
    """X's columns in their own types. None if they would add nothing to `points`."""
    X = without_ids(keyed(X, "X")) if isinstance(X, Mapping) else X
    if points.categorical is not None:
        table = _columns_of(X)
        return None if table is None else table[0]
    if is_frame(X):
        columns = frame_columns(X)[0]
        return columns if len(columns) == points.values.shape[1] else None
    return list(X.T) if type(X) is np.ndarray and X.dtype == bool and X.ndim == 2 else None


def _categories(
    points: Points, rows: MemoryRows, index: int, native: Any, is_coded: bool
) -> tuple[Array, Array] | None:
    """Each row's code and their names, or None for a column of amounts."""
    values = points.values[:, index]
    origin = 0 if points.origin is None else points.origin[index]
    if index in points.dates:
        seconds = values + origin
        return _early_or_late(rows, values, lambda row: np.datetime64(round(seconds[row]), "s"))
    if is_coded:
        return values.astype(np.intp), as_objects(encode(native).names)
    is_binary = native is not None and ((values == 0) | (values == 1)).all()
    if is_binary or (native is not None and points.categorical is not None):
        column = encode(native)
        if all(isinstance(each, bool | np.bool_) for each in column.names):
            return values.astype(np.intp), np.array([False, True], object)
        if isinstance(column.names[0], _TIMES):
            codes = column.codes if rows.positions is None else column.codes[rows.positions]
            return _early_or_late(rows, values, lambda row: column.names[codes[row]])
    if rows.metric.name != "hamming":  # which only asks whether numbers are equal
        return None
    distinct, codes = np.unique(values, return_inverse=True)
    distinct = distinct + origin
    return codes, np.array([int(x) if x.is_integer() else x for x in distinct.tolist()], object)


def _early_or_late(
    rows: MemoryRows, ticks: Array, time_of: Callable[[int], Any]
) -> tuple[Array, Array]:
    """Dates and durations have no unit to print a mean in, so they are cut at their median."""
    order = np.argsort(ticks, kind="stable")
    below = np.cumsum(np.ones(len(ticks)) if rows.weights is None else rows.weights[order])
    middle = order[np.searchsorted(below, below[-1] / 2)]
    if ticks[middle] == ticks.max():  # nothing would lie after it
        middle = order[max(np.searchsorted(ticks[order], ticks.max()) - 1, 0)]
    time = time_of(middle)
    if isinstance(time, np.timedelta64) and np.datetime_data(time.dtype)[0] not in "YM":
        time = time.astype("m8[us]").item() or time  # which prints in days and hours
    text = re.sub(r"([T ]0|, )0:00:00(\.0+)?$|\.0+$", "", str(time))
    names = np.array([f"up to {text}", f"after {text}"], object)
    return (ticks > ticks[middle]).astype(np.intp), names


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
    """The first `most` entries of each cluster that has a rank. `order` sorts them by that rank."""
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
    kind = np.int64 if isinstance(table.names, range) else object
    names = np.fromiter(map(table.names.__getitem__, best.column.tolist()), kind)
    named = labels[best.cluster], names, best.category
    return Records(DistinguishingFeature, *named, best.inside, best.outside, best.effect)


def no_features() -> Records[DistinguishingFeature]:
    return Records(DistinguishingFeature, *np.empty((len(DistinguishingFeature._fields), 0)))


def _contrasts(table: FeatureTable, members: Any, weights: Array) -> Iterator[_Contrasts]:
    from scipy.sparse import csr_array

    values, origin = table.points.values, table.points.origin
    if table.are_terms:
        terms = values if is_sparse(values) else csr_array(table.points.as_given())
        terms, used = without_empty_columns(terms)
        found = _of_sparse(terms, members, weights)
        yield found._replace(column=used[found.column])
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
    """For each cluster, the sum over the others. Subtracting from the total would lose digits."""
    others = np.zeros_like(sums)
    others[1:] += sums[:-1].cumsum(axis=0)
    others[:-1] += sums[:0:-1].cumsum(axis=0)[::-1]
    return others


def _of_sparse(values: Any, members: Any, weights: Array) -> _Contrasts:
    """Only features that a cluster has more of than the rest, so time grows with the non-zeros."""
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
