"""A contingency table in full: read from a matrix, and shown as a frame or in a notebook."""

from collections.abc import Hashable
from html import escape
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from clustergauge.errors import InputError, MissingExtraError, check_choice, did_you_mean
from clustergauge.inputs.headings import has_word, names_labels
from clustergauge.inputs.labels import Labeling, Labels, as_objects, encode, library_of
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.weights import Weights, check_amounts
from clustergauge.kernels import Array

_LIBRARIES = ("pandas", "polars", "pyarrow")
_COUNT_WORDS = "count|cnt|n|len|size|freq|frequency|num"
MOST_CELLS = 25_000_000  # in a data frame: 200 MB
MOST_SHOWN = 30  # classes, and clusters, in a notebook


def read_counts(counts: Any, classes: Labels, clusters: Labels) -> Rows:
    if classes is None:
        _refuse_list_of_counts(counts)
        _refuse_margins(counts)
    if hasattr(counts, "iloc") and counts.ndim == 2:  # as from pandas.crosstab
        classes = counts.index.tolist() if classes is None else classes
        clusters = counts.columns.tolist() if clusters is None else clusters
    shape, class_of, cluster_of, amounts = _entries(counts)
    truth = _margin_names(classes, shape[0], "classes").take(class_of)
    pred = _margin_names(clusters, shape[1], "clusters").take(cluster_of)
    return Rows.of(pred, truth, as_rows(amounts))


def _refuse_list_of_counts(counts: Any) -> None:
    """The result of a GROUP BY has a row for each cell, and its labels would pass for counts."""
    if library_of(counts) not in _LIBRARIES or len(getattr(counts, "shape", ())) != 2:
        return
    index = getattr(counts, "index", None)
    if index is not None and (index.name is not None or index.tolist() != [*range(len(index))]):
        has_cells = index.nlevels == 2 and counts.shape[1] == 1
    else:
        names = list(getattr(counts, "column_names", None) or counts.columns)
        is_named = any(names_labels(str(n)) or has_word(str(n), _COUNT_WORDS) for n in names)
        keys = [tuple(row[:2]) for row in np.asarray(counts).tolist()] if len(names) == 3 else []
        repeats = [len(set(side)) < len(keys) for side in zip(*keys, strict=True)]
        has_keys = len(set(keys)) == len(keys) > 3 and all(repeats) and isinstance(names[0], str)
        has_cells = (is_named and not all(map(_has_digit, names))) or has_keys
    if has_cells:
        raise InputError(
            "This frame seems to list labels beside their counts, and so to be no matrix. If so, "
            'pass Contingency.from_frame(frame, "truth", "pred", counts="count") with the names '
            "of its columns. If every entry is a count, name its rows with classes=.",
            code="counts_as_matrix",
        )


def _has_digit(name: Hashable) -> bool:
    return any(map(str.isdigit, str(name)))


def _refuse_margins(counts: Any) -> None:
    if not (hasattr(counts, "iloc") or isinstance(counts, np.ndarray)) or counts.ndim != 2:
        return
    if (matrix := np.asarray(counts)).dtype.kind not in "iuf" or not matrix.any():
        return
    are_sums = [np.allclose(each[:-1].sum(axis=0), each[-1]) for each in (matrix, matrix.T)]
    ends = [axis[-1] for axis in getattr(counts, "axes", ())]
    is_named = (
        a and has_word(str(n), "all|total|sum|margin") for a, n in zip(are_sums, ends, strict=False)
    )
    if any(is_named) or (all(are_sums) and min(matrix.shape) > 2):
        raise InputError(
            "The last row or column of the counts holds the totals of the others. Leave such "
            "margins out. If it is a class or a cluster, name the rows with classes=.",
            code="margins_as_counts",
        )


