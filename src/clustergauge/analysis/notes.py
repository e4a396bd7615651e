"""The notes that several verbs share: on the input, on chance levels, and on many clusterings."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from clustergauge.inputs.noise import unused_label_notes
from clustergauge.inputs.rows import Rows
from clustergauge.measures.summary import ScoredRows
from clustergauge.messages import Note, Option

_MOST_NOTES = 8
_USE_ADJUSTED = "Rely on ari or ami, which are adjusted for chance"


def with_prefix(prefix: str, note: str) -> Note:
    """The note after a prefix such as "For k=3: ". It keeps its code."""
    return Note(note.code if isinstance(note, Note) else "input", prefix, note)


def first_notes(notes: Sequence[str], whose: str) -> list[str]:
    """A few of the notes that come from many clusterings, and the number of the rest."""
    if (more := len(notes) - _MOST_NOTES) <= 0:
        return list(notes)
    return [
        *notes[:_MOST_NOTES],
        Note("more_notes", f"{whose} have {more:,} more notes like these."),
    ]


def notes_by_reason(code: str, opening: str, reasons: Mapping[str, str]) -> list[str]:
    """One note for each distinct reason, naming the measures that it applies to."""
    names: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        names.setdefault(reason, []).append(name)
    return [Note(code, f"{opening} {', '.join(group)}. ", why) for why, group in names.items()]


def input_notes(rows: Rows, *summarised: ScoredRows) -> list[str]:
    """On how the input was read, and on what its summaries found."""
    found = (note for each in summarised for note in each.notes)
    return list(dict.fromkeys([*rows.notes, *found, *unused_label_notes(rows)]))


def inflation_notes(inflated: Sequence[str], rows: ScoredRows) -> list[str]:
    """On the measures that are not adjusted for chance, where small clusters make that matter."""
    most = max(rows.cluster_count, rows.classes or 0)
    cells = (rows.cluster_count - 1) * ((rows.classes or 0) - 1)
    # Random labels share about cells / 2n nats, and less once most cells are empty.
    if not inflated or most <= 10 or cells / (2 * rows.total) < 0.1 * math.log(most):
        return []
    note = (
        f"With clusters this small, random labels score well above 0 on {', '.join(inflated)}. "
        f"{_USE_ADJUSTED}, or pass "
    )
    return [Note("inflated_by_chance", note, Option("baseline", True), ".")]


def near_chance_notes(
    names: Sequence[str], values: Mapping[str, float], levels: Mapping[str, Any]
) -> list[str]:
    """Names the score that shuffled labels come nearest to, if they reach half of it."""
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
        Note(
            "inflated_by_chance",
            f"{name} is {values[name]:.3f}, but shuffled labels score {shuffled[name]:.3f}{also}. "
            f"{_USE_ADJUSTED}.",
        )
    ]
