from collections import Counter

import numpy as np
import pandas as pd
import pytest

from clustergauge.errors import InputError
from clustergauge.files import join, read
from clustergauge.files.database import Database, open_database
from clustergauge.files.opening import open_inputs
from clustergauge.files.rows import fetch_rows
from clustergauge.files.source import Reading
from clustergauge.inputs.options import AS_GIVEN


def pairs(data):
    return list(zip(*(labels.tolist() for labels in data.labels.values()), strict=True))


def counted(*named, **options):
    with open_database() as database:
        job = open_inputs(database, named, Reading(**options))
        return fetch_rows(job, AS_GIVEN, counted=True)[0]


@pytest.mark.parametrize("suffixes", [("csv", "csv"), ("parquet", "parquet"), ("csv", "parquet")])
def test_the_join_and_its_counts_equal_a_pandas_merge(suffixes):
    random = np.random.default_rng(0)
    frames = [
        pd.DataFrame({"id": random.permutation(600)[:500], name: random.integers(4, size=500)})
        for name in "ab"
    ]
    frames[0]["w"] = random.integers(1, 9, size=500) / 4
    a, b = (f"{name}.{suffix}" for name, suffix in zip("ab", suffixes, strict=True))
    for frame, path in zip(frames, (a, b), strict=True):
        getattr(frame, f"to_{path[2:]}")(path, index=False)
    merged = frames[0].merge(frames[1])

    data = read(f"{a}:a", f"{b}:b", id="id")
    left = frames[0].merge(frames[1], "left")
    assert data.ids.astype(int).tolist() == left["id"].tolist()
    assert [str(label) for label in data.labels["b"]] == [
        f"unmatched {row.id}" if np.isnan(row.b) else f"{row.b:.0f}" for row in left.itertuples()
    ]
    assert data.left_out == {"unmatched_id": 500 - len(merged)}

    data = read(f"{a}:a", f"{b}:b", id="id", unmatched="drop")
    assert data.ids.astype(int).tolist() == merged["id"].tolist()
    np.testing.assert_array_equal(np.array(pairs(data), dtype=int), merged[["a", "b"]])
    assert data.left_out == {"unmatched_id": 2 * (500 - len(merged))}

    rows = counted(("truth", f"{a}:a"), ("labels", f"{b}:b"), ("weights", f"{a}:w"), id=["id"])
    labels = (np.append(x.names.astype(int), -1)[x.codes] for x in rows.candidates.values())
    weights = np.where(rows.unusable["unmatched_id"], 0, rows.weights.values)
    found = pd.DataFrame(
        dict(zip("ab", labels, strict=True)) | {"n": rows.weights.rows, "w": weights}
    )
    outer = frames[0].merge(frames[1], "outer").fillna({"a": -1, "b": -1, "w": 0}).assign(n=1)
    found, expected = (each.groupby(["a", "b"])[["n", "w"]].sum() for each in (found, outer))
    assert found.to_dict() == expected.to_dict()
    assert len(rows) <= 16 + 2 * (500 - len(merged))  # the matched rows come as cells


def test_three_files_keep_the_ids_of_the_first_or_those_that_all_have(save):
    sources = [
        save(f"{ids}.csv", "id,c\n" + "".join(f"{i},{i}\n" for i in ids))
        for ids in ("abc", "cbd", "bcd")
    ]
    assert read(*sources, id="id").ids.tolist() == list("abc")
    data = read(*sources, id="id", unmatched="drop")
    assert pairs(data) == [("b",) * 3, ("c",) * 3]
    assert data.notes[-1] == "Rows with no partner: 1 only in abc.csv; 1 not in abc.csv."


def test_each_file_can_have_its_own_id_column(save):
    save("a.csv", "spot,c\nx,1\ny,2\n,3\n,3\n")
    save("b.csv", "barcode,k\ny,b\nx,a\n,c\n")
    data = read("a.csv", "b.csv", id=["spot", "barcode"])
    assert pairs(data) == [("1", "a"), ("2", "b")]
    assert data.left_out == {"missing_id": 3}
    with pytest.raises(InputError, match=r"once for each file, in this order: a\.csv, b\.csv"):
        read("a.csv:c", "b.csv:k", id="spot")


