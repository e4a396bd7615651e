"""Clusterings saved as lists of members: in pairs, a cluster to a line, or as CD-HIT does."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from clustergauge.errors import InputError
from clustergauge.files.table import FileRequest, Table, is_number
from clustergauge.files.text import SAMPLE_ROWS, Row, Sample, open_lines, staged_table

PAIR_NAMES = ["representative", "member"]
_NAMES = ["cluster", "member"]
_WORD = r"(?i:c|cl|cluster|circle|class|comm|community|component|group|module|og)[ _#-]?"
_NAMED = re.compile(
    rf"(?P<name>[^\t,;:]+(?=:?\t|:\s)|{_WORD}\d+\b|[^\s,;:]+)"
    r"(?P<gap>\s*[:,;]\s*|\s+|$)(?P<members>.*)"
)


def are_pairs(rows: Sample) -> bool:
    """Whether rows are as MMseqs2 writes them: each representative is a member of its cluster."""
    pairs = [row for row in rows if any(row)]
    if not pairs or any(len(row) != 2 for row in pairs):
        return False
    representative_of = {member: representative for representative, member in pairs}
    own = {representative for representative, member in pairs if representative == member}
    return own == set(representative_of.values()) and 2 * len(representative_of) > len(pairs)


def _members(line: str) -> list[str]:
    if printed := re.fullmatch(r"[\[{]([^\[\]{}]*)[\]}]", line):  # a list or set of Python
        return [member.strip("'\"") for member in _members(printed[1])]
    # Ids may hold spaces, so spaces separate them only in a line with no other separator.
    separator = next((sign for sign in "\t,;" if sign in line), None)
    return [cell.strip() for cell in line.split(separator) if cell.strip()]


def are_cluster_lines(lines: Sequence[str], id: str | None, may_overlap: bool = False) -> bool:
    """Whether lines of unequal length list ids, rather than hold labels or a table's rows."""
    if _starts_with_names(filled := [line.strip() for line in lines if line.strip()]):
        listed = [member for line in filled for member in _name_and_members(line)[1]]
        # Unless its lines differ in length, or hold lists, it is a table with numbered rows.
        sizes = [len(_name_and_members(line)[1]) for line in filled]
        has_lists = all(re.fullmatch(r"[^\t]+\t[^\t ]+|[^\t]+:\s.+", line) for line in filled)
        are_ids = len(listed) > len(filled) and (may_overlap or len(set(listed)) == len(listed))
        if are_ids and (len(set(sizes)) > 1 or has_lists):
            return id != "1" or max(sizes) > 2  # with ids first, "T,CD4" or "1,5" is one value
    clusters = [members for line in lines if (members := _members(line))]
    sizes = [len(members) for members in clusters]
    everyone = [member for members in clusters for member in members]
    if len(set(sizes)) < 2 or (len(set(lines) - {""}) < len(clusters) and not may_overlap):
        return False
    if any(line.startswith((",", ";", "\t")) for line in lines):
        return False  # a header above an index
    if may_overlap:  # but in a table, rows differ only by their empty cells
        return not any(re.search(r"[\t,;]([\t,;]|$)", line) for line in lines) or max(sizes) > 3
    if all(map(is_number, everyone)):
        return all(re.fullmatch(r"\d+", member) for member in everyone)
    return len(set(everyone)) == len(everyone)


def _name_and_members(line: str) -> tuple[str, list[str]]:
    """A line's first cell, and the members that follow, bare or in brackets."""
    found = _NAMED.match(line)
    if found is None:
        return "", _members(line)
    return found["name"].strip(' "'), _members(re.sub(r'^"([^"]*)"$', r"\1", found["members"]))


def _count_up(names: Sequence[str]) -> bool:
    """Whether names such as 0, 1, 2 or "Cluster 1", "Cluster 2" number the lines."""
    found = [re.fullmatch(rf"(?:{_WORD})?(\d{{1,18}})", name) for name in names]
    numbers = [int(match[1]) for match in found if match]
    counts = (list(range(start, start + len(names))) for start in (0, 1))
    return len(names) > 1 and numbers in counts


def _has_two_separators(lines: Sequence[str]) -> bool:
    """Whether one sign follows the first cell of most lines, and another is within the rest."""
    rests = defaultdict(list)
    for line in lines:
        if (found := _NAMED.match(line)) and found["gap"]:
            rests[found["gap"].strip(" ")[:1] or " "].append(found["members"])
    gap, listed = max(rests.items(), key=lambda item: len(item[1]), default=("", []))
    if 2 * len(listed) <= len(lines):
        return False
    if any(re.fullmatch(r'"[^"]*[,;][^"]*"', rest) for rest in listed):
        return True  # a list in one cell of a table
    if gap != "\t" and any(re.search(rf"\w{gap} ?\w", rest) for rest in listed):
        return False  # the sign goes on between or within the ids, as in chr1:500
    others = set(",;\t" + " " * (gap == ":")) - {gap}
    return any(others.intersection(rest) for rest in listed)


