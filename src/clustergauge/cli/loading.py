"""From a command's file arguments and flags to the arguments of the library."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np

from clustergauge.cli.checks import check_flags
from clustergauge.cli.loaded import Loaded, lacked
from clustergauge.cli.noise import find_noise
from clustergauge.cli.options import (
    JOIN_MEMORY,
    FileFlags,
    NoiseFlags,
    PointFlags,
    ShapeFlags,
    comma_list,
)
from clustergauge.cli.scaling import standardised
from clustergauge.errors import InputError
from clustergauge.files.apart import fetch_apart
from clustergauge.files.database import open_database
from clustergauge.files.job import Job, open_job
from clustergauge.files.opening import Named
from clustergauge.files.reading import Reading
from clustergauge.files.rows import AlignedRows, fetch_rows, refuse_missing
from clustergauge.files.unlabelled import sample_notes
from clustergauge.inputs.ids import ABSENT, Keyed, positions_in, without_ids
from clustergauge.inputs.labels import Labeling
from clustergauge.inputs.metric import Metric
from clustergauge.kernels import Array

MOST_ROWS_BY_ID = 500_000  # past this, rows leave the database only if --moved asks for them


def name_inputs(files: FileFlags, *given: tuple[Any, str | None]) -> Named:
    """The inputs that were given, each with its role, in the order that `--id` follows."""
    given = (*given, ("weights", files.weights))
    return [(role, text) for role, text in given if text is not None]


def load(
    named: Named,
    files: FileFlags,
    shapes: ShapeFlags,
    noise: NoiseFlags,
    threads: int | None,
    points: PointFlags | None = None,
    *,
    truth_sample: str | None = None,
    most_ids: float = 0,
    each_file: bool = False,
) -> Loaded:
    """Join the files. Labels of more than `most_ids` rows come counted, without their ids."""
    roles = {role for role, _ in named}
    points = points or PointFlags()
    check_flags(roles, files, shapes, noise, points, truth_sample)
    reading = replace(_reading(files, shapes, points, roles), each_file=each_file)
    memory_limit = files.memory_limit or (None if roles & {"points", "graph"} else JOIN_MEMORY)
    noise_as = noise.noise_as or ("singletons" if "candidates" in roles else "drop")
    with open_database(memory_limit, threads) as database:
        job = open_job(database, named, reading)
        if truth_sample or shapes.overlapping or "curve" in roles:
            return _load_apart(job, "truth" in roles, files, noise, threads, truth_sample)
        if marks := "candidates" in roles and files.unmatched == "drop" and job.join.is_by_id:
            job = _keeping_lacked_rows(job, "truth" in roles)
        if files.missing == "raise":
            refuse_missing(job)
        has_shapes = any(each.shape is not None for each in job.labelings)
        is_large = max(table.rows for table in job.join.tables) > most_ids
        rows = fetch_rows(
            job,
            counted=is_large and not (job.points or has_shapes),
            apart=noise.noise if noise_as in ("singletons", "penalize") else None,
        )
        notes = rows.notes
        if "truth" in roles and "unmatched_id" in rows.left_out:
            notes = [*sample_notes(job, None if noise_as == "cluster" else noise.noise), *notes]
    _refuse_empty(rows.labelings, rows.weights)
    candidates = dict(rows.labelings)
    batches = candidates.popitem()[1] if "batches" in roles else None
    truth = candidates.pop(next(iter(candidates))) if "truth" in roles else None
    truth, candidates, options, noise_notes = find_noise(noise, truth, candidates)
    options |= {"missing": files.missing, "weights": rows.weights, "threads": threads}
    if marks or files.unmatched == "singletons":  # the rows are joined, but some are marked
        options["unmatched"] = files.unmatched
    spaces, notes = rows.points, [*notes, *noise_notes]
    if points.scale:
        spaces = {name: _scaled(X, rows, candidates, options) for name, X in spaces.items()}
        notes = [*notes, "Each feature was scaled to mean 0 and variance 1."]
    first: Any = next((space for _, space in job.points.values()), None)
    return Loaded(
        truth,
        candidates,
        options,
        rows.left_out,
        notes,
        spaces=spaces,
        batches=batches,
        ids=rows.ids,
        features=first.features if len(spaces) == 1 else (),
        categories=getattr(first, "categories", {}),
    )


def _load_apart(
    job: Job,
    has_truth: bool,
    files: FileFlags,
    noise: NoiseFlags,
    threads: int | None,
    truth_sample: str | None,
) -> Loaded:
    """Rows that one side lacks count here, so the library joins the labelings."""
    given, weights, left_out, notes = fetch_apart(job)
    plain = {k: each for k, v in given.items() if isinstance(each := without_ids(v), Labeling)}
    _refuse_empty(plain, None)
    first = next(iter(given))
    truth, plain, options, noise_notes = find_noise(
        noise, plain.pop(first) if has_truth else None, plain
    )
    for name, each in (plain | ({first: truth} if has_truth else {})).items():
        given[name] = Keyed(given[name].ids, each) if isinstance(given[name], Keyed) else each
    options |= {"missing": files.missing, "unmatched": files.unmatched}
    options |= {"weights": weights, "threads": threads}
    if truth_sample:
        _check_all_weighed(given, weights)
        options["truth_sample"] = truth_sample
    reference = given.pop(first) if has_truth else None
    return Loaded(reference, given, options, left_out, [*notes, *noise_notes])


def _check_all_weighed(labelings: Mapping[str, Any], weights: Any) -> None:
    for name, each in labelings.items() if isinstance(weights, Keyed) else ():
        ids = each.ids if isinstance(each, Keyed) else each._ids
        if (positions_in(weights.ids, ids) == ABSENT).any():
            raise InputError(
                f'Some rows of "{name}" have no weight. With --truth-sample, the unlabelled rows '
                "count too, so --weights must name a file that has every row."
            )


def _keeping_lacked_rows(job: Job, has_truth: bool) -> Job:
    """`rank` drops the rows that a candidate lacks itself, to see which one picked the rows."""
    needed = [each.table for each in (*job.labelings[:has_truth], job.weights) if each]
    needed += [table for table, _ in job.points.values()]
    optional = {each.table for each in job.labelings} - {*needed}
    return replace(job, join=replace(job.join, optional=optional))


def _refuse_empty(labelings: Mapping[str, Labeling], weights: Any) -> None:
    if weights is not None and not len(weights):
        raise InputError("There are no rows to score: every weight is missing.")
    for name, labeling in labelings.items():
        if not len(labeling.names):
            raise InputError(f'There are no rows to score: every label of "{name}" is missing.')


def _reading(files: FileFlags, shapes: ShapeFlags, points: PointFlags, roles: set[Any]) -> Reading:
    """Most flags are settings of the same name."""
    known, flags = (
        {each.name for each in fields(Reading)},
        vars(files) | vars(shapes) | vars(points),
    )
    given = {k: v for k, v in flags.items() if k in known and v not in (None, [])}
    for name in given.keys() & {"missing_values", "features", "categories", "pairs"}:
        given[name] = comma_list(given[name])
    given["metric"] = Metric.parse(points.metric).name
    has_links = "curve" in roles or bool(shapes.pairs and "graph" not in roles)
    return Reading(**given, links=has_links or shapes.tree or shapes.is_cut)


def _scaled(
    points: Any, rows: AlignedRows, candidates: dict[str, Labeling], options: dict[str, Any]
) -> Array:
    """Rows that are left out have no say in the scale. Penalized noise counts, so it has."""
    used = np.logical_and.reduce([labeling.codes >= 0 for labeling in rows.labelings.values()])
    if options.get("unmatched") == "drop":
        used &= ~lacked(candidates.values())
    weights = None if rows.weights is None else rows.weights.values
    if weights is not None:
        used &= weights > 0
    if len(candidates) == 1 and options.get("noise_as", "drop") == "drop":
        (labeling,) = candidates.values()
        if "noise" in options and (noise := labeling.rows_named(options["noise"])) is not None:
            used &= ~noise
    return standardised(points, used, weights)
