"""Where a result goes: standard output in one of five forms, and files."""

import json
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import Any

from typer import Context

from clustergauge import report
from clustergauge.cli.findings import Findings, Plots
from clustergauge.cli.messages import reworded
from clustergauge.cli.options import OutputFlags
from clustergauge.errors import InputError, check_choice
from clustergauge.files.output import check_outputs, replacing
from clustergauge.results.display import Display, as_text

_FORMS = ("json", "csv", "markdown", "latex")
_PICTURES = (".png", ".svg", ".pdf")
_INPUTS = ("truth", "pred", "labelings", "candidates", "tables", "points", "labels", "weights")

Writer = Callable[[Path], object]


class Outputs:
    """Made before any work, so that an output that cannot be written is refused at once.

    The first of the `kinds` of plot is the default.
    """

    def __init__(
        self,
        context: Context,
        flags: OutputFlags,
        inputs: Sequence[Path],
        kinds: Sequence[str],
        other: Path | None = None,
    ) -> None:
        self._context = context
        self._html = flags.html
        self._kinds = kinds
        self._plots = dict(plots := [_parse_plot(text, kinds) for text in flags.plot or ()])
        forms = [form for form in _FORMS if getattr(flags, form)]
        if len(forms) > 1:
            raise InputError(f"--{forms[0]} and --{forms[1]} both print the result. Pass one.")
        self._form = forms[0] if forms else "text"
        check_outputs([*filter(None, [flags.html, other]), *(path for path, _ in plots)], inputs)

    def write_files(
        self, result: Any, findings: Findings, others: Mapping[Path | None, Writer] | None = None
    ) -> None:
        """Every file takes its place only once all are whole."""
        plots: Plots = {"scores": lambda: report.plot_scores(result), **findings.plots}
        draw = cache(lambda kind: plots[kind]())
        writers = dict(others or {})
        writers[self._html] = lambda path: path.write_text(
            self._page(result, findings, draw), "utf-8"
        )
        for path, kind in self._plots.items():
            writers[path] = partial(_save_plot, partial(draw, kind), path.suffix)
        with ExitStack() as drafts:
            for target, write in writers.items():
                if target is not None:
                    write(drafts.enter_context(replacing(target)))

    def print(self, result: Any) -> None:
        result = reworded(result)
        if self._form == "text":
            text = repr(result)
        elif self._form == "json":
            text = json.dumps(result.to_dict(), indent=2, allow_nan=False)
        else:
            text = getattr(report, f"to_{self._form}")(result).removesuffix("\n")
        emit(text)
        if self._form not in ("text", "json"):
            _tell_the_rest(result)

    def _page(self, result: Any, findings: Findings, draw: Callable[[str], Any]) -> str:
        given = {
            name: ", ".join(map(str, value)) if isinstance(value, list | tuple) else value
            for name, value in self._context.params.items()
            if value is not None and value is not False and value not in ((), [])
        }
        inputs = {name: given.pop(name) for name in _INPUTS if name in given}
        return report.to_html(
            reworded(result),
            figures=[draw(kind) for kind in self._kinds if kind not in findings.off_page],
            errors=reworded(findings.errors()),
            inputs=inputs,
            options={f"--{name.replace('_', '-')}": value for name, value in given.items()},
            command=shlex.join(["clustergauge", *self._context.obj]),
        )


def _parse_plot(text: str, kinds: Sequence[str]) -> tuple[Path, str]:
    kind, sign, name = text.partition("=")
    if not (sign and kind.isalpha() and len(kind) > 1):  # k=3.png is a file's name
        kind, name = kinds[0], text
    check_choice("The KIND of --plot KIND=FILE", kind, tuple(kinds))
    if Path(name).suffix.lower() not in _PICTURES:
        raise InputError(f"--plot cannot write {name}. End its name in .png, .svg or .pdf.")
    return Path(name), kind


def _save_plot(draw: Callable[[], Any], suffix: str, draft: Path) -> None:
    draw().savefig(draft, format=suffix[1:].lower(), dpi=200)


def _tell_the_rest(result: Any) -> None:
    """A bare table has no place for the rows left out and the notes, which must still be seen."""
    display = result._display()
    print(as_text(Display("", "", [], display.facts, display.notes)), file=sys.stderr)


def emit(text: str) -> None:
    print(text, flush=True)
