"""Every external measure agrees with an independent implementation."""

import math

import bcubed
import igraph
import numpy as np
import pytest
from clusim import clusimelement, sim
from clusim.clustering import Clustering
from genieclust import compare_partitions as genie
from scipy import stats
from scipy.optimize import linear_sum_assignment
from sklearn import metrics
from sklearn.metrics.cluster import contingency_matrix, expected_mutual_information

import clustergauge as cg


def clusim(function, **options):
    def score(*labelings):
        return function(
            *(Clustering().from_membership_list(x.tolist()) for x in labelings), **options
        )

    return score


def from_bcubed(function):
    return lambda truth, pred: function(*({i: {x} for i, x in enumerate(y)} for y in (pred, truth)))


def from_igraph(method):
    return lambda truth, pred: igraph.compare_communities(truth.tolist(), pred.tolist(), method)


def over_pairs(function):
    """Treats "are these two rows together?" as a question for a classifier."""

    def score(*labelings):
        first, second = np.triu_indices(len(labelings[0]), 1)
        return function(*(labels[first] == labels[second] for labels in labelings))

    return score


def swapped(function):
    return lambda truth, pred: function(pred, truth)


def hungarian_accuracy(truth, pred):
    table = contingency_matrix(truth, pred)
    return table[linear_sum_assignment(table, maximize=True)].sum() / len(truth)


def majority_vote(truth, pred):
    votes = {v: stats.mode(truth[pred == v]).mode for v in set(pred)}
    return metrics.accuracy_score(truth, [votes[v] for v in pred])


def best_f1_of_classes(truth, pred):
    best = [
        max(metrics.f1_score(truth == u, pred == v) for v in set(pred)) for u in np.unique(truth)
    ]
    return np.average(best, weights=np.unique(truth, return_counts=True)[1])


def recall_beyond_chance(together_in_truth, together_in_pred):
    chance = together_in_pred.mean()
    return (metrics.recall_score(together_in_truth, together_in_pred) - chance) / (1 - chance)


def joint_entropy(truth, pred):
    return stats.entropy(contingency_matrix(truth, pred).ravel())


precision, recall = from_bcubed(bcubed.precision), from_bcubed(bcubed.recall)
PEERS = {
    "rand": metrics.rand_score,
    "ari": metrics.adjusted_rand_score,
    "pair_precision": over_pairs(metrics.precision_score),
    "pair_recall": over_pairs(metrics.recall_score),
    "fmi": metrics.fowlkes_mallows_score,
    "pair_f1": clusim(sim.fmeasure),
    "pair_jaccard": clusim(sim.jaccard_index),
    "pair_correlation": over_pairs(metrics.matthews_corrcoef),
    "adjusted_fmi": genie.adjusted_fm_score,
    "adjusted_wallace": over_pairs(recall_beyond_chance),
    "entropy": lambda truth, _: stats.entropy(np.bincount(truth)),
    "conditional_entropy": lambda t, p: joint_entropy(t, p) - stats.entropy(np.bincount(p)),
    "mi": metrics.mutual_info_score,
    "expected_mi": lambda t, p: expected_mutual_information(contingency_matrix(t, p), len(t)),
    "nmi": metrics.normalized_mutual_info_score,
    "ami": metrics.adjusted_mutual_info_score,
    "homogeneity": metrics.homogeneity_score,
    "completeness": metrics.completeness_score,
    "v_measure": metrics.v_measure_score,
    "vi": from_igraph("vi"),
    "normalized_vi": lambda t, p: from_igraph("vi")(t, p) / joint_entropy(t, p),
    "accuracy": hungarian_accuracy,
    "normalized_accuracy": genie.normalized_clustering_accuracy,
    "pair_sets_index": genie.pair_sets_index,
    "purity": majority_vote,
    "inverse_purity": swapped(majority_vote),
    "f_measure": best_f1_of_classes,
    "split_join": from_igraph("split-join"),
    "bcubed_precision": precision,
    "bcubed_recall": recall,
    "bcubed_f1": lambda t, p: bcubed.fscore(precision(t, p), recall(t, p)),
    "element_centric": clusim(clusimelement.element_sim, alpha=0.9),
}


def labelings(classes, clusters, agreement):
    rng = np.random.default_rng(classes)
    truth = rng.choice(classes, 120, p=rng.dirichlet(np.full(classes, 6)))
    return truth, np.where(
        rng.random(120) < agreement, truth % clusters, rng.integers(clusters, size=120)
    )


# These families have the values of their peers in test_entities.py and test_reduced.py.
@pytest.mark.parametrize(
    "name",
    [m.name for m in cg.list_measures(kind="external") if m.family not in ("entities", "reduced")],
)
def test_each_measure_agrees_with_its_peer(name, path):
    square, oblong = [(4, 4, 0.7), (5, 5, 0.0)], [(3, 6, 0.6), (6, 3, 0.8)]
    for case in square if name == "normalized_accuracy" else square + oblong:  # the peer's limit
        truth, pred = labelings(*case)
        assert getattr(cg, name)(truth, pred) == pytest.approx(PEERS[name](truth, pred), abs=1e-10)


def test_clusims_purity_is_that_of_the_labeling_with_fewer_clusters():
    few, many = labelings(3, 6, 0.6)
    assert cg.inverse_purity(few, many) == pytest.approx(clusim(sim.purity_index)(few, many))
    assert cg.purity(many, few) == pytest.approx(clusim(sim.purity_index)(many, few))


@pytest.mark.parametrize("average", ["arithmetic", "geometric", "max", "min"])
def test_the_averages_agree_with_scikit_learn(average):
    labels = labelings(3, 6, 0.6)
    for name in ("nmi", "ami"):
        expected = PEERS[name](*labels, average_method=average)
        assert getattr(cg, name)(*labels, average=average) == pytest.approx(expected, abs=1e-10)


def test_beta_agrees_with_scikit_learn():
    labels = labelings(3, 6, 0.6)
    for beta in (0, 0.5, 3):
        expected = metrics.v_measure_score(*labels, beta=beta)
        assert cg.v_measure(*labels, beta=beta) == pytest.approx(expected, abs=1e-12)


def test_base_two_gives_bits():
    labels = labelings(3, 6, 0.6)
    for name in ("entropy", "conditional_entropy", "mi", "expected_mi", "vi"):
        assert getattr(cg, name)(*labels, base=2) == pytest.approx(
            PEERS[name](*labels) / math.log(2)
        )
