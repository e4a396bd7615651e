"""Turns links, trees, graphs, groups and memberships into tables with a row for each id."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np

from clustergauge.errors import InputError, doubt
from clustergauge.files.arrays import WHOLE_FILE, columns_table
from clustergauge.files.database import literal
from clustergauge.files.features import matrix_called, named_matrix, numeric_columns
from clustergauge.files.fields import Field, checked_labels
from clustergauge.files.numbers import read_matrix
from clustergauge.files.pairs import Nodes, Pairs, data_columns
from clustergauge.files.source import File, Reading
from clustergauge.files.table import ROW_INDEX, Column, FileRequest, Table, as_number, name_list
from clustergauge.files.unread import unread
from clustergauge.inputs.graph import Graph
from clustergauge.inputs.groups import Groups
from clustergauge.inputs.ids import positions_in
from clustergauge.inputs.joining import with_unlinked_alone
from clustergauge.inputs.labelled_pairs import LabelledPairs
from clustergauge.inputs.labels import Labeling
from clustergauge.inputs.links import Links
from clustergauge.inputs.memberships import Memberships
from clustergauge.inputs.pairs import Sources
from clustergauge.inputs.tree import Tree
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import run_starts

_AROUND_GROUPS = " []{}()'\""  # as when a list is printed into a cell


@dataclass(frozen=True)
class Network:
    """A graph in the place of `Features`."""

    values: Graph
    features: list[str] = field(default_factory=list)


def graph_of_edges(pairs: Pairs, nodes: Nodes, reading: Reading) -> tuple[Table, Network]:
    weights = pairs.read_numbers("weight", reading)
    ends = nodes.positions(pairs, reading)
    degrees = np.bincount(np.concatenate(ends), minlength=len(nodes.ids))
    isolated = np.count_nonzero(degrees == 0)
    is_shifted = str(nodes.ids[0]) == "0" and not degrees[0] and degrees[-1]
    if is_shifted and isolated <= 1 + len(degrees) // 20 and "ids" not in reading.as_given:
        raise doubt(
            "shifted_ids",
            f"No edge of {pairs.table.name} has the id 0, as if it counted from 1. If so, number "
            "the files alike. If node 0 has no edges",
            as_given="ids",
        )
    if isolated:
        pairs.table.add_note(
            "isolated_nodes",
            f"{isolated:,} of the ids are in no edge of {pairs.table.name}, and count as nodes "
            "that have none.",
        )
    graph = Graph._from_positions(ends[0], ends[1], weights, nodes.ids, reading.directed)
    return nodes.table(pairs), Network(graph)


def graph_of_matrix(table: Table, asked: str | None, reading: Reading) -> Network:
    if (network := table.network) is not None:
        if reading.directed and not network.is_directed():
            raise InputError(f"The edges of {table.name} have no direction. Leave out --directed.")
        weighed = ("weight" in own for *_, own in network.edges(data=True))
        is_plain = "pairs" in reading.as_given and not any(weighed)
        return Network(Graph(network, weight=asked or (None if is_plain else "weight")))
    matrix = named_matrix(table, [asked] if asked else [], "the graph")
    if matrix is None:
        raise InputError(
            f'{table.name} has no matrix "{asked}". Its matrices: {", ".join(table.matrices)}.'
        )
    if (shape := matrix[0].shape) != (shape[0], shape[0]):
        raise InputError(
            f"The graph in {table.name} has the shape {shape}. Save it as a square matrix, or as "
            "a table with a row for each edge."
        )
    return Network(Graph(matrix[0], reading.directed))


def read_links(pairs: Pairs, nodes: Nodes, reading: Reading, for_curve: bool) -> Field:
    """The clusters at the threshold; or for a curve, the links themselves."""
    name, scores = pairs.table.name, pairs.read_numbers("score", reading)
    if reading.clusters is not None:
        raise InputError(f"--clusters cuts a tree, but {name} lists pairs. Pass --threshold.")
    if scores is None and (for_curve or reading.threshold is not None):
        raise InputError(
            f"{name} has no column that plainly holds scores. Name that as {name}:COLUMN; a higher "
            "score must mean a surer match. To count every pair, use compare or rank with --pairs "
            f"{','.join(key.name for key in pairs.keys)} and no --threshold. If it holds labels, "
            "rank takes those as FILE:COLUMN."
        )
    if scores is not None and not for_curve and reading.threshold is None:
        raise InputError(
            f"The pairs of {name} have scores, and make a different clustering at each. Pass the "
            "lowest score of a match as --threshold, or score them all with: clustergauge curve"
        )
    links = _links(pairs, nodes, reading, scores)
    return _field_of_nodes(links if for_curve else links.cut(reading.threshold), pairs, nodes)


def read_true_pairs(pairs: Pairs, nodes: Nodes, reading: Reading) -> Field:
    """A reference: some pairs that are marked as matches or not, or else all the true pairs."""
    name, marks = pairs.table.name, pairs.read_verdicts(reading)
    scores = pairs.read_numbers("score", reading) if marks is None else None
    if scores is not None and np.isin(scores, (0, 1)).all():
        marks, scores = None if scores.all() else scores, None
    if marks is not None:
        try:
            ends = _ends(pairs, nodes, reading)
            return _field_of_nodes(
                LabelledPairs(*ends, marks, sources=_sources_option(pairs, reading)), pairs, nodes
            )
        except InputError as error:
            raise error._prefixed(f"In {name}: ") from None
    if scores is not None and reading.threshold is None:
        raise InputError(
            f"The pairs of the reference {name} have scores. Pass the lowest score of a match as "
            "--threshold, or save only the true pairs."
        )
    cut = _links(pairs, nodes, reading, scores).cut(None if scores is None else reading.threshold)
    return _field_of_nodes(cut, pairs, nodes)


def _ends(pairs: Pairs, nodes: Nodes, reading: Reading) -> tuple[Any, Any]:
    left, right = (Labeling(end, nodes.ids, True) for end in nodes.positions(pairs, reading))
    return left, right


def _sources_option(pairs: Pairs, reading: Reading) -> Sources:
    """False if the ids need no table's name added; None leaves `Links` to check for two tables."""
    return False if reading.sources or len(pairs.ends) > 1 else None


