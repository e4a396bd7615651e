from collections import Counter

import array_api_strict
import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from elsewhere import CUTS, in_dask, on_device
from hypothesis import given
from hypothesis import strategies as st

from clustergauge.errors import InputError
from clustergauge.inputs.labels import encode
from clustergauge.inputs.options import AS_GIVEN, checked_options
from clustergauge.kernels import sizes
from clustergauge.kernels.device import Device
from clustergauge.measures.labels.contingency import Contingency, table_of

anywhere = pytest.mark.parametrize("put", [in_dask, on_device])
count = Contingency.from_labels


@pytest.fixture(autouse=True, scope="module")
def small_blocks():
    with pytest.MonkeyPatch.context() as patch, dask.config.set(scheduler="synchronous"):
        patch.setattr(sizes, "DEVICE_ROWS", 7)
        yield


def cells_of(table):
    """Each cell as (class, cluster, count). Singletons of noise share the noise label."""
    matrix = table.to_sparse().tocoo()
    columns = table.classes[matrix.row], table.clusters[matrix.col], matrix.data
    return Counter(zip(*columns, strict=True))


def cells_by_definition(rows, noise_as="cluster"):
    whole = all(weight == int(weight) for *_, weight in rows)
    classes = {truth for truth, *_ in rows if truth == truth}
    noisy_classes = {-1} if noise_as != "cluster" and classes <= {-1, 0, 1} else set()
    sums, singletons = Counter(), Counter()
    for truth, pred, weight in rows:
        if truth != truth or pred != pred or not weight:
            continue
        if noise_as == "cluster" or (pred != -1 and truth not in noisy_classes):
            sums[truth, pred] += weight
        elif noise_as != "drop":
            singletons[truth, pred, 1 if whole else weight] += int(weight) if whole else 1
    return singletons + Counter((*cell, total) for cell, total in sums.items())


LABELS = st.sampled_from([-1.0, 0.0, 1.0, 2.5, np.nan])
ROWS = st.one_of(
    st.lists(st.tuples(LABELS, LABELS, st.sampled_from(weights)), max_size=30)
    for weights in ([0, 1, 3], [0, 0.25, 0.5, 1, 2])
).map(lambda rows: [*rows, (0.0, 0.0, 1)])
NOISE_AS = st.sampled_from(["penalize", "drop", "singletons", "cluster"])


def assert_one_shot(rows, columns, noise_as):
    options = checked_options({"noise": -1, "noise_as": noise_as, "missing": "drop"})
    table, one_shot = (table_of(*each, options, None) for each in (columns, np.array(rows).T))
    assert (table.n, table.left_out) == (one_shot.n, one_shot.left_out)
    assert cells_of(table) == cells_by_definition(rows, noise_as)


@given(ROWS, st.tuples(CUTS, CUTS, CUTS), NOISE_AS)
def test_any_dask_chunking_gives_the_one_shot_table(rows, cuts, noise_as):
    assert_one_shot(rows, list(map(in_dask, np.array(rows).T, cuts)), noise_as)


@given(ROWS, NOISE_AS)
def test_a_device_gives_the_one_shot_table(rows, noise_as):
    assert_one_shot(rows, list(map(on_device, np.array(rows).T)), noise_as)


@anywhere
def test_labels_in_memory_can_stand_beside_labels_elsewhere(put):
    truth, pred, weights = ["a", "b", 1, "2"] * 5, [2**53, 2**53 + 1] * 10, list(range(20))
    table = count(truth, put(pred), weights=weights)
    assert cells_of(table) == cells_by_definition(list(zip(truth, pred, weights, strict=True)))


@anywhere
def test_whole_weights_add_up_exactly_and_small_ones_survive_beside_large(put):
    labels = put([True, True, False, False])
    whole = count(labels, labels, weights=put([2**60, 1, 1, 1]))
    assert whole.class_sizes.tolist() == [2, 2**60 + 1]
    fractions = count(labels, labels, weights=put([1e-200, 1e-200, 1e200, 1e200]))
    assert fractions.class_sizes.tolist() == [2e200, 2e-200]


