"""The functions of `sklearn.metrics.cluster` 1.9, under the same names and conventions.

Rows are matched by position, -1 is a cluster like any other, and a score that is 0/0 has the
value that scikit-learn gives it. scikit-learn itself is not needed.
"""

from collections.abc import Callable
from numbers import Real
from typing import Any, Literal, get_args

import numpy as np

from clustergauge.errors import InputError, UndefinedMeasureError, check_choice
from clustergauge.inputs import sklearn_style as style
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.metric import MetricName
from clustergauge.inputs.rows import Rows
from clustergauge.kernels import Array
from clustergauge.measures.labels import information
from clustergauge.measures.labels.contingency import Contingency
from clustergauge.measures.options import Average, NotNegative, check_option
from clustergauge.measures.points import centroid
from clustergauge.measures.points.clustering import Clustering
from clustergauge.measures.points.silhouette import row_silhouettes
from clustergauge.measures.registry import evaluate, find_measure

__all__ = [
    "adjusted_mutual_info_score",
    "adjusted_rand_score",
    "calinski_harabasz_score",
    "completeness_score",
    "consensus_score",
    "contingency_matrix",
    "davies_bouldin_score",
    "entropy",
    "expected_mutual_information",
    "fowlkes_mallows_score",
    "homogeneity_completeness_v_measure",
    "homogeneity_score",
    "mutual_info_score",
    "normalized_mutual_info_score",
    "pair_confusion_matrix",
    "rand_score",
    "silhouette_samples",
    "silhouette_score",
    "v_measure_score",
]


def contingency_matrix(
    labels_true: Labels,
    labels_pred: Labels,
    *,
    eps: float | None = None,
    sparse: bool = False,
    dtype: Any = np.int64,
) -> Any:
    """The counts, with classes down and clusters across, both in sorted order.

    `sparse=True` gives a CSR matrix. `eps` is added to every cell of a dense one.
    """
    if eps is not None and (sparse or not (isinstance(eps, Real) and 0 <= eps < np.inf)):
        raise InputError(f"eps must be a number, 0 or more, and needs sparse=False. It is {eps!r}.")
    table = Contingency._of(style.read_pair(labels_true, labels_pred), None)
    if sparse:
        from scipy.sparse import csr_matrix

        return csr_matrix(table.to_sparse()).astype(dtype)
    counts = table.to_numpy().astype(dtype, copy=False)
    return counts if eps is None else counts + eps


def pair_confusion_matrix(labels_true: Labels, labels_pred: Labels) -> Array:
    """[[TN, FP], [FN, TP]] over ordered pairs of rows, so each pair counts twice."""
    tp, fp, fn, tn = _table(labels_true, labels_pred).pairs
    return 2 * np.array([[tn, fp], [fn, tp]], np.int64)


def rand_score(labels_true: Labels, labels_pred: Labels) -> float:
    """The Rand index: see `clustergauge.rand`."""
    return _score("rand", _table(labels_true, labels_pred))


def adjusted_rand_score(labels_true: Labels, labels_pred: Labels) -> float:
    """The adjusted Rand index: see `clustergauge.ari`."""
    return _score("ari", _table(labels_true, labels_pred))


def fowlkes_mallows_score(labels_true: Labels, labels_pred: Labels) -> float:
    """The Fowlkes-Mallows index: see `clustergauge.fmi`. All singletons always score 0."""
    table = _table(labels_true, labels_pred)
    return _score("fmi", table) if table.pairs.tp else 0.0


def entropy(labels: Labels) -> float:
    """The entropy of one labeling, in nats; 1 if it is empty."""
    style.warn(
        "entropy is deprecated in scikit-learn, which drops it in 1.10. Use clustergauge.entropy.",
        FutureWarning,
    )
    labeling = style.read_labels(labels, "labels")
    return information.entropy(labeling) if len(labeling) else 1.0


def mutual_info_score(
    labels_true: Labels, labels_pred: Labels, *, contingency: Any = None
) -> float:
    """Mutual information in nats. Given `contingency`, dense or sparse, the labels are ignored."""
    if contingency is None:
        return information.mi(_table(labels_true, labels_pred))
    return information.mi(_given_table(contingency))


def expected_mutual_information(contingency: Any, n_samples: int) -> float:
    """The mean mutual information of tables with these margins. `n_samples` is the total."""
    table = _given_table(contingency)
    if table.total != n_samples:
        raise InputError(f"n_samples is {n_samples}, but the table adds up to {table.total}.")
    return information.expected_mi(table) if n_samples else 0.0


def normalized_mutual_info_score(
    labels_true: Labels, labels_pred: Labels, *, average_method: Average = "arithmetic"
) -> float:
    """Normalised mutual information: see `clustergauge.nmi`."""
    check_choice("average_method", average_method, get_args(Average))
    return _score("nmi", _table(labels_true, labels_pred), average=average_method)


def adjusted_mutual_info_score(
    labels_true: Labels, labels_pred: Labels, *, average_method: Average = "arithmetic"
) -> float:
    """Adjusted mutual information: see `clustergauge.ami`. Where that is 0/0, this is 1."""
    check_choice("average_method", average_method, get_args(Average))
    try:
        return _score("ami", _table(labels_true, labels_pred), average=average_method)
    except UndefinedMeasureError:
        return 1.0


def homogeneity_completeness_v_measure(
    labels_true: Labels, labels_pred: Labels, *, beta: float = 1.0
) -> tuple[float, float, float]:
    """Homogeneity, completeness and the V-measure, from one pass over the rows."""
    check_option("beta", beta, NotNegative)
    table = _table(labels_true, labels_pred)
    v_measure = _score("v_measure", table, beta=beta)
    return _score("homogeneity", table), _score("completeness", table), v_measure


