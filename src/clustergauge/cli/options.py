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
    # Typer keeps the last of a repeated flag's values, unless it is told to collect them all.
    single = (p for p in flat if p.default is None and Texts not in get_args(p.annotation)[:1])
    once = {each.name for each in single if each.name in _GIVEN_ONCE}
    flat = [_collecting(each) if each.name in once else each for each in flat]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run


class Without(NamedTuple):
    """Annotates a command's `RowOptions` with those that it has no flag for."""

    names: tuple[str, ...] = ()


def _group_of(annotation: Any) -> tuple[list[inspect.Parameter], Callable[[Any], Any]] | None:
    """The flags that a parameter stands for, and what makes its value from theirs."""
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


def _collecting(parameter: inspect.Parameter) -> inspect.Parameter:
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
    return Option(name, help=help, metavar=placeholder or None, rich_help_panel=panel, **settings)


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
        Texts, _files("--id COLUMN", "Match rows on this column, or on A,B. Once, or per file.")
    ] = None
    by_position: Annotated[
        bool, _files("--by-position", "Match rows by position, even if their ids seem to differ.")
    ] = False
    format: Annotated[Texts, _files("--format NAME", f"One of: {', '.join(FORMATS)}.")] = None
    header: Annotated[Texts, _files("--header yes|no", "Whether the first row is a header.")] = None
    encoding: Annotated[
        Texts, _files("--encoding NAME", "For text that is not UTF-8 or UTF-16: cp1252, gbk, ...")
    ] = None
    sheet: Annotated[Texts, _files("--sheet NAME", "The sheet of a workbook.")] = None
    flatten: Annotated[
        bool, _files("--flatten", "Read label images in .npy files with a row for each pixel.")
    ] = False
    decimal: Annotated[Text, _files("--decimal .|,", "The decimal mark, where unclear.")] = None
    missing_values: Annotated[
        Texts, _files("--missing-values A,B", "What counts as missing, besides an empty cell.")
    ] = None
    memory_limit: Annotated[
        Text,
        _files("--memory-limit SIZE", f"Memory for the join; {JOIN_MEMORY} for labels alone."),
    ] = None
    weights: Annotated[Text, _rows("--weights FILE:COLUMN", "A weight for each row.")] = None


@dataclass(frozen=True)
class CutFlags:
    truth_pairs: Annotated[
        Texts, _shapes("--truth-pairs A,B", "The two columns of ids, if the reference lists pairs.")
    ] = None
    sources: Annotated[
        Texts, _shapes("--sources A,B", 'The names of two tables that the pairs link, or "one".')
    ] = None
    threshold: Annotated[
        float | None,
        _shapes("--threshold T", "Count the pairs that score this or more; a tree's height."),
    ] = None
    clusters: Annotated[
        int | None, _shapes("--clusters K", "Cut a tree into this many clusters.", min=1)
    ] = None
    pairs: Annotated[
        Texts, _shapes("--pairs A,B", "The columns of ids in a list of links or edges.")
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
        Text, _shapes("--split SIGN", "With --overlapping, the sign between groups in one cell.")
    ] = None
    memberships: Annotated[
        bool, _shapes("--memberships", "Several columns are each row's shares in the clusters.")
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
    str, Argument(help="The points, as FILE or FILE:PATTERN. With --graph, leave them out.")
]
LabelsArgument = Annotated[Text, Argument(help="The clustering, as FILE:COLUMN or FILE.")]
Points = Annotated[Text, Option(metavar="FILE", help="The points, as FILE or FILE:PATTERN.")]
Graph = Annotated[
    Text, Option(metavar="FILE", help="In place of points: edges, or FILE.h5ad:connectivities.")
]
Batches = Annotated[
    Text, Option(metavar="FILE:COLUMN", help="Each row's batch, such as its donor.")
]
Segments = Annotated[
    Text, scoring("--segments FILE:COLUMN", "Also score the rows of each day, country or the like.")
]
Blocks = Annotated[
    Text, scoring("--blocks FILE:COLUMN", "For intervals and tests: each row's donor or slide.")
]
Seed = Annotated[int, scoring("--seed N", "The seed for all that is random.", min=0)]
Threads = Annotated[int | None, scoring("--threads N", "The number of threads.", min=1)]


@dataclass(frozen=True)
class PointFlags:
    features: Annotated[
        Texts, _files("--features A,B", "The columns of the points, by name or pattern.")
    ] = None
    categories: Annotated[
        Texts, _files("--categories A,B", "Features whose numbers name categories, for gower.")
    ] = None
    scale: Annotated[bool, scoring("--scale", "Give each feature mean 0 and variance 1.")] = False
    metric: Annotated[
        str, scoring("--metric NAME", "The distance: cosine, gower, precomputed, ...")
    ] = "euclidean"
    metric_options: Annotated[
        Texts, scoring("--metric-options p=3", "Numbers that the metric takes, as minkowski does.")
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
        Texts, scoring("--fail-over vi=0.5", "The same, for measures where lower is better.")
    ] = None
    baseline: Annotated[
        bool,
        scoring("--baseline", "Add what shuffled labels score; against a reference, p-values too."),
    ] = False


@dataclass(frozen=True)
class VariantFlags(ScoreFlags):
    """With those options of measures against a reference that have flags of their own."""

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
        int | None, output("--digits N", "The decimals in such a table.", min=0, max=17)
    ] = None
    percent: Annotated[bool, output("--percent", "Show its scores times 100.")] = False
    bold: Annotated[
        bool | None, output("--bold/--no-bold", "Set its best scores in bold, as a study does.")
    ] = None
    html: Annotated[Path | None, output("--html FILE", "Write a self-contained report.")] = None
    plot: Annotated[
        Texts, output("--plot [KIND=]FILE", "Write a plot as PNG, SVG or PDF. May be repeated.")
    ] = None


Tolerance = Annotated[
    float | None,
    scoring("--tolerance T", "Estimate the silhouette to within this, such as 0.0001."),
]
