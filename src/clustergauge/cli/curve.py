"""The `curve` command: every threshold of scored pairs, or every cut of a tree."""

from dataclasses import replace
from functools import partial
from typing import Annotated

from typer import Argument, Context

from clustergauge import report
from clustergauge.analysis.curve import curve_of
from clustergauge.cli.compare import compare
from clustergauge.cli.findings import Findings
from clustergauge.cli.loading import load, name_inputs
from clustergauge.cli.options import (
    CutFlags,
    FileFlags,
    OutputFlags,
    Rules,
    ShapeFlags,
    VariantFlags,
    scoring,
)
from clustergauge.cli.outputs import running
from clustergauge.cli.plan import plan_scores
from clustergauge.cli.thresholds import enforce, fail_on
from clustergauge.errors import InputError, UndefinedMeasureError
from clustergauge.files.opening import input_paths
from clustergauge.measures.registry import find_measure
from clustergauge.report.curve_plot import families_of

_AT_ONE_CUT = (
    "pair_precision,pair_recall,pair_f1,bcubed_f1,cluster_precision,cluster_recall,cluster_f1,ari"
)

By = Annotated[str | None, scoring("--by MEASURE", "The measure that picks the best cut.")]
Cuts = Annotated[
    int, scoring("--cuts N", "At how many cuts to score the costly measures, such as ami.", min=1)
]


def curve(
    context: Context,
    truth: Annotated[str, Argument(help="The reference labels, as FILE:COLUMN or FILE.")],
    links: Annotated[
        str, Argument(help="Scored pairs of ids, as FILE or FILE:SCORE; or a linkage matrix.")
    ],
    files: FileFlags,
    cut: CutFlags,
    rules: Rules,
    scoring: VariantFlags,
    output: OutputFlags,
    by: By = None,
    cuts: Cuts = 50,
) -> None:
    """Score every threshold of a matcher's pairs, or every cut of a tree.

    With --threshold or --clusters, score that one cut. --fail-under applies to the best.
    """
    shapes = ShapeFlags(**vars(cut))
    if cut.is_cut:
        if by is not None:
            raise InputError("--by picks the best cut, but one is named. Pass --measures instead.")
        if not (scoring.measures or rules["truth_sample"]):
            scoring = replace(scoring, measures=[_AT_ONE_CUT])
        compare(context, truth, links, files, shapes, rules, scoring, output)
        return
    named = name_inputs(files, ("truth", truth), ("curve", links))
    plan, thresholds = plan_scores(scoring, rules, "reference")
    if plan.baseline:
        raise InputError("--baseline is for one cut. Name that with --threshold or --clusters.")
    if by is not None and (
        find_measure(by, "reference").better is None or plan.measures == ["all"]
    ):
        raise InputError("--by needs a measure that has a better side, and no --measures all.")
    with running(context, output, input_paths(named), ["curve", "precision_recall"]) as outputs:
        task = plan.task(load(named, files, shapes, plan), "reference")
        result = curve_of(task, replace(plan, by=by), cuts)
        plots = {
            "curve": partial(report.plot_curve, result),
            "precision_recall": partial(report.plot_precision_recall, result),
        }
        lacking = ["curve"] * (not len(result.clusters))
        lacking += ["precision_recall"] * bool(lacking or not families_of(result))
        outputs.deliver(result, Findings(plots, off_page=lacking))
    try:
        enforce(thresholds, result.best().scores if thresholds else {}, result.coverage)
    except UndefinedMeasureError as error:
        fail_on([str(error)])
