"""What labels that know nothing would score."""

from collections.abc import Mapping, Sequence
from typing import Any

from clustergauge.inference.chance_of_points import point_chances
from clustergauge.inference.chance_of_tables import table_chances
from clustergauge.inference.shuffles import Chance
from clustergauge.measures.registry import Measure
from clustergauge.summaries.clustering import Clustering
from clustergauge.summaries.contingency import Contingency


def chance_levels(
    measures: Sequence[Measure],
    summary: Contingency | Clustering,
    options: Mapping[str, Any],
    seed: int | None,
) -> dict[str, Chance]:
    """The chance level of each measure, by name. Each must be defined for the labels as given."""
    if isinstance(summary, Contingency):
        return table_chances(measures, summary, options, seed)
    return point_chances(measures, summary, seed)