@anywhere
@pytest.mark.parametrize(
    ("pred", "weights", "message"),
    [
        ([0.0] * 9 + [np.nan], None, r"In rows (3 to 9.* row 6|7 to 9.* row 2)\. Pass missing="),
        ([0] * 10, [1] * 9 + [-1], "weights must be finite and not negative"),
        ([0] * 9, None, "truth has 10 rows but pred has 9"),
        ([[0, 1]] * 10, None, "pred must be one-dimensional"),
    ],
)
def test_bad_input_is_refused_as_in_memory(put, pred, weights, message):
    with pytest.raises(InputError, match=message):
        count(put([0] * 10), put(pred), weights=weights and put(weights))


@anywhere
def test_no_rows_is_an_error(put):
    with pytest.raises(InputError, match="no rows to score"):
        table_of(put([]), put([]), None, AS_GIVEN, None)


@anywhere
def test_what_needs_all_rows_in_memory_refuses_to_fetch_them(put):
    with pytest.raises(InputError, match="needs all its rows in memory"):
        encode(put([1, 2, 3]))


def test_only_cells_leave_the_device(monkeypatch):
    fetched, fetch = [], Device.fetch
    monkeypatch.setattr(sizes, "DEVICE_ROWS", 500)
    monkeypatch.setattr(Device, "fetch", lambda d, x: fetched.append(x.shape[0]) or fetch(d, x))
    rows = np.arange(1200)
    table = count(on_device(rows % 2), on_device(rows % 3), weights=on_device(rows * 0 + 0.5))
    assert table.to_numpy().tolist() == [[100] * 3] * 2
    assert max(fetched) == 6


def test_inputs_on_two_devices_are_refused():
    first, second = (
        array_api_strict.asarray([1], device=array_api_strict.Device(name))
        for name in ("device1", "device2")
    )
    with pytest.raises(InputError, match="one library and one device"):
        count(first, second)


FRAME = pd.DataFrame(
    {"truth": pd.Categorical([*"aabbc"] * 4), "pred": [*"xyzz"] * 5, "weight": range(20)},
    index=np.arange(20) * 10,
)
EXPECTED = cells_by_definition(list(FRAME.itertuples(index=False)))


@pytest.mark.parametrize(
    "pred",
    [
        dd.from_pandas(FRAME, npartitions=3).pred,
        dd.from_pandas(FRAME, npartitions=7).pred.clear_divisions(),
        dd.from_pandas(FRAME, npartitions=3).pred.map_partitions(lambda part: part[::-1]),
        dd.from_pandas(FRAME, npartitions=4).pred.astype(object).to_dask_array(),
        FRAME.pred,
    ],
    ids=["one frame", "other partitions", "other order within", "unknown chunks", "pandas"],
)
def test_partitions_that_differ_are_lined_up(pred):
    frame = dd.from_pandas(FRAME, npartitions=3)
    assert cells_of(count(frame.truth, pred, weights=frame.weight)) == EXPECTED


@pytest.mark.parametrize("partitions", [1, 2, 3])
def test_series_with_ids_in_other_partitions_are_refused(partitions):
    backwards = dd.from_pandas(FRAME[::-1], npartitions=partitions, sort=False)
    with pytest.raises(InputError, match="different ids"):
        count(dd.from_pandas(FRAME, npartitions=2).truth, backwards.pred)


def test_the_columns_of_a_join_come_from_one_run_of_it():
    def in_new_order(part):  # as a shuffle may leave it
        return part.sample(frac=1, random_state=np.random.default_rng()).reset_index(drop=True)

    left, right = (
        dd.from_pandas(pd.DataFrame({"id": range(60), name: np.arange(60) % 6}), npartitions=3)
        for name in ("truth", "pred")
    )
    joined = left.merge(right, on="id").map_partitions(in_new_order)
    assert (count(joined.truth, joined.pred).to_numpy() == 10 * np.eye(6)).all()


def test_a_chunk_longer_than_declared_is_refused():
    labels = da.from_delayed(dask.delayed(np.zeros)(5), shape=(4,), dtype=float)
    with pytest.raises(InputError, match="5 rows where 4 were expected"):
        count(labels, labels)
