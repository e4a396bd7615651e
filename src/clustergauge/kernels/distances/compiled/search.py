"""The steps of the pruned neighbour search. Each row keeps a heap, with its farthest on top.

The heaps hold the keys of `TieOrder` in place of row numbers.

A row x is within r of a query q only if q·x - |x|²/2 ≥ (|q|² - r²)/2. A matrix product gives the
left side. Both are measured from the centroid of x's cell, and the squared lengths are shrunk by
more than float32 can be wrong, so that no neighbour fails the test.
"""

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.jit import kernel

_RUN = 32  # products that are tested at once
_HALVINGS = 8
_UNDERFLOW = 2.0**-100


@kernel(reorder_sums=True)
def _shift(row: Array, centroid: Array, scale: float, out: Array) -> float:
    """Write the row as seen from the centroid, and return its shrunken squared length."""
    square = 0.0
    for column in range(len(row)):
        offset = (row[column] - centroid[column]) * scale
        out[column] = offset
        square += offset * offset
    return square * (1 - (len(row) + 8) * 2.0**-22)


@kernel()
def prepare_factors(values: Array, centroid: Array, scale: float) -> Array:
    """A column for each row x, holding x and then -|x|²/2."""
    factors = np.empty((len(values), values.shape[1] + 1), np.float32)
    for row in range(len(values)):
        factors[row, -1] = -_shift(values[row], centroid, scale, factors[row]) / 2
    return factors.T.copy()


@kernel()
def gather(
    queries: Array,
    floors: Array,
    radii: Array,
    centroid: Array,
    scale: float,
    active: Array,
    shifted: Array,
    norms: Array,
) -> int:
    """List the queries that may have a neighbour in a cell, and return their number."""
    found = 0
    for query in range(len(queries)):
        if floors[query] <= radii[query]:
            norms[found] = _shift(queries[query], centroid, scale, shifted[found])
            active[found], shifted[found, -1] = query, 1
            found += 1
    return found


@kernel()
def offer(
    products: Array,
    active: Array,
    norms: Array,
    scale: float,
    query_places: Array,
    queries: Array,
    places: Array,
    values: Array,
    squared: bool,
    splitter: float,
    starts: Array,
    n: int,
    keys: Array,
    distances: Array,
    radii: Array,
) -> None:
    """Measure the rows whose products reach the limit, and keep those that are nearer."""
    listed, squares = np.empty(len(places) + 3, np.uint64), np.empty(len(places) + 3)
    count, at = keys.shape[1], 0
    while at < len(products):
        query = active[at]
        reach = (radii[query] * scale) ** 2 * (1 + 1e-6)
        limit = np.float32((norms[at] - reach) / 2 - _UNDERFLOW)
        found = hits = _count(products, at, limit)
        # The likeliest go first, to rule out most of the others when the query comes round again.
        if hits > count + _RUN and radii[query] == np.inf:
            limit, found = _raised(products, at, limit, hits, norms[at] / 2, count)
        _take_out(products, at, limit, found, listed)
        at += found == hits
        if distances[query, 0] == 0:  # among duplicates, only a lower key can still win
            contenders, found = found, 0
            for each in range(contenders):
                listed[found] = listed[each]
                found += _key(places[listed[each]], starts[query], n) < keys[query, 0]
        if not found:
            continue
        _measure(queries, query, values, listed, found, squares)
        for each in range(found):
            place, large = places[listed[each]], squares[each] * splitter
            square = large - (large - squares[each])
            distance = square if squared else np.sqrt(square)
            key = _key(place, starts[query], n)
            if place != query_places[query] and _precedes(
                distance, key, distances[query, 0], keys[query, 0]
            ):
                _sift(keys, distances, query, count, key, distance)
        farthest = np.sqrt(distances[query, 0]) if squared else distances[query, 0]
        radii[query] = farthest * (1 + 1e-9) + 1e-150


@kernel()
def sort_heaps(keys: Array, distances: Array) -> None:
    for query in range(len(keys)):
        for last in range(keys.shape[1] - 1, 0, -1):
            key, distance = keys[query, last], distances[query, last]
            keys[query, last], distances[query, last] = keys[query, 0], distances[query, 0]
            _sift(keys, distances, query, last, key, distance)


@kernel()
def _count(products: Array, at: int, limit: np.float32) -> int:
    hits = np.int32(0)
    for column in range(products.shape[1]):
        hits = np.int32(hits + (products[at, column] >= limit))
    return int(hits)


@kernel()
def _raised(
    products: Array, at: int, limit: np.float32, hits: int, top: float, count: int
) -> tuple[np.float32, int]:
    """By bisection, a limit that just over `count` products reach, and how many do."""
    low = top
    for column in range(products.shape[1]):
        if limit <= products[at, column] < low:
            low = products[at, column]
    for _ in range(_HALVINGS):
        middle = np.float32((low + top) / 2)
        reaching = _count(products, at, middle)
        if reaching > count:
            low, limit, hits = float(middle), middle, reaching
        else:
            top = float(middle)
    return limit, hits


@kernel()
def _take_out(products: Array, at: int, limit: np.float32, hits: int, listed: Array) -> None:
    """List the columns that reach the limit, and make them NaN, which reaches none."""
    found = start = 0
    while found < hits:
        stop = min(start + _RUN, products.shape[1])
        some = stop - start < _RUN
        if not some:
            for lane in range(_RUN):
                some |= products[at, np.uint64(start + lane)] >= limit
        if some:
            for column in range(np.uint64(start), np.uint64(stop)):
                listed[np.uint64(found)] = column
                found += products[at, column] >= limit
        start = stop
    for each in range(found):
        products[at, listed[each]] = np.nan


@kernel()
def _measure(
    queries: Array, query: int, values: Array, listed: Array, found: int, squares: Array
) -> None:
    """Each sum goes in the order of the columns, as in NumPy. Four overlap, to hide their waits."""
    listed[found] = listed[found + 1] = listed[found + 2] = listed[0]
    for each in range(0, found, 4):
        a, b, c, d = listed[each], listed[each + 1], listed[each + 2], listed[each + 3]
        s0 = s1 = s2 = s3 = 0.0
        for column in range(values.shape[1]):
            own = queries[query, column]
            s0 += (values[a, column] - own) ** 2
            s1 += (values[b, column] - own) ** 2
            s2 += (values[c, column] - own) ** 2
            s3 += (values[d, column] - own) ** 2
        squares[each], squares[each + 1], squares[each + 2], squares[each + 3] = s0, s1, s2, s3


@kernel()
def _key(place: int, start: int, n: int) -> int:
    return place - start + n * (place < start)


@kernel()
def _precedes(distance: float, key: int, other_distance: float, other_key: int) -> bool:
    return (distance < other_distance) | ((distance == other_distance) & (key < other_key))


@kernel()
def _sift(keys: Array, distances: Array, query: int, size: int, key: int, distance: float) -> None:
    """Put a row in place of the top of a query's heap."""
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        left, right = np.uint64(child), np.uint64(min(child + 1, size - 1))
        child += _precedes(
            distances[query, left],
            keys[query, left],
            distances[query, right],
            keys[query, right],
        )
        farther, its_key = distances[query, np.uint64(child)], keys[query, np.uint64(child)]
        if not _precedes(distance, key, farther, its_key):
            break
        distances[query, np.uint64(at)], keys[query, np.uint64(at)] = farther, its_key
        at = child
    distances[query, at], keys[query, at] = distance, key