def count_in_frame(frame: Any, truth: str, pred: str, counts: str | None) -> tuple[Any, Any, Array]:
    """Each pair of labels that occurs, and its count. Only those leave the frame's own engine."""
    import narwhals as nw

    try:
        lazy = nw.from_native(frame).lazy()
    except (TypeError, AttributeError):
        raise InputError(
            "from_frame takes a data frame or a table of pandas, Polars, PyArrow, DuckDB, Dask, "
            f"PySpark or Ibis, not a {type(frame).__name__}."
        ) from None
    schema = lazy.collect_schema()
    known = schema.names()
    columns = {"truth": truth, "pred": pred} | ({} if counts is None else {"amount": counts})
    for name in (name for name in columns.values() if name not in known):
        names = list(map(str, known))
        raise InputError(
            f"The frame has no column {name!r}.{did_you_mean(str(name), names)} "
            f"Its columns: {', '.join(names[:30])}."
        )
    lazy = lazy.select(nw.nth(known.index(name)).alias(role) for role, name in columns.items())
    totals = {"total": nw.len()}
    if counts is not None:  # a sum would pass over a gap, or hide a negative count
        if not lazy.collect_schema()["amount"].is_numeric():
            raise InputError(f"The column {counts!r} must hold counts, which are numbers.")
        lazy = lazy.with_columns(nw.col("amount").fill_null(-1).cast(nw.Float64))
        totals = {"total": nw.col("amount").sum(), "least": nw.col("amount").min()}
    cells = lazy.group_by("truth", "pred").agg(**totals).collect()
    if counts is not None and not (cells["least"].to_numpy() >= 0).all():
        raise InputError(f"The column {counts!r} has a count that is missing or negative.")
    if counts is None and (cells["total"].to_numpy() == 1).all():
        others = (name for name in known if name not in (truth, pred) and schema[name].is_numeric())
        if unused := [name for name in others if has_word(str(name), _COUNT_WORDS)]:
            raise InputError(
                "Each pair of labels occurs once, so the frame seems to be counted already. If so, "
                f"pass counts={unused[0]!r}. Otherwise pass only the two columns of labels.",
                code="unused_number",
            )
    return cells["truth"].to_native(), cells["pred"].to_native(), cells["total"].to_numpy()


def as_rows(amounts: Array) -> Weights:
    """Counts as weights. A fractional count is rounded up to give its number of rows."""
    rows = amounts if amounts.dtype.kind == "i" else np.ceil(amounts.clip(0, 1e9)).astype(int)
    return Weights(amounts, rows)


def _entries(counts: Any) -> tuple[tuple[int, ...], Array, Array, Array]:
    """A matrix's shape, and the row, column and value of each entry that is not 0."""
    try:
        matrix = counts.tocoo() if hasattr(counts, "tocoo") else np.asarray(counts)
    except ValueError:
        raise InputError("counts must be a matrix, with rows of equal length.") from None
    if matrix.ndim != 2:
        raise InputError(
            f"counts must be a matrix, but its shape is {matrix.shape}. "
            "To count labels, use Contingency.from_labels(truth, pred). For a list of counts, "
            "use Contingency.from_frame with counts=."
        )
    if isinstance(matrix, np.ndarray):
        values = check_amounts(matrix.ravel(), "counts")
        filled = np.flatnonzero(values)
        return matrix.shape, *np.divmod(filled, matrix.shape[1]), values[filled]
    values = check_amounts(matrix.data, "counts")
    filled = np.flatnonzero(values)
    return matrix.shape, matrix.row[filled], matrix.col[filled], values[filled]


def _margin_names(names: Labels, length: int, role: str) -> Labeling:
    labeling = encode(np.arange(length) if names is None else names, role)
    if labeling.missing_rows() is not None or not (
        len(labeling) == len(np.unique(labeling.codes)) == length
    ):
        raise InputError(f"{role} must be {length:,} different labels, to match the counts.")
    return labeling


class Margin(NamedTuple):
    """The classes or the clusters."""

    column: Hashable  # the name of the column that they came in, or None
    labels: Array
    sizes: Array


