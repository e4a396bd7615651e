"""Lists of candidates and of measures, in words."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from clustergauge.messages import Note
from clustergauge.results.candidate import Candidate
from clustergauge.results.wording import listing


def disagreement_notes(winners: Mapping[str, Hashable]) -> list[str]:
    backers: dict[Hashable, list[str]] = {}
    for measure, name in winners.items():
        backers.setdefault(name, []).append(measure)
    if len(backers) < 2:
        return []
    picks = (
        f"{listing(measures)} {'pick' if len(measures) > 1 else 'picks'} {name}"
        for name, measures in backers.items()
    )
    return [Note("measures_disagree", f"The measures disagree on the winner: {'; '.join(picks)}.")]


def undefined_notes(candidates: Sequence[Candidate]) -> list[str]:
    """One note for each group of candidates that lack the same scores for the same reasons."""
    groups: dict[tuple[tuple[str, str], ...], list[Hashable]] = {}
    for candidate in candidates:
        if candidate.undefined:
            groups.setdefault(tuple(candidate.undefined.items()), []).append(candidate.name)
    notes: list[str] = []
    for gaps, names in groups.items():
        measures, reasons = zip(*gaps, strict=True)
        why = (" " + reason for reason in dict.fromkeys(reasons))
        notes.append(
            Note("undefined", f"No value of {listing(measures)} for {listing(names)}.", *why)
        )
    return notes


def describe_variants(variants: Mapping[str, Mapping[str, Any]]) -> str:
    users: dict[str, list[str]] = {}
    for measure, options in variants.items():
        for option, value in options.items():
            shown = f"{value:g}" if isinstance(value, int | float) else value
            users.setdefault(f"{option} {shown}", []).append(measure)
    return "; ".join(f"{setting} for {listing(names)}" for setting, names in users.items())
