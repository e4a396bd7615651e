"""Withheld rows where they are easily lost: in tables, samples, embeddings and pairs of peers."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, silhouette_score

import clustergauge as cg

N = 48
X, TRUTH = make_blobs(N, centers=3, random_state=0)
PRED = np.roll(TRUTH, 1)
RIVAL = np.where(np.arange(N) % 3, TRUTH, -1)
SPOILED, WEIGHTS = np.arange(N) % 10 == 2, np.arange(N) % 3


def test_a_table_remembers_the_withheld_rows_that_were_dropped_from_it(tmp_path):
    pred = np.where(SPOILED, None, PRED)
    cg.Contingency.from_labels(TRUTH, pred, weights=WEIGHTS, missing="drop").save(tmp_path / "t")
    loaded = cg.Contingency.load(tmp_path / "t")
    scores = cg.compare(loaded + cg.Contingency.from_labels(TRUTH, PRED))
    assert scores.coverage == pytest.approx(1 - WEIGHTS[SPOILED].sum() / (WEIGHTS.sum() + N))
    assert scores.withheld == {"missing": np.count_nonzero(WEIGHTS[SPOILED])}


def test_rows_without_any_membership_are_noise():
    shares = np.eye(3)[PRED] * ~SPOILED[:, None]
    scores = cg.compare(TRUTH, cg.Memberships(shares), measures="ari")
    alone = np.where(SPOILED, 3 + np.arange(N), PRED)
    assert scores["ari"] == pytest.approx(adjusted_rand_score(TRUTH, alone))


def test_a_measure_of_points_ranks_candidates_whose_noise_is_penalized():
    ranking = cg.rank({"whole": PRED, "trimmed": RIVAL}, X=X, by="within_ss")
    kept = RIVAL >= 0
    scatter = sum(X[k == RIVAL].var(axis=0).sum() * (k == RIVAL).sum() for k in range(3))
    assert ranking["trimmed"].scores["within_ss"] == pytest.approx(scatter / kept.mean())


ENTITIES = np.arange(300) // 3
IS_SAMPLED = ENTITIES % 10 == 0


def test_a_sample_of_entities_is_refused_when_a_label_marks_the_unlabelled_rows_too():
    truth, merged = np.where(IS_SAMPLED, ENTITIES, -1), ENTITIES // 2
    with pytest.raises(cg.InputError) as raised:
        cg.compare(truth, merged, truth_noise=-1)
    assert raised.value.code == "undeclared_sample"
    # Each cluster has 15 pairs, of which 6 lie within an entity.
    assert cg.pair_precision(truth, merged, truth_noise=-1, truth_sample="uniform") == 6 / 15
    assert cg.pair_precision(truth, merged, truth_noise=-1, missing="drop") == 1


def test_the_coverage_beside_a_sample_counts_the_unlabelled_rows():
    whole = pd.Series(ENTITIES // 2)
    runs = {"whole": whole, "cut": whole[IS_SAMPLED], "noisy": whole.where(IS_SAMPLED, -1)}
    ranking = cg.rank(runs, truth=pd.Series(ENTITIES)[IS_SAMPLED], truth_sample="uniform")
    assert {name: each.coverage for name, each in ranking.items()} == {
        "whole": 1,
        "cut": 0.1,
        "noisy": 0.1,
    }


def test_a_third_candidate_does_not_change_the_agreement_of_two_others():
    runs = {"a": dict(enumerate(TRUTH)), "b": dict(enumerate(PRED)), "c": dict(enumerate([0] * 96))}
    ranking = cg.rank(runs, unmatched="penalize")
    assert ranking.agreement["a"]["b"] == pytest.approx(adjusted_rand_score(TRUTH, PRED))
    assert ranking["a"].coverage == 0.5


@pytest.mark.parametrize("rule", ["penalize", "singletons"])
def test_an_embedding_gains_nothing_by_lacking_a_batch(rule):
    batches = pd.Series(np.arange(N) % 2)
    apart = pd.DataFrame(X + 0.5 * batches.to_numpy()[:, None])
    spaces, measures = (
        {"whole": apart, "half": apart[batches == 0]},
        ["silhouette", "batch_silhouette"],
    )
    ranking = cg.rank_embeddings(
        spaces, pd.Series(TRUTH), batches=batches, measures=measures, unmatched=rule
    )
    assert ranking["half"].scores["silhouette"] == pytest.approx(
        silhouette_score(X[::2], TRUTH[::2]) / 2
    )
    assert (ranking.best.name, ranking["half"].scores["batch_correction"]) == ("whole", 0)


def test_naming_minus_one_finds_it_as_text_too():
    text = np.where(SPOILED, -1, PRED).astype(str)
    alone = np.where(SPOILED, 9 + np.arange(N), PRED)
    assert cg.ari(TRUTH, text, noise=-1) == pytest.approx(adjusted_rand_score(TRUTH, alone))


def test_a_clustering_of_no_rows_still_has_a_frame_and_shares():
    runs = {"groups": cg.Groups([[0, 1, 2], [2, 3, 4, 5]]), "none": [-1] * 6}
    ranking = cg.rank(runs, truth=[0, 0, 0, 1, 1, 1], noise_as="drop")
    assert ranking.to_frame()["coverage"].tolist() == [1, 0]
    changes = cg.explain([0, 0, 1, 1], [None] * 4, changes=True, missing="penalize")
    assert [each.change for each in changes.shares] == [-0.5, -0.5]
