"""The `compare` and `merge` commands: a clustering against reference labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context

from clustergauge.analysis.compare import compare as compare_labels
from clustergauge.backends.counts import select_pair
from clustergauge.cli import findings
from clustergauge.cli.loaded import Loaded
from clustergauge.cli.loading import load, name_inputs
from clustergauge.cli.noise import check_noise, find_noise
from clustergauge.cli.options import (
    FileFlags,
    OutputFlags,
    ReferenceNoiseFlags,
    ShapeFlags,
    TruthSample,
    VariantFlags,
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
from clustergauge.inputs.selection import Policy, add_counts
from clustergauge.results.context import with_context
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
    noise: ReferenceNoiseFlags,
    scoring: VariantFlags,
    output: OutputFlags,
    truth_sample: TruthSample = None,
    save_table: SaveTable = None,
) -> None:
    """Score a clustering against reference labels."""
    named = name_inputs(files, ("truth", truth), ("labels", pred))
    options, thresholds = plan_scores(scoring, "reference")
    require_inputs(options["measures"], context.params)
    plots = findings.label_plots(shapes)
    if save_table and (truth_sample or shapes.memberships or not plots):
        raise InputError(
            "A saved table holds one class and one cluster for each row, which is too little for "
            "a sample, a tree, memberships or groups that overlap. Leave out --save-table."
        )
    with running(context, output, input_paths(named), [*plots, "scores"], save_table) as outputs:
        data = load(named, files, shapes, noise, scoring.threads, truth_sample=truth_sample)
        scores = data.told(compare_labels(data.truth, data.labels, **options, **data.options))
        found = findings.of_labels((data.truth, data.labels), data.options)
        if not plots:
            found = (
                findings.Findings()
                if shapes.is_whole_tree
                else findings.Findings(errors=found.errors)
            )
        outputs.deliver(scores, found, {save_table: partial(_save, data)})
    enforce(thresholds, scores, scores.coverage)


def merge(
    context: Context,
    tables: Annotated[
        list[str], Argument(help="Files from --save-table, or a glob or a folder of them.")
    ],
    noise: ReferenceNoiseFlags,
    scoring: VariantFlags,
    output: OutputFlags,
    save_table: SaveTable = None,
) -> None:
    """Add up tables that compare saved for separate rows, and score the whole."""
    paths = [path for text in tables for path in parts(parse_source(text).file.path)]
    options, thresholds = plan_scores(scoring, "reference")
    check_noise(noise)
    with running(context, output, paths, _PLOTS, save_table) as outputs:
        table = Contingency.merge(_load_each_once(paths))
        _check_label_types(table)
        scored, policy, notes = _find_noise_in(table, noise)
        policy |= {"threads": scoring.threads, "unmatched": "singletons"}  # if one was saved so
        scores = compare_labels(scored, **options, **policy)
        scores = with_context(scores, notes=[*notes, *_spelling_notes(scored, scoring.threads)])
        outputs.deliver(scores, findings.of_labels((scored,), policy), {save_table: table.save})
    enforce(thresholds, scores, scores.coverage)


def _save(data: Loaded, path: Path) -> None:
    """Noise stays in the table, to be dealt with when it is scored."""
    weights, threads = data.options["weights"], data.options["threads"]
    cells = select_pair(data.truth, data.labels, weights, Policy(missing="drop"), threads)
    cells.left_out = add_counts(data.left_out, cells.left_out)
    Contingency._of(cells, threads).save(path)


def _load_each_once(paths: Sequence[Path]) -> Iterator[Contingency]:
    seen = set()
    for path in paths:
        if path.resolve() in seen:
            raise InputError(f"{path} is named twice, so its rows would count twice.")
        seen.add(path.resolve())
        yield Contingency.load(path)


def _find_noise_in(
    table: Contingency, flags: ReferenceNoiseFlags
) -> tuple[Contingency, dict[str, Any], list[str]]:
    cells = table._as_selection()
    truth, candidates, options, notes = find_noise(flags, cells.truth, {"pred": cells.labels})
    table = Contingency._of(replace(cells, truth=truth, labels=candidates["pred"]), None)
    return table, options, notes


def _spelling_notes(table: Contingency, threads: int | None) -> Iterator[str]:
    for side, names in {"reference": table.classes, "clustering": table.clusters}.items():
        if names.dtype.kind in "biuf":
            continue
        with open_database(threads=threads) as database:
            if pair := respelled_among(database, names.tolist()):
                yield (
                    f'In the {side}, "{pair[0]}" and "{pair[1]}" differ only in spelling, and '
                    "count as separate clusters. If they are one, write them alike in every shard."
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
