"""From a command's file arguments and flags to the arguments of the library."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from clustergauge.analysis.context import with_context
from clustergauge.cli.messages import errors_as_flags, notes_as_flags
from clustergauge.cli.options import (
    JOIN_MEMORY,
    FileFlags,
    NoiseFlags,
    PointFlags,
    ReferenceNoiseFlags,
    comma_list,
)
from clustergauge.cli.scaling import standardised
from clustergauge.errors import InputError, check_choice
from clustergauge.files.database import open_database
from clustergauge.files.job import Named, Reading, open_job
from clustergauge.files.rows import Rows, fetch_rows, refuse_missing
from clustergauge.files.spelling import same_label
from clustergauge.inputs.labels import Labeling, as_objects
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.selection import Policy
from clustergauge.kernels import Array


@dataclass(frozen=True)
class Loaded:
    truth: Labeling | None
    candidates: dict[str, Labeling]
    points: Any
    ids: Array | None
    options: dict[str, Any]  # on noise, missing values, weights and threads
    features: Sequence[str]
    left_out: dict[str, int]
    notes: Sequence[str]

    @property
    def labels(self) -> Labeling:
        """The labeling to score, where there is just one."""
        (only,) = self.candidates.values()
        return only

    def told(self, result: Any) -> Any:
        """The result, with what happened to the rows on their way from the files."""
        return with_context(
            notes_as_flags(result), left_out=self.left_out, notes=self.notes, features=self.features
        )


def name_inputs(files: FileFlags, *given: tuple[Any, str | None]) -> Named:
    """The inputs that were given, each with its role, in the order that `--id` follows."""
    given = (*given, ("weights", files.weights))
    return [(role, text) for role, text in given if text is not None]


def load(
    named: Named,
    files: FileFlags,
    noise: NoiseFlags,
    threads: int | None,
    points: PointFlags | None = None,
    *,
    most_ids: float = 0,
    each_file: bool = False,
) -> Loaded:
    """Join the files. Labels of more than `most_ids` rows come counted, without their ids."""
    roles = {role for role, _ in named}
    points = points or PointFlags()
    _check_flags(files, noise, points, roles)
    reading = _reading(files, points, each_file)
    memory_limit = files.memory_limit or (None if "points" in roles else JOIN_MEMORY)
    noise_as = noise.noise_as or ("singletons" if "candidates" in roles else "drop")
    with open_database(memory_limit, threads) as database:
        job = open_job(database, named, reading)
        if files.missing == "raise":
            refuse_missing(job)
        rows = fetch_rows(
            job,
            counted=not job.points and max(table.rows for table in job.join.tables) > most_ids,
            distances=points.metric == "precomputed",
            apart=noise.noise if noise_as == "singletons" else None,
        )
    _refuse_empty(rows)
    candidates = dict(rows.labelings)
    truth = candidates.pop(next(iter(candidates))) if "truth" in roles else None
    options = noise_options(noise, None if truth is None else truth.names, candidates)
    options |= {"missing": "drop", "weights": rows.weights, "threads": threads}
    values, notes = rows.points, rows.notes
    if points.scale:
        values = _scaled(rows, candidates, options)
        notes = [*notes, "Each feature was scaled to mean 0 and variance 1."]
    features = job.points[1].features if job.points else ()
    return Loaded(truth, candidates, values, rows.ids, options, features, rows.left_out, notes)


def _check_flags(files: FileFlags, noise: NoiseFlags, points: PointFlags, roles: set[Any]) -> None:
    """Refuse a mistyped flag now, rather than after minutes of reading."""
    check_choice("--missing", files.missing, ("drop", "raise"))
    with errors_as_flags():
        Metric.parse(points.metric, points.distance["metric_options"])
    check_noise(noise)
    if points.scale and points.metric == "precomputed":
        raise InputError("--scale is for features, not for precomputed distances.")
    if "points" not in roles and points != PointFlags():
        raise InputError(
            "--features, --scale and --metric are for points. Name them with --points."
        )
    if "truth" not in roles and _truth_noise(noise) is not None:
        raise InputError("--truth-noise needs reference labels.")


def _refuse_empty(rows: Rows) -> None:
    if rows.weights is not None and not len(rows.weights):
        raise InputError("There are no rows to score: every weight is missing.")
    for name, labeling in rows.labelings.items():
        if not len(labeling.names):
            raise InputError(f'There are no rows to score: every label of "{name}" is missing.')


def check_noise(noise: NoiseFlags) -> None:
    if noise.noise_as is not None:
        with errors_as_flags():
            Policy(noise_as=noise.noise_as)  # type: ignore[arg-type]
        if noise.noise is None:
            raise InputError("--noise-as needs the noise label too, as in --noise -1.")


def _reading(files: FileFlags, points: PointFlags, each_file: bool) -> Reading:
    return Reading(
        id=files.id or (),
        format=files.format or (),
        header=files.header or (),
        encoding=files.encoding or (),
        sheet=files.sheet or (),
        features=comma_list(points.features),
        missing_values=comma_list(files.missing_values) if files.missing_values else None,
        decimal=files.decimal,
        by_position=files.by_position,
        each_file=each_file,
        flatten=files.flatten,
    )


def noise_options(
    flags: NoiseFlags, classes: Array | None, candidates: dict[str, Labeling]
) -> dict[str, Any]:
    """The noise flags, with each label as the files have it: as text, or as a number.

    Where candidates write it differently, they are replaced by copies that agree.
    """
    options: dict[str, Any] = {} if flags.noise_as is None else {"noise_as": flags.noise_as}
    if (typed := _truth_noise(flags)) is not None and classes is not None:
        place = _place_of(typed, classes)
        options["truth_noise"] = typed if place is None else _label(classes, place)
    if flags.noise is None:
        return options
    for name, labeling in candidates.items():
        if (place := _place_of(flags.noise, labeling.names)) is None:
            continue
        label = _label(labeling.names, place)
        if options.setdefault("noise", label) != label:
            names = as_objects(labeling.names).copy()
            names[place] = options["noise"]
            candidates[name] = replace(labeling, names=names)
    return {"noise": flags.noise} | options


def _truth_noise(flags: NoiseFlags) -> str | None:
    return flags.truth_noise if isinstance(flags, ReferenceNoiseFlags) else None


def _place_of(typed: str, names: Array) -> int | None:
    texts = [str(name) for name in (names if names.dtype.kind == "f" else names.tolist())]
    return next((texts.index(text) for text in same_label(typed) if text in texts), None)


def _label(names: Array, place: int) -> Hashable:
    label: Hashable = as_objects(names[place : place + 1])[0]
    return label


def _scaled(rows: Rows, candidates: dict[str, Labeling], options: dict[str, Any]) -> Array:
    """Rows that are left out have no say in the scale."""
    used = np.logical_and.reduce([labeling.codes >= 0 for labeling in rows.labelings.values()])
    weights = None if rows.weights is None else rows.weights.values
    if weights is not None:
        used &= weights > 0
    if len(candidates) == 1 and options.get("noise_as", "drop") == "drop":
        (labeling,) = candidates.values()
        if "noise" in options and (noise := labeling.rows_named(options["noise"])) is not None:
            used &= ~noise
    return standardised(rows.points, used, weights)
