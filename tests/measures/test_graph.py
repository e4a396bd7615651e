import json
import math
from itertools import permutations

import igraph as ig
import networkx as nx
import numpy as np
import pytest
from reference import graphs as definition

import clustergauge as cg
from clustergauge import report

NAMES = [measure.name for measure in cg.list_measures(kind="graph")]
KARATE = nx.karate_club_graph()
CLUBS = dict(KARATE.nodes(data="club"))
W = nx.to_numpy_array(KARATE)
SIDES = np.array([club == "Officer" for club in CLUBS.values()], int)


def random_graph(seed, n=40, directed=False):
    """With weights, loops, and a cluster that holds only an isolated node."""
    rng = np.random.default_rng(seed)
    weights = rng.random((n, n)) * (rng.random((n, n)) < 0.2)
    weights[0] = weights[:, 0] = 0
    labels = np.r_[99, rng.integers(2 + seed, size=n - 1)]
    return weights if directed else np.triu(weights) + np.triu(weights, 1).T, labels


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("weighted", [True, False])
def test_a_graph_measure_equals_its_definition(path, name, weighted):
    for seed in range(4):
        weights, labels = random_graph(seed)
        weights = weights if weighted else np.ceil(weights)
        expected = getattr(definition, name)(weights, labels)
        assert getattr(cg, name)(weights, labels) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("resolution", [0, 1, 7.5])
def test_modularity_agrees_with_networkx_and_igraph(path, directed, resolution):
    weights, labels = random_graph(1, directed=directed)
    G = nx.from_numpy_array(weights, create_using=nx.DiGraph if directed else nx.Graph)
    g, groups = ig.Graph.from_networkx(G), [{*np.flatnonzero(labels == c)} for c in set(labels)]
    expected = pytest.approx(definition.modularity(weights, labels, resolution, directed))
    assert nx.community.modularity(G, groups, resolution=resolution) == expected
    assert g.modularity(labels.tolist(), "weight", resolution) == expected
    for graph in G, g, cg.Graph(weights, directed=directed):
        assert cg.modularity(graph, labels, resolution=resolution) == expected


def test_the_cuts_of_two_clusters_agree_with_networkx():
    one = set(np.flatnonzero(SIDES).tolist())
    scores = cg.assess(KARATE, CLUBS)
    assert scores["conductance"] == pytest.approx(nx.conductance(KARATE, one, weight="weight"))
    expected = nx.normalized_cut_size(KARATE, one, weight="weight")
    assert scores["normalized_cut"] == pytest.approx(expected)
    coverage, _ = nx.community.partition_quality(KARATE, [one, set(KARATE) - one])
    assert cg.edge_coverage(cg.Graph(KARATE, weight=None), CLUBS) == pytest.approx(coverage)


def test_the_map_equation_is_the_code_length_of_infomap():
    """The value is from Infomap 2.16.1, with two levels and the partition given."""
    looped = W + np.diag(np.arange(34) % 3)
    assert cg.map_equation(looped, SIDES) == pytest.approx(4.27606307349938, rel=1e-10)


def test_values_by_cluster_make_up_the_scores():
    weights, labels = random_graph(2)
    scores = cg.assess(cg.Graph(weights), labels, options={"resolution": 2})
    expected = definition.conductances(weights, labels)
    assert dict(scores.by_cluster["conductance"]) == pytest.approx(expected, nan_ok=True)
    for name in set(NAMES) - {"conductance"}:
        assert np.nansum(list(scores.by_cluster[name].values())) == pytest.approx(scores[name])


def test_the_scale_of_the_weights_and_the_threads_change_nothing(path):
    weights, labels = random_graph(3, n=400)
    scores = dict(cg.assess(cg.Graph(weights), labels, threads=1))
    assert dict(cg.assess(cg.Graph(weights), labels, threads=3)) == scores
    for scale in 1e-200, 1e200:
        assert dict(cg.assess(cg.Graph(weights * scale), labels)) == pytest.approx(scores)


def test_a_light_cluster_beside_a_heavy_one_keeps_its_conductance():
    assert cg.conductance([[1e20, 1], [1, 1]], [0, 1]) == pytest.approx(1 / 3)


def test_what_has_no_value_says_why():
    with pytest.raises(cg.UndefinedMeasureError, match="no edges"):
        cg.modularity(np.zeros((2, 2)), [0, 1])
    with pytest.raises(cg.UndefinedMeasureError, match="two clusters"):
        cg.conductance(W, np.zeros(34))
    with pytest.raises(cg.UndefinedMeasureError, match="Only modularity"):
        cg.map_equation(KARATE.to_directed(), CLUBS)
    assert list(cg.assess(KARATE.to_directed(), CLUBS, measures="all")) == ["modularity"]


@pytest.mark.parametrize("option", [{"weights": np.ones(34)}, {"metric": "cosine"}])
def test_an_option_for_points_is_refused(option):
    with pytest.raises(cg.InputError, match=next(iter(option))) as refusal:
        cg.assess(KARATE, CLUBS, **option)
    assert refusal.value.code == "idle_option"


@pytest.mark.parametrize(
    ("label", "rule", "way"),
    [
        (-1, {}, "noise"),
        (5, {"noise": 5, "noise_as": "penalize"}, "noise"),
        (None, {"missing": "penalize"}, "missing"),
    ],
)
def test_a_withheld_node_keeps_its_edges_and_is_a_community_of_its_own(label, rule, way):
    scores = cg.assess(KARATE, [label, label, *SIDES[2:]], measures=NAMES, **rule)
    alone = np.r_[7, 8, SIDES[2:]]
    assert dict(scores) == pytest.approx({n: getattr(definition, n)(W, alone) for n in NAMES})
    assert (scores.n, scores.clusters, scores.withheld, scores.left_out) == (34, 2, {way: 2}, {})
    assert scores.coverage == pytest.approx(32 / 34)


