"""Signs that the winner of a ranking is not the best that could be had."""

from collections.abc import Iterator, Sequence

from clustergauge.measures.registry import Measure, find_measure
from clustergauge.messages import Note
from clustergauge.results.candidate import Candidate
from clustergauge.results.ranking import Ranking
from clustergauge.results.settings import Setting, settings_of


def cautions(ranking: Ranking, measures: Sequence[Measure]) -> Iterator[str]:
    if (best := ranking.best) is None or ranking.against == "each other":
        return
    scored = [each for each in ranking.candidates if ranking.by not in each.undefined]
    leader = next((measure for measure in measures if measure.name == ranking.by), None)
    if leader and leader._traits.favours and len({each.clusters for each in scored}) > 1:
        fair = next(n for n in leader._input.defaults if not find_measure(n)._traits.favours)
        yield Note(
            "biased_measure",
            f"{leader.name} always favours {leader._traits.favours} clusters, so it cannot choose "
            f"their number. Rank by {fair}.",
        )
        return
    is_perfect = leader and best.scores[leader.name] == leader.bounds[leader.better == "higher"]
    if not is_perfect and best.clusters > 1:
        for setting in settings_of(ranking.candidates):
            yield from _at_the_edge(setting, best, ranking)


def _at_the_edge(setting: Setting, best: Candidate, ranking: Ranking) -> Iterator[str]:
    if best.name not in setting.values:
        return
    line = [name for name in setting.values if setting.lines[name] == setting.lines[best.name]]
    line.sort(key=setting.values.__getitem__)
    # A number in a name may be a seed or a version, unless the clusters follow it.
    clusters = [ranking[name].clusters for name in line]
    follows = len(line) > 2 and clusters[0] != clusters[-1]
    follows = follows and clusters in (sorted(clusters), sorted(clusters, reverse=True))
    if best.name not in (line[0], line[-1]) or not (best.params or follows):
        return
    end, further = ("least", "lower") if best.name == line[0] else ("greatest", "higher")
    value = setting.values[best.name]
    advice = f"A {further} one may be better."
    if further == "lower" and value == best.clusters == 2:
        if ranking.by == "gap":  # it has weighed a single cluster too
            return
        advice = "Check that there are clusters at all, as the gap statistic does."
    which = setting.name if best.params else "value"
    edge = f"The best lies at the edge of the grid: {value:g} is the {end} {which} tried."
    yield Note("edge_of_grid", f"{edge} {advice}")
