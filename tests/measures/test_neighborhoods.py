"""The measures of neighbours and of batches."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from reference import neighbors as brute
from scipy import sparse
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.neighbors import kneighbors_graph, radius_neighbors_graph

import clustergauge as cg
from clustergauge.backends.memory import MemoryRows
from clustergauge.measures.neighbors import summary

BY_SEARCH = ["neighbor_purity", "graph_connectivity", "kbet", "clisi", "ilisi"]
BY_SUMS = ["batch_silhouette", "bras", "isolated_labels"]
EIGHT = BY_SEARCH + BY_SUMS


def cells(n=150):
    """Three cell types in three batches. The last type is in a single batch."""
    generator = np.random.RandomState(0)  # its stream is fixed for good
    labels, batches = generator.randint(3, size=(2, n))
    batches[labels == 2] = 0
    X = generator.normal(size=(n, 4)) + 1.5 * np.eye(4)[labels] + 0.8 * np.eye(4)[3 - batches]
    return X, labels, batches


X, LABELS, BATCHES = cells()


def eight(X=X, labels=LABELS, batches=BATCHES, measures=EIGHT, **options):
    return cg.assess(X, labels, batches=batches, measures=measures, **options)


def assert_same(first, second):
    assert dict(first) == pytest.approx(dict(second), rel=1e-9)


@pytest.fixture
def searches(monkeypatch):
    counts, find = [], summary.find_nearest
    monkeypatch.setattr(summary, "find_nearest", lambda *a: counts.append(a[2]) or find(*a))
    return counts


@pytest.mark.parametrize(
    ("points", "metric"),
    [(X, "euclidean"), (X[:, :2].round() + 5, "euclidean"), (X, "cosine"), (X, "cityblock")],
    ids=["plain", "duplicates", "cosine", "manhattan"],
)
def test_scores_and_their_parts_follow_the_definitions(path, points, metric):
    distances, scores = cdist(points, points, metric), eight(points, metric=metric)
    angles = squareform(pdist(points, "cosine"))
    by_row = {
        "neighbor_purity": brute.purities(distances, LABELS),
        "kbet": brute.kbet_passes(distances, BATCHES).astype(float),
        "clisi": 1 - brute.scaled_lisi(distances, LABELS),
        "ilisi": brute.scaled_lisi(distances, BATCHES),
        "batch_silhouette": brute.overlaps(distances, LABELS, BATCHES),
        "bras": brute.overlaps(angles, LABELS, BATCHES, pooled=True),
        "isolated_labels": brute.isolated_fits(distances, LABELS, BATCHES),
    }
    for name, values in by_row.items():
        average = np.median if name.endswith("lisi") else np.mean
        whole = brute.mean_over_labels(values, LABELS) if name in BY_SUMS else average(values)
        parts = {label: average(values[label == LABELS]) for label in range(3)}
        assert scores[name] == pytest.approx(whole, abs=1e-9)
        assert scores.by_row[name] == pytest.approx(values, abs=1e-9, nan_ok=True)
        assert dict(scores.by_cluster[name]) == pytest.approx(parts, abs=1e-9, nan_ok=True)


@pytest.mark.parametrize("neighbors", [1, 2, 14])
def test_connectivity_joins_rows_if_either_is_among_the_others_nearest(path, neighbors):
    scores = eight(measures="graph_connectivity", options={"neighbors": neighbors})
    shares = brute.connected_shares(cdist(X, X), LABELS, neighbors)
    assert_same(scores.by_cluster["graph_connectivity"], shares)
    assert scores["graph_connectivity"] == pytest.approx(np.mean([*shares.values()]))


@pytest.mark.parametrize("n", [150, 600])
def test_kbet_within_labels_tests_each_against_its_own_batches(n):
    points, labels, batches = cells(n)
    scores = eight(points, labels, batches, "kbet", options={"within_labels": True})
    shares = brute.kbet_within_labels(cdist(points, points), labels, batches)
    assert scores["kbet"] == pytest.approx(np.mean([*shares.values()]))
    assert dict(scores.by_cluster["kbet"]) == pytest.approx(shares | {2: np.nan}, nan_ok=True)


def test_without_labels_assess_scores_the_mixing_alone():
    scores = cg.assess(X, None, batches=BATCHES)
    assert dict(scores) == pytest.approx({"ilisi": 0.580815, "kbet": 0.48}, abs=2e-5)
    assert "Clusters" not in str(scores)
    with pytest.raises(cg.InputError, match=r"bras needs labels.*ilisi, kbet"):
        cg.assess(X, None, batches=BATCHES, measures="bras")


def test_values_agree_with_scib_metrics():
    # From scib-metrics 0.5.10, which works in float32.
    expected = {
        "ilisi": 0.580815,
        "clisi": 0.399532,
        "kbet": 0.48,
        "batch_silhouette": 0.871809,
        "bras": 0.761091,
        "isolated_labels": 0.560389,
    }
    assert dict(eight(measures=expected)) == pytest.approx(expected, abs=2e-5)


@pytest.mark.parametrize("perplexity", [1, 2, 7])
@pytest.mark.parametrize("spread", [1, 8])
def test_lisi_finds_its_weights_at_any_scale_of_distances(perplexity, spread):
    points = np.exp(spread * X[:60, :1])
    options = {"measures": "ilisi", "options": {"perplexity": perplexity}}
    values = eight(points, LABELS[:60], BATCHES[:60], **options).by_row["ilisi"]
    expected = brute.scaled_lisi(cdist(points, points), BATCHES[:60], perplexity)
    assert values == pytest.approx(expected, abs=1e-9)


def test_lisi_ignores_a_distance_that_all_neighbours_share():
    found = cg.Neighbors.find(X, 89)
    remote = cg.Neighbors(found.indices, found.distances + 1e5)
    assert cg.ilisi(remote, BATCHES) == pytest.approx(cg.ilisi(found, BATCHES))


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis", "gower"])
def test_a_metric_takes_its_scales_from_all_rows_and_not_from_each_label(path, metric):
    ranged = pdist(X / np.ptp(X, axis=0), "cityblock")
    distances = squareform(ranged if metric == "gower" else pdist(X, metric))
    expected = brute.mean_over_labels(brute.overlaps(distances, LABELS, BATCHES), LABELS)
    assert cg.batch_silhouette(X, LABELS, batches=BATCHES, metric=metric) == pytest.approx(expected)


def test_each_function_gives_what_assess_does():
    single = {name: getattr(cg, name)(X, BATCHES) for name in ("ilisi", "kbet")}
    single |= {name: getattr(cg, name)(X, LABELS, batches=BATCHES) for name in BY_SUMS}
    single |= {name: getattr(cg, name)(X, LABELS) for name in EIGHT if name not in single}
    assert_same(single, eight())


def test_sparse_points_distances_and_neighbours_give_the_same_scores(path):
    scores = eight()
    assert_same(eight(sparse.csr_array(X)), scores)
    assert_same(eight(cg.Neighbors.find(X, 100), measures=BY_SEARCH), eight(measures=BY_SEARCH))
    given = eight(cdist(X, X), metric="precomputed")
    assert list(given.undefined) == ["bras"]
    assert_same({**given, "bras": scores["bras"]}, scores)


@pytest.mark.parametrize(
    ("measures", "options", "count"),
    [
        (EIGHT, {}, 89),
        (BY_SEARCH[:3], {}, 49),
        (EIGHT, {"perplexity": 4, "neighbors": 20}, 20),
        (EIGHT, {"perplexity": 60}, 49),  # too many for these rows
    ],
)
def test_one_search_serves_all_measures(searches, measures, options, count):
    scores = eight(measures=measures, options=options)
    assert len(scores.by_row["kbet"]) == len(X)
    assert searches == [count]


def test_one_search_serves_all_candidates(searches):
    ranking = cg.rank({"batches": BATCHES, "types": LABELS}, X=X, measures="neighbor_purity")
    assert searches == [15]
    assert ranking["types"].scores["neighbor_purity"] == cg.neighbor_purity(X, LABELS)


def test_isolated_labels_shares_the_silhouettes_pass(monkeypatch):
    passes, to_rows = [], MemoryRows._to_rows
    monkeypatch.setattr(MemoryRows, "_to_rows", lambda rows: passes.append(rows) or to_rows(rows))
    eight(measures=["isolated_labels", "silhouette"])
    assert len(passes) == 1


def test_the_input_chooses_the_measures():
    found = cg.Neighbors.find(X, 89, metric="cosine")
    assert set(eight(measures=None)) == {each.name for each in cg.list_measures(kind="batch")}
    assert list(eight(found, measures=None)) == ["ilisi", "kbet"]
    assert list(cg.assess(found, LABELS)) == ["neighbor_purity", "graph_connectivity"]
    assert set(eight(found, measures="all")) == set(BY_SEARCH)
    assert set(eight(measures="all")) > set(EIGHT)
    assert set(cg.assess(X, LABELS, measures="all")).isdisjoint(EIGHT)
    assert cg.assess(found, LABELS).variants["neighbor_purity"]["metric"] == "cosine"


def test_rows_that_are_left_out_are_in_no_neighbourhood_of_any_measure():
    labels, batches = LABELS.copy(), BATCHES.astype(float)
    labels[:4], batches[4:9] = -1, np.nan
    for given, measures in (X, [*EIGHT, "silhouette"]), (cg.Neighbors.find(X, 98), BY_SEARCH):
        scores = eight(given, labels, batches, measures, noise=-1, noise_as="drop", missing="drop")
        assert_same(scores, eight(X[9:], LABELS[9:], BATCHES[9:], measures))
        assert scores.left_out == {"missing": 5, "noise": 4}
        assert np.isnan(scores.by_row["ilisi"]).tolist() == [True] * 9 + [False] * 141


def test_labels_and_batches_are_joined_by_id():
    labels, batches = pd.Series(LABELS)[::-1], pd.Series(BATCHES).sample(frac=1, random_state=0)
    assert_same(eight(pd.DataFrame(X), labels, batches), eight())
    assert cg.kbet(X, batches.to_dict()) == cg.kbet(X, BATCHES)


def test_a_whole_weight_equals_that_many_copies_where_no_search_is_needed(path):
    weights = 1 + np.arange(len(X)) % 3
    scores = eight(weights=weights)
    copies = eight(*(each.repeat(weights, axis=0) for each in (X, LABELS, BATCHES)), BY_SUMS)
    assert_same({name: scores[name] for name in BY_SUMS}, copies)
    assert list(scores.undefined) == BY_SEARCH


def test_too_few_neighbours_are_an_error_also_after_rows_are_left_out():
    found = cg.Neighbors.find(X, 15)
    with pytest.raises(cg.InputError, match=r"clisi needs 89 .* only 15\. .*perplexity.* 5\b"):
        cg.assess(found, LABELS, measures="clisi")
    assert cg.clisi(found, LABELS, perplexity=5) == cg.clisi(X, LABELS, perplexity=5)
    with pytest.raises(cg.InputError, match="once rows are left out"):
        cg.neighbor_purity(found, LABELS, noise=2)
    with pytest.raises(cg.UndefinedMeasureError, match=r"only 49 rows.*neighbors.* 48\b"):
        cg.kbet(X[:49], BATCHES[:49])
    assert 0 <= cg.kbet(X[:49], BATCHES[:49], neighbors=48) <= 1


@pytest.mark.parametrize("count", [9, 14, 20])
def test_the_defaults_take_up_to_their_number_of_the_neighbours_given(count):
    graph, distances = kneighbors_graph(X, count, mode="distance"), cdist(X, X)
    purity = brute.purities(distances, LABELS, min(count, 15)).mean()
    shares = brute.connected_shares(distances, LABELS, min(count, 14))
    for given in cg.Neighbors(graph), cg.Neighbors(graph.maximum(graph.T)):
        scores = cg.assess(given, LABELS)
        assert_same(scores, {BY_SEARCH[0]: purity, BY_SEARCH[1]: np.mean([*shares.values()])})
        assert [each["neighbors"] for each in scores.variants.values()] == [
            min(count, 15),
            min(count, 14),
        ]
        assert scores.by_row["neighbor_purity"].mean() == pytest.approx(purity)
        assert cg.neighbor_purity(given, LABELS) == pytest.approx(purity)


def test_no_number_falls_if_it_was_asked_for_or_if_lists_have_lost_entries():
    graph = kneighbors_graph(X, 14, mode="distance")
    for call, advice in [
        (lambda: cg.neighbor_purity(cg.Neighbors(graph), LABELS, neighbors=15), "to 14"),
        (lambda: cg.assess(cg.Neighbors(graph), LABELS, options={"neighbors": 15}), "to 14"),
        (lambda: cg.kbet(cg.Neighbors(graph), BATCHES), "to 14"),
        (lambda: cg.assess(cg.Neighbors(graph), LABELS, noise=2), "left out"),
        (lambda: cg.assess(cg.Neighbors(graph[30:, 30:]), LABELS[30:]), "To use fewer"),
    ]:
        with pytest.raises(cg.InputError, match=advice) as refusal:
            call()
        assert refusal.value.code == "too_few_neighbors"


TIED = np.random.default_rng(2).integers(1, 4, (200, 3)).astype(float)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "hamming", "precomputed", "sparse"])
def test_ties_follow_one_order_on_every_path(path, metric):
    labels = np.arange(200) // 50
    distances = cdist(TIED, TIED, metric if metric in ("cityblock", "hamming") else "euclidean")
    points = {"precomputed": distances, "sparse": sparse.csr_array(TIED)}.get(metric, TIED)
    metric = metric.replace("sparse", "euclidean")
    expected = brute.purities(distances, labels)
    for given in points, *(cg.Neighbors.find(points, k, metric=metric) for k in (15, 40, 199)):
        for threads in 1, 3:
            options = {"measures": "neighbor_purity", "metric": metric, "threads": threads}
            assert np.array_equal(
                cg.assess(given, labels, **options).by_row[BY_SEARCH[0]], expected
            )


def test_ties_inside_given_lists_follow_that_order_too():
    distances, labels = cdist(TIED, TIED), np.arange(200) // 50
    indices = brute.lowest_nearest(distances, 199)
    arrays = cg.Neighbors(indices, np.take_along_axis(distances, indices, 1))
    assert np.array_equal(arrays.indices, indices)
    for given in arrays, cg.Neighbors(radius_neighbors_graph(TIED, 1.5, mode="distance")):
        purity = cg.neighbor_purity(given, labels)
        assert purity == pytest.approx(brute.purities(distances, labels).mean())
    labels[:9] = -1
    purity = cg.neighbor_purity(arrays, labels, noise=-1, noise_as="drop")
    assert purity == pytest.approx(brute.purities(distances[9:, 9:], labels[9:]).mean())


@pytest.mark.parametrize("seed", [None, 0, 1, 42, "in turn"])
def test_equal_points_are_mixed_and_connected_in_whatever_order_they_were_saved(path, seed):
    rows = np.arange(600)
    order = np.random.default_rng(seed).permutation(600) if isinstance(seed, int) else rows
    batches = rows % 2 if seed == "in turn" else order // 300
    for each in batches, np.argsort(order) // 300:
        scores = eight(np.ones((600, 2)), each, each, ["neighbor_purity", "ilisi", "kbet"])
        assert scores["neighbor_purity"] == pytest.approx(0.5, abs=0.03)
        assert scores["ilisi"] > 0.95
        assert scores["kbet"] > 0.8
    assert cg.graph_connectivity(np.ones((600, 2)), rows * 0, neighbors=1) == 1


def test_a_single_batch_or_label_leaves_some_measures_undefined():
    same = np.zeros(len(X), int)
    assert set(eight(batches=same).undefined) == {"ilisi", "kbet", "batch_silhouette", "bras"}
    assert set(eight(labels=same).undefined) == {"clisi", "isolated_labels"}
    assert set(eight(batches=np.arange(len(X))).undefined) == {"batch_silhouette", "bras"}


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: cg.assess(X, LABELS, measures="ilisi"), "needs batches"),
        (lambda: cg.ilisi(X, BATCHES[1:]), "batches has 149"),
        (lambda: cg.kbet(X, [None, *BATCHES[1:]]), "batches has 1 missing"),
        (lambda: cg.ilisi(da.from_array(X), BATCHES), r"\.compute\(\)"),
        (lambda: cg.bras(cg.Neighbors.find(X, 5), LABELS, batches=BATCHES), "and the points"),
        (lambda: cg.kbet(cg.Neighbors.find(X, 49), BATCHES, metric="cosine"), "Leave out metric"),
    ],
)
def test_unusable_input_is_refused(call, cause):
    with pytest.raises(cg.InputError, match=cause):
        call()
