"""What went wrong in a clustering, and where."""

from clustergauge.analysis.explaining.explain import explain

__all__ = ["explain"]
