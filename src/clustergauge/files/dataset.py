"""The Python interface to files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clustergauge.errors import InputError
from clustergauge.files.database import open_database
from clustergauge.files.fields import Role
from clustergauge.files.opening import open_inputs
from clustergauge.files.rows import FileWording, fetch_rows
from clustergauge.files.source import Reading
from clustergauge.inputs.ids import ABSENT
from clustergauge.inputs.labels import Labeling, Mark
from clustergauge.inputs.options import GapRule, checked_options, labels_as_given
from clustergauge.inputs.selection import rows_for_reader

_Path = str | os.PathLike[str]
_Names = str | Sequence[str]


@dataclass(frozen=True)
class Dataset:
    """Labelings and points whose rows line up.

    Attributes:
        labels: Each labeling by name, in the order asked for. `None` marks a missing label.
        points: The points, with NaN for a missing value, if they were asked for.
        features: The columns that became the points.
        ids: Each row's id, or its number from 1 where rows were matched by position.
        left_out: How many rows found no partner in the other files, by cause.
        notes: What was done in reading, such as the columns that were passed over.
    """

    labels: dict[str, NDArray[Any]]
    points: Any
    features: tuple[str, ...]
    ids: NDArray[Any]
    left_out: dict[str, int]
    notes: tuple[str, ...]


def read(
    *labelings: _Path,
    points: _Path | None = None,
    id: _Names = (),
    features: _Names = (),
    by_position: bool = False,
    format: _Names = (),
    header: _Names = (),
    encoding: _Names = (),
    sheet: _Names = (),
    missing_values: _Names | None = None,
    decimal: str | None = None,
    flatten: bool = False,
    unmatched: GapRule = "penalize",
    as_given: _Names = (),
) -> Dataset:
    """Read labelings, each named as `FILE:COLUMN`, `FILE:PATTERN` or `FILE`, and points.

    The options are those of the command, and so are the checks. `id`, `format`, `header`,
    `encoding` and `sheet` take one value for every file, or a list with one for each file:
    the labelings' in order, then the points'.

    The rows are those of the points, or else of the first labeling's file. A row that another
    labeling lacks gets the label "unmatched ID" there, which the verbs count as withheld.
    `unmatched="drop"` keeps only the rows that every file has.
    """
    named: list[tuple[Role, str]] = [("candidates", os.fspath(text)) for text in labelings]
    if points is not None:
        named.append(("points", os.fspath(points)))
    if not named:
        raise InputError('Name at least one file, as in read("result.csv:cluster").')
    rules = {"unmatched": unmatched, "missing": "penalize", "as_given": as_given}
    options = labels_as_given(checked_options(rules))
    reading = Reading(
        as_given=options["as_given"],
        id=_as_list(id),
        format=_as_list(format),
        header=_as_list(header),
        encoding=_as_list(encoding),
        sheet=_as_list(sheet),
        features=_as_list(features),
        missing_values=None if missing_values is None else _as_list(missing_values),
        decimal=decimal,
        by_position=by_position,
        flatten=flatten,
    )
    with open_database() as database:
        job = open_inputs(database, named, reading)
        rows, places = fetch_rows(job, options, counted=False)
    wording = FileWording(job, {})
    space: Any = next((space for _, space in job.points.values()), None)
    if space is None:
        absent = rows.labels.rows_marked(Mark.ABSENT)
        absent = np.zeros(len(rows), bool) if absent is None else absent
        chosen, values = rows_for_reader(rows, absent, wording), None
    else:
        (own,) = places.values()
        chosen, values = rows_for_reader(rows, own == ABSENT, wording), space.values
        if not np.array_equal(own := own[chosen.input_positions], np.arange(values.shape[0])):
            values = values[own]
    return Dataset(
        labels={str(name): _decoded(labeling) for name, labeling in chosen.candidates.items()},
        points=np.array(values) if isinstance(values, np.memmap) else values,
        features=() if space is None else tuple(space.features),
        ids=rows.inputs.ids[chosen.input_positions],
        left_out=dict(chosen.left_out),
        notes=tuple(rows.notes),
    )


def _as_list(names: _Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _decoded(labels: Labeling) -> NDArray[Any]:
    if labels.missing_rows() is not None:  # the code -1 points to the last name
        return np.append(labels.names.astype(object), np.array([None]))[labels.codes]
    labels = labels.compact()
    values: NDArray[Any] = labels.names[labels.codes]
    return values
