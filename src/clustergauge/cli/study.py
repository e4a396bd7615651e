"""The `study` command: a results table, from a manifest of runs."""

from collections.abc import Hashable, Sequence
from dataclasses import fields, replace
from typing import Annotated, Any

from typer import Argument, Context

from clustergauge.analysis.study import default_measures, score_run
from clustergauge.analysis.study_statistics import study_of
from clustergauge.cli.findings import Findings
from clustergauge.cli.loading import load, name_inputs
from clustergauge.cli.options import (
    FileFlags,
    MeasureFlags,
    OutputFlags,
    PointFlags,
    ReferenceNoiseFlags,
    ScoreFlags,
    ShapeFlags,
)
from clustergauge.cli.outputs import running
from clustergauge.cli.plan import plan_scores
from clustergauge.errors import InputError
from clustergauge.files.manifest import Run, read_manifest
from clustergauge.files.opening import input_paths
from clustergauge.files.source import exists
from clustergauge.files.table import listing
from clustergauge.inputs.job import Job
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.selection import Policy
from clustergauge.results.context import with_context
from clustergauge.results.scores import Scores


def study(
    context: Context,
    manifest: Annotated[
        str, Argument(help="A row for each run: dataset, method, labels, and truth or points.")
    ],
    files: FileFlags,
    space: PointFlags,
    noise: ReferenceNoiseFlags,
    scoring: MeasureFlags,
    output: OutputFlags,
) -> None:
    """Score methods on data sets over seeds: a table of mean ± standard deviation, with tests.

    Cells are FILE or FILE:COLUMN, from the manifest's folder. Empty labels are a missing run.
    """
    if files.weights is not None:
        raise InputError("A study's data sets have different rows, so it takes no --weights.")
    plan, _ = plan_scores(ScoreFlags(**vars(scoring)), None)
    own_paths = input_paths([("labels", manifest)])
    runs = read_manifest(manifest, *(files.encoding or ())[:1])
    asked = (
        plan["measures"] if scoring.measures else default_measures(runs[0].truth, runs[0].points)
    )
    absent = [run.labels for run in runs if run.labels and not exists(run.labels)]
    runs = [run._replace(labels="") if run.labels in absent else run for run in runs]
    if absent and not any(run.labels for run in runs):
        raise InputError(
            f"No run's file is there, such as {absent[0]}. Paths start from the manifest's folder."
        )
    if noise.noise is not None and noise.noise_as is None:  # so that all have the same rows
        noise = replace(noise, noise_as="singletons")
    paths = [path for run in runs for path in input_paths(_inputs(run, files))]
    with running(context, output, [*own_paths, *paths], ()) as outputs:
        scored: dict[Hashable, dict[Hashable, list[Sequence[Scores] | None]]] = {}
        for run in runs:
            own = scored.setdefault(run.data_set, {}).setdefault(run.method, [])
            given = run, asked, plan["options"], files, space, noise, scoring.threads
            try:
                own.append(_score(*given) if run.labels else None)
            except InputError as error:
                where = f"In run {run.seed or len(own) + 1} of {run.method} on {run.data_set}: "
                raise InputError(where, error._message) from None
        notes = [f"These runs count as missing, since they have no file: {listing(absent)}."]
        result = with_context(study_of(scored, scoring.seed), notes=notes if absent else [])
        outputs.deliver(result, Findings())


def _inputs(run: Run, files: FileFlags) -> Any:
    cells = ("truth", run.truth), ("points", run.points), ("labels", run.labels)
    return name_inputs(files, *((role, cell or None) for role, cell in cells))


def _score(
    run: Run,
    asked: list[str],
    options: dict[str, Any],
    files: FileFlags,
    space: PointFlags,
    noise: ReferenceNoiseFlags,
    threads: int | None,
) -> list[Scores]:
    data = load(_inputs(run, files), files, ShapeFlags(), noise, threads, space)
    rules = {f.name: data.options[f.name] for f in fields(Policy) if f.name in data.options}
    metric = Metric.parse(space.metric, space.distance["metric_options"])
    given = data.labels, data.truth, data.named_points(space.metric), data.options["weights"]
    job = Job("reference", *given, Policy(**rules), metric, threads)
    first, *rest = score_run(job, asked, options)
    return [data.told(first), *rest]
