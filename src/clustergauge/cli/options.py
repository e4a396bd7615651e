"""The flags that several commands share, in groups that Typer sees as separate options."""

import dataclasses
import inspect
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, wraps
from pathlib import Path
from types import GenericAlias
from typing import Annotated, Any, NamedTuple, get_args

from typer import Argument, Option

from clustergauge.errors import InputError
from clustergauge.files.source import FORMATS
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.options import DECLARED, OF_REFERENCE, RowOptions, checked_options
from clustergauge.inputs.rows import GROUPINGS
from clustergauge.measures.registry import list_measures

JOIN_MEMORY = "1.2GB"  # keeps the whole process under 2 GB
_GIVEN_ONCE = (
    *("points", "graph", "truth", "weights", *GROUPINGS),
    *("noise", "truth_noise", "relative_to", "threshold", "clusters"),
)


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show each field of a command's dataclass parameters, and each option of rows, as a flag."""
    parameters = inspect.signature(command).parameters.values()
    groups = {p.name: group for p in parameters if (group := _group_of(p.annotation))}

    @wraps(command)
    def run(**values: Any) -> None:
        values |= {name: _sole_value(name, values[name]) for name in once}
        for name, (members, make) in groups.items():
            values[name] = make({each.name: values.pop(each.name) for each in members})
        command(**values)

    flat = [
        each.replace(kind=each.KEYWORD_ONLY)
        for p in parameters
        for each in (groups[p.name][0] if p.name in groups else [p])
    ]
    # Typer keeps the last of a repeated flag's values, so collect them all to refuse a second.
    single = (p for p in flat if p.default is None and Texts not in get_args(p.annotation)[:1])
    once = {each.name for each in single if each.name in _GIVEN_ONCE}
    flat = [_repeatable(each) if each.name in once else each for each in flat]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run


class Without(NamedTuple):
    """Annotates a command's `RowOptions` with the options that get no flag."""

    names: tuple[str, ...] = ()


def _group_of(annotation: Any) -> tuple[list[inspect.Parameter], Callable[[Any], Any]] | None:
    """The flags that a parameter stands for, and a function from their values to its value."""
    if isinstance(annotation, type) and dataclasses.is_dataclass(annotation):
        return [*inspect.signature(annotation).parameters.values()], lambda own: annotation(**own)
    if RowOptions not in get_args(annotation):
        return None
    without = get_args(annotation)[1].names
    return [_row_flag(name) for name in DECLARED if name not in without], _row_options


def _row_flag(name: str) -> inspect.Parameter:
    kind, about = DECLARED[name]
    number = next((each for each in (int, float) if each in (kind, *get_args(kind))), str)
    typed: Any = list[str] if about.takes_several else number
    option = _rows(f"--{name.replace('_', '-')} {about.placeholder}", about.flag_help)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=about.flag_default or about.default or None,
        annotation=Annotated[typed | None, option],
    )


def _row_options(flags: dict[str, Any]) -> RowOptions:
    lists = {name: comma_list(value) for name, value in flags.items() if isinstance(value, list)}
    return checked_options(flags | lists)


def _repeatable(parameter: inspect.Parameter) -> inspect.Parameter:
    kind, option = get_args(parameter.annotation)
    several: Any = GenericAlias(list, get_args(kind)[0])
    return parameter.replace(annotation=Annotated[several | None, option])


def _sole_value(name: str, values: list[Any] | None) -> Any:
    given = list(dict.fromkeys(values or ()))
    if len(given) > 1:
        raise InputError(
            f"--{name.replace('_', '-')} takes one value, but is given {len(given)}: "
            f"{', '.join(map(str, given))}. Keep one, and run the command again for each other."
        )
    return given[0] if given else None


def comma_list(values: list[str] | None) -> list[str]:
    """The items of a flag that may be repeated, and may hold several with commas between."""
    return [item.strip() for value in values or () for item in value.split(",") if item.strip()]


def named_number(flag: str, text: str) -> tuple[str, float]:
    name, _, number = text.partition("=")
    with suppress(ValueError):
        if math.isfinite(value := float(number)):
            return name.strip(), value
    raise InputError(f'{flag} cannot be "{text}". Write NAME=NUMBER, as in ari=0.8 or p=3.')


def flag(panel: str, name: str, help: str, **settings: Any) -> Any:
    """An option, from its name and placeholder as the help shows them: "--id COLUMN"."""
    name, _, placeholder = name.partition(" ")
    # For a switch the placeholder is empty. Without one, Typer would show <bool>.
    return Option(name, help=help, metavar=placeholder, rich_help_panel=panel, **settings)


