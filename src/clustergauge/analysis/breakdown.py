"""Turns what measures know of their units into values by input row and by cluster's name."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from clustergauge.inputs.labels import as_objects, encode
from clustergauge.kernels import Array
from clustergauge.measures.registry import InputKind, Measure, Options
from clustergauge.results.breakdown import ByCluster, ByRow
from clustergauge.results.read_only import ReadOnly
from clustergauge.summaries.scored import RowIndex, ScoredRows


def break_down(
    measures: Sequence[Measure],
    summaries: Mapping[InputKind, Any],
    described: Mapping[InputKind, ScoredRows],
    options: Options,
) -> tuple[ByCluster, ByRow]:
    by_cluster, by_row, locators = {}, {}, dict[InputKind, Callable[[], RowIndex]]()
    for measure in measures:
        kind, traits, own = measure._input, measure._traits, measure._own(options)
        rows, units = described[kind], described[kind].units
        if traits.by_row and units:
            of_units = partial(traits.by_row, summaries[kind], **own)
            by_cluster[measure.name] = partial(
                _named, partial(_cluster_means, of_units, rows), rows
            )
            if units.locate:
                locate = locators.setdefault(kind, cache(units.locate))
                by_row[measure.name] = partial(_in_input_order, of_units, locate)
        if traits.by_cluster:
            of_clusters = partial(traits.by_cluster, summaries[kind], **own)
            by_cluster[measure.name] = partial(_named, of_clusters, rows)
    first = next(iter(locators.values()), None)
    return ByCluster(by_cluster), ByRow(by_row, lambda: first and first().ids)


def _in_input_order(of_units: Callable[[], Array], locate: Callable[[], RowIndex]) -> Array:
    values: Array = np.append(of_units(), [0.0, np.nan])[
        locate().unit_of_row
    ]  # penalized, left out
    values.flags.writeable = False
    return values


def _cluster_means(of_units: Callable[[], Array], rows: ScoredRows) -> Array:
    assert rows.units is not None
    cluster_of, weights, _ = rows.units
    values = of_units() if weights is None else of_units() * weights
    return np.divide(np.bincount(cluster_of, values, len(rows.sizes)), rows.sizes)


def _named(of_clusters: Callable[[], Array], rows: ScoredRows) -> Mapping[Any, float]:
    values, names = of_clusters(), rows.clusters
    if len((distinct := encode(names).compact()).names) < len(names):  # singletons of noise
        sums = (np.bincount(distinct.codes, each) for each in (values * rows.sizes, rows.sizes))
        values, names = np.divide(*sums), distinct.names
    return ReadOnly(zip(as_objects(names).tolist(), values.tolist(), strict=True))
