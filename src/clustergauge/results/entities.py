"""When clusters are entities, such as people or products, and how to read their scores."""

import math

_MOST_TO_NAME = 50
_LARGEST_MEAN_SIZE = 50


def are_entities(rows: int, classes: int, clusters: int) -> bool:
    """Whether the classes are too many to look at in turn, and those or the clusters small."""
    return classes > _MOST_TO_NAME and rows <= _LARGEST_MEAN_SIZE * max(classes, clusters)


def read_pairs(precision: float, recall: float) -> str:
    """Either may be NaN."""
    sentences = {
        "Pair precision is {:.3f}: {} of the pairs that the clusters join are wrong.": precision,
        "Pair recall is {:.3f}: {} of the true pairs are missed.": recall,
    }
    return " ".join(
        sentence.format(score, "under 0.1%" if 0.999 < score < 1 else f"{1 - score:.1%}")
        for sentence, score in sentences.items()
        if not math.isnan(score)
    )
