"""Scores every candidate against a graph."""

from collections.abc import Sequence

from clustergauge.analysis.ranking.candidates import AlignedCandidates
from clustergauge.analysis.ranking.criteria import CriterionScores, Settings, names_of
from clustergauge.analysis.ranking.noise import settle_noise
from clustergauge.analysis.scoring import score
from clustergauge.measures.registry import Measure
from clustergauge.summaries.cuts import graph_notes


def against_graph(
    candidates: AlignedCandidates, measures: Sequence[Measure], settings: Settings
) -> CriterionScores:
    """By default noise stays as singletons: dropping it would cut the edges that count against."""
    noise_as = settings.noise_among_labels
    shared, scored, notes, pickers = settle_noise(candidates, noise_as, "the graph")
    labelings = shared.labelings
    jobs = ((index, shared.job("points", labelings[index], noise_as)) for index in scored)
    scores = {index: score(job, measures, settings.request) for index, job in jobs}
    notes += graph_notes(shared.rows.points)
    facts = names_of(measures), scores, shared.n, shared.rows.left_out, notes
    return CriterionScores("graph", *facts, pickers=pickers)
