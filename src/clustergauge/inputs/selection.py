"""Which rows are scored, and how. Nothing but `select` drops or relabels rows.

The reference, the points or the graph fix the rows of the test. A candidate may withhold some of
them: as noise, as a blank, or by not having them. Those rows stay in the test unless the user asks
to drop them, so they count against that candidate alone.
"""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any, Literal, TypeAlias

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.gaps import (
    GapWording,
    absent_points,
    counted_rows,
    incomplete_points,
    is_sample,
    labelled_by_any,
    refuse_gaps,
)
from clustergauge.inputs.groups import RowIn
from clustergauge.inputs.ids import ABSENT
from clustergauge.inputs.labels import (
    MISSING,
    Labeling,
    Mark,
    UnmatchedLabel,
    as_objects,
    mask_or_none,
    position_of,
    union,
)
from clustergauge.inputs.noise import (
    noise_codes,
    noise_codes_of_reference,
    possible_noise_rows,
    rows_of_truth_noise,
)
from clustergauge.inputs.options import RowOptions, for_known_labels
from clustergauge.inputs.rows import Outcome, Rows, Way, Withheld, add_counts
from clustergauge.inputs.weights import count_rows
from clustergauge.kernels import Array
from clustergauge.messages import Option

Against: TypeAlias = Literal["reference", "points"]
Masks: TypeAlias = Mapping[str, Array | None]  # of entries, by reason; None stands for no entries

_BLANK_LABEL, _ABSENT_LABEL = UnmatchedLabel("no label"), UnmatchedLabel("unmatched")


def select(rows: Rows, against: Against, *names: Hashable, as_groups: bool = False) -> Rows:
    """The entries on which some candidates are scored, with their labels as they count.

    Several candidates go on sharing their entries, so a row that is dropped for one is dropped for
    all. `as_groups` is for measures of groups, to which a row that one side does not list is in no
    group. With `truth_sample`, the unlabelled rows stay, with a missing reference label.
    """
    names = names or tuple(rows.candidates)
    noise = {name: noise_codes(rows.candidates[name], rows) for name in names}
    if against == "points":
        test = points_of_test(rows)
    elif as_groups or is_sample(rows):
        test = _choose_test_rows(_rows_of_either_side(rows.only(*names), as_groups))
    else:
        test = _cached_test_rows(rows)
    chosen = _withhold(test.only(*names), noise, _is_penalizing(rows, against))
    if against == "reference" and is_sample(rows):
        chosen = replace(chosen, withheld=_withheld_of_sample(rows.only(*names), noise[names[0]]))
    return chosen.with_space_taken() if against == "points" else chosen


def select_peers(rows: Rows, pred: Hashable, truth: Hashable, as_groups: bool = False) -> Rows:
    """Two candidates, of which one stands as the reference. Each may withhold rows."""
    both = select(rows.only(pred, truth), "reference", as_groups=as_groups)
    return replace(both.only(pred), truth=both.candidates[truth])


def with_arrivals_absent(rows: Rows) -> Rows:
    """A row that the earlier run's links never name had no cluster then, so it is a new row."""
    before = rows.reference
    if (unlinked := before.rows_marked(Mark.UNLINKED)) is None:
        return rows
    return replace(rows, truth=before.look_up(np.where(unlinked, ABSENT, np.arange(len(rows)))))


def select_changes(rows: Rows) -> Rows:
    """The rows that two runs share. `truth` is the earlier run, and has noise like the later."""
    before, after, options = rows.reference, rows.labels, rows.options
    one_sided = union(before.rows_marked(Mark.ABSENT), after.rows_marked(Mark.ABSENT))
    ignored = rows_of_truth_noise(before, options)
    peers = replace(rows, candidates={"pred": after, "before": before}, truth=None)
    peers = _without(peers, {"unmatched_id": one_sided, "truth_noise": ignored})
    return select_peers(peers, "pred", "before")


