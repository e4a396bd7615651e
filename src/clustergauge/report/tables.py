"""A result's main table as CSV, Markdown or LaTeX, as a paper wants it. Labels stay text."""

import csv
import io
import math
import re
from collections.abc import Collection, Iterable
from functools import partial
from numbers import Integral, Real
from typing import Any

from clustergauge.errors import InputError
from clustergauge.measures.registry import Measure, list_measures
from clustergauge.messages import Option
from clustergauge.results.changes import ChangeExplanation
from clustergauge.results.cluster_explanation import (
    GraphExplanation,
    GroupsExplanation,
    PointsExplanation,
)
from clustergauge.results.curve import Curve
from clustergauge.results.display import (
    Display,
    Grid,
    PValue,
    Score,
    format_cell,
    place_of,
    visible,
)
from clustergauge.results.distinct import Distinctness, NeighbourPair, verdict_of
from clustergauge.results.explanation import Explanation, SampleExplanation
from clustergauge.results.pair_explanation import LinksExplanation, PairsExplanation
from clustergauge.results.ranking import Ranking
from clustergauge.results.records import Records
from clustergauge.results.result import Result
from clustergauge.results.scores import Scores, Silhouettes
from clustergauge.results.study import Study

_OF_THE_SCORE_BEFORE = ("low", "high", "shuffled")  # columns of a ranking
_SHARES = ("precision", "recall", "f1", "neighbour_share")  # columns of explanations
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # all but the tab and the line feed
_FORMULA = re.compile(r"\t|\s*[-=+@＝＋－＠]")  # noqa: RUF001
_NUMBER = re.compile(r"[-+]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
# An underscore inside a word, as in v_measure, means nothing to Markdown.
_MARKDOWN_MARK = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_SIGNS = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ≤≥≠≈∞"
_SIGN_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega leq geq neq "
    "approx infty"
)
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
        # pdflatex stops at these, which are common in the names of methods.
        **{sign: f"$\\{name}$" for sign, name in zip(_SIGNS, _SIGN_NAMES.split(), strict=True)},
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
        _with_percent_and_bold(table, digits, percent, False).written(write)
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
    table = _printed_table(result, digits, percent, bold)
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
        bold: Whether to set the best score on each measure in bold. By default, only in a study,
            which also underlines the second best.
    """
    table = _printed_table(result, digits, percent, bold)
    cells = table.written(partial(_latex_cell, digits=_digits(digits, percent)))
    head, *body = (" & ".join(row) + r" \\" for row in cells)
    if isinstance(result, Study) and table.columns[0] == "measure":
        # A rule goes between the blocks of its measures.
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


def _printed_table(
    result: Result | Records[Any], digits: int | None, percent: bool, bold: bool | None
) -> Grid:
    """Only rows that compete have a best, and a ranking may have named no winner."""
    contested = result.winners if isinstance(result, Ranking) else ()
    return _with_percent_and_bold(_main_table(result), digits, percent, bold, contested)


def _main_table(result: Result | Records[Any]) -> Grid:
    """The whole table, where a screen shows only its first rows."""
    match result:
        case Records():
            return result._grid()
        case PairsExplanation() | LinksExplanation() | SampleExplanation():
            return _main_table(getattr(result, result._lists[0]))
        case ChangeExplanation():
            return result.shares._grid()
        case Explanation() | GroupsExplanation():
            return result.classes._grid()
        case PointsExplanation() | GraphExplanation():
            return result.clusters._grid()
        case Silhouettes():
            rows = [(str(label), mean) for label, mean in result.by_cluster.items()]
            return Grid("", ("cluster", "silhouette"), rows)
        case Distinctness():
            pairs = [
                (str(p.cluster), str(p.neighbour), PValue(p.p_value), p.joined, verdict_of(p))
                for p in result.pairs
            ]
            return Grid("", (*NeighbourPair._fields, "verdict"), pairs)
        case Study():
            return result._paper_table()
        case Curve():
            return result._grid()
        case Scores() if result.by_segment:
            return result._table_of_segments()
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


def _with_percent_and_bold(
    table: Grid,
    digits: int | None,
    percent: bool,
    bold: bool | None,
    contested: Collection[str] = (),
) -> Grid:
    """`bold` marks the best of each `contested` column. At None, only a study's own marks stay."""
    is_whole = isinstance(digits, Integral) and not isinstance(digits, bool)
    if digits is not None and not (is_whole and 0 <= digits <= 17):
        raise InputError(Option("digits"), f" must be a whole number from 0 to 17, not {digits!r}.")
    if not percent and bold is None:
        return table
    known = {measure.name: measure for measure in list_measures()}
    is_by_row = table.columns[0] == "measure"
    names = _measures_of_columns(table, known)
    rows = [
        [
            _as_score(cell, row[0] if is_by_row and title != "p" else name)
            for cell, title, name in zip(row, table.columns, names, strict=True)
        ]
        for row in table.rows
    ]
    for title, cells in zip(table.columns, zip(*rows, strict=True), strict=False):
        if bold and title in known and title in contested:
            _mark_best([cell for cell in cells if isinstance(cell, Score)], known[title])
    shares = {name for name, measure in known.items() if percent and measure.bounds[1] == 1}
    shares.update(_SHARES if percent else ())
    rows = [[_scaled_and_marked(cell, shares, bold) for cell in row] for row in rows]
    if is_by_row:
        return Grid(
            table.title,
            table.columns,
            [[_titled(name, name in shares), *rest] for name, *rest in rows],
        )
    columns = zip(
        table.columns, zip(*rows, strict=True) if rows else [()] * len(names), strict=True
    )
    titles = [
        _titled(title, any(getattr(c, "measure", "") in shares for c in cells))
        for title, cells in columns
    ]
    return Grid(table.title, titles, rows)


