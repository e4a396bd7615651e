"""Plain words for scores and for the rows behind them."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence

from clustergauge.inputs.rows import Outcome, Withheld
from clustergauge.measures.inference import Interval
from clustergauge.measures.labels.contingency import PairCounts
from clustergauge.measures.registry import Measure
from clustergauge.measures.summary import Nesting

LOW_COVERAGE = 0.9
_MOST_NAMES = 4
# Each phrase applies from its score upwards. They are rules of thumb, not tests.
_AGREEMENT = (
    (0.9, "agree almost fully"),
    (0.65, "agree strongly"),
    (0.3, "agree in part"),
    (0.05, "agree weakly"),
    (-math.inf, "agree very weakly, if at all"),
)


_WAYS = {
    "noise": "noise",
    "missing": "blank",
    "unmatched_id": "absent",
    "in_no_group": "in no group",
}
OUTCOMES: dict[Outcome, str] = {
    "singletons": "counted as a cluster of its own",
    "penalized": "was left out of the distances and counted against the score",
    "dropped": "was left out",
    "ungrouped": "counted as a row in no group",
}


def describe_withheld(withheld: Withheld, scored: int) -> str:
    """How many rows a clustering withheld, and how they counted."""
    sentences, total = [], withheld.test_rows or scored + withheld.count("dropped")
    for outcome, words in OUTCOMES.items():
        ways = {way: rows for (way, its), rows in withheld.counts.items() if its == outcome}
        if count := sum(ways.values()):
            how = ", ".join(
                f"{rows:,} " * (len(ways) > 1) + _WAYS[way] for way, rows in ways.items()
            )
            verb, which = ("was", "it") if count == 1 else ("were", "each")
            sentences.append(
                f"{count:,} of {total:,} rows {verb} withheld ({how}), and {which} {words}."
            )
    return " ".join(sentences)


def read_agreement(
    measure: Measure, score: float, identical: bool, all_rows: bool, nesting: Nesting | None
) -> str:
    """A score of 1 does not prove the labelings `identical`: a refinement can get it too."""
    sentence = f"{measure.name} is {score:.3f}, where {measure._traits.scale}."
    if identical:
        return f"{same_partition(all_rows)}: {sentence}"
    if nesting and score < _AGREEMENT[0][0]:
        verb, part, whole = (
            ("refines", "cluster", "class")
            if nesting.is_finer
            else ("merges classes of", "class", "cluster")
        )
        strays = "" if nesting.is_exact else ", but for a few stray rows"
        return (
            f"The clustering only {verb} the reference: each {part} lies within one {whole}"
            f"{strays}. The {sentence}"
        )
    if not measure.adjusted:
        return f"The {sentence}"
    degree = next(words for floor, words in _AGREEMENT if score >= floor)
    return f"The labelings {degree}: {sentence}"


def same_partition(all_rows: bool) -> str:
    return "The two labelings are the same partition" + ("" if all_rows else " of the rows scored")


def read_fit(measure: Measure, mean: float, misplaced: float | None) -> str:
    """`misplaced` is the share of rows with a negative silhouette, if it is known.

    The mean gets no adjective: in many dimensions it is small even across wide gaps.
    """
    sentence = f"The {measure.name} is {mean:.3f}, {measure._traits.scale}."
    if misplaced is None:
        return sentence
    if not misplaced:
        return f"{sentence} No clustered row is nearer, on average, to another cluster."
    share = "Under 0.1%" if misplaced < 0.001 else percent(misplaced)
    return f"{sentence} {share} of the clustered rows are nearer, on average, to another cluster."


def percent(share: float) -> str:
    """Never rounds up, as to 100%."""
    return f"{math.floor(1000 * share + 1e-9) / 10:g}%"


def confidence_levels(intervals: Iterable[Interval]) -> str:
    """Such as "95%", or "" if there are no intervals."""
    levels = sorted({each.confidence for each in intervals})
    return " and ".join(f"{100 * level:g}%" for level in levels)


def amount(rows: float) -> str:
    """A number of rows, or their weight."""
    return f"{rows:,}" if isinstance(rows, int) else f"{rows:,.6g}"


def describe_range(measure: Measure) -> str:
    low, high = measure.bounds
    if math.isinf(low):
        return f"at most {high:g}"
    return f"{low:g} and up" if math.isinf(high) else f"{low:g} to {high:g}"


def feature_list(features: Sequence[str]) -> str:
    if len(features) > 30:
        return f"{len(features):,}: {', '.join([*features[:8], '...', *features[-2:]])}"
    return ", ".join(features)


def overlap_facts(overlap: Mapping[str, Mapping[str, int]]) -> dict[str, str]:
    """The rows of each side that are in no group, and in several."""
    if not overlap:
        return {}
    truth, pred = overlap["truth"], overlap["pred"]
    return {
        title: f"{counted(pred[key], 'row', 'rows')}, against {truth[key]:,} in the reference"
        for key, title in (("in_no_group", "In no group"), ("in_several_groups", "In several"))
    }


def describe_labelled(pairs: PairCounts) -> str:
    return (
        f"{pairs.same_class:,} matches, of which {pairs.fn:,} missed; "
        f"{pairs.fp + pairs.tn:,} non-matches, of which {pairs.fp:,} joined"
    )


def counted(count: float, one: str, many: str) -> str:
    return f"{amount(count)} {one if count == 1 else many}"


def how_many(total: int, top: int, first: str) -> str:
    return f"{total:,}" + (f"; the first table holds the {top:,} {first}" if top < total else "")


def listing(names: Iterable[Hashable], most: int = _MOST_NAMES, rest: str = "more") -> str:
    """Such as "a, b and c", or "a, b, c and 17 more"."""
    words = [str(name) for name in names]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} {rest}"]
    return " and ".join([", ".join(words[:-1]), words[-1]] if len(words) > 1 else words)
