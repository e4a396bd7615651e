"""Shortcuts into the pipeline, for tests of what lies behind the public functions."""

from clustergauge.analysis.plan import Plan
from clustergauge.inputs.metric import Metric
from clustergauge.measures.inference import paired_p_value
from clustergauge.measures.points.clustering import summarise
from clustergauge.measures.registry import find_measure


def clustering_of(X, labels, weights=None, metric="euclidean", threads=None):
    plan = Plan(metric=Metric.parse(metric), threads=threads)
    return summarise(plan.read("points", X, labels, weights))


def paired_test(name, against, pair, **inputs):
    plan = Plan()
    rows = plan.line_up(dict(enumerate(pair)), **inputs)
    tasks = (plan.task(rows, against, candidate) for candidate in (0, 1))
    return paired_p_value(find_measure(name), *tasks, {}, 0)
