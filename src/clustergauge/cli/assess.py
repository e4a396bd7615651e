"""The `assess` command: a clustering against its points."""

from typing import Annotated

from typer import Argument, Context

from clustergauge.analysis.assess import assess as assess_points
from clustergauge.cli import findings
from clustergauge.cli.loading import load, name_inputs
from clustergauge.cli.options import (
    Batches,
    FileFlags,
    Graph,
    NoiseFlags,
    OutputFlags,
    PointFlags,
    ScoreFlags,
    ShapeFlags,
    scoring,
)
from clustergauge.cli.outputs import running
from clustergauge.cli.plan import plan_scores, require_inputs
from clustergauge.cli.thresholds import enforce
from clustergauge.errors import InputError
from clustergauge.files.opening import input_paths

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
    noise: NoiseFlags,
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
    options, thresholds = plan_scores(scoring, "points")
    require_inputs(options["measures"], context.params)
    options |= {"tolerance": tolerance, **space.distance}
    has_plots = graph is None and not shapes.is_whole_tree
    kinds = findings.point_plots(space.metric, sampled=tolerance is not None) * has_plots
    with running(context, output, input_paths(named), [*kinds, "scores"]) as outputs:
        data = load(named, files, shapes, noise, scoring.threads, space)
        X = data.named_points(space.metric)
        options |= {"batches": data.batches, **data.options}
        scores = data.told(assess_points(X, data.labels, **options))
        found = findings.of_points(data, data.labels, scoring.seed, **space.distance)
        if graph is None and (tolerance is not None or not findings.has_silhouettes(scores)):
            found = findings.Findings(found.plots, off_page=["silhouettes"])
        outputs.deliver(scores, found)
    enforce(thresholds, scores, scores.coverage)
