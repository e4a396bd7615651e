"""Refuses labels and points that could be scored, but that look like something else."""

from collections.abc import Collection, Iterator
from numbers import Real
from typing import Any

import numpy as np

from clustergauge.errors import InputError, doubt
from clustergauge.inputs import headings
from clustergauge.inputs.arrays import spelled_number
from clustergauge.inputs.distance_matrix import relates_rows
from clustergauge.inputs.labels import Labeling
from clustergauge.inputs.pairs import refuse_two_tables_as_one
from clustergauge.inputs.points import Points
from clustergauge.inputs.rows import Rows, role_of
from clustergauge.kernels import Array
from clustergauge.kernels.matrices import is_sparse, spaced_rows
from clustergauge.messages import Either, Option

_NAMES_EXAMINED = 32
_FEWEST_MEASUREMENTS, _MANY_MEASUREMENTS = 4, 20
_FEWEST_ROWS = 20  # with fewer, whole numbers show no pattern
_MOST_CODES = 100


def refuse_doubts(rows: Rows) -> None:
    settled = rows.options["as_given"]
    sides = {"truth": rows.truth, **rows.groupings}
    sides |= {role_of(name): labels for name, labels in rows.candidates.items()}
    labelings = {role: each for role, each in sides.items() if each is not None}
    for role, labels in labelings.items():
        if "labels" not in settled and labels.names.dtype.kind in "fOU" and labels.origin is None:
            _check_labels(labels, rows.n, role)
    # Only if every input is a list of pairs: labels or points show that there is one table.
    if rows.space is None and all(each.origin for each in labelings.values()):
        listed = [each.shape_given._unsourced_matches for each in labelings.values()]
        for matches in listed if all(listed) else ():
            refuse_two_tables_as_one(*matches)
    points = rows.space
    if "features" not in settled and isinstance(points, Points) and not points.precomputed:
        _check_points(points)
        if not rows.features:  # the reader of files checks its own columns
            _check_columns(points, labelings.values())


