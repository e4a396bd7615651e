"""Read Weka's ARFF files.

SciPy's reader refuses string attributes and any text beyond ASCII, and rewrites numeric ids.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from clustergauge.errors import InputError
from clustergauge.files.table import FileRequest, Table, is_number, key_parts, matching, name_list
from clustergauge.files.text import Row, open_lines, staged_table

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_BEFORE_COMMENT = re.compile(rf"(?:(?<![^\s,{{])(?:{_QUOTED})|[^%])*")
_WORD = re.compile(rf"{_QUOTED}|[^\s,]+")
_CELL = re.compile(rf"(?:^|[,\t]) *({_QUOTED}|[^,\t]*) *")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-3][0-7]{2}|.)")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}

Lines = Iterator[tuple[int, str]]


@dataclass
class Attribute:
    name: str
    nominal: set[str]  # the values that it declares, if it does
    undeclared: set[str] = field(default_factory=set)

    def value(self, cell: str) -> str:
        if cell == "?":
            return ""
        text = _unquoted(cell)
        if not self.nominal or not text or text in self.nominal:
            return text
        if (whole := re.fullmatch(r"(-?\d+)\.0*", text)) and whole[1] in self.nominal:
            return whole[1]
        self.undeclared.add(text)
        return text


def read_arff(request: FileRequest) -> Table:
    name = request.file.name
    with open_lines(request) as text:
        lines = ((number, _without_comment(line)) for number, line in enumerate(text, start=1))
        attributes = _attributes(lines, name)
        names = [attribute.name for attribute in attributes]
        table = staged_table(request, _rows(lines, attributes, name), names)
    declared = {value for attribute in attributes for value in attribute.nominal}
    table.missing = tuple(text for text in table.missing if not text or text not in declared)
    for attribute in attributes:
        if undeclared := sorted(attribute.undeclared.difference(table.missing)):
            table.add_note(
                "undeclared_values",
                f'"{attribute.name}" of {name} has values that it does not declare, which were '
                f"read as written: {name_list(undeclared, 4)}.",
            )
    if request.for_points:
        _hide_nominal_numbers(table, attributes, request)
    return table


def _hide_nominal_numbers(table: Table, attributes: list[Attribute], request: FileRequest) -> None:
    """The values of `{1,2,3}` are names, so it is a feature only if it is asked for."""
    names = [attribute.name for attribute in attributes]
    wanted = (*request.columns, request.file.id or "", *key_parts(request.file.id or ""))
    asked = {index for name in wanted for index in matching(name, names)}
    hidden = [
        index
        for index, attribute in enumerate(attributes)
        if index not in asked and any(map(is_number, attribute.nominal))
    ]
    if hidden:
        table.columns = [c for index, c in enumerate(table.columns) if index not in hidden]
        table.add_note(
            "unused_columns",
            f"Not used as features, being nominal: {name_list(names[index] for index in hidden)}. "
            "--features can name them.",
        )


def _without_comment(line: str) -> str:
    before = _BEFORE_COMMENT.match(line) if "%" in line else None
    return (before[0] if before else line).strip()


def _attributes(lines: Lines, name: str) -> list[Attribute]:
    attributes = []
    for number, line in lines:
        if found := _ATTRIBUTE.match(line):
            kind = found[2]
            if kind.lower() == "relational":
                raise InputError(
                    f"Line {number:,} of {name} declares a relational attribute, which holds a "
                    "table in each cell. Save it with one value in each cell."
                )
            while kind.startswith("{") and "}" not in kind:
                _, more = next(lines, (0, "@"))
                if more.startswith("@"):
                    raise InputError(
                        f"The values on line {number:,} of {name} have no closing brace. A value "
                        "that holds % must be in quotes."
                    )
                kind += more
            values = kind[1 : kind.rindex("}")] if kind.startswith("{") else ""
            cells = _cells(values) if "," in values else _WORD.findall(values)
            attributes.append(Attribute(_unquoted(found[1]), set(map(_unquoted, cells))))
        elif line.lower().startswith("@data") and attributes:
            return attributes
    raise InputError(f"{name} is not a whole ARFF file: it needs @attribute lines, then @data.")


def _rows(lines: Lines, attributes: list[Attribute], name: str) -> Iterator[Row]:
    width = len(attributes)
    for number, line in lines:
        if line.startswith("{"):
            raise InputError(f"Line {number:,} of {name} is sparse ARFF. Save it as dense ARFF.")
        if line.endswith("}") and re.search(r"[\s,]\{[\d.eE+\s-]+\}$", line):
            raise InputError(
                f"Line {number:,} of {name} ends in a weight in braces. Save the weights as an "
                "attribute, and name it with --weights."
            )
        if not line:
            continue
        # Weka splits at spaces too, but other writers leave the spaces of a value unquoted.
        cells = _cells(line)
        if len(cells) != width and len(words := _WORD.findall(line)) == width:
            cells = words
        values = [attribute.value(cell) for attribute, cell in zip(attributes, cells, strict=False)]
        yield number, values + cells[width:]


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in _CELL.findall(re.sub(r",\t+", ",", line))]


def _unquoted(value: str) -> str:
    is_quoted = value.startswith(("'", '"')) and re.fullmatch(_QUOTED, value)
    return _ESCAPE.sub(_unescaped, value[1:-1]) if is_quoted else value


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    if len(code) == 1:
        return _CONTROLS.get(code, code)
    point = int(code[1:], 16) if code[0] == "u" else int(code, 8)
    return escape[0] if 0xD800 <= point < 0xE000 else chr(point)  # half a pair is no character
