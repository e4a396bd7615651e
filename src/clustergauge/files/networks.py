"""Reads graphs: NetworkX's edge lists, adjacency matrices as text, and GML, GraphML and Pajek."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from numbers import Real
from types import ModuleType
from typing import Any
from xml.etree.ElementTree import ParseError

from clustergauge.errors import InputError, missing_extra
from clustergauge.files.arrays import WHOLE_FILE
from clustergauge.files.database import literal, reporting_damage
from clustergauge.files.numbers import read_matrix
from clustergauge.files.table import ROW_INDEX, Column, FileRequest, Table, check_width
from clustergauge.files.text import open_lines, staged_table
from clustergauge.inputs.headings import fold

_EDGE = re.compile(r"([^\s,]+)[\s,]+([^\s,]+)[\s,]+(\{.*\})\s*")
_NAMES = ("_nx_name", "igraphnxname", "label", "name")  # igraph keeps NetworkX's in the first two
_VERTEX = re.compile(r'(\d+)\s+("[^"]*"|\S+)')
# After the weight come pairs of words on how to draw the edge, such as "c Blue".
_PAJEK_EDGE = re.compile(r"(\d+)\s+(\d+)(?:\s+([-+.\d]\S*))?(\s+[A-Za-z]\w*\s.*)?")
_MOST_VERTICES = 1_000_000
_TITLES = {"gml": "GML", "graphml": "GraphML", "pajek": "Pajek"}


def has_attributes(lines: Sequence[str]) -> bool:
    return _EDGE.fullmatch(next(filter(str.strip, lines), "")) is not None


def read_attributed_edges(request: FileRequest) -> Table:
    """A column for each attribute that holds numbers. As in NetworkX, it is 1 where absent."""
    name = request.file.name
    with open_lines(request) as lines:
        found = (item for *_, own in _edges(lines, name) for item in own.items())
        keys = list(dict.fromkeys(k for k, v in found if isinstance(v, Real) or k == "weight"))
    check_width(name, len(keys))
    with open_lines(request) as lines:
        rows = (
            (number, [*ends, *(str(own.get(key, 1)) for key in keys)])
            for number, ends, own in _edges(lines, name)
        )
        table = staged_table(request, rows, ["source", "target", *map(str, keys)])
    table.missing = ("",)
    return table


def _edges(lines: Iterable[str], name: str) -> Iterator[tuple[int, list[str], dict[Any, Any]]]:
    for number, line in enumerate(lines, start=1):
        if not line.strip() or line.startswith("#"):
            continue
        edge = _EDGE.fullmatch(line)
        try:
            plain = re.sub(r"np\.(?:float|int)\d+\(([^()]*)\)", r"\1", edge[3] if edge else "")
            attributes = {} if plain == "{}" else {**ast.literal_eval(plain)}
        except (ValueError, SyntaxError, TypeError):
            raise InputError(
                f"Line {number:,} of {name} is not two nodes and a dict of plain values. Save each "
                "edge as its two nodes and, if it has one, its weight."
            ) from None
        assert edge is not None
        yield number, [edge[1], edge[2]], attributes


def offer_adjacency(table: Table, decimal: str | None, has_pair_headings: bool) -> bool:
    """If a table is square, make its columns an adjacency matrix. Returns whether it did."""
    columns = [column for column in table.columns if not column.is_blank]
    if len(columns) - table.rows not in (0, 1) or any(column.is_list for column in columns):
        return False
    key = max(columns, key=lambda column: column.is_index) if len(columns) > table.rows else None
    by_name = {column.name: column for column in columns if column is not key}
    ids = [id for (id,) in table.fetch(f"{key.sql}::VARCHAR")] if key else list(by_name)
    is_named = key is not None and by_name.keys() == set(ids)
    # Three weighted edges are three rows of three numbers too.
    may_be_edges = table.rows < 4 or (has_pair_headings and table.rows < 6)
    if not is_named and (may_be_edges or (key and not all(map(_is_numbered, by_name)))):
        return False
    ordered = [by_name[id] for id in ids] if is_named else [*by_name.values()]
    advice = "An adjacency matrix holds only numbers. For a list of edges, pass --pairs A,B."
    matrix = read_matrix(table, ordered, decimal, advice)
    table.matrices[WHOLE_FILE] = lambda: matrix
    if key is None and not all(map(_is_numbered, ids)):
        names = ", ".join(map(literal, ids))
        key = Column("node", f"[{names}][{ROW_INDEX} + 1]")
    table.key, table.columns = key, [key] if key else []
    return True


def _is_numbered(name: str) -> bool:
    return re.fullmatch(r"[VX]?\d+", name) is not None


def read_network(request: FileRequest, format: str) -> Table:
    """A row for each node, with its attributes. The graph goes with the table."""
    try:
        import networkx
    except ImportError:
        raise missing_extra(f"Reading {_TITLES[format]}", "networkx", "networkx") from None
    errors = networkx.NetworkXException, ParseError, ValueError, KeyError, IndexError, TypeError
    with reporting_damage(request.file.name, f"{_TITLES[format]} file", *errors, StopIteration):
        graph = _PARSERS[format](networkx, request)
    nodes = list(graph.nodes(data=True))
    keys = list({k: None for _, own in nodes for k, v in own.items() if isinstance(v, str | Real)})
    rows = ([_text(node), *(_text(own.get(key, "")) for key in keys)] for node, own in nodes)
    table = staged_table(request, enumerate(rows, start=1), ["number", *map(str, keys)])
    # GraphML names its nodes, except that igraph numbers them n0, n1, ... as the others do.
    is_numbered = format != "graphml" or all(re.fullmatch(r"n\d+", node) for node in graph)
    names = (c for word in _NAMES for c in table.columns if fold(c.name) == word)
    distinct = (
        c for c in names if table.first(f"count(DISTINCT nullif({c.sql}, ''))") == (table.rows,)
    )
    table.columns[0] = replace(table.columns[0], is_index=True)
    key = next(distinct, table.columns[0]) if is_numbered else table.columns[0]
    table.key = table.columns[table.columns.index(key)] = replace(key, is_index=True)
    table.network = graph
    return table


def _text(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _parse_gml(networkx: ModuleType, request: FileRequest) -> Any:
    """NetworkX refuses parallel edges unless the file declares them, as only its own files do."""
    with open_lines(request) as lines:
        text = re.sub(r"(?m)^\s*graph\s*\[", "graph [ multigraph 1 ", "\n".join(lines), count=1)
    return networkx.parse_gml(text, label="id")


def _parse_pajek(networkx: ModuleType, request: FileRequest) -> Any:
    """NetworkX's parser needs a line for each vertex, and passes over what it cannot read."""
    sections: dict[str, list[str]] = {}
    count, section = 0, list[str]()
    with open_lines(request) as lines:
        for line in filter(None, map(str.strip, lines)):
            if line.startswith("*"):
                title, *words = line.lower().split()
                count = int(words[0]) if title == "*vertices" else count
                section = sections.setdefault(title, [])
            elif not line.startswith("%"):
                section.append(line)
    listed = (_VERTEX.match(line) for line in sections.pop("*vertices", ()))
    labels = {int(found[1]): found[2].strip('"') for found in listed if found}
    filled = [title for title, own in sections.items() if own]
    if filled not in (["*edges"], ["*arcs"]) or count > _MOST_VERTICES + len(labels):
        raise InputError(
            f"{request.file.name} is in Pajek's format, with {count:,} vertices and "
            f"{' and '.join(filled) or 'no edges'}. Only *Edges or only *Arcs can be read, with up "
            f"to {_MOST_VERTICES:,} vertices that are not listed. Save it as GraphML."
        )
    graph = networkx.MultiGraph() if filled == ["*edges"] else networkx.MultiDiGraph()
    graph.add_nodes_from((n, {"label": labels.get(n, "")}) for n in range(1, count + 1))
    for line in sections[filled[0]]:
        edge = _PAJEK_EDGE.fullmatch(line)
        if edge is None or not (int(edge[1]) in graph and int(edge[2]) in graph):
            raise InputError(
                f'The line "{line[:40]}" of {request.file.name} is no edge of Pajek: two vertices '
                f"from 1 to {count:,}, and any weight. Fix or remove that line."
            )
        graph.add_edge(int(edge[1]), int(edge[2]), weight=float(edge[3] or 1))
    return graph


_PARSERS: dict[str, Callable[[ModuleType, FileRequest], Any]] = {
    "gml": _parse_gml,
    "graphml": lambda networkx, request: networkx.read_graphml(request.path),
    "pajek": _parse_pajek,
}
