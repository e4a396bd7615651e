"""From a command's files and flags to `Rows`, with noise labels found and points scaled."""

from collections.abc import Hashable, Set
from dataclasses import fields, replace
from typing import Any

from typer import Context

from clustergauge.analysis.plan import Plan
from clustergauge.cli.options import JOIN_MEMORY, FileFlags, PointFlags, ShapeFlags, comma_list
from clustergauge.cli.plan import check_flags
from clustergauge.errors import InputError
from clustergauge.files.database import open_database
from clustergauge.files.features import Features
from clustergauge.files.fields import Field
from clustergauge.files.opening import Named, OpenInputs, open_inputs
from clustergauge.files.rows import FileWording, fetch_rows
from clustergauge.files.shapes import Network
from clustergauge.files.source import Reading
from clustergauge.files.spelling import spellings_among
from clustergauge.inputs.doubts import refuse_doubts
from clustergauge.inputs.gaps import refuse_gaps
from clustergauge.inputs.joining import read_space
from clustergauge.inputs.labels import Labeling, as_objects
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.mixed import with_categories
from clustergauge.inputs.point_shapes import ColumnNumbers
from clustergauge.inputs.points import read_points
from clustergauge.inputs.rows import GROUPINGS, Rows, role_of
from clustergauge.inputs.scaling import scaled
from clustergauge.kernels import Array

MOST_ROWS_BY_ID = 500_000  # past this, explain keeps the rows' ids only if it must list them
_LISTS = {"missing_values", "features", "categories", "pairs", "truth_pairs", "sources"}


def name_inputs(files: FileFlags, *given: tuple[Any, str | None]) -> Named:
    """The inputs that were given, each with its role, in the order that `--id` follows."""
    given = (*given, ("weights", files.weights))
    return [(role, text) for role, text in given if text is not None]


def labels_and_space(
    context: Context, points: str, labels: str | None, graph: str | None
) -> list[tuple[str, str | None]]:
    """The roles in POINTS LABELS, or in LABELS --graph EDGES."""
    if (labels is None) != (graph is not None):
        verb = context.info_name
        raise InputError(
            f"{verb} takes the points and then the labels, as in: {verb} cells.csv "
            f"cells.csv:cluster; or the labels and a graph, as in: {verb} labels.txt --graph g.txt"
        )
    given = [("points", points), ("labels", labels)] if graph is None else [("labels", points)]
    context.params.update({"points": None, **dict(given)})  # as the report names them
    return [*given, ("graph", graph)]


def load(
    named: Named,
    files: FileFlags,
    shapes: ShapeFlags,
    plan: Plan,
    points: PointFlags | None = None,
    **settings: Any,
) -> Rows:
    """The joined rows of the files, with any points or graph as their space."""
    return next(iter(load_spaces(named, files, shapes, plan, points, **settings).values()))


def load_spaces(
    named: Named,
    files: FileFlags,
    shapes: ShapeFlags,
    plan: Plan,
    points: PointFlags | None = None,
    *,
    most_ids: float = 0,
    each_file: bool = False,
    changes: bool = False,
) -> dict[Hashable, Rows]:
    """The joined rows with each file of points, or the graph, by its name.

    Past `most_ids` rows, equal rows may be grouped and lose their ids.
    """
    roles, points = {role for role, _ in named}, points or PointFlags()
    check_flags(roles, shapes, points, plan.rules)
    reading = replace(
        _reading(files, shapes, points, roles), each_file=each_file, as_given=plan.rules["as_given"]
    )
    memory_limit = files.memory_limit or (None if roles & {"points", "graph"} else JOIN_MEMORY)
    with open_database(memory_limit, plan.threads) as database:
        job = open_inputs(database, named, reading)
        needs_ids = (
            job.points or shapes.overlapping or any(e.shape is not None for e in job.labelings)
        )
        is_large = max(table.rows for table in job.join.tables) > most_ids
        rows, places = fetch_rows(job, plan.rules, counted=is_large and not needs_ids)
        _refuse_empty(rows)
        rows, fields = _with_roles(rows, job, roles)
        rows = with_noise_labels_found(rows, both_sides=changes)
        spaces: dict[Hashable, Rows] = {
            name: _with_space(rows, space, places[name], plan)
            for name, (_, space) in job.points.items()
        } or {"": rows}
        for each in spaces.values():
            refuse_doubts(each)
        # Groups and changes have rules of their own for a row that one side lacks.
        if not (shapes.overlapping or changes):
            for each in spaces.values():
                refuse_gaps(each, FileWording(job, fields), of_embedding=len(spaces) > 1)
    if not points.scale:
        return spaces
    return {name: scaled(each, "labels" not in roles) for name, each in spaces.items()}


