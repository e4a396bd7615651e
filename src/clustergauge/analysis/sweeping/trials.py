"""The two criteria that fit each setting again: on subsamples, and on uniform points."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from clustergauge.analysis.ranking.criteria import Criterion
from clustergauge.analysis.sweeping.fitting import Recipe, take_rows
from clustergauge.analysis.sweeping.gap import MARGIN, Box, Gap, gap, simplest_that_fits
from clustergauge.analysis.sweeping.stability import Stability, stability
from clustergauge.errors import UndefinedMeasureError
from clustergauge.inputs.labels import encode
from clustergauge.inputs.options import RowOptions
from clustergauge.inputs.points import Points
from clustergauge.inputs.selection import with_withheld_alone
from clustergauge.kernels import Array
from clustergauge.messages import Note
from clustergauge.results.scores import Scores


@dataclass(frozen=True, kw_only=True)
class Trials:
    """Every setting meets the same subsamples and the same uniform points."""

    X: Any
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
            for rng, random_state in self._streams():
                rows = np.sort(rng.choice(self.n, size, replace=False))
                yield rows, recipe.labels(take_rows(self.X, rows, self.precomputed), random_state)

        found: list[Stability | str] = []
        for recipe, labels in zip(self.recipes, self.labelings, strict=True):
            try:
                found.append(stability(labels, refits(recipe), self.rules, self.threads))
            except UndefinedMeasureError as error:
                found.append(str(error))
        return found

    def gaps(self, points: Points) -> list[Gap | str]:
        """The same for the gap. If no setting stands for a single cluster, one more entry does."""
        box = Box.around(points)

        def references(recipe: Recipe | None) -> Iterator[tuple[Array, Array]]:
            for rng, random_state in self._streams():
                uniform = box.draw(self.n, rng)
                if recipe is None:
                    yield uniform, np.zeros(self.n, int)
                else:
                    yield uniform, recipe.labels(_like(self.X, uniform), random_state)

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

    def as_criterion(self, outlines: Mapping[Hashable, Scores]) -> Criterion:
        """`outlines` describe the rows of each setting."""
        scores, names = {}, list(outlines)
        for (name, outline), own in zip(outlines.items(), self.values, strict=True):
            undefined = dict.fromkeys(self.measures, own) if isinstance(own, str) else {}
            numbers = [math.nan] * len(self.measures) if isinstance(own, str) else own
            values = dict(zip(self.measures, numbers, strict=True))
            scores[name] = replace(outline, _values=values, undefined=undefined)
        picks = {measure: names[index] for measure, index in self.picks.items()}
        return Criterion("points", self.measures, scores, self.notes, picks=picks)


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
    rule = f"gap picks the fewest clusters that come within {MARGIN} errors of the greatest gap."
    return Refitted(["gap", "gap_error"], values, picks, [Note("gap_rule", rule)] if known else [])


def _like(X: Any, values: Array) -> Any:
    """A pipeline may choose its columns by name."""
    import narwhals as nw

    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return values
    columns = dict(zip(frame.columns, values.T, strict=True))
    return nw.from_dict(columns, backend=frame.implementation).to_native()
