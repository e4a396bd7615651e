"""The contingency table of two labelings, and the counting of a task's rows into one."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import replace
from os import PathLike
from typing import Any, NamedTuple, Unpack

import numpy as np

from clustergauge.backends.reading import read_task
from clustergauge.errors import InputError, UndefinedMeasureError
from clustergauge.inputs.doubts import refuse_doubts
from clustergauge.inputs.gaps import GapWording, refuse_gaps
from clustergauge.inputs.interfaces import Joined
from clustergauge.inputs.labels import Labeling, Labels, as_objects, encode
from clustergauge.inputs.options import (
    AS_GIVEN,
    OF_REFERENCE,
    RowOptions,
    row_options,
    without_noise,
)
from clustergauge.inputs.rows import NOTHING_WITHHELD, Rows, concatenate
from clustergauge.inputs.selection import can_count_first, labelled_part, select
from clustergauge.inputs.task import Task, require_clustered
from clustergauge.inputs.weights import Weights, check_amounts, count_rows
from clustergauge.kernels import Array, sizes
from clustergauge.kernels.counting.cells import close_gaps, count_cells, count_small
from clustergauge.measures.labels.crosstab import (
    Margin,
    as_frame,
    as_html,
    as_rows,
    count_in_frame,
    read_counts,
)
from clustergauge.measures.summary import ScoredRows

_WITHHELD = "(withheld)"


class PairCounts(NamedTuple):
    """How two labelings treat the n (n - 1) / 2 pairs of rows."""

    tp: int
    """Pairs that are together in both."""
    fp: int
    """Pairs that are together only in the prediction."""
    fn: int
    """Pairs that are together only in the reference."""
    tn: int
    """Pairs that are apart in both."""

    @property
    def same_class(self) -> int:
        return self.tp + self.fn

    @property
    def same_cluster(self) -> int:
        return self.tp + self.fp

    @property
    def total(self) -> int:
        return self.tp + self.fp + self.fn + self.tn


class Cells(NamedTuple):
    """The cells that are not empty, in order of class and then cluster."""

    class_of: Array
    cluster_of: Array
    counts: Array  # total weight: int64 if whole, else float64
    rows: Array  # the number of rows, which is `counts` unless they have weights


class _GapsInCells(GapWording):
    def blank(self, rows: Rows, role: str, mask: Array) -> str:
        column = (rows.reference if role == "truth" else rows.labels).column
        return f"The column {column!r} is missing in {count_rows(rows.weights, mask):,} rows."


class Contingency(Joined):
    """How many rows each reference class shares with each predicted cluster.

    A table is sparse and immutable, and stands in for the two labelings in every external
    measure. Tables of separate rows add up, matched by label value: `first + second`.

    Args:
        counts: A dense or sparse matrix, with classes down and clusters across.
            Empty rows and columns are no classes or clusters, and are not kept.
        classes: The name of each matrix row; by default, its position.
        clusters: The name of each matrix column; by default, its position.
    """

    _columns: tuple[Hashable, Hashable] = None, None  # the names of truth and pred, if known
    _withheld = NOTHING_WITHHELD
    _singletons = 0  # so many of the last clusters are withheld rows
    _lone_classes = 0  # and so many of the last classes, where the reference has noise too

    def __init__(self, counts: Any, *, classes: Labels = None, clusters: Labels = None) -> None:
        self._count(read_counts(counts, classes, clusters), None)
        if hasattr(counts, "iloc"):  # as from pandas.crosstab
            self._columns = counts.index.name, counts.columns.name

    @classmethod
    @row_options(without=("noise", "noise_as", *OF_REFERENCE))
    def from_labels(
        cls,
        truth: Labels,
        pred: Labels,
        *,
        weights: Any = None,
        threads: int | None = None,
        **rules: Unpack[RowOptions],
    ) -> "Contingency":
        """Count two labelings of the same rows. Noise is dealt with when the table is scored."""
        options = without_noise(rules)
        task = read_task("reference", truth, pred, options, weights=weights, threads=threads)
        task.require_partitions()
        return cls._of(select(task.rows, "reference"), threads)

    @classmethod
    @row_options(without=("noise", "noise_as", "unmatched", *OF_REFERENCE))
    def from_frame(
        cls,
        frame: Any,
        truth: str,
        pred: str,
        *,
        counts: str | None = None,
        **rules: Unpack[RowOptions],
    ) -> "Contingency":
        """Count two columns of a data frame where it lives, with one group-by.

        Args:
            frame: A frame or a table of pandas, Polars, PyArrow, DuckDB, Dask, PySpark or Ibis.
                It may be lazy: only the counts are fetched.
            truth: The name of the column of reference labels.
            pred: The name of the column of predicted labels.
            counts: The column that says how many rows each stands for, if the frame is grouped.
        """
        classes, clusters, amounts = count_in_frame(frame, truth, pred, counts)
        rows = Rows.of(encode(clusters, "pred"), encode(classes, "truth"))
        rows.reference.column, rows.labels.column = truth, pred
        rows.weights, rows.options = as_rows(check_amounts(amounts, "counts")), without_noise(rules)
        refuse_gaps(rows, _GapsInCells())
        refuse_doubts(rows)
        return cls._of(require_clustered(select(rows, "reference")), None)

    @classmethod
    def merge(cls, tables: Iterable["Contingency"]) -> "Contingency":
        """The sum of many tables, in time linear in their cells. Takes a generator too."""
        held: list[Contingency] = []
        waiting_cells = 0
        for table in tables:
            if not isinstance(table, Contingency):
                raise InputError(f"merge takes Contingency tables, not {type(table).__name__}.")
            held.append(table)
            waiting_cells += len(table._cells.counts) + 100
            # Adding up only when the backlog outgrows the sum bounds both memory and time.
            if waiting_cells > max(2 * len(held[0]._cells.counts), 1 << 20):
                held, waiting_cells = [cls._sum(held)], 0
        if not held:
            raise InputError("merge needs at least one table.")
        return cls._sum(held)

    def __add__(self, other: "Contingency") -> "Contingency":
        return self._sum([self, other]) if isinstance(other, Contingency) else NotImplemented

    def __radd__(self, other: int) -> "Contingency":
        return self if other == 0 else NotImplemented  # lets sum() start

    @property
    def classes(self) -> Array:
        """The reference labels, one for each row of the table."""
        return _read_only(self._classes)

    @property
    def clusters(self) -> Array:
        """The predicted labels, one for each column of the table."""
        return _read_only(self._clusters)

    @property
    def class_sizes(self) -> Array:
        """The table's row sums."""
        return _read_only(self._class_sizes)

    @property
    def cluster_sizes(self) -> Array:
        """The table's column sums."""
        return _read_only(self._cluster_sizes)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of classes and of clusters."""
        return len(self._classes), len(self._clusters)

    @property
    def n(self) -> int:
        """The number of rows counted."""
        return int(self._cells.rows.sum())

    @property
    def total(self) -> float:
        """The sum of the table: `n`, or the rows' total weight. An `int` if it is whole."""
        if "total" not in self._shared:
            self._shared["total"] = self._class_sizes.sum().item()
        return self._shared["total"]  # type: ignore[no-any-return]

    @property
    def left_out(self) -> dict[str, int]:
        """The number of rows that were not counted, by reason."""
        return dict(self._left_out)

    @property
    def pairs(self) -> PairCounts:
        """The four pair counts, as Python integers."""
        if "pairs" not in self._shared:
            if not self._whole:
                raise UndefinedMeasureError("Pairs cannot be counted with fractional weights.")
            n = int(self.total)
            both = _pairs_within(self._cells.counts, n)
            same_class = _pairs_within(self._class_sizes, n)
            same_cluster = _pairs_within(self._cluster_sizes, n)
            apart = n * (n - 1) // 2 - same_class - same_cluster + both
            self._shared["pairs"] = PairCounts(both, same_cluster - both, same_class - both, apart)
        return self._shared["pairs"]  # type: ignore[no-any-return]

    def to_numpy(self) -> Array:
        """The counts as a dense matrix. With many clusters, prefer `to_sparse`."""
        matrix = np.zeros(self.shape, self._cells.counts.dtype)
        matrix[self._cells.class_of, self._cells.cluster_of] = self._cells.counts
        return matrix

    def to_sparse(self) -> Any:
        """The counts as a SciPy CSR array."""
        from scipy.sparse import csr_array

        cells = self._cells
        return csr_array((cells.counts, (cells.class_of, cells.cluster_of)), self.shape, copy=True)

    def to_frame(self, *, backend: str | None = None) -> Any:
        """The counts with their labels, sorted: classes as rows, and clusters as columns.

        In pandas, it is laid out like `pandas.crosstab`. Polars and PyArrow have no index, so
        their first column holds the classes. A table of over 25 million cells is refused.

        Args:
            backend: "pandas", "polars" or "pyarrow"; by default, the first that is installed.
        """
        return as_frame(self.to_sparse(), *self._margins, backend)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the table as Parquet, with its label types, to be loaded or merged later."""
        from clustergauge.measures.labels.storage import save_table

        save_table(self._as_rows(), path)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Contingency":
        """Read a table that `save` wrote."""
        from clustergauge.measures.labels.storage import load_table

        return cls._of(load_table(path), None)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Contingency):
            return NotImplemented
        return self._by_label() == other._by_label()

    def __hash__(self) -> int:
        return hash(frozenset(self._by_label().items()))

    def __repr__(self) -> str:
        title = self._title
        if not 0 < max(self.shape) <= 12:
            return title
        return (
            f"{title}\nclasses:  {self._classes.tolist()}\nclusters: {self._clusters.tolist()}\n"
            f"{self.to_numpy()}"
        )

    def _repr_html_(self) -> str:
        return as_html(self.to_sparse(), *self._margins, self._title)

    # The rest is for this package alone.

    @property
    def _title(self) -> str:
        classes, clusters = self.shape
        return f"Contingency: {self.n:,} rows, {classes:,} classes × {clusters:,} clusters"

    @property
    def _margins(self) -> tuple[Margin, Margin]:
        return (
            Margin(self._columns[0], self._classes, self._class_sizes),
            Margin(self._columns[1], self._clusters, self._cluster_sizes),
        )

    @property
    def _made(self) -> int:
        """The number of clusters that the candidate made. Withheld rows come after them."""
        return len(self._clusters) - self._singletons

    @property
    def _whole(self) -> bool:
        return self._cells.counts.dtype.kind == "i"

    @property
    def _identical(self) -> bool:
        """Whether the two labelings are the same partition."""
        return len(self._cells.counts) == len(self._classes) == len(self._clusters)

    @property
    def _scored(self) -> ScoredRows:
        return ScoredRows(
            n=self.n,
            total=self.total,
            clusters=self._clusters,
            sizes=self._cluster_sizes,
            left_out=self.left_out,
            singletons=self._singletons,
            withheld=self._withheld,
            classes=self.shape[0],
            identical=self._identical,
        )

    @classmethod
    def _of(cls, chosen: Rows, threads: int | None) -> "Contingency":
        table = cls.__new__(cls)
        table._count(chosen, threads)
        return table

    @classmethod
    def _of_small(cls, truth: Any, pred: Any, threads: int | None = None) -> "Contingency | None":
        """A shortcut for short arrays of close integers, which need no check. None for all else."""
        if not (
            type(truth) is type(pred) is np.ndarray
            and truth.dtype.kind == pred.dtype.kind == "i"
            and truth.ndim == pred.ndim == 1
            and 0 < len(truth) == len(pred) < sizes.SHORTCUT_ROWS
        ):
            return None
        found = count_small(truth.astype(np.int64, copy=False), pred.astype(np.int64, copy=False))
        if found is None:
            return None
        table = cls.__new__(cls)
        classes, table._class_sizes, clusters, table._cluster_sizes, down, across, counts = found
        table._classes = classes.astype(truth.dtype, copy=False)
        table._clusters = clusters.astype(pred.dtype, copy=False)
        table._cells, table._shared = Cells(down, across, counts, counts), {"total": len(truth)}
        table._left_out, table._threads = {}, threads
        return table

    def _count(self, chosen: Rows, threads: int | None) -> None:
        truth, pred, weights = chosen.reference, chosen.labels, chosen.weights
        amounts = [None] if weights is None else [weights.values, weights.rows]
        shape = len(truth.names), len(pred.names)
        class_of, cluster_of, sums = count_cells(truth.codes, pred.codes, shape, amounts, threads)
        classes, self._class_sizes = close_gaps(class_of, sums[0], shape[0])
        clusters, self._cluster_sizes = close_gaps(cluster_of, sums[0], shape[1])
        self._classes, self._clusters = truth.names[classes], pred.names[clusters]
        self._cells = Cells(class_of, cluster_of, sums[0], sums[-1])
        self._columns = truth.column, pred.column
        self._left_out, self._withheld = chosen.left_out, chosen.withheld
        self._singletons = _count_from(clusters, shape[1] - pred.singletons)
        self._lone_classes = _count_from(classes, shape[0] - truth.singletons)
        self._threads = threads
        self._shared: dict[Any, Any] = {}  # what several measures need, computed once

    def _as_rows(self, options: RowOptions = AS_GIVEN) -> Rows:
        """The cells as weighted rows, so that whatever works on rows works on tables."""
        cells = self._cells
        rows = Rows(
            {"pred": Labeling(cells.cluster_of, self._clusters, True, column=self._columns[1])},
            Labeling(cells.class_of, self._classes, True, column=self._columns[0]),
            Weights(cells.counts, cells.rows),
            options=options,
            left_out=self._left_out,
            withheld=self._withheld.dropped,
        )
        rows.table = self
        return rows

    @classmethod
    def _sum(cls, tables: list["Contingency"]) -> "Contingency":
        total = cls._of(concatenate([table._as_rows() for table in tables]), None)
        if len({table._columns for table in tables}) == 1:
            total._columns = tables[0]._columns
        return total

    def _by_label(self) -> Counter[tuple[Any, Any, float]]:
        """Withheld rows that stand alone may share a name, so equal cells are counted."""
        classes = as_objects(self._classes)[self._cells.class_of]
        clusters = as_objects(self._clusters)[self._cells.cluster_of]
        return Counter(zip(classes, clusters, self._cells.counts, strict=True))


def _count_from(rising: Array, least: int) -> int:
    return len(rising) - int(rising.searchsorted(least))


def _pairs_within(group_sizes: Array, n: int) -> int:
    exact = group_sizes if n < 3_000_000_000 else group_sizes.astype(object)  # n² must fit int64
    return (int(exact.dot(exact)) - n) // 2


def _read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


def tabulate(task: Task) -> Contingency:
    """The table of the rows that are scored."""
    task.require_partitions()
    rows, threads = task.rows, task.threads
    table: Contingency | None = rows.table
    if table is None or table._threads != threads:
        if not can_count_first(own := rows.only(task.name)):
            return Contingency._of(labelled_part(task.select()), threads)
        table = Contingency._of(own, threads)
    # Cells are far fewer than rows, so choosing among them is quicker.
    cells = table._as_rows(rows.options)
    chosen = require_clustered(select(cells, "reference"))
    is_unchanged = chosen.labels is cells.labels and chosen.truth is cells.truth
    return table if is_unchanged else Contingency._of(chosen, threads)


def table_of(
    truth: Labels, pred: Labels, weights: Any, options: RowOptions, threads: int | None
) -> Contingency:
    """As `tabulate`, from a user's two labelings or table."""
    return tabulate(read_task("reference", truth, pred, options, weights=weights, threads=threads))


def for_display(table: Contingency, matched: Array) -> tuple[Contingency, Array]:
    """The table with each side's withheld rows as one last group, and its matched cells."""
    if not (table._singletons or table._lone_classes):
        return table, matched
    cells = table._as_rows()

    def pooled(side: Labeling, singletons: int) -> Labeling:
        made = len(side.names) - singletons
        names = np.append(as_objects(side.names[:made]), [_WITHHELD])
        return replace(side, codes=np.minimum(side.codes, made), names=names)

    truth, pred = (
        pooled(cells.reference, table._lone_classes),
        pooled(cells.labels, table._singletons),
    )
    shown = Contingency._of(
        replace(cells.with_labels(pred), truth=truth, withheld=table._withheld), 1
    )
    down, across, width = truth.codes[matched], pred.codes[matched], np.int64(len(pred.names))
    is_made = (down < len(truth.names) - 1) & (across < len(pred.names) - 1)
    keys = shown._cells.class_of * width + shown._cells.cluster_of
    return shown, np.searchsorted(keys, (down * width + across)[is_made])
