"""The `study` command: a results table, from a manifest of runs."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Annotated

from typer import Argument, Context, Option

from clustergauge import report
from clustergauge.analysis.study import default_measures, for_each_run, score_run
from clustergauge.analysis.study_statistics import methods_of, study_of
from clustergauge.cli.findings import Findings
from clustergauge.cli.loading import load, name_inputs
from clustergauge.cli.options import (
    FileFlags,
    MeasureFlags,
    OutputFlags,
    PointFlags,
    RulesWithoutSample,
    ScoreFlags,
    ShapeFlags,
)
from clustergauge.cli.outputs import running
from clustergauge.cli.plan import plan_scores
from clustergauge.errors import InputError
from clustergauge.files.manifest import Run, read_manifest
from clustergauge.files.opening import Named, input_paths
from clustergauge.inputs.selection import Against
from clustergauge.results.scores import Scores


def study(
    context: Context,
    manifest: Annotated[
        str,
        Argument(
            help="A table with a row for each run, and the columns dataset, method, labels, and "
            "truth or points."
        ),
    ],
    files: FileFlags,
    space: PointFlags,
    rules: RulesWithoutSample,
    scoring: MeasureFlags,
    output: OutputFlags,
    against: Annotated[
        str | None,
        Option(
            metavar="METHOD",
            help="Test the other methods against this one, instead of against the best.",
        ),
    ] = None,
) -> None:
    """Score methods on data sets over seeds: a table of mean ± standard deviation, with tests.

    In the manifest, give labels, truth and points as FILE or FILE:COLUMN, relative to the
    manifest's folder. For a missing run, leave its labels empty.
    """
    if files.weights is not None:
        raise InputError("A study's data sets have different rows, so it takes no --weights.")
    plan, _ = plan_scores(ScoreFlags(**vars(scoring)), rules, None)
    own_paths = input_paths([("labels", manifest)])
    runs = read_manifest(manifest, *(files.encoding or ())[:1])
    asked = plan.measures if scoring.measures else default_measures(runs[0].truth, runs[0].points)
    plan = replace(plan, measures=asked, metric=space.distance)
    try:
        paths = [path for run in runs for path in input_paths(_inputs(run, files))]
    except InputError as error:
        advice = (
            " Paths start from the manifest's folder. For a missing run, leave its labels empty."
        )
        raise InputError(error._message, advice, code="missing_run_file") from None
    listed: dict[Hashable, dict[Hashable, list[Run | None]]] = {}
    for run in runs:
        listed.setdefault(run.data_set, {}).setdefault(run.method, []).append(
            run if run.labels else None
        )
    methods_of(listed, against)  # refuses an unknown --against before any run is read

    def score(data_set: Hashable, run: Run) -> list[Scores]:
        rows = load(_inputs(run, files), files, ShapeFlags(), plan, space)
        sides: dict[Against, str] = {"reference": run.truth, "points": run.points}
        return score_run([plan.task(rows, side) for side, given in sides.items() if given], plan)

    with running(context, output, [*own_paths, *paths], ["ranks"]) as outputs:
        found = study_of(for_each_run(listed, score), against, plan.seed)
        off_page = () if found._tested_across else ["ranks"]
        outputs.deliver(
            found, Findings({"ranks": lambda: report.plot_ranks(found)}, off_page=off_page)
        )


def _inputs(run: Run, files: FileFlags) -> Named:
    cells = ("truth", run.truth), ("points", run.points), ("labels", run.labels)
    return name_inputs(files, *((role, cell or None) for role, cell in cells))
