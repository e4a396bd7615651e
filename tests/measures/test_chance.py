import itertools
import math

import numpy as np
import pytest
from point_reference import centroid_measures, distance_measures
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score, mutual_info_score, rand_score

import clustergauge as cg
from clustergauge.measures import inference
from clustergauge.measures.points import kind
from clustergauge.measures.registry import find_measure

TRUTH, PRED = [0, 0, 0, 1, 1, 2], [0, 0, 1, 1, 1, 2]
POINTS = np.array([[0, 0], [1, 0.2], [3, 1.1], [3.5, 4], [5, 3], [0.3, 6]])
EVERY_SHUFFLE = sorted(set(itertools.permutations(PRED)))


@pytest.fixture
def few_shuffles(monkeypatch):
    monkeypatch.setattr(inference, "MOST_SHUFFLES", 199)


@pytest.mark.parametrize(
    ("score", "given", "closed"),
    [
        (
            cg.compare,
            TRUTH,
            {m.name for m in cg.list_measures() if m._traits.linear or not m.better},
        ),
        (cg.assess, POINTS, {"within_ss", "between_ss", "total_ss", "point_biserial"}),
    ],
)
def test_chance_levels_are_those_of_all_possible_shuffles(few_shuffles, score, given, closed):
    found = score(given, PRED, measures="all", baseline=True)
    every = [score(given, shuffle, measures="all") for shuffle in EVERY_SHUFFLE]
    for name in found:
        scores = np.array([each[name] for each in every])
        error = 0 if name in closed else 4 * scores.std() / math.sqrt(199)
        assert found.baselines[name] == pytest.approx(scores.mean(), abs=error + 1e-12), name
        if score is cg.compare and (better := find_measure(name).better):
            lead = (scores - found[name]) * (1 if better == "higher" else -1)
            p = np.mean(lead > -1e-12)
            error = 0.005 + 4 * math.sqrt(p * (1 - p) / 199)
            assert found.p_values[name] == pytest.approx(p, abs=error), name


@pytest.mark.parametrize(("label", "rule"), [(-1, {}), (None, {"missing": "penalize"})])
def test_penalized_rows_stay_out_of_each_shuffle_and_lower_its_score(label, rule):
    distances, coverage = cdist(POINTS, POINTS), 6 / 8

    def penalized(labels):
        scores = distance_measures(distances, labels) | centroid_measures(POINTS, labels)
        factors = {"higher": coverage, "lower": 1 / coverage, None: 1}
        return {name: float(x) * factors[find_measure(name).better] for name, x in scores.items()}

    every, given = [penalized(shuffle) for shuffle in EVERY_SHUFFLE], penalized(PRED)
    X, labels = np.vstack([[[40, 40]], POINTS, [[2, 2]]]), [label, *PRED, label]
    found = cg.assess(X, labels, measures=list(given), baseline=True, **rule)
    assert dict(found) == pytest.approx(given)
    for name in given:
        scores = np.array([each[name] for each in every])
        is_exact = name.endswith("_ss") or name == "point_biserial"
        error = 0 if is_exact else 4 * scores.std() / math.sqrt(199)
        assert found.baselines[name] == pytest.approx(scores.mean(), abs=error + 1e-12), name


def test_the_penalty_scales_a_chance_level():
    X, labels = np.vstack([POINTS, [[40, 40], [2, 2]]]), [*PRED, -1, -1]
    names = [*cg.assess(POINTS, PRED, measures="all"), "c_index"]
    found = cg.assess(X, labels, measures=names, baseline=True)
    clustered = cg.assess(POINTS, PRED, measures=names, baseline=True)
    for measure in map(find_measure, names):
        factor = {"higher": 6 / 8, "lower": 8 / 6, None: 1}[measure.better]
        expected = min(clustered.baselines[measure.name] * factor, measure.bounds[1])
        assert found.baselines[measure.name] == pytest.approx(expected), measure.name


@pytest.mark.parametrize("space", [POINTS, cg.Graph(cdist(POINTS, POINTS) < 3)])
def test_points_and_graphs_get_no_p_value_from_shuffles_and_are_pointed_to_distinct(space):
    found = cg.assess(space, PRED, baseline=True)
    assert list(found.baselines) == list(found)
    assert not found.p_values
    assert "p_values" not in found.to_dict()
    assert any("use distinct" in note for note in found.notes)
    assert "chance gives 0" not in " ".join(str(found).split())


def test_against_a_reference_withheld_rows_are_shuffled_as_singletons(few_shuffles):
    peers = {"rand": rand_score, "mi": mutual_info_score, "ari": adjusted_rand_score}
    found = cg.compare(TRUTH, [0, 0, -1, 1, 1, -1], measures=list(peers), baseline=True)
    shuffles = set(itertools.permutations([0, 0, 2, 1, 1, 3]))
    for name, peer in peers.items():
        expected = np.mean([peer(TRUTH, shuffle) for shuffle in shuffles])
        assert found.baselines[name] == pytest.approx(expected, abs=1e-12)


