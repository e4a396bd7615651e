import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from clustergauge.errors import InputError, MissingExtraError
from clustergauge.files import read

FRAME = pd.DataFrame(
    {"id": ["007", "7", "c"], "kind": ["a", None, "é"], "k": [1, 2, 1], "x": [0.5, 1.5, np.nan]}
)


def by_id(data):
    return dict(zip(data.ids.tolist(), data.labels.popitem()[1].tolist(), strict=True))


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.parquet", FRAME.to_parquet),
        ("t.jsonl", lambda path: FRAME.to_json(path, orient="records", lines=True)),
        ("t.jsonl.gz", lambda path: FRAME.to_json(path, orient="records", lines=True)),
        ("t.xlsx", lambda path: FRAME.to_excel(path, startrow=2, startcol=1)),
        ("t.csv.bz2", FRAME.to_csv),
    ],
)
def test_each_table_format_gives_the_frame_that_was_saved(name, write):
    write(name)
    data = read(f"{name}:kind", f"{name}:k", points=name, id="id")
    assert data.ids.tolist() == ["007", "7", "c"]
    assert data.labels["kind"].tolist() == ["a", None, "é"]
    assert list(map(str, data.labels["k"])) == ["1", "2", "1"]
    np.testing.assert_array_equal(data.points, FRAME[["x"]])


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("t.parquet", FRAME.to_parquet, "not a whole Parquet file"),
        ("t.xlsx", FRAME.to_excel, "not a whole Excel workbook"),
        ("t.jsonl", lambda path: FRAME.to_json(path, orient="records", lines=True), "JSON Lines"),
        ("t.npy", lambda path: np.save(path, np.arange(99)), "not a whole .npy"),
    ],
)
def test_a_truncated_file_is_refused(name, write, message):
    write(name)
    os.truncate(name, Path(name).stat().st_size - 15)
    with pytest.raises(InputError, match=message):
        read(f"{name}:k")


def test_a_line_break_in_the_first_cell_of_a_sheet_is_kept():
    pd.DataFrame({"c": ["a\nb", "c"], "x": [1, 2]}).to_excel("t.xlsx", index=False)
    assert read("t.xlsx:c").labels["c"].tolist() == ["a\nb", "c"]


def test_json_keeps_long_ids_and_reads_lists_as_points(save):
    save(
        "t.jsonl",
        '\ufeff{"id": 123456789012345678901, "c": "2024-01-01", "v": [1, 2.5]}\r\n\r\n'
        '{"id": 123456789012345678902, "c": "2024-1-1", "v": [3, null]}\r\n',
    )
    data = read("t.jsonl:c", points="t.jsonl", id="id")
    np.testing.assert_array_equal(data.points, [[1, 2.5], [3, np.nan]])
    assert by_id(data) == {
        "123456789012345678901": "2024-01-01",
        "123456789012345678902": "2024-1-1",
    }


def test_the_nan_that_python_writes_into_json_is_no_label(save):
    save("t.jsonl", '{"id": "a", "c": 1}\n{"id": "b", "c": NaN}\n')
    assert by_id(read("t.jsonl:c", id="id")) == {"a": "1", "b": None}


def test_parquet_keeps_its_types_and_float32_embeddings():
    vectors = np.arange(6, dtype=np.float32).reshape(3, 2) / 3
    labels = [2**53, 2**53 + 1, -1]
    pd.DataFrame({"c": labels, "s": ["NA", "", " a"], "v": list(vectors)}).to_parquet("t.parquet")
    data = read("t.parquet:c", "t.parquet:s", points="t.parquet:v")
    assert [x.tolist() for x in data.labels.values()] == [labels, ["NA", "", " a"]]
    np.testing.assert_array_equal(data.points, vectors, strict=True)


@pytest.mark.parametrize("path", ["parts", "parts/*.parquet"])
def test_parts_are_stacked_in_the_order_of_their_numbers(save, path):
    save("parts/_SUCCESS", "")
    for number in (10, 2):
        pd.DataFrame({"c": [number]}).to_parquet(f"parts/part-{number}.parquet")
    assert read(f"{path}:c").labels["c"].tolist() == [2, 10]


