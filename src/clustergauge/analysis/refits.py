"""The two criteria that fit each setting again: stability on subsamples, and the gap statistic.

The gap is that of Tibshirani, Walther and Hastie (2001), on uniform points.
"""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from clustergauge.analysis.criteria import Criterion
from clustergauge.analysis.fitting import Recipe, take_rows
from clustergauge.analysis.pipelines import pairs_taken, steps_of
from clustergauge.errors import InputError, UndefinedMeasureError
from clustergauge.inputs.labels import Labeling, as_objects, encode
from clustergauge.inputs.options import RowOptions
from clustergauge.inputs.points import Points
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.selection import with_withheld_alone
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import group_maxima
from clustergauge.kernels.matrices import is_sparse
from clustergauge.measures.labels.contingency import Contingency
from clustergauge.measures.labels.sums import margins_of_cells
from clustergauge.measures.points.centroid import within_ss
from clustergauge.measures.registry import evaluate, find_measure
from clustergauge.messages import Note
from clustergauge.results.scores import Scores

_GAP_MARGIN = 3  # in standard errors
TRIVIAL = "One cluster, or all singletons, is stable whatever the data."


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
    near = [key for key in gaps if gaps[key].value >= greatest.value - _GAP_MARGIN * greatest.error]
    return min(near, key=lambda key: (gaps[key].clusters, -gaps[key].value))


def _log_scatter(points: Points | Array, labels: Array, threads: int | None) -> float:
    scatter = within_ss(points, labels, threads=threads)
    if not 0 < scatter < math.inf:
        raise UndefinedMeasureError("gap is undefined where the clusters have no scatter.")
    return math.log(scatter)


class Stability(NamedTuple):
    overall: float
    jaccard: dict[Any, float]


def stability(
    labels: Array, refits: Iterable[tuple[Array, Array]], rules: RowOptions, threads: int | None
) -> Stability:
    """Compare the labels with each refit, which gives the rows drawn and their new labels.

    Overall, it is the mean ARI. For a cluster, it is the mean of its greatest Jaccard index with
    any new cluster, over the subsamples that hold some of it, as in Hennig (2007).
    Noise counts as singletons, so a setting gains nothing by always leaving the same rows out.
    """
    original = with_withheld_alone(encode(labels), rules).compact()
    clusters = np.arange(original.made)
    if len(clusters) < 2 or np.bincount(original.codes)[clusters].max() == 1:
        raise UndefinedMeasureError(TRIVIAL)

    codes = original.codes
    numbers = np.arange(codes.max() + 1)
    scores, overlap, seen = [], np.zeros(len(numbers)), np.zeros(len(numbers))
    for rows, new_labels in refits:
        before = Labeling(codes[rows], numbers)
        after = with_withheld_alone(encode(new_labels), rules)
        table = Contingency._of(Rows.of(after, before), threads)
        scores.append(evaluate(find_measure("ari"), table, {}))
        overlap[table.classes] += _best_jaccard(table)
        seen[table.classes] += 1
    drawn = clusters[seen[clusters] > 0]
    names, means = as_objects(original.names[drawn]), overlap[drawn] / seen[drawn]
    return Stability(float(np.mean(scores)), dict(zip(names, means.tolist(), strict=True)))


def _best_jaccard(table: Contingency) -> Array:
    shared = table._cells.counts
    union = np.add(*margins_of_cells(table)) - shared
    return group_maxima(table._cells.class_of, shared / union, table.shape[0])


