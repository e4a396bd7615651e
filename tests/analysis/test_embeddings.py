import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import silhouette_score

import clustergauge as cg
from clustergauge import report

BIOLOGY = ["silhouette", "isolated_labels", "clisi", "neighbor_purity"]
MIXING = ["ilisi", "kbet", "batch_silhouette", "bras", "graph_connectivity"]

LABELS, BATCHES = np.arange(240) % 2, np.arange(240) % 3
NOISE = np.random.default_rng(0).normal(size=(240, 5))
CORRECTED = NOISE + 6 * np.eye(5)[LABELS]
RAW = CORRECTED + 6 * np.eye(5)[2 + BATCHES]
EMBEDDINGS = {"raw": RAW, "erased": NOISE[:, :3], "corrected": CORRECTED}


def ranked(embeddings=EMBEDDINGS, labels=LABELS, batches=BATCHES, **options):
    return cg.rank_embeddings(embeddings, labels, batches=batches, **options)


def assessed(X, labels, batches):
    asked = {"measures": BIOLOGY + MIXING, "options": {"within_labels": True}}
    return cg.assess(X, labels, batches=batches, **asked)


@pytest.fixture(scope="module")
def ranking():
    return ranked()


def test_the_total_is_sixty_parts_biology_and_forty_parts_mixing(ranking):
    assert isinstance(ranking, cg.Ranking)
    assert (ranking.best.name, ranking.by) == ("corrected", "total")
    for name, X in EMBEDDINGS.items():
        scores = dict(assessed(X, LABELS, BATCHES))
        shuffles = (np.random.default_rng(seed).permutation(LABELS) for seed in range(1, 6))
        chances = [0, 0.5, np.mean([cg.clisi(X, each) for each in shuffles]), 119 / 239]
        parts = zip(BIOLOGY, chances, strict=True)
        biology = np.mean([max(scores[each] - low, 0) / (1 - low) for each, low in parts])
        found = dict(ranking[name].scores)
        assert found["bio_conservation"] == pytest.approx(biology, abs=0.01)
        biology = found["bio_conservation"]
        mixing = np.mean([scores[each] for each in MIXING]) * min(biology / 0.2, 1)
        scores |= {"bio_conservation": biology, "batch_correction": mixing}
        assert found == pytest.approx(scores | {"total": 0.6 * biology + 0.4 * mixing})


