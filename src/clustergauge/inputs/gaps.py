"""Absent ids and missing values: where they are, and when they are refused."""

from collections.abc import Mapping
from itertools import compress

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.ids import ABSENT, BY_POSITION, example
from clustergauge.inputs.interfaces import Space
from clustergauge.inputs.labels import Mark, mask_or_none, union
from clustergauge.inputs.noise import noise_codes, rows_of_truth_noise
from clustergauge.inputs.options import RowOptions
from clustergauge.inputs.rows import Rows, role_of
from clustergauge.inputs.weights import count_rows
from clustergauge.kernels import Array
from clustergauge.messages import Message, Option

# A reference with at least so many classes, each small, may be a sample of entities.
_FEWEST_ENTITIES, _LARGEST_ENTITY = 10, 50


def absent_points(rows: Rows) -> Array | None:
    if rows.space_rows is None or rows.space_is_candidate:
        return None
    return mask_or_none(rows.space_rows == ABSENT)


def incomplete_points(rows: Rows) -> Array | None:
    mask = None if rows.space is None or rows.space_is_candidate else rows.space._incomplete
    if mask is None or rows.space_rows is None:
        return mask
    return mask_or_none(np.append(mask, False)[rows.space_rows])


def labelled_by_any(rows: Rows) -> Array:
    labelled = np.zeros(len(rows), bool)
    for each in rows.candidates.values():
        labelled |= each.codes >= 0
    return labelled


def counted_rows(rows: Rows) -> Array | None:
    """If the reference is meant to lack rows, a mask of those that it labels."""
    if rows.truth is None or not (is_sample(rows) or has_labelled_pairs(rows)):
        return None
    return rows.truth.codes >= 0


def has_labelled_pairs(rows: Rows) -> bool:
    return bool(rows.truth and rows.truth.origin and rows.truth.origin.shape._is_partial)


def is_sample(rows: Rows) -> bool:
    """Whether the reference labels only a sample of the entities."""
    return rows.options["truth_sample"] is not None


class GapWording:
    """Describes absent ids and blanks in errors. A subclass names files in place of arguments."""

    def absent(self, rows: Rows, role: str, mask: Array) -> str:
        ids = rows.inputs.ids[rows.input_positions[mask]]
        return f"{role} lacks {len(ids):,} of the {len(rows):,} ids, such as {example(ids)}."

    def blank(self, rows: Rows, role: str, mask: Array) -> str:
        count, what = np.count_nonzero(mask), "incomplete row" if role == "X" else "missing label"
        first = rows.input_positions[mask.argmax()]
        place = f"the id {example(rows.inputs.ids[[first]])}" if rows.is_by_id else f"row {first}"
        return f"{role} has {count:,} {what}{'s' * int(count > 1)}, the first at {place}."


def refuse_gaps(rows: Rows, wording: GapWording | None = None, of_embedding: bool = False) -> None:
    """Raise for absent ids and missing values, unless the options say what becomes of them."""
    if rows.is_part:
        return
    wording, options, counted = wording or GapWording(), rows.options, counted_rows(rows)
    candidates = {role_of(name): each for name, each in rows.candidates.items()}
    columns = {"truth": rows.truth if counted is None else None, "batches": rows.batches}
    sides = {role: each for role, each in (columns | candidates).items() if each is not None}
    absent = {role: each.rows_marked(Mark.ABSENT) for role, each in sides.items()}
    blank = {role: each.blank_rows() for role, each in sides.items()}
    _refuse_undeclared_sample(rows, absent.get("truth"), blank.get("truth"))
    if has_labelled_pairs(rows) and (is_sample(rows) or rows.weights is not None):
        raise InputError(
            "Labelled pairs are scored as they are, and each counts once. Leave out ",
            Option("truth_sample" if is_sample(rows) else "weights"),
            ".",
            code="idle_option",
        )
    if is_sample(rows) and rows.unusable.keys() - {"missing_id"}:
        raise InputError(
            "Some rows have no weight. With ",
            Option("truth_sample"),
            ", the unlabelled rows count too, so every row needs one.",
            code="unweighed_rows",
        )
    unusable = rows.unusable.get
    absent |= {
        "X": absent_points(rows),
        "weights": unusable("unmatched_id"),
        "ids": unusable("missing_id"),
    }
    blank |= {"X": incomplete_points(rows), "weights": unusable("missing_weight")}
    # A blank does not matter in a row that is left out for its id.
    is_left_out = (role not in candidates or options["unmatched"] == "drop" for role in absent)
    if (gone := union(*compress(absent.values(), is_left_out))) is not None:
        blank = {role: None if mask is None else mask & ~gone for role, mask in blank.items()}
    gaps = [
        ("unmatched", "unmatched_id", options["unmatched"], absent, wording.absent),
        ("missing", "missing_value", options["missing"], blank, wording.blank),
    ]
    for option, code, rule, masks, describe in gaps:
        for role, mask in masks.items() if rule == "raise" else ():
            if mask is not None and (mask := mask if counted is None else mask & counted).any():
                advice = _advice(option, role == "X" if of_embedding else role in candidates)
                by_position = BY_POSITION * (option == "unmatched" and rows.inputs.has_index)
                raise InputError(describe(rows, role, mask), advice, by_position, code=code)


