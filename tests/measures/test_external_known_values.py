"""Values from the literature, examples worked by hand, and the rules for edge cases."""

import math
from decimal import Decimal

import numpy as np
import pytest
from reference import external as reference

import clustergauge as cg

pytestmark = pytest.mark.usefixtures("path")

# Source: (table, the values as printed). Those from books and papers are as the tests of
# Clustering.jl and Clueminer, and course notes, quote them.
PUBLISHED = {
    "Manning, Raghavan and Schütze (2008), figure 16.4": (
        [[5, 1, 2], [1, 4, 0], [0, 1, 3]],
        "purity=0.71 nmi=0.36 mi=0.39 rand=0.68 pair_precision=0.5 pair_recall=0.455 pair_f1=0.48",
    ),
    "Yeung and Ruzzo, Details of the adjusted Rand index": (
        [[1, 1, 0], [1, 2, 1], [0, 0, 4]],
        "ari=0.3126",
    ),
    "Rosenberg and Hirschberg (2007), A": ([[3, 1, 1], [1, 1, 3], [1, 3, 1]], "v_measure=0.14"),
    "Rosenberg and Hirschberg (2007), B": ([[3, 2, 0], [2, 0, 3], [0, 3, 2]], "v_measure=0.39"),
    "Rosenberg and Hirschberg (2007), C": (
        [[3, 2, 0, 1, 1, 0], [2, 0, 3, 1, 0, 1], [0, 3, 2, 0, 1, 1]],
        "v_measure=0.30",
    ),
    "Rosenberg and Hirschberg (2007), D": (
        [[3, 2, 0, 1, 0, 0, 1, 0, 0], [2, 0, 3, 0, 1, 0, 0, 1, 0], [0, 3, 2, 0, 0, 1, 0, 0, 1]],
        "v_measure=0.41",
    ),
    "genieclust's manual, compare_partitions": (
        [[1, 10], [8, 2]],
        "ari=0.49 rand=0.74 fmi=0.73 mi=0.29 nmi=0.41 ami=0.39 normalized_accuracy=0.71",
    ),
    "The CoNLL coreference scorer, case A10": (
        [[1, 0, 0, 0, 0, 0], [0, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1]],
        "bcubed_precision=1.000000 bcubed_recall=0.500000 bcubed_f1=0.666667",
    ),
    "The CoNLL coreference scorer, case A11": (
        [[1], [2], [3]],
        "bcubed_precision=0.388889 bcubed_recall=1.000000 bcubed_f1=0.560000",
    ),
    "The CoNLL coreference scorer, case D1": (
        [[5, 0], [0, 2], [0, 5]],
        "bcubed_precision=0.761905 bcubed_recall=1.000000 bcubed_f1=0.864865",
    ),
    "The CoNLL coreference scorer, case E1": (
        [[5, 0], [0, 2], [5, 0]],
        "bcubed_precision=0.583333 bcubed_recall=1.000000 bcubed_f1=0.736842",
    ),
    "scikit-learn's manual, homogeneity_completeness_v_measure": (
        [[2, 0, 0], [0, 1, 1], [0, 0, 2]],
        "homogeneity=0.71 v_measure=0.74",
    ),
    "scikit-learn's manual, rand_score": ([[2, 0], [0, 1], [0, 1]], "rand=0.83 ari=0.57"),
    "scikit-learn's manual, adjusted_rand_score": ([[1, 1], [1, 1]], "ari=-0.5"),
    "scikit-learn's manual, mutual_info_score": ([[2, 1], [1, 2]], "mi=0.0566"),
    "The tests of Clustering.jl, varinfo": ([[1], [1], [1], [1], [1]], "vi=1.609438"),
}
AVERAGES = ("arithmetic", "geometric", "max", "min")
SIMILARITIES = [
    measure.name
    for measure in cg.list_measures(kind="external")
    if measure.bounds[1] == 1 and measure.better == "higher" and measure.name != "reduced_mi"
]


@pytest.mark.parametrize("source", PUBLISHED)
def test_published_values_reproduce_to_their_last_digit(source):
    table, printed = PUBLISHED[source]
    for name, digits in (item.split("=") for item in printed.split()):
        expected = pytest.approx(float(digits), abs=10 ** Decimal(digits).as_tuple().exponent / 2)
        assert getattr(cg, name)(cg.Contingency(table)) == expected
        assert getattr(cg, name)(*reference.labels_of(table)) == expected


def test_rand_counts_three_of_ten_pairs_in_dispute():
    assert cg.rand([1, 1, 2, 3, 3], [2, 2, 3, 1, 2]) == 0.7


def test_entropy_takes_one_labeling():
    assert cg.entropy([1, 1, 1]) == 0
    assert cg.entropy([1, 2, 3]) == pytest.approx(math.log(3))
    assert cg.entropy(iter([1, 2, 2])) == pytest.approx(math.log(3) - 2 / 3 * math.log(2))


def test_the_noise_options_apply_to_the_one_labeling_of_entropy():
    assert cg.entropy([0, 1, -1, -1], noise=-1, base=2) == pytest.approx(2)
    assert cg.entropy([0, 1, -1, -1], noise=-1, noise_as="drop", base=2) == pytest.approx(1)
    assert cg.entropy([0, 1, -1, -1], noise=-1, noise_as="cluster", base=2) == pytest.approx(1.5)
    assert cg.entropy([0, 1, -1, -1], noise=-1, noise_as="singletons", base=2) == pytest.approx(2)


