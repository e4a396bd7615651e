"""The commands that score one clustering: `compare`, `merge`, `assess` and `curve`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Context

from clustergauge import report
from clustergauge.analysis.curve import curve_of
from clustergauge.analysis.embeddings import score_batches
from clustergauge.analysis.scoring import score_task
from clustergauge.cli import findings
from clustergauge.cli.findings import Findings
from clustergauge.cli.loading import labels_and_space, load, name_inputs, with_noise_labels_found
from clustergauge.cli.options import (
    Batches,
    Blocks,
    CutFlags,
    FileFlags,
    Graph,
    LabelsArgument,
    OutputFlags,
    PointFlags,
    PointsArgument,
    Rules,
    RulesWithoutReference,
    ScoreFlags,
    Segments,
    ShapeFlags,
    Texts,
    Tolerance,
    VariantFlags,
    Without,
    comma_list,
    named_number,
    output,
    scoring,
)
from clustergauge.cli.outputs import running
from clustergauge.cli.plan import plan_scores, require_inputs
from clustergauge.cli.thresholds import enforce, enforce_by_segment, fail_on
from clustergauge.errors import InputError, UndefinedMeasureError
from clustergauge.files.database import open_database
from clustergauge.files.opening import Named, input_paths
from clustergauge.files.source import parse_source, parts
from clustergauge.files.spelling import with_one_spelling
from clustergauge.inputs.doubts import refuse_numbers_and_their_texts
from clustergauge.inputs.labels import Labeling
from clustergauge.inputs.options import RowOptions, without_noise
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.selection import select
from clustergauge.inputs.task import Task
from clustergauge.measures.labels.contingency import Contingency
from clustergauge.measures.registry import find_measure
from clustergauge.report.curve_plot import families_of

_PLOTS = (*findings.LABEL_PLOTS, "scores")

Truth = Annotated[str, Argument(help="The reference labels, as FILE:COLUMN or FILE.")]
SaveTable = Annotated[
    Path | None, output("--save-table FILE", "Write the contingency table as Parquet, for merge.")
]


def compare(
    context: Context,
    truth: Truth,
    pred: Annotated[str, Argument(help="The clustering, as FILE:COLUMN or FILE.")],
    files: FileFlags,
    shapes: ShapeFlags,
    rules: Rules,
    scoring: VariantFlags,
    output: OutputFlags,
    segments: Segments = None,
    blocks: Blocks = None,
    save_table: SaveTable = None,
) -> None:
    """Score a clustering against reference labels, true pairs or labelled pairs."""
    given = ("truth", truth), ("labels", pred), ("segments", segments), ("blocks", blocks)
    _compare(context, name_inputs(files, *given), files, shapes, rules, scoring, output, save_table)


def _compare(
    context: Context,
    named: Named,
    files: FileFlags,
    shapes: ShapeFlags,
    rules: RowOptions,
    scoring: VariantFlags,
    output: OutputFlags,
    save_table: Path | None = None,
    default_measures: Sequence[str] = (),
) -> None:
    """`default_measures` apply only to two complete labelings; other inputs keep their own."""
    plan, thresholds = plan_scores(scoring, rules, "reference")
    require_inputs(plan, context.params)
    plots = findings.label_plots(shapes)
    if save_table and (rules["truth_sample"] or shapes.memberships or not plots):
        raise InputError(
            "A saved table holds one class and one cluster for each row, which is too little for "
            "a sample, a tree, memberships or groups that overlap. Leave out --save-table."
        )
    with running(context, output, input_paths(named), [*plots, "scores"], save_table) as outputs:
        # With their ids, the rows that a shard lacks keep their own weights when shards are merged.
        most_ids = math.inf if save_table and files.weights else 0
        task = plan.task(load(named, files, shapes, plan, most_ids=most_ids), "reference")
        if save_table:
            task.require_partitions()
        if default_measures and not (task.is_sample or task.is_against_links or task.refusals):
            plan = replace(plan, measures=plan.names(default_measures))
        scores, found = score_task(task, plan), findings.for_scores(task, findings.of_labels)
        if not plots:
            found = Findings() if shapes.is_whole_tree else replace(found, plots={}, off_page=())
        outputs.deliver(scores, found, {save_table: partial(_save_table, task)})
    enforce_by_segment(thresholds, scores)


def merge(
    context: Context,
    tables: Annotated[
        list[str], Argument(help="Files from --save-table, or a glob or a folder of them.")
    ],
    rules: Annotated[RowOptions, Without(("truth_sample", "missing", "unmatched"))],
    scoring: VariantFlags,
    output: OutputFlags,
    save_table: SaveTable = None,
) -> None:
    """Add up the tables of shards, saved by compare --save-table, and score the whole."""
    paths = [path for text in tables for path in parts(parse_source(text).file.path)]
    plan, thresholds = plan_scores(scoring, rules, "reference")
    with running(context, output, paths, _PLOTS, save_table) as outputs:
        table = Contingency.merge(_load_each_once(paths))
        rows = table._as_rows(rules)
        if "labels" not in rules["as_given"]:
            rows = _with_one_spelling(rows, plan.threads)
        task = plan.task(with_noise_labels_found(rows), "reference")
        scores = score_task(task, plan)
        outputs.deliver(scores, findings.of_labels(task), {save_table: table.save})
    enforce_by_segment(thresholds, scores)


def _save_table(task: Task, path: Path) -> None:
    """Noise stays in the table, to be dealt with when it is scored."""
    rows = replace(task.rows, options=without_noise(task.rows.options))
    Contingency._of(select(rows, "reference"), task.threads).save(path)


def _load_each_once(paths: Sequence[Path]) -> Iterator[Contingency]:
    seen = set()
    for path in paths:
        if path.resolve() in seen:
            raise InputError(f"{path} is named twice, so its rows would count twice.")
        seen.add(path.resolve())
        yield Contingency.load(path)


def _with_one_spelling(rows: Rows, threads: int | None) -> Rows:
    """Shards may come from files that write their labels in different ways."""

    def respelled(labels: Labeling, side: str) -> Labeling:
        if labels.names.dtype.kind in "biuf":
            return labels
        refuse_numbers_and_their_texts(labels.names, side)
        with open_database(threads=threads) as database:
            return with_one_spelling(labels, side, database)

    truth = respelled(rows.reference, "the reference")
    return replace(rows.with_labels(respelled(rows.labels, "the clustering")), truth=truth)


def assess(
    context: Context,
    points: PointsArgument,
    files: FileFlags,
    space: PointFlags,
    shapes: ShapeFlags,
    rules: RulesWithoutReference,
    scoring: ScoreFlags,
    output: OutputFlags,
    labels: LabelsArgument = None,
    graph: Graph = None,
    batches: Batches = None,
    segments: Segments = None,
    blocks: Blocks = None,
    tolerance: Tolerance = None,
) -> None:
    """Score a clustering against its points or its graph, with no reference labels.

    Data without clusters can still score well. To test whether the clusters are real, use the
    distinct command.

    With --batches and no labels, score only how well the batches mix.
    """
    has_labels = batches is None or labels is not None or graph is not None
    given = labels_and_space(context, points, labels, graph) if has_labels else [("points", points)]
    given += [("batches", batches), ("segments", segments), ("blocks", blocks)]
    named = name_inputs(files, *given)
    plan, thresholds = plan_scores(scoring, rules, "points")
    plan = replace(plan, tolerance=tolerance, metric=space.distance)
    require_inputs(plan, context.params)
    has_plots = has_labels and graph is None and not shapes.is_whole_tree
    kinds = findings.point_plots(plan.metric, tolerance) * has_plots
    with running(context, output, input_paths(named), [*kinds, "scores"]) as outputs:
        rows = load(named, files, shapes, plan, space)
        if has_labels:
            task = plan.task(rows, "points")
            scores = score_task(task, plan)
            found = findings.for_scores(task, partial(findings.of_space, plan=plan))
        else:
            scores, found = score_batches(rows, plan), Findings()
        if graph is None and not findings.has_silhouettes(scores, plan):
            found = replace(found, errors=lambda: None, off_page=["silhouettes"])
        outputs.deliver(scores, found)
    enforce_by_segment(thresholds, scores)


_MEASURES_OF_ONE_CUT = (
    *("pair_precision", "pair_recall", "pair_f1", "bcubed_f1"),
    *("cluster_precision", "cluster_recall", "cluster_f1", "ari"),
)

By = Annotated[str | None, scoring("--by MEASURE", "The measure that picks the best cut.")]
AtLeast = Annotated[
    Texts,
    scoring(
        "--at-least pair_precision=0.99",
        "Pick the best cut only among those that reach this score.",
    ),
]
CutCount = Annotated[
    int,
    scoring(
        "--cuts N", "The number of cuts at which slow measures, such as ami, are scored.", min=1
    ),
]


def curve(
    context: Context,
    truth: Truth,
    links: Annotated[
        str, Argument(help="Scored pairs of ids, as FILE or FILE:SCORE; or a linkage matrix.")
    ],
    files: FileFlags,
    cut: CutFlags,
    rules: Rules,
    scoring: VariantFlags,
    output: OutputFlags,
    by: By = None,
    at_least: AtLeast = None,
    cuts: CutCount = 50,
) -> None:
    """Score every threshold of a matcher's pairs, or every cut of a tree.

    With --threshold or --clusters, score just that cut. Otherwise --fail-under and --fail-over
    apply to the best cut.
    """
    shapes = ShapeFlags(**vars(cut))
    if cut.is_cut:
        if by is not None or at_least:
            raise InputError(
                "--by and --at-least pick the best cut, but one is named. Pass --measures or "
                "--fail-under instead."
            )
        named = name_inputs(files, ("truth", truth), ("labels", links))
        _compare(context, named, files, shapes, rules, scoring, output, None, _MEASURES_OF_ONE_CUT)
        return
    named = name_inputs(files, ("truth", truth), ("curve", links))
    plan, thresholds = plan_scores(scoring, rules, "reference")
    if plan.baseline:
        raise InputError("--baseline is for one cut. Name that with --threshold or --clusters.")
    if by is not None and (
        find_measure(by, "reference").better is None or plan.measures == ["all"]
    ):
        raise InputError(
            "--by needs a measure for which higher or lower is better, and cannot go with "
            "--measures all."
        )
    floors = dict(named_number("--at-least", text) for text in comma_list(at_least))
    with running(context, output, input_paths(named), ["curve", "precision_recall"]) as outputs:
        task = plan.task(load(named, files, shapes, plan), "reference")
        result = curve_of(task, replace(plan, by=by), cuts, floors)
        plots = {
            "curve": partial(report.plot_curve, result),
            "precision_recall": partial(report.plot_precision_recall, result),
        }
        off_page = ["curve"] * (not len(result.clusters))
        off_page += ["precision_recall"] * bool(off_page or not families_of(result))
        outputs.deliver(result, Findings(plots, off_page=off_page))
    try:
        enforce(thresholds, result.best().scores if thresholds or floors else {}, result.coverage)
    except UndefinedMeasureError as error:
        fail_on([str(error)])
