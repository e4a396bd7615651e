"""Text files with comments, stray quotes, parts and lists of members."""

import gzip
import json
import re
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from clustergauge.errors import InputError
from clustergauge.files import read
from clustergauge.files.source import parse_source

GROUPS = [{"11", "12"}, {"13", "14", "15"}]


def labels(*sources, **options):
    return read(*sources, **options).labels.popitem()[1].tolist()


def groups(*sources, **options):
    data = read(*sources, **options)
    (found,) = data.labels.values()
    return sorted((set(data.ids[found == label]) for label in set(found)), key=min)


@pytest.mark.parametrize(
    "content",
    [
        'n\tc\n"Heroes\t1\nb\t2\nvinyl 12"\t3\nd\t4\n',
        'n,c\r\n"Heroes,1\r\nb,2\r\nvinyl 12",3\r\nd,4\r\n',
        'Title\n\nn,c\n"Heroes,1\nb,2\nvinyl 12",3\nd,4\n',
        'c,n\n1,"\nHeroes,"\n3,d\n',
        'c,n\n1,"Heroes\n# a comment\n2,12"\n3,d\n',
        'c, n\n1, "Heroes\n2, 12"\n3, d\n',
        'c,"Heroes\n1,a\n2,12"\n3,d\n4,e\n',
    ],
)
def test_a_quoted_cell_whose_lines_look_like_rows_is_refused(save, content):
    with pytest.raises(InputError, match="Heroes") as refusal:
        read(save("t.txt", content) + ":c")
    assert refusal.value.code == "stray_quote"


def test_a_doubled_quote_keeps_its_row(save):
    data = read(save("t.csv", 'n,c\n"""Heroes",1\nb,2\nvinyl 12",3\n') + ":c")
    assert (data.labels["c"].tolist(), data.notes) == (["1", "2", "3"], ())


@pytest.mark.parametrize(
    "content",
    [
        'x,c\n1,a\n# say "when\n2,b\n#end\n',
        "x,c\n1,a\n# second, group\n2,b\n",
        "x c\np a\n####\n## second\nq b\n",
        "x\tc\np\ta\n  # indented\nq\tb\n",
        "x c\n1 a\n#second group\n2 b\n",
        "c\na\n# second group\nb\n",
    ],
)
def test_comments_between_rows_are_skipped_and_told(save, content):
    data = read(save("t.txt", content) + ":c")
    assert data.labels["c"].tolist() == ["a", "b"]
    assert any("comment line" in note for note in data.notes)


def test_cells_that_start_with_a_hash_are_data(save):
    save("t.csv", 'c,x\n#1,1\n##ing,2\n"# quoted",3\n#ff0000,"a\n# b"\n')
    assert labels("t.csv:c") == ["#1", "##ing", "# quoted", "#ff0000"]
    assert labels("t.csv:x")[-1] == "a\n# b"


def test_a_label_with_a_comma_after_a_numbered_id_is_no_list(save):
    assert labels(save("t.txt", "0\tT,CD4\n1\tB\n2\tNK\n"), id="1") == ["T,CD4", "B", "NK"]


def test_an_error_below_a_comment_names_its_own_line(save):
    with pytest.raises(InputError, match="Line 5 "):
        read(save("t.csv", "x,c\n1,a\n# note\n2,b\n3\n") + ":c")


def test_the_errors_that_a_spreadsheet_exports_are_missing(save):
    save("p1.csv", "x,c\n1,a\n")
    save("p2.csv", "x,c\n2,#DIV/0!\n")
    assert labels("p2.csv:c") == [None]
    np.testing.assert_array_equal(read(points="p*.csv:x").points, [[1], [2]])


@pytest.mark.parametrize(
    "content",
    [
        "0\t11,12\n1\t13,14,15\n",
        "1\t11 12\n2\t13 14 15\n",
        "Cluster 1: 11 12\nCluster 2: 13 14 15\n",
        "0: [11, 12]\n1: [13, 14, 15]\n",
        '0,"11,12"\n1,"13,14,15"\n',
        "0\t11,12\n1\t\n2\t13,14,15\n",
        "0 11,12\n1 13,14,15\n",
        "circle0\t11\t12\ncircle1\t13\t14\t15\n",
    ],
)
@pytest.mark.parametrize("format", ["clusters", "named-clusters"])
def test_the_number_of_a_line_is_no_member(save, content, format):
    assert groups(save("t.txt", content), format=format) == GROUPS