def _with_roles(rows: Rows, job: OpenInputs, roles: Set[str]) -> tuple[Rows, dict[str, Field]]:
    """The reference is the first labeling and the groupings are last. Also gives their fields."""
    found = list(zip(job.labelings, rows.candidates.items(), strict=True))
    fields, columns = {"weights": job.weights} if job.weights else {}, {}
    for role, place in ("truth", 0), *((role, -1) for role in reversed(GROUPINGS)):
        if role in roles:
            fields[role], (_, columns[role]) = found.pop(place)
    sole = "pred" if "truth" in roles else "labels"
    candidates: dict[Hashable, Labeling] = {}
    for field, (name, labeling) in found:
        name = name if "candidates" in roles else sole
        fields[role_of(name)], candidates[name] = field, labeling
    truth = columns.pop("truth", None)
    return replace(rows, candidates=candidates, truth=truth, groupings=columns), fields


def _with_space(rows: Rows, space: Features | Network, places: Array, plan: Plan) -> Rows:
    if isinstance(space, Network):
        return replace(rows, space=space.values, space_rows=places)
    points = read_points(space.values, plan.metric.name == "precomputed", plan.threads)
    width = points.values.shape[1]
    names = space.features if len(space.features) == width else ColumnNumbers(width)
    points = with_categories(points, space.categories, names)
    points = replace(points, category_names=space.categories, dates=space.dates)
    points = read_space(points, plan.metric, plan.threads)
    return replace(rows, space=points, space_rows=places, features=space.features)


def _refuse_empty(rows: Rows) -> None:
    if (unweighed := rows.unusable.get("missing_weight")) is not None and unweighed.all():
        raise InputError("There are no rows to score: every weight is missing.", code="no_rows")
    for name, labeling in rows.candidates.items():
        if not len(labeling.names):
            raise InputError(
                f'There are no rows to score: every label of "{name}" is missing.', code="no_rows"
            )


def _reading(files: FileFlags, shapes: ShapeFlags, points: PointFlags, roles: set[Any]) -> Reading:
    """Most flags are settings of the same name."""
    known = {each.name for each in fields(Reading)}
    flags = vars(files) | vars(shapes) | vars(points)
    given = {k: v for k, v in flags.items() if k in known and v not in (None, [])}
    for name in given.keys() & _LISTS:
        given[name] = comma_list(given[name])
    given["metric"] = Metric.parse(points.metric).name
    has_links = "curve" in roles or bool(shapes.pairs and "graph" not in roles)
    return Reading(**given, links=has_links or shapes.tree or shapes.is_cut)


def with_noise_labels_found(rows: Rows, both_sides: bool = False) -> Rows:
    """Finds the labels that `--noise` and `--truth-noise` name, however the files spell them.

    With `both_sides`, `--noise` is looked for in the reference too.
    """
    options, truth, candidates = rows.options.copy(), rows.truth, rows.candidates
    if (typed := options["truth_noise"]) is not None and truth is not None:
        options["truth_noise"], (truth,) = _with_one_name(str(typed), [truth])
    if (typed := options["noise"]) is not None:
        sides = [*candidates.values(), *([truth] if both_sides and truth is not None else [])]
        options["noise"], sides = _with_one_name(str(typed), sides)
        candidates = dict(zip(candidates, sides, strict=False))
        truth = sides[-1] if both_sides else truth
    return replace(rows, candidates=candidates, truth=truth, options=options)


def _with_one_name(typed: str, labelings: list[Labeling]) -> tuple[Hashable, list[Labeling]]:
    """The first spelling of `typed` that is found, and the labelings respelled to match it."""
    label: Hashable = None
    renamed = []
    for labeling in labelings:
        names = labeling.names
        for index in spellings_among(names, typed)[:1]:
            label = as_objects(names)[index] if label is None else label
            if as_objects(names)[index] != label:
                names = as_objects(names).copy()
                names[index] = label
        renamed.append(replace(labeling, names=names))
    return typed if label is None else label, renamed
