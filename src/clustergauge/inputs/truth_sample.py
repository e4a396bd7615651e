"""A reference that labels only some entities, and the signs that one was not declared so."""

from collections.abc import Mapping

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.alignment import Aligned, line_up
from clustergauge.inputs.backend import backend_of
from clustergauge.inputs.ids import Keyed, example
from clustergauge.inputs.job import Job
from clustergauge.inputs.labels import Labeling, Labels
from clustergauge.inputs.selection import Policy, check_present, noise_in_any
from clustergauge.inputs.weights import count_rows
from clustergauge.kernels import Array
from clustergauge.messages import Message, Option

_DRAWN = {"uniform": "with equal chances", "by_size": "in proportion to their size"}


def labelled_rows(truth: Labeling, policy: Policy) -> Array:
    """A mask of the rows that belong to a sampled entity."""
    labelled: Array = (truth.codes >= 0) & ~noise_in_any([truth], policy.truth_noise)
    return labelled


def line_up_sample(predictions: Mapping[str, Labels], job: Job) -> Aligned:
    """The rows of either side. `missing` and `unmatched` bear on the labelled ones alone."""
    if job.truth is None:
        raise InputError("truth is None. It must hold the labels of the sampled entities.")
    rows, policy = _every_row(predictions, job), job.policy
    assert rows.truth is not None
    labelled = labelled_rows(rows.truth, policy)
    absent, missing = np.zeros((2, len(rows)), bool)
    for role, labeling in rows.predictions.items():
        if (gaps := labelled & (labeling.codes < 0)).any():
            missing |= check_present(gaps, role, "missing label", policy)
        lacking = labeling.unmatched_rows()
        if rows.positions is None or lacking is None or not (lacking := lacking & labelled).any():
            continue  # without a join, any such rows were made singletons before
        if policy.unmatched == "raise":
            raise InputError(
                f"{role} lacks {lacking.sum():,} of the {labelled.sum():,} labelled ids of truth, "
                f"such as {example(rows.ids[rows.positions[lacking]])}. Pass ",
                Option("unmatched", "singletons"),
                " to give each a cluster of its own, or ",
                Option("unmatched", "drop"),
                " to leave them out.",
            )
        absent |= lacking & (policy.unmatched == "drop")
    return rows.without({"unmatched_id": absent, "missing": missing})


def unlisted_rows(predictions: Mapping[str, Labels], job: Job, rows: Aligned) -> int:
    """Links lack the rows that nothing matched. The sample shows how many those are."""
    linked = np.zeros(len(rows), bool)
    for role, given in predictions.items():
        if not (isinstance(given, Keyed) and given.others_alone):
            return 0
        linked |= rows.predictions[role].codes < len(given.values.names)
    assert rows.truth is not None
    labelled = labelled_rows(rows.truth, job.policy)
    if (~linked & ~labelled).any() or not (linked & labelled).any():
        return 0  # the reference lists the unlabelled rows too, or there is nothing to go by
    amounts = np.ones(len(linked)) if rows.weights is None else rows.weights.values
    classes, drawn, is_linked = rows.truth.codes[labelled], amounts[labelled], linked[labelled]
    if job.truth_sample == "by_size":
        drawn = drawn / np.bincount(classes, drawn).clip(1)[classes]
    odds = drawn[~is_linked].sum() / (drawn[is_linked].sum() or np.inf)
    return round(float(odds * amounts[~labelled].sum()))


def sample_note(entities: int, labelled: int, rows: int, scheme: str) -> str:
    return (
        f"The scores are estimates for all {rows:,} rows, from {entities:,} "
        f"{'entity' if entities == 1 else 'entities'} ({labelled:,} of those rows) sampled "
        f"{_DRAWN[scheme]}."
    )


def is_mostly_left_out(scored: int, left_out: Mapping[str, int]) -> bool:
    """Whether it is worth reading the rows again for `undeclared_sample_notes`."""
    return sum(left_out.get(why, 0) for why in ("missing", "unmatched_id", "truth_noise")) > scored


def undeclared_sample_notes(predictions: Mapping[str, Labels], job: Job) -> list[str]:
    """A warning if most rows lack a reference label, and some share clusters with the rest."""
    if backend_of(job.truth, job.weights, *predictions.values()):
        return []
    rows, policy = _every_row(predictions, job), job.policy
    assert rows.truth is not None
    labelled, hidden = labelled_rows(rows.truth, policy), 0
    for labeling in rows.predictions.values():
        clustered = labeling.codes >= 0
        if policy.noise_as != "cluster":
            clustered &= ~noise_in_any([labeling], policy.noise)
        beside = clustered & np.isin(labeling.codes, labeling.codes[labelled])
        hidden = max(hidden, count_rows(rows.weights, beside & ~labelled))
    unlabelled, total = count_rows(rows.weights, ~labelled), count_rows(rows.weights, len(rows))
    return hidden_merge_notes(unlabelled, total) if hidden else []


def hidden_merge_notes(unlabelled: int, rows: int) -> list[str]:
    """For a caller who knows that some unlabelled rows share a cluster with labelled ones."""
    if 2 * unlabelled <= rows:
        return []
    return [
        Message(
            f"{unlabelled:,} of {rows:,} rows have no reference label, and some share a cluster "
            "with rows that have one. Leaving them out hides false merges, so the scores may be "
            "far too high. If the reference is a sample of whole entities, pass ",
            Option("truth_sample", "uniform"),
            ", or ",
            Option("truth_sample", "by_size"),
            " if they were found by drawing rows.",
        )
    ]


def _every_row(predictions: Mapping[str, Labels], job: Job) -> Aligned:
    truth = job.truth
    if job.truth_sample and isinstance(truth, Keyed):
        truth = truth._replace(others_alone=False)  # a row in none of its links was not sampled
    return line_up(
        predictions,
        truth=truth,
        weights=job.weights,
        unmatched=job.policy.unmatched,
        outer=True,
        name_absent=True,
        threads=job.threads,
    )