def test_printed_lists_are_clusters(save):
    assert groups(save("t.txt", "['11', '12']\n{13, 14, 15}\n"), format="clusters") == GROUPS


def test_numbered_lists_need_no_flag(save):
    assert groups(save("t.txt", "0\t11,12\n1\t13,14,15\n")) == GROUPS


@pytest.mark.parametrize(
    ("content", "header"),
    [
        ("0 11 12\n1 13 14 15\n", "auto"),
        ("ant\t11,12\nbee\t13,14,15\n", "auto"),
        ("cluster\tmembers\n0\t11,12\n1\t13,14,15\n", "yes"),
    ],
)
def test_a_first_cell_that_could_be_a_name_needs_a_flag(save, content, header):
    with pytest.raises(InputError, match="--format named-clusters"):
        read(save("t.txt", content), format="clusters")
    assert groups("t.txt", format="named-clusters", header=header) == GROUPS


def test_first_members_that_count_up_stay_members(save):
    assert groups(save("t.txt", "0 2 4\n1 3\n")) == [{"0", "2", "4"}, {"1", "3"}]
    save("t.txt", "0 7 9\n1 3\n")
    assert groups("t.txt", format="clusters", header="no") == [{"0", "7", "9"}, {"1", "3"}]


CLSTR = (
    ">Cluster 0\n0\t200aa, >11... *\n1\t190aa, >12... at 95.00%\n>Cluster 1\n"
    "0\t90nt, >13... at +/99.10%\n1\t99nt, >14... *\n2\t90nt, >15... at 1:90:1:90/-/98.00%\n"
)


def test_cd_hit_clusters_join_on_their_sequences(save):
    assert groups(save("out", CLSTR)) == GROUPS
    with pytest.raises(InputError, match="-d 0"):
        read(save("out", CLSTR.replace(">12.", ">11.")))
    with pytest.raises(InputError, match=r"Line 7 .* cut short"):
        read(save("out", CLSTR[:-28]))


@pytest.mark.parametrize(
    ("name", "content", "format"),
    [
        ("t.xlsx", "x,c\n1,a\n2,b\n", "auto"),
        ("t.json", "x\tc\n1\ta\n2\tb\n", "auto"),
        ("t.parquet", "c\na\nb\n", "auto"),
        ("t.txt", "x\tc\n1\ta\n2\tb\n", "csv"),
        ("t.txt", "x c\n1 a\n2 b\n", "tsv"),
        ("t.txt", '{"c": "a"}\n{"c": "b"}\n', "csv"),
        ("t.txt", "@relation t\n@attribute c string\n@data\na\nb\n", "npy"),
    ],
)
def test_a_refusal_names_the_format_that_reads_the_file(save, name, content, format):
    with pytest.raises(InputError) as refusal:
        read(save(name, content) + ":c", format=format)
    better, *_ = re.findall(r"--format (\w+)", str(refusal.value))
    assert labels(f"{name}:c", format=better) == ["a", "b"]


def test_uneven_lines_are_pointed_to_the_formats_that_are_no_table(save):
    with pytest.raises(InputError, match=r"--format lines .* --format clusters"):
        read(save("t.txt", "T, CD4\nT, CD4\nB\nT, CD8\n"), header="no")
    assert labels("t.txt", format="lines", header="no") == ["T, CD4", "T, CD4", "B", "T, CD8"]


@pytest.mark.parametrize("id", [(), "id"])
def test_points_in_parts_keep_their_own_labels(save, id):
    # The join reads uneven parts on several threads, and the short ones finish first.
    ends = [0, 40_000, 40_010, 60_010, 60_020]
    for part, (start, end) in enumerate(pairwise(ends)):
        save(f"part{part}.csv", "id,x\n" + "".join(f"{n},{n}\n" for n in range(start, end)))
    pd.DataFrame({"id": range(ends[-1]), "c": range(ends[-1])}).to_parquet("t.parquet")
    data = read("t.parquet:c", points="part*.csv:x", id=id)
    np.testing.assert_array_equal(data.points[:, 0], data.labels["c"].astype(float))


