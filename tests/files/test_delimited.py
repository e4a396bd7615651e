import csv
import gzip
import lzma
import re
from pathlib import Path

import numpy as np
import pytest
from platforms import posix_name

from clustergauge.errors import InputError
from clustergauge.files import read, text

EXAMPLE = (Path(__file__).parents[2] / "examples" / "penguins.csv").read_text()
HEADER, *ROWS = csv.reader(EXAMPLE.splitlines())
FEATURES = ["bill_length_mm", "bill_depth_mm", "body_mass_g"]


def written(rows, separator=",", end="\n", cell="{}"):
    return "".join(separator.join(map(cell.format, row)) + end for row in rows)


def with_line(place, line):
    lines = EXAMPLE.splitlines()
    return "\n".join([*lines[:place], line, *lines[place:]])


NUMBERED = [[number, *row] for number, row in enumerate(ROWS)]
COMMAS = [[re.sub(r"^(\d+)\.", r"\1,", cell) for cell in row] for row in [HEADER, *ROWS]]
RESAVED = {
    "clean": EXAMPLE,
    "tabs": written([HEADER, *ROWS], "\t"),
    "bars": written([HEADER, *ROWS], "|"),
    "semicolons and decimal commas": written(COMMAS, ";"),
    "quoted decimal commas": written(COMMAS, cell='"{}"'),
    "byte-order mark": "\ufeff" + EXAMPLE,
    "CR LF": EXAMPLE.replace("\n", "\r\n"),
    "CR": EXAMPLE.replace("\n", "\r"),
    "CR CR LF": EXAMPLE.replace("\n", "\r\r\n"),
    "mixed line ends": EXAMPLE.replace("\n", "\r\n", 100),
    "no last line end": EXAMPLE.rstrip(),
    "empty row": with_line(5, ""),
    "row of spaces": with_line(5, "   "),
    "row of separators": with_line(5, "," * (len(HEADER) - 1)),
    "title": "Penguins, all years\n\n" + EXAMPLE,
    "title saved by a spreadsheet": "Penguins" + "," * (len(HEADER) - 1) + "\n" + EXAMPLE,
    "comments": "# made today\n# by k-means\n" + EXAMPLE,
    "commented header": "# " + EXAMPLE,
    "R's short header": written([HEADER, *NUMBERED], "\t"),
    "R's write.table": written([HEADER, *NUMBERED], " ", cell='"{}"'),
    "pandas' index": written([["", *HEADER], *NUMBERED]),
    "separator after each row": written([HEADER], end="\n") + written(ROWS, end=",\n"),
    "spaces around cells": written([HEADER, *ROWS], cell="  {} "),
    "spaces around quotes": written([HEADER, *ROWS], cell='  "{}" '),
    "capitals": written([map(str.upper, HEADER), *ROWS]),
    "gzip": gzip.compress(EXAMPLE.encode(), mtime=0),
    "xz": lzma.compress(EXAMPLE.encode()),
}


def column(name):
    return [None if row[HEADER.index(name)] == "NA" else row[HEADER.index(name)] for row in ROWS]


def labels_of(*sources, **options):
    return [labels.tolist() for labels in read(*sources, **options).labels.values()]


@pytest.mark.parametrize("form", RESAVED)
def test_a_resaved_file_reads_as_the_clean_one(save, form):
    save("p.csv", RESAVED[form])
    data = read("p.csv:species", "p.csv:kmeans_4", points="p.csv", features=FEATURES, id="id")
    assert data.ids.tolist() == column("id")
    assert [x.tolist() for x in data.labels.values()] == [column("species"), column("kmeans_4")]
    expected = np.array([column(name) for name in FEATURES], dtype=float).T
    np.testing.assert_array_equal(data.points, expected)


@pytest.mark.parametrize(
    ("encoding", "name", "label"),
    [("gbk", "种类", "企鹅"), ("cp1252", "espèce", "Adélie")],
)
def test_another_encoding_is_refused_until_it_is_named(save, encoding, name, label):
    save("p.csv", f"id,{name}\n1,{label}\n2,b\n".encode(encoding))
    with pytest.raises(InputError, match="--encoding"):
        read(f"p.csv:{name}")
    assert labels_of(f"p.csv:{name}", encoding=encoding) == [[label, "b"]]


def test_a_bad_byte_far_down_a_file_is_refused(save):
    save("p.csv", b"id,c\n" + b"".join(b"%d,a\n" % n for n in range(20_000)) + b"x,\xe9\n")
    with pytest.raises(InputError, match="--encoding"):
        read("p.csv:c")


@pytest.mark.parametrize(
    "path",
    [
        "a b/a[1]'s.csv",
        "数据/企鹅.CSV",
        *map(posix_name, ["a b/12:30 run.csv", "a[1]*.csv", "a\"b'c.csv"]),
    ],
)
def test_any_path_names_just_that_file(save, path):
    save("a1x.csv", "id,k:3\n1,wrong\n")
    save(path, "id,k:3\n1,right\n")
    assert labels_of(f"{path}:k:3") == [["right"]]


@pytest.mark.parametrize("folder", [posix_name("made-up:")])
def test_a_path_that_looks_like_a_url_is_a_local_file(save, folder):
    with pytest.raises(InputError, match="not a local file"):
        read("made-up://nowhere/a.csv:c")
    save(f"{folder}/nowhere/a.csv", "id,c\n1,local\n")
    assert labels_of("made-up://nowhere/a.csv:c") == [["local"]]