@pytest.mark.parametrize(
    "types", [np.arange(600) % 4, np.arange(600) % 20 // 19, np.arange(600) % 25]
)
@pytest.mark.parametrize("gap", [2.5, 6])
def test_random_numbers_never_beat_unmixed_real_data(types, gap):
    noise, other = np.random.default_rng(1).normal(size=(2, 600, 28))
    batches = np.arange(600) % 3
    real = other + gap * np.eye(28)[types] + 8 * np.eye(28)[25 + batches]
    found = ranked({"noise": noise, "real": real}, types, batches)
    assert found.best.name == "real"
    assert found["noise"].scores["bio_conservation"] < 0.05


def test_perfect_mixing_passes_kbet_where_batches_differ_in_their_types():
    types, batches = np.repeat([0, 0, 1, 1], 150), np.repeat([0, 1, 1, 2], 150)
    perfect = np.random.default_rng(0).normal(size=(600, 5)) + 20 * np.eye(5)[types]
    unmixed = perfect + 20 * np.eye(5)[2 + batches]
    found = ranked({"perfect": perfect, "unmixed": unmixed}, types, batches)
    assert found["perfect"].scores["kbet"] > 0.9  # a test at the 5% level
    assert found["unmixed"].scores["kbet"] == 0


def test_an_embeddings_scores_do_not_depend_on_the_others(ranking):
    assert dict(ranked({"raw": RAW})["raw"].scores) == dict(ranking["raw"].scores)


def test_embeddings_are_joined_by_id_and_each_drops_its_own_gaps():
    ids = np.array([f"cell {row}" for row in range(240)])
    raw, corrected = pd.DataFrame(RAW.copy(), ids), pd.DataFrame(CORRECTED, ids)[5:][::-1]
    labels, batches = pd.Series(LABELS.copy(), ids), dict(zip(ids, BATCHES, strict=True))
    raw.iloc[5, 0], labels.iloc[6] = np.nan, 9
    given = {"raw": raw, "corrected": corrected}, labels, batches
    with pytest.raises(cg.InputError, match=r"embedding 'corrected'.* lacks 5 ") as error:
        ranked(*given, missing="drop")
    assert error.value.code == "unmatched_id"
    with pytest.raises(cg.InputError, match=r"embedding 'raw'.* has 1 incomplete") as error:
        ranked(*given, unmatched="drop")
    assert error.value.code == "missing_value"
    found = ranked(*given, unmatched="drop", missing="drop", noise=9)
    assert (found.n, found.left_out) == (234, {"unmatched_id": 5, "truth_noise": 1})
    for name, gone in {"raw": [5, 6], "corrected": [0, 1, 2, 3, 4, 6]}.items():
        X, *columns = (np.delete(each, gone, 0) for each in (EMBEDDINGS[name], LABELS, BATCHES))
        assert dict(found[name].scores) == pytest.approx(ranked({name: X}, *columns)[name].scores)


SHORT = {"whole": CORRECTED, "short": dict(list(enumerate(CORRECTED))[60:])}


def test_an_embedding_that_lacks_rows_is_penalized_alone(ranking):
    found = ranked(SHORT, unmatched="penalize")
    assert dict(found["whole"].scores) == pytest.approx(ranking["corrected"].scores)
    short, X, labels = found["short"], CORRECTED[60:], LABELS[60:]
    assert (short.n, short.coverage, short.withheld) == (240, 0.75, {"unmatched_id": 60})
    assert short.scores["silhouette"] == pytest.approx(0.75 * silhouette_score(X, labels))
    for name, score in assessed(X, labels, BATCHES[60:]).items():
        assert short.scores[name] == pytest.approx(0.75 * score)
    assert (found.best.name, found.n, found.left_out) == ("whole", 240, {})


def test_the_refusal_of_an_embedding_that_lacks_rows_says_what_the_penalty_does():
    with pytest.raises(cg.InputError, match='unmatched="penalize" to count those rows against'):
        ranked(SHORT)


def test_a_measure_without_a_value_is_left_out_of_its_mean_with_a_note():
    found = ranked({"raw": RAW}, batches=LABELS)
    scores = found["raw"].scores
    others = [scores[name] for name in ("ilisi", "graph_connectivity")]
    assert scores["batch_correction"] == pytest.approx(np.mean(others))
    assert "left out of its mean" in found.notes[-1]


def test_neighbours_can_be_ranked_on_the_measures_that_need_nothing_else():
    given = {"graph": cg.Neighbors.find(RAW, 89), "points": RAW}
    served = ["clisi", "neighbor_purity", "ilisi", "kbet", "graph_connectivity"]
    with pytest.raises(cg.InputError) as error:
        ranked(given)
    assert f"measures={served}" in str(error.value)
    found = ranked(given, measures=served)
    assert dict(found["graph"].scores) == dict(found["points"].scores)


def test_embeddings_are_compared_on_equally_many_neighbours():
    given, names = {"few": cg.Neighbors.find(RAW, 9), "all": RAW}, ["neighbor_purity", MIXING[-1]]
    with pytest.raises(cg.InputError, match=r"options=.{12}: 9"):
        ranked(given, measures=names)
    found = ranked(given, measures=names, options={"neighbors": 9})
    assert dict(found["few"].scores) == dict(found["all"].scores)


def test_the_result_can_be_read_saved_and_drawn(ranking):
    assert str(ranking).startswith("corrected is the best of 3 by total")
    assert json.loads(json.dumps(ranking.to_dict()))["groups"]["batch_correction"] == MIXING
    assert ranking.to_frame()["total"].is_monotonic_decreasing
    assert "Batches mixed" in report.to_html(ranking)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"embeddings": [RAW]}, "must map"),
        ({"embeddings": {"a": cg.Graph(np.ones((240, 240)))}}, "not Graph"),
        ({"embeddings": {"a": RAW, "b": RAW[1:]}}, "embedding 'b'.* has 239"),
        ({"embeddings": {"a": RAW + np.inf}}, "embedding 'a'.*finite"),
        ({"batches": [0] * 240}, "same value in batches"),
        ({"measures": ["ilisi", "kbet"]}, "one or more of silhouette"),
    ],
)
def test_unusable_input_is_refused(arguments, cause):
    with pytest.raises(cg.InputError, match=cause):
        ranked(**arguments)
