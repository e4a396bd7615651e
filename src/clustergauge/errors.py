"""The exceptions that clustergauge raises on purpose."""

from collections.abc import Iterable
from typing import Self

from clustergauge.messages import Message, Option, Part


class ClustergaugeError(Exception):
    """The base of every error below. Its `code` names the cause, and outlasts the wording."""

    code = "fault"

    def __init__(self, *parts: Part, code: str | None = None) -> None:
        super().__init__(Message(*parts))
        self.code = code or self.code

    @property
    def _message(self) -> Message:
        """The text, with the options that it names."""
        return Message(*self.args)

    def _prefixed(self, place: str) -> Self:
        """The same error, after some words that say where it arose."""
        return type(self)(place, self._message, code=self.code)


class InputError(ClustergaugeError, ValueError):
    """The input or an option cannot be used. The message names the cause and the fix."""

    code = "bad_input"


class UndefinedMeasureError(ClustergaugeError, ValueError):
    """The input is valid, but this measure has no value for it."""

    code = "undefined"


class MissingExtraError(ClustergaugeError, ImportError):
    """An optional package is needed. The message has the command that installs it."""

    code = "missing_extra"


class InputWarning(UserWarning):
    """A fact about the input, from a measure's function. A result holds it as a note."""


def doubt(code: str, *parts: Part, as_given: str) -> InputError:
    """A refusal of input that looks like something else.

    End `parts` with a clause such as "If it is a feature". The advice on `as_given` completes it.
    """
    return InputError(*parts, ", pass ", Option("as_given", as_given), ".", code=code)


def missing_extra(task: str, package: str, extra: str) -> MissingExtraError:
    return MissingExtraError(
        f"{task} needs the package {package}. Install it with: pip install {package} "
        f'(or, in a clone of clustergauge: pip install ".[{extra}]")'
    )


def did_you_mean(word: object, choices: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the closest choice; empty if none is close."""
    from difflib import get_close_matches

    close = get_close_matches(str(word), list(choices), n=1)
    return f' Did you mean "{close[0]}"?' if close else ""


def check_choice(option: str, value: object, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(
            option if option.startswith("--") or " " in option else Option(option),
            f" cannot be {value!r}.{did_you_mean(value, choices)} "
            f"Choose from: {', '.join(choices)}.",
            code="bad_option",
        )