def embedding_as_candidate(rows: Rows) -> Rows:
    """Makes the known labels the reference, and counts rows that the embedding lacks as withheld.

    Rows go in the embedding's order, so that ties among neighbours fall as they do in `assess`.
    """
    known, options = rows.labels, for_known_labels(rows.options)
    refuse_gaps(replace(rows, options=options), of_embedding=True)
    labels, absent, incomplete = known, absent_points(rows), incomplete_points(rows)
    if (gaps := union(absent, incomplete)) is not None:
        marks = None if absent is None else absent * np.uint8(Mark.ABSENT)
        labels = replace(
            known, codes=np.where(gaps, MISSING, known.codes), complete=False, marks=marks
        )
    rows = replace(rows.with_labels(labels), truth=known, options=options, space_is_candidate=True)
    if rows.space_rows is None:
        return rows
    return rows.take(np.argsort(rows.space_rows, kind="stable"))


def rows_for_reader(rows: Rows, outside: Array, wording: GapWording) -> Rows:
    """For files that are read and not scored: `unmatched` alone applies, and blanks stay blank.

    One file fixes the rows, and `outside` is a mask of those that it lacks.
    """
    named = dict(rows.candidates)
    for name, each in rows.candidates.items():
        if (blank := each.blank_rows()) is not None:
            names = np.append(as_objects(each.names), np.array([None]))
            codes = np.where(blank, len(each.names), each.codes)
            named[name] = replace(each, codes=codes, names=names)
    one_class = Labeling(np.zeros(1, np.int8), np.zeros(1, int))
    rows = replace(rows, candidates=named, truth=one_class.look_up(np.where(outside, ABSENT, 0)))
    refuse_gaps(rows, wording)
    return select(rows, "reference")


def rows_of_test(rows: Rows) -> Rows:
    """The rows that the reference, the points or the graph fix, before any is withheld."""
    if is_sample(rows):  # the points have all the rows, labelled or not
        return _choose_test_rows(
            replace(rows, truth=None, options=rows.options | {"truth_sample": None})
        )
    return _cached_test_rows(rows)


def points_of_test(rows: Rows) -> Rows:
    """`rows_of_test` with their points. It is cached, so candidates can share distance passes."""
    if "points" not in rows.cache:
        test = rows_of_test(rows)
        rows.cache["points"] = test if rows.space_is_candidate else test.with_space_taken()
    return rows.cache["points"]  # type: ignore[no-any-return]


def labelled_part(chosen: Rows) -> Rows:
    """The chosen rows, without any that a sampled reference leaves unlabelled."""
    gaps = chosen.reference.missing_rows()
    return chosen if gaps is None else chosen.take(np.flatnonzero(~gaps))


def can_count_first(rows: Rows) -> bool:
    """Whether selecting among the cells of two labelings gives what selecting rows would."""
    if rows.truth is None:
        return False
    columns, weights = (rows.truth, rows.labels), rows.weights
    return (
        rows.space is None
        and not (rows.unusable or rows.is_part or is_sample(rows))
        and all(each.marks is None and each.origin is None for each in columns)
        and all(each.missing_rows() is None for each in columns)
        and (weights is None or (weights.whole and bool(weights.values.all())))
    )


def keeps_all_points(rows: Rows, name: Hashable) -> bool:
    """Whether a candidate is scored on the very points of the test, as others may be."""
    ways = _withheld_masks(labels := rows.candidates[name], noise_codes(labels, rows))
    outcomes = {_outcome(way, rows.options, True) for way in ways}
    return not outcomes or (outcomes == {"singletons"} and rows.weights is None)


def with_withheld_alone(labels: Labeling, options: RowOptions) -> Labeling:
    """Labels in which each row that is withheld has a cluster of its own. None is dropped."""
    rows = replace(Rows.of(labels), options=options)
    mask = union(*_withheld_masks(labels, noise_codes(labels, rows)).values())
    return labels if mask is None else _as_singletons(labels, mask, rows)


