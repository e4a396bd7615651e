import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference.merges import after_merges, components, random_linkage
from scipy.cluster.hierarchy import linkage
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

import clustergauge as cg
from clustergauge import report

BY_TABLE = {"ami", "expected_mi", "element_centric", "reduced_mi"}
ONE_PASS = [
    each.name
    for each in cg.list_measures(kind="external")
    if each.family in ("pairs", "information", "per_row", "entities") and each.name not in BY_TABLE
]
WEIGHTS = {
    "none": lambda rng, n: None,
    "whole": lambda rng, n: np.append(1, rng.integers(0, 4, n - 1)),
    "huge": lambda rng, n: 10 ** rng.integers(0, 13, n),
    "fractional": lambda rng, n: rng.random(n) + 0.01,
}
seeds = st.integers(0, 2**32)


def some_links(rng, n, count=None):
    count = rng.integers(1, 3 * n) if count is None else count
    return *rng.integers(0, n, (2, count)), rng.integers(0, 8, count) / 7


def some_classes(rng, n):
    return rng.integers(0, rng.choice([1, 2, 4, 3 * n]), n)


def assert_point(curve, point, scores):
    assert curve.clusters[point] == scores.clusters
    assert (curve.n, curve.classes, curve.left_out) == (scores.n, scores.classes, scores.left_out)
    found = {name: curve[name][point] for name in curve}
    assert found == pytest.approx(dict(scores), rel=1e-11, abs=1e-11, nan_ok=True)


def with_start_if_best(start, cuts):
    """The scores of the cuts, after those of merging nothing if that is exact or beats them all."""

    def beats_all(measure):
        sign = {"higher": 1, "lower": -1, None: np.nan}[measure.better]
        leads = [sign * (start[measure.name] - cut[measure.name]) for cut in cuts]
        return min((lead for lead in leads if not np.isnan(lead)), default=0) > 1e-12

    fair = [m for m in cg.list_measures() if m.name in start and not m._rewards_singletons]
    is_shown = start.classes == start.clusters or any(map(beats_all, fair))
    return [start, *cuts] if is_shown else cuts


@pytest.mark.parametrize("weighting", WEIGHTS)
@settings(max_examples=12)
@given(seeds, st.sampled_from(["arithmetic", "geometric", "min", "max"]))
def test_each_change_of_threshold_is_a_point_that_equals_compare(path, weighting, seed, average):
    rng = np.random.default_rng(seed)
    n = rng.integers(2, 14)
    truth, links = some_classes(rng, n).astype(float), some_links(rng, n)
    truth[1:][rng.random(n - 1) < 0.15] = np.nan
    options = {"weights": WEIGHTS[weighting](rng, n), "missing": "drop", "average": average}
    curve = cg.curve(truth, cg.Links(*links), measures=ONE_PASS, cuts=1, **options)

    changes, clusters = {}, None
    for threshold in [np.inf, *np.unique(links[2])[::-1]]:
        labels = components(n, zip(*links, strict=True), threshold)
        scores = cg.compare(truth, labels, measures=ONE_PASS, **options)
        if clusters != scores.clusters:
            changes[threshold] = scores
        clusters = scores.clusters
    start, *cuts = changes.values()
    cuts = with_start_if_best(start, cuts)
    assert curve.thresholds.tolist() == list(changes)[len(changes) - len(cuts) :]
    for point, scores in enumerate(cuts):
        assert_point(curve, point, scores)


