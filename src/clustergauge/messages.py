"""The text of errors and notes. It names options, which Python and the shell spell differently."""

from typing import Any, NamedTuple, Self


class Option(NamedTuple):
    """An option in a message, by its name in Python, and any value to give it."""

    name: str
    value: Any = None

    def __str__(self) -> str:
        if self.value is None:
            return self.name
        return (
            f'{self.name}="{self.value}"'
            if isinstance(self.value, str)
            else f"{self.name}={self.value}"
        )


class Either(NamedTuple):
    """Advice that differs by more than the spelling of an option."""

    python: str
    shell: str

    def __str__(self) -> str:
        return self.python


Part = str | Option | Either


class Message(str):
    """Text as it reads in Python. It keeps its parts, so that the command can word it anew.

    Build on one with `+` or with another `Message`: an f-string would keep only the text.
    """

    parts: tuple[Part, ...]

    def __new__(cls, *parts: Part) -> Self:
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = tuple(each for part in parts for each in getattr(part, "parts", [part]))
        return message

    def __add__(self, other: str) -> "Message":
        return Message(self, other)

    def __radd__(self, other: str) -> "Message":
        return Message(other, self)


class Note(Message):
    """A sentence in a result's notes. Code tells notes apart by `code`, and never by their text."""

    code: str

    def __new__(cls, code: str, *parts: Part) -> Self:
        note = super().__new__(cls, *parts)
        note.code = code
        return note

    def __reduce__(self) -> tuple[Any, ...]:
        return Note, (self.code, *self.parts)


def has_code(note: str, *codes: str) -> bool:
    return isinstance(note, Note) and note.code in codes
