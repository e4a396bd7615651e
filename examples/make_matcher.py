"""Makes up two weeks of a matcher's scored pairs, and some labelled pairs, in matcher/."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

FOLDER = Path(__file__).parent / "matcher"
RECORDS, FIRST_WEEK = 400, 370

rng = np.random.default_rng(0)
entity = rng.integers(160, size=RECORDS)
same = [(a, b) for a, b in combinations(range(RECORDS), 2) if entity[a] == entity[b]]
drawn = np.sort(rng.integers(RECORDS, size=(200, 2)))
different = sorted({(a, b) for a, b in drawn.tolist() if entity[a] != entity[b]})

pairs = pd.DataFrame(same + different, columns=["id_l", "id_r"])
pairs["is_match"] = (pairs.index < len(same)).astype(int)
pairs["evidence"] = rng.normal(np.where(pairs["is_match"], 2.5, -2.0), 1.6)
pairs = pairs.sort_values(["id_l", "id_r"])
is_early = pairs["id_r"] < FIRST_WEEK
for side in "id_l", "id_r":
    pairs[side] = [f"r{number:03}" for number in pairs[side]]

FOLDER.mkdir(exist_ok=True)
for name, rows in ("week1", pairs[is_early]), ("week2", pairs):
    score = 1 / (1 + np.exp(-rows["evidence"] - rng.normal(0, 0.15, len(rows))))
    rows[["id_l", "id_r"]].assign(score=score.round(3)).to_csv(FOLDER / f"{name}.csv", index=False)
labelled = pairs[is_early].sample(300, random_state=0).sort_values(["id_l", "id_r"])
labelled.drop(columns="evidence").to_csv(FOLDER / "labelled.csv", index=False)
