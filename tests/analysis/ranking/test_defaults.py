"""What ranks clusterings that have no reference, and what the verdict claims."""

import json
import sys

import networkx as nx
import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.neighbors import NearestNeighbors

import clustergauge as cg
from clustergauge.kernels.distances import passes
from clustergauge.measures.neighbors import cohesion

X, TRUTH = make_blobs(300, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
RUNS = {"merged": TRUTH.clip(1), "true": TRUTH, "cut": 2 * TRUTH + (X.sum(axis=1) % 9 < 4.5)}
MANY, MANY_LABELS = make_blobs(2400, centers=[[0, 0], [20, 0], [0, 20]], random_state=0)
CLIQUES, NODES = nx.ring_of_cliques(30, 5), np.arange(150)


def k_means(points, *counts):
    return {f"k{k}": KMeans(k, n_init=1, random_state=0).fit_predict(points) for k in counts}


def text(result):
    return " ".join(str(result).split())


def notes(result, code):
    return [note for note in result.notes if note.code == code]


@pytest.mark.parametrize(
    ("points", "shapes"),
    [
        make_moons(400, noise=0.06, random_state=0),
        make_circles(500, noise=0.04, factor=0.4, random_state=0),
    ],
    ids=["moons", "rings"],
)
def test_curved_clusters_win_over_k_means_unless_the_silhouette_is_asked_for(points, shapes):
    runs = k_means(points, 2, 3, 8) | {"shapes": shapes}
    ranking = cg.rank(runs, X=points)
    assert (ranking.by, ranking.best.name, ranking.distinct.clusters) == ("cohesion", "shapes", 2)
    assert "Its 2 clusters are distinct" in text(ranking)
    silhouettes = {name: metrics.silhouette_score(points, each) for name, each in runs.items()}
    assert {name: ranking[name].scores["silhouette"] for name in runs} == pytest.approx(silhouettes)
    old = cg.rank(runs, X=points, by="silhouette")
    assert old.best.name == max(silhouettes, key=silhouettes.get) != "shapes"


def test_the_silhouette_ranks_where_every_candidate_is_in_pieces():
    runs = {"mixed": np.arange(300) % 2, "two blobs": np.where(np.arange(300) % 9, TRUTH == 0, 1)}
    ranking = cg.rank(runs, X=X)
    assert (ranking.by, ranking.best.name) == ("silhouette", "two blobs")
    assert "no candidate has a cohesion of 0.2" in notes(ranking, "ranked_by_silhouette")[0]
    for asked in {"by": "cohesion"}, {"measures": ["cohesion", "silhouette"]}:
        assert cg.rank(runs, X=X, **asked).by == "cohesion"


def test_the_silhouette_ranks_where_the_clusters_are_too_small_for_cohesion():
    rng, entities = np.random.default_rng(0), np.arange(240) // 4
    centres = rng.normal(size=(60, 3)) + 6 * (np.arange(60)[:, None] // 30)
    points = centres[entities] + rng.normal(0, 0.02, (240, 3))
    ranking = cg.rank({"halves": entities // 30, "entities": entities}, X=points)
    assert (ranking.by, ranking.best.name) == ("silhouette", "entities")
    assert "too small for cohesion" in notes(ranking, "ranked_by_silhouette")[0]


@pytest.mark.parametrize(
    ("rows", "options"),
    [(59, {}), (300, {"weights": 1 + TRUTH}), (300, {"metric": "gower"})],
    ids=["few rows", "weights", "gower"],
)
def test_the_silhouette_ranks_input_that_cohesion_does_not_suit(rows, options):
    ranking = cg.rank({name: each[:rows] for name, each in RUNS.items()}, X=X[:rows], **options)
    assert (ranking.by, ranking.best.name) == ("silhouette", "true")
    assert "cohesion" not in ranking.best.scores
    assert (ranking.distinct is None) == ("weights" in options) == ("use distinct" in text(ranking))


@pytest.mark.parametrize("by", [None, "silhouette"])
def test_no_cut_of_one_cloud_is_clearly_ahead(by):
    cloud = np.random.default_rng(0).normal(size=(300, 2))
    said = text(cg.rank(k_means(cloud, 2, 4, 12), X=cloud, by=by))
    assert "has the highest" in said
    assert "no sign of clusters" in said
    assert "clearly" not in said


def test_only_a_reference_makes_a_lead_clear():
    assert "clearly" not in text(cg.rank(RUNS, X=X, by="silhouette"))
    assert "clearly" not in text(cg.rank(RUNS, X=X, truth=TRUTH, by="silhouette"))
    ranking = cg.rank(RUNS, X=X, truth=TRUTH)
    assert "clearly ahead" in text(ranking)
    assert ranking.distinct is None
    assert "distinct" not in ranking.to_dict()


def test_the_json_of_a_ranking_holds_the_clusters_of_the_winner_that_are_not_distinct():
    halved = np.where((TRUTH == 0) & (X[:, 0] > 0.3), 7, TRUTH)
    data = json.loads(json.dumps(cg.rank({"halved": halved}, X=X).to_dict(), allow_nan=False))
    assert data["distinct"] == {"clusters": 3, "joined": [[0, 7]]}


def test_on_a_ring_of_cliques_the_cliques_win_though_modularity_would_pair_them():
    ranking = cg.rank({"pairs": NODES // 10, "cliques": NODES // 5, "ring": NODES * 0}, X=CLIQUES)
    assert (ranking.by, ranking.best.name) == ("map_equation", "cliques")
    assert ranking.winners["modularity"] == "pairs"
    assert "cliques has the lowest map_equation" in text(ranking)
    assert ranking.distinct.clusters == 30


def test_modularity_ranks_on_a_directed_graph():
    assert cg.rank({"a": NODES // 10, "b": NODES // 5}, X=CLIQUES.to_directed()).by == "modularity"


@pytest.fixture(scope="module")
def exact():
    return metrics.silhouette_score(MANY, MANY_LABELS)


class TestManyRows:
    @pytest.fixture(autouse=True)
    def _few_are_many(self, monkeypatch):
        monkeypatch.setattr(sys.modules["clustergauge.analysis.rank"], "_MOST_EXACT_ROWS", 100)
        monkeypatch.setattr("clustergauge.analysis.rank.usual_tolerance", lambda metric: 0.01)
        monkeypatch.setattr(cohesion, "MOST_ROWS", 300)

    @pytest.mark.parametrize("given", [{}, {"truth": MANY_LABELS}, {"by": "cohesion"}])
    def test_the_silhouette_is_estimated_with_one_note_and_no_pass_over_all_pairs(
        self, given, exact, monkeypatch
    ):
        monkeypatch.delattr(passes, "all_pairs")
        monkeypatch.delattr(passes, "shared_pass")
        ranking = cg.rank({"true": MANY_LABELS, "renamed": 5 - MANY_LABELS}, X=MANY, **given)
        (note,) = notes(ranking, "tolerance")
        assert "silhouette is estimated, to within 0.01" in note
        for each in ranking.values():
            assert each.scores["silhouette"] == pytest.approx(exact, abs=0.01)

    @pytest.mark.parametrize("asked", [{"by": "silhouette"}, {"measures": "silhouette"}])
    def test_a_silhouette_that_is_asked_for_is_exact(self, asked, exact):
        ranking = cg.rank({"true": MANY_LABELS}, X=MANY, **asked)
        assert ranking.best.scores["silhouette"] == pytest.approx(exact, abs=1e-9)
        assert not notes(ranking, "tolerance")

    def test_input_that_has_no_silhouette_is_ranked_as_ever(self):
        distances, indices = NearestNeighbors(n_neighbors=10).fit(X).kneighbors()
        soft = {name: cg.Memberships(np.eye(6)[each] * 0.7 + 0.05) for name, each in RUNS.items()}
        trees = {how: cg.Tree(linkage(X, how)) for how in ("single", "average")}
        for candidates, given, by in [
            (RUNS, {"truth": TRUTH}, "ari"),
            (RUNS, {}, "ari"),
            ({"a": NODES // 10, "b": NODES // 5}, {"X": CLIQUES}, "map_equation"),
            (RUNS, {"X": cg.Neighbors(indices, distances)}, "neighbor_purity"),
            (soft, {"X": X}, "fuzzy_silhouette"),
            (trees, {"X": X}, "cophenetic_correlation"),
        ]:
            ranking = cg.rank(candidates, **given)
            assert (ranking.by, notes(ranking, "tolerance")) == (by, [])
            assert ranking.best is not None
