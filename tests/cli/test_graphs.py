from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

CLUB = nx.karate_club_graph()
SIDES = pd.Series(dict(CLUB.nodes(data="club")), name="club").rename_axis("node")
GROUPS = [set(each.index) for _, each in SIDES.groupby(SIDES)]
WEIGHTED, PLAIN = (nx.community.modularity(CLUB, GROUPS, weight) for weight in ("weight", None))
EDGES = nx.to_pandas_edgelist(CLUB)


@pytest.fixture(autouse=True)
def club():
    SIDES.iloc[::-1].to_csv("club.csv")
    SIDES.to_csv("bare.csv", index=False)
    EDGES.to_csv("edges.csv", index=False)


def modularity(run, arguments):
    return pytest.approx(run(f"assess {arguments} --json").json["scores"]["modularity"])


def write_commented(sign):
    lines = EDGES.to_csv(sep="\t", header=False, index=False)
    return lambda path: Path(path).write_text(f"{sign} sym positive\n{sign} 78 34 34\n{lines}")


@pytest.mark.parametrize(
    ("save", "expected"),
    [
        (lambda path: EDGES.to_csv(path), WEIGHTED),
        (lambda path: EDGES.to_parquet(path), WEIGHTED),
        (lambda path: nx.write_edgelist(CLUB, path), WEIGHTED),
        (lambda path: nx.write_edgelist(nx.Graph(CLUB.edges), path), PLAIN),
        (lambda path: nx.write_edgelist(CLUB, path, data=False), PLAIN),
        (lambda path: nx.write_weighted_edgelist(CLUB, path), WEIGHTED),
        (lambda path: nx.write_weighted_edgelist(CLUB.to_directed(), path), WEIGHTED),
        (write_commented("#"), WEIGHTED),
        (write_commented("%"), WEIGHTED),
    ],
)
def test_lists_of_edges_are_read_as_they_are_saved(run, save, expected):
    save("g")
    assert modularity(run, "club.csv --graph g --id node") == expected


def test_a_column_is_the_weight_only_if_its_name_or_the_user_says_so(run):
    EDGES.rename(columns={"weight": "year"}).to_csv("g.csv", index=False)
    assert "g.csv:year" in run("assess club.csv --graph g.csv --id node", 2).err
    assert modularity(run, "club.csv --graph g.csv --id node --as-given pairs") == PLAIN
    assert modularity(run, "club.csv --graph g.csv:year --id node") == WEIGHTED


def test_edges_may_have_a_direction(run):
    directed = nx.from_pandas_edgelist(EDGES, edge_attr="weight", create_using=nx.DiGraph)
    directed.add_edge(1, 0, weight=9)
    nx.write_weighted_edgelist(directed, "g.txt")
    assert "--directed" in run("assess club.csv --graph g.txt --id node", 2).err
    expected = nx.community.modularity(directed, GROUPS)
    assert modularity(run, "club.csv --graph g.txt --id node --directed") == expected


@pytest.mark.parametrize("start", [0, 1])
def test_nodes_may_be_the_row_numbers_of_a_bare_list(run, start):
    np.save("g.npy", EDGES.add([start, start, 0]).to_numpy(float))
    assert modularity(run, "bare.csv --graph g.npy") == WEIGHTED


def test_a_labelled_id_in_no_edge_is_an_isolated_node(run):
    Path("groups.txt").write_text("a b c\nd e\nlone\n")
    Path("g.txt").write_text("a b\nb c\nc a\nc d\nd e\n")
    result = run("assess groups.txt --graph g.txt --unmatched raise --json").json
    assert (result["n"], result["scores"]["edge_coverage"]) == (6, 0.8)


