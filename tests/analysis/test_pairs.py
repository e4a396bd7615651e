"""Labelled pairs, links between two tables, the links themselves, and suspects among them."""

import json
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import binomtest
from sklearn.metrics import precision_recall_fscore_support

import clustergauge as cg
from clustergauge import report

RNG = np.random.default_rng(0)
ENTITY = np.arange(300) // 3
LEFT = RNG.integers(290, size=500)
RIGHT = LEFT + RNG.integers(1, 5, 500)
SCORES = (RNG.random(500) + 0.4 * (ENTITY[LEFT] == ENTITY[RIGHT])).round(2)
LINKS = cg.Links(LEFT, RIGHT, SCORES)
PAIRS = sorted({(a, a + int(RNG.integers(1, 4))) for a in RNG.integers(297, size=150).tolist()})
IS_MATCH = [ENTITY[a] == ENTITY[b] for a, b in PAIRS]
LABELLED = cg.LabelledPairs(*zip(*PAIRS, strict=True), IS_MATCH)
NAMES = "precision", "recall", "f1"


def graph_at(threshold):
    graph = nx.empty_graph(300)
    graph.add_edges_from(np.column_stack([LEFT, RIGHT])[threshold <= SCORES].tolist())
    return graph


def expected(predicted):
    return precision_recall_fscore_support(IS_MATCH, predicted, average="binary")[:3]


def joined_at(threshold):
    graph = graph_at(threshold)
    return [nx.has_path(graph, *pair) for pair in PAIRS]


def test_labelled_pairs_are_scored_after_closure_and_links_before():
    scores, graph = cg.compare(LABELLED, LINKS.cut(0.8)), graph_at(0.8)
    assert [scores[f"pair_{n}"] for n in NAMES] == pytest.approx(expected(joined_at(0.8)))
    linked = [graph.has_edge(*pair) for pair in PAIRS]
    assert [scores[f"link_{n}"] for n in NAMES] == pytest.approx(expected(linked))
    assert "seldom a random sample" in scores.notes[0]
    assert json.loads(json.dumps(scores.to_dict()))["labelled_pairs"]["tp"] > 0


