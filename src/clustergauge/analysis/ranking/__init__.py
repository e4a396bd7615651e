"""Which of many clusterings is best, and whether its lead is real."""

from clustergauge.analysis.ranking.rank import rank
from clustergauge.results.candidate import Candidate
from clustergauge.results.ranking import Ranking

__all__ = ["Candidate", "Ranking", "rank"]
