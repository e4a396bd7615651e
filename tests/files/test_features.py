import numpy as np
import pandas as pd
import pytest

from clustergauge.errors import InputError
from clustergauge.files import read


def test_ids_labels_and_text_never_become_features_unasked(save):
    save("p.csv", ",cell_id,x,site,kmeans_3,group,y\n0,11,0.5,a,1,1,7\n1,12,1.5,b,2,2,NA\n")
    data = read("p.csv:group", points="p.csv")
    assert data.features == ("x", "y")
    assert "cell_id, site, kmeans_3" in data.notes[0]
    assert read("p.csv:group", points="p.csv", features=["cell_id"]).features == ("cell_id",)


def test_a_first_column_that_counts_the_rows_is_no_feature(save):
    save("p.csv", "sample,x\n" + "".join(f"{n + 1},{n % 3}\n" for n in range(20)))
    assert read(points="p.csv").features == ("x",)


def test_a_pattern_skips_the_id_and_the_labels(save):
    save("p.csv", "pc_id,pc1,pc2,pc_group\n1,0.5,2,7\n2,1.5,3,8\n")
    assert read("p.csv:pc_group", points="p.csv:pc*", id="pc_id").features == ("pc1", "pc2")


@pytest.mark.parametrize("word", ["oops", "inf", "3 mm"])
@pytest.mark.parametrize("features", [(), ("x", "y")])
def test_a_stray_word_in_a_feature_names_its_row(save, word, features):
    save("p.csv", f"x,y\n1,2\n3,4\n5,{word}\n7,8\n")
    with pytest.raises(InputError, match=f'Row 3 of p.csv has "{word}" in the column "y"'):
        read(points="p.csv", features=features)


@pytest.mark.parametrize(
    ("cells", "decimal", "expected"),
    [
        (("3,750", "4,100"), ".", [3750, 4100]),
        (("3,750", "4,100"), ",", [3.75, 4.1]),
        (("1.234,5", "2,5"), ",", [1234.5, 2.5]),
        (("1,234.5", "2.5"), ".", [1234.5, 2.5]),
    ],
)
def test_a_comma_that_could_group_thousands_needs_a_flag(save, cells, decimal, expected):
    save("p.csv", "id;x\n" + "".join(f"r{n};{cell}\n" for n, cell in enumerate(cells)))
    with pytest.raises(InputError, match="--decimal"):
        read(points="p.csv")
    assert read(points="p.csv", decimal=decimal).points.ravel().tolist() == expected


@pytest.mark.parametrize(
    "options", [{}, {"delimiter": ","}, {"delimiter": "\t"}, {"header": "x y"}, {"fmt": "%25.17g"}]
)
def test_points_saved_by_numpy_come_back_exactly(options):
    points = np.random.default_rng(0).normal(size=(30, 2))
    np.savetxt("x.txt", points, **options)
    np.testing.assert_array_equal(read(points="x.txt").points, points)


def test_the_column_numbers_of_pandas_are_not_a_point(save):
    assert read(points=save("x.csv", "0,1\n0.5,2\n3,4\n")).points.tolist() == [[0.5, 2], [3, 4]]


def test_points_follow_their_ids(save):
    save("x.csv", "id,x\na,1\nb,2\nc,3\n")
    save("c.csv", "id,k\nc,q\na,p\n")
    data = read("c.csv", points="x.csv", id="id")
    found = dict(zip(data.points.ravel(), map(str, data.labels["k"]), strict=True))
    assert found == {1: "p", 2: "unmatched b", 3: "q"}
    data = read("c.csv", points="x.csv", id="id", unmatched="drop")
    assert dict(zip(data.labels["k"], data.points.ravel(), strict=True)) == {"p": 1, "q": 3}


@pytest.mark.parametrize("cell", ["39.1 mm", "3 750", "12%", "$1,200.50"])
def test_a_column_of_dressed_numbers_is_refused_rather_than_passed_over(save, cell):
    save("p.csv", f"x;y\n1.5;{cell}\n2.5;{cell}\n")
    with pytest.raises(InputError, match=r'Row 1 of p\.csv .* the column "y"'):
        read(points="p.csv")


def test_every_column_as_a_labeling_leaves_out_the_named_features(save):
    save("p.csv", "k,x,y,m\n1,0.5,2,a\n1,1.5,3,b\n")
    assert list(read("p.csv:*", points="p.csv", features=["x", "y"]).labels) == ["k", "m"]


def test_many_typed_columns_keep_their_order_and_their_gaps():
    points = np.random.default_rng(0).normal(size=(5, 21))
    points[3, 17] = np.nan
    pd.DataFrame(points).add_prefix("g").to_parquet("x.parquet")
    np.testing.assert_array_equal(read(points="x.parquet").points, points)


def test_an_infinite_or_wordy_matrix_is_refused_with_its_place():
    np.save("x.npy", [[1, 2], [3, np.inf], [5, 6]])
    with pytest.raises(InputError, match=r'Row 2 of x\.npy has inf in the column "2"'):
        read(points="x.npy")
    np.save("x.npy", [["a", "b"]])
    with pytest.raises(InputError, match="not a matrix of real numbers"):
        read(points="x.npy")


@pytest.mark.parametrize(
    "name",
    [
        *("CUSTID", "custid", "IDNumber", "VISITID", "invoice_no", "AccountNumber", "GUID"),
        *("客户编号", "用户ID", "顧客番号", "\uff29\uff24", "IDs"),
        *("RNA_snn_res.0.8", "res.1.2", "CLUSTERID", "KMeans", "gmm_k3", "聚类结果"),
    ],
)
def test_an_id_or_a_clustering_is_no_feature_however_it_is_named(save, name):
    data = read(points=save("p.csv", f"x,{name}\n0.5,17\n1.5,12\n2.5,40\n"))
    assert data.features == ("x",)
    assert name in data.notes[0]


@pytest.mark.parametrize(
    "name", ["lipid", "LIPID", "malic_acid", "centroid", "amount_paid", "width", "copy_number"]
)
def test_a_name_that_only_looks_like_an_id_is_a_feature(save, name):
    assert read(points=save("p.csv", f"x,{name}\n0.5,17\n1.5,12\n2.5,40\n")).features == ("x", name)


def test_a_name_that_hints_at_an_id_is_a_feature_if_its_values_are_measured(save):
    save("p.csv", "x,resid,resolution\n1,0.5,1.5\n2,0.25,2\n")
    assert read(points="p.csv").features == ("x", "resid", "resolution")


@pytest.mark.parametrize("form", ["csv", "parquet", "lists", "jsonl"])
@pytest.mark.parametrize("start", [2**53, -(2**62), 2**63])
def test_integers_that_floats_would_round_keep_their_digits(form, start):
    def points(times):
        frame = pd.DataFrame({"x": [0.5, 1e23, 2.5], "time": times})
        if form == "csv":
            frame.to_csv("t", index=False)
        elif form == "jsonl":
            frame.to_json("t", orient="records", lines=True)
        else:
            lists = [np.array([time], frame.time.dtype) for time in times]
            frame.assign(time=lists if form == "lists" else times).to_parquet("t")
        return read(points="t", features=["x", "time"])

    times = [start, start + 1, start + 3]
    assert points(times).points[:, 1].tolist() == times
    assert points([start, start + 4096, start + 8192]).points.dtype == float
    assert points([0, 1, 3]).points[:, 1].tolist() == [0, 1, 3]
