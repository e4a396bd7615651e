"""The mean of a formula of Euclidean nearness, to a tolerance, in time linear in the rows.

Every row is measured against a few drawn members of each nearby cluster. That is slightly biased,
since the least of several estimates tends to be too low. So some random rows, the audit, are also
measured exactly. Their mean error corrects the result, and their spread gives its interval.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from clustergauge.backends.chunks import (
    ArrayChunk,
    MapReduce,
    MeasuredRows,
    RowFormula,
    add_up,
    spreads,
)
from clustergauge.kernels import Array, sizes
from clustergauge.kernels.counting.cells import runs_of
from clustergauge.kernels.distances.centroids import Centroids, squares_to_own
from clustergauge.kernels.distances.draws import Pairs, Pool, can_be_drawn, exact_sums
from clustergauge.kernels.distances.passes import Layout
from clustergauge.kernels.distances.tiles import Nearness
from clustergauge.kernels.matrices import row_width, stacked
from clustergauge.kernels.pool import blas_on_one_thread, in_order, spans

FEWEST_DRAWS = 64
_PILOT_ROWS, _FEWEST_AUDITED = 1000, 300
_USUAL_SPREAD = 0.04  # of a row's error with one draw, before the pilot has measured it
_AUDIT_COST = 1.5  # of an exact pair, in drawn ones
_AIM = 0.6  # the share of the tolerance to aim for, so that errors rarely exceed the tolerance
_UNSEEN = 0.02  # divided by the audit's size, it allows for rows too rare to be in the audit
_ROUNDING = 1e-7


class Goal(NamedTuple):
    tolerance: float
    z: float  # the normal quantile of the interval's level
    seed: int | None


class Estimate(NamedTuple):
    sums: Array  # by cluster
    reach: float  # the half-width of the interval for the mean
    draws: int
    audited: int


@blas_on_one_thread()  # its idle threads would go on spinning, and slow ours
def estimate_mean(
    over_chunks: MapReduce,
    centroids: Callable[[], Centroids],
    cluster_sizes: Array,
    formula: RowFormula,
    goal: Goal,
    rows: Nearness | None = None,
) -> Estimate | None:
    """None if the exact value costs little more. A single chunk's `rows` are filled in."""
    total, aim = float(cluster_sizes.sum()), _AIM * goal.tolerance
    typical = float((cluster_sizes / total) @ cluster_sizes)  # the size of a row's cluster
    # At this many draws for each unit of spread, drawing and the audit take equally long.
    per_spread = goal.z / aim * math.sqrt(_AUDIT_COST * typical / total)
    usual_draws = max(per_spread * _USUAL_SPREAD, FEWEST_DRAWS)
    fewest = max(_FEWEST_AUDITED, 2 * _UNSEEN / aim)
    if typical <= 2 * usual_draws or total <= 2 * max(fewest, _PILOT_ROWS) or aim <= _ROUNDING:
        return None
    if not can_be_drawn(centroids()):
        return None
    rng, pooled = np.random.default_rng(goal.seed), 4 * usual_draws
    run = partial(_pass, over_chunks, rng)

    radii = over_chunks(partial(spreads, centroids()), add_up) / cluster_sizes
    pilot, *sample = run(partial(_sample, centroids(), radii, pooled), _joined, "Sampling")
    wide = Pool.of(centroids(), *sample)
    pool, spread = _from_pilot(wide, pilot, formula, cluster_sizes, rng)
    draws = round(min(max(per_spread * spread, FEWEST_DRAWS), pooled))
    wanted = max((goal.z * spread / aim) ** 2 * (1 / draws + 1 / pooled), fewest)
    while wanted < total / 2:
        by_draws = partial(_by_draws, pool, draws, formula, cluster_sizes, wanted / total, rows)
        sums, audit, rough = run(by_draws, _sums_and_audit, "Estimating")
        pairs = _may_be_nearest(wide, audit, max(2 * draws, 256), rng)
        means = over_chunks(partial(_exact_sums, centroids(), audit, pairs), add_up)
        exact = pairs.nearness(means / cluster_sizes[pairs.clusters], audit.codes, cluster_sizes)
        own_sizes = cluster_sizes[audit.codes]
        errors = formula(exact, own_sizes) - formula(rough, own_sizes)
        count, bias = len(errors), float(errors.mean())
        reach = goal.z * errors.std() / math.sqrt(count) + _ROUNDING
        reach += max(_UNSEEN, np.abs(errors - bias).max()) / count
        if rows is None:
            shares = np.where(cluster_sizes > 1, cluster_sizes, 0)  # a lone row's value is exact
            sums = sums + bias * total * shares / shares.sum()
        else:
            # The bias lies in the distance to the nearest cluster, so that is what is corrected.
            np.multiply(rows.other, _stretch(formula, rough, own_sizes, bias), out=rows.other)
            mean = sums.sum() / total + bias
            sums = over_chunks(partial(_sum_rows, rows, formula, cluster_sizes), add_up)
            reach += abs(sums.sum() / total - mean)
        if reach <= goal.tolerance:
            return Estimate(sums, float(reach), draws, count)
        wanted *= (reach / aim) ** 2
    return None


