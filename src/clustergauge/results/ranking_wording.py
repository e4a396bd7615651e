"""A ranking in words and tables."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from clustergauge.results.display import Display, Grid, PValue
from clustergauge.results.wording import feature_fact, headline, percent, row_facts

if TYPE_CHECKING:
    from clustergauge.results.ranking import Candidate, Ranking

_MOST_NAMES = 4
_MOST_IN_MATRIX = 10
_MOST_CLUSTERS = 10


def listing(names: Iterable[Hashable]) -> str:
    """Such as "a, b and c", or "a, b, c and 17 more"."""
    words = [str(name) for name in names]
    if len(words) > _MOST_NAMES:
        words[_MOST_NAMES - 1 :] = [f"{len(words) - _MOST_NAMES + 1:,} more"]
    return " and ".join([", ".join(words[:-1]), words[-1]] if len(words) > 1 else words)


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
    return [f"The measures disagree on the winner: {'; '.join(picks)}."]


def undefined_notes(candidates: Sequence["Candidate"]) -> list[str]:
    """One note for each group of candidates that lack the same scores for the same reasons."""
    groups: dict[tuple[tuple[str, str], ...], list[Hashable]] = {}
    for candidate in candidates:
        if candidate.undefined:
            groups.setdefault(tuple(candidate.undefined.items()), []).append(candidate.name)
    notes = []
    for gaps, names in groups.items():
        measures, reasons = zip(*gaps, strict=True)
        why = " ".join(dict.fromkeys(reasons))
        notes.append(f"No value of {listing(measures)} for {listing(names)}. {why}")
    return notes


def summarise_ranking(ranking: "Ranking") -> Display:
    everyone = ranking.candidates
    _, *reasons = row_facts(ranking.n, ranking.left_out, 1.0)
    left_out = sum(ranking.left_out.values())
    scored = f"the same {ranking.n:,} for all"
    if not ranking._same_rows:
        scored = f"those of {ranking.n:,} that each candidate clusters"
    facts = [("Rows", f"{scored}, {left_out:,} left out"), *reasons]
    coverage = (
        f"{percent(ranking.coverage)} of the input rows were scored. The column shows another "
        "share: the rows that each candidate puts in a cluster"
    )
    facts.append(("Coverage", coverage))
    facts.append(("Order", f"by {ranking.by}, where {ranking.better} is better"))
    level = f"{100 * ranking.confidence:g}%"
    if any(each.p_value is not None for each in everyone):
        test = f"paired, at {level} confidence; p allows for the number of comparisons"
        facts.append(("Test", test))
    if any(ranking.by in each.intervals for each in everyone):
        facts.append(("Intervals", f"{level}, for {ranking.by}"))
    if ranking.variants:
        facts.append(("Variants", _variants(ranking.variants)))
    if ranking.features:
        facts.append(feature_fact(ranking.features))
    tables = [_main_table(ranking), *_agreement_tables(ranking), *_jaccard_tables(ranking)]
    opponent = ranking.against if ranking.against == "each other" else f"the {ranking.against}"
    title = f"Candidates against {opponent}"
    reading = headline(_reading(ranking), n=ranking.n, left_out=ranking.left_out)
    return Display(title, reading, tables, facts, ranking.notes)


def _variants(variants: Mapping[str, Mapping[str, Any]]) -> str:
    users: dict[str, list[str]] = {}
    for measure, options in variants.items():
        for option, value in options.items():
            shown = value if isinstance(value, str) else f"{value:g}"
            users.setdefault(f"{option} {shown}", []).append(measure)
    return "; ".join(f"{setting} for {listing(names)}" for setting, names in users.items())


def _reading(ranking: "Ranking") -> str:
    best, by, others = ranking.best, ranking.by, ranking.candidates[1:]
    known = [each.scores[by] for each in ranking.candidates if not math.isnan(each.scores[by])]
    if not known:
        return f"No candidate has a value of {by}, so there is no best. The notes say why."
    if best is None:
        return f"{by} names no best, because each candidate was scored on different rows."
    score = best.scores[by]
    if by == "gap" and best.clusters == 1:
        return (
            "The gap finds no sign of clusters: no candidate's is clearly greater than that of "
            "a single cluster."
        )
    having = "" if len(known) == len(ranking) else " with a score"
    if ranking.against == "each other":
        return (
            f"The {len(known):,} candidates{having} agree with each other at a mean {by} of "
            f"{sum(known) / len(known):.3f}. {best.name} is the most typical, at {score:.3f}; "
            "that does not make it right."
        )
    sentences = [f"{best.name} is the best of {len(known):,}{having} by {by}, at {score:.3f}."]
    if best.flags:
        sentences.append(f"But it is {listing(best.flags)}, which can flatter a score.")
    if ranking._best_picked_rows:
        sentences.append(
            "It has no clear lead, because rows that it left without a cluster were left out "
            "for all."
        )
    if tied := [each.name for each in others if each.tied]:
        sentences.append(f"A paired test cannot tell it from {listing(tied)}.")
    elif equal := [each.name for each in others if math.isclose(each.scores[by], score)]:
        sentences.append(f"It shares that score with {listing(equal)}.")
    elif any(each.tied is False for each in others):
        sentences.append("It is clearly ahead of every other that could be tested.")
    return " ".join(sentences)


def _main_table(ranking: "Ranking") -> Grid:
    everyone, by = ranking.candidates, ranking.by
    spans = [each.intervals.get(by) for each in everyone]
    columns: dict[str, list[Any]] = {
        "candidate": [str(each.name) for each in everyone],
        "clusters": [each.clusters for each in everyone],
        "coverage": [each.coverage for each in everyone],
    }
    for name in everyone[0].scores:
        columns[name] = [each.scores[name] for each in everyone]
        if name == by:
            columns["low"] = [span and span.low for span in spans]
            columns["high"] = [span and span.high for span in spans]
            columns["shuffled"] = [each.baselines.get(by) for each in everyone]
    columns["p"] = [None if each.p_value is None else PValue(each.p_value) for each in everyone]
    columns["remarks"] = [_remarks(each, ranking) for each in everyone]
    filled = {key: cells for key, cells in columns.items() if any(c is not None for c in cells)}
    return Grid("Candidates", list(filled), list(zip(*filled.values(), strict=True)))


def _remarks(candidate: "Candidate", ranking: "Ranking") -> str:
    lead = "most typical" if ranking.against == "each other" else "best"
    standing = [lead] if candidate is ranking.best else ["tied"] if candidate.tied else []
    return ", ".join([*standing, *candidate.flags])


def _agreement_tables(ranking: "Ranking") -> list[Grid]:
    if not 0 < len(ranking.agreement) <= _MOST_IN_MATRIX:
        return []
    names = [name for name in ranking if name in ranking.agreement]
    rows = [
        (number, str(first), *(ranking.agreement[first].get(second) for second in names))
        for number, first in enumerate(names, 1)
    ]
    columns = ["no.", "candidate", *(str(row[0]) for row in rows)]
    return [Grid(f"Each pair, by {ranking.by}", columns, rows)]


def _jaccard_tables(ranking: "Ranking") -> list[Grid]:
    if ranking.best is None or not (jaccard := ranking.best.jaccard):
        return []
    weakest = sorted(jaccard, key=jaccard.__getitem__)[:_MOST_CLUSTERS]
    title = f"Clusters of {ranking.best.name}, least stable first"
    if len(weakest) < len(jaccard):
        title += f" ({len(weakest)} of {len(jaccard):,})"
    return [Grid(title, ("cluster", "jaccard"), [(str(key), jaccard[key]) for key in weakest])]
