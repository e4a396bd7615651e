"""Shows the work's progress, and sends its result to standard output and to files."""

import json
import math
import re
import shlex
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from typer import Context

from clustergauge import report
from clustergauge.cli.findings import Findings, Plots, with_clusters_numbered
from clustergauge.cli.folders import Folders
from clustergauge.cli.messages import as_flags, reworded
from clustergauge.cli.options import OutputFlags
from clustergauge.drafts import check_outputs, replacing
from clustergauge.errors import InputError, check_choice
from clustergauge.inputs.rows import GROUPINGS
from clustergauge.kernels.pool import Progress, watching
from clustergauge.report.page import is_bare, leading_display, page_of
from clustergauge.report.tables import display_of
from clustergauge.results.display import Display, as_text
from clustergauge.results.records import Records

QUIET_SECONDS = 0.5  # quick runs show no bar, and never load the code that draws one
LONG_SECONDS = 60
_ADVICE = "For a quick estimate of the silhouette, stop with Ctrl-C and add --tolerance 0.001."
_FORMS = ("json", "csv", "markdown", "latex")
_PICTURES = (".png", ".svg", ".pdf")
_INPUTS = (
    *("truth", "pred", "links", "labelings", "candidates", "tables", "manifest"),
    *("points", "labels", "graph", "weights", *GROUPINGS),
)

Writer = Callable[[Path], object]