def uneven_outcomes(rows: Rows, against: Against) -> set[Outcome]:
    """How withheld rows count, if the candidates do not all withhold the same rows of the test."""
    found = [_withheld_masks(each, noise_codes(each, rows)) for each in rows.candidates.values()]
    if not any(found):
        return set()
    outside = union(*_reasons_to_leave_out(rows).values())
    tested = np.ones(len(rows), bool) if outside is None else ~outside
    masks = (tested & union(np.zeros(len(rows), bool), *ways.values()) for ways in found)
    first = next(masks)
    if all(np.array_equal(first, mask) for mask in masks):
        return set()
    penalizing = _is_penalizing(rows, against)
    return {_outcome(way, rows.options, penalizing) for ways in found for way in ways}


def withholds_more(rows: Rows, name: Hashable, other: Hashable) -> bool:
    """Whether a candidate withholds any row of the test that another has in a cluster."""
    none, sides = np.zeros(len(rows), bool), (rows.candidates[each] for each in (name, other))
    own, others = (_withheld_masks(each, noise_codes(each, rows)).values() for each in sides)
    excused: Any = union(none, *others, *_reasons_to_leave_out(rows).values())
    return any((mask & ~excused).any() for mask in own)


def rows_to_keep_apart(rows: Rows, against: Against) -> Array | None:
    """A mask of weighted rows that may become singletons, and so must not be grouped."""
    if rows.weights is None or (against == "points" and "singletons" not in rows.options.values()):
        return None
    masks = [rows.labels.missing_rows()]
    masks += [possible_noise_rows(each, rows.options) for each in (rows.labels, rows.reference)]
    return union(*masks)


# The rows of the test


def _cached_test_rows(rows: Rows) -> Rows:
    if "labels" not in rows.cache:
        rows.cache["labels"] = _choose_test_rows(replace(rows))
    return rows.cache["labels"]  # type: ignore[no-any-return]


def _choose_test_rows(rows: Rows) -> Rows:
    refuse_gaps(rows)
    truth, noise = rows.truth, noise_codes_of_reference(rows)
    reasons = _reasons_to_leave_out(rows)
    if truth is not None and rows.options["noise_as"] == "drop":
        reasons["truth_noise"] = union(reasons["truth_noise"], truth.rows_coded(noise))
    test = _without(rows, reasons)
    if test.truth is not None and (mask := test.truth.rows_coded(noise)) is not None:
        test, source = _with_copies(test, mask)
        test = replace(test, truth=_as_singletons(test.reference, mask[source], test))
    return replace(test, unusable={}) if test.unusable else test


def _reasons_to_leave_out(rows: Rows) -> dict[str, Array | None]:
    """Masks by reason. They depend on the candidates only if there is no reference or space."""
    truth = None if is_sample(rows) else rows.truth
    columns = [each for each in (truth, rows.batches) if each is not None]
    absent = [*(each.rows_marked(Mark.ABSENT) for each in columns), absent_points(rows)]
    blank = [*(each.blank_rows() for each in columns), incomplete_points(rows)]
    if truth is not None:
        absent.append(truth.rows_coded(truth.unmatched_codes()))
    if rows.truth is None and rows.space is None:
        blank.append(mask_or_none(~labelled_by_any(rows)))
    return {
        "missing_id": rows.unusable.get("missing_id"),
        "unmatched_id": union(rows.unusable.get("unmatched_id"), *absent),
        "missing_weight": rows.unusable.get("missing_weight"),
        "missing": union(*blank),
        "zero_weight": None if rows.weights is None else rows.weights.values == 0,
        "truth_noise": None if truth is None else rows_of_truth_noise(truth, rows.options),
    }


def _without(rows: Rows, reasons: Masks) -> Rows:
    if (gone := union(*reasons.values())) is None or not gone.any():
        return rows
    return replace(rows.take(np.flatnonzero(~gone)), left_out=_count_left_out(rows, reasons))


