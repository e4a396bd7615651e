import math

import numpy as np
import pytest
from scipy import stats

import clustergauge as cg
from clustergauge.measures.labels.uncertainty import table_influence
from clustergauge.measures.registry import find_measure

OF_CELLS = (
    "normalized_accuracy",
    "pair_sets_index",
    "f_measure",
    "split_join",
    "element_centric",
    "cluster_precision",
    "cluster_recall",
    "cluster_f1",
    "reduced_mi",
)
NAMES = [m.name for m in cg.list_measures(kind="external") if m.name not in OF_CELLS]
OPTIONS = [
    {},
    {"average": "geometric", "beta": 2.0, "base": 2.0},
    {"average": "max"},
    {"average": "min"},
]
COUNTS = np.array([[900, 60, 200, 30], [80, 500, 40, 150], [20, 70, 300, 100]])


def noisy_labels(rng, rows, clusters, agreement):
    truth, other = rng.integers(clusters, size=(2, rows))
    return truth, np.where(rng.random(rows) < agreement, truth, other)


def intervals(*labelings, confidence=0.95, **options):
    return cg.compare(*labelings, measures=NAMES, confidence=confidence, **options).intervals


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("name", NAMES)
def test_a_cells_influence_is_what_deleting_one_of_its_rows_does(name, options):
    options = {key: value for key, value in options.items() if key in find_measure(name).options}
    counts = COUNTS // 10 if name == "expected_mi" else COUNTS
    counts = np.kron(np.eye(20, dtype=int), counts) if name == "expected_mi" else counts
    cells, table = np.argwhere(counts), cg.Contingency(counts)
    without = []
    for cell in cells[:12]:
        fewer = counts.copy()
        fewer[tuple(cell)] -= 1
        without.append(getattr(cg, name)(cg.Contingency(fewer), **options))
    expected = np.mean(without) - np.array(without)
    found = table_influence(find_measure(name), table, options).values[:12]
    assert found - found.mean() == pytest.approx(expected, abs=0.03 * np.abs(expected).max())


@pytest.mark.parametrize("wrong", [0, 3, 40])
def test_the_interval_of_accuracy_is_within_half_a_row_of_wilsons(wrong):
    table = cg.Contingency([[100, wrong], [0, 100 - wrong]])
    low, high, _ = cg.compare(table, measures="accuracy", confidence=0.9).intervals["accuracy"]
    wilson = stats.binomtest(200 - wrong, 200).proportion_ci(0.9, method="wilson")
    assert (low, high) == pytest.approx(tuple(wilson), abs=0.5 / 200)


@pytest.mark.parametrize(
    ("rows", "clusters", "agreement"),
    [(300, 30, 0.0), (200, 3, 0.0), (200, 4, 0.98), (300, 8, 0.6)],
)
def test_intervals_hold_the_mean_score_about_as_often_as_promised(rows, clusters, agreement):
    rng, names = np.random.default_rng(0), ["ari", "nmi", "bcubed_f1"]
    found = [
        cg.compare(*noisy_labels(rng, rows, clusters, agreement), measures=names, confidence=0.95)
        for _ in range(250)
    ]
    for name in names:
        mean = np.mean([scores[name] for scores in found])
        held = np.mean([s.intervals[name].low <= mean <= s.intervals[name].high for s in found])
        assert 0.92 <= held <= (0.985 if agreement == 0.6 else 1), name


def test_whole_weights_give_the_intervals_of_repeated_rows(path):
    rng = np.random.default_rng(1)
    truth, pred = noisy_labels(rng, 80, 5, 0.7)
    weights = rng.integers(4, size=80)
    repeated = intervals(truth.repeat(weights), pred.repeat(weights))
    for name, found in intervals(truth, pred, weights=weights).items():
        assert found == pytest.approx(repeated[name])


def test_intervals_ignore_how_clusters_are_named():
    truth, pred = noisy_labels(np.random.default_rng(2), 60, 15, 0.4)
    renamed = intervals(-truth, (7 * pred) % 15)
    for name, found in intervals(truth, pred).items():
        assert found == pytest.approx(renamed[name]), name


def test_more_confidence_gives_a_wider_interval():
    table = cg.Contingency(COUNTS)
    narrow, wide = (intervals(table, confidence=level) for level in (0.5, 0.99))
    for name in NAMES:
        assert wide[name].low < narrow[name].low < narrow[name].high < wide[name].high, name


@pytest.mark.parametrize("scale", [10**4, 10**12])
def test_width_falls_with_the_root_of_the_number_of_rows(scale):
    small, large = (intervals(cg.Contingency(COUNTS * times)) for times in (1, scale))
    for name in set(NAMES) - {"expected_mi"}:
        width = (large[name].high - large[name].low) * math.sqrt(scale)
        assert width == pytest.approx(small[name].high - small[name].low, rel=0.02), name


def test_perfect_agreement_on_few_rows_leaves_room_for_errors():
    truth = np.arange(60) % 3
    low, high, _ = intervals(truth, truth)["ari"]
    assert high == 1
    assert 0.7 < low < 0.9  # the rule of three allows 3 wrong rows, which score about 0.85


@pytest.mark.parametrize("options", OPTIONS)
def test_trivial_labelings_get_an_interval_round_the_score_or_a_reason(options):
    rows = np.arange(24)
    labelings = [rows, rows * 0, rows % 2, rows // 12, rows.clip(1), rows.clip(0, 1)]
    for truth in labelings:
        for pred in labelings:
            scores = cg.compare(truth, pred, measures=NAMES, confidence=0.95, **options)
            lacking = " ".join(note for note in scores.notes if note.startswith("No "))
            for name, score in scores.items():
                if name in scores.intervals:
                    bottom, top = find_measure(name).bounds
                    low, high, _ = scores.intervals[name]
                    assert max(bottom, -50) <= low <= score <= high <= min(top, 50), name
                else:
                    assert name in lacking


@pytest.mark.parametrize(
    ("rows", "options", "reason"),
    [
        (9, {"measures": "nmi"}, "under 10 rows"),
        (40, {"measures": "nmi", "weights": [0.3] * 40}, "Fractional weights"),
        (40, {"measures": "f_measure"}, "No sound way"),
    ],
)
def test_a_score_without_a_sound_interval_says_why(rows, options, reason):
    scores = cg.compare(np.arange(rows) % 2, np.arange(rows) % 3, confidence=0.95, **options)
    assert not scores.intervals
    assert any(reason in note for note in scores.notes)
