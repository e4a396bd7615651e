"""What the command says on standard error, and the library's words for options as flags."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from clustergauge.errors import InputError
from clustergauge.inputs.doubts import SCALE_ADVICE
from clustergauge.results.display import visible

_OPTION = "average|baseline|base|beta|by|confidence|measures|metric|missing|noise_as|noise|seed"
_OPTION += "|threads|tolerance|truth_noise|truth|unmatched|weights"
# Each pattern needs the words around the option, so that a label such as "seed=3" stays as it is.
_PHRASES = (
    rf'(?<![^\s(])(?P<option>{_OPTION})="(?P<value>\w+)"',
    rf"(?<![^\s(])(?P<option>{_OPTION})=(True)?(?=[.,;:)]?(\s|$))",
    rf"(?P<verb>\b([Pp]ass|[Uu]se|[Ss]et|[Ww]ith) )(?P<option>{_OPTION})=(?P<value>-?[\d.]*\d)",
    rf'(?P<verb>\b[Ss]et )(?P<option>{_OPTION}) to "?(?P<value>[\w-]+)"?',
    rf"^(?P<option>{_OPTION})(?= (cannot be|must (be|lie)|is empty|applies|needs))",
)
_PLAIN_PHRASES = {
    "Set by to another": "Name another with --by",
    "Pass truth or X": "Pass --truth or --points",
    "the points, and none were given": "the points. Name them with --points",
    "reference labels, and none were given": "reference labels. Name them with --truth",
    "ask for the baseline": "pass --baseline",
    SCALE_ADVICE: "pass --scale",
    "measurements use continuous_mi": "measurements use continuous_mi in Python",
    "X is square and": "The table of points is square and",
    "X must be square": "the points must be square",
    "X looks like a graph": "The matrix looks like a graph",
    "X holds only the": "The file holds only the",
    ": pass X + X.T": " with the same distances, mirrored",
    ": pass np.nan_to_num(X) + np.nan_to_num(X).T": " with the same distances, mirrored",
    "Is X a similarity": "Is it a similarity",
}


def complain(message: str) -> None:
    print(visible(message), file=sys.stderr, flush=True)


def as_flags(text: str) -> str:
    """Reword the library's advice: missing="drop" becomes --missing drop."""
    for phrase, reworded in _PLAIN_PHRASES.items():
        text = text.replace(phrase, reworded)
    for phrase in _PHRASES:
        text = re.sub(phrase, _flag, text)
    return text


def _flag(found: re.Match[str]) -> str:
    words = found.groupdict()
    flag = "--" + words["option"].replace("_", "-")
    verb = words.get("verb", "").replace("set", "pass").replace("Set", "Pass")
    return f"{verb}{flag} {words.get('value', '')}".rstrip()


def notes_as_flags(result: Any) -> Any:
    return replace(result, notes=[as_flags(note) for note in result.notes])


@contextmanager
def errors_as_flags() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(as_flags(str(error))) from error
