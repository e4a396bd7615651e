"""The one list of measures and of kinds of input, and all that is known about each."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, wraps
from importlib import import_module
from typing import Any, Literal, TypeAlias, TypeVar

from clustergauge.errors import ClustergaugeError, InputError, UndefinedMeasureError, did_you_mean
from clustergauge.inputs.selection import Against
from clustergauge.inputs.task import Task
from clustergauge.kernels import Array
from clustergauge.measures import FORMULAS
from clustergauge.measures.summary import (
    Estimated,
    Influence,
    PairedInfluence,
    ScoredRows,
    Shuffles,
)
from clustergauge.messages import Message, Option

Weighting: TypeAlias = Literal["any", "whole", "none"]
Better: TypeAlias = Literal["higher", "lower"] | None
Options: TypeAlias = Mapping[str, Any]
Summary = TypeVar("Summary")
Value = TypeVar("Value")

UNBOUNDED = (0.0, math.inf)
DEFAULTS = "(defaults)"  # first among the names asked for, it stands for those of the input
OF_PAIRS = "pair_f1", "pair_precision", "pair_recall"
_ROUNDING = 1e-6  # the accuracy that is promised for float32 points
_VERBS = {"reference": "compare", "points": "assess"}


@dataclass(frozen=True, eq=False, kw_only=True)
class InputKind:
    """A kind of input: how to know it, summarise it, shuffle it and delete its rows.

    A summary says in `_whole` whether its weights count rows, and keeps results in `_shared`.
    """

    name: str  # the `kind` of its measures, which several kinds of input may share
    against: Against
    needs: str  # in words, such as "reference labels"
    defaults: tuple[str, ...]
    read: Callable[..., Task]  # its arguments and their docstring are those of each measure
    accepts: Callable[[Task], bool]  # whether the task can be summarised so
    claims: Callable[[Task], bool] | None = None  # whether to prefer it; by default, if it accepts
    excludes: str = ""  # why a task that this kind claims can have no other kind's measures
    build: Callable[[Task], Any]
    # The summary of two bare arguments, if they need no checks; else None. It speeds up loops.
    shortcut: Callable[[Any, Any], Any] = lambda first, second: None
    describe: Callable[[Task, Any], ScoredRows]
    # For a summary that leaves withheld rows out of its distances, what scales its scores.
    penalty: Callable[[Any], float] = lambda summary: 1.0
    convention: Callable[["Measure", Any], float | None] = lambda measure, summary: None
    # Runs shared passes, given several clusterings' summaries and the `needs` of all measures.
    prepare: Callable[[Sequence[Any], set[str]], None] = lambda summaries, needs: None
    release: Callable[[Any], None] = lambda summary: None  # drops what values by row do not need
    influence: Callable[["Measure", Any, Options, int | None], Influence] | None = None
    # The ends of an interval at a given level, where the jackknife of rows would not do.
    interval: Callable[["Measure", Any, float], tuple[float, float]] | None = None
    paired: (
        Callable[["Measure", Task, Task, Options, int | None], Iterator[PairedInfluence]] | None
    ) = None
    shuffles: Callable[[Any, Options, int | None], Shuffles] | None = None

    @property
    def verb(self) -> str:
        return _VERBS[self.against]

    def defaults_for(self, tasks: Sequence[Task]) -> tuple[str, ...]:
        """Against links, only measures of pairs: others depend on records that no link lists."""
        is_plain = self.against == "reference" and self.claims is None
        return OF_PAIRS if is_plain and tasks[0].is_against_links else self.defaults

    def caveats(self, task: Task) -> list[str]:
        """The shapes' caveats, if this kind scores plain labels in place of the shapes."""
        return task.caveats if self.claims is None else []

    def summary_of(self, task: Task) -> Any:
        if self not in task.summaries:
            task.summaries[self] = self.build(task)
        return task.summaries[self]

    def fits(self, tasks: Sequence[Task]) -> bool:
        own = [task for task in tasks if task.against == self.against]
        return bool(own) and all(map(self.accepts, own))

    def is_claimed(self, tasks: Sequence[Task]) -> bool:
        own = (task for task in tasks if task.against == self.against)
        return self.fits(tasks) and (self.claims is None or any(map(self.claims, own)))


