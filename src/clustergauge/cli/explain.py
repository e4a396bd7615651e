"""The `explain` command: what went wrong in a clustering, and where."""

import math
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context

from clustergauge import report
from clustergauge.analysis.explaining import explain as explain_labels
from clustergauge.cli import findings
from clustergauge.cli.loading import MOST_ROWS_BY_ID, Loaded, load, name_inputs
from clustergauge.cli.options import (
    FileFlags,
    OutputFlags,
    PointFlags,
    Points,
    ReferenceNoiseFlags,
    Threads,
    output,
)
from clustergauge.cli.outputs import running
from clustergauge.errors import InputError
from clustergauge.files.job import input_paths
from clustergauge.results.context import with_context

Moved = Annotated[
    Path | None,
    output("--moved FILE", "Write the rows that moved, or have a negative silhouette, as CSV."),
]
Top = Annotated[int, output("--top N", "How many entries of each list to show.", min=1)]


def explain(
    context: Context,
    labelings: Annotated[
        list[str],
        Argument(help="The reference or old run, then the clustering. With --points, just one."),
    ],
    files: FileFlags,
    space: PointFlags,
    noise: ReferenceNoiseFlags,
    output: OutputFlags,
    points: Points = None,
    moved: Moved = None,
    top: Top = 10,
    threads: Threads = None,
) -> None:
    """Show what went wrong: splits, merges and moved rows, or the weak clusters of points."""
    if len(labelings) != (2 if points is None else 1):
        raise InputError(
            "explain takes two labelings, as in: explain old.csv:entity new.csv:entity; "
            "or one with its points, as in: explain cells.csv:cluster --points cells.csv"
        )
    reference = labelings[0] if points is None else None
    named = name_inputs(files, ("truth", reference), ("labels", labelings[-1]), ("points", points))
    kinds = findings.LABEL_PLOTS if points is None else findings.point_plots(space.metric)
    with running(context, output, input_paths(named), kinds, moved) as outputs:
        most_ids = MOST_ROWS_BY_ID if moved is None else math.inf
        data = load(named, files, noise, threads, space, most_ids=most_ids)
        if points is None:
            found = findings.of_labels((data.truth, data.labels), data.options)
            result = data.told(_of_labels(data, top))
            rows = result.moved
        else:
            found = findings.of_points(data, data.labels, top=top, **space.distance)
            result = data.told(found.errors())
            rows = result.misplaced
        saving = {moved: lambda path: path.write_text(report.to_csv(rows), "utf-8", newline="")}
        outputs.deliver(result, findings.Findings(found.plots), saving)


def _of_labels(data: Loaded, top: int) -> Any:
    result = explain_labels(data.truth, data.labels, ids=data.ids, top=top, **data.options)
    if data.ids is not None or not result.n_moved:
        return result
    note = f"Past {MOST_ROWS_BY_ID:,} rows, those that moved are listed only with --moved FILE."
    return with_context(result, notes=[note])
