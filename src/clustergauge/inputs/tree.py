"""A hierarchical clustering, as the sequence of its merges."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.arrays import in_memory
from clustergauge.inputs.distance_matrix import rounding_near_zero
from clustergauge.inputs.interfaces import Shape
from clustergauge.inputs.labels import Labeling
from clustergauge.kernels import Array
from clustergauge.kernels.merging.dendrogram import by_first_row, in_leaf_order
from clustergauge.messages import Either, Message, Option

NO_HEIGHTS = "The model kept no heights of its merges. Fit it with compute_distances=True."
_FORMAT = (
    "A linkage matrix has a row for each merge: the two nodes that it joins, its height and its "
    "number of leaves, as SciPy's linkage gives them."
)


class Tree(Shape):
    """A hierarchical clustering, whose leaves are the rows in their order.

    `compare` and `assess` score the tree as a whole, and `curve` scores each of its cuts.

    Args:
        linkage: SciPy's linkage matrix, or a fitted `AgglomerativeClustering` of scikit-learn.

    Examples:
        >>> import clustergauge as cg
        >>> tree = cg.Tree([[0, 2, 0.5, 2], [1, 3, 2.0, 3]])
        >>> tree.cut(2), tree.cut(height=0.1)
        (array([0, 1, 0]), array([0, 1, 2]))
    """

    _may_have_noise = False

    def __init__(self, linkage: Any) -> None:
        read = _from_model if hasattr(linkage, "fit") else _from_matrix
        children, heights, counts = read(linkage)
        self._heights: Array | None = heights
        self._leaves = len(children) + 1
        _check_merges(children, self._heights)
        self._dendrogram, sizes = in_leaf_order(children, self._leaves)
        if counts is not None and len(wrong := np.flatnonzero(counts != sizes)):
            raise InputError(
                f"Merge {wrong[0]} of the tree has {sizes[wrong[0]]:,} leaves under it, but its "
                f"fourth column says {counts[wrong[0]]:g}. {_FORMAT}"
            )

    def __repr__(self) -> str:
        return f"Tree: {self._leaves:,} leaves"

    def cut(self, clusters: int | None = None, *, height: float | None = None) -> Array:
        """Each row's cluster, numbered from 0.

        Args:
            clusters: How many clusters to leave. Merges happen in the order in which they are
                listed, even where their heights are tied or fall.
            height: In place of that, the height up to which merges count.
        """
        if (clusters is None) == (height is None):
            raise InputError("Cut a tree either by clusters or by height, as in tree.cut(3).")
        if height is not None:
            return by_first_row(self._dendrogram.cut(self._merges_up_to(height)))
        if not (isinstance(clusters, Integral) and 1 <= int(clusters) <= self._leaves):
            raise InputError(
                Option("clusters"),
                f" must be a whole number from 1 to {self._leaves:,}, not {clusters!r}. To cut at "
                "a height, pass ",
                Either("height=.", "--threshold."),
            )
        return by_first_row(self._dendrogram.cut(self._leaves - int(clusters)))

    def cuts(self, clusters: Iterable[int]) -> dict[int, Array]:
        """The labels for each of several numbers of clusters, as `rank` takes its candidates."""
        if not isinstance(clusters, Iterable):
            raise InputError(
                f"List the numbers of clusters, as range(2, 9) does, not {clusters!r}."
            )
        return {int(count): labels for count in clusters for labels in [self.cut(count)]}

    @property
    def _heights_rise(self) -> bool:
        return self._heights is not None and not (np.diff(self._heights) < 0).any()

    def _merges_up_to(self, height: float) -> int:
        if self._heights is None:
            raise InputError(f"{NO_HEIGHTS} Or cut by clusters, as in tree.cut(3).")
        if not isinstance(height, Real) or math.isnan(height):
            raise InputError(f"height must be a number, not {height!r}.")
        merges = int(np.count_nonzero(self._heights <= height))
        made = self._heights[:merges]
        if (made > height).any() or ((made == height).any() and made[-1] != height):
            raise InputError(
                f"The heights of this tree fall again after they reach {height}, so that could "
                "mean several cuts. Cut by clusters, as in ",
                Either("tree.cut(3).", "--clusters 3."),
            )
        return merges

    @property
    def _refusal(self) -> str:
        return Message(
            "A tree makes a different clustering at each cut. ",
            Either(
                "Score them all with curve(truth, tree), or pass one, such as tree.cut(3).",
                "Score them all with the curve command.",
            ),
        )

    def _as_labels(self, role: str) -> Labeling:
        return Labeling.of_rows(self, self._leaves)


def _from_model(model: Any) -> tuple[Array, Array | None, None]:
    if not hasattr(model, "children_"):
        raise InputError(
            f"This {type(model).__name__} holds no tree. Pass an AgglomerativeClustering after its "
            "fit, or a linkage matrix."
        )
    children = np.asarray(model.children_).reshape(-1, 2)
    if len(children) + 1 < getattr(model, "n_leaves_", 0):
        raise InputError("The model stopped merging early. Fit it with compute_full_tree=True.")
    heights = getattr(model, "distances_", None)
    return children, None if heights is None else np.array(heights, np.float64), None


def _from_matrix(linkage: Any) -> tuple[Array, Array, Array]:
    linkage = in_memory(linkage, "linkage")
    try:
        matrix = np.asarray(linkage, np.float64)
    except (TypeError, ValueError):
        raise InputError(
            f"This {type(linkage).__name__} is no matrix of numbers. {_FORMAT}"
        ) from None
    if matrix.shape[1:] != (4,):
        raise InputError(
            f"The linkage has the shape {matrix.shape}, not 4 columns. {_FORMAT} MATLAB's "
            "linkage has 3: ",
            Either(
                "convert it with scipy.cluster.hierarchy.from_mlab_linkage.",
                "subtract 1 from its nodes, and add the numbers of leaves.",
            ),
        )
    heights = matrix[:, 2].copy()
    heights[(heights < 0) & (heights >= -rounding_near_zero(heights.max(initial=0)))] = 0
    return matrix[:, :2], heights, matrix[:, 3]


def _check_merges(children: Array, heights: Array | None) -> None:
    leaves = len(children) + 1
    made = leaves + np.arange(len(children))[:, None]
    exists = (children >= 0) & (children < made) & (children == np.rint(children))
    for merge, side in np.argwhere(~exists)[:1]:
        raise InputError(
            f"Merge {merge} of the tree joins node {children[merge, side]:g}, but the nodes by "
            f"then are numbered 0 to {leaves + merge - 1}. {_FORMAT}"
        )
    for node in np.flatnonzero(np.bincount(children.astype(np.int64).ravel()) > 1)[:1]:
        raise InputError(f"The tree merges node {node} more than once. {_FORMAT}")
    if heights is not None and len(wrong := np.flatnonzero(~(heights >= 0))):
        raise InputError(
            f"Merge {wrong[0]} of the tree has the height {heights[wrong[0]]}. Heights must be "
            "numbers, 0 or more."
        )
