"""Which labels are noise: those that an option names, or else the usual negative numbers."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from numbers import Real

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.arrays import spelled_number
from clustergauge.inputs.groups import Overlapping, RowIn
from clustergauge.inputs.labels import Labeling, as_objects, position_of, positions_of, union
from clustergauge.inputs.options import RowOptions
from clustergauge.inputs.rows import Rows
from clustergauge.kernels import Array
from clustergauge.messages import Note, Option

OUTLIER_LABELS = (-1, -2, -3)  # scikit-learn's noise, and HDBSCAN's for infinite and missing values


def noise_codes(labels: Labeling, rows: Rows) -> Array:
    """The codes that are noise. Pass all of a candidate's labels, before any row is left out."""
    options = rows.options
    has_none = rows.space_is_candidate or not _may_have_noise(labels)
    if has_none or options["noise_as"] == "cluster":
        return np.zeros(0, int)
    if options["noise"] is None:
        return _outlier_codes(labels)
    _refuse_shared_noise(labels, options["noise"], "noise")
    if not len(named := positions_of(labels.names, options["noise"])):
        named = _outlier_codes_named(labels, options["noise"])  # as when -1 is held as text
    return named if labels.origin is None else np.union1d(named, _codes_of_shape(labels))


def with_noise_settled(labels: Labeling) -> Labeling:
    """Fixes the noise codes before a cut into parts. In a part, -1 and 1 could pass for signs."""
    return replace(labels, outliers=_negative_codes(labels))


def _may_have_noise(labels: Labeling) -> bool:
    return labels.origin is None or labels.origin.shape._may_have_noise


def noise_codes_of_reference(rows: Rows) -> Array:
    """A -1 in the reference is noise too if `noise` names it. If nothing does, it is a doubt."""
    truth, options = rows.truth, rows.options
    if truth is not None and options["truth_noise"] is not None:
        _refuse_shared_noise(truth, options["truth_noise"], "truth_noise")
    is_settled = options["truth_noise"] is not None or options["noise_as"] == "cluster"
    if truth is None or not _may_have_noise(truth) or is_settled:
        return np.zeros(0, int)
    if options["noise"] is not None:
        return _outlier_codes_named(truth, options["noise"])
    if not len(codes := _outlier_codes(truth)):
        return codes
    label = as_objects(truth.names[codes])[_as_numbers(truth.names[codes]).argmax()]
    raise InputError(
        f"The reference has the label {label}, which could mean three things. If those rows are "
        "unlabelled, pass ",
        Option("truth_noise", label),
        ". If they are noise, as in the clustering, pass ",
        Option("noise", label),
        ". If they are a class like any other, pass ",
        Option("noise_as", "cluster"),
        ".",
        code="reference_noise",
    )


def rows_of_truth_noise(truth: Labeling, options: RowOptions) -> Array | None:
    return None if options["truth_noise"] is None else truth.rows_named(options["truth_noise"])


def _outlier_codes_named(labels: Labeling, noise: Hashable) -> Array:
    codes = _outlier_codes(labels)
    named: Array = codes[_as_numbers(labels.names[codes]) == _as_number(noise)]
    return named


def _outlier_codes(labels: Labeling) -> Array:
    """The codes that are noise though no option names them."""
    if isinstance(labels.shape_given, Overlapping):
        return np.zeros(0, int)
    codes = _negative_codes(labels) if labels.outliers is None else labels.outliers
    return codes if labels.origin is None else np.union1d(codes, _codes_of_shape(labels))


def _codes_of_shape(labels: Labeling) -> Array:
    return np.array(() if labels.origin is None else labels.origin.shape._noise_codes, int)