def homogeneity_score(labels_true: Labels, labels_pred: Labels) -> float:
    """How nearly each cluster holds one class: see `clustergauge.homogeneity`."""
    return _score("homogeneity", _table(labels_true, labels_pred))


def completeness_score(labels_true: Labels, labels_pred: Labels) -> float:
    """How nearly each class lies in one cluster: see `clustergauge.completeness`."""
    return _score("completeness", _table(labels_true, labels_pred))


def v_measure_score(labels_true: Labels, labels_pred: Labels, *, beta: float = 1.0) -> float:
    """The harmonic mean of homogeneity and completeness: see `clustergauge.v_measure`."""
    check_option("beta", beta, NotNegative)
    return _score("v_measure", _table(labels_true, labels_pred), beta=beta)


def silhouette_score(
    X: Any,
    labels: Labels,
    *,
    metric: MetricName = "euclidean",
    sample_size: int | None = None,
    random_state: "int | np.random.RandomState | None" = None,
    **kwds: Any,
) -> float:
    """The mean silhouette: see `clustergauge.silhouette`.

    `sample_size` scores the rows that scikit-learn would draw with this `random_state`, against
    one another. `n_jobs` sets the number of threads, and other keywords go to the metric.
    """
    return _score("silhouette", _clustering(X, labels, metric, kwds, sample_size, random_state))


def silhouette_samples(
    X: Any, labels: Labels, *, metric: MetricName = "euclidean", **kwds: Any
) -> Array:
    """Each row's silhouette. `n_jobs` sets the threads, and other keywords go to the metric."""
    clustering = _clustering(X, labels, metric, kwds)
    rows = clustering.in_memory("silhouette_samples")
    return row_silhouettes(clustering).values.astype(style.distance_type(X, rows.points, metric))


def calinski_harabasz_score(X: Any, labels: Labels) -> float:
    """The variance ratio: see `clustergauge.calinski_harabasz`. With no scatter, it is 1."""
    clustering = _clustering(X, labels, "euclidean", {})
    return _score("calinski_harabasz", clustering) if clustering.centroids.scatter.any() else 1.0


def davies_bouldin_score(X: Any, labels: Labels) -> float:
    """See `clustergauge.davies_bouldin`. Two clusters with one centroid have a ratio of 0."""
    worst, _ = centroid.resemblances(_clustering(X, labels, "euclidean", {}))
    return float(worst.mean())


def consensus_score(
    a: tuple[Any, Any],
    b: tuple[Any, Any],
    *,
    similarity: Literal["jaccard"] | Callable[[Array, Array, Array, Array], float] = "jaccard",
) -> float:
    """How alike two sets of biclusters are, under their best one-to-one matching.

    `a` and `b` are (rows, columns) indicator matrices, with a line for each bicluster. The sum of
    the matched similarities is divided by the size of the larger set. A `similarity` function
    gets the row and column indicators of a bicluster from `a`, then of one from `b`.
    """
    from scipy.optimize import linear_sum_assignment

    first, second = style.read_biclusters(a, "a"), style.read_biclusters(b, "b")
    if callable(similarity):
        ours, theirs = (list(zip(*each, strict=True)) for each in (first, second))
        alike = np.array([[similarity(*one, *other) for other in theirs] for one in ours], float)
    else:
        check_choice("similarity", similarity, ("jaccard",))
        alike = _jaccard(first, second)
    return float(alike[linear_sum_assignment(alike, maximize=True)].sum() / max(alike.shape))


def _jaccard(first: tuple[Array, Array], second: tuple[Array, Array]) -> Array:
    """For each pair of biclusters, the cells in both over the cells in either."""
    if [part.shape[1] for part in first] != [part.shape[1] for part in second]:
        raise InputError("a and b must be biclusters of one matrix, but their widths differ.")
    (a_rows, a_columns), (b_rows, b_columns) = first, second
    both = np.matmul(a_rows, b_rows.T, dtype=float) * np.matmul(a_columns, b_columns.T, dtype=float)
    sizes = (rows.sum(axis=1) * columns.sum(axis=1) for rows, columns in (first, second))
    either = np.add.outer(*sizes) - both
    if not either.all():
        raise UndefinedMeasureError("The Jaccard index of two empty biclusters is undefined.")
    overlap: Array = both / either
    return overlap


def _table(labels_true: Labels, labels_pred: Labels) -> Contingency:
    if small := Contingency._of_small(labels_true, labels_pred):
        return small
    table = Contingency._of(style.read_pair(labels_true, labels_pred), None)
    style.check_discrete(table._classes, "labels_true")
    style.check_discrete(table._clusters, "labels_pred")
    return table


def _given_table(contingency: Any) -> Contingency:
    return Contingency(style.fetch({"contingency": contingency})["contingency"])


def _clustering(
    X: Any,
    labels: Labels,
    metric: MetricName,
    keywords: dict[str, Any],
    sample_size: int | None = None,
    random_state: Any = None,
) -> Clustering:
    parsed, threads = style.read_metric(metric, keywords)
    points, labeling = style.read_labelled_points(X, labels, parsed, threads)
    if (rows := style.sample_rows(len(points), sample_size, random_state)) is not None:
        points, labeling = points.take(rows), labeling.take(rows)
    clustering = Clustering.of(points, Rows.of(labeling), parsed, threads)
    if not 1 < clustering.k < clustering.n:
        raise UndefinedMeasureError(
            f"Number of labels is {clustering.k}, for {clustering.n} rows. This score needs at "
            "least 2 clusters, and fewer clusters than rows."
        )
    return clustering


def _score(name: str, summary: Contingency | Clustering, **options: Any) -> float:
    return evaluate(find_measure(name), summary, options)
