"""`rank` with `--batches`: which embedding of the same rows is best."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from clustergauge.cli.options import VariantFlags
from clustergauge.errors import InputError

_IDLE_SCORING = ("confidence", "baseline", "average", "beta", "base")


def check_embeddings(
    labelings: list[str], batches: str | None, scoring: VariantFlags, others: Mapping[str, Any]
) -> None:
    """`others` holds the flags that are for a ranking of clusterings alone."""
    if batches is None or len(labelings) != 1:
        raise InputError(
            "Several --points, or --batches, rank embeddings by one labeling and the batches, as "
            "in: rank cells.csv:type --points pca.csv --points harmony.csv --batches "
            "cells.csv:donor. To rank clusterings, pass one --points and no --batches."
        )
    changed = [f.name for f in fields(scoring) if getattr(scoring, f.name) != f.default]
    idle = [name for name in changed if name in _IDLE_SCORING]
    if idle := idle + [name for name, value in others.items() if value]:
        raise InputError(f"A ranking of embeddings takes no --{idle[0]}. Leave it out.")
