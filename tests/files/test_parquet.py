import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from clustergauge.errors import InputError
from clustergauge.files import read


def write(path, **columns):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)


def labels(source, **options):
    (only,) = read(source, **options).labels.values()
    return only.tolist()


def test_columns_that_differ_only_in_case_are_kept_apart():
    write("t.parquet", nested=[{"a": 1, "b": [2]}], Cluster=[1], cluster=[2], cluster_1=[3])
    found = read("t.parquet:clu*").labels
    assert {name: value for name, (value,) in found.items()} == {
        "Cluster": 1,
        "cluster": 2,
        "cluster_1": 3,
    }
    assert labels("t.parquet:cluster") == [2]
    with pytest.raises(InputError, match=r"Cluster, cluster\. Write the name exactly"):
        read("t.parquet:CLUSTER")


def test_parts_are_matched_by_the_exact_names_of_their_columns():
    write("cases/1.parquet", K=[1], k=[2])
    write("cases/2.parquet", k=[3], K=[4])
    write("cases/3.parquet", K=[5])
    assert labels("cases:k") == [2, 3, None]
    write("orders/1.parquet", a=[1], b=[2])
    write("orders/2.parquet", c=[0], b=[3], a=[4])
    assert labels("orders:a") == [1, 4]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_nan_is_missing_though_the_statistics_hide_it(dtype):
    write("t.parquet", k=np.array([1, 1, np.nan], dtype), w=np.array([2, np.nan, 2], dtype))
    assert labels("t.parquet:k") == [1, 1, None]
    np.testing.assert_array_equal(read(points="t.parquet:w").points.ravel(), [2, np.nan, 2])


@pytest.mark.parametrize("name", ["customer", None])
@pytest.mark.parametrize("index", [range(3), range(10, 4, -2), [7, 2, 3]])
def test_a_pandas_index_holds_ids_and_is_no_feature(index, name):
    frame = pd.DataFrame({"k": [5, 6, 7], "x": 0.5}, pd.Index(index, name=name))
    frame.assign(file_row_number="a", file_index="b").to_parquet("t.parquet")
    assert read("t.parquet:k", id=name or "index").ids.tolist() == list(index)
    assert read("t.parquet:k", points="t.parquet").features == ("x",)


def test_each_part_keeps_its_own_stretch_of_the_index():
    frame = pd.DataFrame({"k": range(7)}, pd.RangeIndex(1, 8, name="id"))
    Path("t").mkdir()
    for number, part in enumerate([frame[:2], frame[2:4], frame.iloc[[6, 4, 5]]]):
        part.to_parquet(f"t/{number}.parquet")
    assert read("t", id="id").ids.tolist() == [1, 2, 3, 4, 7, 5, 6]


def test_a_range_that_no_longer_fits_its_rows_is_no_index():
    frame = pd.DataFrame({"k": range(4)}, pd.RangeIndex(4, name="id"))
    pq.write_table(pa.Table.from_pandas(frame).slice(2), "t.parquet")
    with pytest.raises(InputError, match='no column "id"'):
        read("t.parquet:k", id="id")


def test_a_shuffled_frame_is_not_matched_by_position_with_its_original(save):
    frame = pd.DataFrame({"k": [5, 6, 7]})
    frame.to_parquet("a.parquet")
    frame.iloc[[2, 0, 1]].to_parquet("b.parquet")
    with pytest.raises(InputError, match='Pass --id "index"'):
        read("a.parquet", "b.parquet")
    joined = read("a.parquet", "b.parquet", id="index").labels
    assert joined["a.parquet"].tolist() == joined["b.parquet"].tolist()
    assert read("a.parquet", save("c.csv", "id,c\n20,x\n0,x\n1,y\n") + ":c").notes == ()


@pytest.mark.parametrize("source", ["k=9/t", "k=9/t/*/*.parquet", "k=9/../k=9/t/**/*.parquet"])
def test_only_folders_below_what_was_named_are_columns(source):
    write("k=9/t/site=a%2Fb/0.parquet", k=[1])
    assert labels(f"{source}:site") == ["a/b"]
    write("k=9/t/site=__HIVE_DEFAULT_PARTITION__/0.parquet", k=[2])
    found = read(f"{source}:k", f"{source}:site").labels
    assert dict(zip(found["k"], found["site"], strict=True)) == {1: "a/b", 2: None}


def commit(version, *actions):
    Path("t/_delta_log").mkdir(parents=True, exist_ok=True)
    Path(f"t/_delta_log/{version:020}.json").write_text("\n".join(map(json.dumps, actions)))


@pytest.fixture
def delta():
    write("t/a b.parquet", k=[1])
    write("t/c.parquet", k=[2])
    commit(0, {"metaData": {"configuration": {}}}, {"add": {"path": "a%20b.parquet"}})
    commit(1, {"commitInfo": {}}, {"add": {"path": "c.parquet"}})


def test_a_delta_table_whose_files_are_all_current_is_read(delta):
    assert labels("t") == [1, 2]
    commit(2, {"remove": {"path": "c.parquet"}})
    Path("t/c.parquet").unlink()
    assert labels("t") == [1]


def test_a_delta_checkpoint_stands_for_the_versions_before_it(delta):
    Path(f"t/_delta_log/{0:020}.json").unlink()
    with pytest.raises(InputError, match="log does not show"):
        read("t")
    write(f"t/_delta_log/{0:020}.checkpoint.parquet", add=[None, {"path": "a%20b.parquet"}])
    assert labels("t") == [1, 2]


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        ({"remove": {"path": "c.parquet"}}, "does not list c.parquet"),
        ({"add": {"path": "c.parquet", "deletionVector": {"cardinality": 1}}}, "as deleted"),
        ({"metaData": {"configuration": {"delta.columnMapping.mode": "name"}}}, "names"),
        ("damaged", "log does not show"),
    ],
)
@pytest.mark.parametrize("source", ["t", "t/*.parquet"])
def test_a_delta_table_that_is_more_than_its_files_is_refused(delta, source, action, cause):
    commit(2, action)
    with pytest.raises(InputError, match=f"Delta table .*{cause}"):
        read(source)


def test_a_delta_table_that_lacks_a_file_is_refused(delta):
    Path("t/c.parquet").unlink()
    with pytest.raises(InputError, match=r"lacks its file c\.parquet"):
        read("t")


@pytest.mark.parametrize(
    ("marker", "kind"), [("t/.hoodie/x", "Hudi"), ("t/metadata/v1.metadata.json", "Iceberg")]
)
def test_other_tables_with_versions_are_refused(save, marker, kind):
    write("t/data/a.parquet", k=[1])
    save(marker, "")
    with pytest.raises(InputError, match=kind):
        read("t")
