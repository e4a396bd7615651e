"""The result of `curve`."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from clustergauge.errors import InputError, UndefinedMeasureError
from clustergauge.kernels import Array
from clustergauge.measures.inference import Interval
from clustergauge.measures.registry import find_measure
from clustergauge.messages import Option
from clustergauge.results.display import Display, Grid, format_cell
from clustergauge.results.records import ByKey, ReadOnly, Records, first_of, make_frame, present
from clustergauge.results.result import Result
from clustergauge.results.wording import confidence_levels, counted

_ROUNDING = 1e-13  # scores this close are equal, but for the order in which they were summed
_LISTED_LINKS, _SHOWN_LINKS, _SHOWN_CUTS = 100, 5, 8


class HarmfulLink(NamedTuple):
    """A link that joined two clusters of these sizes, and so this many pairs of unlike rows."""

    left: Hashable
    right: Hashable
    score: float
    smaller: float
    larger: float
    false_pairs: float


class Cut(NamedTuple):
    """One point of a curve.

    Attributes:
        threshold: The least score of a link that counts, or the height of the last merge.
        clusters: The number of clusters among the rows scored.
        scores: Each measure's score there; NaN if it has none.
        intervals: Confidence intervals, where they were worked out.
    """

    threshold: float
    clusters: int
    scores: Mapping[str, float]
    intervals: Mapping[str, Interval]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Curve(Result, ByKey[str, Array]):
    """A read-only mapping from each measure to its score at every cut, most clusters first.

    There is a point for each threshold or height at which the clustering of the scored rows
    changes. A score is NaN where it is undefined, or was not worked out. Where it is best to merge
    nothing, that cut comes first, at the threshold inf or the height -inf.

    Attributes:
        thresholds: The least score of a link that counts, or the height of the last merge.
        clusters: The number of clusters at each point.
        classes: The number of reference classes.
        truth_sample: How the entities were drawn, if the reference is a sample.
        labelled_pairs: Their number, if the reference is `LabelledPairs`. Then `n` and `clusters`
            count only their records, and there is a point wherever such a pair is joined.
        at_least: The scores that a cut must reach to be the best.
        n: The number of rows scored.
        coverage: The share of the reference's rows that the links or the tree have.
        left_out: The number of rows that were not scored, by reason.
        variants: The options that each measure used.
        undefined: For each measure that is undefined at some cut, the reason.
        notes: What a reader should know about these scores.
    """

    _values: Mapping[str, Array]
    thresholds: Array
    clusters: Array
    classes: int
    truth_sample: str | None = None
    labelled_pairs: int | None = None
    at_least: Mapping[str, float] = field(default_factory=dict)
    variants: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    undefined: Mapping[str, str] = field(default_factory=dict)
    _axis: Literal["threshold", "height", "clusters"] = "threshold"  # what identifies a cut
    _starts_unmerged: bool = False  # whether the first point is the cut that merges nothing
    _tree_clusters: Array | None = None  # at each point, counting the rows that were left out
    _intervals: Mapping[int, Mapping[str, Interval]] = field(default_factory=dict)  # by point
    _links: tuple[Array, ...] = ()  # the columns of `HarmfulLink`, best score first

    __eq__, __hash__ = object.__eq__, object.__hash__  # a mapping would compare its arrays

    def __post_init__(self) -> None:
        super().__post_init__()
        for array in (self.thresholds, self.clusters, *self._values.values()):
            array.flags.writeable = False

    def best(
        self, measure: str | None = None, *, at_least: Mapping[str, float] | None = None
    ) -> Cut:
        """The cut with the best score; of equals, that with the fewest clusters.

        Its score is optimistic, since it is chosen with the reference.

        Args:
            measure: One of the curve's measures; by default, the first.
            at_least: Only the cuts that reach these scores, as in `{"pair_precision": 0.99}`.
        """
        name = self._leader if measure is None else measure
        floors = self.at_least if at_least is None else at_least
        for each in (name, *floors):
            if each not in self:
                find_measure(each)  # refuses an unknown name with its own message
                raise InputError(f"This curve lacks {each}. Add it to the measures.")
        if find_measure(name).better is None:
            raise InputError(f"{name} describes the data, so no cut is best by it.")
        if np.isnan(self[name]).all():
            raise UndefinedMeasureError(
                f"No cut has a score for {name}. ", self.undefined.get(name, "Nothing is merged.")
            )
        if (point := best_point(name, self[name], reaching(self, floors))) is None:
            tops = (f"{each} is at most {np.fmax.reduce(self[each]):.4g}" for each in floors)
            raise UndefinedMeasureError(
                f"No cut reaches {_describe_floors(floors)}. By itself, {' and '.join(tops)}.",
                code="floor_not_reached",
            )
        return self._point(point)

    def harmful_links(self, threshold: float | None = None) -> Records[HarmfulLink]:
        """The 100 links that joined the most pairs of rows of different classes, worst first.

        A link is charged with the pairs that it joins as the threshold falls to its score.
        A tree has no links.

        Args:
            threshold: Look only among the links that count at this threshold.
        """
        if not self._links:
            return Records(HarmfulLink, *np.empty((len(HarmfulLink._fields), 0)))
        scores, harm = self._links[2], self._links[-1]
        harm = harm if threshold is None else harm[scores >= threshold]
        worst = np.arange(len(harm))
        if len(harm) > _LISTED_LINKS:
            worst = worst[harm >= np.partition(harm, -_LISTED_LINKS)[-_LISTED_LINKS]]
        worst = worst[np.argsort(-harm[worst], kind="stable")[:_LISTED_LINKS]]
        return Records(HarmfulLink, *(column[worst] for column in self._links))

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is strict JSON: an undefined score, or an infinite threshold, is None."""
        main = {
            "thresholds": self.thresholds.tolist(),
            "clusters": self.clusters.tolist(),
            "scores": {name: values.tolist() for name, values in self.items()},
            "best": {name: _as_data(self._point(point)) for name, point in self._bests().items()},
            "variants": self.variants,
        }
        harmful = [link._asdict() for link in self.harmful_links()]
        optional = present(
            **self._fields("truth_sample", "labelled_pairs", "at_least", "undefined")
        )
        return self._data(main, classes=self.classes, harmful_links=harmful, **optional)

    def to_frame(self, *, backend: str | None = None) -> Any:
        """A row for each cut, in "pandas", "polars" or "pyarrow"; by default, any there is."""
        columns = {"threshold": self.thresholds, "clusters": self.clusters, **self}
        return make_frame({name: each.copy() for name, each in columns.items()}, backend)

    @property
    def _leader(self) -> str:
        return next((name for name in self if find_measure(name).better), next(iter(self)))

    def _bests(self) -> dict[str, int]:
        allowed = reaching(self, self.at_least)
        points = {name: best_point(name, values, allowed) for name, values in self.items()}
        return {name: point for name, point in points.items() if point is not None}

    def _point(self, point: int) -> Cut:
        scores = ReadOnly({name: float(values[point]) for name, values in self.items()})
        intervals = ReadOnly(self._intervals.get(point, {}))
        return Cut(float(self.thresholds[point]), int(self.clusters[point]), scores, intervals)

    def _grid(self, points: Any = slice(None), title: str = "") -> Grid:
        """Thresholds keep every digit, since a rounded one could give another cut."""
        columns = [self.thresholds, self.clusters, *self.values()]
        thresholds, *others = (column[points].tolist() for column in columns)
        rows = zip(map(_in_full, thresholds), *others, strict=True)
        heading = "threshold" if self._axis == "threshold" else "height"
        return Grid(title, (heading, "clusters", *self), list(rows))

    def _where(self, point: int) -> str:
        clusters = counted(int(self.clusters[point]), "cluster", "clusters")
        if self._axis != "clusters":
            return f"the {self._axis} {_in_full(self.thresholds[point])}, with {clusters}"
        assert self._tree_clusters is not None
        if (whole := self._tree_clusters[point]) == self.clusters[point]:
            return clusters
        return f"{whole:,} clusters of the whole tree, which are {clusters} of the rows scored"

    def _on_merging_nothing(self, bests: Mapping[str, int]) -> str:
        """A sentence, with a space after it, if some measure is best where nothing is merged."""
        names = [name for name, point in bests.items() if self._starts_unmerged and not point]
        fair = [name for name in names if not find_measure(name)._rewards_singletons]
        advice = f"is best to {'link' if self._axis == 'threshold' else 'merge'} nothing. "
        if self._leader in names:
            return f"It {advice}"
        return f"By {fair[0]}, it {advice}" if fair else ""

    def _display(self) -> Display:
        bests, leader = self._bests(), self._leader
        floors = _describe_floors(self.at_least)
        reading = f"No cut reaches {floors}." if floors else "No cut has a score."
        tables = [Grid("Scores at the best cut", ("measure", "score"), [])]
        if leader in bests:
            reading = self._on_merging_nothing(bests)
            reading += f"With at least {floors}, the best" if floors else "The best"
            reading += (
                f" {leader} is {format_cell(self[leader][bests[leader]])}, at "
                f"{self._where(bests[leader])}. That is optimistic, as the reference chose the cut."
            )
            tables = [self._scores_at(bests[leader]), self._overview(bests[leader])]
            at_best = self.harmful_links(self.thresholds[bests[leader]])
            tables += _link_tables("The most harmful links that count at that threshold", at_best)
            if (anywhere := self.harmful_links())[:1] != at_best[:1]:
                tables += _link_tables("The most harmful links at any threshold", anywhere)
        intervals = (each for at in self._intervals.values() for each in at.values())
        classes = "sampled entities" if self.truth_sample else "classes in the reference"
        against = (
            f"{self.labelled_pairs:,} labelled pairs"
            if self.labelled_pairs
            else f"{self.classes:,} {classes}"
        )
        facts = {
            "Cuts": f"{len(self.clusters):,}, against {against}",
            "Intervals": confidence_levels(intervals),
        }
        title = "Every threshold" if self._axis == "threshold" else "Every cut"
        return self._framed(f"{title} against a reference", reading, tables, facts)

    def _scores_at(self, point: int) -> Grid:
        _, _, scores, intervals = self._point(point)
        ends = ("low", "high") if intervals else ()
        rows = [
            (name, score, *(getattr(intervals.get(name), end, None) for end in ends))
            for name, score in scores.items()
        ]
        return Grid("Scores at the best cut", ("measure", "score", *ends), rows)

    def _overview(self, best: int) -> Grid:
        """The best cut, among a few others that have the most scores."""
        known = np.sum([~np.isnan(values) for values in self.values()], axis=0)
        # Other scores are undefined where nothing is merged, so that cut sets no standard.
        full = np.flatnonzero(known >= known[int(self._starts_unmerged) :].max(initial=0))
        spread = full[np.linspace(0, len(full) - 1, _SHOWN_CUTS).round().astype(int)]
        points = np.union1d(spread, [best])
        return self._grid(points, f"Cuts ({len(points):,} of {len(self.clusters):,})")


