"""Graphs in the formats of NetworkX and igraph, and as a matrix in text."""

import sys
from pathlib import Path

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest

NAMES = ["elk", "red fox", "owl", "bat", "yak", "emu", "ant"]  # the last is in no edge
SIDES = pd.Series([1, 1, 1, 2, 2, 2, 1], NAMES, name="side").rename_axis("id")
ENDS = [(0, 1), (2, 0), (1, 2), (2, 3), (3, 4), (5, 3), (4, 5)]
WEIGHTS = [2.5, 1.0, 3.0, 0.5, 2.0, 4.0, 1.5]
FORMATS = ["gml", "graphml", "pajek"]


@pytest.fixture(autouse=True)
def sides():
    SIDES.iloc[::-1].to_csv("sides.csv")
    SIDES.to_csv("bare.csv", index=False)


def network(directed=False, weight="weight"):
    graph = nx.DiGraph() if directed else nx.Graph()
    graph.add_nodes_from((name, {"side": side}) for name, side in SIDES.to_dict().items())
    edges = ((NAMES[a], NAMES[b], w) for (a, b), w in zip(ENDS, WEIGHTS, strict=True))
    graph.add_weighted_edges_from(edges, weight)
    return graph


def write(library, format, directed=False, weight="weight", named=True):
    if library == "networkx":
        graph = network(directed, weight)
        graph = graph if named else nx.convert_node_labels_to_integers(graph)
        if format == "pajek":  # it holds only text
            nx.set_node_attributes(graph, {n: str(s) for n, s in graph.nodes("side")}, "side")
        getattr(nx, f"write_{format}")(graph, "g")
    else:
        own = {"side": SIDES.tolist()} | ({"name": NAMES} if named else {})
        graph = igraph.Graph(7, ENDS, directed, vertex_attrs=own, edge_attrs={weight: WEIGHTS})
        graph.write("g", format)


def expected(directed=False, weight="weight"):
    groups = [set(each.index) for _, each in SIDES.groupby(SIDES)]
    return pytest.approx(nx.community.modularity(network(directed), groups, weight))


def modularity(run, arguments):
    result = run(f"assess {arguments} --json").json
    assert (result["n"], result["withheld"]) == (7, {})
    return result["scores"]["modularity"]


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("library", ["networkx", "igraph"])
def test_a_file_keeps_its_names_weights_directions_and_lone_nodes(run, library, format, directed):
    write(library, format, directed)
    assert modularity(run, "sides.csv --graph g --id id") == expected(directed)
    assert modularity(run, "bare.csv --graph g") == expected(directed)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("library", ["networkx", "igraph"])
def test_nodes_without_names_go_by_their_numbers(run, library, format):
    write(library, format, named=False)
    start = (library, format) == ("igraph", "pajek")
    stem = "n" * ((library, format) == ("igraph", "graphml"))
    numbered = SIDES.set_axis(np.arange(7) + start).add_prefix(stem)
    numbered.rename_axis("id").iloc[::-1].to_csv("sides.csv")
    assert modularity(run, "sides.csv --graph g --id id") == expected()


@pytest.mark.filterwarnings("ignore:.*attribute:RuntimeWarning")
@pytest.mark.parametrize("format", FORMATS[:2])
def test_names_survive_the_way_from_networkx_through_igraph(run, format):
    igraph.Graph.from_networkx(network()).write("g", format)
    assert modularity(run, "sides.csv --graph g --id id") == expected()


def test_named_nodes_may_still_go_by_their_numbers(run):
    write("networkx", "gml")
    SIDES.reset_index(drop=True).rename_axis("id").iloc[::-1].to_csv("sides.csv")
    assert modularity(run, "sides.csv --graph g --id id --id number") == expected()


@pytest.mark.parametrize("format", FORMATS[:2])
@pytest.mark.parametrize("library", ["networkx", "igraph"])
def test_the_nodes_may_hold_the_labels(run, library, format):
    write(library, format)
    assert modularity(run, "g:side --graph g") == modularity(run, "g --graph g") == expected()
    assert run("compare g:side sides.csv --id id --json").json["scores"]["ari"] == 1


@pytest.mark.parametrize("format", FORMATS[:2])
@pytest.mark.parametrize("library", ["networkx", "igraph"])
def test_weights_under_another_name_are_named_or_set_aside(run, refusal, library, format):
    write(library, format, weight="value")
    message = refusal("assess sides.csv --graph g --id id", "unused_number")
    assert "FILE:value" in message
    assert "--as-given pairs" in message
    assert modularity(run, "sides.csv --graph g:value --id id") == expected()
    assert modularity(run, "sides.csv --graph g --id id --as-given pairs") == expected(weight=None)


def test_a_flag_for_other_doubts_keeps_the_weights(run):
    write("networkx", "graphml")
    assert modularity(run, "sides.csv --graph g --id id --as-given pairs") == expected()


@pytest.mark.parametrize("format", FORMATS)
def test_labels_in_another_order_do_not_meet_a_graph_by_position(refusal, format):
    write("networkx", format)
    assert "--id" in refusal("assess sides.csv:side --graph g", "contradicted_order")


