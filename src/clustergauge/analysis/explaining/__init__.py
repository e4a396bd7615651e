"""What went wrong in a clustering, and where."""

from clustergauge.analysis.explaining.explain import explain
from clustergauge.results.explanation import Explanation
from clustergauge.results.points_explanation import PointsExplanation

__all__ = ["Explanation", "PointsExplanation", "explain"]