@dataclass(frozen=True, eq=False, kw_only=True)
class Traits:
    """What the verbs know of a measure. Each function takes the summary and the options."""

    needs: tuple[str, ...] = ()  # passes that its kind of input can share between measures
    reserve: Callable[..., None] | None = None  # requests a number of neighbours before the search
    on_request: bool = False  # too costly to be part of measures="all"
    # Given a task, whether it is shown after the defaults, and whether it ranks before them.
    joins_defaults: Callable[[Task], bool] | None = None
    leads_rankings: Callable[[Task], bool] | None = None
    by_row: Callable[..., Array] | None = None  # a value for each of the summary's units
    by_cluster: Callable[..., Array] | None = None  # by default, the mean of those
    scale: str = ""  # how to read it in a headline, such as "1 is identical and 0 is chance"
    inflated: bool = False  # random labels score well above 0, and are often taken for agreement
    favours: Literal["more", "fewer", ""] = ""  # clusters, so that singletons or one cluster win
    rewards_singletons: bool = False  # implied by favours="more"
    by_convention: bool = True  # whether its kind may settle the score, as for identical labels
    note: Callable[[Any, float], str] | None = None  # what a surprising score means; may be empty
    linear: bool = False  # in the one sum that shuffles change, so its chance level is exact
    chance: Callable[..., Any] | None = None  # refines the `ShuffleTest` that its kind gives
    # Its jackknife, if its kind has no general one.
    influence: Callable[..., Influence] | None = None
    # Given a tolerance, a level and a seed. It gives None if the exact value costs no more.
    estimate: Callable[[Any, float, float, int | None], Estimated | None] | None = None


@dataclass(frozen=True)
class Measure:
    """One entry of the registry.

    Attributes:
        name: The function, the result key and the word on the command line.
        kind: "external" needs reference labels; "internal" needs the points. The others are
            named after their input, such as "graph" or "batch".
        family: The group of related measures that it belongs to.
        bounds: The least and the greatest value that it can take.
        better: "higher" or "lower"; None if it describes the data and ranks nothing.
        symmetric: Whether the reference and the prediction can change places.
        adjusted: Whether random labels score about 0.
        weights: The weights that it has a meaning for: "any", "whole" or "none".
        cost: How time grows with the rows n, the clusters k and the dimensions d.
        options: The options that choose its variant, such as `average`, with their defaults.
        description: What it means, in a line and then in full.
    """

    name: str
    kind: str
    family: str
    bounds: tuple[float, float]
    better: Better
    symmetric: bool
    adjusted: bool
    weights: Weighting
    cost: str
    options: Options = field(hash=False)
    description: str = field(repr=False)
    _formula: Callable[..., float] = field(repr=False)
    _keywords: Mapping[str, Any] = field(repr=False, hash=False)  # the formula's, with annotations
    _input: InputKind = field(repr=False)
    _traits: Traits = field(repr=False)

    @property
    def summary(self) -> str:
        """The first line of the description."""
        return self.description.partition("\n")[0]

    @property
    def _rewards_singletons(self) -> bool:
        """Whether a candidate can raise its score by leaving rows in clusters of their own."""
        return self._traits.rewards_singletons or self._traits.favours == "more"

    def _own(self, options: Options) -> dict[str, Any]:
        return {name: options[name] for name in self._keywords if name in options}


# Each measure, and after it any forms that it has for other kinds of input.
_FORMS: dict[str, list[Measure]] = {}
_EXCLUSIVE: dict[InputKind, None] = {}


def register(measure: Measure) -> None:
    if measure._input.excludes:
        _EXCLUSIVE[measure._input] = None
    _FORMS.setdefault(measure.name, []).append(measure)


_MODULES = [f"clustergauge.measures.{name}" for name in FORMULAS]


def _forms_of(name: str) -> list[Measure]:
    """A measure's forms so far, importing modules until one defines it. Empty if none does."""
    for module in _MODULES:
        if name in _FORMS:
            import_module(_FORMS[name][0]._formula.__module__)  # waits for another thread's import
            break
        import_module(module)
    return _FORMS.get(name, [])


def _all_forms() -> list[list[Measure]]:
    _import_formulas()
    return sorted(_FORMS.values(), key=lambda forms: _place(forms[0]._formula.__module__))