@pytest.mark.parametrize("format", FORMATS)
def test_a_file_with_no_directions_cannot_be_given_any(run, format):
    write("networkx", format)
    assert "Leave out --directed" in run("assess bare.csv --graph g --directed", 2).err


@pytest.mark.parametrize("format", FORMATS)
def test_a_graph_that_is_cut_short_or_lacks_its_package_is_refused(run, monkeypatch, format):
    write("networkx", format)
    text = Path("g").read_text()
    Path("g").write_text(text[: len(text) // 2])
    run("assess bare.csv --graph g", 2)
    monkeypatch.setitem(sys.modules, "networkx", None)
    assert "pip install networkx" in run("assess bare.csv --graph g", 2).err


@pytest.mark.parametrize("line", ["3", "3 8", "3 4 heavy"])
def test_no_faulty_line_of_pajek_is_passed_over(run, line):
    edges = (f"{a + 1} {b + 1} {w} c Blue\n" for (a, b), w in zip(ENDS, WEIGHTS, strict=True))
    text = "*Vertices 7\n1 O'Neil\n*Arcs\n*Edges\n" + "".join(edges)
    Path("g").write_text(text)
    assert modularity(run, "bare.csv --graph g") == expected()
    Path("g").write_text(text + line)
    assert f'The line "{line}"' in run("assess bare.csv --graph g", 2).err


def test_an_edge_that_gml_lists_twice_adds_up(run):
    igraph.Graph(7, [*ENDS, (1, 0)]).write_gml("g")
    groups = [{0, 1, 2, 6}, {3, 4, 5}]
    graph = nx.MultiGraph([*ENDS, (1, 0)])
    graph.add_node(6)
    found = modularity(run, "bare.csv --graph g")
    assert found == pytest.approx(nx.community.modularity(graph, groups))


MATRIX = nx.to_pandas_adjacency(network())
NUMBERED = pd.DataFrame(MATRIX.to_numpy())


@pytest.mark.parametrize(
    ("save", "labels"),
    [
        (MATRIX.to_csv, "sides.csv --id id"),
        (MATRIX.iloc[:, ::-1].to_csv, "sides.csv --id id"),
        (MATRIX.to_csv, "bare.csv"),
        (lambda path: MATRIX.to_csv(path, index=False), "sides.csv --id id"),
        (lambda path: MATRIX.to_csv(path, sep="\t", index_label=False), "sides.csv --id id"),
        (MATRIX.to_parquet, "sides.csv --id id"),
        (NUMBERED.to_csv, "bare.csv"),
        (lambda path: NUMBERED.to_csv(path, index=False), "bare.csv"),
        (lambda path: np.savetxt(path, MATRIX), "bare.csv"),
        (lambda path: np.savetxt(path, MATRIX * 2, "%d", ","), "bare.csv"),
    ],
)
def test_an_adjacency_matrix_may_be_a_table(run, save, labels):
    save("g")
    assert modularity(run, f"{labels} --graph g") == expected()


@pytest.mark.parametrize("start", [0, 1])
def test_ids_beside_a_matrix_are_its_row_numbers(run, refusal, start):
    np.savetxt("g", MATRIX)
    SIDES.set_axis(np.arange(7) + start).rename_axis("id").iloc[::-1].to_csv("sides.csv")
    refusal("assess sides.csv:side --graph g", "contradicted_order")
    assert modularity(run, "sides.csv --graph g --id id") == expected()


@pytest.mark.parametrize("heading", ["weight", "Weight", "edge_weight"])
def test_a_plain_list_of_edges_gets_no_note(run, heading):
    nx.to_pandas_edgelist(network(weight=heading)).to_csv("g", index=False)
    SIDES.iloc[:-1].to_csv("sides.csv")
    result = run("assess sides.csv --graph g --id id --json").json
    assert (result["scores"]["modularity"], result["notes"]) == (expected(), [])


@pytest.mark.parametrize(
    "top", ["from,to", "node1,node2", "src,dst", "Edges,,\nsource,target,year"]
)
def test_the_usual_headings_of_edges_are_no_edge(run, top):
    end = ",2020" * top.endswith("year")
    Path("g").write_text("\n".join([top, *(f"{NAMES[a]},{NAMES[b]}{end}" for a, b in ENDS)]))
    assert modularity(run, "sides.csv --graph g --id id") == expected(weight=None)


@pytest.mark.parametrize("nodes", ["xyabcd", [f"v{n}" for n in range(6)]])
def test_a_first_edge_whose_nodes_could_be_headings_is_never_passed_over(run, nodes):
    graph = nx.relabel_nodes(nx.Graph([(0, 1), (2, 3), (3, 4), (4, 5)]), dict(enumerate(nodes)))
    pd.DataFrame({"id": list(nodes), "side": [0, 0, 0, 1, 1, 1]}).to_csv("sides.csv", index=False)
    right = pytest.approx(nx.community.modularity(graph, [nodes[:3], nodes[3:]]))
    line = "assess sides.csv --graph g --id id --json"
    nx.write_edgelist(graph, "g", data=False)
    assert "--header no" in run(line, 2).err
    assert run(f"{line} --header auto --header no").json["scores"]["modularity"] == right
    nx.set_edge_attributes(graph, 0.5, "weight")
    nx.write_weighted_edgelist(graph, "g")
    assert run(line).json["scores"]["modularity"] == right