def _negative_codes(labels: Labeling) -> Array:
    """The codes of -1, -2 and -3, if all other labels are whole numbers from 0, and not just 1."""
    names, nothing = labels.names, np.zeros(0, int)
    if names.dtype.kind == "i" and names.min(initial=0) >= 0:
        return nothing
    if len(labels) and labels.codes[0] >= 0 and _is_word(names[labels.codes[0]]):
        return nothing  # which spares reading every name
    numbers = _as_numbers(names)
    if not (is_outlier := np.isin(numbers, OUTLIER_LABELS)).any():
        return nothing
    used = np.zeros(len(names) + 1, bool)
    used[labels.codes] = True
    used[labels.unmatched_codes()] = used[positions_of(names, RowIn.NO_GROUP)] = False
    others, outliers = numbers[used[:-1] & ~is_outlier], np.flatnonzero(used[:-1] & is_outlier)
    are_whole = (np.isfinite(others) & (others >= 0) & (others == np.floor(others))).all()
    are_signs = len(others) and (others == 1).all() and (numbers[outliers] == -1).all()
    return outliers if are_whole and not are_signs else nothing


def _as_numbers(names: Array) -> Array:
    """Each name as a float, or NaN. Text is parsed only if some name spells -1, -2 or -3."""
    if names.dtype.kind in "if":
        return names.astype(np.float64)
    if names.dtype.kind not in "OU":
        return np.full(len(names), np.nan)
    # Reading every name is slow, and of no use unless one is negative.
    signed = [name for name in names.tolist() if _may_be_negative(name)]
    if not any(_as_number(name) in OUTLIER_LABELS for name in signed):
        return np.full(len(names), np.nan)
    return np.fromiter(map(_as_number, names.tolist()), np.float64, len(names))


def _is_word(name: Hashable) -> bool:
    return type(name) in (str, np.str_) and math.isnan(_as_number(name))


def _may_be_negative(name: Hashable) -> bool:
    return name.startswith(("-", "−")) if isinstance(name, str) else name in OUTLIER_LABELS


def _as_number(name: Hashable) -> float:
    number = spelled_number(name) if isinstance(name, str) else name
    number = number.item() if isinstance(number, np.number) else number  # float32 cannot hold 1e300
    is_number = isinstance(number, Real | Decimal) and abs(number) < 1e300
    return float(number) if is_number else math.nan  # type: ignore[arg-type]


def _refuse_shared_noise(labels: Labeling, noise: Hashable, option: str) -> None:
    """A row cannot be noise and also a member of a group."""
    shape, group = labels.shape_given, position_of(labels.names, noise)
    if isinstance(shape, Overlapping) and group is not None and shape.members[:, [group]].nnz:
        raise InputError(
            Option(option, noise),
            " names a group that shares rows with others. Take those rows out of that group.",
            code="noise_in_groups",
        )


def possible_noise_labels(options: RowOptions) -> Sequence[Hashable]:
    """The labels whose rows may become singletons, for a reader that has not seen them all yet."""
    if options["noise_as"] in ("drop", "cluster"):
        return ()
    return OUTLIER_LABELS if options["noise"] is None else (options["noise"],)


def possible_noise_rows(labels: Labeling, options: RowOptions) -> Array | None:
    """A mask of the rows with one of the `possible_noise_labels`, however it is written."""
    possible = possible_noise_labels(options)
    alike = np.flatnonzero(np.isin(_as_numbers(labels.names), [*map(_as_number, possible)]))
    return union(labels.rows_coded(alike), *map(labels.rows_named, possible))


def unused_label_notes(rows: Rows) -> Iterator[Note]:
    """A note for each noise label that an option names and no row has."""
    noise, ignored = rows.options["noise"], rows.options["truth_noise"]
    sides = [each for each in (*rows.candidates.values(), rows.truth) if each is not None]

    def has_noise(labels: Labeling) -> bool:
        is_named = labels.rows_named(noise) is not None
        return is_named or bool(len(_outlier_codes_named(labels, noise)))

    if noise is not None and not any(map(has_noise, filter(_may_have_noise, sides))):
        yield Note("unused_noise_label", f"No row has the noise label {noise!r}.")
    if ignored is not None and rows.truth is not None and rows.truth.rows_named(ignored) is None:
        yield Note("unused_noise_label", f"No row has the reference's noise label {ignored!r}.")