def _measures_of_columns(table: Grid, known: dict[str, Measure]) -> list[str]:
    names = [""]
    for title in table.columns:
        is_score = title in known or title in _SHARES
        names.append(title if is_score else names[-1] * (title in _OF_THE_SCORE_BEFORE))
    return names[1:]


def _as_score(cell: Any, measure: str) -> Any:
    """A copy, which may be marked."""
    if isinstance(cell, Score):
        return type(cell)(cell, cell.measure, cell.sd, cell.place, cell.is_missing)
    return (
        Score(cell, measure)
        if measure and isinstance(cell, float) and not isinstance(cell, PValue)
        else cell
    )


def _mark_best(cells: list[Score], measure: Measure) -> None:
    if measure.better and (defined := [cell for cell in cells if not math.isnan(cell)]):
        top = max(defined) if measure.better == "higher" else min(defined)
        for cell in defined:
            cell.place = int(math.isclose(cell, top, rel_tol=1e-12))


def _scaled_and_marked(cell: Any, shares: set[str], bold: bool | None) -> Any:
    if not isinstance(cell, Score):
        return cell
    scale, place = 100 if cell.measure in shares else 1, 0 if bold is False else cell.place
    return type(cell)(scale * cell, cell.measure, scale * cell.sd, place, cell.is_missing)


def _titled(title: str, in_percent: bool) -> str:
    return f"{title} (%)" if in_percent else title


def _lines(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _digits(digits: int | None, percent: bool) -> int:
    return (2 if percent else 4) if digits is None else digits


def _csv_cell(value: Any, digits: int | None) -> Any:
    if isinstance(value, float):
        is_rounded = digits is not None and not isinstance(value, PValue)
        return None if math.isnan(value) else f"{value:z.{digits}f}" if is_rounded else float(value)
    if value is None or isinstance(value, Real):
        return value
    text = _CONTROL.sub(lambda found: visible(found[0]), str(value))
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def first_changed_in_csv(texts: Iterable[str]) -> str | None:
    return next((text for text in texts if _csv_cell(text, None) != text), None)


def _markdown_cell(value: Any, digits: int) -> str:
    text = _MARKDOWN_MARK.sub(r"\\\g<0>", format_cell(value, digits)).translate(_ENTITIES)
    return (text, f"**{text}**", f"*{text}*")[place_of(value)]


def _latex_cell(value: Any, digits: int) -> str:
    text = format_cell(value, digits).translate(_LATEX)
    if not isinstance(value, Real):
        return re.sub(r"([-',])(?=\1)", r"\1{}", text)  # doubled, each would become another sign
    text = text.replace("-", "$-$").replace("±", r"$\pm$")
    return (text, rf"\textbf{{{text}}}", rf"\underline{{{text}}}")[place_of(value)]
