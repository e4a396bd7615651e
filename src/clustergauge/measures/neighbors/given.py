"""Reads the neighbours that another library found, from two arrays or a sparse matrix."""

from typing import Any, NamedTuple, Self

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.arrays import in_memory
from clustergauge.inputs.ids import ABSENT, index_of
from clustergauge.inputs.point_shapes import check_height
from clustergauge.kernels import Array
from clustergauge.kernels.distances.search import Nearest, TieOrder, scrambled
from clustergauge.kernels.matrices import spaced_rows

_ROUNDING = 1e-5  # how far a float32 search can miss a distance, as a share of its scale
_COMPARED = 8  # the nearest neighbours by which duplicates are known
_SAMPLED_ROWS, _SAMPLED_PAIRS, _LONGEST_LIST = 600, 12, 1000
_CLEARLY, _LIKELY = 4, 2.5  # standard errors. Fewer will do in the usual range of similarities


class Lists(NamedTuple):
    """Every row's neighbours, end to end, with the nearest first in each list."""

    columns: Array
    distances: Array
    counts: Array

    @classmethod
    def of(cls, rows: Array, columns: Array, distances: Array, n: int) -> Self:
        order = np.lexsort((columns, distances, rows))
        return cls(columns[order], distances[order], np.bincount(rows, minlength=n))

    @property
    def rows(self) -> Array:
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @property
    def starts(self) -> Array:
        return np.append(0, np.cumsum(self.counts[:-1]))

    @property
    def farthest(self) -> Array:
        """Each row's largest distance, or 0 if it lists none."""
        return np.where(self.counts, np.append(0, self.distances)[np.cumsum(self.counts)], 0)

    @property
    def seems_symmetric(self) -> bool:
        return np.array_equal(np.bincount(self.columns, minlength=len(self.counts)), self.counts)

    @property
    def has_gaps(self) -> bool:
        """Whether some lists have lost entries. Those of a symmetric graph differ by nature."""
        return bool(self.counts.min() < np.median(self.counts)) and not self.seems_symmetric

    def plus(self, rows: Array, columns: Array, distances: Array) -> Self:
        if not len(rows):
            return self
        rows, columns = np.append(self.rows, rows), np.append(self.columns, columns)
        return self.of(rows, columns, np.append(self.distances, distances), len(self.counts))

    def nearest(self) -> Nearest:
        """The same number for each row: as many as the shortest list has."""
        entries = self.starts[:, None] + np.arange(self.counts.min())
        return Nearest(self.columns[entries], self.distances[entries])

    def fairly_nearest(self) -> Nearest:
        """As `nearest`, with ties in the fair order, even where a list is cut inside a tie."""
        ties, least = TieOrder.fair(len(self.counts)), self.counts.min()
        cuts = (self.starts + least)[self.counts > least]
        if least and (self.distances[cuts] == self.distances[cuts - 1]).any():
            order = np.lexsort((ties.keys(self.rows, self.columns), self.distances, self.rows))
            return self._replace(columns=self.columns[order]).nearest()
        return ties.applied(self.nearest())


def from_arrays(indices: Any, distances: Any) -> Lists:
    """A row's own entry is passed over, and so is the -1 with which an index fills a short list."""
    indices, distances = _table(indices, "indices"), _table(distances, "distances")
    if indices.shape != distances.shape:
        raise InputError(
            f"indices has the shape {indices.shape}, but distances has {distances.shape}. "
            "Each needs a row for each point and a column for each neighbour."
        )
    if indices.dtype.kind == "f" and (distances.dtype.kind != "f" or (indices % 1 != 0).any()):
        raise InputError(
            "indices must hold row numbers, but it holds floats. scikit-learn returns the "
            "distances first: if the two have changed places, swap them."
        )
    n = len(indices)
    if (outside := (indices < ABSENT) | (indices >= n)).any():
        raise InputError(
            f"indices holds {indices[outside][0]}, but its {n:,} rows are numbered from 0 to "
            f"{n - 1:,}. If they count from 1, subtract 1. The neighbours must come from among "
            "the same rows."
        )
    indices = indices.astype(np.int64)
    ordered = np.sort(indices)
    if (again := (ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] != ABSENT)).any():
        raise InputError(
            f"Row {again.any(axis=1).argmax()} of indices lists the neighbour "
            f"{ordered[:, 1:][again][0]} twice. List each once, and fill a short list with -1."
        )
    others = (indices != ABSENT) & (indices != np.arange(n)[:, None])
    distances = _checked(np.where(others, distances, 0))
    if (falling := others & (distances < np.maximum.accumulate(distances, axis=1))).any():
        raise InputError(
            f"The distances of row {falling.any(axis=1).argmax()} do not rise. If they are "
            "similarities or connectivities, turn them into distances. Otherwise put the nearest "
            "first in both arrays, with np.take_along_axis(array, np.argsort(distances), 1)."
        )
    return Lists(indices[others], distances[others], others.sum(axis=1))