@pytest.mark.parametrize("first_look", [1, 100])
@pytest.mark.parametrize(("a", "b"), [("xyy", "xy"), ("xy", "xyy"), ("xyy", "xyy"), ("xyy", "xz")])
def test_a_repeated_id_is_named_wherever_it_is(save, monkeypatch, first_look, a, b):
    monkeypatch.setattr(join, "_FIRST_LOOK", first_look)
    for name, ids in (("a.csv", a), ("b.csv", b)):
        save(name, "id,c\n" + "".join(f"{id},1\n" for id in ids))
    with pytest.raises(InputError, match='repeats "y"'):
        read("a.csv", "b.csv", id="id")
    with pytest.raises(InputError, match='repeats "y"'):
        counted(("truth", "a.csv"), ("labels", "b.csv"), id=["id"])


def test_an_id_repeated_late_and_often_does_not_multiply_without_end():
    ids = np.minimum(np.arange(600_000), 300_000)  # 9e10 pairs, if they were all made
    for name in "ab":
        pd.DataFrame({"id": ids, "c": 1}).to_parquet(f"{name}.parquet")
    with pytest.raises(InputError, match='repeats "300000"'):
        counted(("truth", "a.parquet"), ("labels", "b.parquet"), id=["id"])


def test_whole_numbers_meet_with_all_their_digits_unless_taken_as_given(save):
    save("a.csv", "id,c\n007,a\n008,a\n12345678901234567890,b\n")
    save("b.csv", "id,k\n7,a\n9,a\n12345678901234567890,c\n12345678901234567891,d\n")
    assert pairs(read("a.csv", "b.csv", id="id", unmatched="drop")) == [("a", "a"), ("b", "c")]
    data = read("a.csv", "b.csv", id="id", unmatched="drop", as_given="ids")
    assert pairs(data) == [("b", "c")]
    assert '"id" of a.csv: "007", "008".' in data.notes[-1]


def test_no_matching_id_is_an_error_that_shows_both_sides(save):
    save("a.csv", "id,c\nAAC-1,a\n")
    save("b.csv", "id,k\ns1_AAC-1,a\n")
    with pytest.raises(InputError, match=r'No id is in every file.*"AAC-1".*"s1_AAC-1"'):
        read("a.csv:c", "b.csv:k", id="id")


@pytest.mark.parametrize("heading", ["sample", "Barcode", ""])
def test_ids_in_different_orders_are_not_matched_by_position(save, heading):
    save("a.csv", "sample,c\n0,a\n1,a\n2,b\n")
    save("b.csv", f"k,{heading or 'x'}\nq,2\np,0\np,1\n" if heading else ",k\n2,q\n0,p\n1,p\n")
    with pytest.raises(InputError, match='Pass --id "sample"'):
        read("a.csv:c", "b.csv:k")
    assert pairs(read("a.csv:c", "b.csv:k", by_position=True))[0] == ("a", "q")


def test_two_ids_swapped_far_down_are_noticed(save):
    ids = [f"cell{number}" for number in range(3_000)]
    save("a.csv", "name,c\n" + "".join(f"{id},1\n" for id in ids))
    save("b.csv", "name,k\n" + "".join(f"{id},1\n" for id in [*ids[:-2], ids[-1], ids[-2]]))
    with pytest.raises(InputError, match="different orders"):
        read("a.csv:c", "b.csv:k")


def test_row_numbers_of_r_and_pandas_are_no_reason_to_refuse(save):
    save("r.csv", '"","c"\n"1",a\n"2",a\n"3",b\n')
    save("pandas.csv", ",k\n0,p\n1,p\n2,q\n")
    assert Counter(pairs(read("r.csv", "pandas.csv"))) == {("a", "p"): 2, ("b", "q"): 1}


def test_files_of_different_lengths_are_not_matched_by_position(save):
    with pytest.raises(InputError, match=r"a\.txt has 3 rows and b\.txt has 2.*--header"):
        read(save("a.txt", "0\n1\n1\n"), save("b.txt", "1\n1\n"))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r\r\n"])