def as_frame(counts: Any, classes: Margin, clusters: Margin, backend: str | None) -> Any:
    """`counts` is a sparse matrix."""
    import narwhals as nw

    library: Any = backend or next(filter(find_spec, _LIBRARIES), "pandas")
    check_choice("backend", library, _LIBRARIES)
    if not find_spec(library):
        raise MissingExtraError(f"to_frame needs {library}. Install it with: pip install {library}")
    rows, columns = counts.shape
    if rows * columns > MOST_CELLS:
        raise InputError(
            f"{rows:,} classes × {columns:,} clusters are too many for a data frame, which may "
            f"have {MOST_CELLS:,} cells. Use to_sparse(), with the labels in classes and clusters."
        )
    down, across = _in_order(classes.labels), _in_order(clusters.labels)
    dense = counts[down][:, across].toarray()
    index, heads = list(as_objects(classes.labels[down])), list(as_objects(clusters.labels[across]))
    if library == "pandas":
        import pandas as pd

        return pd.DataFrame(
            dense,
            pd.Index(index, name=classes.column, tupleize_cols=False),
            pd.Index(heads, name=clusters.column, tupleize_cols=False),
        )
    corner, names = "class" if classes.column is None else str(classes.column), _as_text(heads)
    while corner in names:
        corner += "_"
    first = index if len(set(map(type, index))) < 2 else _as_text(index)
    by_name = {corner: first, **dict(zip(names, dense.T, strict=True))}
    return nw.from_dict(by_name, backend=library).to_native()


def as_html(counts: Any, classes: Margin, clusters: Margin, caption: str) -> str:
    """Of many classes, the largest are shown, with the clusters that hold most of their rows."""
    down = _largest(classes.sizes, classes.labels)
    across = _largest(counts[down].sum(axis=0), clusters.labels)
    corner = " \\ ".join(
        _cell(default if side.column is None else str(side.column))
        for side, default in ((classes, "class"), (clusters, "cluster"))
    )
    heads, names = (
        map(_cell, _as_text(list(as_objects(labels))))
        for labels in (clusters.labels[across], classes.labels[down])
    )
    top = "".join(f'<th scope="col">{name}</th>' for name in (corner, *heads))
    body = "\n".join(
        f'<tr><th scope="row">{name}</th>{"".join(map(_count, row))}</tr>'
        for name, row in zip(names, counts[down][:, across].toarray().tolist(), strict=True)
    )
    remark = ""
    if (len(down), len(across)) != counts.shape:
        remark = (
            f"<p>Shown: {len(down)} of {counts.shape[0]:,} classes and {len(across)} of "
            f"{counts.shape[1]:,} clusters: the largest classes, and the clusters that hold most "
            "of their rows. to_frame() and to_sparse() give them all.</p>"
        )
    # These classes keep a notebook from reading a label such as $x_1$ as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p>{caption}</p>\n<table><thead><tr>{top}'
        f"</tr></thead>\n<tbody>\n{body}\n</tbody></table>{remark}</div>"
    )


def _in_order(labels: Array) -> Array:
    """Sorted, unless the labels are of types that have no order among them."""
    try:
        return np.argsort(labels, kind="stable")
    except TypeError:
        return np.arange(len(labels))


def _largest(sizes: Array, labels: Array) -> Array:
    kept = np.sort(np.argsort(-sizes, kind="stable")[:MOST_SHOWN])
    return kept[_in_order(labels[kept])]


def _as_text(labels: list[Any]) -> list[str]:
    """Text in which 1 and "1" still differ."""
    return list(map(str if len(set(map(str, labels))) == len(labels) else repr, labels))


def _cell(text: str) -> str:
    return escape(text if text.isprintable() else repr(text))


def _count(count: float) -> str:
    return f"<td>{count:,}</td>" if isinstance(count, int) else f"<td>{count:,.6g}</td>"
