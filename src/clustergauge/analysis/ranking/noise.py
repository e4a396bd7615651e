"""What each rule for noise leaves to be scored, and who had a say in that."""

from collections.abc import Sequence
from typing import NamedTuple

from clustergauge.analysis.ranking.candidates import MOSTLY_NOISE, AlignedCandidates, pickers_of
from clustergauge.inputs.selection import NoiseAs, noise_in_any
from clustergauge.messages import Message, Option
from clustergauge.results.ranking_wording import listing


class Settled(NamedTuple):
    shared: AlignedCandidates  # on the rows to score
    scored: list[int]  # the indexes of the candidates to score on them
    notes: list[str]
    pickers: Sequence[int] = ()  # those whose noise took rows from a candidate that clusters them


def settle_noise(candidates: AlignedCandidates, noise_as: NoiseAs, against: str) -> Settled:
    everyone = list(range(len(candidates.names)))
    if not noise_in_any(candidates.labelings, candidates.noise).any():
        return Settled(candidates, everyone, [])
    if noise_as != "drop":
        treatment = "singletons" if noise_as == "singletons" else "one cluster"
        return Settled(
            candidates, everyone, [f"Against {against}, noise was scored as {treatment}."]
        )
    scored = [index for index in everyone if MOSTLY_NOISE not in candidates.outlines[index].flags]
    shared = candidates.without_noise(scored) if scored else candidates
    if shared is candidates:
        return Settled(candidates, scored, [])
    note = (
        f"Against {against}, {candidates.n - shared.n:,} rows that some candidate calls noise were "
        f"left out for all of them, which leaves {shared.n:,}."
    )
    labelings = candidates.labelings
    pickers = pickers_of(scored, lambda index: candidates.noise_of(labelings[index]))
    if pickers:
        fairer = "penalize" if against == "the points" else "singletons"
        note += Message(
            f" So {listing(candidates.names[index] for index in pickers)} picked the rows, and "
            "calling one's own hard rows noise can win that way. For scores that no other "
            "candidate affects, pass ",
            Option("noise_as", fairer),
            ".",
        )
    return Settled(shared, scored if shared.n else [], [note], pickers)
