"""Plain words for scores and for the rows behind them."""

import math
from collections.abc import Mapping, Sequence

from clustergauge.measures.registry import Measure

LOW_COVERAGE = 0.9
# Each phrase applies from its score upwards. They are rules of thumb, not tests.
_AGREEMENT = (
    (0.9, "agree almost fully"),
    (0.65, "agree strongly"),
    (0.3, "agree in part"),
    (0.05, "agree weakly"),
    (-math.inf, "agree very weakly, if at all"),
)


def read_agreement(measure: Measure, score: float, identical: bool, all_rows: bool) -> str:
    """A score of 1 does not prove the labelings `identical`: a refinement can get it too."""
    sentence = f"{measure.name} is {score:.3f}, where {measure._traits.scale}."
    if identical:
        return f"{same_partition(all_rows)}: {sentence}"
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


def counted(count: float, one: str, many: str) -> str:
    return f"{amount(count)} {one if count == 1 else many}"


def how_many(total: int, top: int, first: str) -> str:
    return f"{total:,}" + (f"; the first table holds the {top:,} {first}" if top < total else "")