def test_mi_of_a_small_table():
    assert cg.mi([1, 1, 2, 2], [1, 1, 1, 2]) == pytest.approx(0.215762, abs=5e-7)


@pytest.mark.parametrize("labels", [[7], [7] * 9, list(range(9)), [0, 0, 1, 2, 2, 2]])
def test_identical_partitions_score_exactly_one_even_if_trivial(labels):
    renamed = [f"c{-label}" for label in labels]
    for average in AVERAGES:
        assert set(
            cg.compare(labels, renamed, measures=SIMILARITIES, average=average).values()
        ) == {1}
    assert set(
        cg.compare(labels, renamed, measures=["vi", "normalized_vi", "split_join"]).values()
    ) == {0}


def test_one_cluster_has_no_information_at_any_size():
    names = ["nmi", "ami", "mi", "expected_mi", "v_measure", "homogeneity", "completeness"]
    for n in range(2, 260, 7):
        whole, split = [4] * n, [1] + [0] * (n - 1)
        assert list(cg.compare(whole, split, measures=names).values()) == [0, 0, 0, 0, 0, 1, 0]
        assert list(cg.compare(split, whole, measures=names).values()) == [0, 0, 0, 0, 0, 0, 1]


def test_an_undefined_measure_raises_but_compare_goes_on():
    truth, pred = [0, 0, 1, 1], [0, 1, 2, 3]
    with pytest.raises(cg.UndefinedMeasureError, match="joins no rows"):
        cg.pair_precision(truth, pred)
    with pytest.raises(cg.UndefinedMeasureError, match="all singletons"):
        cg.ami(truth, pred, average="min")
    scores = cg.compare(truth, pred, measures=["pair_precision", "fmi", "ami"])
    assert scores.to_dict()["scores"] == {"pair_precision": None, "fmi": 0, "ami": 0}


def test_independent_labelings_share_exactly_nothing():
    for scale in (1, 10**9):
        table = cg.Contingency(np.outer([3, 5, 11], [2, 7]) * scale)
        assert set(cg.compare(table, measures=["mi", "nmi", "v_measure"]).values()) == {0}


def test_a_refinement_is_exactly_homogeneous():
    for n in range(8, 40):
        coarse, fine = np.arange(n) % 3, np.arange(n) % 6
        assert cg.homogeneity(coarse, fine) == cg.completeness(fine, coarse) == 1
        assert cg.nmi(coarse, fine, average="min") == cg.ami(coarse, fine, average="min") == 1


def test_ami_keeps_its_digits_near_all_singletons():
    truth, pred = list(range(3000)), list(range(3000))
    truth[1], pred[3] = 0, 2
    assert cg.ami(truth, pred) == pytest.approx(-1 / (math.comb(3000, 2) - 1), abs=1e-15)
    truth[3] = truth[5] = pred[5] = 2
    for average in AVERAGES:
        expected = float(reference.ami(truth, pred, average))
        assert cg.ami(truth, pred, average=average) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("name", ["mi", "expected_mi", "nmi", "ami", "vi", "homogeneity"])
def test_information_keeps_its_digits_beside_a_giant_cluster(name):
    table = [[1500, 2, 1], [1, 1, 0]]
    expected = float(getattr(reference, name)(*reference.labels_of(table)))
    assert getattr(cg, name)(cg.Contingency(table)) == pytest.approx(expected, rel=1e-10, abs=0)


def test_ami_does_not_drift_over_many_clusters():
    truth, pred = (np.arange(30_000) % 500).tolist(), (np.arange(30_000) // 75).tolist()
    assert cg.ami(truth, pred) == pytest.approx(float(reference.ami(truth, pred)), abs=1e-12)


@pytest.mark.parametrize("scale", [10**3, 10**8, 10**16])
def test_pair_counts_never_overflow(scale):
    counts = np.array([[81, 9], [14, 56]]) * scale
    both, truth, pred, total = (
        sum(math.comb(int(size), 2) for size in np.ravel(sizes))
        for sizes in (counts, counts.sum(axis=1), counts.sum(axis=0), counts.sum())
    )
    table = cg.Contingency(counts)
    assert table.pairs == (both, pred - both, truth - both, total - truth - pred + both)
    expected = 2 * (both * total - truth * pred) / ((truth + pred) * total - 2 * truth * pred)
    assert cg.ari(table) == expected


@pytest.mark.parametrize("scale", [10**8, 10**16, 1 / 7, 1e-200, 1e200])
def test_mi_depends_only_on_the_shares_in_a_table(scale):
    counts = np.array([[41, 9, 0], [6, 30, 14]])
    expected = float(reference.mi(*reference.labels_of(counts)))
    assert cg.mi(cg.Contingency(counts * scale)) == pytest.approx(expected, rel=1e-12)


def test_expected_mi_of_a_huge_table_is_its_chi_squared_limit():
    table = cg.Contingency(np.array([[41, 9, 0], [6, 30, 14]]) * 10**15)
    degrees_of_freedom = 2
    assert cg.expected_mi(table) == pytest.approx(degrees_of_freedom / 2e17, rel=1e-9, abs=0)
    assert cg.ami(table) == pytest.approx(cg.nmi(table), rel=1e-12)


@pytest.mark.parametrize(
    ("function", "options"),
    [(cg.nmi, {"average": "mean"}), (cg.mi, {"base": 1}), (cg.v_measure, {"beta": -1})],
)
def test_a_bad_option_is_named(function, options):
    with pytest.raises(cg.InputError, match=next(iter(options))):
        function([0, 1], [0, 1], **options)