@pytest.mark.parametrize("platform", ["win32", "linux"])
@pytest.mark.parametrize("path", [r"Q:\no\t.csv", "Q:/no/t.csv"])
@pytest.mark.parametrize("column", ["", ":c"])
def test_a_drive_letter_is_no_file(save, monkeypatch, platform, path, column):
    save("Q", "c\n1\n")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        with pytest.raises(InputError, match=re.escape(f"There is no file {path}.")):
            parse_source(path + column)


@pytest.mark.parametrize(
    "content",
    ["x,c\n1,a\n2\n3,b\n", "@relation t\n@attribute c real\n@data\n1,2\n3\n", CLSTR + "x\n\n"],
)
def test_a_refused_scratch_file_is_closed(save, monkeypatch, content):
    save("t.gz", gzip.compress(content.encode()))
    streams, open_path = [], Path.open

    def watched(*arguments, **options):
        streams.append(open_path(*arguments, **options))
        return streams[-1]

    monkeypatch.setattr(Path, "open", watched)
    with pytest.raises(InputError, match="Line") as refusal:
        read("t.gz:c")
    assert refusal.traceback
    assert all(stream.closed for stream in streams)


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_object_goes_by_key(save, indent):
    save("p.json", json.dumps({"b": 10**20, "B": None, "007": "x", "7": True}, indent=indent))
    save("t.csv", "name,c\n7,1\n007,2\nB,3\nb,4\n")
    assert labels("t.csv:c", "p.json", id="name") == ["true", "x", None, str(10**20)]


def test_a_json_list_is_a_labeling(save):
    assert labels(save("p.json", '[3, null, "a", NaN]')) == ["3", None, "a", None]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": 1, "a": 2}', 'more than once: "a"'),
        ('{"0": ["a", "b"], "1": ["c"]}', "from id to label"),
        ('{"c": {"0": 1, "1": 2}}', "each row"),
        ('{"a": 1, "b"', "not whole JSON"),
    ],
)
def test_json_of_unclear_meaning_is_refused(save, content, message):
    with pytest.raises(InputError, match=message):
        read(save("p.json", content))


@pytest.mark.parametrize("indent", [None, 2])
def test_json_records_are_rows(save, indent):
    assert labels(save("p.json", json.dumps([{"c": 1}, {"c": 2}], indent=indent))) == ["1", "2"]
    assert labels(save("p.json", json.dumps({"c": 1, "d": 2}, indent=indent)) + ":c") == ["1"]


def test_json_keys_that_differ_in_case_keep_their_values(save):
    save("t.jsonl", f'{{"C": 1, "c": {10**22}, "c_1": [1, 2]}}\n{{"c": NaN, "c_1": [3, 4]}}\n')
    data = read("t.jsonl:C", "t.jsonl:c", points="t.jsonl:c_1")
    assert [x.tolist() for x in data.labels.values()] == [["1", None], [str(10**22), None]]
    np.testing.assert_array_equal(data.points, [[1, 2], [3, 4]])


def test_arff_has_spaces_comments_and_escapes(save):
    save(
        "t.txt",
        "% about\n@relation t\n@attribute x real % in mm\n"
        "@attribute c {'a\\tb', atb, '5\\%', '?', None, '\\u00e9'}\n@data\n"
        "1  'a\\tb' % it's checked\n2 , atb%\n3\t\t'5\\%'\n4,'?'\n5 ?\n6,None\n7,é\n",
    )
    data = read("t.txt:c", points="t.txt")
    assert data.labels["c"].tolist() == ["a\tb", "atb", "5%", "?", None, "None", "é"]
    assert data.points.ravel().tolist() == [1, 2, 3, 4, 5, 6, 7]
    assert data.notes == ()


def test_nominal_numbers_in_arff_are_no_features_unless_named(save):
    save(
        "t.arff",
        "@relation t\n@attribute x real\n@attribute site {1,2}\n@attribute c {0,1}\n"
        "@data\n0.5,1,0\n1.5,2,1.0\n2.5,2,1\n",
    )
    data = read("t.arff:c", points="t.arff")
    assert (data.features, data.labels["c"].tolist()) == (("x",), ["0", "1", "1"])
    assert "being nominal: site" in data.notes[0]
    assert read("t.arff:c", points="t.arff", features=["x", "site"]).features == ("x", "site")