def ids_of_neighbors(indices: Any) -> Any:
    """The index of a pandas frame, unless the frame's entries could be taken for its ids."""
    ids = index_of(indices)
    if ids is not None and ids.dtype.kind in "iu" and (ids != np.arange(len(ids))).any():
        raise InputError(
            "The entries of indices could be row numbers, or ids from its pandas index. For row "
            "numbers, pass indices.to_numpy(). For ids, pass "
            "indices.apply(indices.index.get_indexer).to_numpy()."
        )
    return ids


def from_sparse(matrix: Any) -> Lists:
    n = matrix.shape[0]
    if matrix.shape != (n, n) or not n:
        raise InputError(
            f"A sparse matrix of neighbours must be square, but its shape is {matrix.shape}. "
            "If it holds the points, pass it to Neighbors.find."
        )
    check_height(matrix, "The matrix of neighbours")
    entries = matrix.tocoo(copy=True)
    entries.sum_duplicates()
    others = entries.row != entries.col
    rows, columns = entries.row[others], entries.col[others].astype(np.int64)
    lists = Lists.of(rows, columns, _checked(entries.data[others]), n)
    if not len(rows):
        return lists
    _refuse_similarities(lists, entries.diagonal())
    lists_itself = np.bincount(entries.row[~others], minlength=n) > 0
    return _with_unstored_duplicates(_with_displaced_duplicates(lists, lists_itself))


def _table(values: Any, role: str) -> Array:
    values = in_memory(values, role)
    try:
        table = np.asarray(values)
    except ValueError:  # lists of different lengths
        table = np.empty(0)
    if table.ndim != 2 or table.dtype.kind not in "iuf" or not table.size:
        raise InputError(
            f"{role} must be a table of numbers, with a row for each point and a column for each "
            "neighbour."
        )
    return table


def _checked(distances: Array) -> Array:
    distances = distances.astype(np.float64)
    finite = np.isfinite(distances)
    # However small they all are, 1 - similarity is rounded on the scale of 1.
    least = -_ROUNDING * distances.max(where=finite, initial=1)
    if (wrong := ~finite | (distances < least)).any():
        raise InputError(
            f"The distances to neighbours must be finite, and 0 or more, but one is "
            f"{distances[wrong][0]}. If they are similarities or connectivities, turn them into "
            "distances."
        )
    return distances.clip(0, out=distances)


def _refuse_similarities(lists: Lists, diagonal: Array) -> None:
    farthest, evidence = lists.farthest, _evidence_of_distances(lists)
    if evidence < -(_LIKELY if farthest.max() <= 1 + _ROUNDING else _CLEARLY):
        cause = "The larger the entry of two rows, the more neighbours they share"
    elif ((diagonal > 0) & (diagonal >= farthest * (1 - _ROUNDING))).all():
        cause = "The largest entry of every row is on the diagonal"
    elif evidence < _CLEARLY and np.allclose(farthest[lists.counts > 0], 1, rtol=0, atol=1e-6):
        cause = "The largest entry of every row is 1"
    else:
        return
    raise InputError(
        f"{cause}, so this matrix seems to hold connectivities or similarities, not distances. "
        'Pass adata.obsp["distances"], or scikit-learn\'s graph with mode="distance". If they are '
        "distances, pass Neighbors(indices, distances).",
        code="not_distances",
    )