_files = partial(flag, "Reading files")
_rows = partial(flag, "Noise, missing values and weights")
_shapes = partial(flag, "Links, trees, groups and graphs")
scoring = partial(flag, "Scoring")
output = partial(flag, "Output")

Texts = list[str] | None
Text = str | None


@dataclass(frozen=True)
class FileFlags:
    id: Annotated[
        Texts,
        _files(
            "--id COLUMN",
            "Match rows on this id column, or on several as A,B. If the files name it "
            "differently, repeat the flag for each file.",
        ),
    ] = None
    by_position: Annotated[
        bool, _files("--by-position", "Match rows by position, even if their ids seem to differ.")
    ] = False
    format: Annotated[
        Texts, _files("--format NAME", f"The format, if it is not detected: {', '.join(FORMATS)}.")
    ] = None
    header: Annotated[Texts, _files("--header yes|no", "Whether the first row is a header.")] = None
    encoding: Annotated[
        Texts, _files("--encoding NAME", "For text that is not UTF-8 or UTF-16: cp1252, gbk, ...")
    ] = None
    sheet: Annotated[Texts, _files("--sheet NAME", "The sheet of a workbook.")] = None
    flatten: Annotated[
        bool, _files("--flatten", "Read an array of labels as an image: each pixel is a row.")
    ] = False
    decimal: Annotated[Text, _files("--decimal .|,", "The decimal mark, where unclear.")] = None
    missing_values: Annotated[
        Texts,
        _files(
            "--missing-values A,B",
            "The words for a missing value, in place of NA, NaN, null and the like.",
        ),
    ] = None
    memory_limit: Annotated[
        Text,
        _files(
            "--memory-limit SIZE",
            f"The memory for joining files. Without points or a graph, {JOIN_MEMORY} by default.",
        ),
    ] = None
    weights: Annotated[Text, _rows("--weights FILE:COLUMN", "A weight for each row.")] = None


@dataclass(frozen=True)
class CutFlags:
    truth_pairs: Annotated[
        Texts, _shapes("--truth-pairs A,B", "The two columns of ids, if the reference lists pairs.")
    ] = None
    sources: Annotated[
        Texts,
        _shapes(
            "--sources A,B",
            'Names for the two tables that the pairs link, or "one" if there is one table.',
        ),
    ] = None
    threshold: Annotated[
        float | None,
        _shapes(
            "--threshold T", "Link the pairs that score this or more, or cut a tree at this height."
        ),
    ] = None
    clusters: Annotated[
        int | None, _shapes("--clusters K", "Cut a tree into this many clusters.", min=1)
    ] = None
    pairs: Annotated[
        Texts, _shapes("--pairs A,B", "The two columns of ids in a list of links or edges.")
    ] = None
    tree: Annotated[bool, _shapes("--tree", "The clustering is SciPy's linkage matrix.")] = False

    @property
    def is_cut(self) -> bool:
        return self.threshold is not None or self.clusters is not None


@dataclass(frozen=True)
class ShapeFlags(CutFlags):
    overlapping: Annotated[
        bool, _shapes("--overlapping", "An id may be in several groups, or in none.")
    ] = False
    split: Annotated[
        Text, _shapes("--split SIGN", "With --overlapping, the separator of groups in one cell.")
    ] = None
    memberships: Annotated[
        bool,
        _shapes(
            "--memberships", "The clustering is soft: each cluster has a column of memberships."
        ),
    ] = False
    directed: Annotated[bool, _shapes("--directed", "The edges of --graph have a direction.")] = (
        False
    )

    @property
    def is_whole_tree(self) -> bool:
        return self.tree and not self.is_cut


Rules = Annotated[RowOptions, Without()]
RulesWithoutSample = Annotated[RowOptions, Without(("truth_sample",))]
RulesWithoutReference = Annotated[RowOptions, Without(OF_REFERENCE)]
PointsArgument = Annotated[
    str,
    Argument(
        help="The points, as FILE or 'FILE:PATTERN' of columns. With --graph, give only the labels."
    ),
]
LabelsArgument = Annotated[Text, Argument(help="The clustering, as FILE:COLUMN or FILE.")]
Points = Annotated[
    Text, Option(metavar="FILE", help="The points, as FILE or 'FILE:PATTERN' of columns.")
]
Graph = Annotated[
    Text,
    Option(
        metavar="FILE",
        help="A graph in place of points: a file of edges, or FILE.h5ad:connectivities.",
    ),
]
Batches = Annotated[
    Text, Option(metavar="FILE:COLUMN", help="Each row's batch, such as its donor.")
]
Segments = Annotated[
    Text,
    scoring(
        "--segments FILE:COLUMN",
        "Also score the rows of each value of this column, such as each day.",
    ),
]
Blocks = Annotated[
    Text,
    scoring(
        "--blocks FILE:COLUMN",
        "Each row's block, such as its donor. Intervals and tests resample whole blocks.",
    ),
]
Seed = Annotated[int, scoring("--seed N", "The random seed.", min=0)]
Threads = Annotated[int | None, scoring("--threads N", "The number of threads.", min=1)]