def reaching(scores: Mapping[str, Array], floors: Mapping[str, float]) -> Any:
    """A mask of the cuts that reach every floor."""
    mask: Any = True
    for name, floor in floors.items():
        if find_measure(name).better != "higher" or not isinstance(floor, Real):
            raise InputError(
                Option("at_least"),
                f" takes a number for a measure where higher is better, not {name}={floor!r}.",
                code="bad_option",
            )
        mask = mask & (scores[name] >= float(floor) - _ROUNDING)
    return mask


def _describe_floors(floors: Mapping[str, float]) -> str:
    return " and ".join(f"{floor:g} in {name}" for name, floor in floors.items())


def best_point(name: str, values: Array, allowed: Any = True) -> int | None:
    """None if the measure ranks nothing, or has no value at the points that a mask allows."""
    better, values = find_measure(name).better, np.where(allowed, values, np.nan)
    if better is None or np.isnan(values).all():
        return None
    merit = values if better == "higher" else -values
    top = np.nanmax(merit)
    return int(np.flatnonzero(merit >= top - _ROUNDING * abs(top))[-1])


class _InFull(float):
    """A number that is shown with all its digits."""

    def __format__(self, specification: str) -> str:
        return float.__repr__(self)


def _in_full(threshold: float) -> _InFull | None:
    return None if math.isnan(threshold) else _InFull(threshold)


def _as_data(cut: Cut) -> dict[str, Any]:
    intervals = {name: each._asdict() for name, each in cut.intervals.items()}
    main = {"threshold": cut.threshold, "clusters": cut.clusters, "scores": cut.scores}
    return main | present(intervals=intervals)


def _link_tables(title: str, links: Records[HarmfulLink]) -> list[Grid]:
    grids = first_of(title, links, _SHOWN_LINKS)
    return [
        replace(grid, title=title, rows=[(*r[:2], _InFull(r[2]), *r[3:]) for r in grid.rows])
        for grid in grids
    ]
