"""Internal measures agree with independent implementations, under every metric."""

import genieclust
import numpy as np
import pytest
from scipy import sparse, stats
from scipy.spatial.distance import pdist, squareform
from sklearn import datasets, metrics

import clustergauge as cg
from clustergauge.inputs.metric import METRICS

pytestmark = pytest.mark.usefixtures("path")

IRIS, SPECIES = datasets.load_iris(return_X_y=True)
LABELS = np.arange(90) % 4
POINTS = np.random.default_rng(0).normal(size=(90, 6)) + LABELS[:, None] / 3


def test_iris_scores_as_in_scikit_learn_genieclust_and_scipy():
    indexes = genieclust.cluster_validity
    apart = pdist(SPECIES[:, None]) > 0
    expected = {
        "silhouette": metrics.silhouette_score(IRIS, SPECIES),
        "calinski_harabasz": metrics.calinski_harabasz_score(IRIS, SPECIES),
        "davies_bouldin": metrics.davies_bouldin_score(IRIS, SPECIES),
        "macro_silhouette": indexes.silhouette_w_index(IRIS, SPECIES),
        "dunn": indexes.generalised_dunn_index(IRIS, SPECIES, 1, 1),
        "within_ss": -indexes.negated_wcss_index(IRIS, SPECIES),
        "total_ss": IRIS.var(axis=0).sum() * len(IRIS),
        "between_ss": IRIS.var(axis=0).sum() * len(IRIS)
        + indexes.negated_wcss_index(IRIS, SPECIES),
        "point_biserial": stats.pointbiserialr(apart, pdist(IRIS)).statistic,
    }
    assert dict(cg.assess(IRIS, SPECIES, measures=list(expected))) == pytest.approx(
        expected, rel=1e-7
    )


def test_iris_scores_as_in_clustercrit():
    # From intCriteria of clusterCrit 1.3.0, whose Ray_Turi is Xie and Beni's own formula.
    assert cg.pbm(IRIS, SPECIES) == pytest.approx(21.190613261847364)
    assert cg.xie_beni(IRIS, SPECIES) == pytest.approx(0.226702066730034)


def test_the_simplified_silhouette_is_scikit_learns_for_a_row_among_the_centroids():
    centroids = [IRIS[species == SPECIES].mean(axis=0) for species in range(3)]
    values = [
        metrics.silhouette_samples([row, *centroids], [species, 0, 1, 2])[0]
        for row, species in zip(IRIS, SPECIES, strict=True)
    ]
    assert cg.simplified_silhouette(IRIS, SPECIES) == pytest.approx(np.mean(values))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
@pytest.mark.parametrize("metric", sorted(set(METRICS) - {"precomputed", "wminkowski", "gower"}))
def test_every_metric_agrees_with_scikit_learn(metric):
    X = (
        POINTS[:, :2] / 4
        if metric == "haversine"
        else np.column_stack([POINTS.clip(0), np.arange(90) % 2 + 1])
    )
    expected = metrics.silhouette_samples(X, LABELS, metric=metric)
    assert cg.silhouettes(X, LABELS, metric=metric).values == pytest.approx(expected, abs=1e-9)
    found = cg.silhouettes(sparse.csr_array(X), LABELS, metric=metric)
    assert found.values == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("metric", "options"),
    [
        ("minkowski", {"p": 3}),
        ("minkowski", {"p": 2, "w": np.arange(1, 7)}),
        ("seuclidean", {"V": np.arange(1.0, 7)}),
        ("mahalanobis", {"VI": np.eye(6) + 0.3}),
        (lambda x, y, power: np.abs(x - y).max() ** power, {"power": 0.5}),
    ],
)
def test_metric_options_reach_the_metric(metric, options):
    expected = metrics.silhouette_score(POINTS, LABELS, metric=metric, **options)
    assert cg.silhouette(POINTS, LABELS, metric=metric, metric_options=options) == pytest.approx(
        expected, abs=1e-9
    )


@pytest.mark.parametrize("scale", [1e200, 1e-200])
@pytest.mark.parametrize(
    ("metric", "options"),
    [("minkowski", {"p": 9}), ("correlation", {}), ("seuclidean", {}), ("mahalanobis", {})],
)
def test_scale_does_not_matter_to_other_metrics(metric, options, scale):
    expected = metrics.silhouette_score(POINTS, LABELS, metric=metric, **options)
    found = cg.silhouette(POINTS * scale, LABELS, metric=metric, metric_options=options)
    assert found == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_matrix, lambda D: D * 1e305])
def test_precomputed_distances_are_read_by_row(convert):
    distances = squareform(pdist(POINTS)) * np.random.default_rng(1).uniform(1, 2, (90, 90))
    expected = metrics.silhouette_samples(distances, LABELS, metric="precomputed")
    found = cg.silhouettes(convert(distances), LABELS, metric="precomputed")
    assert found.values == pytest.approx(expected, abs=1e-9)


def test_precomputed_distances_serve_every_measure_of_distances():
    names = ["silhouette", "macro_silhouette", "dunn", "point_biserial"]
    scores = cg.assess(
        squareform(pdist(POINTS)), LABELS, metric="precomputed", measures=[*names, "pbm"]
    )
    assert {name: scores[name] for name in names} == pytest.approx(
        dict(cg.assess(POINTS, LABELS, measures=names))
    )
    assert "need the points" in scores.undefined["pbm"]


def test_a_metric_without_a_value_is_reported():
    X = np.vstack([POINTS[:-1], np.ones(6)])
    with pytest.raises(cg.UndefinedMeasureError, match=r"gives nan between .*89"):
        cg.silhouette(X, LABELS, metric="correlation")
