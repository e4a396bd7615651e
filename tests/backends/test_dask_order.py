"""Dask inputs after a shuffle, which leaves rows in no promised order."""

from contextlib import suppress

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score, silhouette_score

import clustergauge as cg
from clustergauge import metrics

IDS = np.random.default_rng(0).permutation(60)
ROWS = pd.DataFrame({"id": IDS, "truth": IDS % 6, "pred": IDS % 6, "day": IDS % 7})
ROWS["x"] = ROWS.truth + IDS / 100
OTHER = dd.from_pandas(pd.DataFrame({"id": range(60), "extra": 1}), npartitions=2)
SHUFFLES = {
    "shuffle": lambda frame: frame.shuffle("day"),
    "merge": lambda frame: frame.merge(OTHER, on="id", broadcast=False),
    "broadcast": lambda frame: frame.merge(OTHER, on="id", broadcast=True),
    "sort": lambda frame: frame.sort_values("day"),
    "index": lambda frame: frame.set_index("day"),
    "distinct": lambda frame: frame.drop_duplicates("id"),
}
either_ari = pytest.mark.parametrize("ari", [cg.ari, metrics.adjusted_rand_score])


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def shuffled(how, method="disk"):
    with dask.config.set({"dataframe.shuffle.method": method}):
        frame = SHUFFLES[how](dd.from_pandas(ROWS, npartitions=3))
        return frame, frame.truth.to_dask_array(), frame.pred.to_dask_array()


@pytest.mark.parametrize("method", ["disk", "tasks", "p2p"])
@pytest.mark.parametrize("how", SHUFFLES)
def test_arrays_from_a_shuffled_frame_are_refused(how, method):
    _, truth, pred = shuffled(how, method)
    for ari in cg.ari, metrics.adjusted_rand_score:
        with pytest.raises(cg.InputError, match="may not line up"):
            ari(truth, pred)


@pytest.mark.parametrize("method", ["disk", "tasks"])
@pytest.mark.parametrize("how", SHUFFLES)
def test_optimising_the_arrays_does_not_hide_their_shuffles(how, method):
    _, truth, pred = shuffled(how, method)
    for pair in dask.optimize(truth, pred), (*dask.optimize(truth), *dask.optimize(pred)):
        with pytest.raises(cg.InputError) as error:
            cg.ari(*pair)
        assert error.value.code == "unordered_rows"


@either_ari
def test_optimised_arrays_without_a_shuffle_of_their_own_are_scored(ari):
    for frame in dd.from_pandas(ROWS, npartitions=3), shuffled("sort")[0].persist():
        truth, pred, _ = dask.optimize(frame.truth.values, frame.pred.values, shuffled("sort")[1])
        assert ari(truth, pred) == 1


@pytest.mark.parametrize("how", SHUFFLES)
def test_columns_of_an_optimised_frame_line_up(how):
    frame = shuffled(how)[0].optimize()
    assert cg.ari(frame.truth, frame.pred) == 1


def test_series_that_were_optimised_together_are_right_or_refused():
    frame = dd.from_pandas(ROWS, npartitions=3)
    expected = pytest.approx(adjusted_rand_score(ROWS.truth, ROWS.day))
    assert cg.ari(frame.truth, frame.day) == expected
    with suppress(cg.InputError):
        assert cg.ari(*dask.optimize(frame.truth, frame.day)) == expected


@either_ari
@pytest.mark.parametrize("how", SHUFFLES)
def test_columns_of_a_shuffled_frame_and_arrays_of_a_persisted_one_line_up(ari, how):
    frame, *_ = shuffled(how)
    assert ari(frame.truth, frame.pred + 1) == 1
    frame = frame.persist()
    assert ari(frame.truth.to_dask_array(), frame.pred.to_dask_array()) == 1
    assert ari(frame.truth.to_dask_array(), frame.pred.compute().to_numpy()) == 1


def test_arrays_from_a_merge_with_one_partition_line_up_or_are_refused(tmp_path):
    wide = ROWS.assign(**{f"copy{number}": ROWS.truth for number in range(12)})
    dd.from_pandas(wide, npartitions=8).to_parquet(tmp_path)
    many, one = dd.read_parquet(tmp_path), OTHER.repartition(npartitions=1)

    def ari(frame):  # Dask reads few columns in fewer partitions than many
        return cg.ari(frame[list(wide.columns[-12:])].values[:, 0], frame.pred.values)

    with pytest.raises(cg.InputError, match="may not line up"):
        ari(one.merge(many, on="id"))
    joined = one.merge(many, on="id")
    with pytest.raises(cg.InputError, match="may not line up"):
        cg.ari(*dask.optimize(joined[list(wide.columns[-12:])].values[:, 0], joined.pred.values))
    assert ari(one.merge(many, on="id").persist()) == ari(many.merge(one, on="id")) == 1


@either_ari
def test_columns_of_one_array_from_a_shuffled_frame_line_up(ari):
    both = shuffled("merge")[0][["truth", "pred"]].to_dask_array()
    assert ari(both[:, 0], both[:, 1]) == 1


@pytest.mark.parametrize("silhouette", [cg.silhouette, metrics.silhouette_score])
def test_points_of_a_shuffled_frame_line_up_or_are_refused(silhouette):
    frame, truth, _ = shuffled("merge")
    expected = silhouette_score(ROWS[["x"]], ROWS.truth)
    assert silhouette(frame[["x"]], frame.truth) == pytest.approx(expected)
    for labels in truth, ROWS.truth.to_numpy(), ROWS.truth:
        with pytest.raises(cg.InputError, match="may not line up"):
            silhouette(frame[["x"]], labels)


@either_ari
def test_separately_shuffled_series_line_up_only_by_unique_ids(ari):
    first, second = (dd.from_pandas(rows, npartitions=3) for rows in (ROWS, ROWS[::-1].copy()))
    assert ari(first.set_index("id").truth, second.set_index("id").pred) == 1
    second = dd.from_pandas(ROWS[::-1], npartitions=3, sort=False)
    for how in "index", "merge":
        with pytest.raises(cg.InputError, match="may not line up"):
            ari(SHUFFLES[how](first).truth, SHUFFLES[how](second).pred)


@either_ari
def test_arrays_that_are_reordered_by_position_are_not_taken_for_shuffled(ari):
    truth = da.from_array(IDS % 6, chunks=20)[IDS].rechunk(7)
    assert ari(truth, (IDS % 6)[IDS]) == 1


@either_ari
def test_columns_come_from_one_run_of_the_tasks_that_they_share(ari):
    def in_new_order(part):
        return part.sample(frac=1, random_state=np.random.default_rng()).reset_index(drop=True)

    frame = dd.from_pandas(ROWS, npartitions=2).map_partitions(in_new_order)
    assert ari(frame.truth, frame.pred) == 1