@pytest.mark.parametrize("graph", [KARATE, cg.Graph(W)])
def test_a_graph_in_the_wrong_place_is_refused(graph):
    for needs_points in cg.silhouette, cg.silhouettes, report.plot_points:
        with pytest.raises(cg.InputError, match="needs the points"):
            needs_points(graph, SIDES)
    with pytest.raises(cg.InputError, match="X=graph"):
        cg.explain(graph, SIDES)


def test_a_node_that_is_left_out_takes_its_edges_and_a_note_says_so():
    noisy, kept = np.r_[-1, SIDES[1:]], nx.restricted_view(KARATE, [0], [])
    scores = cg.assess(KARATE, noisy, noise=-1, noise_as="drop")
    assert dict(scores) == pytest.approx(dict(cg.assess(kept, dict(enumerate(SIDES[1:], 1)))))
    assert f"{KARATE.degree(0)} of the 78 edges" in scores.notes[0]
    assert scores._display().title == "Clusters against the graph"
    alone = cg.modularity(W, np.r_[-1, -1, SIDES[2:]], noise=-1, noise_as="singletons")
    assert alone == pytest.approx(definition.modularity(W, np.r_[7, 8, SIDES[2:]]))


def test_no_candidate_gains_unnoticed_by_calling_border_nodes_noise():
    on_border = (W * np.not_equal.outer(SIDES, SIDES)).any(axis=1)
    runs = {"sly": np.where(on_border, -1, SIDES), "honest": SIDES}
    assert cg.edge_coverage(W, runs["sly"], noise=-1, noise_as="drop") == 1
    alone = np.where(on_border, 2 + np.arange(34), SIDES)
    expected = definition.edge_coverage(W, alone)
    assert cg.edge_coverage(W, runs["sly"], noise=-1) == pytest.approx(expected)
    ranking = cg.rank(runs, X=KARATE, noise=-1)
    assert (ranking.against, ranking.n, {*ranking.winners.values()}) == ("graph", 34, {"honest"})
    assert ranking.best.scores["modularity"] == pytest.approx(definition.modularity(W, SIDES))
    dropped = cg.rank(runs, X=KARATE, noise=-1, noise_as="drop")
    assert (dropped["sly"].coverage, dropped["honest"].p_value) == (pytest.approx(21 / 34), None)
    assert "edges_left_out" in {note.code for note in dropped.notes}
    assert "scores are of different rows" in " ".join(repr(dropped).split())
    assert repr(dropped).startswith("Coverage is only 61.7%")
    assert any("of the 78 edges" in note for note in dropped.notes)


def test_a_graph_and_a_reference_in_another_order_rank_together():
    truth = dict(reversed(CLUBS.items()))
    best = cg.rank({"a": CLUBS}, truth=truth, X=KARATE, measures=["ari", "modularity"]).best
    assert dict(best.scores) == pytest.approx(
        {"ari": 1, "modularity": definition.modularity(W, SIDES)}
    )


def test_the_chance_level_is_the_mean_over_all_shuffles():
    weights, labels = W[:6, :6], np.array([0, 0, 0, 1, 1, 2])
    every = [definition.modularity(weights, each) for each in set(permutations(labels))]
    scores = cg.assess(cg.Graph(weights), labels, baseline=True, measures="modularity")
    assert scores.baselines["modularity"] == pytest.approx(np.mean(every), abs=0.01)
    assert scores.singletons["modularity"] == pytest.approx(
        definition.modularity(weights, range(6))
    )


def test_explain_names_the_weak_communities_and_the_nodes_that_lean_away(path):
    weights, labels = random_graph(2)
    ids = [f"node {i}" for i in range(len(labels))]
    found = cg.explain(X=cg.Graph(weights, ids=ids), labels=dict(zip(ids, labels, strict=True)))
    expected = definition.conductances(weights, labels)
    assert [each.label for each in found.clusters] == [
        *sorted(range(4), key=expected.get, reverse=True),
        99,
    ]
    pull = (weights - np.diag(weights.diagonal())) @ np.equal.outer(labels, range(4))
    leaning = {ids[i]: pull[i].argmax() for i in range(1, 40) if pull[i].max() > pull[i, labels[i]]}
    assert {each.id: each.neighbour for each in found.misplaced} == leaning
    for each in found.clusters[:4]:
        outward = pull[labels == each.label].sum(axis=0) * (np.arange(4) != each.label)
        volume = definition.sides(weights, labels)[each.label][1]
        assert each[3:5] == pytest.approx((outward.argmax(), outward.max() / volume))
    assert found.clusters[-1].neighbour is None
    data = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert data["scores"]["modularity"] == pytest.approx(definition.modularity(weights, labels))
    assert len(found.to_frame()) == len(report.to_csv(found).splitlines()) - 1 == 5
    assert found.misplaced[0].id in report.to_html(found)


def test_explain_copes_with_direction_with_one_cluster_and_with_no_edges():
    arrows = nx.DiGraph(["ab", "ca", "cd", "da", "ef"])
    found = cg.explain(X=arrows, labels=[{*"ab"}, {*"cd"}, {*"ef"}])
    assert list(found.misplaced) == [("a", 0, 1, 1, 2)]
    assert "No edge joins" in repr(cg.explain(X=KARATE, labels=[0] * 34))
    assert math.isnan(cg.explain(X=nx.empty_graph(2), labels=[0, 1]).modularity)