@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ("1\n\n2\n\n\n", "5\n6\n\n", [("1", "5"), ("2", "6")]),
        ("1\n\n2\n", "5\n6\n7\n", [("1", "5"), (None, "6"), ("2", "7")]),
        ('1\n2\n""\n', "5\n6\n7\n", [("1", "5"), ("2", "6"), (None, "7")]),
        ("1\n\n2\n3\n", "5\n6\n\n7\n", [("1", "5"), (None, "6"), ("2", None), ("3", "7")]),
    ],
)
def test_a_blank_line_is_a_missing_label_only_where_that_lines_the_files_up(
    save, a, b, expected, end
):
    sources = save("a.txt", a.replace("\n", end)), save("b.txt", b.replace("\n", end))
    assert pairs(read(*sources)) == expected


def test_a_pattern_takes_no_id_for_a_labeling_so_its_order_is_still_checked(save):
    save("truth.csv", "sample,c\nx,a\ny,a\nz,b\n")
    data = read(save("runs.csv", "sample,k,alone\nx,1,1\ny,1,2\nz,2,3\n") + ":*", "truth.csv:c")
    assert list(data.labels) == ["k", "alone", "c"]
    assert 'passed over "sample"' in data.notes[0]
    with pytest.raises(InputError, match="different orders"):
        read(save("runs.csv", "sample,k\nz,2\nx,1\ny,1\n") + ":*", "truth.csv:c")


@pytest.mark.parametrize("most_at_once", [1, 16])
@pytest.mark.parametrize("id", [(), "id"])
def test_points_in_several_parts_keep_their_labels_on_many_threads(
    save, monkeypatch, id, most_at_once
):
    monkeypatch.setattr("os.cpu_count", lambda: 8)
    monkeypatch.setattr(join, "_MOST_AT_ONCE", most_at_once)
    edges = [0, 30_000, 30_010, 36_000, 36_005, 40_000]  # short parts finish first
    for part, span in enumerate(map(range, edges, edges[1:])):
        save(f"x{part}.csv", "id,x\n" + "".join(f"r{n},{n}\n" for n in span))
    order = range(edges[-1])[:: -1 if id else 1]
    save("k.csv", "id,k\n" + "".join(f"r{n},{n}\n" for n in order))
    named = ("labels", "k.csv:k"), ("points", "x?.csv:x")
    with open_database(threads=8) as database:
        job = open_inputs(database, named, Reading(id=[id] if id else []))
        rows, places = fetch_rows(job, AS_GIVEN, counted=False)
    ((_, points),), (own,), labels = job.points.values(), places.values(), rows.candidates["k"]
    assert len(own) == edges[-1]
    np.testing.assert_array_equal(labels.names[labels.codes].astype(int), points.values[own, 0])


@pytest.mark.parametrize("id", [(), "id"])
def test_many_files_take_little_memory_and_a_fixed_number_of_queries_each(save, monkeypatch, id):
    queries, execute = [], Database._execute
    monkeypatch.setattr(Database, "_execute", lambda *it: queries.append(it[1]) or execute(*it))
    counts = []
    for files in (17, 34):
        queries.clear()
        for number in range(files):
            rows = [f"r{row},{row % (number + 1)}\n" for row in range(40)]
            save(f"run{number}.csv", "id,c\n" + "".join(rows[::-1] if id and number else rows))
        with open_database("200MB") as database:
            job = open_inputs(
                database, [("candidates", "run*.csv:c")], Reading(id=[id] if id else [])
            )
            found = fetch_rows(job, AS_GIVEN, counted=True)[0].candidates
        for number, labeling in enumerate(found.values()):
            assert labeling.codes.tolist() == [row % (number + 1) for row in range(40)]
        counts.append(len(queries))
    assert counts[1] <= 2.1 * counts[0]


def test_one_file_in_another_order_is_noticed_among_many(save):
    for number in range(10):
        save(f"run{number}.csv", "name,c\n" + ("x,1\ny,1\n" if number < 9 else "y,1\nx,1\n"))
    with pytest.raises(InputError, match=r"run9\.csv look like the same ids in different orders"):
        read("run*.csv:c")
