"""How to read the scores of entities, such as people or products."""

import math
from collections.abc import Mapping

_SENTENCES = {
    "pair_precision": "Pair precision is {:.3f}: {} of the pairs that the clusters join are wrong.",
    "pair_recall": "Pair recall is {:.3f}: {} of the true pairs are missed.",
}


def read_pairs(scores: Mapping[str, float]) -> str:
    """A sentence for each of pair precision and recall that is among the scores."""
    return " ".join(
        sentence.format(score, _shortfall(score))
        for name, sentence in _SENTENCES.items()
        if not math.isnan(score := scores.get(name, math.nan))
    )


def _shortfall(score: float) -> str:
    if score in (0, 1):
        return "none" if score else "all"
    return "under 0.1%" if score > 0.999 else f"{min(1 - score, 0.999):.1%}"
