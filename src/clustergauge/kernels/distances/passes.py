"""Passes of distance tiles that meet every row. Tiles come in a fixed order."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, reduce
from itertools import islice
from math import isqrt
from operator import iadd
from typing import Any, NamedTuple, TypeVar

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import by_code, run_starts
from clustergauge.kernels.distances.tiles import (
    DistanceProfile,
    Nearness,
    Profiling,
    Runs,
    Tile,
    Tiles,
)
from clustergauge.kernels.pool import in_order, spans

Value = TypeVar("Value")

_CLUSTERS_IN_PANEL = 512  # bounds a tile's sums, which number clusters × rows


class Panel(NamedTuple):
    """Several whole clusters, or a chunk of a large one."""

    runs: Runs
    span: slice  # of the rows in cluster order
    first: int  # the first cluster
    ends_cluster: bool


class Layout:
    """The rows in order of cluster."""

    def __init__(self, codes: Array, sizes: Array) -> None:
        self.codes, self.sizes = codes, sizes
        self.order = by_code(codes)
        self.counts = np.bincount(codes, minlength=len(sizes))
        self.starts = np.concatenate([[0], np.cumsum(self.counts)])

    @cached_property
    def indices(self) -> Array:
        """Where each row stands in `order`."""
        indices = np.empty_like(self.order)
        indices[self.order] = np.arange(len(indices))
        return indices

    def members(self, cluster: int) -> Array:
        return self.order[self.starts[cluster] : self.starts[cluster + 1]]

    def panels(self, length: int) -> list[Panel]:
        panels, cluster, starts = [], 0, self.starts
        while cluster < len(self.sizes):
            begin = starts[cluster]
            fitting = int(np.searchsorted(starts, begin + length, "right")) - 1
            stop = min(max(fitting, cluster + 1), cluster + _CLUSTERS_IN_PANEL)
            for chunk in even_spans(starts[stop] - begin, length):
                span = slice(begin + chunk.start, begin + chunk.stop)
                runs = Runs(self.order[span], starts[cluster:stop] - begin)
                panels.append(Panel(runs, span, cluster, span.stop == starts[stop]))
            cluster = stop
        return panels


def even_spans(length: int, longest: int) -> list[slice]:
    count = max(-(-length // longest), 1)
    return spans(length, -(-length // count))


class Tally:
    """Each target's `Nearness` so far. A target must meet the panels in order."""

    def __init__(self, sizes: Array, codes: Array) -> None:
        self._sizes, self._codes = sizes, codes  # every cluster's size; each target's cluster
        self._partial = np.zeros(len(codes))  # the sum so far to a cluster that comes in chunks
        self.nearness = Nearness.unknown(len(codes))

    def digest(self, panel: Panel, span: slice, sums: Array) -> Callable[[], None]:
        """Do the part that is safe on any thread, and return the step that must run in order."""
        if len(sums) > 1:
            found = self._nearness(panel, span, sums)
            return lambda: self.nearness.absorb(span, found)

        def add_chunk() -> None:
            self._partial[span] += sums[0]
            if panel.ends_cluster:
                self.nearness.absorb(span, self._nearness(panel, span, self._partial[None, span]))
                self._partial[span] = 0

        return add_chunk

    def _nearness(self, panel: Panel, span: slice, sums: Array) -> Nearness:
        means = sums.T / self._sizes[panel.first : panel.first + len(sums)]
        return Nearness.from_means(means, self._codes[span], self._sizes, panel.first)


