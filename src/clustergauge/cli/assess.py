"""The `assess` command: a clustering against its points."""

from dataclasses import replace
from typing import Annotated

from typer import Argument, Context

from clustergauge.analysis.scoring import score_task
from clustergauge.cli import findings
from clustergauge.cli.loading import load, name_inputs
from clustergauge.cli.options import (
    Batches,
    FileFlags,
    Graph,
    OutputFlags,
    PointFlags,
    ScoreFlags,
    ShapeFlags,
    Without,
    scoring,
)
from clustergauge.cli.outputs import running
from clustergauge.cli.plan import plan_scores, require_inputs
from clustergauge.cli.thresholds import enforce
from clustergauge.errors import InputError
from clustergauge.files.opening import input_paths
from clustergauge.inputs.options import OF_REFERENCE, RowOptions

Tolerance = Annotated[
    float | None,
    scoring("--tolerance T", "Sample rows until the silhouette is known to within this."),
]


def assess(
    context: Context,
    points: Annotated[
        str, Argument(help="The points, as FILE or FILE:PATTERN. With --graph, leave them out.")
    ],
    files: FileFlags,
    space: PointFlags,
    shapes: ShapeFlags,
    rules: Annotated[RowOptions, Without(OF_REFERENCE)],
    scoring: ScoreFlags,
    output: OutputFlags,
    labels: Annotated[str | None, Argument(help="The clustering, as FILE:COLUMN or FILE.")] = None,
    graph: Graph = None,
    batches: Batches = None,
    tolerance: Tolerance = None,
) -> None:
    """Score a clustering against its points or its graph, with no reference labels."""
    if (labels is None) != (graph is not None):
        raise InputError(
            "assess takes the points and then the labels, as in: assess cells.csv "
            "cells.csv:cluster; or the labels and a graph, as in: assess labels.txt --graph g.txt"
        )
    given = [("points", points), ("labels", labels)] if graph is None else [("labels", points)]
    context.params.update({"points": None, **dict(given)})  # as the report names them
    named = name_inputs(files, *given, ("graph", graph), ("batches", batches))
    plan, thresholds = plan_scores(scoring, rules, "points")
    plan = replace(plan, tolerance=tolerance, metric=space.distance)
    require_inputs(plan, context.params)
    has_plots = graph is None and not shapes.is_whole_tree
    kinds = findings.point_plots(space.metric, sampled=tolerance is not None) * has_plots
    with running(context, output, input_paths(named), [*kinds, "scores"]) as outputs:
        task = plan.task(load(named, files, shapes, plan, space), "points")
        scores, found = score_task(task, plan), findings.of_space(replace(task), plan.seed)
        if graph is None and (tolerance is not None or not findings.has_silhouettes(scores)):
            found = findings.Findings(found.plots, off_page=["silhouettes"])
        outputs.deliver(scores, found)
    enforce(thresholds, scores, scores.coverage)