def test_labels_and_names_stay_as_written(save):
    labels = ["007", "7", "12345678901234567890", "12345678901234567891", "a\"b'c", "x,\ny", "=1+1"]
    name = "a\"b'c); DROP TABLE x; --"
    with Path("p.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([["id", name], *enumerate(labels)])
    assert labels_of(f"p.csv:{name}", as_given="labels") == [labels]


def test_both_unicode_forms_of_an_accent_are_one_label(save):
    save("p.csv", "id,c\n1,\u00e9\n2,e\u0301\n")
    assert labels_of("p.csv:c") == [["\u00e9", "\u00e9"]]


def test_labels_that_differ_only_in_spelling_are_kept_apart_on_request(save):
    save("p.csv", "id,c\nx,Adelie\ny,adelie\n")
    with pytest.raises(InputError, match='pass as_given="labels"') as refusal:
        read("p.csv:c")
    assert refusal.value.code == "respelled_labels"
    assert labels_of("p.csv:c", as_given="labels") == [["Adelie", "adelie"]]


def test_distinct_labels_get_no_note(save):
    save("p.csv", "id,c\na,1\nb,10\nc,1.1\nd,1.10\ne,0\nf,-1\ng,100\n")
    assert read("p.csv:c").notes == ()


def test_the_spellings_of_missing_can_be_changed(save):
    save("p.csv", "id,c\n1,NA\n2,\n3,unknown\n")
    assert labels_of("p.csv:c") == [[None, None, "unknown"]]
    assert labels_of("p.csv:c", missing_values="unknown") == [["NA", None, None]]
    assert labels_of("p.csv:c", missing_values=[]) == [["NA", None, "unknown"]]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("2\n0\n2\n", ["2", "0", "2"]),
        ("kmeans\n2\n0\n", ["2", "0"]),
        ("cat\ndog\ncat\n", ["cat", "dog", "cat"]),
        ("animal\ndog\ncat\ncat\ndog\n", ["dog", "cat", "cat", "dog"]),
        ("label\ndog\ncat\n", ["dog", "cat"]),
        ("Layer 1\nLayer 2\nLayer 1\n", ["Layer 1", "Layer 2", "Layer 1"]),
        ("T cell, CD4\nB\nB\nT cell, CD4\nB\n", ["T cell, CD4", "B", "B", "T cell, CD4", "B"]),
        (",0\n0,5\n1,5\n2,6\n", ["5", "5", "6"]),
        ('"x"\n"1" 5\n"2" 5\n"3" 6\n', ["5", "5", "6"]),
        ("2\r\r\n0\r\r\n2\r\r\n", ["2", "0", "2"]),
    ],
)
def test_a_plain_header_is_told_from_data_with_no_note(save, content, expected):
    data = read(save("labels.txt", content))
    assert data.labels.popitem()[1].tolist() == expected
    assert data.notes == ()


def test_a_first_row_that_could_be_either_needs_a_flag(save):
    save("labels.txt", "ant\nbee\ncat\ncat\n")
    with pytest.raises(InputError, match="--header yes or --header no"):
        read("labels.txt")
    assert labels_of("labels.txt", header="no") == [["ant", "bee", "cat", "cat"]]
    assert labels_of("labels.txt", header="yes") == [["bee", "cat", "cat"]]


def test_columns_without_a_header_go_by_number(save):
    data = read(save("p.txt", "a  1\nb  2\nc\t1\n") + ":2", id="1", format="whitespace")
    assert dict(zip(data.ids, *data.labels.values(), strict=True)) == {"a": "1", "b": "2", "c": "1"}


def test_a_column_named_by_a_number_is_not_a_position(save):
    assert labels_of(save("p.csv", "id,2,3\na,0,5\nb,1,6\n") + ":2") == [["0", "1"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n\n", "is empty"),
        ("id,c\n", "no rows of data"),
        (bytes(range(256)), "binary file"),
        (gzip.compress(b"id,c\n1,a\n" * 999, mtime=0)[:-20], "cut short"),
        ("id,c,x\n1,a,0\n2,b,0\n3,b", "Line 4 .* cut short"),
        ("id,c\n1,a\n2,b,c\n3,b\n", "Line 3 .* must be in quotes"),
        ('id,c\n1,a\n2,"b\n3,b\n', "quote on line 3"),
        ("id,c\n1,a\nid,c\n2,b\n", "header .* comes again"),
        ("id,c,c\n1,a,b\n", '2 columns named "c"'),
        ("id,cc\n1,a\n", 'no column "c". Did you mean "cc"\\? Its columns: id, cc'),
        ("c" + ",x" * 10_000 + "\n", "the limit is 10,000"),
    ],
    ids=lambda value: value if len(value) < 50 else "long",
)
def test_a_broken_file_gets_a_message_that_names_the_cause(save, content, message):
    with pytest.raises(InputError, match=message):
        read(save("p.csv", content) + ":c")


def test_a_line_over_the_limit_is_refused(save, monkeypatch):
    monkeypatch.setattr(text, "MAX_LINE", 1_000)
    with pytest.raises(InputError, match="more than 1,000 characters"):
        read(save("p.csv", "x" * 2_000))


def test_a_cell_of_megabytes_is_read(save):
    save("p.csv", f"c,text\na,{'x' * 3_000_000}\nb,y\n")
    assert labels_of("p.csv:c") == [["a", "b"]]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1,5;2,5\n3,5;4,5\n", ["2,5", "4,5"]),
        ("sp|P1|A\tsp|P2|B\nsp|P3|C\tsp|P4|D\n", ["sp|P2|B", "sp|P4|D"]),
        ("Smith, J\t1\nJones, K\t2\n", ["1", "2"]),
    ],
)
def test_a_sign_within_every_cell_is_not_the_separator(save, content, expected):
    assert labels_of(save("p.txt", content) + ":2", header="no") == [expected]
