"""Reads the candidates, and finds the rows that all of them are scored on."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from clustergauge.analysis.ranking.candidates import (
    MOSTLY_NOISE,
    Field,
    Shape,
    count_rows,
    noise_in_any,
    pickers_of,
)
from clustergauge.errors import InputError
from clustergauge.inputs.alignment import Aligned, line_up
from clustergauge.inputs.doubts import point_doubts
from clustergauge.inputs.label_doubts import label_doubts
from clustergauge.inputs.labels import Labeling, Labels, library_of, position_of
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.points import Points
from clustergauge.inputs.selection import Policy, Selection, add_counts, check_present, select
from clustergauge.inputs.weights import Weights
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import group_sums
from clustergauge.results.ranking_wording import listing
from clustergauge.summaries.tabulation import no_rows

_NEARLY_ALL = 0.9
_MOST_DOUBTED = 5  # candidates that get a note each


def enter(
    candidates: Mapping[Hashable, Labels],
    truth: Labels,
    X: Any,
    weights: Any,
    policy: Policy,
    metric: Metric,
    threads: int | None,
) -> Field:
    """Check the input. A row that any part of it lacks is left out for every candidate."""
    names = list(candidates)
    # Joined as singletons, the rows to drop still show which candidate lacks them. But weighted
    # singletons are spelled out as copies, which could take any amount of memory.
    drops_later = policy.unmatched == "drop" and weights is None
    aligned = line_up(
        {f"candidate {name!r}": labels for name, labels in candidates.items()},
        truth=truth,
        X=X,
        weights=weights,
        unmatched="singletons" if drops_later else policy.unmatched,
        precomputed=metric.name == "precomputed",
        threads=threads,
    )
    whole = list(aligned.predictions.values())
    rows, withheld = _common_rows(aligned, policy)
    kept = whole if rows.positions is None else [each.take(rows.positions) for each in whole]
    shapes = [
        _shape(each, rows.weights, policy.noise, _coverage(given, aligned.weights, policy.noise))
        for each, given in zip(kept, whole, strict=True)
    ]

    notes = _doubts(names, kept, rows, aligned.points, metric)
    if patchy := [name for at, name in enumerate(names) if withheld(at).any()]:
        notes.append(f"Rows without a label in {listing(patchy)} were left out for all candidates.")
    pickers = pickers_of(range(len(whole)), withheld) if patchy else []
    if policy.unmatched == "singletons" and (
        short := [n for n, own in zip(names, kept, strict=True) if _any(own.unmatched_rows())]
    ):
        notes.append(f"Rows that are lacking in {listing(short)} were scored as singletons.")
    if policy.truth_noise is not None and "truth_noise" not in rows.left_out:
        notes.append(f"No row has the reference's noise label {policy.truth_noise!r}.")
    return Field(names, kept, shapes, rows, aligned.points, policy.noise, notes, pickers)


def _common_rows(aligned: Aligned, policy: Policy) -> tuple[Selection, Callable[[int], Array]]:
    """The rows that every candidate labels, and by its place a mask of those that one does not."""
    labelings = list(aligned.predictions.values())
    missing, absent = np.zeros((2, len(labelings[0])), bool)
    withheld: dict[int, Array] = {}
    for place, (role, labeling) in enumerate(aligned.predictions.items()):
        if (gaps := labeling.missing_rows()) is not None:
            missing |= check_present(gaps, role, "missing label", policy)
            withheld[place] = gaps
        if policy.unmatched == "drop" and (lacking := labeling.unmatched_rows()) is not None:
            absent |= lacking
            withheld[place] = lacking if gaps is None else lacking | gaps
    stand_in = Labeling(-missing.astype(np.int8), np.zeros(1))
    joined = Selection(stand_in, aligned.truth, aligned.weights).without(absent, "unmatched_id")
    incomplete = None if aligned.points is None else aligned.points.incomplete
    if incomplete is not None and joined.positions is not None:
        incomplete = incomplete[joined.positions] if incomplete[joined.positions].any() else None
    rows = select(
        joined.labels, joined.truth, joined.weights, replace(policy, noise=None), incomplete
    )
    if joined.positions is not None:
        rows.positions = joined.positions[slice(None) if rows.positions is None else rows.positions]
    rows.left_out = add_counts(aligned.left_out, joined.left_out, rows.left_out)
    if not len(rows.labels):
        raise no_rows(rows.left_out)
    nothing = np.zeros(len(missing), bool)
    return rows, lambda place: withheld.get(place, nothing)


def _any(mask: Array | None) -> bool:
    return mask is not None and bool(mask.any())


def _doubts(
    names: Sequence[Hashable],
    labelings: Sequence[Labeling],
    rows: Selection,
    points: Points | None,
    metric: Metric,
) -> list[str]:
    """Notes on input that may not be what it was taken for."""

    def about(labeling: Labeling | None, role: str) -> list[str]:
        if labeling is None or labeling.names.dtype.kind in "biu":  # spares a pass over the rows
            return []
        return label_doubts(labeling.compact().names, count_rows(rows.weights, len(labeling)), role)

    found = [
        (name, about(own, f"candidate {name!r}"))
        for name, own in zip(names, labelings, strict=True)
    ]
    found = [(name, doubts) for name, doubts in found if doubts]
    notes = about(rows.truth, "truth")
    notes += [doubt for _, doubts in found[:_MOST_DOUBTED] for doubt in doubts]
    if others := [name for name, _ in found[_MOST_DOUBTED:]]:
        notes.append(f"The labels of {listing(others)} are as doubtful.")
    return notes + ([] if points is None else point_doubts(points.take(rows.positions), metric))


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


def _coverage(labeling: Labeling, weights: Weights | None, noise: Hashable) -> float:
    outside = noise_in_any([labeling], noise)
    for gaps in labeling.missing_rows(), labeling.unmatched_rows():
        if gaps is not None:
            outside |= gaps
    total = count_rows(weights, len(labeling))
    return (total - Selection(labeling, None, weights).count_rows(outside)) / total


def _shape(labeling: Labeling, weights: Weights | None, noise: Hashable, coverage: float) -> Shape:
    count = len(labeling.names)
    if weights is None:
        sizes = members = np.bincount(labeling.codes, minlength=count)
    else:
        sizes = group_sums(labeling.codes, weights.values, count)
        members = sizes if weights.whole else np.bincount(labeling.codes, weights.rows, count)
    is_cluster = sizes > 0
    if (lacking := labeling.unmatched_rows()) is not None:
        is_cluster[labeling.codes[lacking]] = False
    noisy = 0
    if noise is not None and (code := position_of(labeling.names, noise)) is not None:
        is_cluster[code], noisy = False, sizes[code]
    clusters, clustered = int(is_cluster.sum()), sizes[is_cluster].sum()
    alone = sizes[is_cluster & (members == 1)].sum()
    flags = {
        "one cluster": clusters == 1,
        "nearly all singletons": clusters > 1 and alone >= _NEARLY_ALL * clustered,
        MOSTLY_NOISE: 2 * noisy > sizes.sum(),
    }
    return Shape(clusters, coverage, tuple(flag for flag, applies in flags.items() if applies))