@dataclass(frozen=True)
class PointFlags:
    features: Annotated[
        Texts, _files("--features A,B", "The columns of the points, by name or pattern.")
    ] = None
    categories: Annotated[
        Texts,
        _files("--categories A,B", "Numeric features that are categories, for gower or hamming."),
    ] = None
    scale: Annotated[bool, scoring("--scale", "Give each feature mean 0 and variance 1.")] = False
    metric: Annotated[
        str, scoring("--metric NAME", "The distance: cosine, gower, precomputed, ...")
    ] = "euclidean"
    metric_options: Annotated[
        Texts, scoring("--metric-options p=3", "The metric's options, such as p for minkowski.")
    ] = None

    @property
    def distance(self) -> Metric:
        pairs = (named_number("--metric-options", t) for t in comma_list(self.metric_options))
        return Metric.parse(self.metric, dict(pairs))


@dataclass(frozen=True)
class MeasureFlags:
    measures: Annotated[
        Texts, scoring("--measures A,B", 'Names from "clustergauge measures", or "all".')
    ] = None
    options: Annotated[
        Texts, scoring("--options NAME=VALUE", 'Options shown by "clustergauge measures NAME".')
    ] = None
    seed: Seed = 0
    threads: Threads = None


@dataclass(frozen=True)
class ScoreFlags(MeasureFlags):
    confidence: Annotated[
        float | None, scoring("--confidence LEVEL", "Add intervals at this level, such as 0.95.")
    ] = None
    fail_under: Annotated[
        Texts,
        scoring("--fail-under ari=0.8", "Exit with status 1 if a score or coverage is lower."),
    ] = None
    fail_over: Annotated[
        Texts,
        scoring(
            "--fail-over vi=0.5", "Exit with status 1 if a score is higher, where lower is better."
        ),
    ] = None
    baseline: Annotated[
        bool,
        scoring(
            "--baseline", "Add the scores of shuffled labels, and p-values if there is a reference."
        ),
    ] = False


@dataclass(frozen=True)
class VariantFlags(ScoreFlags):
    """Adds the measures' options that have flags of their own, besides `--options`."""

    average: Annotated[
        str, scoring("--average NAME", "For nmi and ami: arithmetic, geometric, max or min.")
    ] = "arithmetic"
    beta: Annotated[float, scoring("--beta B", "The weight of completeness in v_measure.")] = 1.0
    base: Annotated[
        float, scoring("--base B", "The base of logarithms: 2 gives bits.", show_default="e")
    ] = math.e


# The flag that brings each kind of input, by the kind and what it is scored against.
KIND_FLAGS = {
    ("graph", "points"): "graph",
    ("batch", "points"): "batches",
    ("soft", "points"): "memberships",
    ("tree", "points"): "tree",
    ("tree", "reference"): "tree",
}
VARIANTS = tuple(inspect.get_annotations(VariantFlags))


def has_flag(option: str) -> bool:
    """Whether an option of the library is set by a flag of its name, and not by `--options`."""
    return option in VARIANTS or all(option not in m._keywords for m in list_measures())


@dataclass(frozen=True)
class OutputFlags:
    json: Annotated[bool, output("--json", "Print JSON.")] = False
    csv: Annotated[bool, output("--csv", "Print the table as CSV.")] = False
    markdown: Annotated[bool, output("--markdown", "Print the table as Markdown.")] = False
    latex: Annotated[bool, output("--latex", "Print the table as LaTeX.")] = False
    digits: Annotated[
        int | None,
        output("--digits N", "The decimals in a CSV, Markdown or LaTeX table.", min=0, max=17),
    ] = None
    percent: Annotated[
        bool, output("--percent", "Multiply scores by 100 in a CSV, Markdown or LaTeX table.")
    ] = False
    bold: Annotated[
        bool | None,
        output(
            "--bold/--no-bold",
            "Make the best scores bold in Markdown or LaTeX. A study does by default.",
        ),
    ] = None
    html: Annotated[Path | None, output("--html FILE", "Write a self-contained report.")] = None
    plot: Annotated[
        Texts, output("--plot [KIND=]FILE", "Write a plot as PNG, SVG or PDF. May be repeated.")
    ] = None


Tolerance = Annotated[
    float | None,
    scoring("--tolerance T", "Estimate the silhouette to within this, such as 0.0001."),
]
