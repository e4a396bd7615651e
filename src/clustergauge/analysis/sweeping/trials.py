"""The two criteria that fit each setting again: on subsamples, and on uniform points."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from clustergauge.analysis.ranking.criteria import CriterionScores
from clustergauge.analysis.sweeping.fitting import Recipe, take_rows
from clustergauge.analysis.sweeping.gap import MARGIN, Box, Gap, gap, simplest_that_fits
from clustergauge.analysis.sweeping.stability import Stability, stability
from clustergauge.errors import UndefinedMeasureError
from clustergauge.inputs.points import Points
from clustergauge.kernels import Array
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
    noise: Hashable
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
                found.append(stability(labels, refits(recipe), self.noise, self.threads))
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
            if self.noise is not None and self.noise in np.unique(labels).tolist():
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


def stability_scores(found: Sequence[Stability | str], n: int) -> CriterionScores:
    known = {index: each for index, each in enumerate(found) if isinstance(each, Stability)}
    values = [each if isinstance(each, str) else (each.overall,) for each in found]
    picks = {}
    if known:
        # Merging real clusters can be as stable as finding them, so the finer setting wins a tie.
        picks["stability"] = max(known, key=lambda at: (known[at].overall, len(known[at].jaccard)))
    return _criterion(["stability"], values, n, picks, [])


def gap_scores(found: Sequence[Gap | str], n: int) -> CriterionScores:
    known = {index: each for index, each in enumerate(found) if isinstance(each, Gap)}
    values = [each if isinstance(each, str) else (each.value, each.error) for each in found]
    picks = {"gap": simplest_that_fits(known)} if known else {}
    rule = f"gap picks the fewest clusters that come within {MARGIN} errors of the greatest gap."
    return _criterion(["gap", "gap_error"], values, n, picks, [rule] if known else [])


def _criterion(
    names: Sequence[str],
    values: Sequence[Sequence[float] | str],
    n: int,
    picks: Mapping[str, int],
    notes: Sequence[str],
) -> CriterionScores:
    def scores(own: Sequence[float] | str) -> Scores:
        if isinstance(own, str):
            blank = dict.fromkeys(names, math.nan)
            return Scores(_values=blank, n=n, clusters=0, undefined=dict.fromkeys(names, own))
        return Scores(_values=dict(zip(names, own, strict=True)), n=n, clusters=0)

    by_index = dict(enumerate(map(scores, values)))
    return CriterionScores("points", names, by_index, n, {}, notes, picks=picks)


def _like(X: Any, values: Array) -> Any:
    """A pipeline may choose its columns by name."""
    import narwhals as nw

    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return values
    columns = dict(zip(frame.columns, values.T, strict=True))
    return nw.from_dict(columns, backend=frame.implementation).to_native()
