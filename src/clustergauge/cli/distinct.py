"""The `distinct` command: whether a clustering's clusters are real."""

from collections.abc import Hashable
from functools import partial
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
from typer import Context

from clustergauge import report
from clustergauge.analysis.distinct import distinct_in
from clustergauge.analysis.plan import Plan
from clustergauge.cli.findings import Findings
from clustergauge.cli.loading import labels_and_space, load, name_inputs
from clustergauge.cli.options import (
    FileFlags,
    Graph,
    LabelsArgument,
    OutputFlags,
    PointFlags,
    PointsArgument,
    RulesWithoutReference,
    Seed,
    ShapeFlags,
    Texts,
    Threads,
    comma_list,
    output,
    scoring,
)
from clustergauge.cli.outputs import running, save_csv
from clustergauge.cli.thresholds import CLUSTERS, enforce, parse_count
from clustergauge.errors import InputError
from clustergauge.files.opening import input_paths
from clustergauge.inputs.labels import as_objects
from clustergauge.inputs.task import Task
from clustergauge.results.distinct import Distinctness
from clustergauge.results.records import Records

Joined = Annotated[
    Path | None,
    output(
        "--joined FILE", "Write each row's id, label, and label after joining clusters, as CSV."
    ),
]
FailUnder = Annotated[
    Texts,
    scoring(
        "--fail-under clusters=2",
        "Exit with status 1 if fewer clusters are distinct. Also takes coverage=0.99.",
    ),
]
FailOver = Annotated[
    Texts, scoring("--fail-over clusters=9", "Exit with status 1 if more clusters are distinct.")
]


class JoinedRow(NamedTuple):
    id: Hashable
    label: Hashable
    joined: Hashable


def distinct(
    context: Context,
    points: PointsArgument,
    files: FileFlags,
    space: PointFlags,
    shapes: ShapeFlags,
    rules: RulesWithoutReference,
    output: OutputFlags,
    labels: LabelsArgument = None,
    graph: Graph = None,
    joined: Joined = None,
    seed: Seed = 0,
    threads: Threads = None,
    fail_under: FailUnder = None,
    fail_over: FailOver = None,
) -> None:
    """Test whether the clusters are real: is there a gap between neighbouring clusters?

    Clusters with no gap between them are joined. If only one is left, the data show no clusters.
    """
    named = name_inputs(files, *labels_and_space(context, points, labels, graph))
    if files.weights is not None:
        raise InputError("distinct counts each row once. Leave out --weights.", code="idle_option")
    if shapes.is_whole_tree:
        raise InputError(
            "distinct takes one cut of a tree. Name it with --clusters or --threshold."
        )
    sides = {"under": comma_list(fail_under), "over": comma_list(fail_over)}
    thresholds = [parse_count(text, side) for side in sides for text in sides[side]]
    plan = Plan(rules=rules, metric=space.distance, seed=seed, threads=threads)
    with running(context, output, input_paths(named), ["distinct"], joined) as outputs:
        task = plan.task(load(named, files, shapes, plan, space), "points")
        found = distinct_in(task, seed)
        plots = {"distinct": partial(report.plot_distinct, found)}
        saving = {joined: lambda path: save_csv(_joined_rows(task, found), path)}
        outputs.deliver(found, Findings(plots, labels_are_ids=task.labels.are_ids), saving)
    enforce(thresholds, {CLUSTERS: found.clusters}, found.coverage)


def _joined_rows(task: Task, found: Distinctness) -> Records[JoinedRow]:
    ids, labels = as_objects(found.ids).copy(), task.labels
    ids[task.rows.unusable.get("missing_id", [])] = None
    given = np.append(as_objects(labels.names), [None])[labels.codes]
    return Records(JoinedRow, ids, given, found.labels)
