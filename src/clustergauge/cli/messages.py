"""Prints errors, and rewrites the options in the library's messages as flags."""

import sys
from dataclasses import replace
from typing import Any

from clustergauge.cli.options import has_flag
from clustergauge.messages import Either, Note, Option, Part
from clustergauge.results.display import visible


def print_error(message: str) -> None:
    print(visible(message), file=sys.stderr, flush=True)


def as_flags(text: str) -> str:
    """A message as the shell has it: missing="drop" is --missing drop. Plain text stays."""
    spelled = "".join(map(_spelled, getattr(text, "parts", [text])))
    return Note(text.code, spelled) if isinstance(text, Note) else spelled


def _spelled(part: Part) -> str:
    if not isinstance(part, Option):
        return part.shell if isinstance(part, Either) else part
    name, value = part
    if not has_flag(name):
        return f"--options {name}" + ("" if value is None else f"={value}")
    flag = "--points" if name == "X" else f"--{name.replace('_', '-')}"
    return flag if value is None or value is True else f"{flag} {value}"


def reworded(result: Any) -> Any:
    """A copy of a result whose notes, and reasons for undefined scores, advise flags."""
    changes: dict[str, Any] = {}
    if hasattr(result, "notes"):
        changes["notes"] = [as_flags(note) for note in result.notes]
    if hasattr(result, "undefined"):
        changes["undefined"] = {name: as_flags(why) for name, why in result.undefined.items()}
    if hasattr(result, "candidates"):
        changes["candidates"] = [reworded(each) for each in result.candidates]
    return replace(result, **changes) if changes else result
