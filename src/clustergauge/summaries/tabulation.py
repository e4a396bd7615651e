"""From what an external measure is given to the table that it scores."""

from typing import Any

from clustergauge.backends.reading import read_task
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.options import RowOptions
from clustergauge.inputs.selection import can_count_first, labelled_part, select
from clustergauge.inputs.task import Task, require_clustered
from clustergauge.summaries.contingency import Contingency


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
    """The same, from a user's two labelings or table."""
    return tabulate(read_task("reference", truth, pred, options, weights=weights, threads=threads))