def all_pairs(
    tiles: Tiles, layout: Layout, threads: int | None, shift: float | None = None
) -> tuple[Nearness, DistanceProfile]:
    """Measure each pair once if the metric is symmetric. With a `shift`, fill in the profile."""
    panels, tally = layout.panels(tiles.panel), Tally(layout.sizes, layout.codes[layout.order])
    profiling = None if shift is None else Profiling(layout.codes.astype(np.int64), shift)

    def measure(task: int) -> tuple[list[Callable[[], None]], DistanceProfile | None]:
        later = (isqrt(8 * task + 1) - 1) // 2
        pair = (
            (later, task - later * (later + 1) // 2)
            if tiles.symmetric
            else divmod(task, len(panels))
        )
        source, target = panels[pair[0]], panels[pair[1]]
        sums = tiles.sums(Tile(source.runs, target.runs, tiles.symmetric, profiling))
        steps = [tally.digest(source, target.span, sums.forward)]
        if sums.mirrored is not None:
            steps.append(tally.digest(target, source.span, sums.mirrored))
        return steps, sums.profile

    count = len(panels) * (len(panels) + 1) // 2 if tiles.symmetric else len(panels) ** 2
    pairs = len(layout.order) ** 2 / (2 if tiles.symmetric else 1)
    profile = DistanceProfile(shift or 0.0)
    for steps, part in run_tiles(measure, range(count), tiles, pairs, threads):
        for step in steps:
            step()
        profile = profile if part is None else profile.joined(part)
    return tally.nearness.take(layout.indices), profile


def against_all(tiles: Tiles, layout: Layout, rows: Array, threads: int | None) -> Nearness:
    """The `Nearness` of some rows, each measured against every row."""
    panels, tally = layout.panels(tiles.panel), Tally(layout.sizes, layout.codes[rows])
    groups = even_spans(len(rows), tiles.panel)

    def measure(task: int) -> Callable[[], None]:
        panel, span = panels[task // len(groups)], groups[task % len(groups)]
        return tally.digest(panel, span, tiles.sums(Tile(panel.runs, Runs(rows[span]))).forward)

    tasks = range(len(panels) * len(groups))
    for step in run_tiles(measure, tasks, tiles, len(rows) * len(layout.order), threads):
        step()
    return tally.nearness


def shared_pass(tiles: Tiles, layouts: Sequence[Layout], threads: int | None) -> list[Nearness]:
    """The `Nearness` under each of several labelings, from one set of distances."""
    layouts_by_fineness = sorted(layouts, key=lambda layout: len(layout.sizes), reverse=True)
    # Rows that every labeling keeps together form a run, which is added up only once.
    order = np.lexsort([layout.codes for layout in layouts_by_fineness])
    firsts = np.cumsum([0, *(len(layout.sizes) for layout in layouts)])
    slots = np.column_stack([layout.codes[order] for layout in layouts]) + firsts[:-1]
    sources = []
    for span in even_spans(len(order), 2 * tiles.panel):
        starts = run_starts(np.cumsum(np.diff(slots[span], axis=0, prepend=-1).any(axis=1)))
        sources.append((Runs(order[span], starts), slots[span][starts]))
    groups, everyone = even_spans(len(order), tiles.panel // 2), np.arange(len(order))

    def measure(task: int) -> Array:
        (runs, run_slots), span = sources[task % len(sources)], groups[task // len(sources)]
        tile = Tile(runs, Runs(everyone[span]), slots=run_slots, slot_count=int(firsts[-1]))
        return tiles.sums(tile).forward

    results = run_tiles(measure, range(len(groups) * len(sources)), tiles, len(order) ** 2, threads)
    found = [Nearness.unknown(len(order)) for _ in layouts]
    for span in groups:
        sums = np.split(reduce(iadd, islice(results, len(sources))), firsts[1:-1])
        for layout, own, nearness in zip(layouts, sums, found, strict=True):
            means = own.T / layout.sizes
            nearness.absorb(span, Nearness.from_means(means, layout.codes[span], layout.sizes))
    return found


def run_tiles(
    measure: Callable[[Any], Value],
    tasks: Sequence[Any],
    tiles: Tiles,
    pairs: float,
    threads: int | None,
) -> Iterator[Value]:
    return in_order(measure, tasks, threads, "Distances", pairs * tiles.seconds_per_pair)