@pytest.mark.parametrize(
    ("labels", "way"),
    [
        (SIDES.drop([0, 1]), "unmatched_id"),
        (SIDES.mask(SIDES.index < 2), "missing"),
        ((SIDES == "Officer").astype(int).mask(SIDES.index < 2, -1), "noise"),
    ],
)
def test_a_withheld_node_stands_alone_and_keeps_its_edges(run, labels, way):
    labels.to_csv("club.csv")
    result = run("assess club.csv --graph edges.csv --id node --json").json
    assert (result["n"], result["left_out"], result["withheld"]) == (34, {}, {way: 2})
    expected = nx.community.modularity(CLUB, [{0}, {1}, *(each - {0, 1} for each in GROUPS)])
    assert result["scores"]["modularity"] == pytest.approx(expected)


def test_a_dropped_node_takes_its_edges_with_it(run):
    SIDES.drop(0).to_csv("club.csv")
    result = run("assess club.csv --graph edges.csv --id node --unmatched drop --json").json
    assert result["left_out"] == {"unmatched_id": 1}
    rest = nx.community.modularity(CLUB.subgraph(range(1, 34)), [each - {0} for each in GROUPS])
    assert result["scores"]["modularity"] == pytest.approx(rest)


@pytest.mark.parametrize("name", ["g.npz", "g.mtx", "g.npy"])
def test_a_matrix_goes_by_position_or_by_row_number(run, name):
    matrix = nx.to_scipy_sparse_array(CLUB)
    scipy.sparse.save_npz("g.npz", matrix)
    scipy.io.mmwrite("g.mtx", matrix)
    np.save("g.npy", matrix.toarray())
    assert modularity(run, f"bare.csv --graph {name}") == WEIGHTED
    assert modularity(run, f"club.csv --graph {name} --id node") == WEIGHTED


def test_anndata_holds_its_graph_in_obsp(run):
    anndata = pytest.importorskip("anndata")
    obs = SIDES.to_frame().rename(index=str)
    graph = scipy.sparse.csr_matrix(nx.to_scipy_sparse_array(CLUB))
    anndata.AnnData(obs=obs, obsp={"connectivities": graph}).write_h5ad("c.h5ad")
    assert modularity(run, "c.h5ad:club --graph c.h5ad:connectivities") == WEIGHTED
    assert modularity(run, "club.csv --graph c.h5ad:connectivities --id node") == WEIGHTED
    assert "c.h5ad:connectivities" in run("assess c.h5ad:club --graph c.h5ad", 2).err


def test_rank_and_explain_take_a_graph(run):
    SIDES.to_frame().assign(parity=SIDES.index % 2).to_csv("two.csv")
    line = "rank 'two.csv:*' --graph edges.csv --id node --json --html r.html --plot r.png"
    best, _ = run(f"{line} --fail-under modularity=0.3").json["candidates"]
    assert (best["name"], best["scores"]["modularity"]) == ("club", pytest.approx(WEIGHTED))
    run("explain club.csv --graph edges.csv --id node --moved m.csv --html e.html")
    assert pd.read_csv("m.csv").id.tolist() == [8]
    run("assess club.csv --graph edges.csv --id node --html a.html --plot a.png --csv")


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("assess club.csv:club --graph edges.csv", '--id "node"'),
        ("assess p.csv club.csv --graph edges.csv", "the labels and a graph"),
        ("assess p.csv p.csv:species --measures modularity", "Pass --graph"),
        ("rank p.csv:species --truth p.csv:kmeans_3 --by modularity", "Pass --graph"),
        ("assess p.csv p.csv:species --measures ilisi", "Pass --batches"),
        ("assess bare.csv --graph flat.npy", "Save it as a square matrix"),
        ("assess p.csv", "then the labels"),
        ("assess p.csv p.csv:species --directed", "--graph"),
        ("assess bare.csv --graph edges.csv --scale", "A graph has none"),
        ("explain bare.csv --graph edges.csv --plot e.png", "no plot"),
    ],
)
def test_flags_that_do_not_suit_a_graph_are_refused(run, line, advice):
    np.save("flat.npy", np.ones(34))
    assert advice in run(line, 2).err
