"""Clusterings as the levels of a tree: their order, their flows, and where each cluster stands."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from clustergauge.inputs.labels import Labeling, as_objects
from clustergauge.kernels import Array
from clustergauge.report.lettering import others, short_names
from clustergauge.results.settings import settings_in

MOST_CLUSTERS = 24  # on one level. Of more, a few fewer stay beside the pool of the others
_SWEEPS = 4


class Level(NamedTuple):
    """The nodes of one clustering: its clusters, then any pool of the others, then any noise."""

    names: list[str]
    shown: int  # how many are clusters
    pooled: int
    sizes: Array
    node_of: Array  # for each row


def by_number(clusters: Mapping[Hashable, int]) -> list[Hashable] | None:
    """Names that differ in one number alone, from the end that has fewer clusters."""
    alone = [each for each in settings_in(list(clusters)) if len(set(each.lines.values())) == 1]
    if not alone:
        return None
    ordered = sorted(clusters, key=alone[0].values.__getitem__)
    return ordered[::-1] if clusters[ordered[0]] > clusters[ordered[-1]] else ordered


def natural_order(clusters: Mapping[Hashable, int]) -> list[Hashable] | None:
    """By the number in their names, or else by their clusters. None if neither tells them apart."""
    differ = len(set(clusters.values())) == len(clusters) > 1
    return by_number(clusters) or (sorted(clusters, key=clusters.__getitem__) if differ else None)


def level_of(labeling: Labeling, weights: Array | None) -> Level:
    labeling = labeling.compact()
    sizes = np.bincount(labeling.codes, weights)
    made = len(sizes) - labeling.singletons
    clusters = np.argsort(-sizes[:made], kind="stable")
    shown = clusters if len(clusters) <= MOST_CLUSTERS else clusters[: MOST_CLUSTERS - 4]
    names = short_names(as_objects(labeling.names[shown]), 18)
    nodes = np.full(len(sizes), len(shown), np.int16)
    nodes[shown] = np.arange(len(shown))
    if pooled := len(clusters) - len(shown):
        names.append(others(pooled))
    if labeling.singletons:
        nodes[made:] = len(names)
        names.append("noise")
    return Level(names, len(shown), pooled, np.bincount(nodes, sizes), nodes[labeling.codes])


def flow_between(upper: Level, lower: Level, weights: Array | None) -> Array:
    shape = len(upper.names), len(lower.names)
    cells = upper.node_of * shape[1] + lower.node_of
    return np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape)


def lay_out(levels: Sequence[Level], flows: Sequence[Array]) -> list[Array]:
    """Where each node stands across the page. Neighbours are at least 1 apart."""
    ranks = _untangled(levels, flows)
    counts = [len(level.names) for level in levels]
    widest = len(counts) - 1 - int(np.argmax(counts[::-1]))
    places = [each.astype(float) for each in ranks]
    for at in range(widest - 1, -1, -1):
        places[at] = _spread(_pull(flows[at], places[at + 1]), ranks[at], counts[widest])
    for at in range(widest + 1, len(levels)):
        places[at] = _spread(_pull(flows[at - 1].T, places[at - 1]), ranks[at], counts[widest])
    return places


def _untangled(levels: Sequence[Level], flows: Sequence[Array]) -> list[Array]:
    """Under its main parent, no cluster of a true tree crosses another. Sweeps mend other cases."""
    ranks = [np.arange(len(levels[0].names))]
    for level, flow in zip(levels[1:], flows, strict=True):
        ranks.append(_ranked(level, _pull(flow.T, ranks[-1]), ranks[-1][flow.argmax(axis=0)]))
    tried = [[*ranks]]
    for _ in range(_SWEEPS):
        for at in reversed(range(len(flows))):
            ranks[at] = _ranked(levels[at], ranks[at], _pull(flows[at], ranks[at + 1]))
        for at, flow in enumerate(flows, 1):
            ranks[at] = _ranked(levels[at], ranks[at], _pull(flow.T, ranks[at - 1]))
        tried.append([*ranks])
    return min(tried, key=lambda each: sum(map(_crossings, flows, pairwise(each))))


def _pull(flow: Array, places: Array) -> Array:
    """For each row of the flow, the mean place of the nodes that it shares rows with."""
    means: Array = (flow / flow.sum(axis=1, keepdims=True) @ places).round(9)
    return means


def _ranked(level: Level, *keys: Array) -> Array:
    """The last key decides first. The pool and the noise stay at the end."""
    aside = np.maximum(np.arange(len(level.names)) - level.shown + 1, 0)
    return np.argsort(np.lexsort((*keys, aside)))


def _crossings(flow: Array, ranks: tuple[Array, Array]) -> float:
    """Each pair of lines that cross counts by the product of their widths."""
    grid = flow[np.ix_(*map(np.argsort, ranks))] / flow.sum()
    above_right = grid[:, ::-1].cumsum(axis=0).cumsum(axis=1)[:-1, ::-1][:, 1:]
    return float((grid[1:, :-1] * above_right).sum())


def _spread(wanted: Array, ranks: Array, room: int) -> Array:
    """Near the places wanted, in the order of their ranks, 1 apart, and from 0 to `room - 1`."""
    slack = (wanted - ranks)[np.argsort(ranks)]
    pushed = np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]
    places: Array = np.clip(pushed / 2, 0, room - len(ranks))[ranks] + ranks
    return places
