"""Distance tiles. A few sources at a time meet a chunk of targets that stays in the cache."""

import math

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.distances.compiled.microkernels import (
    LANES,
    PRODUCT_SOURCES,
    SOURCES,
    euclidean_microkernel,
    manhattan_microkernel,
    product_microkernel,
)
from clustergauge.kernels.distances.compiled.products import (
    middle,
    pack_sources,
    pack_targets,
    settle,
)
from clustergauge.kernels.jit import inner, kernel

CHUNK = 256
_CHUNK_BYTES = 1 << 18  # wide rows get shorter chunks
_PRODUCT_CHUNK = math.lcm(PRODUCT_SOURCES, LANES)
_DOUBTFUL_SHARE = 8  # past one entry in so many, taking differences throughout is quicker


@kernel()
def sum_tile(
    values: Array,
    weights: Array,
    sources: Array,
    source_starts: Array,
    targets: Array,
    target_starts: Array,
    slots: Array,
    codes: Array,
    shift: float,
    manhattan: bool,
    limits: Array | None,
    diagonal: bool,
    forward: Array,
    mirrored: Array,
) -> Array:
    """Add to `forward` and to `mirrored`, unless it is empty, as `Tile` describes.

    With `limits` it takes products, and otherwise differences; Numba compiles the two apart.
    Returns the fields of a `DistanceProfile` for each lane of a chunk, if there are `codes`.
    It returns no fields if it gave up, because too many products were doubtful.
    """
    if limits is None:
        height = SOURCES
        chunk = min(LANES * max(_CHUNK_BYTES // (LANES * values[0].nbytes), 1), CHUNK)
    else:
        height, is_wide = PRODUCT_SOURCES, _PRODUCT_CHUNK * values[0].nbytes > 1.25 * _CHUNK_BYTES
        chunk = _PRODUCT_CHUNK if diagonal or is_wide else 2 * _PRODUCT_CHUNK
        centre = middle(values, sources)
        centred, source_norms = pack_sources(values, sources, centre, limits)
        target_norms, doubts = _aligned(chunk, values), np.zeros(height, np.int64)
        allowance = 4 * height * chunk
    packed = _aligned(chunk * values.shape[1], values).reshape(-1, values.shape[1], LANES)
    scratch = _aligned((height + 7) * CHUNK, forward).reshape(-1, CHUNK)
    run_sums, target_weights, profile = scratch[height], scratch[height + 1], scratch[height + 2 :]
    target_codes = np.empty(CHUNK, np.int64)
    for lane in range(CHUNK):
        profile[0, lane] = np.inf
    last = len(sources) - 1
    for start in range(0, len(targets), chunk):
        count = min(chunk, len(targets) - start)
        groups = (count + LANES - 1) // LANES
        for lane in range(count):
            row = targets[start + lane]
            target_weights[lane] = weights[row]
            target_codes[lane] = codes[row] if len(codes) else 0
            if limits is None:
                for column in range(values.shape[1]):
                    packed[lane // LANES, column, lane % LANES] = values[row, column]
        if limits is not None:
            pack_targets(values, targets[start:][:count], centre, limits, packed, target_norms)
        # On the diagonal, a chunk meets itself one way, and later rows both ways.
        first = start if diagonal else 0
        run, first_target_run = _run_of(source_starts, first), _run_of(target_starts, start)
        for at in range(first, len(sources), SOURCES):
            rows = (
                sources[at],
                sources[min(at + 1, last)],
                sources[min(at + 2, last)],
                sources[min(at + 3, last)],
            )
            if limits is None:
                block = scratch
                for group in range(groups):
                    if manhattan:
                        manhattan_microkernel(values, rows, packed, group, block)
                    else:
                        euclidean_microkernel(values, rows, packed, group, block)
            else:
                block = scratch[at % PRODUCT_SOURCES :]
                for group in range(0 if at % PRODUCT_SOURCES else groups):
                    if product_microkernel(
                        centred,
                        source_norms,
                        at,
                        packed,
                        target_norms,
                        group,
                        limits,
                        block,
                        doubts,
                    ):
                        allowance -= settle(
                            values, sources, at, targets, start, group, doubts, block
                        )
                allowance += SOURCES * count // _DOUBTFUL_SHARE
                if allowance < 0:
                    return profile[:0]
            both_ways = len(mirrored) > 0 and not (diagonal and at < start + chunk)
            if both_ways:
                _mirror(
                    block,
                    target_weights,
                    target_starts,
                    first_target_run,
                    start,
                    count,
                    mirrored,
                    at,
                )
            run = _forward(
                block,
                weights,
                rows,
                source_starts,
                run,
                at,
                last,
                run_sums,
                slots,
                forward,
                start,
                count,
            )
            for index in range(min(SOURCES, len(sources) - at) if len(codes) else 0):
                row = rows[index]
                own_lane = at + index - start if diagonal else -1
                weight = weights[row] if both_ways else weights[row] / 2
                _profile(
                    block[index],
                    weight,
                    codes[row],
                    own_lane,
                    target_weights,
                    target_codes,
                    shift,
                    count,
                    profile,
                )
    return profile


@inner()
def _aligned(length: int, like: Array) -> Array:
    """Zeros that begin on a cache line, so that no vector straddles two."""
    spare = np.zeros(length + 16, like.dtype)
    skip = (-np.int64(spare.ctypes.data) % 64) // spare.itemsize
    return spare[skip : skip + length]


@inner()
def _run_of(starts: Array, index: int) -> int:
    run = 0
    while run + 1 < len(starts) and starts[run + 1] <= index:
        run += 1
    return run


@inner()  # a fixed order gives each lane the same rounding, so that equal clusters tie
def _forward(
    block: Array,
    weights: Array,
    rows: tuple[int, int, int, int],
    starts: Array,
    run: int,
    at: int,
    last: int,
    run_sums: Array,
    slots: Array,
    forward: Array,
    start: int,
    count: int,
) -> int:
    """Add the block to `run_sums`, and move those to `forward` as a run ends. Returns the run."""
    end = starts[run + 1] if run + 1 < len(starts) else last + 1
    if at + SOURCES < end:
        w0, w1, w2, w3 = weights[rows[0]], weights[rows[1]], weights[rows[2]], weights[rows[3]]
        for lane in range(count):
            run_sums[lane] += (
                w0 * block[0, lane]
                + w1 * block[1, lane]
                + w2 * block[2, lane]
                + w3 * block[3, lane]
            )
        return run
    for index in range(min(SOURCES, last + 1 - at)):
        weight = weights[rows[index]]
        for lane in range(count):
            run_sums[lane] += weight * block[index, lane]
        if at + index + 1 == end:
            for labeling in range(slots.shape[1]):
                slot = slots[run, labeling]
                for lane in range(count):
                    forward[slot, np.uint64(start + lane)] += run_sums[lane]
            for lane in range(count):
                run_sums[lane] = 0
            run += 1
            end = starts[run + 1] if run + 1 < len(starts) else last + 1
    return run


@inner(reorder_sums=True)
def _mirror(
    block: Array,
    weights: Array,
    starts: Array,
    run: int,
    start: int,
    count: int,
    mirrored: Array,
    at: int,
) -> None:
    low = 0
    while low < count:
        high = min(starts[run + 1] - start, count) if run + 1 < len(starts) else count
        s0 = s1 = s2 = s3 = 0.0
        for lane in range(np.uint64(low), np.uint64(high)):
            s0 += weights[lane] * block[0, lane]
            s1 += weights[lane] * block[1, lane]
            s2 += weights[lane] * block[2, lane]
            s3 += weights[lane] * block[3, lane]
        for index in range(min(SOURCES, mirrored.shape[1] - at)):
            mirrored[run, at + index] += (s0, s1, s2, s3)[index]
        low, run = high, run + 1


@inner()
def _profile(
    distances: Array,
    weight: float,
    code: int,
    own_lane: int,
    target_weights: Array,
    target_codes: Array,
    shift: float,
    count: int,
    profile: Array,
) -> None:
    for lane in range(count):
        distance, together = distances[lane], target_codes[lane] == code
        profile[0, lane] = min(profile[0, lane], np.inf if together else distance)
        profile[1, lane] = max(profile[1, lane], distance if together else 0.0)
        excess = weight * (target_weights[lane] - (lane == own_lane)) * (distance - shift)
        profile[2, lane] += excess if together else 0.0
        profile[3, lane] += 0.0 if together else excess
        profile[4, lane] += excess * (distance - shift)


@kernel()
def manhattan_block(
    data: Array, columns: Array, starts: Array, sources: Array, targets: Array
) -> Array:
    """Walks along both rows at once, so that every term is a true difference."""
    distances = np.empty((len(sources), len(targets)))
    for down in range(len(sources)):
        for across in range(len(targets)):
            i, i_end = starts[sources[down]], starts[sources[down] + 1]
            j, j_end = starts[targets[across]], starts[targets[across] + 1]
            total = np.float64(0)
            while i < i_end and j < j_end:
                left, right = columns[i] <= columns[j], columns[j] <= columns[i]
                total += abs(left * data[i] - right * data[j])
                i, j = i + left, j + right
            for rest in range(i, i_end):
                total += abs(data[rest])
            for rest in range(j, j_end):
                total += abs(data[rest])
            distances[down, across] = total
    return distances
