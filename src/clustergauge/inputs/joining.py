"""Reads the inputs of a job and joins them, by position or by id. It marks rows, and drops none."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.doubts import refuse_doubts
from clustergauge.inputs.graph import as_graph
from clustergauge.inputs.id_join import join_by_id
from clustergauge.inputs.ids import ABSENT, Keyed, columns_by_row, ids_of, index_of, without_ids
from clustergauge.inputs.interfaces import Space
from clustergauge.inputs.labels import (
    Labeling,
    Labels,
    Mark,
    column_name,
    encode,
    is_graph,
    library_of,
)
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.mixed import read_features
from clustergauge.inputs.options import AS_GIVEN, RowOptions
from clustergauge.inputs.points import Points
from clustergauge.inputs.rows import InputRows, Rows, role_of
from clustergauge.inputs.shapes import keyed, read_shapes
from clustergauge.inputs.weights import check_weights
from clustergauge.kernels import Array
from clustergauge.kernels.matrices import is_sparse


def line_up(
    candidates: Mapping[Any, Labels],
    *,
    truth: Labels = None,
    X: Any = None,
    weights: Any = None,
    options: RowOptions = AS_GIVEN,
    metric: Metric | None = None,
    threads: int | None = None,
    **groupings: Labels,
) -> Rows:
    """Every row of any input in memory, in the order of the first, whatever the inputs' shapes."""
    given: dict[str, Any] = {"truth": truth, "X": read_space(X, metric, threads)}
    given = {role: value for role, value in given.items() if value is not None}
    roles = {name: role_of(name) for name in candidates}
    given |= {roles[name]: labels for name, labels in candidates.items()}
    given |= {role: each for role, each in groupings.items() if each is not None}
    space = without_ids(given.get("X"))
    labelings = read_shapes({role: v for role, v in given.items() if role != "X"}, given.get("X"))
    read: dict[str, Any] = {
        role: _encoded(labelings[role], role, threads) if role in labelings else space
        for role in given
    }
    given |= labelings
    if weights is not None:
        given["weights"] = keyed(weights, "weights") if isinstance(weights, Mapping) else weights
        read["weights"] = check_weights(without_ids(given["weights"]))

    ids = {role: own for role, value in given.items() if (own := ids_of(value)) is not None}
    if space is not None:
        space, ids = space._match_ids(read, ids)
    inputs = InputRows(len(next(iter(read.values()))), next(iter(ids.values()), None))
    space_rows, unusable = None, {}
    if joined := join_by_id(read, ids):
        for role, value in labelings.items():
            read[role] = read[role].look_up(joined.rows[role])
            if isinstance(value, Keyed) and value.others_alone:
                read[role] = with_unlinked_alone(read[role], joined.ids)
        if weights is not None:
            own = joined.rows["weights"]
            read["weights"] = read["weights"].look_up(own)
            unusable = {"unmatched_id": own == ABSENT} if (own == ABSENT).any() else {}
        size = np.count_nonzero(next(iter(joined.rows.values())) >= 0)
        space_rows = joined.rows.get("X")
        leads = library_of(inputs.ids) == "pandas" and size == len(inputs.ids)
        has_index = any(library_of(own) == "pandas" for own in ids.values())
        inputs = InputRows(int(size), joined.ids, inputs.ids if leads else None, has_index)
    rows = Rows(
        {name: read[role] for name, role in roles.items()},
        read.get("truth"),
        read.get("weights"),
        {role: read[role] for role in groupings if role in read},
        space,
        space_rows,
        unusable=unusable,
        options=options,
        inputs=inputs,
        is_by_id=joined is not None,
    )
    refuse_doubts(rows)
    return rows


def read_space(X: Any, metric: Metric | None, threads: int | None) -> Any:
    """A `Space`, which is `Keyed` if its rows have ids. Reading it again changes nothing."""
    X = as_graph(X)
    if X is None or (isinstance(X, Keyed) and isinstance(X.values, Space)):
        return X
    if isinstance(X, Space) and not isinstance(X, Points):
        return X if X._ids is None else Keyed(X._ids, X)
    X = keyed(X, "X") if isinstance(X, Mapping) and not is_sparse(X) else X
    precomputed = metric is not None and metric.name == "precomputed"
    values = _columns_in_row_order(X) if precomputed else without_ids(X)
    points, ids = read_features(values, metric, threads), ids_of(X)
    return points if ids is None else Keyed(ids, points)


def require_points(X: Any) -> None:
    """For work on coordinates or distances, which nothing can stand in place of."""
    if X is None:
        raise InputError("X is None. It must hold the points, a row for each.", code="needs_points")
    if is_graph(X) or (isinstance(X, Space) and X._holds != "points"):
        raise InputError(
            f"This needs the points, not a {type(X).__name__}. To score a {type(X).__name__}, use "
            "assess, or rank for several clusterings.",
            code="needs_points",
        )


def with_unlinked_alone(labels: Labeling, ids: Array | None = None) -> Labeling:
    """A row that is in no link is a cluster of its own, and does not count as absent.

    Such a cluster is named after its row's id, or else numbered after the others.
    """
    if (absent := labels.rows_marked(Mark.ABSENT)) is None:
        return labels
    if ids is None:
        names = len(labels.names) + np.arange(np.count_nonzero(absent))
    else:
        names = np.fromiter(map("only {}".format, ids[absent].tolist()), object)
    marks = np.where(absent, np.uint8(Mark.UNLINKED), np.uint8(Mark.LISTED))
    return replace(labels.with_own_clusters(absent, names), marks=marks, complete=True)


def _encoded(labels: Labels, role: str, threads: int | None) -> Labeling:
    labeling = encode(labels := without_ids(labels), role, threads)
    if labeling is not labels and type(labels) is not np.ndarray:
        labeling.column = column_name(labels)
    return labeling


def _columns_in_row_order(distances: Any) -> Any:
    """A frame of distances whose rows were sorted or shuffled, with its columns following them."""
    if isinstance(distances, Keyed):
        raise InputError(
            "A dict does not say which column of distances is which row. Pass a pandas DataFrame "
            "with the ids on both axes, such as pd.DataFrame(X) for a dict of dicts."
        )
    if index_of(distances) is None or distances.shape != (len(distances),) * 2:
        return distances
    if (order := columns_by_row(distances)) is None:
        return distances
    # Columns that were never named are numbered too, so the diagonal decides.
    entries, each = distances.to_numpy(), np.arange(len(order))
    by_name, by_position = (np.count_nonzero(entries[each, at] == 0) for at in (order, each))
    return distances.iloc[:, order] if by_name > by_position else distances