def test_partition_folders_are_a_column():
    FRAME.to_parquet("parts", partition_cols=["k"])
    assert by_id(read("parts:k", id="id")) == {"007": "1", "7": "2", "c": "1"}


def test_the_sheet_is_the_one_with_the_columns_or_the_one_named():
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame({"about": ["penguins"]}).to_excel(book, sheet_name="Read me", index=False)
        FRAME.to_excel(book, sheet_name="Old", index=False)
        FRAME.assign(k=9).to_excel(book, sheet_name="New", index=False)
    data = read("t.xlsx:k")
    assert data.labels["k"].tolist() == ["1", "2", "1"]
    assert 'the sheet "Old"' in data.notes[0]
    assert read("t.xlsx:k", sheet="New").labels["k"].tolist() == ["9"] * 3


@pytest.mark.parametrize(
    "labels",
    [
        np.array([3, -1, 3], ">i2"),
        np.array(["a", "企鹅", "a"]),
        np.array([0.5, 1, 1]),
        [True, False, True],
    ],
)
def test_npy_gives_labels_and_points(labels):
    points = np.asfortranarray(np.arange(6, dtype=np.float32).reshape(3, 2))
    np.save("c.npy", labels)
    np.save("x.npy", points)
    data = read("c.npy", points="x.npy")
    assert data.labels["c.npy"].tolist() == list(labels)
    np.testing.assert_array_equal(data.points, points, strict=True)


def test_npy_is_never_unpickled():
    class Trap:
        def __reduce__(self):
            return os.mkdir, ("sprung",)

    np.save("c.npy", np.array([Trap()]), allow_pickle=True)
    with pytest.raises(InputError, match="never loaded"):
        read("c.npy")
    assert not Path("sprung").exists()


def test_arff_has_comments_quotes_and_question_marks(save):
    save(
        "t.arff",
        "% about\n@RELATION t\n@ATTRIBUTE 'the id' STRING\n@attribute x\tREAL\n"
        "@attribute class{'a, b',企鹅}\n\n@DATA\n007, 1.5, 'a, b'\n% gap\n"
        "'it\\'s',?,企鹅\nc,2,?\n%\n",
    )
    data = read("t.arff:class", points="t.arff", id="the id")
    np.testing.assert_array_equal(data.points, [[1.5], [np.nan], [2]])
    assert by_id(data) == {"007": "a, b", "it's": "企鹅", "c": None}


def test_h5ad_joins_on_its_index_and_gives_obsm_as_points(save):
    anndata = pytest.importorskip("anndata")
    obs = pd.DataFrame({"leiden": pd.Categorical(["0", None, "1"])}, index=["a", "b", "c"])
    pca = np.arange(6.0).reshape(3, 2)
    anndata.AnnData(obs=obs, obsm={"X_pca": pca}).write_h5ad("t.h5ad")
    save("t.csv", "barcode,type\nc,T\nb,B\na,NK\n")
    data = read("t.csv:type", "t.h5ad:leiden", points="t.h5ad:X_pca", id="barcode")
    assert data.labels["type"].tolist() == ["NK", "B", "T"]
    assert data.labels["leiden"].tolist() == ["0", None, "1"]
    np.testing.assert_array_equal(data.points, pca)
    with pytest.raises(InputError, match=r"t\.h5ad:X_pca"):
        read("t.h5ad:leiden", points="t.h5ad")


@pytest.mark.parametrize(
    ("name", "module", "package"),
    [("t.xlsx", "python_calamine", "python-calamine"), ("t.h5ad", "anndata.io", "anndata")],
)
def test_a_missing_extra_names_the_command_that_installs_it(
    save, monkeypatch, name, module, package
):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MissingExtraError, match=f"pip install {package}"):
        read(save(name, "x") + ":k")


