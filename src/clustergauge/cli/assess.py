"""The `assess` command: a clustering against its points."""

from typing import Annotated

from typer import Argument, Context

from clustergauge.analysis.assess import assess as assess_points
from clustergauge.cli import findings
from clustergauge.cli.loading import load, name_inputs
from clustergauge.cli.options import (
    FileFlags,
    NoiseFlags,
    OutputFlags,
    PointFlags,
    ScoreFlags,
    scoring,
)
from clustergauge.cli.outputs import running
from clustergauge.cli.plan import plan_scores
from clustergauge.cli.thresholds import enforce
from clustergauge.files.job import input_paths

Tolerance = Annotated[
    float | None,
    scoring("--tolerance T", "Sample rows until the silhouette is known to within this."),
]


def assess(
    context: Context,
    points: Annotated[str, Argument(help="The points, as FILE or FILE:PATTERN.")],
    labels: Annotated[str, Argument(help="The clustering, as FILE:COLUMN or FILE.")],
    files: FileFlags,
    space: PointFlags,
    noise: NoiseFlags,
    scoring: ScoreFlags,
    output: OutputFlags,
    tolerance: Tolerance = None,
) -> None:
    """Score a clustering against its points, with no reference labels."""
    named = name_inputs(files, ("points", points), ("labels", labels))
    options, thresholds = plan_scores(scoring, "points")
    options |= {"tolerance": tolerance, **space.distance}
    kinds = [*findings.point_plots(space.metric, sampled=tolerance is not None), "scores"]
    with running(context, output, input_paths(named), kinds) as outputs:
        data = load(named, files, noise, scoring.threads, space)
        X = data.named_points(space.metric)
        scores = data.told(assess_points(X, data.labels, **options, **data.options))
        found = findings.of_points(data, data.labels, scoring.seed, **space.distance)
        if tolerance is not None or not findings.has_silhouettes(scores):
            found = findings.Findings(found.plots, off_page=["silhouettes"])
        outputs.deliver(scores, found)
    enforce(thresholds, scores, scores.coverage)
