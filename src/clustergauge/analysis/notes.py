"""What a reader should know of the rows behind some scores, and of what chance gives."""

from collections.abc import Mapping, Sequence
from typing import Any

from clustergauge.inputs.labels import position_of
from clustergauge.inputs.selection import Policy
from clustergauge.measures.registry import list_measures
from clustergauge.messages import Message, Option
from clustergauge.summaries.scored import ScoredRows

NOISE_AS_CLUSTER = Message(
    "The label -1 was scored as a cluster. If it marks noise, pass ", Option("noise", -1), "."
)
_RELY = "Rely on ari or ami, which are adjusted for chance"


def is_general(note: str) -> bool:
    """Whether a note is advice on the choice of measures, and not a fact about the input."""
    return _RELY in note


def grouped(opening: str, reasons: Mapping[str, str]) -> list[str]:
    """One note for each distinct reason, naming the measures that it applies to."""
    names: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        names.setdefault(reason, []).append(name)
    return [Message(f"{opening} {', '.join(group)}. ", reason) for reason, group in names.items()]


def input_notes(rows: ScoredRows, policy: Policy) -> list[str]:
    """On input that is suspicious, and on the rows that are in no cluster."""
    notes = list(rows.notes)
    if rows.unmatched_rows:
        notes.append(
            f"The clustering lacks {rows.unmatched_rows:,} of the rows. "
            "Each was scored as a singleton."
        )
    if policy.truth_noise is not None and not (rows.is_sample or "truth_noise" in rows.left_out):
        notes.append(f"No row has the reference's noise label {policy.truth_noise!r}.")
    if policy.noise is None:
        if any(position_of(rows.clusters, label) is not None for label in (-1, "-1")):
            notes.append(NOISE_AS_CLUSTER)
    elif not rows.noise_rows:
        notes.append(f"No {'labelled ' * rows.is_sample}row has the noise label {policy.noise!r}.")
    elif policy.noise_as == "penalize":
        counting = " and ".join(m.name for m in list_measures() if m._traits.noise != "left out")
        notes.append(
            f"Noise, in {rows.noise_rows:,} of the rows, counts as 0 in {counting}. Other "
            "measures, and the values by row and by cluster, leave it out."
        )
    elif policy.noise_as != "drop":
        treatment = "singletons" if policy.splits_noise else "one cluster"
        notes.append(f"Noise, in {rows.noise_rows:,} of the rows, was scored as {treatment}.")
    return notes


def inflation_notes(inflated: Sequence[str], rows: ScoredRows) -> list[str]:
    """On the measures that random labels score well on, if the sizes make that likely."""
    most = max(len(rows.clusters), rows.classes or 0)
    if not inflated or (rows.total >= 1000 and most <= 10):
        return []
    cause = "many clusters" if most > 10 else "few rows"
    note = (
        f"With so {cause}, random labels score above 0 on {', '.join(inflated)}. {_RELY}, or pass "
    )
    return [Message(note, Option("baseline", True), ".")]


def flattery_notes(
    names: Sequence[str], values: Mapping[str, float], levels: Mapping[str, Any]
) -> list[str]:
    """Names the score that labels which know nothing come nearest to, if they get half of it."""
    shuffled = levels.get("baselines", {})
    shares = {
        name: shuffled[name] / values[name]
        for name in names
        if name in shuffled and values[name] > 0 and shuffled[name] >= values[name] / 2
    }
    if not shares:
        return []
    name = max(shares, key=shares.__getitem__)
    singletons = levels["singletons"][name]
    also = f" and all singletons {singletons:.3f}" if singletons > shuffled[name] else ""
    return [
        f"{name} is {values[name]:.3f}, but shuffled labels score {shuffled[name]:.3f}{also}. "
        f"{_RELY}."
    ]
