import json
import pickle

import numpy as np
import pyarrow as pa
import pytest

import clustergauge as cg

X, TRUTH = np.arange(90.0)[:, None], np.arange(90) // 30
RUNS = {"poor": np.roll(TRUTH, 14), "good": np.roll(TRUTH, 1), "fair": np.roll(TRUTH, 5)}


def test_a_ranking_is_strict_json_whatever_the_names():
    runs = {np.int64(3): TRUTH, ("a", 0.5): RUNS["fair"], np.datetime64("2020"): TRUTH * 0}
    data = json.loads(json.dumps(cg.rank(runs, X=X, confidence=0.9).to_dict(), allow_nan=False))
    assert (data["schema"], data["by"]) == (1, "cohesion")
    assert [each["name"] for each in data["candidates"]] == [3, ["a", 0.5], "2020"]
    assert data["candidates"][-1]["scores"]["silhouette"] is None


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
def test_a_ranking_becomes_a_frame_with_a_row_for_each_candidate(backend):
    frame = pa.table(cg.rank(RUNS, truth=TRUTH, confidence=0.9).to_frame(backend=backend))
    assert frame["name"].to_pylist() == ["good", "fair", "poor"]
    assert {"ari", "ari_low", "clusters", "coverage", "tied"} <= set(frame.column_names)


def test_a_ranking_survives_pickling():
    ranking = cg.rank(RUNS)
    assert pickle.loads(pickle.dumps(ranking)).to_dict() == ranking.to_dict()


def test_remarks_stay_short_with_many_candidates():
    runs = {f"run {n}": np.roll(TRUTH, n) * (n % 2) for n in range(60)}
    assert len(repr(cg.rank(runs, X=X)).splitlines()) < 60 + 25


def test_names_cannot_steer_a_terminal_or_a_notebook():
    ranking = cg.rank({"<script>\x1b[2J": TRUTH, "b": RUNS["poor"]}, truth=TRUTH)
    assert "\x1b" not in repr(ranking)
    assert "<script>" not in ranking._repr_html_()
