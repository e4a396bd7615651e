"""Noise is inferred from all the labels together, wherever they lie and however they are cut."""

from collections import Counter

import dask
import numpy as np
import point_reference as reference
import pytest
from elsewhere import in_dask, on_device
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

import clustergauge as cg
from clustergauge.kernels import sizes

BLOCK, BLANK = 4, np.nan
# One block holds just -1 and 1, one only noise, one only blanks, and one no noise.
LABELS = np.ravel([[-1, 1, 1, -1], [-1, -2, -1, -1], [BLANK] * 4, [0, 0, 2, 2], [0, BLANK, -1, 1]])
TRUTH = np.ravel([[0, 1, 1, 1], [0, 0, 2, 2], [0, 1, 2, 2], [0, 0, 2, 1], [0, 0, 1, 1]])
X = np.random.default_rng(0).normal(size=(20, 2)) + 2 * TRUTH[:, None]
COPIES = np.ravel([[2, 1, 3, 0], [1, 2, 0, 3], [0, 1, 2, 1], [1, 3, 1, 0], [2, 1, 1, 1]])
WEIGHTS = {
    "none": None,
    "whole": COPIES,
    "a block of zeros": np.where(np.arange(20) // BLOCK == 1, 0, COPIES),
    "fractional": COPIES / 4,
    "fractional in one block": np.where(np.arange(20) // BLOCK == 3, COPIES / 4, COPIES),
}
NOISE_AS, MISSING = (
    ["penalize", "singletons", "drop", "cluster"],
    ["penalize", "singletons", "drop"],
)
POWERS = {"silhouette": 1, "dunn": 1, "within_ss": -1, "total_ss": 0}  # of the coverage


def in_blocks(values):
    return in_dask(values, range(BLOCK, len(values), BLOCK))


anywhere = pytest.mark.parametrize("put", [in_blocks, on_device])
any_weights = pytest.mark.parametrize("weights", WEIGHTS.values(), ids=WEIGHTS)
any_rules = pytest.mark.parametrize(
    ("noise_as", "missing"), [(each, other) for each in NOISE_AS for other in MISSING]
)


@pytest.fixture(autouse=True, scope="module")
def small_blocks():
    with pytest.MonkeyPatch.context() as patch, dask.config.set(scheduler="synchronous"):
        patch.setattr(sizes, "DEVICE_ROWS", BLOCK)
        patch.setattr(sizes, "DEVICE_ENTRIES", 40)
        yield


def fates(noise_as, missing):
    """Each row's rule, which is "cluster" if it is in one."""
    return np.where(np.isnan(LABELS), missing, np.where(LABELS < 0, noise_as, "cluster"))


def spelled_out(weights, kept, alone):
    """Rows and labels without weights, and the weight that each of them stands for.

    Each copy of a lone row is a cluster. A fraction of a row is one cluster, however heavy.
    """
    unit = 1 if (weights % 1 == 0).all() else 1 / 4
    rows = np.repeat(np.arange(20), (weights * kept / unit).astype(int))
    own = 100 + (np.arange(len(rows)) if unit == 1 else rows)
    return rows, np.where(alone[rows], own, LABELS[rows]), unit


def assert_account(scores, weights, fate):
    counted = weights > 0
    ways = np.where(np.isnan(LABELS), "missing", "noise")
    left_out = Counter([*ways[counted & (fate == "drop")], *["zero_weight"] * sum(~counted)])
    assert (scores.n, scores.left_out) == (sum(counted & (fate != "drop")), left_out)
    assert scores.withheld == Counter(ways[counted & (fate != "cluster")])
    assert scores.coverage == pytest.approx(np.average(fate == "cluster", weights=weights))
    assert scores.clusters == len(set(LABELS[counted & (fate == "cluster")]))


@anywhere
@any_weights
@any_rules
def test_labels_follow_each_rule(put, weights, noise_as, missing):
    given = {"noise_as": noise_as, "missing": missing}
    given |= {} if weights is None else {"weights": put(weights)}
    weights, fate = np.ones(20) if weights is None else weights, fates(noise_as, missing)
    rows, labels, unit = spelled_out(weights, fate != "drop", fate != "cluster")
    expected = {"nmi": normalized_mutual_info_score(TRUTH[rows], labels)}
    expected |= {"ari": adjusted_rand_score(TRUTH[rows], labels)} if unit == 1 else {}
    scores = cg.compare(put(TRUTH), put(LABELS), measures=list(expected), **given)
    assert dict(scores) == pytest.approx(expected)
    assert_account(scores, weights, fate)


@anywhere
@any_weights
@any_rules
def test_points_follow_each_rule(put, weights, noise_as, missing):
    given = {"noise_as": noise_as, "missing": missing}
    given |= {} if weights is None else {"weights": put(weights)}
    weights, fate = np.ones(20) if weights is None else weights, fates(noise_as, missing)
    measured = np.isin(fate, ["cluster", "singletons"])
    rows, labels, unit = spelled_out(weights, measured, fate == "singletons")
    plain = reference.distance_measures(cdist(X[rows], X[rows]), labels)
    points, share = X[rows], weights[measured].sum() / weights[fate != "drop"].sum()
    centres = np.array([points[labels == label].mean(axis=0) for label in labels])
    plain["within_ss"] = unit * np.sum((points - centres) ** 2)
    plain["total_ss"] = unit * np.sum((points - points.mean(axis=0)) ** 2)
    names = [name for name in POWERS if unit == 1 or name != "silhouette"]
    scores = cg.assess(put(X), put(LABELS), measures=names, **given)
    assert dict(scores) == pytest.approx({n: plain[n] * share ** POWERS[n] for n in names})
    assert_account(scores, weights, fate)


@anywhere
@pytest.mark.parametrize("dtype", [int, float])
@pytest.mark.parametrize(
    ("blocks", "is_noise"),
    [
        ([[-1, 1, 1, -1], [1, 1, -1, -1], [1, 0, 0, 1]], True),
        ([[-1, 1, 1, -1], [1, 1, -2, 1], [1, 1, 1, 1]], True),
        ([[-1, -1, -1, -1], [0, 0, 1, 1], [-3, -3, -3, -3]], True),
        ([[-1, -1, -1, -1], [1, 1, 1, 1], [-1, 1, 1, -1]], False),
        ([[-1, 0, 0, -1], [1, 1, 0, -1], [1, 1, -4, -4]], False),
    ],
    ids=["a late 0", "a -2", "blocks of noise", "signs", "a late -4"],
)
def test_no_block_decides_alone_whether_minus_one_is_noise(put, dtype, blocks, is_noise):
    labels, truth, points = np.ravel(blocks).astype(dtype), TRUTH[:12], X[:12]
    noise = (labels < 0) & is_noise
    scores = cg.compare(put(truth), put(labels), measures="ari")
    alone = np.where(noise, 100 + np.arange(12), labels)
    assert scores["ari"] == pytest.approx(adjusted_rand_score(truth, alone))
    assert scores.coverage == pytest.approx(1 - noise.mean())
    clusters = (points[labels == label] for label in set(labels[~noise]))
    squares = sum(np.sum((each - each.mean(axis=0)) ** 2) for each in clusters)
    scores = cg.assess(put(points), put(labels), measures="within_ss")
    assert scores["within_ss"] == pytest.approx(squares / (1 - noise.mean()))
    assert cg.ari(put(truth), put(labels)) == pytest.approx(adjusted_rand_score(truth, labels))


@anywhere
def test_a_minus_one_in_the_reference_is_a_doubt_though_its_block_holds_only_signs(put):
    truth, pred = np.array([-1, 1, 1, -1, 0, 0, 1, 0]), np.array([0, 1, 1, 0, 0, 0, 1, -1])
    with pytest.raises(cg.InputError) as refusal:
        cg.compare(put(truth), put(pred))
    assert refusal.value.code == "reference_noise"
    alone = [np.where(each < 0, 100 + np.arange(8), each) for each in (truth, pred)]
    for rule, sides in [
        ({"noise": -1}, alone),
        ({"truth_noise": -1}, (truth[truth >= 0], alone[1][truth >= 0])),
        ({"noise_as": "cluster"}, (truth, pred)),
    ]:
        scores = cg.compare(put(truth), put(pred), **rule)
        assert scores["ari"] == pytest.approx(adjusted_rand_score(*sides))


@anywhere
def test_labels_that_are_all_noise_are_singletons_and_have_no_score_against_points(put):
    noise = np.full(20, -1)
    scores = cg.compare(put(TRUTH), put(noise), measures="nmi")
    assert scores["nmi"] == pytest.approx(normalized_mutual_info_score(TRUTH, range(20)))
    assert (scores.n, scores.clusters, scores.coverage) == (20, 0, 0)
    scores = cg.assess(put(X), put(noise), measures="silhouette")
    assert (list(scores.undefined), scores.coverage) == (["silhouette"], 0)
    with pytest.raises(cg.UndefinedMeasureError) as refusal:
        cg.silhouette(put(X), put(noise), noise=-1)
    assert refusal.value.code == "nothing_clustered"
