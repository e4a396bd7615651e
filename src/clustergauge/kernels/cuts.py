"""Where a graph is easiest to cut in two: the cuts along its Fiedler vector.

Graphs are symmetric sparse matrices of positive weights, in rows.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from clustergauge.kernels import Array

_MOST_SOLVED_WHOLE, _MOST_DENSE = 50, 200  # nodes
_MOST_STEPS = 400
_STEPS_PER_CHECK = 16
_ANGLE = 1e-4  # at most, between the vector that is found and the true one


class Sweep(NamedTuple):
    """Entry j is for the cut that has the first j + 1 nodes on one side."""

    cuts: Array  # the weight that crosses it
    volumes: Array  # the weight of the edges on its lighter side, counted at each end
    sizes: Array  # the nodes on its smaller side
    mean_degree: float

    @property
    def nodes(self) -> int:
        return len(self.cuts) + 1

    @property
    def middle_cut(self) -> float:
        """The mean weight of the cuts that leave a quarter of the nodes or more on each side."""
        return float(self.cuts[self.sizes >= self.nodes / 4].mean())


def neighbour_graph(indices: Array) -> Any:
    """Links each row to its neighbours, by the number of rows that their neighbourhoods share.

    Outliers list their neighbours without being listed, and would bridge every gap. So a link that
    only one end lists weighs a tenth as much.
    """
    from scipy.sparse import csr_array, eye_array

    n, count = indices.shape
    starts = np.arange(0, indices.size + 1, count)
    listed = csr_array((np.ones(indices.size), indices.flatten(), starts), (n, n))
    links, neighbourhoods = listed + listed.T, listed + eye_array(n, format="csr")
    links.data = np.where(links.data > 1, 1.0, 0.1)
    return links.multiply(neighbourhoods @ neighbourhoods.T).tocsr()


def sweep_largest_component(graph: Any) -> Sweep:
    from scipy.sparse.csgraph import connected_components

    # In a symmetric matrix the strong components are the plain ones, and need no transpose.
    count, component = connected_components(graph, connection="strong")
    if count > 1:
        kept = np.flatnonzero(component == np.bincount(component).argmax())
        graph = graph[kept][:, kept]
    n = graph.shape[0]
    sources = np.repeat(np.arange(n), np.diff(graph.indptr))
    degrees = np.bincount(sources, graph.data, n)
    order = np.argsort(fiedler_vector(graph, degrees)) if n > 2 else np.arange(n)
    places = np.empty(n, int)
    places[order] = np.arange(n)
    # As a node crosses over, its edges to later nodes join the cut and those to earlier ones leave.
    steps = np.bincount(sources, graph.data * np.sign(places[graph.indices] - places[sources]), n)
    volumes, sizes = degrees[order].cumsum()[:-1], np.arange(1, n)
    return Sweep(
        steps[order].cumsum()[:-1].clip(0),
        np.minimum(volumes, degrees.sum() - volumes),
        np.minimum(sizes, n - sizes),
        degrees.mean(),
    )


def fiedler_vector(graph: Any, degrees: Array) -> Array:
    """The second eigenvector of the random walk on a connected graph."""
    from scipy.sparse.linalg import eigsh

    n, roots, walk = len(degrees), np.sqrt(degrees), graph.copy()
    walk.data /= roots[walk.indices] * np.repeat(roots, np.diff(walk.indptr))
    vector: Any
    if n <= _MOST_SOLVED_WHOLE:
        vector = np.linalg.eigh(walk.toarray())[1][:, -2]
    else:
        matrix = walk.toarray() if n <= _MOST_DENSE else walk
        vector = _by_lanczos(matrix, roots / np.linalg.norm(roots))
    if vector is None:  # only a long, thin graph mixes so slowly, and that is cheap to factorise
        values, vectors = eigsh(walk.tocsc(), 2, sigma=1 + 1e-9, v0=_start(n))
        vector = vectors[:, values.argmin()]
    return np.asarray(vector / roots)


def _start(n: int) -> Array:
    """A fixed starting vector, which follows no graph's structure."""
    return np.sin(np.arange(1.0, n + 1) ** 2)


def _by_lanczos(matrix: Any, first: Array) -> Array | None:
    """The eigenvector that follows `first`. SciPy's `eigsh` takes four times as long."""
    from scipy.linalg import eigh_tridiagonal
    from scipy.linalg.blas import daxpy, ddot, dscal

    n, vector = len(first), _start(len(first))
    vector -= first * (first @ vector)
    basis, diagonal, beside = [vector / np.linalg.norm(vector)], [], list[float]()
    next_check = _STEPS_PER_CHECK + 2 * math.isqrt(n)
    for count in range(1, _MOST_STEPS + 1):
        vector = matrix @ basis[-1]
        diagonal.append(ddot(vector, basis[-1]))
        vector = daxpy(basis[-1], vector, n, -diagonal[-1])
        if beside:
            vector = daxpy(basis[-2], vector, n, -beside[-1])
        vector = daxpy(first, vector, n, -ddot(first, vector))
        length = math.sqrt(ddot(vector, vector))
        if (is_spent := length < 1e-10) or count == next_check:
            next_check, last_two = count + _STEPS_PER_CHECK, (max(count - 2, 0), count - 1)
            values, vectors = eigh_tridiagonal(diagonal, beside, select="i", select_range=last_two)
            if is_spent or length * abs(vectors[-1, -1]) < _ANGLE * (values[-1] - values[0]):
                return np.asarray(vectors[:, -1] @ np.array(basis))
        beside.append(length)
        basis.append(dscal(1 / length, vector))
    return None
