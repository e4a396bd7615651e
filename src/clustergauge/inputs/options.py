"""The options that say which rows are scored. Verbs, scorers and flags all get them from here."""

import inspect
from collections.abc import Callable, Collection, Hashable, Mapping
from functools import wraps
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    ParamSpec,
    TypeAlias,
    TypedDict,
    TypeVar,
    cast,
    get_args,
    get_origin,
    get_type_hints,
)

from clustergauge.errors import InputError, check_choice
from clustergauge.inputs.arrays import by_value, is_array
from clustergauge.messages import Option

NoiseAs: TypeAlias = Literal["penalize", "singletons", "drop", "cluster"]
GapRule: TypeAlias = Literal["raise", "penalize", "singletons", "drop"]
TruthSample: TypeAlias = Literal["uniform", "by_size"]
Doubted: TypeAlias = Literal["labels", "ids", "features", "rows", "pairs"]

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


class About(NamedTuple):
    default: Any
    help: str
    placeholder: str  # for the value of its flag, as LABEL is in --noise LABEL
    flag_help: str
    flag_default: Any = None  # if the command's differs
    needs_reference: bool = False
    takes_several: bool = False


class RowOptions(TypedDict, total=False):
    """To add an option, declare it here and apply it in `selection.py` or `noise.py`."""

    noise: Annotated[
        Hashable,
        About(
            None,
            "The label of rows that are in no cluster. Without it, the verbs take -1, -2 and -3 "
            "as noise among whole numbers from 0, and a measure's own function takes none.",
            "LABEL",
            "The label for noise. By default -1, -2 and -3 among whole numbers.",
        ),
    ]
    noise_as: Annotated[
        NoiseAs,
        About(
            "penalize",
            'With "penalize", each noise row is a cluster of its own against a reference or a '
            'graph, and counts as 0 against points. "singletons" makes it a cluster of its '
            'own against points too. "drop" leaves it out. "cluster" scores the labels as given.',
            "RULE",
            "How noise rows count. penalize: against the score. singletons: each as a cluster of "
            "its own. drop: not at all. cluster: as one ordinary cluster.",
        ),
    ]
    truth_noise: Annotated[
        Hashable,
        About(
            None,
            "The reference's label for rows to leave out.",
            "LABEL",
            "Leave out the rows with this reference label.",
            needs_reference=True,
        ),
    ]
    truth_sample: Annotated[
        TruthSample | None,
        About(
            None,
            'If only some entities are labelled, each of them whole: "uniform" if they were drawn '
            'with equal chances, or "by_size" if they were found by drawing rows.',
            "SCHEME",
            "The reference labels only a sample of entities, drawn with equal chances (uniform) or "
            "by drawing rows (by_size).",
            needs_reference=True,
        ),
    ]
    missing: Annotated[
        GapRule,
        About(
            "raise",
            'For a missing value, which by default is an error. "penalize", "singletons" and '
            '"drop" treat a row that the clustering leaves blank as `noise_as` treats noise. Each '
            "leaves out a row that lacks its reference label, its batch or a feature.",
            "RULE",
            "How rows with a missing value count: penalize, singletons or drop, as for noise. "
            "raise makes them an error.",
            flag_default="penalize",
        ),
    ]
    unmatched: Annotated[
        GapRule,
        About(
            "raise",
            'For an id that some input lacks, which by default is an error. "penalize", '
            '"singletons" and "drop" treat a row that the clustering lacks as `noise_as` treats '
            "noise. Each leaves out a row that the reference or the points lack.",
            "RULE",
            "How ids that one file lacks count: penalize, singletons or drop, as for noise. raise "
            "makes them an error.",
            flag_default="penalize",
        ),
    ]
    as_given: Annotated[
        Doubted | Collection[Doubted],
        About(
            (),
            'What to take exactly as it is, although it looks like something else: "labels", '
            '"features", or in files "ids", "rows" or "pairs". A refusal names the word.',
            "WHAT",
            "After a refusal that names it: take the labels, ids, features, rows or pairs exactly "
            "as they are.",
            takes_several=True,
        ),
    ]


class Declared(NamedTuple):
    type: Any
    about: About

    @property
    def choices(self) -> tuple[str, ...]:
        members = (self.type, *get_args(self.type))
        return next((get_args(each) for each in members if get_origin(each) is Literal), ())


