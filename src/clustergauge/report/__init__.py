"""Results as plots, as an HTML page, and as tables for a spreadsheet or a paper.

Matplotlib and Jinja are loaded only when a plot or a page is made.
"""

from clustergauge.report.cluster_plots import plot_features, plot_shares, plot_silhouettes
from clustergauge.report.curve_plot import plot_curve, plot_precision_recall
from clustergauge.report.distinct_plot import plot_distinct
from clustergauge.report.entity_plots import plot_errors, plot_sizes
from clustergauge.report.label_plots import plot_contingency, plot_flow
from clustergauge.report.page import to_html
from clustergauge.report.point_plot import plot_points
from clustergauge.report.rank_plot import plot_ranks
from clustergauge.report.resolution_plot import plot_resolutions
from clustergauge.report.score_plots import plot_scores
from clustergauge.report.tables import to_csv, to_latex, to_markdown

__all__ = [
    "plot_contingency",
    "plot_curve",
    "plot_distinct",
    "plot_errors",
    "plot_features",
    "plot_flow",
    "plot_points",
    "plot_precision_recall",
    "plot_ranks",
    "plot_resolutions",
    "plot_scores",
    "plot_shares",
    "plot_silhouettes",
    "plot_sizes",
    "to_csv",
    "to_html",
    "to_latex",
    "to_markdown",
]