@given(seeds)
def test_each_cut_of_a_tree_equals_compare_though_heights_tie_and_fall(path, seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(2, 12)
    heights = rng.integers(0, 5, n - 1)
    matrix, truth = random_linkage(rng, n, heights), some_classes(rng, n)
    curve = cg.curve(truth, cg.Tree(matrix), measures="all")
    merges = [m for m in range(1, n) if m == n - 1 or heights[m] != heights[m - 1]]
    start, *cuts = (
        cg.compare(truth, after_merges(matrix, m), measures="all") for m in [0, *merges]
    )
    cuts = with_start_if_best(start, cuts)
    assert curve.thresholds.tolist() == [-np.inf, *(heights[m - 1] for m in merges)][-len(cuts) :]
    for point, scores in enumerate(cuts):
        assert_point(curve, point, scores)


@pytest.mark.parametrize("scheme", ["uniform", "by_size"])
@given(seeds, st.sampled_from(["none", "whole"]))
def test_each_point_from_a_sample_of_entities_equals_compare(path, scheme, seed, weighting):
    rng = np.random.default_rng(seed)
    n = rng.integers(3, 14)
    truth, links = rng.integers(0, 5, n).astype(float), some_links(rng, n)
    truth[(truth != truth[0]) & (truth >= rng.integers(0, 6))] = np.nan
    options = {"truth_sample": scheme, "weights": WEIGHTS[weighting](rng, n)}
    curve = cg.curve(truth, cg.Links(*links), **options)
    for point, threshold in enumerate(curve.thresholds):
        labels = components(n, zip(*links, strict=True), threshold)
        assert_point(curve, point, cg.compare(truth, labels, **options))


@pytest.fixture
def matcher():
    """Entities of four records each, and links that are mostly right."""
    rng = np.random.default_rng(0)
    truth = {f"r{row}": row // 4 for row in range(400)}
    left = rng.integers(0, 400, 900)
    right = np.where(rng.random(900) < 0.8, left ^ rng.integers(1, 4, 900), rng.permutation(left))
    scores = 1 / (1 + np.exp(-rng.normal(3.0 * (left // 4 == right // 4) - 2)))
    return truth, pd.DataFrame({"left": left, "right": right}).map("r{}".format).assign(s=scores)


def links_of(pairs):
    return cg.Links(*(pairs[column] for column in pairs))


def test_a_sample_by_id_is_refused_until_it_is_declared_and_then_has_intervals(matcher):
    truth, pairs = matcher
    sample, links = {row: name for row, name in truth.items() if name < 40}, links_of(pairs)
    with pytest.raises(cg.InputError) as error:
        cg.curve(sample, links, unmatched="penalize")
    assert error.value.code == "undeclared_sample"
    assert cg.curve(sample, links, unmatched="drop").n == 160
    curve = cg.curve(sample, links, truth_sample="uniform")
    best = curve.best("pair_f1")
    scores = cg.compare(sample, links.cut(best.threshold), truth_sample="uniform", confidence=0.95)
    assert_point(curve, curve.thresholds.tolist().index(best.threshold), scores)
    assert best.intervals["pair_precision"] == pytest.approx(scores.intervals["pair_precision"])
    assert np.isnan(cg.curve(sample, links, truth_sample="uniform", measures="ari")["ari"]).all()


def test_a_tree_takes_a_sample_of_entities_too():
    tree, truth = cg.Tree(linkage(np.arange(8.0)[:, None] ** 2)), {0: "a", 1: "a", 5: "b", 6: "b"}
    curve = cg.curve(truth, tree, truth_sample="uniform")
    for point, clusters in enumerate(curve.clusters):
        assert_point(curve, point, cg.compare(truth, tree.cut(clusters), truth_sample="uniform"))


def test_an_id_that_the_reference_lacks_is_refused_but_once_dropped_still_links_others():
    truth, links = {"a": 1, "b": 1, "c": 2}, cg.Links(["a", "x"], ["x", "b"], [0.9, 0.6])
    with pytest.raises(cg.InputError, match=r"truth lacks 1 .* 'x'.*unmatched=\"drop\""):
        cg.curve(truth, links)
    curve = cg.curve(truth, links, unmatched="drop")
    assert (curve.thresholds.tolist(), curve["ari"].tolist()) == ([0.6], [1.0])
    assert curve.left_out == {"unmatched_id": 1}


NOISY_TRUTH = np.array([0, 0, -1, 0, 1, 1, -1, -1, 2, 2])
CHAIN = np.arange(9), np.arange(1, 10), np.array([9, 7, 6, 2, 8, 3, 5, 1, 4]) / 10


def test_minus_one_in_the_reference_is_refused_until_an_option_says_what_it_means():
    with pytest.raises(cg.InputError) as error:
        cg.curve(NOISY_TRUTH, cg.Links(*CHAIN))
    assert error.value.code == "reference_noise"


@pytest.mark.parametrize(
    ("options", "classes", "left_out"),
    [
        ({"noise": -1}, [0, 0, 7, 0, 1, 1, 8, 9, 2, 2], {}),
        ({"noise_as": "cluster"}, NOISY_TRUTH, {}),
        ({"truth_noise": -1}, NOISY_TRUTH, {"truth_noise": 3}),
        ({"noise": -1, "noise_as": "drop"}, NOISY_TRUTH, {"truth_noise": 3}),
    ],
    ids=["singletons", "a class", "unlabelled", "dropped"],
)
def test_noise_in_the_reference_follows_its_rule_at_every_cut(path, options, classes, left_out):
    curve = cg.curve(NOISY_TRUTH, cg.Links(*CHAIN), measures=["ari", "ami"], **options)
    kept = (NOISY_TRUTH != -1) | (not left_out)
    assert (curve.n, curve.left_out, curve.coverage) == (kept.sum(), left_out, 1)
    assert len(curve.thresholds) == kept.sum() - 1
    for point, threshold in enumerate(curve.thresholds):
        pair = np.array(classes)[kept], np.cumsum([0, *(CHAIN[2] < threshold)])[kept]
        assert curve["ari"][point] == pytest.approx(adjusted_rand_score(*pair))
        assert curve["ami"][point] == pytest.approx(adjusted_mutual_info_score(*pair), abs=1e-9)


def test_a_threshold_as_printed_gives_back_its_cut(matcher):
    truth, pairs = matcher
    links = links_of(pairs.astype({"s": "float32"}))
    curve = cg.curve(truth, links)
    assert f"threshold {curve.best().threshold!r}," in " ".join(repr(curve).split())
    for text, separator, skip in (
        (report.to_csv(curve), ",", 1),
        (report.to_markdown(curve), "|", 2),
    ):
        rows = [line.strip("|").split(separator) for line in text.splitlines()[skip:]]
        assert [float(row[0]) for row in rows] == curve.thresholds.tolist()
    for threshold, clusters in list(zip(curve.thresholds, curve.clusters, strict=True))[::20]:
        assert cg.compare(truth, links.cut(threshold), measures="ari").clusters == clusters


def test_of_equal_scores_the_best_has_the_fewest_clusters():
    links = cg.Links([0, 2, 1], [1, 3, 2], [3, 2, 1])
    curve = cg.curve(list("aabb"), links, measures=["homogeneity", "vi", "pair_recall", "entropy"])
    assert [curve.best(name).clusters for name in ("homogeneity", "vi", "pair_recall")] == [2, 2, 1]
    with pytest.raises(cg.InputError, match="no cut is best"):
        curve.best("entropy")
    with pytest.raises(cg.InputError, match="lacks ari"):
        curve.best("ari")


def test_other_measures_are_scored_at_a_stated_number_of_cuts_and_at_the_best(matcher):
    truth, pairs = matcher
    links, names = links_of(pairs), ["pair_f1", "ami"]
    curve = cg.curve(truth, links, measures=names, cuts=5)
    points, best = len(curve.clusters), curve.best("pair_f1")
    assert np.count_nonzero(~np.isnan(curve["ami"])) == 6
    assert best.scores["ami"] == pytest.approx(cg.ami(truth, links.cut(best.threshold)))
    assert f"Only 6 of the {points} cuts" in curve.notes[0]
    assert f"cuts={points}" in curve.notes[0]
    assert not np.isnan(cg.curve(truth, links, measures="purity", cuts=points)["purity"]).any()


def test_a_link_is_charged_with_the_false_pairs_that_it_joins(path, matcher):
    truth, pairs = matcher
    pairs = pairs[pairs.left.str[1:].astype(int).lt(60) & pairs.right.str[1:].astype(int).lt(120)]
    clusters, expected = {row: {row} for row in truth}, []
    for left, right, score in pairs.sort_values("s", ascending=False).itertuples(index=False):
        if (a := clusters[left]) is not (b := clusters[right]):
            false = sum(truth[i] != truth[j] for i in a for j in b)
            expected += [(left, right, score, *sorted([len(a), len(b)]), false)] * bool(false)
            clusters |= dict.fromkeys(a | b, a | b)
    expected.sort(key=lambda link: -link[-1])
    curve = cg.curve(truth, links_of(pairs))
    assert len(expected) > 3
    assert list(curve.harmful_links()) == expected
    assert list(curve.harmful_links(0.1)) == [link for link in expected if link[2] >= 0.1]


def test_the_order_of_tied_links_changes_nothing(matcher):
    truth, pairs = matcher
    pairs = pairs.round(1).drop_duplicates(["left", "right"]).query("left < right")
    first, second = (cg.curve(truth, links_of(each)) for each in (pairs, pairs[::-1]))
    assert first.to_dict() == second.to_dict()


def test_a_long_curve_keeps_its_digits_near_one_giant_cluster():
    n = 70_000
    truth = np.arange(n) >= n - 2
    links = cg.Links(np.arange(n - 1), np.arange(1, n), -np.arange(n - 1))
    curve = cg.curve(truth, links, measures=ONE_PASS)
    for point in (0, 40_000, n - 5, n - 4, n - 3, n - 2):
        labels = np.maximum(np.arange(n), point + 1)
        assert_point(curve, point, cg.compare(truth, labels, measures=ONE_PASS))


def test_links_that_join_nothing_give_a_curve_without_points():
    curve = cg.curve([0, 0, 1], cg.Links([1], [1], [0.5]), measures="all")
    assert len(curve.thresholds) == 0
    assert "no points" in repr(curve)
    assert "no points" in report.to_html(curve)
    with pytest.raises(cg.UndefinedMeasureError, match="No cut"):
        curve.best("ari")


WRONG_LINKS = cg.Links([0, 2, 1], [1, 3, 2], [0.9, 0.8, 0.3])


def words_of(curve):
    return " ".join(repr(curve).split())


def test_the_cut_that_links_nothing_comes_first_where_it_beats_all_others():
    curve = cg.curve(list("abcdd"), WRONG_LINKS, measures=["bcubed_f1", "pair_precision", "ami"])
    assert curve.thresholds.tolist() == [np.inf, 0.9, 0.8, 0.3]
    best = curve.best()  # precision is 1, and recall is 4/5
    assert (best.clusters, best.scores["bcubed_f1"]) == (5, pytest.approx(8 / 9))
    assert list(WRONG_LINKS.cut(best.threshold).values()) == [0, 1, 2, 3]
    assert words_of(curve).startswith("It is best to link nothing.")
    assert not curve.harmful_links(best.threshold)
    assert json.loads(json.dumps(curve.to_dict(), allow_nan=False))["thresholds"][0] is None
    assert report.to_csv(curve).splitlines()[1].startswith("inf,5,")
    assert "By bcubed_f1, it is best to link" in words_of(cg.curve(list("abcdd"), WRONG_LINKS))


def test_a_tie_or_a_measure_that_singletons_inflate_does_not_add_that_cut():
    names = ["pair_f1", "purity", "bcubed_precision", "nmi"]
    assert cg.curve(list("abcdd"), WRONG_LINKS, measures=names).thresholds[0] == 0.9


def test_a_tree_is_left_unmerged_if_that_equals_the_reference():
    X = np.array([[0.0], [0], [5], [7]])
    curve = cg.curve(list("abcd"), tree := cg.Tree(linkage(X)), measures=["nmi", "pair_recall"])
    assert tree.cut(height=curve.best().threshold).tolist() == [0, 1, 2, 3]
    assert words_of(curve).startswith("It is best to merge nothing.")
    assert "Cuts (4 of 4)" in words_of(curve)
    assert cg.curve(list("abcd"), cg.Tree(AgglomerativeClustering().fit(X))).best().clusters == 4


def test_a_sample_of_lone_rows_is_best_left_unlinked():
    best = cg.curve({0: "a", 2: "b"}, WRONG_LINKS, truth_sample="uniform").best("bcubed_f1")
    assert (best.threshold, best.scores["bcubed_f1"]) == (np.inf, 1)


def test_no_threshold_undoes_a_link_with_an_infinite_score():
    curve = cg.curve(list("abc"), cg.Links([0, 1], [1, 2], [np.inf, 1]))
    assert curve.clusters.tolist() == [2, 1]


def test_a_model_without_heights_is_cut_by_clusters():
    X, truth = np.array([[0.0], [1], [5], [7], [20]]), [0, 0, 1, 1, None]
    tree = cg.Tree(AgglomerativeClustering().fit(X))
    curve = cg.curve(truth, tree, missing="drop")
    assert (curve.clusters.tolist(), curve.best("ari").clusters) == ([3, 2, 1], 2)
    assert "3 clusters of the whole tree" in " ".join(repr(curve).split())
    assert cg.ari(truth, tree.cut(3), missing="drop") == 1


def test_a_curve_is_plain_data_and_read_only(matcher):
    curve = cg.curve(matcher[0], links_of(matcher[1]), confidence=0.9)
    data = json.loads(json.dumps(curve.to_dict(), allow_nan=False))
    assert data["best"]["ari"]["threshold"] == curve.best("ari").threshold
    assert data["best"]["ari"]["intervals"]["ari"]["confidence"] == 0.9
    assert curve.to_frame(backend="polars").columns == ["threshold", "clusters", *curve]
    assert curve.to_frame()["ari"].tolist() == data["scores"]["ari"]
    assert pickle.loads(pickle.dumps(curve)).to_dict() == curve.to_dict()
    with pytest.raises(ValueError, match="read-only"):
        curve["ari"][0] = 1


@pytest.mark.parametrize(
    ("pred", "options", "words"),
    [
        ([0, 0, 1], {}, "use compare"),
        (cg.Links([0], [1]), {}, "no scores"),
        (cg.Links([0], [1], [1]), {"measures": "silhouette"}, "needs the points"),
        (cg.Links([0], [1], [1]), {"measures": "dendrogram_purity"}, "each cut as plain labels"),
        (cg.Links([0], [1], [1]), {"cuts": 0}, "cuts must be"),
        (cg.Links([0], [7], [1]), {}, "row numbers"),
        (cg.Tree([[0, 1, 1, 2]]), {}, "3 rows but pred has 2"),
    ],
)
def test_what_has_no_curve_is_refused(pred, options, words):
    with pytest.raises(cg.InputError, match=words):
        cg.curve([0, 0, 1], pred, **options)


def test_a_reference_in_dask_is_refused():
    truth = pytest.importorskip("dask.array").zeros(3)
    with pytest.raises(cg.InputError) as error:
        cg.curve(truth, cg.Links([0], [1], [1]))
    assert error.value.code == "needs_memory"


def test_intervals_allow_for_the_unlabelled_rows_that_no_link_shows():
    """Each entity has three linked rows and one that nothing matched, so recall is 1/2."""
    firsts = np.arange(0, 8000, 4)
    links = cg.Links(np.tile(firsts, 2), np.append(firsts + 1, firsts + 2), np.ones(4000))
    sample = {row: row // 4 for row in range(400)}
    for scheme in ("uniform", "by_size"):
        low, high, _ = cg.curve(sample, links, truth_sample=scheme).best().intervals["pair_recall"]
        assert 0.45 < low <= 0.5 <= high < 0.55
        cuts = {"all": links.cut(1), "none": links.cut(2)}
        ranking = cg.rank(cuts, truth=sample, truth_sample=scheme, confidence=0.95)
        assert ranking["all"].intervals["pair_recall"][:2] == pytest.approx((low, high))
