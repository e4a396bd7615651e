"""The result of `rank_embeddings`: a ranking whose measures come in groups."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from clustergauge.results.display import Display, Grid
from clustergauge.results.ranking import Ranking
from clustergauge.results.ranking_wording import describe_variants
from clustergauge.results.wording import listing

BIOLOGY, MIXING, TOTAL = "bio_conservation", "batch_correction", "total"
SHARES = {BIOLOGY: 0.6, MIXING: 0.4}

_TITLES = {BIOLOGY: "Biology kept", MIXING: "Batches mixed"}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EmbeddingRanking(Ranking):
    _groups: Mapping[str, Sequence[str]]  # the measures behind each mean

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is strict JSON: an undefined score is None."""
        return super().to_dict() | {"groups": {k: list(v) for k, v in self._groups.items()}}

    def _display(self) -> Display:
        tables = [self._table("Embeddings", [TOTAL, *self._groups])]
        tables += [self._table(_TITLES[mean], names) for mean, names in self._groups.items()]
        facts = {
            "Rows": self._describe_rows(),
            "Total": " + ".join(f"{share} × {mean}" for mean, share in SHARES.items()),
            "Means": "of the measures in each table, scaled to run from 0 to 1; higher is better",
            "Variants": describe_variants(self.variants),
        }
        return self._framed("Embeddings of the same rows", self._reading(), tables, facts)

    def _table(self, title: str, names: Sequence[str]) -> Grid:
        rows = [(str(each.name), *(each.scores[n] for n in names)) for each in self.candidates]
        return Grid(title, ["embedding", *names], rows)

    def _reading(self) -> str:
        if (best := self.best) is None:
            return super()._reading()
        sentences = [super()._reading()]
        for mean, praise in (BIOLOGY, "the biology is kept"), (MIXING, "the batches are mixed"):
            own = best.scores[mean]
            others = [each for each in self.candidates if not math.isclose(each.scores[mean], own)]
            if ahead := [each.name for each in others if each.scores[mean] > own]:
                sentences.append(f"By {mean}, {praise} better in {listing(ahead)}.")
        return " ".join(sentences)
