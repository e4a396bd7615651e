"""What the bounds know of each cluster's shape.

Let z be a member less the centroid, scaled so that E|z|² = 1, and Z their matrix, weighted so that
Z'Z is the covariance S. For any Q with orthonormal columns, S = F'F + R'R, where F = Q'Z and
R = Z - QF. So u'Su ≤ |Fu|² + λ|u|², if λ bounds the eigenvalues of R'R. A poor Q makes that loose,
never wrong. Single precision will do, because `bounds.py` allows for its rounding.
"""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.distances.centroids import Centroids
from clustergauge.kernels.distances.passes import Layout, even_spans
from clustergauge.kernels.matrices import frozen, spaced_rows
from clustergauge.kernels.pool import in_order
from clustergauge.kernels.sizes import DIRECTIONS

_AXES = DIRECTIONS - 1
_FEWEST_FOR_AXES = 2048  # coordinates; a smaller cluster is as quickly measured as bounded
_PART_ROWS = 1 << 14
_LARGEST_GRAM = 256  # past this side, blocks of rows are far cheaper and nearly as tight
_BLOCK_ROWS = 128


class Part(NamedTuple):
    """Some members' share of their cluster's shape."""

    cluster: int
    axes: Array  # F
    rest: float  # λ
    skew: Array  # E[z |z|²]
    tails: float  # Var |z|²


class Shapes(NamedTuple):
    """Each field has an entry for every cluster."""

    directions: Array  # columns: F', zeros to fill up, and last the skew over the root of `tails`
    rest: Array
    stretch: Array  # a bound on the eigenvalues of S
    skew: Array  # its length
    tails: Array

    @classmethod
    def of(cls, parts: Iterable[Part]) -> "Shapes":
        """From the parts of every cluster, in order of cluster."""
        directions, numbers = [], []
        for _, group in groupby(parts, lambda part: part.cluster):
            _, stacks, rests, skews, tails = zip(*group, strict=True)
            axes, rest, skew, tail = np.concatenate(stacks), sum(rests), sum(skews), sum(tails)
            if len(axes) > _AXES:
                _, lengths, units = np.linalg.svd(axes.astype(np.float64), full_matrices=False)
                axes = (lengths[:, None] * units)[:_AXES]
                rest += lengths[_AXES:].max(initial=0) ** 2
            directions.append(np.zeros((np.size(skew), DIRECTIONS), np.float32))
            directions[-1][:, : len(axes)], directions[-1][:, -1] = axes.T, skew / (tail**0.5 or 1)
            numbers.append((rest, rest + _largest_square(axes), np.linalg.norm(skew), tail))
        return cls(np.stack(directions), *np.array(numbers).T)


def describe_clusters(
    values: Array,
    weights: Array | None,
    layout: Layout,
    centroids: Centroids,
    threads: int | None,
    first: int = 0,
) -> list[Part]:
    """The layout's cluster 0 is cluster `first` of `centroids`."""
    values = frozen(values)
    longest = max(min(_PART_ROWS, sizes.TASK_COORDINATES // values.shape[1]), 4 * _AXES)
    tasks = [
        (first + cluster, layout.members(cluster)[span])
        for cluster, count in enumerate(layout.counts.tolist())
        for span in even_spans(count, longest)
    ]

    def describe(task: tuple[int, Array]) -> Part:
        return _part(values, weights, centroids, *task)

    return list(in_order(describe, tasks, threads, "Bounds"))


def _part(
    values: Array, weights: Array | None, centroids: Centroids, cluster: int, members: Array
) -> Part:
    from clustergauge.kernels.distances.compiled.bounds import scale_members

    size, scatter = centroids.sizes[cluster], centroids.scatter[cluster]
    axes = np.empty((0, values.shape[1]), np.float32)
    if not scatter:
        return Part(cluster, axes, 0.0, np.zeros(values.shape[1]), 0.0)
    roots = np.sqrt((np.ones(len(members)) if weights is None else weights[members]) / size)
    radius = np.sqrt(scatter / size)
    z, squares = np.empty((len(members), values.shape[1]), np.float32), np.empty(len(members))
    anchor, offset = frozen(centroids.anchors[cluster]), frozen(centroids.offsets[cluster])
    scale_members(values, frozen(members, np.int64), anchor, offset, roots / radius, z, squares)
    excess = roots * (squares / radius**2 - 1)
    tails = float(excess @ excess)
    unit = tails**0.5 or 1  # keeps a far outlier within the range of float32
    skew = ((excess / unit).astype(np.float32) @ z).astype(np.float64) * unit
    basis = np.empty((len(z), 0), np.float32)
    if len(z) > _AXES and z.size >= _FEWEST_FOR_AXES:
        axes = z[spaced_rows(len(z), _AXES)]
        for _ in range(2):  # each round turns the axes towards the cluster's longest
            basis = _orthonormal(z @ axes.T)
            axes = basis.T @ z
    # The eigenvalues of a sum are at most the sum of each term's largest.
    blocks = even_spans(len(z), len(z) if z.shape[1] <= _LARGEST_GRAM else _BLOCK_ROWS)
    rest = sum(_largest_square(z[rows] - basis[rows] @ axes) for rows in blocks)
    return Part(cluster, axes, rest, skew, tails)


def _orthonormal(columns: Array) -> Array:
    """Orthonormal columns with the same span, less any direction that is lost in rounding."""
    columns = columns.astype(np.float64)
    squares, turns = np.linalg.eigh(columns.T @ columns)
    kept = squares > max(1e-8 * squares.max(initial=0), 1e-30)
    basis: Array = columns @ (turns[:, kept] / np.sqrt(squares[kept]))
    return basis.astype(np.float32)


def _largest_square(matrix: Array) -> float:
    """A bound on the largest squared singular value, of a matrix of norm 1 or less."""
    gram = matrix @ matrix.T if len(matrix) < matrix.shape[1] else matrix.T @ matrix
    trace = float(gram.trace())
    if trace < 1e-6:
        return trace
    # The root of the sum of eighth powers is near the largest eigenvalue, and far cheaper.
    unit = float(np.linalg.norm(gram))
    gram /= unit
    gram = gram @ gram.T
    return unit * float(np.linalg.norm(gram @ gram.T) ** 0.25)
