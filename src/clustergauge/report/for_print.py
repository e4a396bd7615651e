"""A table as a paper wants it: scores in percent, and the best of each measure marked."""

import math
from collections.abc import Collection
from numbers import Integral
from typing import Any

from clustergauge.errors import InputError
from clustergauge.measures.registry import Measure, list_measures
from clustergauge.messages import Option
from clustergauge.results.display import Grid, PValue, Score

_OF_THE_SCORE_BEFORE = ("low", "high", "shuffled")  # columns of a ranking
_SHARES = ("precision", "recall", "f1", "neighbour_share")  # columns of explanations


def for_print(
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
    rows = [[_final(cell, shares, bold) for cell in row] for row in rows]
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
        return Score(cell, cell.measure, cell.sd, cell.is_best, cell.is_missing)
    return (
        Score(cell, measure)
        if measure and isinstance(cell, float) and not isinstance(cell, PValue)
        else cell
    )


def _mark_best(cells: list[Score], measure: Measure) -> None:
    if measure.better and (defined := [cell for cell in cells if not math.isnan(cell)]):
        top = max(defined) if measure.better == "higher" else min(defined)
        for cell in defined:
            cell.is_best = math.isclose(cell, top, rel_tol=1e-12)


def _final(cell: Any, shares: set[str], bold: bool | None) -> Any:
    if not isinstance(cell, Score):
        return cell
    scale, is_best = 100 if cell.measure in shares else 1, cell.is_best and bold is not False
    return Score(scale * cell, cell.measure, scale * cell.sd, is_best, cell.is_missing)


def _titled(title: str, in_percent: bool) -> str:
    return f"{title} (%)" if in_percent else title
