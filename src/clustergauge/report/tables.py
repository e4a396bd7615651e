"""A result's main table as CSV, Markdown or LaTeX. Whatever a label holds, it stays text."""

import csv
import io
import math
import re
from collections.abc import Iterable
from functools import partial
from numbers import Real
from typing import Any

from clustergauge.errors import InputError
from clustergauge.report.for_print import for_print
from clustergauge.results.changes import ChangeExplanation
from clustergauge.results.curve import Curve
from clustergauge.results.display import Display, Grid, PValue, Score, format_cell, visible
from clustergauge.results.explanation import Explanation
from clustergauge.results.graph_explanation import GraphExplanation
from clustergauge.results.groups_explanation import GroupsExplanation
from clustergauge.results.points_explanation import PointsExplanation
from clustergauge.results.ranking import Ranking
from clustergauge.results.records import Records
from clustergauge.results.result import Result
from clustergauge.results.scores import Scores
from clustergauge.results.silhouettes import Silhouettes
from clustergauge.results.study import Study

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # all but the tab and the line feed
_FORMULA = re.compile(r"\t|\s*[-=+@＝＋－＠]")  # noqa: RUF001
_NUMBER = re.compile(r"[-+]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")

# An underscore inside a word, as in v_measure, means nothing to Markdown.
_MARKDOWN_MARK = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})

_LATEX = str.maketrans(
    {
        **{mark: f"\\{mark}" for mark in "{}$&#%_"},
        **{mark: f"{{{mark}}}" for mark in "[]*`"},  # \\ would take [ or * for its own argument
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
    }
)


def to_csv(
    result: Result | Records[Any], *, digits: int | None = None, percent: bool = False
) -> str:
    """The main table of a result, or a list of findings such as the rows that moved, as CSV.

    By default numbers keep every digit, and an undefined score is an empty cell. Text that a
    spreadsheet would run as a formula gets a leading apostrophe. For the options, see `to_latex`.
    """
    table = result._flat_table() if isinstance(result, Study) else _main_table(result)
    text, write = io.StringIO(), partial(_csv_cell, digits=digits)
    csv.writer(text, lineterminator="\n").writerows(
        for_print(table, digits, percent, False).written(write)
    )
    return text.getvalue()


def to_markdown(
    result: Result | Records[Any],
    *,
    digits: int | None = None,
    percent: bool = False,
    bold: bool | None = None,
) -> str:
    """The main table of a result, as a Markdown table. The options are those of `to_latex`."""
    table = _for_print(result, digits, percent, bold)
    head, *body = table.written(partial(_markdown_cell, digits=_digits(digits, percent)))
    rule = ["---:" if numeric else "---" for numeric in table.numeric]
    return _lines(f"| {' | '.join(row)} |" for row in (head, rule, *body))


def to_latex(
    result: Result | Records[Any],
    *,
    digits: int | None = None,
    percent: bool = False,
    bold: bool | None = None,
) -> str:
    """The main table of a result, as a LaTeX `tabular` that needs the package booktabs.

    Args:
        result: What a verb returned, or one of its lists of findings.
        digits: The decimals of each number. By default 4, or 2 for percentages.
        percent: Whether to multiply by 100 the scores whose greatest value is 1.
        bold: Whether to set the best score on each measure in bold. By default, only in a study.
    """
    table = _for_print(result, digits, percent, bold)
    cells = table.written(partial(_latex_cell, digits=_digits(digits, percent)))
    head, *body = (" & ".join(row) + r" \\" for row in cells)
    if isinstance(result, Study):  # a rule between data sets
        body[1:] = (line if line.startswith(" &") else f"\\midrule\n{line}" for line in body[1:])
    columns = "".join("r" if numeric else "l" for numeric in table.numeric)
    opening = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule"]
    return _lines([*opening, *body, r"\bottomrule", r"\end{tabular}"])


def display_of(result: Result) -> Display:
    if not isinstance(result, Result):
        raise InputError(
            f"Pass what compare, assess, rank or explain returned, not a {type(result).__name__}."
        )
    return result._display()


def _for_print(
    result: Result | Records[Any], digits: int | None, percent: bool, bold: bool | None
) -> Grid:
    """Only rows that compete have a best, and a ranking may have named no winner."""
    contested = result.winners if isinstance(result, Ranking) else ()
    return for_print(_main_table(result), digits, percent, bold, contested)


def _main_table(result: Result | Records[Any]) -> Grid:
    """The whole table, where a screen shows only its first rows."""
    match result:
        case Records():
            return result._grid()
        case ChangeExplanation():
            return result.shares._grid()
        case Explanation() | GroupsExplanation():
            return result.classes._grid()
        case PointsExplanation() | GraphExplanation():
            return result.clusters._grid()
        case Silhouettes():
            rows = [(str(label), mean) for label, mean in result.by_cluster.items()]
            return Grid("", ("cluster", "silhouette"), rows)
        case Curve():
            return result._grid()
        case Scores():
            return _table_of_scores(result)
    return display_of(result).tables[0]


def _table_of_scores(scores: Scores) -> Grid:
    """The range and the direction help to read a screen, but are no part of the result."""
    table = display_of(scores).tables[0]
    unwanted = {"range", "better"} | (set() if any(scores.variants.values()) else {"variant"})
    kept = [i for i, name in enumerate(table.columns) if name not in unwanted]
    columns, *rows = ([row[i] for i in kept] for row in (table.columns, *table.rows))
    return Grid("", columns, rows)


def _lines(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _digits(digits: int | None, percent: bool) -> int:
    return (2 if percent else 4) if digits is None else digits


def _csv_cell(value: Any, digits: int | None) -> Any:
    if isinstance(value, float):
        is_rounded = digits is not None and not isinstance(value, PValue)
        return None if math.isnan(value) else f"{value:.{digits}f}" if is_rounded else float(value)
    if value is None or isinstance(value, Real):
        return value
    text = _CONTROL.sub(lambda found: visible(found[0]), str(value))
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _markdown_cell(value: Any, digits: int) -> str:
    text = _MARKDOWN_MARK.sub(r"\\\g<0>", format_cell(value, digits)).translate(_ENTITIES)
    return f"**{text}**" if isinstance(value, Score) and value.is_best else text


def _latex_cell(value: Any, digits: int) -> str:
    text = format_cell(value, digits).translate(_LATEX)
    if not isinstance(value, Real):
        return re.sub(r"([-',])(?=\1)", r"\1{}", text)  # doubled, each would become another sign
    text = text.replace("-", "$-$").replace("±", r"$\pm$")
    return rf"\textbf{{{text}}}" if isinstance(value, Score) and value.is_best else text
