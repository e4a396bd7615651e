"""Tables with categories, whose gaps count only where the columns depend on each other."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clustergauge.inputs.metric import BOOLEAN_METRICS, Metric
from clustergauge.inputs.points import Points, read_points
from clustergauge.kernels import Array
from clustergauge.kernels.matrices import dense, is_sparse
from clustergauge.measures.distinct.coordinates import MOST_COLUMNS, coordinates_of, is_binary

_MOST_LEVELS = 12  # of a column; rarer ones count as one
_MOST_ROWS = 5000
_SHUFFLES = 30


def category_columns(points: Points, metric: Metric) -> Array | None:
    """A mask of those columns. None if the metric has none, or too many to make gaps."""
    width = points.values.shape[1]
    if metric.name == "gower":
        mask = np.zeros(width, bool) if points.categorical is None else points.categorical
        return None if is_sparse(points.values) and width > MOST_COLUMNS else mask
    if metric.name not in ("hamming", *BOOLEAN_METRICS) or width > MOST_COLUMNS:
        return None
    return np.ones(width, bool) if metric.name == "hamming" or is_binary(points.values) else None


@dataclass(frozen=True, eq=False)
class MixedTable:
    numbers: Array  # with each column's range as 1, as Gower's distance takes them
    indicators: list[Array]  # for each column of categories, rows × levels
    order: Array  # of the rows that count, at random
    rng: np.random.Generator

    @classmethod
    def of(
        cls,
        points: Points,
        is_category: Array,
        order: Array,
        rng: np.random.Generator,
        threads: int | None,
    ) -> "MixedTable":
        values = dense(points.values)
        numbers = values[:, ~is_category] / 2  # so that a range cannot overflow
        if numbers.size:
            ranges = np.ptp(numbers, axis=0)
            scaled = read_points((numbers - numbers.min(axis=0)) / np.where(ranges, ranges, 1))
            numbers = coordinates_of(scaled, Metric(), rng, threads)
        return cls(numbers, list(map(_indicators, values[:, is_category].T)), order, rng)

    def coordinates(self, threads: int | None) -> Array:
        """Of numbers and categories together."""
        points = read_points(np.hstack([self.numbers, *self.indicators]))
        if points.values.shape[1] <= MOST_COLUMNS:
            return np.asarray(points.values)
        return coordinates_of(points, Metric(), self.rng, threads)

    def dependence_p_value(self, first: Array, second: Array) -> float:
        """Whether rows vary more along the contrast of two sets than shuffled columns would.

        The clustering chose that direction, so it must beat the best direction of a shuffle.
        """
        parts, whitenings = self._whitened
        contrasts = [
            (part[first].mean(axis=0) - part[second].mean(axis=0)) @ whitening
            for part, whitening in zip(self._parts, whitenings, strict=True)
        ]
        if len(parts) < 2 or not (length := np.linalg.norm(np.concatenate(contrasts))):
            return 1.0
        spread = (np.hstack(parts) @ np.concatenate(contrasts) / length).var()
        # Gumbel's tail, fitted to the shuffles, is longer than that of a greatest eigenvalue.
        scale = self._greatest_spreads.std() * math.sqrt(6) / math.pi + 1e-12
        excess = (spread - self._greatest_spreads.mean()) / scale + np.euler_gamma
        return math.exp(-max(excess, 0))

    @property
    def _parts(self) -> list[Array]:
        """What is shuffled independently. The numbers are one part, as they have their own test."""
        return [part for part in (self.numbers, *self.indicators) if part.size]

    @cached_property
    def _whitened(self) -> tuple[list[Array], list[Array]]:
        """A sample of each part, whitened to a covariance of 1; and the maps that whiten it."""
        rows, parts, whitenings = self.order[:_MOST_ROWS], [], []
        for part in self._parts:
            centred = part[rows] - part[rows].mean(axis=0)
            variances, axes = np.linalg.eigh(centred.T @ centred / len(rows))
            varies = variances > 1e-12
            whitenings.append(axes[:, varies] / np.sqrt(variances[varies]))
            parts.append(centred @ whitenings[-1])
        return parts, whitenings

    @cached_property
    def _greatest_spreads(self) -> Array:
        shuffles = (
            np.hstack([self.rng.permutation(part) for part in self._whitened[0]])
            for _ in range(_SHUFFLES)
        )
        return np.array([np.linalg.eigvalsh(each.T @ each)[-1] / len(each) for each in shuffles])


def _indicators(column: Array) -> Array:
    """Rows of different categories lie 1 apart."""
    _, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
    return np.where(codes[:, None] == commonest, math.sqrt(0.5), 0)
