"""A contingency table in full: read from a matrix, and shown as a frame or in a notebook."""

from collections.abc import Hashable
from html import escape
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from clustergauge.errors import InputError, MissingExtraError, check_choice
from clustergauge.inputs.labels import Labeling, Labels, as_objects, encode
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.weights import Weights, check_amounts
from clustergauge.kernels import Array


def read_counts(counts: Any, classes: Labels, clusters: Labels) -> Rows:
    if hasattr(counts, "iloc") and counts.ndim == 2:  # as from pandas.crosstab
        classes = counts.index.tolist() if classes is None else classes
        clusters = counts.columns.tolist() if clusters is None else clusters
    shape, class_of, cluster_of, amounts = _entries(counts)
    truth = _margin_names(classes, shape[0], "classes").take(class_of)
    pred = _margin_names(clusters, shape[1], "clusters").take(cluster_of)
    rows = amounts if amounts.dtype.kind == "i" else np.ceil(amounts.clip(0, 1e9)).astype(int)
    return Rows.of(pred, truth, Weights(amounts, rows))


def _entries(counts: Any) -> tuple[tuple[int, ...], Array, Array, Array]:
    """A matrix's shape, and the row, column and value of each entry that is not 0."""
    try:
        matrix = counts.tocoo() if hasattr(counts, "tocoo") else np.asarray(counts)
    except ValueError:
        raise InputError("counts must be a matrix, with rows of equal length.") from None
    if matrix.ndim != 2:
        raise InputError(
            f"counts must be a matrix, but its shape is {matrix.shape}. "
            "To count labels, use Contingency.from_labels(truth, pred)."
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


MOST_CELLS = 25_000_000  # in a data frame: 200 MB
MOST_SHOWN = 30  # classes, and clusters, in a notebook
_LIBRARIES = ("pandas", "polars", "pyarrow")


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
