"""The candidates, lined up on the rows that all of them are scored on."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from clustergauge.analysis.ranking.wording import listing
from clustergauge.errors import InputError
from clustergauge.inputs.alignment import align, check_lengths
from clustergauge.inputs.labels import Labeling, Labels, encode, library_of, position_of
from clustergauge.inputs.points import Points, read_points
from clustergauge.inputs.selection import Policy, Selection, check_present, select
from clustergauge.inputs.weights import Weights, check_weights
from clustergauge.kernels import Array
from clustergauge.kernels.counting import group_sums
from clustergauge.summaries.tabulation import no_rows

MOSTLY_NOISE = "mostly noise"
_NEARLY_ALL = 0.9


class Shape(NamedTuple):
    """What a candidate looks like, whatever it is scored against."""

    clusters: int
    coverage: float
    flags: tuple[str, ...]


@dataclass(frozen=True)
class Field:
    """`labelings` and `rows` hold the same entries. `points` still holds all of the input."""

    names: list[Hashable]
    labelings: list[Labeling]
    shapes: list[Shape]
    rows: Selection
    points: Points | None
    noise: Hashable
    notes: list[str]
    pickers: Sequence[int]  # candidates that lack rows which another has, and so chose `rows`

    @property
    def n(self) -> int:
        return _count(self.rows.weights, len(self.rows.labels))

    def without_noise(self, players: Sequence[int]) -> "Field":
        """Only the rows that all these candidates put in a cluster."""
        noise = noise_in_any([self.labelings[place] for place in players], self.noise)
        if not noise.any():
            return self
        kept = np.flatnonzero(~noise)
        labelings = [labeling.take(kept) for labeling in self.labelings]
        return replace(self, labelings=labelings, rows=self.rows.without(noise, "noise"))


def line_up(
    candidates: Mapping[Hashable, Labels],
    truth: Labels,
    X: Any,
    weights: Any,
    policy: Policy,
    precomputed: bool,
    threads: int | None,
) -> Field:
    """Check the input. A row that any part of it lacks is left out for every candidate."""
    by_role = {f"candidate {name!r}": labels for name, labels in candidates.items()}
    truth, X, weights, *columns = align({"truth": truth, "X": X, "weights": weights, **by_role})
    labelings = {
        role: encode(column, role, threads) for role, column in zip(by_role, columns, strict=True)
    }
    truth = None if truth is None else encode(truth, "truth", threads)
    points = None if X is None else read_points(X, precomputed, threads)
    weights = check_weights(weights)
    check_lengths({"truth": truth, "X": points, "weights": weights, **labelings})

    whole = list(labelings.values())
    present = np.ones(len(whole[0]), bool)
    patchy = []
    for name, (role, labeling) in zip(candidates, labelings.items(), strict=True):
        if (gaps := labeling.missing_rows()) is not None:
            present &= ~check_present(gaps, role, "missing label", policy)
            patchy.append(name)
    stand_in = Labeling(present.astype(np.int8) - 1, np.zeros(1))
    incomplete = None if points is None else points.incomplete
    rows = select(stand_in, truth, weights, replace(policy, noise=None), incomplete)
    if not len(rows.labels):
        raise no_rows(rows.left_out)

    kept = whole if rows.positions is None else [each.take(rows.positions) for each in whole]
    shapes = [
        _shape(labeling, rows.weights, policy.noise, _coverage(given, weights, policy.noise))
        for labeling, given in zip(kept, whole, strict=True)
    ]
    notes = []
    if patchy:
        notes.append(f"Rows without a label in {listing(patchy)} were left out for all candidates.")
    pickers = pickers_of(range(len(whole)), lambda at: whole[at].codes < 0) if patchy else []
    if policy.truth_noise is not None and "truth_noise" not in rows.left_out:
        notes.append(f"No row has the reference's noise label {policy.truth_noise!r}.")
    return Field(list(candidates), kept, shapes, rows, points, policy.noise, notes, pickers)


def by_name(candidates: Any) -> dict[Hashable, Labels]:
    library, is_table = library_of(candidates), len(getattr(candidates, "shape", ())) == 2
    if isinstance(candidates, Mapping) or (is_table and library == "pandas"):
        columns = list(candidates.items())
    elif is_table and library in ("polars", "pyarrow"):
        import narwhals as nw

        frame = nw.from_native(candidates, eager_only=True)
        columns = [(column.name, column.to_native()) for column in frame.iter_columns()]
    else:
        raise InputError(
            'candidates must map names to labelings, as in {"k=3": a, "k=4": b}, or be a data '
            f"frame with a column for each. It is a {type(candidates).__name__}."
        )
    if not columns:
        raise InputError("candidates is empty. Pass at least one labeling.")
    named = dict(columns)
    if len(named) < len(columns):
        raise InputError("Two columns of candidates have the same name. Give each its own.")
    for name, labels in named.items():
        if labels is None:
            raise InputError(f"The candidate {name!r} is None. It must hold a label for each row.")
    return named


def noise_in_any(labelings: Sequence[Labeling], noise: Hashable) -> Array:
    mask = np.zeros(len(labelings[0]), bool)
    for labeling in labelings if noise is not None else ():
        if (rows := labeling.rows_named(noise)) is not None:
            mask |= rows
    return mask


def pickers_of(places: Sequence[int], withheld: Callable[[int], Array]) -> list[int]:
    """The candidates that withhold a row which some other candidate does not."""
    by_all = reduce(np.logical_and, map(withheld, places))
    return [place for place in places if (withheld(place) & ~by_all).any()]


def split_noise(
    labelings: Sequence[Labeling], rows: Selection, noise: Hashable
) -> tuple[list[Labeling], Selection]:
    """Make singletons of the noise in several labelings, which go on sharing their entries."""
    mask = noise_in_any(labelings, noise)
    if rows.weights is not None and mask.any():
        # An entry that stands for several rows must become those rows, in every labeling.
        marks = Labeling(mask.astype(np.int8), np.arange(2), True)
        copies = select(marks, None, rows.weights, Policy(1, "singletons"))
        if copies.positions is not None:
            labelings = [labeling.take(copies.positions) for labeling in labelings]
            rows = replace(rows.take(copies.positions), weights=copies.weights)
    policy = Policy(noise, "singletons")
    return [select(labeling, None, None, policy).labels for labeling in labelings], rows


def _count(weights: Weights | None, entries: int) -> int:
    return entries if weights is None or weights.rows is None else int(weights.rows.sum())


def _coverage(labeling: Labeling, weights: Weights | None, noise: Hashable) -> float:
    outside = noise_in_any([labeling], noise)
    if (gaps := labeling.missing_rows()) is not None:
        outside |= gaps
    total = _count(weights, len(labeling))
    return (total - Selection(labeling, None, weights).count_rows(outside)) / total


def _shape(labeling: Labeling, weights: Weights | None, noise: Hashable, coverage: float) -> Shape:
    count = len(labeling.names)
    if weights is None:
        sizes = members = np.bincount(labeling.codes, minlength=count)
    else:
        sizes = group_sums(labeling.codes, weights.values, count)
        members = sizes if weights.whole else np.bincount(labeling.codes, weights.rows, count)
    is_cluster = sizes > 0
    if noise is not None and (code := position_of(labeling.names, noise)) is not None:
        is_cluster[code] = False
    clusters, clustered = int(is_cluster.sum()), sizes[is_cluster].sum()
    alone = sizes[is_cluster & (members == 1)].sum()
    flags = {
        "one cluster": clusters == 1,
        "nearly all singletons": clusters > 1 and alone >= _NEARLY_ALL * clustered,
        MOSTLY_NOISE: 2 * clustered < sizes.sum(),
    }
    return Shape(clusters, coverage, tuple(flag for flag, applies in flags.items() if applies))