DECLARED = {
    name: Declared(*get_args(hint))
    for name, hint in get_type_hints(RowOptions, include_extras=True).items()
}
OF_REFERENCE = tuple(name for name, each in DECLARED.items() if each.about.needs_reference)
_DEFAULTS = {name: each.about.default for name, each in DECLARED.items()}


def checked_options(given: Mapping[str, Any]) -> RowOptions:
    """Every option, with its default if it is not given."""
    options = dict(_DEFAULTS)
    for name, value in given.items():
        if value is None:
            continue
        choices = DECLARED[name].choices
        if DECLARED[name].about.takes_several:
            value = tuple(value) if isinstance(value, list | tuple | set | frozenset) else (value,)
            for each in value:
                check_choice(name, each, choices)
        elif choices:
            check_choice(name, value, choices)
        elif is_array(value := by_value(value)) or isinstance(value, list | set):
            raise InputError(Option(name), " takes one value, not several.", code="bad_option")
        options[name] = value
    return cast(RowOptions, options)


def refuse_options_of_reference(options: Mapping[str, Any]) -> None:
    """For a job that has no reference labels."""
    for name in OF_REFERENCE:
        if options[name] is not None:
            raise InputError(
                Option(name),
                " needs reference labels. Pass ",
                Option("truth"),
                ".",
                code="idle_option",
            )


def labels_as_given(options: RowOptions) -> RowOptions:
    """The options under which no label is noise unless `noise` names it."""
    return options if options["noise"] is not None else options | {"noise_as": "cluster"}


def without_noise(options: RowOptions) -> RowOptions:
    """The options for counting a table, whose noise is dealt with when it is scored."""
    return checked_options(
        {name: options.get(name) for name in ("missing", "unmatched", "as_given")}
        | {"noise_as": "cluster"}
    )


def without_doubts(options: RowOptions) -> RowOptions:
    """The options for a block of rows, which is too little to judge the input by."""
    everything: tuple[Doubted, ...] = get_args(Doubted)
    return options | {"as_given": everything}


def once_selected(options: RowOptions) -> RowOptions:
    """The options for scoring other labels on rows that `select` has chosen."""
    return AS_GIVEN | {"truth_sample": options["truth_sample"]}


def for_known_labels(options: RowOptions) -> RowOptions:
    """The options where the only labels are the reference, whose rows `noise` then leaves out."""
    ignored = options["noise"] if options["truth_noise"] is None else options["truth_noise"]
    options = options | {"noise": None, "truth_noise": ignored}
    # A row without coordinates cannot be a cluster of its own.
    return checked_options(
        {
            k: "penalize" if k in ("missing", "unmatched") and v == "singletons" else v
            for k, v in options.items()
        }
    )


AS_GIVEN = without_doubts(labels_as_given(checked_options({})))


def row_options(
    *, without: Collection[str] = (), infer_noise: bool = True
) -> Callable[[Callable[Arguments, Returned]], Callable[Arguments, Returned]]:
    """Give a function that ends in `**rules: Unpack[RowOptions]` those options as its keywords.

    It receives all of them, checked. Its signature and its docstring's `Args:` show them.
    """
    offered = {name: each for name, each in DECLARED.items() if name not in without}

    def decorate(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
        declared = inspect.signature(function)
        *own, _ = declared.parameters.values()
        added = [
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=about.default, annotation=kind
            )
            for name, (kind, about) in offered.items()
        ]
        signature = declared.replace(parameters=[*own, *added])

        @wraps(function)
        def call(*inputs: Any, **keywords: Any) -> Returned:
            for name in keywords.keys() - signature.parameters.keys():
                raise TypeError(
                    f"{function.__name__}() got an unexpected keyword argument {name!r}"
                )
            options = checked_options({k: keywords.pop(k) for k in offered if k in keywords})
            keywords |= options if infer_noise else labels_as_given(options)
            return function(*inputs, **keywords)

        call.__signature__ = signature  # type: ignore[attr-defined]
        call.__doc__ = _with_arguments(inspect.getdoc(function) or "", offered)
        return call

    return decorate


def _with_arguments(docstring: str, options: Mapping[str, Declared]) -> str:
    """An option that the docstring explains in its own way keeps that."""
    text, marker, examples = docstring.partition("\n\nExamples:")
    lines = [
        f"    {name}: {each.about.help}"
        for name, each in options.items()
        if f"\n    {name}:" not in text
    ]
    heading = [] if "\nArgs:\n" in text else ["\nArgs:"]
    return "\n".join([text, *heading, *lines]) + marker + examples
