"""The `compare` and `merge` commands: a clustering against reference labels."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Context

from clustergauge.analysis.scoring import score_task
from clustergauge.cli import findings
from clustergauge.cli.loading import load, name_inputs
from clustergauge.cli.noise import with_typed_labels_found
from clustergauge.cli.options import (
    FileFlags,
    OutputFlags,
    Rules,
    ShapeFlags,
    VariantFlags,
    Without,
    output,
)
from clustergauge.cli.outputs import running
from clustergauge.cli.plan import plan_scores, require_inputs
from clustergauge.cli.thresholds import enforce
from clustergauge.errors import InputError
from clustergauge.files.database import open_database
from clustergauge.files.opening import input_paths
from clustergauge.files.source import parse_source, parts
from clustergauge.files.spelling import respelled_among
from clustergauge.inputs.options import RowOptions, without_noise
from clustergauge.inputs.selection import select
from clustergauge.inputs.task import Task
from clustergauge.messages import Note
from clustergauge.summaries.contingency import Contingency

_PLOTS = (*findings.LABEL_PLOTS, "scores")

SaveTable = Annotated[
    Path | None, output("--save-table FILE", "Write the contingency table as Parquet, for merge.")
]


def compare(
    context: Context,
    truth: Annotated[str, Argument(help="The reference labels, as FILE:COLUMN or FILE.")],
    pred: Annotated[str, Argument(help="The clustering, named in the same way.")],
    files: FileFlags,
    shapes: ShapeFlags,
    rules: Rules,
    scoring: VariantFlags,
    output: OutputFlags,
    save_table: SaveTable = None,
) -> None:
    """Score a clustering against reference labels."""
    named = name_inputs(files, ("truth", truth), ("labels", pred))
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
        scores, found = score_task(task, plan), findings.of_labels(task)
        if not plots:
            found = (
                findings.Findings()
                if shapes.is_whole_tree
                else findings.Findings(errors=found.errors)
            )
        outputs.deliver(scores, found, {save_table: partial(_save, task)})
    enforce(thresholds, scores, scores.coverage)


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
    """Add up tables that compare saved for separate rows, and score the whole."""
    paths = [path for text in tables for path in parts(parse_source(text).file.path)]
    plan, thresholds = plan_scores(scoring, rules, "reference")
    with running(context, output, paths, _PLOTS, save_table) as outputs:
        table = Contingency.merge(_load_each_once(paths))
        _check_label_types(table)
        rows = replace(table._as_rows(rules), notes=[*_spelling_notes(table, plan.threads)])
        task = plan.task(with_typed_labels_found(rows), "reference")
        scores = score_task(task, plan)
        outputs.deliver(scores, findings.of_labels(task), {save_table: table.save})
    enforce(thresholds, scores, scores.coverage)


def _save(task: Task, path: Path) -> None:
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


def _spelling_notes(table: Contingency, threads: int | None) -> Iterator[str]:
    for side, names in {"reference": table.classes, "clustering": table.clusters}.items():
        if names.dtype.kind in "biuf":
            continue
        with open_database(threads=threads) as database:
            if pair := respelled_among(database, names.tolist()):
                yield Note(
                    "respelled_labels",
                    f'In the {side}, "{pair[0]}" and "{pair[1]}" differ only in spelling, and '
                    "count as separate clusters. If they are one, write them alike in every shard.",
                )


def _check_label_types(table: Contingency) -> None:
    for names in (table.classes, table.clusters):
        labels = names.tolist() if names.dtype == object else []
        texts = {label for label in labels if isinstance(label, str)}
        for label in labels:
            if not isinstance(label, str) and str(label) in texts:
                raise InputError(
                    f'The tables hold both the number {label} and the text "{label}" as labels, '
                    "which would count as two. Save every table from files of the same format."
                )
