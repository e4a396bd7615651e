"""Plain words for scores and for the rows behind them."""

import math
from collections.abc import Mapping, Sequence

from clustergauge.measures.registry import Measure
from clustergauge.results.context import coverage_of

_REASONS = {
    "missing": "with a missing value",
    "noise": "labelled as noise",
    "truth_noise": "noise in the reference",
    "zero_weight": "of weight 0",
    "missing_weight": "with a missing weight",
    "missing_id": "without an id",
    "unmatched_id": "with an unmatched id",
}
LOW_COVERAGE = 0.9
# Each phrase applies from its score upwards. They are rules of thumb, not tests.
_AGREEMENT = (
    (0.9, "agree almost fully"),
    (0.65, "agree strongly"),
    (0.3, "agree in part"),
    (0.05, "agree weakly"),
    (-math.inf, "agree very weakly, if at all"),
)


def headline(*sentences: str, n: int, left_out: Mapping[str, int], unclustered: int = 0) -> str:
    """The sentences, after a warning if they speak for too few of the rows."""
    if (coverage := coverage_of(n, left_out, unclustered)) < LOW_COVERAGE:
        warning = (
            f"Coverage is only {percent(coverage)}: {n - unclustered:,} of "
            f"{n + sum(left_out.values()):,} rows were scored"
        )
        sentences = (warning + (" as members of a cluster." if unclustered else "."), *sentences)
    return " ".join(filter(None, sentences))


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
    if not math.isfinite(mean):
        return ""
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


def feature_fact(features: Sequence[str]) -> tuple[str, str]:
    if len(features) > 30:
        return "Features", f"{len(features):,}: {', '.join([*features[:8], '...', *features[-2:]])}"
    return "Features", ", ".join(features)


def row_facts(n: int, left_out: Mapping[str, int], coverage: float) -> list[tuple[str, str]]:
    others = sum(left_out.values())
    facts = [("Rows", f"{n:,} scored, {others:,} left out; coverage {percent(coverage)}")]
    if left_out:
        reasons = (
            f"{rows:,} {_REASONS.get(why, why.replace('_', ' '))}" for why, rows in left_out.items()
        )
        facts.append(("Left out", "; ".join(reasons)))
    return facts
