"""The `explain` command: what went wrong in a clustering, and where."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context

from clustergauge import report
from clustergauge.analysis.explaining import explain as explain_labels
from clustergauge.cli import descriptions, findings
from clustergauge.cli.checks import check_flags
from clustergauge.cli.loaded import Loaded
from clustergauge.cli.loading import MOST_ROWS_BY_ID, load, name_inputs
from clustergauge.cli.options import (
    FileFlags,
    Graph,
    OutputFlags,
    PointFlags,
    Points,
    ReferenceNoiseFlags,
    ShapeFlags,
    Threads,
    output,
)
from clustergauge.cli.outputs import running
from clustergauge.errors import InputError
from clustergauge.files.opening import input_paths
from clustergauge.inputs.ids import Keyed
from clustergauge.results.context import with_context

Moved = Annotated[
    Path | None,
    output("--moved FILE", "Write the rows that moved, or have a negative silhouette, as CSV."),
]
Changes = Annotated[
    bool, output("--changes", "Neither labeling is the truth: tell what changed between them.")
]
Top = Annotated[int, output("--top N", "How many entries of each list to show.", min=1)]


def explain(
    context: Context,
    labelings: Annotated[
        list[str],
        Argument(
            help="The reference or old run, then the clustering. Or one, with points or a graph."
        ),
    ],
    files: FileFlags,
    space: PointFlags,
    shapes: ShapeFlags,
    noise: ReferenceNoiseFlags,
    output: OutputFlags,
    points: Points = None,
    graph: Graph = None,
    changes: Changes = False,
    moved: Moved = None,
    top: Top = 10,
    threads: Threads = None,
) -> None:
    """Show splits, merges and moved rows; or with points, what each cluster is and how it fits."""
    has_reference = points is None and graph is None
    if len(labelings) != 1 + has_reference:
        raise InputError(
            "explain takes two labelings, as in: explain old.csv:entity new.csv:entity; "
            "or one with its --graph or points, as in: explain cells.csv:cluster --points cells.csv"
        )
    if shapes.is_whole_tree:
        raise InputError("explain takes one cut of a tree. Name it with --clusters or --threshold.")
    if moved and shapes.overlapping:
        raise InputError(
            "Where groups overlap, no row has one place to move from. Leave out --moved."
        )
    if changes and (not has_reference or shapes.overlapping or noise.truth_noise is not None):
        raise InputError(
            "--changes compares two labelings on equal terms, and --noise names the noise of both. "
            "Leave out --points, --graph, --overlapping and --truth-noise."
        )
    roles = ["candidates"] * 2 if changes else ["truth", "labels"][-len(labelings) :]
    given = zip(roles, labelings, strict=True)
    named = name_inputs(files, *given, ("points", points), ("graph", graph))
    if has_reference:
        kinds = ["shares"] if changes else findings.label_plots(shapes)
    else:
        kinds = [
            *findings.point_plots(space.metric),
            *["features"] * (space.metric != "precomputed"),
        ]
    with running(context, output, input_paths(named), () if graph else kinds, moved) as outputs:
        most_ids = MOST_ROWS_BY_ID if moved is None and not changes else math.inf
        check_flags({role for role, _ in named}, files, shapes, noise, space, None)
        unscaled = replace(space, scale=False)
        data = load(named, files, shapes, noise, threads, unscaled, most_ids=most_ids)
        if changes:
            result, plots = descriptions.of_changes(data, top)
        elif has_reference:
            plots = findings.of_labels((data.truth, data.labels), data.options).plots
            result = _of_labels(data, top)
        elif graph is None:
            result, plots = descriptions.of_features(data, space, top)
        else:
            result, plots = findings.of_points(data, data.labels, top=top).errors(), {}
        rows = "_moves" if changes else "moved" if has_reference else "misplaced"
        saving = {moved: partial(_save_rows, result, rows)}
        outputs.deliver(data.told(result), findings.Findings(plots), saving)


def _save_rows(result: Any, name: str, path: Path) -> None:
    path.write_text(report.to_csv(getattr(result, name)), "utf-8", newline="")


def _of_labels(data: Loaded, top: int) -> Any:
    result = explain_labels(data.truth, data.labels, ids=data.ids, top=top, **data.options)
    if data.ids is not None or isinstance(data.labels, Keyed) or not result.n_moved:
        return result
    note = f"Past {MOST_ROWS_BY_ID:,} rows, those that moved are listed only with --moved FILE."
    return with_context(result, notes=[note])