def _links(pairs: Pairs, nodes: Nodes, reading: Reading, scores: Array | None) -> Links:
    links = Links(*_ends(pairs, nodes, reading), scores, sources=_sources_option(pairs, reading))
    links._sources = pairs.sources
    return links


def _field_of_nodes(shape: Any, pairs: Pairs, nodes: Nodes) -> Field:
    listed, labels, others_alone = shape._as_labels(pairs.table.name)
    labels = labels.look_up(positions_in(listed, nodes.ids))
    numbers = _field_in_memory(
        pairs.table, np.arange(len(nodes.ids)), nodes.ids, pairs.keys[0].name
    )
    return replace(numbers, shape=with_unlinked_alone(labels) if others_alone else labels)


def is_linkage(table: Table) -> bool:
    """SciPy's matrix has four columns, merges each node once, and ends with every leaf."""
    if len(columns := data_columns(table)) != 4:
        return False
    last = table.first(as_number(columns[3].sql), f"QUALIFY {ROW_INDEX} = {table.rows - 1}")
    return last == (table.rows + 1,) and _nodes_merged(table) is not None


def refuse_other_tree(table: Table, leaves: int) -> None:
    """Refuses MATLAB's or R's layout of a tree, whose merges would be misread as links."""
    if not (table.rows == leaves - 1 > 1 and (span := _nodes_merged(table))):
        return
    if span[0] == -leaves or (span[0] in (0, 1) and span[1] - span[0] == 2 * table.rows - 1):
        raise unread(table.name, "linkage")


def _nodes_merged(table: Table) -> tuple[float, float] | None:
    """The least and the greatest number in the first two columns, if none comes twice."""
    ends = ", ".join(as_number(column.sql) for column in data_columns(table)[:2])
    low, high, count = table.database.row(
        f"SELECT min(n), max(n), count(DISTINCT n) FROM (SELECT unnest([{ends}]) AS n FROM "
        f"{table.body})"
    )
    return (low, high) if count == 2 * table.rows else None


def read_tree(table: Table, reading: Reading) -> Field:
    """The clusters of the cut asked for, or else the whole tree."""
    advice = "A linkage matrix holds only numbers. For pairs of ids, pass --pairs A,B."
    matrix = read_matrix(table, data_columns(table), reading.decimal, advice)
    if matrix.shape[1] != 4 or matrix[:, :2].min() != 0:
        refuse_other_tree(table, table.rows + 1)
    try:
        tree = Tree(matrix)
    except InputError as error:
        raise error._prefixed(f"In {table.name}: ") from None
    if reading.threshold is None and reading.clusters is None:
        return replace(_field_in_memory(table, np.arange(table.rows + 1)), shape=tree)
    return _field_in_memory(table, tree.cut(reading.clusters, height=reading.threshold))


def _field_in_memory(
    original: Table, labels: Array, ids: Array | None = None, id_name: str = ""
) -> Field:
    """A column of labels, after any ids, in a table that stands for a file."""
    request = FileRequest(original.database, File(original.name))
    table = columns_table(request, ({} if ids is None else {"id": ids}) | {"1": labels})
    table.notes = original.notes
    if ids is not None:
        table.key = table.columns[0] = replace(table.columns[0], name=id_name)
    return Field(table, table.columns[-1])