def _starts_with_names(lines: Sequence[str]) -> bool:
    """Whether each line plainly starts with its cluster's number, which is no member."""
    named = [_name_and_members(line) for line in lines]
    names = [name for name, _ in named]
    if not _count_up(names):
        return False
    stem = names[0].rstrip("0123456789")
    alike = re.compile(rf"{re.escape(stem)}\d+")
    is_spaced = all(line.count("\t") == 1 for line in lines) and any(" " in x for x in lines)
    listed = [member for _, members in named for member in members]
    return bool(listed) and (
        is_spaced or _has_two_separators(lines) or not any(map(alike.fullmatch, listed))
    )


def _may_start_with_names(lines: Sequence[str], everyone: Iterable[str]) -> bool:
    """Whether the first cells could be names. They are members if they complete 0, 1, 2, ..."""
    if _has_two_separators(lines):
        return True
    names = [_name_and_members(line)[0] for line in lines]
    if not _count_up(names) or not any(_name_and_members(line)[1] for line in lines):
        return False
    stem = names[0].rstrip("0123456789")
    ids = [member.removeprefix(stem) for member in everyone]
    first = int(names[0].removeprefix(stem))
    numbers = sorted(int(id) for id in ids if re.fullmatch(r"\d{1,18}", id))
    return numbers != list(range(first, first + len(ids)))


def _first_cells_stand_apart(lines: Sequence[str]) -> bool:
    """Whether only the first cells are not numbers, or only the other cells ever repeat."""
    rows = [members for line in lines if (members := _members(line))]
    firsts, others = {row[0] for row in rows}, [member for row in rows for member in row[1:]]
    if len(firsts) < len(rows) or not others or not firsts.isdisjoint(others):
        return False
    if all(map(is_number, others)):
        return not any(map(is_number, firsts))
    return len(set(others)) < len(others)


def _filled(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines, start=1):
        if line.strip() and not line.startswith("#"):
            yield number, line.strip()


def read_cluster_lines(request: FileRequest) -> Table:
    """Each line is a cluster, named by its first cell or else by its line number."""
    file = request.file
    is_named = file.format == "named-clusters"
    if not is_named and not (file.format == "clusters" and file.header == "no"):
        with open_lines(request) as lines:
            filled = (line for _, line in _filled(lines))
            head = list(islice(filled, SAMPLE_ROWS))
            is_named = _starts_with_names(head)
            everyone = (member for line in chain(head, filled) for member in _members(line))
            is_unclear = request.holds == "groups" and _first_cells_stand_apart(head)
            if not is_named and (is_unclear or _may_start_with_names(head, everyone)):
                raise InputError(
                    f'Each line of {file.name}, such as "{" ".join(head[-1][:40].split())}", could '
                    "start with the name of its cluster or with a member. Pass --format "
                    "named-clusters for a name (and --header yes if the file has a header), or "
                    "--format clusters --header no for a member."
                )
    has_header = file.format == "named-clusters" and file.header == "yes"
    with open_lines(request) as lines:
        rows = _member_rows(islice(_filled(lines), has_header, None), is_named)
        table = staged_table(request, rows, _NAMES)
    return with_members_as_ids(
        table, request, "cluster, after its name," if is_named else "cluster"
    )


def _member_rows(lines: Iterable[tuple[int, str]], is_named: bool) -> Iterator[Row]:
    for number, line in lines:
        name, members = _name_and_members(line) if is_named else ("", _members(line))
        for member in members:
            yield number, [name or str(number), member]


def read_clstr(request: FileRequest) -> Table:
    """CD-HIT's output: a line `>Cluster N`, then a line for each of its sequences."""
    name = request.file.name
    with open_lines(request) as lines:
        table = staged_table(request, _clstr_rows(lines, name), _NAMES)
    if cut := table.first("c1", "GROUP BY c1 HAVING count(*) > 1 ORDER BY c1"):
        raise InputError(
            f'{name} lists "{cut[0]}" more than once. CD-HIT cuts long names short; run it with '
            "-d 0 to keep each name up to its first space."
        )
    return with_members_as_ids(table, request, "")


def _clstr_rows(lines: Iterable[str], name: str) -> Iterator[Row]:
    cluster = None
    for number, line in _filled(lines):
        if heading := re.fullmatch(r">Cluster\s+(\S+)", line):
            cluster = heading[1]
        elif cluster and (member := re.match(r"\d+\s[^>]*>(.+)\.\.\.\s*(\*|at\s)", line)):
            yield number, [cluster, member[1]]
        else:
            raise InputError(
                f'Line {number:,} of {name} is neither ">Cluster N" nor a sequence of a cluster, '
                "as CD-HIT writes them. The file may be cut short."
            )


def with_members_as_ids(table: Table, request: FileRequest, line_holds: str) -> Table:
    table.key, table.ordered, table.missing = table.columns[1], False, ("",)
    if line_holds and request.file.format == "auto":
        table.add_note(
            "read_as_members",
            f"Read {table.name} as one {line_holds} on each line; members are the ids.",
        )
    return table
