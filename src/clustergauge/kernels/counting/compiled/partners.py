"""Counts a sparse table of up to two million rows, quickest where most of them agree.

Each class keeps a tally for one cluster, its partner. Only the other rows have to be sorted.
A slot holds the tally in its high half, and the partner in its low half.
"""

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.compiled.jit import kernel
from clustergauge.kernels.matrices import frozen_codes

_ONE = 1 << 32


def count_by_partners(
    first: Array, second: Array, shape: tuple[int, int]
) -> tuple[Array, Array, Array]:
    """The pairs of codes that occur, in order, and each pair's rows."""
    slots, keys = np.zeros(shape[0], np.int64), np.empty(len(first) + 1, np.int64)
    keys = keys[: _set_aside(frozen_codes(first), frozen_codes(second), slots, keys)]
    keys.sort()
    clusters, counts = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    cells = _merge_runs(keys, slots, clusters, counts)
    return keys[:cells], clusters[:cells], counts[:cells]


@kernel()
def _set_aside(first: Array, second: Array, slots: Array, keys: Array) -> int:
    """Write a key for each row that is not tallied, and then one for each tally."""
    found = 0
    for row in range(len(first)):
        home, cluster = np.int64(first[row]), np.int64(second[row])
        slot = slots[np.uint64(home)]
        partner = slot & (_ONE - 1)
        # A partner that was seen only once gives way. Branches here would be toss-ups.
        ousts = (partner != cluster) & (slot < 2 * _ONE)
        keys[np.uint64(found)] = home * _ONE + (partner if ousts else cluster)
        found += (partner != cluster) & (slot >= _ONE)
        slots[np.uint64(home)] = _ONE + cluster if ousts else slot + _ONE * (partner == cluster)
    for code in range(len(slots)):
        keys[np.uint64(found)] = code * _ONE + (slots[code] & (_ONE - 1))
        found += slots[code] >= _ONE
    return found


@kernel()
def _merge_runs(keys: Array, slots: Array, clusters: Array, counts: Array) -> int:
    """Each run of sorted keys is a cell. Its class overwrites a key. Returns their number."""
    found, previous, run = 0, -1, 0
    for entry in range(len(keys)):
        key = keys[entry]
        found += key != previous
        run = run + 1 if key == previous else 1
        cell, slot, previous = np.uint64(found - 1), slots[np.uint64(key >> 32)], key
        keys[cell], clusters[cell] = key >> 32, key & (_ONE - 1)
        counts[cell] = run + ((slot >> 32) - 1 if (slot ^ key) & (_ONE - 1) == 0 else 0)
    return found