@cache
def _import_formulas() -> None:
    for module in _MODULES:
        import_module(module)


def _place(module: str) -> int:
    return _MODULES.index(module) if module in _MODULES else len(_MODULES)


def list_measures(*, kind: str | None = None) -> list[Measure]:
    """Every measure, or those of one kind, such as "external" or "internal"."""
    everyone = [forms[0] for forms in _all_forms()]
    if kind not in (None, *(kinds := dict.fromkeys(measure.kind for measure in everyone))):
        raise InputError(Option("kind"), f" must be one of {', '.join(kinds)}, not {kind!r}.")
    return [measure for measure in everyone if kind in (None, measure.kind)]


def find_measure(name: str, against: Against | None = None) -> Measure:
    """By name; if `against` is given, it must be a measure of that verb."""
    if not isinstance(name, str) or not _forms_of(name):
        names = [
            *dict.fromkeys(m.name for m in _every_form() if against in (None, m._input.against))
        ]
        raise InputError(
            f'There is no measure "{name}".{did_you_mean(name, names)} '
            f"Choose from: {', '.join(names)}."
        )
    for measure in _FORMS[name]:
        if against in (None, measure._input.against):
            return measure
    raise InputError(
        f"{name} needs {measure._input.needs}: use {measure._input.verb}.", code="unfit_measure"
    )


def names_asked(
    names: str | Iterable[str] | None, against: Against | None = None
) -> list[str] | None:
    """What a `measures=` option holds, checked as far as can be without the input."""
    if names is None:
        return None
    asked = list(dict.fromkeys([names] if isinstance(names, str) else names))
    if not asked:
        raise InputError(Option("measures"), ' is empty. Name at least one, or pass "all".')
    if asked != ["all"]:
        asked = [name if name is DEFAULTS else find_measure(name, against).name for name in asked]
    return asked


def choose_measures(asked: Sequence[str] | None, tasks: Sequence[Task]) -> list[Measure]:
    """Each measure in the form that suits the tasks. "all" means all that they call for."""
    if asked is None or DEFAULTS in asked:
        usual = (name for kind in leading_kinds(tasks) for name in kind.defaults_for(tasks))
        asked = [*usual, *volunteers("joins_defaults", tasks), *(asked or ())[1:]]
    elif list(asked) == ["all"]:
        leading_kinds(tasks)  # refuses input that no measure takes
        asked = _called_for(tasks)
    return [form_for(name, tasks) for name in dict.fromkeys(asked)]


def volunteers(
    trait: Literal["joins_defaults", "leads_rankings"], tasks: Sequence[Task]
) -> list[str]:
    """The measures that have this trait for all the tasks of their side."""
    return [
        measure.name
        for measure in _every_form()
        if (holds := getattr(measure._traits, trait))
        and measure._input.fits(tasks)
        and all(holds(task) for task in tasks if task.against == measure._input.against)
    ]


def leading_kinds(tasks: Sequence[Task]) -> list[InputKind]:
    """The kind that the tasks call for, against the reference and against the points."""
    kinds = _kinds()
    ordered = sorted(kinds, key=_precedence, reverse=True)
    leaders = {kind.against: kind for kind in ordered if kind.is_claimed(tasks)}
    if not leaders:
        offers = dict.fromkeys(kind.needs for kind in kinds if kind.against == tasks[0].against)
        refusals = [each for task in tasks for each in task.refusals]
        raise InputError(
            *refusals[:1] or [f"No measure takes this. They take {'; '.join(offers)}."],
            code="no_partition",
        )
    return [leaders[against] for against in _VERBS if against in leaders]


def form_for(name: str, tasks: Sequence[Task]) -> Measure:
    if not all(task.is_plain for task in tasks):  # other forms are for other shapes
        _import_formulas()
    forms = [measure for measure in _forms_of(name) if measure._input.fits(tasks)]
    if forms and (sole := _sole_kind(tasks, forms[0]._input.against)):
        own = (measure for measure in forms if measure._input is sole)
        return next(own, replace(forms[0], _formula=_excluded(sole), _input=sole, _traits=Traits()))
    if len(forms) > 1:
        forms.sort(key=lambda m: (not m._input.is_claimed(tasks), _precedence(m._input)))
    if forms:
        return forms[0]
    kind = _FORMS[name][0]._input
    require_side(name, [task.against for task in tasks])
    others = (
        Message(f" For this input, choose from: {', '.join(fitting)}.")
        if (fitting := _called_for(tasks))
        else ""
    )
    refusal = next((" " + each for task in tasks for each in task.refusals), "")
    raise InputError(f"{name} needs {kind.needs}.", refusal, others, code="unfit_measure")


