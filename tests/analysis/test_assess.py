import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import silhouette_samples, silhouette_score

import clustergauge as cg

GENERATOR = np.random.default_rng(0)
LABELS = GENERATOR.choice(5, 3000, p=[0.6, 0.25, 0.1, 0.045, 0.005])
POINTS = GENERATOR.normal(size=(3000, 3)) + 3 * GENERATOR.normal(size=(5, 3))[LABELS]
X, SOME = POINTS[:60], LABELS[:60]


def test_a_result_is_a_read_only_mapping_that_gives_strict_json():
    scores = cg.assess(X, np.zeros(60), measures=["silhouette", "total_ss"])
    assert list(scores) == ["silhouette", "total_ss"]
    data = json.loads(json.dumps(scores.to_dict(), allow_nan=False))
    assert (data["schema"], data["n"], data["scores"]["silhouette"]) == (1, 60, None)
    assert "single cluster" in repr(scores)
    assert pickle.loads(pickle.dumps(scores)).to_dict() == data
    assert scores.to_frame()["measure"].tolist() == list(scores)
    with pytest.raises(TypeError):
        scores.undefined["silhouette"] = ""


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pa.table])
def test_data_frames_are_points(convert):
    frame = convert({name: X[:, place] for place, name in enumerate("xyz")})
    assert cg.silhouette(frame, SOME) == pytest.approx(silhouette_score(X, SOME))


def test_pandas_labels_follow_their_index():
    labels = pd.Series(SOME).sample(frac=1, random_state=0)
    assert cg.silhouette(pd.DataFrame(X), labels) == pytest.approx(silhouette_score(X, SOME))


@pytest.mark.parametrize(
    ("rule", "left_out", "n"),
    [("drop", {"missing": 2, "noise": 1}, 57), ("penalize", {"missing": 1}, 59)],
)
def test_rows_left_out_are_counted_and_the_rest_keep_their_positions(rule, left_out, n):
    points, labels = X.copy(), SOME.astype(object)
    points[4, 1], labels[7], labels[9] = np.nan, None, "noise"
    kept = np.setdiff1d(np.arange(60), [4, 7, 9])
    options = {"missing": rule, "noise": "noise", "noise_as": rule}
    found = cg.silhouettes(points, labels, **options)
    expected = silhouette_samples(X[kept], SOME[kept])
    assert found.rows.tolist() == kept.tolist()
    assert found.values == pytest.approx(expected)
    assert found.by_cluster[1] == pytest.approx(expected[SOME[kept] == 1].mean())
    assert found.mean == pytest.approx(expected.sum() / n)
    for result in found, cg.assess(points, labels, **options):
        assert (result.n, result.left_out) == (n, left_out)
        assert (result.withheld, result.coverage) == ({"missing": 1, "noise": 1}, 57 / 59)


@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        (X[:59], {}, "X has 59 rows but labels has 60"),
        (X[:, 0], {}, r"reshape\(-1, 1\)"),
        (np.where(np.arange(60)[:, None] == 7, np.inf, X), {}, "row 7, column 0 holds inf"),
        (np.where(np.arange(60)[:, None] == 7, np.nan, X), {}, 'row 7. .*missing="drop"'),
        (X.astype(complex), {}, "real numbers"),
        (pd.DataFrame({"x": X[:, 0], "name": "a"}), {}, 'column "name"'),
        (X, {"metric": "cosin"}, 'Did you mean "cosine"'),
        (X, {"metric": "precomputed"}, "square"),
        (np.ones((60, 60)), {"metric": "precomputed"}, r"X\[0, 0\] is 1"),
        (np.eye(60) - 1, {"metric": "precomputed"}, "row 0, column 1 holds -1"),
        (X, {"metric": "haversine"}, "two columns"),
        (X, {"metric": "chebyshev", "metric_options": {"q": 1}}, "options: q"),
        (X, {"measures": ["ari"]}, "use compare"),
        (X, {"threads": 0}, "threads must"),
        (X, {"tolerance": 0}, "tolerance must"),
        (X, {"tolerance": 0.1, "measures": "dunn"}, "silhouette alone"),
    ],
)
@pytest.mark.usefixtures("path")
def test_bad_input_names_its_cause(points, options, message):
    with pytest.raises(cg.InputError, match=message):
        cg.assess(points, SOME, **options)


@pytest.mark.parametrize("weights", [None, np.where(LABELS == 3, 40, 1)])
def test_a_sampled_silhouettes_interval_is_narrow_and_holds_the_exact_value(weights):
    exact = cg.silhouette(POINTS, LABELS, weights=weights)
    options = {"measures": "silhouette", "tolerance": 0.03, "weights": weights}
    found = [
        cg.assess(POINTS, LABELS, seed=seed, **options).intervals["silhouette"]
        for seed in range(200)
    ]
    assert all(0 < high - low <= 0.06 for low, high, _ in found)
    assert np.mean([low <= exact <= high for low, high, _ in found]) >= 0.93


def test_a_seed_fixes_the_sample():
    first, again, other = (
        cg.assess(POINTS, LABELS, tolerance=0.03, seed=seed) for seed in (1, 1, 2)
    )
    assert first["silhouette"] == again["silhouette"] != other["silhouette"]
    assert "is estimated" in first.notes[0]


def test_a_tolerance_that_saves_nothing_gives_the_exact_value():
    scores = cg.assess(X, SOME, tolerance=0.005)
    assert scores.intervals["silhouette"][:2] == pytest.approx((silhouette_score(X, SOME),) * 2)