def _pass(
    over_chunks: MapReduce,
    rng: np.random.Generator,
    work: Callable[[ArrayChunk, slice, np.random.Generator], Any],
    combine: Callable[[list[Any]], Any],
    title: str,
) -> Any:
    """Works on each span of each chunk, with random numbers of its own."""
    key = int(rng.integers(2**63))
    return over_chunks(partial(_over_spans, work, combine, title, key), combine)


def _over_spans(
    work: Callable[..., Any], combine: Callable[..., Any], title: str, key: int, chunk: ArrayChunk
) -> Any:
    def on_span(span: slice) -> Any:
        rng = np.random.default_rng([key, chunk.number, span.start])
        return work(chunk.take(span), span, rng)

    tasks = spans(
        len(chunk), min(max(len(chunk) // 8 + 1, sizes.TASK_ROWS // 128), _task_rows(chunk))
    )
    parts: list[Any] = []
    for part in in_order(on_span, tasks, chunk.threads, title):
        parts = [combine([*parts, part])] if len(parts) == 64 else [*parts, part]
    return combine(parts)


def _task_rows(chunk: ArrayChunk) -> int:
    return max(min(sizes.TASK_COORDINATES // row_width(chunk.values), sizes.TASK_ROWS // 4), 4)


def _picks(chunk: ArrayChunk, rate: float, rng: np.random.Generator) -> Array:
    """Rows at random, `rate` of them for each unit of weight."""
    if chunk.weights is None:
        return rng.integers(len(chunk), size=rng.poisson(rate * len(chunk)))
    return np.repeat(np.arange(len(chunk)), rng.poisson(rate * chunk.weights))


def _sample(
    centroids: Centroids,
    radii: Array,
    pooled: float,
    chunk: ArrayChunk,
    _: slice,
    rng: np.random.Generator,
) -> tuple[Any, ...]:
    """Rows for the pilot; and about `pooled` of each cluster, with their powers and masses.

    A row's powers are 1, its distance to its centroid and the square, each over the cluster's mean.
    Rows are kept in proportion to the sum of their powers, so that far rows are not missed.
    """
    squares, powers = squares_to_own(chunk.values, chunk.codes, centroids), np.ones((3, len(chunk)))
    for row, own, means in (1, np.sqrt(squares), radii), (2, squares, centroids.variances):
        np.divide(own, means := means.take(chunk.codes), powers[row], where=means > 0)
    masses = powers.sum(axis=0) * chunk.amounts / (3 * centroids.sizes).take(chunk.codes)
    (kept,) = np.nonzero(rng.random(len(chunk)) < pooled * masses)
    pilot = chunk.take(_picks(chunk, _PILOT_ROWS / centroids.sizes.sum(), rng))
    sample = chunk.values[kept], chunk.codes[kept], powers.T[kept]
    return pilot, *sample, masses[kept].clip(1 / pooled)


def _joined(parts: Sequence[tuple[Any, ...]]) -> tuple[Any, ...]:
    chunks, *arrays = zip(*parts, strict=True)
    return ArrayChunk.joined(chunks), *map(stacked, arrays)


def _from_pilot(
    pool: Pool, pilot: ArrayChunk, formula: RowFormula, cluster_sizes: Array, rng: Any
) -> tuple[Pool, float]:
    """The pool with narrower bounds, and the spread that a row's error would have with one draw."""
    pairs = pool.candidates(targets := pool.frame.left(pilot.values), pilot.codes)
    means = pool.means(targets, pairs, FEWEST_DRAWS, rng)
    pool = pool.narrowed(pairs, means)
    first = pairs.nearness(means, pilot.codes, cluster_sizes)
    second = _nearness(pool, FEWEST_DRAWS, cluster_sizes, pilot, rng)
    own_sizes = cluster_sizes[pilot.codes]
    differences = formula(first, own_sizes) - formula(second, own_sizes)
    return pool, math.sqrt(np.mean(differences**2) / 2 * FEWEST_DRAWS)


def _nearness(
    pool: Pool, draws: int, cluster_sizes: Array, chunk: ArrayChunk, rng: np.random.Generator
) -> Nearness:
    pairs = pool.candidates(targets := pool.frame.left(chunk.values), chunk.codes)
    means = pool.means(targets, pairs, draws, rng) * pool.frame.unit
    return pairs.nearness(means, chunk.codes, cluster_sizes)


def _by_draws(
    pool: Pool,
    draws: int,
    formula: RowFormula,
    cluster_sizes: Array,
    audit_rate: float,
    rows: Nearness | None,
    chunk: ArrayChunk,
    span: slice,
    rng: np.random.Generator,
) -> tuple[Array, ArrayChunk, Nearness]:
    """The formula's sums by cluster; and the rows for the audit, with their nearness."""
    found = _nearness(pool, draws, cluster_sizes, chunk, rng)
    for kept, own in zip(rows or (), found, strict=False):
        kept[span] = own
    sums = MeasuredRows(found, chunk.codes, chunk.weights).sum_by_cluster(formula, cluster_sizes)
    audited = _picks(chunk, audit_rate, rng)
    return sums, chunk.take(audited), found.take(audited)


def _sums_and_audit(parts: Sequence[tuple[Any, ...]]) -> tuple[Array, ArrayChunk, Nearness]:
    sums, chunks, found = zip(*parts, strict=True)
    nearness = Nearness(*map(np.concatenate, zip(*found, strict=True)))
    return add_up(sums), ArrayChunk.joined(chunks), nearness


def _may_be_nearest(pool: Pool, audit: ArrayChunk, draws: int, rng: np.random.Generator) -> Pairs:
    """The audit's pairs, but for those that draws rule out by several times their error."""
    pairs = pool.candidates(targets := pool.frame.left(audit.values), audit.codes)
    means, variances = pool.means(targets, pairs, draws, rng), pool.variances[pairs.clusters]
    roots = np.sqrt(pairs.squares + variances)
    margins = 6 * (roots - means) / math.sqrt(draws) + 2 * variances / (draws * roots + 1e-300)
    rounding = pool.rounding(targets)[pairs.rows]
    margins += rounding / np.sqrt(means**2 + rounding + 1e-300)
    ceilings = pairs.nearness(means + margins, audit.codes, pool.variances).other
    is_own = pairs.clusters == audit.codes[pairs.rows]
    return pairs.take(np.flatnonzero(is_own | (means - margins <= ceilings[pairs.rows])))


def _exact_sums(centroids: Centroids, audit: ArrayChunk, pairs: Pairs, chunk: ArrayChunk) -> Array:
    """For each pair, the distances from its row to those of its cluster that are in the chunk."""
    if len(parts := spans(len(chunk), 16 * _task_rows(chunk))) > 1:  # a file is then read in order
        return np.asarray(
            add_up(_exact_sums(centroids, audit, pairs, chunk.take(part)) for part in parts)
        )
    layout, longest = Layout(chunk.codes, centroids.sizes), _task_rows(chunk) // 4
    tasks = [
        (cluster, run, layout.members(cluster)[span])
        for cluster, run in runs_of(pairs.clusters)
        for span in spans(layout.counts[cluster], longest)
    ]

    def of_task(task: tuple[int, slice, Array]) -> Array:
        (cluster, run, _), members = task, chunk.take(task[2])
        targets = audit.values[pairs.rows[run]]
        return exact_sums(centroids, cluster, members.values, members.amounts, targets)

    sums = np.zeros(len(pairs.rows))
    results = in_order(of_task, tasks, chunk.threads, "Checking")
    for (_, run, _), part in zip(tasks, results, strict=True):
        sums[run] += part
    return sums


def _stretch(formula: RowFormula, rows: Nearness, own_sizes: Array, shift: float) -> float:
    """The factor on `other` that shifts the formula's mean over these rows by so much."""
    step = 1e-4
    stretched = rows._replace(other=rows.other * (1 + step))
    slope = (formula(stretched, own_sizes) - formula(rows, own_sizes)).mean() / step
    return math.exp(np.clip(shift / slope, -0.1, 0.1)) if slope > 0 else 1.0


def _sum_rows(
    rows: Nearness, formula: RowFormula, cluster_sizes: Array, chunk: ArrayChunk
) -> Array:
    return MeasuredRows(rows, chunk.codes, chunk.weights).sum_by_cluster(formula, cluster_sizes)