def _check_labels(labels: Labeling, rows: int, role: str) -> None:
    count, subject = len(labels.names), role if labels.column is None else f'"{labels.column}"'
    refuse_numbers_and_their_texts(labels.names, subject)
    if not (2 * count > rows or count > _MANY_MEASUREMENTS):
        return
    some = labels.names[:: -(-count // _NAMES_EXAMINED)].tolist()
    if count >= _FEWEST_MEASUREMENTS and 2 * sum(map(_is_fraction, some)) > len(some):
        raise doubt(
            "measurements_as_labels",
            f"The labels of {subject} look like measurements: {count:,} different numbers, most "
            "with a fraction. ",
            Either(
                "Pass the clusters instead, or for two measurements use continuous_mi.",
                "Name the column of clusters instead.",
            ),
            " If each number names a cluster",
            as_given="labels",
        )
    if 1 < count == rows and all(isinstance(name, tuple | range | frozenset) for name in some):
        raise doubt(
            "collections_as_labels",
            f"Each entry of {role} is a different {type(some[0]).__name__}. For matched pairs of "
            "ids, pass Links(*zip(*pairs)). For groups of ids, pass Groups(...). For pairs of an "
            "id and its label, pass dict(...). If each is the label of one row",
            as_given="labels",
        )


def refuse_numbers_and_their_texts(names: Array, subject: str) -> None:
    if names.dtype != object or len(kinds := set(map(type, names))) < 2:
        return
    if not any(issubclass(kind, Real) for kind in kinds):
        return
    numbers = {name for name in names if isinstance(name, Real)}
    for text in (name for name in names if isinstance(name, str)):
        if (number := spelled_number(text)) is not None and float(number) in numbers:
            raise doubt(
                "respelled_labels",
                f"The labels of {subject} include both the number {text} and the text '{text}'. "
                "If they are one label, give all the labels one type. If they differ",
                as_given="labels",
            )


def _is_fraction(name: Any) -> bool:
    try:
        return float(name) % 1 > 0
    except (TypeError, ValueError, OverflowError):
        return False


def _check_points(points: Points) -> None:
    if points.categorical is None and relates_rows(points.values):
        raise doubt(
            "distances_as_features",
            Either("X", "The table of points"),
            " has a column for each row, and looks like distances or the weights of a graph. For "
            "distances between all rows, pass ",
            Option("metric", "precomputed"),
            Either(
                ". For weights or similarities, pass Graph(X), and for the distances to near "
                "neighbours, Neighbors(X).",
                ". For weights or similarities, name the file with --graph.",
            ),
            " If its columns are features",
            as_given="features",
        )
    if points.numbers_as_text is not None:
        raise doubt(
            "numbers_as_text",
            f"{points.title_of(points.numbers_as_text)} holds numbers written as text. If they are "
            "amounts, convert them to numbers. If they are codes",
            as_given="features",
        )
    if points.rounded_column is not None:
        raise doubt(
            "rounded_integers",
            f"{points.title_of(points.rounded_column)} holds integers that span more than 2**53, "
            "so floats would blur the small gaps between them. If they are ids, leave them out. If "
            "those gaps do not matter",
            as_given="features",
        )


def _check_columns(points: Points, labelings: Collection[Labeling]) -> None:
    """A data frame often still holds its ids, or the labels that were added to it."""
    for name, column in whole_columns(points.values, points.names or ()):
        is_named = headings.names_labels(name) or headings.hints_at_labels(name)
        if points.categorical is None:  # among categories, a "type" or "category" is a feature
            is_named |= headings.hints_at_codes(name) and not name.isdigit()
        # Labels that were worked out from a feature, such as bands of age, keep its name.
        counts = (len(each.names) for each in labelings if each.column == name)
        is_copy = any(len(np.unique(column)) <= count for count in counts)
        if is_copy or (is_named and are_codes(column)):
            raise _doubtful_feature(name, "labels")
        if points.categorical is not None:  # it may hold the codes of text, or dates
            is_ids = headings.names_ids(name) and are_distinct(column)
        else:
            is_ids = may_be_ids(name, column)
        if is_ids:
            raise _doubtful_feature(name, "ids")


def may_be_ids(name: str, column: Array) -> bool:
    if headings.names_only_ids(name) or headings.hints_at_ids(name):
        return bool(column.min() < column.max())
    is_axis = name in ("x", "y", "z", "t")
    return are_distinct(column) if headings.names_ids(name) else not is_axis and are_serial(column)


def _doubtful_feature(name: str, what: str) -> InputError:
    return doubt(
        "doubtful_feature",
        f'The column "{name}" of X looks like {what}. Leave it out of X. If it is a feature',
        as_given="features",
    )


def whole_columns(values: Any, names: Collection[str]) -> Iterator[tuple[str, Array]]:
    """Each column of whole numbers without its gaps, if there are other columns and enough rows."""
    if is_sparse(values) or len(values) < _FEWEST_ROWS or not 1 < len(names) == values.shape[1]:
        return
    values = values.astype(np.float64) if values.dtype == object else values
    may_be_whole = ~(values[spaced_rows(len(values), 64)] % 1 > 0).any(axis=0)
    for index, name in enumerate(names):
        if may_be_whole[index]:
            column = values[:, index][~np.isnan(values[:, index])]
            if len(column) and not (column % 1).any():
                yield name, column


def are_distinct(column: Array) -> bool:
    return all(len(np.unique(part)) == len(part) for part in (column[:256], column))


def are_serial(column: Array) -> bool:
    """Whether whole numbers count the rows in some order, with few gaps."""
    return float(column.max()) - float(column.min()) < 2 * len(column) and are_distinct(column)


def are_codes(column: Array) -> bool:
    """Whether whole numbers run from -1, 0 or 1 without a gap, as those of clusters do."""
    low, high = column.min(), column.max()
    if not (-1 <= low <= 1 and low < high <= min(_MOST_CODES, len(column) / 2)):
        return False
    return len(np.unique(column[column > 0])) == int(high)


def follows_features(codes: Array, features: Array) -> bool:
    """Whether a row's nearest neighbour nearly always has its code, as under a clustering."""
    rows = np.flatnonzero(~np.isnan(features).any(axis=1) & ~np.isnan(codes))
    if len(rows) < _FEWEST_ROWS or not features.shape[1]:
        return False
    codes, sample = codes[rows], features[rows] - features[rows].mean(axis=0)
    chance = ((np.unique(codes, return_counts=True)[1] / len(rows)) ** 2).sum()
    for points in (sample, sample / np.where(sample.any(axis=0), sample.std(axis=0), 1)):
        squares = (points**2).sum(axis=1) - 2 * points @ points.T
        np.fill_diagonal(squares, np.inf)
        if (codes[squares.argmin(axis=1)] == codes).mean() > chance + 0.7 * (1 - chance):
            return True
    return False
