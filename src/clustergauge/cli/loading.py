"""From a command's file arguments and flags to the arguments of the library."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from clustergauge.cli.noise import check_noise, find_noise
from clustergauge.cli.options import JOIN_MEMORY, FileFlags, NoiseFlags, PointFlags, comma_list
from clustergauge.cli.scaling import standardised
from clustergauge.errors import InputError, check_choice
from clustergauge.files.database import open_database
from clustergauge.files.job import Named, Reading, open_job
from clustergauge.files.rows import AlignedRows, fetch_rows, refuse_missing
from clustergauge.inputs.labels import Labeling
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.points import read_points
from clustergauge.kernels import Array
from clustergauge.results.context import with_context

MOST_ROWS_BY_ID = 500_000  # past this, rows leave the database only if --moved asks for them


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

    def named_points(self, metric: str) -> Any:
        """The points, if there are any, with the names by which notes call their columns."""
        if self.points is None:
            return None
        points = read_points(self.points, metric == "precomputed", self.options["threads"])
        width = self.points.shape[1]
        names = self.features if len(self.features) == width else map(str, range(1, width + 1))
        return replace(points, names=tuple(names))

    def on_common_rows(self, metric: str) -> "Loaded":
        """Without the rows that `rank` drops because some candidate lacks them."""
        lacked = _lacked(self.candidates.values())
        if self.options.get("unmatched") != "drop" or not lacked.any():
            return self
        rows, weights = np.flatnonzero(~lacked), self.options["weights"]
        points = None if self.points is None else self.points[rows]
        return replace(
            self,
            truth=self.truth and self.truth.take(rows),
            candidates={name: each.take(rows) for name, each in self.candidates.items()},
            points=points[:, rows] if points is not None and metric == "precomputed" else points,
            ids=None if self.ids is None else self.ids[rows],
            options=self.options | {"weights": weights and weights.take(rows)},
        )

    def told(self, result: Any) -> Any:
        """The result, with what happened to the rows on their way from the files."""
        return with_context(
            result, left_out=self.left_out, notes=self.notes, features=self.features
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
        if marks := "candidates" in roles and files.unmatched == "drop" and job.join.is_by_id:
            job = _keeping_lacked_rows(job, "truth" in roles)
        if files.missing == "raise":
            refuse_missing(job)
        rows = fetch_rows(
            job,
            counted=not job.points and max(table.rows for table in job.join.tables) > most_ids,
            apart=noise.noise if noise_as in ("singletons", "penalize") else None,
        )
    _refuse_empty(rows)
    candidates = dict(rows.labelings)
    truth = candidates.pop(next(iter(candidates))) if "truth" in roles else None
    truth, candidates, options, noise_notes = find_noise(noise, truth, candidates)
    options |= {"missing": "drop", "weights": rows.weights, "threads": threads}
    if marks or files.unmatched == "singletons":  # the rows are joined, but some are marked
        options["unmatched"] = files.unmatched
    values, notes = rows.points, [*rows.notes, *noise_notes]
    if points.scale:
        values = _scaled(rows, candidates, options)
        notes = [*notes, "Each feature was scaled to mean 0 and variance 1."]
    features = job.points[1].features if job.points else ()
    return Loaded(truth, candidates, values, rows.ids, options, features, rows.left_out, notes)


def _keeping_lacked_rows(job: Any, has_truth: bool) -> Any:
    """`rank` drops the rows that a candidate lacks itself, to see which one picked the rows."""
    needed = [each.table for each in (*job.labelings[:has_truth], job.weights) if each]
    optional = {each.table for each in job.labelings} - {*needed, job.points and job.points[0]}
    return replace(job, join=replace(job.join, optional=optional))


def _lacked(labelings: Iterable[Labeling]) -> Any:
    masks = [mask for each in labelings if (mask := each.unmatched_rows()) is not None]
    return np.logical_or.reduce(masks)


def _check_flags(files: FileFlags, noise: NoiseFlags, points: PointFlags, roles: set[Any]) -> None:
    """Refuse a mistyped flag now, rather than after minutes of reading."""
    check_choice("--missing", files.missing, ("drop", "raise"))
    Metric.parse(points.metric, points.distance["metric_options"])
    check_noise(noise)
    if points.scale and points.metric == "precomputed":
        raise InputError("--scale is for features, not for precomputed distances.")
    if "points" not in roles and points != PointFlags():
        raise InputError(
            "--features, --scale and --metric are for points. Name them with --points."
        )
    if "truth" not in roles and getattr(noise, "truth_noise", None) is not None:
        raise InputError("--truth-noise needs reference labels.")


def _refuse_empty(rows: AlignedRows) -> None:
    if rows.weights is not None and not len(rows.weights):
        raise InputError("There are no rows to score: every weight is missing.")
    for name, labeling in rows.labelings.items():
        if not len(labeling.names):
            raise InputError(f'There are no rows to score: every label of "{name}" is missing.')


def _reading(files: FileFlags, points: PointFlags, each_file: bool) -> Reading:
    """Most flags are settings of the same name."""
    known = {each.name for each in fields(Reading)}
    given = {k: v for k, v in vars(files).items() if k in known and v not in (None, [])}
    if files.missing_values:
        given["missing_values"] = comma_list(files.missing_values)
    features, distances = comma_list(points.features), points.metric == "precomputed"
    return Reading(**given, features=features, each_file=each_file, distances=distances)


def _scaled(rows: AlignedRows, candidates: dict[str, Labeling], options: dict[str, Any]) -> Array:
    """Rows that are left out have no say in the scale. Penalized noise counts, so it has."""
    used = np.logical_and.reduce([labeling.codes >= 0 for labeling in rows.labelings.values()])
    if options.get("unmatched") == "drop":
        used &= ~_lacked(candidates.values())
    weights = None if rows.weights is None else rows.weights.values
    if weights is not None:
        used &= weights > 0
    if len(candidates) == 1 and options.get("noise_as", "drop") == "drop":
        (labeling,) = candidates.values()
        if "noise" in options and (noise := labeling.rows_named(options["noise"])) is not None:
            used &= ~noise
    return standardised(rows.points, used, weights)
