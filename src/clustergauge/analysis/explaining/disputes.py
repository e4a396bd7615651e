"""The pairs of rows that one labeling keeps together and the other does not."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from clustergauge.inputs.labels import as_objects
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import group_sums
from clustergauge.results.explanation import DisputedPair, Fault
from clustergauge.results.records import Records
from clustergauge.summaries.contingency import Contingency


def splits_of(table: Contingency) -> Records[Fault]:
    cells = table._cells
    return _faults(table, cells.class_of, table.classes, table.clusters[cells.cluster_of])


def merges_of(table: Contingency) -> Records[Fault]:
    cells = table._cells
    return _faults(table, cells.cluster_of, table.clusters, table.classes[cells.class_of])


def _faults(table: Contingency, group_of: Array, names: Array, part_names: Array) -> Records[Fault]:
    """The groups that have several cells, the costliest first."""
    counts = table._cells.counts
    sizes = group_sums(group_of, counts, len(names))
    fits_int64 = not table._whole or table.total < 3_000_000_000
    exact = counts if fits_int64 else counts.astype(object)
    ordered_pairs = group_sums(group_of, exact * (sizes[group_of] - counts), len(names))
    pairs = ordered_pairs // 2 if table._whole else ordered_pairs / 2

    part_counts = np.bincount(group_of)
    faulty = np.flatnonzero(part_counts > 1)
    faulty = faulty[np.argsort(-pairs[faulty], kind="stable")]
    stops = np.cumsum(part_counts)[faulty]
    by_size = np.lexsort((-counts, group_of))
    parts = _Parts(part_names[by_size], counts[by_size], stops - part_counts[faulty], stops)
    return Records(Fault, names[faulty], sizes[faulty], pairs[faulty], parts)


@dataclass(frozen=True)
class _Parts:
    """A column whose value i is the run of labels and sizes from `starts[i]` to `stops[i]`."""

    labels: Array
    sizes: Array
    starts: Array
    stops: Array

    def __getitem__(self, span: slice) -> Array:
        runs = map(slice, self.starts[span].tolist(), self.stops[span].tolist())
        return np.fromiter(map(self._run, runs), object)

    def _run(self, run: slice) -> tuple[tuple[Hashable, float], ...]:
        labels, sizes = as_objects(self.labels[run]).tolist(), self.sizes[run].tolist()
        return tuple(zip(labels, sizes, strict=True))


def list_disputed_pairs(ids: Array, truth: Array, pred: Array) -> Records[DisputedPair]:
    """Every disputed pair in row order, in time that grows with the rows plus those pairs."""
    split, merged = _pairs_across_parts(truth, pred), _pairs_across_parts(pred, truth)
    first, second = np.sort(np.hstack([split, merged]), axis=0)
    side = np.repeat(["truth", "pred"], [split.shape[1], merged.shape[1]])
    order = np.lexsort((second, first))
    return Records(DisputedPair, ids[first[order]], ids[second[order]], side[order])


def _pairs_across_parts(group_of: Array, part_of: Array) -> Array:
    """With rows sorted by group and part, each pairs with those after its part, in its group."""
    keys = group_of.astype(np.int64) * (int(part_of.max(initial=0)) + 1) + part_of
    rows = np.argsort(keys, kind="stable")
    keys, groups = keys[rows], group_of[rows]
    part_end = np.searchsorted(keys, keys, side="right")
    partners = np.searchsorted(groups, groups, side="right") - part_end
    first = np.repeat(np.arange(len(rows)), partners)
    nth_partner = np.arange(len(first)) - (np.cumsum(partners) - partners)[first]
    return np.stack([rows[first], rows[part_end[first] + nth_partner]])