def refuse_gaps_in_block(rows: Rows) -> None:
    """Before a block of rows is grouped, while a message can still say which row it is about."""
    if rows.options["missing"] == "raise" or rows.is_by_id:
        refuse_gaps(rows)


def complete_rows(variables: Mapping[str, Space], options: RowOptions) -> Array:
    """A mask of the rows that no variable lacks a value in, for work that has no labels."""
    complete = np.ones(len(next(iter(variables.values()))), bool)
    for role, each in variables.items():
        if (mask := each._incomplete) is not None and options["missing"] == "raise":
            count = np.count_nonzero(mask)
            raise InputError(
                f"{role} has {count:,} incomplete row{'s' * int(count > 1)}, the first at row "
                f"{mask.argmax()}. Pass ",
                Option("missing", "drop"),
                " to leave those rows out.",
                code="missing_value",
            )
        complete &= True if mask is None else ~mask
    return complete


def _advice(option: str, is_candidate: bool) -> Message:
    if not is_candidate:
        return Message(
            " Pass ",
            Option(option, "penalize"),
            " to leave those rows out, and still count any that the clustering withholds; ",
            Option(option, "drop"),
            " leaves out both.",
        )
    return Message(
        " Pass ",
        Option(option, "penalize"),
        " to count those rows against the score, or ",
        Option(option, "drop"),
        " to leave them out.",
    )


def _refuse_undeclared_sample(rows: Rows, absent: Array | None, blank: Array | None) -> None:
    """Leaving out the rows of unlabelled entities would hide the false merges with them."""
    options, ignored = rows.options, _truth_noise_if_majority(rows)
    gaps = [
        ("unmatched", options["unmatched"], absent),
        ("missing", options["missing"], union(blank, ignored)),
    ]
    for option, rule, mask in gaps:
        if mask is None or rule == "drop":
            continue
        unlabelled = mask & _clustered_by_any(rows) & (rows.amounts > 0)
        labelled = (rows.reference.codes >= 0) & ~mask
        classes = int(np.count_nonzero(np.bincount(rows.reference.codes[labelled])))
        size = count_rows(rows.weights, labelled)
        are_small = size <= classes * min(classes, _LARGEST_ENTITY)
        if unlabelled.any() and classes >= _FEWEST_ENTITIES and are_small:
            raise InputError(
                f"The reference has {classes:,} small classes, and no label for "
                f"{count_rows(rows.weights, unlabelled):,} of the clustered rows. If it is a "
                "sample of whole entities, leaving those rows out would hide false merges: give "
                "compare, curve or rank ",
                Option("truth_sample", "uniform"),
                ", or ",
                Option("truth_sample", "by_size"),
                " if the entities were found by drawing rows. If rows were labelled at random, "
                "pass ",
                Option(option, "drop"),
                ".",
                code="undeclared_sample",
            )


def _truth_noise_if_majority(rows: Rows) -> Array | None:
    """The rows of `truth_noise`, if they are so many that it seems to mark the unlabelled ones."""
    if rows.truth is None or is_sample(rows) or rows.space_is_candidate:
        return None
    mask = rows_of_truth_noise(rows.truth, rows.options)
    return mask if mask is not None and 2 * count_rows(rows.weights, mask) > rows.n else None


def _clustered_by_any(rows: Rows) -> Array:
    clustered = np.zeros(len(rows), bool)
    for each in rows.candidates.values():
        noise = each.rows_coded(noise_codes(each, rows))
        clustered |= each.codes >= 0 if noise is None else (each.codes >= 0) & ~noise
    return clustered
