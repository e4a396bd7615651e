"""What a reader should know of the rows behind some scores, and of what chance gives."""

from collections.abc import Mapping, Sequence
from typing import Any

from clustergauge.inputs.noise import unused_label_notes
from clustergauge.inputs.rows import Rows
from clustergauge.messages import Note, Option
from clustergauge.summaries.scored import ScoredRows

_MOST_NOTES = 8
_RELY = "Rely on ari or ami, which are adjusted for chance"


def has_code(note: str, *codes: str) -> bool:
    return isinstance(note, Note) and note.code in codes


def about(subject: str, note: str) -> Note:
    """A note after some words that say whom it is about. It keeps its code."""
    return Note(getattr(note, "code", "input"), subject, note)


def first_notes(notes: Sequence[str], whose: str) -> list[str]:
    """A few of the notes that come from many clusterings, and the number of the rest."""
    if (more := len(notes) - _MOST_NOTES) <= 0:
        return list(notes)
    return [
        *notes[:_MOST_NOTES],
        Note("more_notes", f"{whose} have {more:,} more notes like these."),
    ]


def grouped(code: str, opening: str, reasons: Mapping[str, str]) -> list[str]:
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
    """On the measures that random labels score well on, if the sizes make that likely."""
    most = max(rows.cluster_count, rows.classes or 0)
    if not inflated or (rows.total >= 1000 and most <= 10):
        return []
    cause = "many clusters" if most > 10 else "few rows"
    note = (
        f"With so {cause}, random labels score above 0 on {', '.join(inflated)}. {_RELY}, or pass "
    )
    return [Note("inflated_by_chance", note, Option("baseline", True), ".")]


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
        Note(
            "inflated_by_chance",
            f"{name} is {values[name]:.3f}, but shuffled labels score {shuffled[name]:.3f}{also}. "
            f"{_RELY}.",
        )
    ]
