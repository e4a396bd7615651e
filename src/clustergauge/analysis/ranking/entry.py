"""Reads the candidates, and finds the rows that all of them are scored on."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from clustergauge.analysis.ranking.candidates import (
    MOSTLY_NOISE,
    AlignedCandidates,
    Outline,
    pickers_of,
)
from clustergauge.backends.primitives import no_rows
from clustergauge.errors import InputError
from clustergauge.inputs.alignment import Aligned, line_up
from clustergauge.inputs.covers import Cover, as_groups
from clustergauge.inputs.doubts import point_doubts
from clustergauge.inputs.groups import RowIn
from clustergauge.inputs.job import Job
from clustergauge.inputs.label_doubts import label_doubts
from clustergauge.inputs.labels import Labeling, Labels, library_of, position_of
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.points import Points
from clustergauge.inputs.selection import Policy, noise_in_any, reasons_to_leave_out
from clustergauge.inputs.truth_sample import (
    is_mostly_left_out,
    labelled_rows,
    line_up_sample,
    sample_note,
    undeclared_sample_notes,
    unlisted_rows,
)
from clustergauge.inputs.weights import Weights, count_rows
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import group_sums
from clustergauge.kernels.pool import check_threads
from clustergauge.results.ranking_wording import listing

_NEARLY_ALL = 0.9
_MOST_DOUBTED = 5  # candidates that get a note each


def align_candidates(
    candidates: Mapping[Hashable, Labels], template: Job, outer: bool = False
) -> AlignedCandidates:
    """A row that any part of the input lacks is left out for every candidate, unless `outer`.

    `template` holds all the input but the candidates.
    """
    check_threads(template.threads)
    names, policy, metric = list(candidates), template.policy, template.metric
    drops = policy.unmatched == "drop"
    if template.truth_sample and outer:
        return _align_to_sample(candidates, template)
    by_role = {role_of(name): labels for name, labels in candidates.items()}
    # Joined as singletons, the rows to drop still show which candidate lacks them.
    aligned = line_up(
        by_role,
        truth=None if template.truth_sample else template.truth,
        X=template.X,
        weights=template.weights,
        unmatched="singletons" if drops else policy.unmatched,
        metric=metric,
        copy_singletons=not drops,
        outer=outer,
        partitions=False,
        threads=template.threads,
    )
    if are_groups := outer and template.truth_sample is None:
        aligned, outer = as_groups(aligned), False  # now they lack no row
    rows, withheld = (aligned, {}) if outer else _common_rows(aligned, policy)
    outlines = [
        _outline_of_groups(rows, aligned, role, policy.noise)
        if are_groups
        else _outline(
            rows.predictions[role],
            rows.weights,
            policy.noise,
            _coverage(given, aligned.weights, policy.noise),
        )
        for role, given in aligned.predictions.items()
    ]

    notes, pickers = _doubts(names, rows, metric), []
    if withheld:
        patchy = listing(names[index] for index in withheld)
        notes.append(f"Rows without a label in {patchy} were left out for all candidates.")
        nothing = np.zeros(len(aligned), bool)
        pickers = pickers_of(range(len(names)), lambda index: withheld.get(index, nothing))
    lacking = (each.unmatched_rows() for each in rows.predictions.values())
    if short := [name for name, mask in zip(names, lacking, strict=True) if _any(mask)]:
        notes.append(f"Rows that are lacking in {listing(short)} were scored as singletons.")
    if rows.truth is not None and is_mostly_left_out(len(rows), rows.left_out):
        notes[:0] = undeclared_sample_notes(by_role, template)
    has_rule = rows.truth is not None and policy.truth_noise is not None
    if not outer and has_rule and "truth_noise" not in rows.left_out:
        notes.append(f"No row has the reference's noise label {policy.truth_noise!r}.")
    return AlignedCandidates(names, outlines, rows, template, notes, pickers)


def _align_to_sample(candidates: Mapping[Hashable, Labels], template: Job) -> AlignedCandidates:
    """The unlabelled rows stay, since they make up the sizes of the clusters."""
    names, noise = list(candidates), template.policy.noise
    by_role = {role_of(name): each for name, each in candidates.items()}
    rows = line_up_sample(by_role, template)
    template = replace(template, unlisted=unlisted_rows(by_role, template, rows))
    outlines = [
        _outline(each, rows.weights, noise, _coverage(each, rows.weights, noise))
        for each in rows.predictions.values()
    ]
    assert rows.truth is not None
    assert template.truth_sample is not None
    labelled = labelled_rows(rows.truth, template.policy)
    entities = len(np.unique(rows.truth.codes[labelled]))
    counts = count_rows(rows.weights, labelled), count_rows(rows.weights, len(rows))
    notes = [sample_note(entities, *counts, template.truth_sample)]
    for role, each in rows.predictions.items():
        if (lacking := each.unmatched_rows()) is not None:
            notes.append(
                f"The {role} lacks {lacking.sum():,} rows. "
                "Any that have a reference label were scored as singletons."
            )
    return AlignedCandidates(names, outlines, rows, template, notes, [])


def role_of(name: Hashable) -> str:
    return f"candidate {name!r}"


def _common_rows(aligned: Aligned, policy: Policy) -> tuple[Aligned, dict[int, Array]]:
    """The rows that every candidate labels, and by its index a mask of those that one does not."""
    withheld, absent = {}, np.zeros(len(aligned), bool)
    for index, labeling in enumerate(aligned.predictions.values()):
        lacking = labeling.unmatched_rows() if policy.unmatched == "drop" else None
        if masks := [mask for mask in (labeling.missing_rows(), lacking) if mask is not None]:
            withheld[index] = np.logical_or.reduce(masks)
        absent |= False if lacking is None else lacking
    joined = aligned.without({"unmatched_id": absent})
    gaps = {
        (role, "missing label"): each.missing_rows() for role, each in joined.predictions.items()
    }
    gaps["X", "incomplete row"] = joined.incomplete
    rows = joined.without(reasons_to_leave_out(gaps, joined.truth, joined.weights, policy))
    if not len(rows):
        raise no_rows(rows.left_out)
    return rows, withheld


def _any(mask: Array | None) -> bool:
    return mask is not None and bool(mask.any())


def _doubts(names: Sequence[Hashable], rows: Aligned, metric: Metric) -> list[str]:
    """Notes on input that may not be what it was taken for."""

    def about(labeling: Labeling | None, role: str) -> list[str]:
        if labeling is None or labeling.origin or labeling.names.dtype.kind in "biu":
            return []
        return label_doubts(labeling.compact().names, count_rows(rows.weights, len(labeling)), role)

    found = [
        (name, about(own, role))
        for name, (role, own) in zip(names, rows.predictions.items(), strict=True)
    ]
    found = [(name, doubts) for name, doubts in found if doubts]
    notes = about(rows.truth, "truth")
    notes += [doubt for _, doubts in found[:_MOST_DOUBTED] for doubt in doubts]
    if others := [name for name, _ in found[_MOST_DOUBTED:]]:
        notes.append(f"The labels of {listing(others)} are as doubtful.")
    return notes + (point_doubts(rows.points, metric) if isinstance(rows.points, Points) else [])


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
    ungrouped = labeling.rows_named(RowIn.NO_GROUP)
    for gaps in labeling.missing_rows(), labeling.unmatched_rows(), ungrouped:
        if gaps is not None:
            outside |= gaps
    total = count_rows(weights, len(labeling))
    return (total - count_rows(weights, outside)) / total


def _outline_of_groups(rows: Aligned, given: Aligned, role: str, noise: Hashable) -> Outline:
    labeling = rows.predictions[role]
    cover = Cover.of(labeling, rows.weights)
    is_noise = noise is not None and position_of(cover.names, noise) is not None
    groups, counts = len(cover.names) - is_noise, cover.count_rows()
    coverage = _coverage(given.predictions[role], given.weights, noise)
    flags = _outline(labeling, rows.weights, noise, coverage).flags
    if any(counts.values()):  # the other flags describe partitions
        flags = ("one cluster",) * (groups == 1) + (MOSTLY_NOISE,) * (MOSTLY_NOISE in flags)
    return Outline(groups, coverage, flags, counts)


def _outline(
    labeling: Labeling, weights: Weights | None, noise: Hashable, coverage: float
) -> Outline:
    count = len(labeling.names)
    if (gaps := labeling.missing_rows()) is not None:
        labelled = np.flatnonzero(~gaps)
        labeling, weights = labeling.take(labelled), weights and weights.take(labelled)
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
    return Outline(clusters, coverage, tuple(flag for flag, applies in flags.items() if applies))