def _evidence_of_distances(lists: Lists) -> float:
    """By how many standard errors a row shares more neighbours with its smaller entries."""
    n, starts = len(lists.counts), lists.starts
    # Lists that held every row would all be alike.
    ends = starts + lists.counts.clip(max=min(n // 2, _LONGEST_LIST))
    leanings = []
    for row in spaced_rows(n, _SAMPLED_ROWS):
        own = np.zeros(n, bool)
        own[row] = own[lists.columns[starts[row] : ends[row]]] = True
        entries = starts[row] + spaced_rows(lists.counts[row], _SAMPLED_PAIRS)
        values, others = lists.distances[entries], lists.columns[entries]
        shared = np.array(
            [np.count_nonzero(own[lists.columns[starts[j] : ends[j]]]) for j in others]
        )
        agreement = np.sign(values[:, None] - values) * np.sign(shared - shared[:, None])
        leanings.append(agreement.sum() / _SAMPLED_PAIRS**2)
    # The 1 keeps a few faint leanings that happen to agree from counting as clear.
    return float(np.sum(leanings) / np.sqrt(np.sum(np.square(leanings)) + 1))


def _with_displaced_duplicates(lists: Lists, lists_itself: Array) -> Lists:
    """Restores a duplicate that scanpy dropped as the row itself, from the duplicate's list."""
    n, short = len(lists.counts), lists.counts < lists.counts.max()
    if not short.any():
        return lists
    rows, columns, farthest = lists.rows, lists.columns, lists.farthest
    close = lists.distances <= 100 * _ROUNDING * np.median(farthest)
    pairs, back = (rows * n + columns)[close], np.flatnonzero(close & short[columns])
    back = back[~np.isin(columns[back] * n + rows[back], pairs)]
    lost = lists_itself & short
    lost[columns[back]] = False
    # Where rows list themselves as a rule, only a crowd of duplicates leaves one out.
    if 0 < lost.sum() < np.count_nonzero(~lists_itself & (farthest > 0)):
        raise _lost_duplicates(
            f"Row {lost.argmax()} lists itself, as scanpy does in place of a duplicate"
        )
    return lists.plus(columns[back], rows[back], lists.distances[back])


def _with_unstored_duplicates(lists: Lists) -> Lists:
    """Without its zeros, a matrix shows duplicates as rows with the same list, each as short."""
    if not lists.distances.all():
        return lists
    groups, counts = _groups_with_equal_lists(lists), lists.counts
    sizes = np.bincount(groups)[groups]
    if not np.ptp(counts + sizes) and counts.min() and not lists.seems_symmetric:
        from scipy.sparse import csr_array

        members = csr_array((np.ones(len(groups)), (np.arange(len(groups)), groups)))
        pairs = (members @ members.T).tocoo()
        rows, columns = pairs.row[pairs.row != pairs.col], pairs.col[pairs.row != pairs.col]
        return lists.plus(rows, columns, np.zeros(len(rows)))
    # A list of one or two can be another's by chance. A crowd of duplicates has empty lists.
    crowded = (sizes > counts.max()) & (counts == 0) & (not lists.seems_symmetric)
    if (doubtful := crowded | (sizes > 1) & (counts > 2) & (counts < counts.max())).any():
        first, second = np.flatnonzero(groups == groups[doubtful.argmax()])[:2]
        raise _lost_duplicates(f"Rows {first} and {second} have equal lists of nearest neighbours")
    return lists


def _groups_with_equal_lists(lists: Lists) -> Array:
    """A number for each row. Equal numbers mean the same nearest rows at the same distances."""
    listed = np.arange(_COMPARED) < lists.counts[:, None]
    entries = (lists.starts[:, None] + np.arange(_COMPARED)) * listed
    digests = (scrambled(lists.columns[entries]) * listed).sum(axis=1)
    distances = lists.distances[entries] * listed
    order = np.lexsort((distances[:, 0], digests))
    digests, distances = digests[order], distances[order]
    same = np.isclose(distances[1:], distances[:-1], _ROUNDING, 0).all(axis=1)
    groups = np.zeros(len(order), np.int64)
    groups[order[1:]] = np.cumsum(~same | (digests[1:] != digests[:-1]))
    # Rows that list each other have lost nothing, however alike they are.
    rows = lists.rows
    apart = np.isin(groups, groups[rows[groups[rows] == groups[lists.columns]]])
    return np.where(apart, len(groups) + np.arange(len(groups)), groups)


def _lost_duplicates(sign: str) -> InputError:
    return InputError(
        f"{sign}, so this matrix seems to have lost the distances of 0 between duplicate rows. "
        "Pass the points, or Neighbors.find of them. If nothing is lost, pass "
        "Neighbors(indices, distances).",
        code="lost_duplicates",
    )