def test_one_cluster_and_singletons_score_as_those_labelings_do(few_shuffles, path):
    found = cg.compare(TRUTH, PRED, measures="all", baseline=True)
    for levels, pred in (found.one_cluster, [0] * 6), (found.singletons, range(6)):
        expected = dict(cg.compare(TRUTH, list(pred), measures="all"))
        assert dict(levels) == pytest.approx(expected, nan_ok=True)


def test_a_note_says_when_labels_that_know_nothing_get_most_of_a_score():
    truth, pred = np.arange(300) // 3, np.arange(300) // 2
    shuffled = cg.expected_mi(truth, pred) / ((math.log(100) + math.log(150)) / 2)
    singletons = 2 * math.log(100) / (math.log(100) + math.log(300))
    (note,) = cg.compare(truth, pred, baseline=True).notes
    assert f"shuffled labels score {shuffled:.3f} and all singletons {singletons:.3f}" in note
    assert not cg.compare(np.arange(300) % 5, np.arange(300) % 10, baseline=True).notes


def test_a_large_table_has_the_p_value_of_the_chi_squared_test():
    counts = np.array([[250_300, 249_700], [249_700, 250_300]]) * 10 - [
        [2000, -2000],
        [-2000, 2000],
    ]
    expected = stats.chi2_contingency(counts, correction=False).pvalue
    found = cg.compare(cg.Contingency(counts), measures=["rand", "ami"], baseline=True)
    assert 0.1 < expected < 0.9
    assert list(found.p_values.values()) == pytest.approx([expected] * 2, abs=0.05)


def test_clear_agreement_needs_no_shuffles_at_any_size():
    table = cg.Contingency(np.array([[9, 1], [2, 8]]) * 10**11)
    found = cg.compare(table, measures=["ari", "nmi", "bcubed_recall"], baseline=True)
    assert list(found.p_values.values()) == [0.001] * 3
    assert found.baselines["bcubed_recall"] == pytest.approx(0.55**2 + 0.45**2)


def test_a_chance_level_that_would_take_too_long_is_missing_and_says_so():
    found = cg.compare(cg.Contingency(np.full((2, 2), 10**11)), measures="purity", baseline=True)
    assert math.isnan(found.baselines["purity"])
    assert any("too long" in note for note in found.notes)


def test_a_p_value_from_few_shuffles_says_that_it_is_coarse(monkeypatch):
    monkeypatch.setattr(inference, "USUAL_WORK", 1)
    labels = np.arange(40) % 4
    found = cg.compare(labels, labels, measures="f_measure", baseline=True)
    assert found.p_values["f_measure"] == 1 / 20
    assert any("None of 19 shuffles" in note for note in found.notes)


@pytest.mark.parametrize(
    ("score", "given", "names"),
    [(cg.compare, TRUTH, ["purity", "ari"]), (cg.assess, POINTS, ["silhouette", "within_ss"])],
)
class TestBothKinds:
    def test_whole_weights_equal_repeated_rows(self, few_shuffles, score, given, names):
        weights = [2, 1, 3, 1, 0, 2]
        found = score(given, PRED, measures=names, baseline=True, weights=weights)
        rows = (np.repeat(each, weights, axis=0) for each in (given, PRED))
        repeated = score(*rows, measures=names, baseline=True)
        assert found.baselines == pytest.approx(repeated.baselines)
        assert found.p_values == repeated.p_values

    def test_fractional_weights_cannot_be_shuffled(self, score, given, names):
        found = score(given, PRED, measures=names, baseline=True, weights=[0.7] * 6)
        assert all(map(math.isnan, [*found.baselines.values(), *found.p_values.values()]))
        assert any("cannot be shuffled" in note for note in found.notes)

    def test_the_seed_alone_decides_a_chance_level(self, few_shuffles, score, given, names):
        def baseline(measures, seed):
            found = score(given, PRED, measures=measures, baseline=True, seed=seed)
            return found.baselines[names[0]]

        assert baseline(names, 1) == baseline(names[:1], 1) != baseline(names, 2)


def test_silhouettes_of_sampled_rows_give_the_same_chance_level(monkeypatch):
    X = np.random.default_rng(0).normal(size=(120, 2))
    labels, names = np.digitize(X[:, 0], [-1.5, 1]), ["silhouette", "macro_silhouette"]
    exact = cg.assess(X, labels, measures=names, baseline=True)
    monkeypatch.setattr(kind, "SILHOUETTE_ROWS", 50)
    sampled = cg.assess(X, labels, measures=names, baseline=True)
    assert sampled.baselines == pytest.approx(exact.baselines, abs=0.005)
