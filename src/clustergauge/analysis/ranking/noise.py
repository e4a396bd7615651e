"""What each rule for noise leaves to be scored, and who had a say in that."""

from collections.abc import Sequence
from typing import NamedTuple

from clustergauge.analysis.ranking.candidates import MOSTLY_NOISE, Field, noise_in_any, pickers_of
from clustergauge.inputs.selection import NoiseAs
from clustergauge.results.ranking_wording import listing


class Settled(NamedTuple):
    shared: Field  # on the rows to score
    players: list[int]  # the places of the candidates to score on them
    notes: list[str]
    pickers: Sequence[int] = ()  # those whose noise took rows from a candidate that clusters them


def settle_noise(entered: Field, noise_as: NoiseAs, opponent: str) -> Settled:
    everyone = list(range(len(entered.names)))
    if not noise_in_any(entered.labelings, entered.noise).any():
        return Settled(entered, everyone, [])
    if noise_as != "drop":
        treatment = "singletons" if noise_as == "singletons" else "one cluster"
        return Settled(entered, everyone, [f"Against {opponent}, noise was scored as {treatment}."])
    players = [place for place in everyone if MOSTLY_NOISE not in entered.shapes[place].flags]
    shared = entered.without_noise(players) if players else entered
    if shared is entered:
        return Settled(entered, players, [])
    note = (
        f"Against {opponent}, {entered.n - shared.n:,} rows that some candidate calls noise were "
        f"left out for all of them, which leaves {shared.n:,}."
    )
    pickers = pickers_of(players, lambda at: noise_in_any([entered.labelings[at]], entered.noise))
    if pickers:
        fairer = "penalize" if opponent == "the points" else "singletons"
        note += (
            f" So {listing(entered.names[place] for place in pickers)} picked the rows, and "
            "calling one's own hard rows noise can win that way. For scores that no other "
            f'candidate affects, set noise_as to "{fairer}".'
        )
    return Settled(shared, players if shared.n else [], [note], pickers)