def _count_left_out(rows: Rows, reasons: Masks) -> dict[str, int]:
    """Each row that goes is counted under its first reason, unless it was never in the test."""
    gone, left_out, counted = None, {}, counted_rows(rows)
    for reason, mask in reasons.items():
        if mask is not None:
            new = mask if gone is None else mask & ~gone
            left_out[reason] = count_rows(rows.weights, new if counted is None else new & counted)
            gone = union(gone, new)
    return add_counts(rows.left_out, left_out)


def _rows_of_either_side(rows: Rows, as_groups: bool) -> Rows:
    """For groups and for samples, which count the rows that only the candidate has."""
    sides = [each for each in (rows.truth, *rows.candidates.values()) if each is not None]
    unlisted = [each.rows_marked(Mark.ABSENT, Mark.UNLINKED) for each in sides]
    if all(mask is not None for mask in unlisted):
        rows = rows.take(np.flatnonzero(~np.logical_and.reduce(np.array(unlisted))))
    if as_groups:
        candidates = {name: _in_no_group(each) for name, each in rows.candidates.items()}
        return replace(rows, truth=rows.truth and _in_no_group(rows.truth), candidates=candidates)
    truth = rows.reference
    unlabelled = union(truth.rows_marked(Mark.UNLINKED), rows_of_truth_noise(truth, rows.options))
    if unlabelled is not None:
        truth = replace(truth, codes=np.where(unlabelled, MISSING, truth.codes), complete=False)
    if not (labelled := truth.codes >= 0).any():
        raise InputError("truth labels no row.", code="no_rows")
    return replace(rows, truth=truth).take(np.flatnonzero(labelled | labelled_by_any(rows)))


def _in_no_group(labels: Labeling) -> Labeling:
    if (unlisted := labels.rows_marked(Mark.ABSENT, Mark.UNGROUPED)) is None:
        return labels
    names = labels.names
    if (code := position_of(names, RowIn.NO_GROUP)) is None:
        code, names = len(names), np.append(as_objects(names), np.array([RowIn.NO_GROUP]))
    codes = np.where(unlisted, np.int64(code), labels.codes)
    return replace(labels, codes=codes, names=names, marks=None)


# The rows that a candidate withholds


def _withhold(test: Rows, noise: Mapping[Hashable, Array], penalizing: bool) -> Rows:
    """`noise` holds the codes of each candidate's noise labels."""
    found = [_withheld_masks(each, noise[name]) for name, each in test.candidates.items()]
    if not (any(found) or test.withheld.counts):
        return test
    outcomes = {way: _outcome(way, test.options, penalizing) for ways in found for way in ways}

    def masks(outcome: Outcome, of: list[dict[Way, Array]] = found) -> dict[str, Array | None]:
        wanted = (way for way in outcomes if outcomes[way] == outcome)
        return {way: union(*(ways.get(way) for ways in of)) for way in wanted}

    rows = replace(test, withheld=_count_withheld(test, found[0], outcomes))
    own = [union(*masks("singletons", [ways]).values()) for ways in found]
    entries = np.arange(len(rows))
    if (gone := union(*masks("dropped").values(), *masks("penalized").values())) is not None:
        left_out, entries = _count_left_out(rows, masks("dropped")), np.flatnonzero(~gone)
        rows = replace(rows.take(entries), left_out=left_out)
    if (alone := union(*own)) is None:
        return rows
    rows, source = _with_copies(rows, alone[entries])
    candidates = {
        name: each if mask is None else _as_singletons(each, mask[entries][source], rows)
        for (name, each), mask in zip(rows.candidates.items(), own, strict=True)
    }
    return replace(rows, candidates=candidates)