@pytest.mark.parametrize("form", [np.asarray, pd.Series, lambda labels: dict(enumerate(labels))])
def test_records_in_no_labelled_pair_count_for_nothing(form):
    scores = cg.compare(LABELLED, form(np.arange(400) // 6))
    predicted = [a // 6 == b // 6 for a, b in PAIRS]
    assert [scores[f"pair_{n}"] for n in NAMES] == pytest.approx(expected(predicted))
    assert (list(scores)[3:], scores.left_out) == ([], {})
    with pytest.raises(cg.InputError, match="say nothing of the other pairs"):
        cg.ari(LABELLED, form(ENTITY))


def test_noise_and_absent_records_join_nothing_unless_they_are_dropped():
    labelled = cg.LabelledPairs([0, 2, 4], [1, 3, 5], [1, 1, 1])
    pred = {0: 0, 1: 0, 2: -1, 3: -1, 4: 1}
    with pytest.raises(cg.InputError, match="lacks"):
        cg.compare(labelled, pred)
    assert cg.compare(labelled, pred, unmatched="penalize")["pair_recall"] == 1 / 3
    assert cg.compare(labelled, pred, unmatched="drop")["pair_recall"] == 1 / 2


def test_separate_pairs_get_wilsons_interval():
    labelled = cg.LabelledPairs(range(0, 200, 2), range(1, 200, 2), [True] * 100, sources=False)
    pred = np.where(np.arange(200) < 160, np.arange(200) // 2, np.arange(200))
    interval = cg.compare(labelled, pred).intervals["pair_recall"]
    assert interval[:2] == pytest.approx(binomtest(80, 100).proportion_ci(method="wilson"))


def test_the_interval_holds_where_the_pairs_of_an_entity_fail_together():
    rows, held = np.arange(300), 0
    pairs = [pair for own in rows.reshape(-1, 6).tolist() for pair in combinations(own, 2)]
    labelled = cg.LabelledPairs(*zip(*pairs, strict=True), [True] * len(pairs))
    for seed in range(100):
        is_found = np.random.default_rng(seed).random(50).repeat(6) < 0.85
        low, high, _ = cg.compare(labelled, np.where(is_found, rows // 6, 50 + rows)).intervals[
            "pair_recall"
        ]
        held += low <= 0.85 <= high
    assert held >= 90


def test_a_curve_has_a_point_wherever_a_labelled_pair_is_joined():
    curve = cg.curve(LABELLED, LINKS)
    counts = {each: sum(joined_at(each)) for each in sorted(set(SCORES), reverse=True)}
    rises = np.diff([0, *counts.values()]) > 0
    assert curve.thresholds.tolist() == np.array([*counts])[rises].tolist()
    for point in range(0, len(curve.thresholds), 7):
        found = [curve[f"pair_{name}"][point] for name in NAMES]
        assert found == pytest.approx(expected(joined_at(curve.thresholds[point])))
    assert curve.best().intervals["pair_f1"].low < curve.best().scores["pair_f1"]


def test_the_best_cut_under_a_floor():
    curve = cg.curve(ENTITY, LINKS)
    allowed = curve["pair_precision"] >= 0.9
    best = curve.best("pair_recall", at_least={"pair_precision": 0.9})
    assert best.scores["pair_recall"] == curve["pair_recall"][allowed].max()
    assert best.scores["pair_recall"] < curve["pair_recall"].max()
    with pytest.raises(cg.UndefinedMeasureError, match="No cut reaches"):
        curve.best(at_least={"pair_precision": 0.99, "pair_recall": 0.99})


def test_a_ranking_tests_candidates_on_the_same_pairs():
    nearly = np.where(np.arange(300) == PAIRS[IS_MATCH.index(True)][0], 999, ENTITY)
    ranking = cg.rank(
        {"poor": np.arange(300) // 9, "nearly": nearly, "right": ENTITY}, truth=LABELLED
    )
    assert [(each.name, each.tied) for each in ranking.candidates] == [
        ("right", True),
        ("nearly", True),
        ("poor", False),
    ]


def test_explain_lists_the_wrong_pairs():
    found, graph = cg.explain(LABELLED, LINKS.cut(0.6)), graph_at(0.6)
    marked = list(zip(PAIRS, IS_MATCH, joined_at(0.6), strict=True))
    false = [(*pair, graph.has_edge(*pair)) for pair, same, joined in marked if joined > same]
    assert [(each.left, each.right, each.linked) for each in found.false_matches] == false
    assert [each[:2] for each in found.missed_matches] == [p for p, a, b in marked if a > b]
    assert json.dumps(found.to_dict())
    assert "Matches that were missed" in report.to_html(found)


@pytest.mark.parametrize(
    ("pairs", "code"),
    [
        ((["a", "b"], ["b", "a"], [1, 0]), "contradictory_pairs"),
        ((["a", "b", "a"], ["b", "c", "c"], [1, 1, 0]), "contradictory_pairs"),
        ((["a"], ["b"], [0.5]), "unclear_verdict"),
        ((["a"], ["b"], [None]), "unclear_verdict"),
    ],
)
def test_unclear_labels_are_refused(pairs, code):
    with pytest.raises(cg.InputError) as caught:
        cg.LabelledPairs(*pairs)
    assert caught.value.code == code


def test_verdicts_are_not_taken_for_all_true_pairs():
    with pytest.raises(cg.InputError, match="LabelledPairs"):
        cg.compare(cg.Links([0, 0], [1, 2], [1, 0]).cut(0.5), [0, 0, 1, 1])


ROWS = np.arange(60)
TRUE, FOUND = (ROWS * 7 + 1) % 60, np.where(ROWS < 45, (ROWS * 7 + 1) % 60, 60 + ROWS)


def test_two_tables_that_number_their_rows_alike_are_a_doubt():
    links = cg.Links(ROWS, TRUE)
    for call in lambda: cg.compare(links, links), lambda: cg.explain(X=links, labels=links.cut()):
        with pytest.raises(cg.InputError, match="sources"):
            call()
    assert cg.pair_f1(cg.Links(ROWS, TRUE, sources=False), links) == 1
    assert cg.pair_precision([0] * 60, links) == 1
    chained = ROWS[ROWS % 4 < 3]
    for left, right in (chained, chained + 1), (ROWS, ROWS ^ 1), (ROWS, np.minimum(ROWS, 58)):
        assert cg.pair_f1(cg.Links(left, right), cg.Links(left, right)) == 1


TWO_TABLES = {
    "sources": lambda right: cg.Links(ROWS, right, sources=("A", "B")),
    "pandas": lambda right: cg.Links(pd.DataFrame({"ltable_id": ROWS, "rtable_id": right})),
    "polars": lambda right: cg.Links(pl.DataFrame({"rtable.id": right, "ltable.id": ROWS})),
    "index": lambda right: cg.Links(pd.MultiIndex.from_arrays([ROWS, right]), sources=["A", "B"]),
    "bare index": lambda right: pd.MultiIndex.from_arrays([ROWS, right + 1000]),
    "splink": lambda right: cg.Links(
        pd.DataFrame({"unique_id_l": ROWS, "unique_id_r": right, "match_probability": 0.9}).assign(
            source_dataset_l="A", source_dataset_r="B", match_weight=3.0
        )
    ).cut(0.5),
}


@pytest.mark.parametrize("form", TWO_TABLES)
def test_links_between_two_tables(form):
    scores = cg.compare(TWO_TABLES[form](TRUE), TWO_TABLES[form](FOUND))
    assert dict(scores) == {f"{of}_{name}": 0.75 for of in ("pair", "link") for name in NAMES}


def test_against_labels_only_pairs_across_two_tables_could_be_linked():
    truth = {("A", 0): "x", ("A", 1): "x", ("B", 0): "x", ("B", 1): "y"}
    links = cg.Links([0, 1], [0, 1], sources=("A", "B"))
    assert (cg.link_precision(truth, links), cg.link_recall(truth, links)) == (0.5, 0.5)


def test_with_ids_every_record_is_known_and_no_other():
    links = cg.Links(["a"], ["b"], ids=["c", "a", "b"])
    assert dict(links.cut()) == {"c": 0, "a": 1, "b": 1}
    with pytest.raises(cg.InputError, match="lacks"):
        cg.compare(dict.fromkeys("abcd", 0), links)
    with pytest.raises(cg.InputError, match="'b'"):
        cg.Links(["a"], ["b"], ids=["a"])
    assert len(cg.Links([0], [0], sources=("A", "B"), ids=(range(2), range(3))).cut()) == 5


def test_suspects_have_the_figures_of_their_graphs():
    cut, graph = LINKS.cut(0.5), graph_at(0.5)
    suspects = cg.explain(X=LINKS, labels=cut).suspects
    assert len(suspects) == sum(len(each) > 2 for each in nx.connected_components(graph))
    for each in suspects:
        own = graph.subgraph(row for row, label in cut.items() if label == each.cluster)
        assert (each.size, each.density) == pytest.approx((len(own), nx.density(own)))
        assert each.bridges == len(list(nx.bridges(own)))
        assert own.has_edge(each.left, each.right)
        assert each.crossing >= nx.edge_connectivity(own, each.left, each.right)


@pytest.mark.parametrize("has_scores", [True, False])
def test_two_entities_held_by_a_link_come_before_one_with_a_loose_record(has_scores):
    cliques = [pair for at in (0, 5, 10) for pair in combinations(range(at, at + 5), 2)]
    left, right = zip(*cliques, (4, 5), (14, 15), strict=True)
    links = cg.Links(left, right, [0.9] * 30 + [0.7, 0.6] if has_scores else None)
    found = cg.explain(X=links, labels=links.cut())
    first, second = found.suspects
    assert (first.left, first.right, first.smaller, first.crossing, second.smaller) == (
        4,
        5,
        5,
        1,
        1,
    )
    assert "Review the link between 4 and 5" in " ".join(str(found).split())


@pytest.mark.parametrize("as_links", [False, True])
def test_sampled_intervals_hold_if_only_linked_rows_are_listed(as_links):
    rng, held = np.random.default_rng(0), 0
    truth = pd.Series(np.repeat(np.arange(600), rng.integers(2, 9, 600)))
    pred = truth[rng.random(len(truth)) < 0.75]
    pred = pred[pred.duplicated(keep=False)]
    true, found = (each.value_counts() for each in (truth, pred))
    recall = (found @ (found - 1)) / (true @ (true - 1))
    if as_links:
        pred = cg.Links(pred.index, pred.index.to_series().groupby(pred).transform("min"))
    options = {"truth_sample": "uniform", "unmatched": "singletons", "confidence": 0.95}
    for _ in range(60):
        sample = truth[truth.isin(rng.choice(600, 60, replace=False))]
        scores = cg.compare(sample, pred, measures="pair_recall", **options)
        held += (
            scores.intervals["pair_recall"].low <= recall <= scores.intervals["pair_recall"].high
        )
    assert held >= 54
