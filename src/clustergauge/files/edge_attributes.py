"""The edge lists of NetworkX, in which each line ends in a dict of the edge's attributes."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence

from clustergauge.errors import InputError
from clustergauge.files.table import FileRequest, Table
from clustergauge.files.text import Row, open_lines, staged_table

_EDGE = re.compile(r"([^\s,]+)[\s,]+([^\s,]+)[\s,]+(\{.*\})\s*")


def has_attributes(lines: Sequence[str]) -> bool:
    return _EDGE.fullmatch(next(filter(str.strip, lines), "")) is not None


def read_attributed_edges(request: FileRequest) -> Table:
    """The weight is the attribute asked for, or `weight`. As in NetworkX, it is 1 if absent."""
    attribute = request.columns[0] if len(request.columns) % 2 else "weight"
    with open_lines(request) as lines:
        rows = _edges(lines, attribute, request.file.name)
        table = staged_table(request, rows, ["source", "target", attribute])
    if table.first("1", "WHERE c2 <> ''"):
        table.relation = (
            f"(SELECT c0, c1, coalesce(nullif(c2, ''), '1') AS c2 FROM {table.relation})"
        )
    else:
        table.columns.pop()
    table.missing = ("",)
    return table


def _edges(lines: Iterable[str], attribute: str, name: str) -> Iterator[Row]:
    for number, line in enumerate(lines, start=1):
        if not line.strip() or line.startswith("#"):
            continue
        edge = _EDGE.fullmatch(line)
        try:
            plain = re.sub(r"np\.(?:float|int)\d+\(([^()]*)\)", r"\1", edge[3] if edge else "")
            weight = "" if plain == "{}" else ast.literal_eval(plain).get(attribute, "")
        except (ValueError, SyntaxError, AttributeError, TypeError):
            raise InputError(
                f"Line {number:,} of {name} is not two nodes and a dict of plain values. Save the "
                "graph with NetworkX's write_weighted_edgelist, or with data=False."
            ) from None
        assert edge is not None
        yield number, [edge[1], edge[2], str(weight)]