def as_groups(field: Field, key: Column, reading: Reading) -> Field:
    """If ids are repeated, or cells are split, a field of a table that has each id once."""
    table, column = field.table, field.column
    id, group = table.id(key), table.value(column)
    if reading.split is not None and table.ordered:
        cells = f"unnest(string_split({group}::VARCHAR, {literal(reading.split)}))"
        group = f"nullif(trim({cells}, {literal(_AROUND_GROUPS)}), '')"
    else:
        if column.type == "VARCHAR" and "labels" not in reading.as_given:
            _refuse_joined_groups(field)
        if not table.first("1", f"WHERE {id} NOTNULL GROUP BY {id} HAVING count(*) > 1"):
            return field
    if row := table.first(f"{ROW_INDEX} + 1", f"QUALIFY {id} IS NULL"):
        raise InputError(f"Row {row[0]:,} of {table.name} has no id. Fill that in, or remove it.")
    fetch = table.database.arrays
    (ids,) = fetch(f"SELECT {id} AS id FROM {table.body} GROUP BY 1 ORDER BY 1")
    names, members, numbers = fetch(
        "SELECT name, id, dense_rank() OVER (ORDER BY try_cast(name AS DOUBLE), name) - 1 AS "
        f"number FROM (SELECT {group} AS name, {id} AS id FROM {table.body}) WHERE name NOTNULL "
        "ORDER BY number"
    )
    if not len(names):
        raise InputError(f'Every group in "{column.name}" of {table.name} is missing.')
    gaps = [
        word
        for (word,) in table.fetch(f"DISTINCT {column.sql}", f"WHERE {table.value(column)} IS NULL")
    ]
    labels = checked_labels(field, Labeling(numbers, names[run_starts(numbers)]), gaps, reading)
    order = np.argsort(labels.codes, kind="stable")
    parts = np.split(members[order], run_starts(labels.codes[order])[1:])
    groups = Groups(dict(zip(labels.names.tolist(), parts, strict=True)), ids)
    ids, labeling, *_ = groups._as_labels(table.name)
    made = _field_in_memory(table, np.arange(len(ids)), ids, key.name)
    made.table.ordered = table.ordered
    return Field(made.table, replace(made.column, name=field.column.name), shape=labeling)


def _refuse_joined_groups(field: Field) -> None:
    """A cell such as "choir;chess" would be one more group."""
    table, group = field.table, field.table.value(field.column)
    names = [
        name for (name,) in table.fetch(f"DISTINCT {group}", f"WHERE {group} NOTNULL ORDER BY 1")
    ]
    for sign in ";|,/+& ":
        split = [[part.strip(_AROUND_GROUPS) for part in name.split(sign)] for name in names]
        uses = Counter(chain.from_iterable(split))
        whole = {each[0] for each in split if not each[1:]}
        for name, parts in zip(names, split, strict=True):
            known = [part in whole or (sign in ";|" and uses[part] > 1) for part in parts]
            if parts[1:] and (any(known) if sign in ";|," else all(known)):
                raise doubt(
                    "groups_in_one_cell",
                    f'"{name}" in "{field.column.name}" of {table.name} looks like several groups. '
                    f'If so, pass --split "{sign}". If it is one',
                    as_given="labels",
                )


def as_memberships(
    table: Table, asked: str | None, skip: Collection[Column], decimal: str | None
) -> Field | None:
    """None if just one column is meant, which then holds labels."""
    columns = []
    if (name := matrix_called(table, asked) if asked else WHOLE_FILE) in table.matrices:
        shares = table.matrices[name]()
    else:
        free = [c for c in data_columns(table) if not (c in skip or c.is_named_like_id)]
        columns = table.select(asked, skip) if asked else numeric_columns(table, free)
        if len(columns) < 2 and not any(column.is_list for column in columns):
            return None
        advice = f"Name only the columns of memberships, as in '{table.name}:p_*'."
        shares = read_matrix(table, columns, decimal, advice)
        if asked is None and columns != free:
            table.add_note(
                "read_as_memberships",
                f"Read {name_list(c.name for c in columns)} of {table.name} as memberships.",
            )
    try:
        soft = Memberships(shares)
    except InputError as error:
        raise error._prefixed(f"In {table.name}: ") from None
    if len(columns) == shares.shape[1]:  # the last cluster may be the rest, which has no column
        names = [column.name for column in columns]
        soft._names = np.array([*names, *soft._names[len(names) :].tolist()], object)
    labeling = soft._as_labels(table.name)
    return Field(
        table, Column(asked or "1", ROW_INDEX, "BIGINT", parts=(*columns,)), shape=labeling
    )
