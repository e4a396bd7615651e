"""The gap statistic of Tibshirani, Walther and Hastie (2001)."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clustergauge.errors import InputError, UndefinedMeasureError
from clustergauge.inputs.points import Points
from clustergauge.kernels import Array
from clustergauge.kernels.matrices import is_sparse
from clustergauge.measures.centroid import within_ss

MARGIN = 3  # in standard errors


class Gap(NamedTuple):
    value: float
    error: float
    clusters: int


@dataclass(frozen=True)
class Box:
    """Where data without clusters is drawn from."""

    centre: Array
    axes: Array | None  # one in each row; None for the features' own
    low: Array
    high: Array

    @classmethod
    def around(cls, points: Points) -> "Box":
        """The smaller of the paper's two boxes: along the features, or the principal axes."""
        has_coordinates = not points.precomputed and points.categorical is None
        if not has_coordinates or is_sparse(points.values) or points.incomplete is not None:
            raise InputError("gap needs X as a dense matrix of coordinates, with none missing.")
        given = np.asarray(points.as_given(), np.float64)
        centre = given.mean(axis=0)
        centred = given - centre
        axes = np.linalg.svd(centred, full_matrices=False)[2]
        turned = centred @ axes.T
        upright = cls(centre, None, centred.min(axis=0), centred.max(axis=0))
        principal = cls(centre, axes, turned.min(axis=0), turned.max(axis=0))
        return min(upright, principal, key=Box._extent)

    def draw(self, rows: int, rng: np.random.Generator) -> Array:
        inside = rng.uniform(self.low, self.high, (rows, len(self.low)))
        return np.add(self.centre, inside if self.axes is None else inside @ self.axes)

    def _extent(self) -> tuple[int, float]:
        """Its dimensions, and the log of its volume in them."""
        widths = self.high - self.low
        widths = widths[widths > 1e-9 * widths.max()]
        return len(widths), float(np.log(widths).sum())


def gap(
    points: Points, labels: Array, references: Iterable[tuple[Array, Array]], threads: int | None
) -> Gap:
    """How much tighter the clusters are than those found in each set of uniform points."""
    clusters = len(np.unique(labels))
    observed, expected = _log_scatter(points, labels, threads), []
    for uniform, its_labels in references:
        if len(np.unique(its_labels)) != clusters:
            raise UndefinedMeasureError(
                "gap needs a setting that finds the same number of clusters in any data, "
                "as n_clusters does."
            )
        expected.append(_log_scatter(uniform, its_labels, threads))
    error = float(np.std(expected)) * math.sqrt(1 + 1 / len(expected))
    return Gap(float(np.mean(expected)) - observed, error, clusters)


def simplest_that_fits(gaps: Mapping[int, Gap]) -> int:
    """The key with the fewest clusters among those whose gap is near the greatest.

    The paper stops at the first k that its successor fails to beat, which often stops short of
    well-separated clusters. This is the rule that R's package cluster calls "globalSEmax".
    """
    greatest = max(gaps.values())
    near = [key for key in gaps if gaps[key].value >= greatest.value - MARGIN * greatest.error]
    return min(near, key=lambda key: (gaps[key].clusters, -gaps[key].value))


def _log_scatter(points: Points | Array, labels: Array, threads: int | None) -> float:
    scatter = within_ss(points, labels, threads=threads)
    if not 0 < scatter < math.inf:
        raise UndefinedMeasureError("gap is undefined where the clusters have no scatter.")
    return math.log(scatter)
