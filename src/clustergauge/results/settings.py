"""Finds the number that varies among candidates, from a sweep's parameters or from their names."""

import math
import re
from collections.abc import Hashable, Mapping, Sequence
from numbers import Real
from typing import NamedTuple

from clustergauge.results.ranking import Candidate

_NUMBER = re.compile(r"((?:(?<![^=\s])-)?\d+(?:\.\d+)?(?:e[-+]?\d+)?)")
_SEEDS = ("random_state", "seed")


class Setting(NamedTuple):
    """One number that varies. Candidates that differ in nothing else lie on one line."""

    name: str
    values: Mapping[Hashable, float]  # by candidate
    lines: Mapping[Hashable, str]

    @property
    def steps(self) -> int:
        return len(set(self.values.values()))


def settings_of(candidates: Sequence[Candidate]) -> list[Setting]:
    """The numbers that vary among them; the one with the most values first."""
    if not (fitted := [each for each in candidates if each.params]):
        return settings_in([each.name for each in candidates])
    found = []
    for key in fitted[0].params:
        values = {each.name: each.params.get(key) for each in fitted}
        if not key.endswith(_SEEDS) and all(map(_is_number, values.values())):
            lines = {
                each.name: ", ".join(f"{k}={v}" for k, v in each.params.items() if k != key)
                for each in fitted
            }
            found.append(Setting(key, values, lines))  # type: ignore[arg-type]
    return _usable(found)


def settings_in(names: Sequence[Hashable]) -> list[Setting]:
    """From names such as "leiden_0.5", or "kmeans_3" beside "ward_3"."""
    parts = {name: _NUMBER.split(str(name)) for name in names}
    if len(lengths := set(map(len, parts.values()))) != 1:
        return []
    found = []
    for at in range(1, lengths.pop(), 2):
        values = {name: float(words[at]) for name, words in parts.items()}
        lines = {
            name: "".join([*words[:at], "#", *words[at + 1 :]]) for name, words in parts.items()
        }
        stems = {words[at - 1].strip(" _=-,:") for words in parts.values()}
        title = stems.pop() if len(stems) == 1 else ""
        found.append(Setting(title or "setting", values, lines))
    return _usable(found)


def _usable(settings: Sequence[Setting]) -> list[Setting]:
    """Every line needs two candidates or more, each with a value of its own."""

    def is_usable(setting: Setting) -> bool:
        on_line: dict[str, list[float]] = {}
        for name, value in setting.values.items():
            on_line.setdefault(setting.lines[name], []).append(value)
        return all(len(set(values)) == len(values) > 1 for values in on_line.values())

    return sorted(filter(is_usable, settings), key=lambda setting: -setting.steps)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