def require_side(name: str, sides: Collection[Against]) -> None:
    """Refuse a measure that needs the reference or the points, if those were not given."""
    kind = find_measure(name)._input
    if all(form._input.against not in sides for form in _FORMS[name]):
        raise InputError(
            f"{name} needs {kind.needs}, and none were given. Pass ",
            Option("truth" if kind.against == "reference" else "X"),
            ".",
            code="unfit_measure",
        )


def _sole_kind(tasks: Sequence[Task], against: Against) -> InputKind | None:
    return next((k for k in _EXCLUSIVE if k.against == against and k.is_claimed(tasks)), None)


def _excluded(kind: InputKind) -> Callable[..., float]:
    def refuse(summary: Any, **options: Any) -> float:
        raise UndefinedMeasureError(kind.excludes)

    return refuse


def _kinds() -> list[InputKind]:
    return list(dict.fromkeys(measure._input for measure in _every_form()))


def _every_form() -> list[Measure]:
    return [measure for forms in _all_forms() for measure in forms]


def _called_for(tasks: Sequence[Task]) -> list[str]:
    fitting = {k for k in _kinds() if k.fits(tasks) and _sole_kind(tasks, k.against) in (None, k)}
    claimed = {kind for kind in fitting if kind.is_claimed(tasks)}
    wanted = (
        measure.name
        for measure in _every_form()
        if measure._input in (fitting if measure._traits.joins_defaults else claimed)
        and not measure._traits.on_request
    )
    return list(dict.fromkeys(wanted))


def _precedence(kind: InputKind) -> bool:
    """A sort key. Kinds with `claims` go first, since plain labels can stand for most shapes."""
    return kind.claims is None


def evaluate(measure: Measure, summary: Any, options: Options) -> float:
    """Score a summary, under the rules that all measures share."""
    return with_penalty(measure, summary, score_clustered_rows(measure, summary, options))


def with_penalty(measure: Measure, summary: Any, value: float) -> float:
    """Count against a score the withheld rows that were left out of the distances."""
    if (share := measure._input.penalty(summary)) == 1 or measure.better is None:
        return value
    return value * share if measure.better == "higher" else min(value / share, measure.bounds[1])


def score_clustered_rows(measure: Measure, summary: Any, options: Options) -> float:
    """The score before any penalty for withheld rows."""
    if measure.weights == "whole" and not summary._whole:
        raise UndefinedMeasureError(
            f"{measure.name} counts rows, so it is undefined for fractional weights."
        )
    if measure.weights == "none" and summary.weighted:
        raise UndefinedMeasureError(f"{measure.name} takes no weights.")
    if (agreed := measure._input.convention(measure, summary)) is not None:
        return agreed
    return within_bounds(measure, float(measure._formula(summary, **measure._own(options))))


def within_bounds(measure: Measure, value: float) -> float:
    """Clips a value that rounding put out of range. Anything more is a fault in the measure."""
    low, high = measure.bounds
    if not low - _ROUNDING <= value <= high + _ROUNDING:
        raise ClustergaugeError(
            f"{measure.name} came out as {value!r}, outside its range of {low:g} to {high:g}. "
            "That is a fault in the measure, not in the input. Please report it."
        )
    return min(max(value, low), high) + 0.0  # which also turns -0.0 into 0.0


def shared(compute: Callable[[Summary], Value]) -> Callable[[Summary], Value]:
    """Keep a function's value on the summary, so that a family of measures computes it once."""

    @wraps(compute)
    def recall(summary: Any) -> Value:
        if compute.__qualname__ not in summary._shared:
            summary._shared[compute.__qualname__] = compute(summary)
        return summary._shared[compute.__qualname__]  # type: ignore[no-any-return]

    return recall