def test_lists_of_members_join_on_their_members(save):
    save("pairs.tsv", "p1\tp1\np1\tp3\nNA\tNA\n")
    save("lines.txt", "# one cluster on each line\nNA p3\np1\n")
    data = read("pairs.tsv", "lines.txt")
    assert data.ids.tolist() == ["p1", "p3", "NA"]
    assert [x.tolist() for x in data.labels.values()] == [["p1", "p1", "NA"], ["3", "2", "2"]]


def test_a_list_of_members_is_never_matched_by_position(save):
    save("lines.txt", "1 2\n3 4\n")
    save("t.csv", "node,c\n4,b\n3,b\n2,a\n1,a\n")
    with pytest.raises(InputError, match="--id"):
        read("t.csv:c", "lines.txt", format=["auto", "clusters"])
    data = read("t.csv", "lines.txt", format=["auto", "clusters"], id="node")
    assert by_id(data) == {"4": "2", "3": "2", "2": "1", "1": "1"}


@pytest.mark.parametrize("content", ["1 2 3\n3 4\n", "1\t1\n1\t3\n4\t4\n4\t3\n"])
def test_a_member_of_two_clusters_is_named(save, content):
    with pytest.raises(InputError, match='more than once: "3"'):
        read(save("clusters.txt", content))


def write_h5ad(frame, path):
    anndata = pytest.importorskip("anndata")
    anndata.AnnData(np.ones((2, 3)), obs=frame.set_axis(["a", "b"])).write_h5ad(path)


def write_arff(frame, path):
    head = "".join(f"@attribute {name} real\n" for name in frame)
    Path(path).write_text(f"{head}@data\n" + frame.to_csv(header=False, index=False))


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.csv", pd.DataFrame.to_csv),
        ("t.xlsx", pd.DataFrame.to_excel),
        ("t.jsonl", lambda frame, path: frame.to_json(path, orient="records", lines=True)),
        ("t.npy", lambda frame, path: np.save(path, frame.to_records(index=False))),
        ("t.arff", write_arff),
        ("t.h5ad", write_h5ad),
    ],
)
def test_columns_that_differ_only_in_case_are_kept_apart(name, write):
    write(pd.DataFrame({"Kind": [1, 2], "kind": [3, 4], "x": [0.5, 1.5]}), name)
    data = read(f"{name}:kind", f"{name}:Kind", points=f"{name}:x")
    assert [list(map(int, x)) for x in data.labels.values()] == [[3, 4], [1, 2]]
    assert data.points.tolist() == [[0.5], [1.5]]
    with pytest.raises(InputError, match="Kind, kind"):
        read(f"{name}:KIND")


def workbook(*sheets):
    book = pytest.importorskip("openpyxl").Workbook()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet() if number else book.active
        for row in rows:
            sheet.append(row)
    return book


def test_a_hidden_sheet_is_read_only_by_name():
    book = workbook([["c"], ["old"]], [["c"], ["new"]])
    book.worksheets[0].sheet_state, book.active = "hidden", 1
    book.save("t.xlsx")
    data = read("t.xlsx:c")
    assert data.labels["c"].tolist() == ["new"]
    assert data.notes == ("Hidden sheets of t.xlsx are read only with --sheet: Sheet.",)
    assert read("t.xlsx:c", sheet="Sheet").labels["c"].tolist() == ["old"]


def test_a_merged_cell_labels_all_of_its_rows():
    rows = [["Title"], ["id", "c", "x"], ["", "", "mm"], [1, "a", 5], [2, "", 6], [3, "b", 7]]
    book = workbook([[], *([None, *row] for row in [*rows, [4, "", 8]])])
    for cells in ("B2:D2", "B3:B4", "C3:C4", "C5:C6"):
        book.active.merge_cells(cells)
    book.save("t.xlsx")
    assert by_id(read("t.xlsx:c", id="id")) == {"1": "a", "2": "a", "3": "b", "4": None}


def test_error_cells_are_missing():
    workbook([[], *([None, c] for c in ["c", "a", "#DIV/0!", "b", "#REF!"])]).save("t.xlsx")
    data = read("t.xlsx:c")
    assert data.labels["c"].tolist() == ["a", None, "b", None]