@dataclass(frozen=True, kw_only=True)
class Trials:
    """Fits every setting again, on the same subsamples and the same uniform points."""

    X: Any
    prepared: Any  # X in the space that is scored
    recipes: Sequence[Recipe]
    labelings: Sequence[Array]
    resamples: int
    subsample: float
    precomputed: bool
    seed: int
    rules: RowOptions
    threads: int | None

    @property
    def n(self) -> int:
        return len(self.labelings[0])

    def stabilities(self) -> list[Stability | str]:
        """For each setting, its stability or the reason that it has none."""
        size = max(round(self.subsample * self.n), 1)

        def refits(recipe: Recipe) -> Iterator[tuple[Array, Array]]:
            is_square = self.precomputed or bool(pairs_taken(steps_of(recipe.model(self.seed))[0]))
            for rng, random_state in self._streams():
                rows = np.sort(rng.choice(self.n, size, replace=False))
                yield rows, recipe.labels(take_rows(self.X, rows, is_square), random_state)

        found: list[Stability | str] = []
        for recipe, labels in zip(self.recipes, self.labelings, strict=True):
            try:
                found.append(stability(labels, refits(recipe), self.rules, self.threads))
            except UndefinedMeasureError as error:
                found.append(str(error))
        return found

    def gaps(self, points: Points) -> list[Gap | str]:
        """Each setting's gap, or why it has none. A single cluster is added if none makes one."""
        box = Box.around(points)

        def references(recipe: Recipe | None) -> Iterator[tuple[Array, Array]]:
            for rng, random_state in self._streams():
                uniform = box.draw(self.n, rng)
                if recipe is None:
                    yield uniform, np.zeros(self.n, int)
                else:
                    X = _with_columns_of(self.prepared, uniform)
                    yield uniform, recipe.labels(X, random_state, is_prepared=True)

        def attempt(recipe: Recipe | None, labels: Array) -> Gap | str:
            if with_withheld_alone(encode(labels), self.rules).singletons:
                return "gap needs every row in a cluster, with no noise."
            try:
                return gap(points, labels, references(recipe), self.threads)
            except UndefinedMeasureError as error:
                return str(error)

        found = list(map(attempt, self.recipes, self.labelings))
        counts = {each.clusters for each in found if isinstance(each, Gap)}
        if counts <= {1}:
            alone = "gap needs a setting with several clusters to compare a single one with."
            return [alone if isinstance(each, Gap) else each for each in found]
        return found if 1 in counts else [*found, attempt(None, np.zeros(self.n, int))]

    def _streams(self) -> Iterator[tuple[np.random.Generator, int]]:
        for rng in np.random.default_rng(self.seed).spawn(self.resamples):
            yield rng, int(rng.integers(2**31))


class Refitted(NamedTuple):
    """What fitting again has found, in the order of the settings."""

    measures: Sequence[str]
    values: Sequence[Sequence[float] | str]  # the scores, or the reason that there are none
    picks: Mapping[str, int]
    notes: Sequence[str]

    def as_criterion(self, outlines: Mapping[Hashable, Scores], on_graph: bool) -> Criterion:
        """`outlines` describe the rows of each setting."""
        scores, names = {}, list(outlines)
        for (name, outline), own in zip(outlines.items(), self.values, strict=True):
            undefined = dict.fromkeys(self.measures, own) if isinstance(own, str) else {}
            numbers = [math.nan] * len(self.measures) if isinstance(own, str) else own
            values = dict(zip(self.measures, numbers, strict=True))
            scores[name] = replace(outline, _values=values, undefined=undefined)
        picks = {measure: names[index] for measure, index in self.picks.items()}
        return Criterion(
            "graph" if on_graph else "points", self.measures, scores, self.notes, picks=picks
        )


def stability_scores(found: Sequence[Stability | str]) -> Refitted:
    known = {index: each for index, each in enumerate(found) if isinstance(each, Stability)}
    values = [each if isinstance(each, str) else (each.overall,) for each in found]
    picks = {}
    if known:
        # Merging real clusters can be as stable as finding them, so the finer setting wins a tie.
        picks["stability"] = max(known, key=lambda at: (known[at].overall, len(known[at].jaccard)))
    return Refitted(["stability"], values, picks, [])


def gap_scores(found: Sequence[Gap | str]) -> Refitted:
    known = {index: each for index, each in enumerate(found) if isinstance(each, Gap)}
    values = [each if isinstance(each, str) else (each.value, each.error) for each in found]
    picks = {"gap": simplest_that_fits(known)} if known else {}
    rule = (
        f"gap picks the fewest clusters that come within {_GAP_MARGIN} errors of the greatest gap."
    )
    return Refitted(["gap", "gap_error"], values, picks, [Note("gap_rule", rule)] if known else [])


def _with_columns_of(X: Any, values: Array) -> Any:
    """The values as a frame like X, if X is one: a pipeline may choose columns by name."""
    import narwhals as nw

    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return values
    columns = dict(zip(frame.columns, values.T, strict=True))
    return nw.from_dict(columns, backend=frame.implementation).to_native()