class _ProgressBar:
    def __init__(self, advice: str) -> None:
        self.advice = advice
        self.warn_from = float(LONG_SECONDS)  # after a warning, only a longer step gets another
        self.latest = Progress("Reading", 0, 0)
        self.finished = threading.Event()

    def update(self, progress: Progress) -> None:
        self.latest = progress
        if progress.done == 0 and progress.expected_seconds >= self.warn_from:
            minutes, self.warn_from = progress.expected_seconds / 60, progress.expected_seconds
            warning = (
                f"{progress.title}: the exact result may take about {math.ceil(minutes):,} minutes."
            )
            print(f"{warning} {self.advice}".strip(), file=sys.stderr, flush=True)

    def draw(self) -> None:
        if self.finished.wait(QUIET_SECONDS):
            return
        from rich.console import Console
        from rich.progress import Progress as Bar

        with Bar(console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
            task: Any = bar.add_task("", total=None)
            shown = None
            while not self.finished.wait(0.1):
                title, done, total, _ = self.latest
                if (title, total) != shown:
                    bar.remove_task(task)
                    task, shown = bar.add_task(title, total=total or None), (title, total)
                bar.update(task, completed=done, refresh=True)


@contextmanager
def showing_progress(advise_tolerance: bool = True) -> Iterator[None]:
    bar = _ProgressBar(_ADVICE if advise_tolerance else "")
    drawing = threading.Thread(target=bar.draw, daemon=True)
    if sys.stderr.isatty():
        drawing.start()
    try:
        with watching(bar.update):
            yield
    finally:
        bar.finished.set()
        if drawing.is_alive():
            drawing.join()


@dataclass
class Outputs:
    context: Context
    html: Path | None
    kinds: Sequence[str]
    plots: Mapping[Path, str]
    folders: Folders
    result: Any = None

    def deliver(
        self, result: Any, findings: Findings, others: Mapping[Path | None, Writer] | None = None
    ) -> None:
        """Writes the files, and keeps the result to print. If one file fails, none is replaced."""
        self.result = reworded(result)
        plots: Plots = {"scores": lambda: report.plot_scores(result), **findings.plots}
        draw = cache(lambda kind: plots[kind]())
        writers = dict(others or {})
        writers[self.html] = lambda path: path.write_text(self._page(findings, draw), "utf-8")
        for path, kind in self.plots.items():
            writers[path] = partial(_save_plot, partial(draw, kind), path.suffix)
        with ExitStack() as drafts:
            for target, write in writers.items():
                if target is not None:
                    write(drafts.enter_context(replacing(target)))

    def _page(self, findings: Findings, draw: Callable[[str], Any]) -> str:
        def plain(text: str) -> str:
            return self.folders.hide(as_flags(text))

        given = {
            name: plain(
                ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
            )
            for name, value in self.context.params.items()
            if value is not None and value is not False and value not in ((), [])
        }
        inputs = {name: given.pop(name) for name in _INPUTS if name in given}
        errors = None if findings.labels_are_ids else findings.errors()
        kinds = [kind for kind in self.kinds if kind == "scores" or not findings.labels_are_ids]
        kinds = [kind for kind in kinds if not (kind == "scores" and is_bare(self.result))]
        result = with_clusters_numbered(self.result) if findings.labels_are_ids else self.result
        return page_of(
            leading_display(result).reworded(plain),
            None if errors is None else display_of(errors).without_rows().reworded(plain),
            [draw(kind) for kind in kinds if kind not in findings.off_page],
            inputs,
            {f"--{name.replace('_', '-')}": value for name, value in given.items()},
            shlex.join(["clustergauge", *map(plain, self.context.obj)]),
        )


@contextmanager
def running(
    context: Context,
    flags: OutputFlags,
    inputs: Sequence[Path],
    kinds: Sequence[str],
    *others: Path | None,
) -> Iterator[Outputs]:
    """Refuse at once an output that cannot be written, show the work's progress, and print.

    The first of the `kinds` of plot is the default.
    """
    plots = [_parse_plot(text, kinds) for text in flags.plot or ()]
    forms = [form for form in _FORMS if getattr(flags, form)]
    if len(forms) > 1:
        raise InputError(f"--{forms[0]} and --{forms[1]} both print the result. Pass one.")
    style = _style(flags, *forms)
    written = [*filter(None, [flags.html, *others]), *(path for path, _ in plots)]
    check_outputs(written, inputs)
    # A glob or a folder of parts appears as it was typed: up to its wildcard, or its column.
    typed = [
        re.split(r"(?<=[*?[])|(?<=..):", re.sub(r"^--[\w-]+=", "", word))[0] for word in context.obj
    ]
    outputs = Outputs(context, flags.html, kinds, dict(plots), Folders([*inputs, *written, *typed]))
    with showing_progress(advise_tolerance=context.params.get("tolerance", 0) is None):
        yield outputs
    _print(outputs.result, style, *forms)


def _style(flags: OutputFlags, form: str = "text") -> dict[str, Any]:
    """The options of the function that writes the table."""
    style = {"digits": flags.digits, "percent": flags.percent or None, "bold": flags.bold}
    style = {name: value for name, value in style.items() if value is not None}
    for name in style:
        forms = ("markdown", "latex") if name == "bold" else ("csv", "markdown", "latex")
        if form not in forms:
            raise InputError(f"--{name} styles a table. Pass it with --{' or --'.join(forms)}.")
    return style


def _print(result: Any, style: Mapping[str, Any], form: str = "text") -> None:
    if form == "text":
        emit(repr(result))
    elif form == "json":
        emit(json.dumps(result.to_dict(), indent=2, allow_nan=False))
    else:
        emit(getattr(report, f"to_{form}")(result, **style).removesuffix("\n"))
        _print_notes(result)


def _parse_plot(text: str, kinds: Sequence[str]) -> tuple[Path, str]:
    if not kinds:
        raise InputError("This result has no plot. Leave out --plot; --html writes its tables.")
    kind, sign, name = text.partition("=")
    is_kind = kind in kinds or (kind.isalpha() and len(kind) > 1)  # k=3.png is a file's name
    if not (sign and is_kind):
        kind, name = kinds[0], text
    check_choice("The KIND of --plot KIND=FILE", kind, tuple(kinds))
    if Path(name).suffix.lower() not in _PICTURES:
        raise InputError(f"--plot cannot write {name}. End its name in .png, .svg or .pdf.")
    return Path(name), kind


def save_csv(records: Records[Any], path: Path) -> None:
    path.write_text(report.to_csv(records), "utf-8", newline="")


def _save_plot(draw: Callable[[], Any], suffix: str, draft: Path) -> None:
    draw().savefig(draft, format=suffix[1:].lower(), dpi=200)


def _print_notes(result: Any) -> None:
    """A bare table has no place for the counts of rows or the notes, so they go to stderr."""
    display = result._display()
    print(
        as_text(Display("", result._read_withheld(), [], display.facts, display.notes), sys.stderr),
        file=sys.stderr,
    )


def emit(text: str) -> None:
    print(text, flush=True)