def _withheld_masks(labels: Labeling, noise: Array) -> dict[Way, Array]:
    """A mask of the rows for each way in which some are withheld."""
    unmatched = labels.unmatched_codes()
    were_blank = labels.names[unmatched] == _BLANK_LABEL if len(unmatched) else np.zeros(0, bool)
    masks: dict[Way, Array | None] = {
        "noise": labels.rows_coded(noise),
        "missing": union(labels.blank_rows(), labels.rows_coded(unmatched[were_blank])),
        "unmatched_id": union(
            labels.rows_marked(Mark.ABSENT), labels.rows_coded(unmatched[~were_blank])
        ),
        "in_no_group": labels.rows_named(RowIn.NO_GROUP) if labels.names.dtype == object else None,
    }
    return {way: mask for way, mask in masks.items() if mask is not None}


def _is_penalizing(rows: Rows, against: Against) -> bool:
    return against == "points" and (rows.space is None or rows.space._holds != "edges")


def _outcome(way: Way, options: RowOptions, penalizing: bool) -> Outcome:
    if way == "in_no_group":
        return "ungrouped"
    rules = {"noise": options["noise_as"], "missing": options["missing"]}
    if (rule := rules.get(way, options["unmatched"])) == "drop":
        return "dropped"
    return "penalized" if penalizing and rule != "singletons" else "singletons"


def _count_withheld(
    test: Rows, masks: Mapping[Way, Array], outcomes: Mapping[Way, Outcome]
) -> Withheld:
    earlier, amounts = test.withheld.dropped, test.amounts  # a table may have lost some already
    counts, weights, penalized = {}, dict(earlier.weights), None
    for way, mask in masks.items():
        outcome = outcomes[way]
        counts[way, outcome] = count_rows(test.weights, mask)
        weights[outcome] = weights.get(outcome, 0) + amounts[mask].sum().item()
        penalized = union(penalized, mask) if outcome == "penalized" else penalized
    total = amounts.sum().item() + earlier.weights.get("dropped", 0)
    places = None if penalized is None else test.input_positions[penalized]
    return Withheld(add_counts(earlier.counts, counts), weights, total or 1.0, places)


def _withheld_of_sample(rows: Rows, noise: Array) -> Withheld:
    """A sample's scores are estimates for all rows, so its coverage is of all that are known."""
    known = rows.take(np.flatnonzero(rows.amounts > 0))
    masks = _withheld_masks(known.labels, noise)
    outcomes = {way: _outcome(way, rows.options, False) for way in masks}
    return replace(_count_withheld(known, masks, outcomes), test_rows=known.n)


def _with_copies(rows: Rows, mask: Array) -> tuple[Rows, Array | slice]:
    """Splits masked entries of whole weight w into w copies. Also gives each entry's source."""
    weights = rows.weights
    if weights is not None and weights.whole:
        source, copies = weights.copied(mask)
        return replace(rows.take(source), weights=copies), source
    if weights is not None and weights.rows is not None and (weights.rows[mask] > 1).any():
        raise InputError(
            "Each row that is in no cluster needs its own weight, and a table of fractional "
            "weights has only their sums. Pass the labels and weights instead of the table, or ",
            Option("noise_as", "drop"),
            ".",
            code="summed_weights",
        )
    return rows, slice(None)


def _as_singletons(labels: Labeling, mask: Array, rows: Rows) -> Labeling:
    """Give each of some rows a cluster of its own. Noise keeps its label as the name."""
    entries = np.flatnonzero(mask)
    codes = labels.codes[entries]
    if (codes >= 0).all():
        names = labels.names[codes]
    else:
        names = np.append(as_objects(labels.names), np.array([_BLANK_LABEL], object))[codes]
        if (absent := labels.rows_marked(Mark.ABSENT)) is not None:
            names[absent[entries]] = _names_of_absent(rows, np.flatnonzero(absent & mask))
    alone = labels.with_own_clusters(entries, names)
    return replace(alone, singletons=len(entries))


def _names_of_absent(rows: Rows, entries: Array) -> Array:
    if rows.inputs.ids is None:
        return np.array([_ABSENT_LABEL], object)
    ids = rows.inputs.ids[rows.input_positions[entries]].tolist()
    return np.fromiter((UnmatchedLabel(f"unmatched {each}") for each in ids), object, len(ids))
