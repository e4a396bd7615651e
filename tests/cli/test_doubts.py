"""A file that could mean two things is refused, and each way out gives the right score."""

import sqlite3
import zipfile
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import fcluster, from_mlab_linkage, linkage, to_mlab_linkage
from scipy.sparse import csr_array, save_npz
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import adjusted_rand_score, silhouette_score

IDS, T, K = list("uvwxyz"), list("aaabbb"), [1, 1, 2, 2, 2, 3]
MIXED = [3, 0, 4, 1, 5, 2]


def table(header, *columns, sign=","):
    rows = (sign.join(map(str, row)) for row in zip(*columns, strict=True))
    return "\n".join([header.replace(",", sign), *rows]).lstrip("\n") + "\n"


def mixed(values):
    return [values[index] for index in MIXED]


def ari(truth=T, pred=K):
    return "ari", adjusted_rand_score(list(truth), list(pred))


def silhouette(*columns):
    return "silhouette", silhouette_score(np.transpose(columns), BLOB)


def save(files):
    for name, content in files.items():
        if callable(content):
            content(name)
        else:
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def score(run, line, measure):
    return pytest.approx(run(f"{line} --measures {measure} --json").json["scores"][measure])


class Way(NamedTuple):
    advice: str  # words of the refusal; if nothing else is given, the flags to add
    expected: tuple[str, float]
    files: dict | None = None
    line: str | None = None


ONE, TWO = "compare a.csv:t a.csv:k", "compare t.csv:t k.csv:k"
JOINED, LINKED = f"{TWO} --id id", "compare t.csv:t e.csv --id id"
ASSESS = "assess a.csv a.csv:cluster"
CLEAN = {"a.csv": table("id,t,k", IDS, T, K)}
TRUTH, PRED = {"t.csv": table("id,t", IDS, T)}, {"k.csv": table("id,k", IDS, K)}
CHAIN = IDS[:-1], IDS[1:]  # K keeps the first, third and fourth of these links
BLOB = np.arange(40) % 2
X, Y = np.random.default_rng(0).normal(3 * BLOB, size=(2, 40)).round(3)
SERIAL, CODES = np.random.default_rng(1).permutation(40) + 500, np.arange(40) % 5
BIG = [2**53 + 2 * k for k in K]


def parted(name):
    frame = pd.DataFrame({"row": IDS, "k": K, "side": [1, 0] * 3})
    frame.to_parquet(name, partition_cols=["side"], index=False)


def feature_case(name, values):
    return (
        "doubtful_feature",
        {"a.csv": table(f"x,y,{name},cluster", X, Y, values, BLOB)},
        ASSESS,
        Way("with --features", silhouette(X, Y), line=f"{ASSESS} --features x,y"),
        Way("--as-given features", silhouette(X, Y, values)),
    )


def gap_case(*names):
    truth = np.repeat(names, 2)
    return (
        "class_like_gap",
        {"a.csv": table("t,k", truth, K)},
        f"{ONE} --missing drop",
        Way("--missing-values ''", ari(truth)),
        Way(f"--missing-values {names[-1]}", ari(truth[:4], K[:4])),
    )


def spelling_case(odd, usual):
    return (
        "respelled_labels",
        {"a.csv": table("t,k", [odd, usual, usual, *"555"], K)},
        ONE,
        Way("write them alike", ari(), CLEAN),
        Way("--as-given labels", ari("caabbb")),
    )


def groups_case(cell, sign):
    # In 12 of the 15 pairs, both sides share as many groups. By chance, 6 * 9 + 9 * 6 of 15 * 15.
    groups = ["ski", "ski", f'"{cell}"', "row", "row", "row"]
    chance = (6 * 9 + 9 * 6) / 225
    return (
        "groups_in_one_cell",
        TRUTH | {"k.csv": table("id,k", IDS, groups)},
        f"{JOINED} --overlapping",
        Way(f'--split "{sign}"', ("omega", (12 / 15 - chance) / (1 - chance))),
        Way("--as-given labels", ("omega", ari(T, groups)[1])),
    )


DOUBTS = {
    "a comment that fits": (
        "comment_like_row",
        {"a.csv": table("n,t,k", [1, 2, "#3", 4, 5, 6], T, K)},
        ONE,
        Way("remove it", ari(), CLEAN),
        Way("--as-given rows", ari()),
    ),
    "a stray quote": (
        "stray_quote",
        {"a.csv": table("t,k,size", T, K, ["s", '"big', '12"', "s", "m", "l"])},
        ONE,
        Way("double it", ari(), {"a.csv": table("t,k,size", T, K, ['"""big"', *"sssml"])}),
        Way("--as-given rows", ari("aabbb", "11223")),
    ),
    "totals and means": (
        "row_of_totals",
        {"a.csv": CLEAN["a.csv"] + "Total (6 rows),6,11\nMean,,1.8\n"},
        ONE,
        Way("remove it", ari(), CLEAN),
    ),
    "totals": (
        "row_of_totals",
        {"a.csv": table("id,t,k", [*IDS, "Grand Total:"], [*T, 6], [*K, 11])},
        ONE,
        Way("remove it", ari(), CLEAN),
        Way("--as-given rows", ari([*T, "6"], [*K, 11])),
    ),
    "a short first row": (
        "row_like_title",
        TRUTH | {"e.csv": "u v\n" + table("", "wx", "xy", [0.9, 0.8], sign=" ")},
        f"{LINKED} --threshold 0.5",
        Way("start it with #", ari(T, "012223"), {"e.csv": "# u v\nw x 0.9\nx y 0.8\n"}),
        Way("fill it in", ari(), {"e.csv": "u v 0.7\nw x 0.9\nx y 0.8\n"}),
    ),
    "a first row with an empty cell": (
        "row_like_title",
        {"a.csv": "1,\n" + table("", [1, 1, 2, 2, 2], K[1:])},
        "compare a.csv:1 a.csv:2 --missing drop",
        Way("--header no", ari(T[1:], K[1:])),
    ),
    "one column as csv": (
        "other_format",
        {"a.csv": table("t,k", T, K, sign="\t")},
        f"{ONE} --format csv",
        Way("--format tsv", ari(), line=f"{ONE} --format tsv"),
    ),
    "labels that start as a format does": (
        "other_format",
        {"t.csv": table("", [">Cluster 1"] * 3 + [">Cluster 2"] * 3), "k.csv": table("", K)},
        "compare t.csv k.csv --format lines",
        Way("--as-given rows", ari()),
    ),
    "None beside words": gap_case("Mild", "Severe", "None"),
    "NA beside regions": gap_case("EU", "APAC", "NA"),
    "letter case": spelling_case("oak", "Oak"),
    "leading zeros": spelling_case("01", "1"),
    "full width": spelling_case("\uff21", "A"),
    "large floats": (
        "rounded_labels",
        {"a.csv": pd.DataFrame({"t": T, "k": np.array(BIG, float)}).to_parquet},
        ONE,
        Way("as integers", ari(), {"a.csv": pd.DataFrame({"t": T, "k": BIG}).to_parquet}),
        Way("--as-given labels", ari()),
    ),
    "measurements": (
        "measurements_as_labels",
        {"a.csv": table("t,k", T, [0.5, 0.5, 1.5, 2.5, 3.5, 4.5])},
        ONE,
        Way("--as-given labels", ari(T, "001234")),
    ),
    "ids in another case": (
        "respelled_ids",
        TRUTH | {"k.csv": table("id,k", ["U", *IDS[1:]], K)},
        f"{JOINED} --unmatched drop",
        Way("write them alike", ari(), PRED),
        Way("--as-given ids", ari(T[1:], K[1:])),
    ),
    "ids from 1": (
        "shifted_ids",
        {"t.csv": table("id,t", range(6), T), "k.csv": table("id,k", range(1, 7), K)},
        f"{JOINED} --unmatched drop",
        Way("number them alike", ari(), {"k.csv": table("id,k", range(6), K)}),
        Way("--as-given ids", ari(T[1:], K[:-1])),
    ),
    "links from 1": (
        "shifted_ids",
        {"t.csv": table("id,t", range(6), T), "e.csv": "a,b\n1,2\n3,4\n5,6\n"},
        f"{LINKED} --pairs a,b --unmatched drop",
        Way("number them alike", ari(T, "001122"), {"e.csv": "a,b\n0,1\n2,3\n4,5\n"}),
        Way("--as-given ids", ari(T, "011223")),
    ),
    "no id in common": (
        "no_common_id",
        TRUTH | {"k.csv": table("id,name,k", range(6), IDS, K)},
        JOINED,
        Way('"id" of k.csv: "0"', ari(), line=f"{JOINED} --id name"),
    ),
    "ids in another order": (
        "contradicted_order",
        TRUTH | {"k.csv": table("id,k", mixed(IDS), mixed(K))},
        TWO,
        Way('--id "id"', ari()),
        Way("--by-position", ari(T, mixed(K))),
    ),
    "other ids": (
        "contradicted_order",
        TRUTH | {"k.csv": table("id,k", [f"s2-{id}" for id in mixed(IDS)], mixed(K))},
        TWO,
        Way("the same ids", ari(), PRED, JOINED),
        Way("--by-position", ari(T, mixed(K))),
    ),
    "row numbers out of order": (
        "contradicted_order",
        {"t.csv": table("t", T), "k.csv": table("row,k", MIXED, mixed(K))},
        TWO,
        Way("sort k.csv by it", ari(), {"k.csv": table("row,k", range(6), K)}),
        Way("--by-position", ari(T, mixed(K))),
    ),
    "partitions": (
        "contradicted_order",
        {"t.csv": table("t", T), "parts": parted},
        "compare t.csv parts:k",
        Way("with --id", ari(), TRUTH, "compare t.csv parts:k --id id --id row"),
        Way("--by-position", ari(T, K[1::2] + K[::2])),
    ),
    "serial numbers": feature_case("ticket", SERIAL),
    "codes": feature_case("run3", CODES),
    "a measurement named like labels": feature_case("target_ph", X[::-1]),
    "distances as features": (
        "distances_as_features",
        {"d.csv": table("", *squareform(pdist(np.c_[X, Y]))), "k.csv": table("k", BLOB)},
        "assess d.csv k.csv",
        Way("--metric precomputed", silhouette(X, Y)),
        Way("--as-given features", silhouette(*squareform(pdist(np.c_[X, Y])))),
    ),
    "distances as scores": (
        "distances_as_scores",
        TRUTH | {"e.csv": table("id_l,id_r,distance", *CHAIN, [1, 7, 2, 2, 9])},
        "compare t.csv:t e.csv:distance --id id --threshold 5",
        Way("e.csv:-distance", ari(), line="compare t.csv e.csv:-distance --id id --threshold -2"),
        Way("--as-given pairs", ari(T, "011233")),
    ),
    "a number beside pairs": (
        "unused_number",
        TRUTH | {"e.csv": table("a,b,gap", *CHAIN, [1, 7, 2, 2, 9])},
        f"{LINKED} --pairs a,b",
        Way("e.csv:gap", ari(T, "011233"), line="compare t.csv e.csv:gap --id id --threshold 5"),
        Way("e.csv:-gap", ari(), line="compare t.csv e.csv:-gap --id id --threshold -5"),
        Way("--as-given pairs", ari(T, "000000")),
    ),
    **{
        f"{yes} and {no} beside pairs": (
            "unused_number",
            TRUTH | {"e.csv": table("a,b,label", *CHAIN, [yes, no, yes, yes, no])},
            f"{LINKED} --pairs a,b",
            Way("--threshold 1", ari(), line="compare t.csv e.csv:label --id id --threshold 1"),
        )
        for yes, no in [(1, 0), ("True", "False"), ("yes", "no"), ("match", "non-match")]
    },
    "groups with a semicolon": groups_case("ski;row", ";"),
    "groups with a bar": groups_case("row | ski", "|"),
    "groups as a printed list": groups_case("['ski', 'row']", ","),
}


@pytest.mark.parametrize("name", DOUBTS)
def test_each_way_out_of_a_doubt_gives_the_right_score(run, refusal, name):
    code, files, line, *ways = DOUBTS[name]
    save(files)
    message = refusal(line, code)
    for advice, (measure, expected), changes, other in ways:
        assert advice in message
        save(changes or {})
        assert score(run, other or (line if changes else f"{line} {advice}"), measure) == expected
        save({name: files[name] for name in changes or () if name in files})


def spark_parts(folder):
    Path(folder).mkdir()
    for part in range(3):
        name = f"part-{part:05}-3f2a9c1e-77b0-4d5e-9a41-0c6f1e2d8b37-c000.snappy.parquet"
        pd.DataFrame({"k": K[2 * part : 2 * part + 2]}).to_parquet(Path(folder, name))


def ods(name):
    def cell(value):
        kind = "string" if isinstance(value, str) else "float"
        attributes = f'office:value-type="{kind}"' + f' office:value="{value}"' * (kind == "float")
        return f"<table:table-cell {attributes}><text:p>{value}</text:p></table:table-cell>"

    rows = "".join(
        f"<table:table-row>{''.join(map(cell, row))}</table:table-row>"
        for row in [("t", "k"), *zip(T, K, strict=True)]
    )
    spaces = " ".join(
        f'xmlns:{each}="urn:oasis:names:tc:opendocument:xmlns:{each}:1.0"'
        for each in ("office", "table", "text")
    )
    with zipfile.ZipFile(name, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet><table:table "
            f'table:name="Runs">{rows}</table:table></office:spreadsheet></office:body>'
            "</office:document-content>",
        )


ADDRESSES = [f'"{n} Mill Lane\nLeeds, LS{n} 4AB"' for n in range(6)]
AGES, PULSES = np.random.default_rng(2).integers([[20], [55]], [[70], [95]], (2, 40)) + 9 * BLOB
MERGES = linkage([[0], [1], [7], [9], [10], [30]], "average")
ORDINARY = {
    "one file": (CLEAN, ONE, ari()),
    "two files by id": (TRUTH | {"k.csv": table("id,k", mixed(IDS), mixed(K))}, JOINED, ari()),
    "two files in one order": (TRUTH | PRED, TWO, ari()),
    "bare lists": ({"t": table("", T), "k": table("", K)}, "compare t k", ari()),
    **{
        codec: ({"a.csv": f"\ufeff{table('t,k', 'ééé企企企', K)}".encode(codec)}, ONE, ari())
        for codec in ("utf-16-le", "utf-16-be", "utf-32-le")
    },
    "several tabs": ({"a.csv": table("t,k", T, K, sign="\t\t").replace("a\t", "a")}, ONE, ari()),
    "OpenDocument": ({"a.ods": ods}, "compare a.ods:t a.ods:k", ari()),
    "1 and 1.0": ({"a.csv": table("t,k", T, ["1", "1.0", "2.00", "2", "2", "3"])}, ONE, ari()),
    "1.1 and 1.10": ({"a.csv": table("t,k", ["1.1"] * 3 + ["1.10"] * 3, K)}, ONE, ari()),
    **{
        f"{form.format(8)} and 8": (
            {
                "t.csv": table("id,t", map(form.format, range(8, 14)), T),
                "k.csv": table("id,k", mixed(range(8, 14)), mixed(K)),
            },
            JOINED,
            ari(),
        )
        for form in ("{:03}", "{:.1f}", "{:.18e}")
    },
    "08 and 8 as two ids": (
        {
            "t.csv": table("id,t", ["08", 8, 9, 10, 11, 12], T),
            "k.csv": table("id,k", mixed(["08", 8, 9, 10, 11, 12]), mixed(K)),
        },
        JOINED,
        ari(),
    ),
    "ids from 0 and from 1, by position": (
        {"t.csv": table("id,t", range(6), T), "k.csv": table("id,k", range(1, 7), K)},
        TWO,
        ari(),
    ),
    "two tabs and no header": (
        TRUTH | {"k.csv": table("", IDS, K, sign="\t\t")},
        "compare t.csv k.csv --id id --id 1",
        ari(),
    ),
    "addresses": ({"a.csv": table("address,t,k", ADDRESSES, T, K)}, ONE, ari()),
    "addresses beside one column": (
        {"t.csv": table("t,address", T, ADDRESSES), "k.csv": table("k", K)},
        TWO,
        ari(),
    ),
    "a name that is a word for totals": (
        {"a.csv": table("word,t,k", ["all", "any", "sum", "few", "none", "some"], T, K)},
        ONE,
        ari(),
    ),
    "a class called ALL": ({"a.csv": table("t,k", ["AML"] * 3 + ["ALL"] * 3, K)}, ONE, ari()),
    "Spark's parts": ({"t": table("t", T), "k": spark_parts}, "compare t k", ari()),
    "prefixed barcodes": (
        {
            "t.csv": table("barcode,t", [f"AC{id}T-1" for id in IDS], T),
            "k.csv": table("barcode,k", [f"pbmc_AC{id}T-1" for id in IDS], K),
        },
        TWO,
        ari(),
    ),
    "rows of R and of pandas": (
        {"t.csv": table(",t", range(1, 7), T), "k.csv": table(",k", range(6), K)},
        TWO,
        ari(),
    ),
    "points": ({"a.csv": table("x,y,cluster", X, Y, BLOB)}, ASSESS, silhouette(X, Y)),
    "whole measurements": (
        {"a.csv": table("age,pulse,cluster", AGES, PULSES, BLOB)},
        ASSESS,
        silhouette(AGES, PULSES),
    ),
    "whole measurements beside fractions": (
        {"a.csv": table("x,pulse,score,children,cluster", 9 * X, PULSES, AGES, CODES, BLOB)},
        ASSESS,
        silhouette(9 * X, PULSES, AGES, CODES),
    ),
    "one-hot columns": (
        {"a.csv": table("x,red,blue,cluster", X, CODES // 3, 1 - CODES // 3, BLOB)},
        ASSESS,
        silhouette(X, CODES // 3, 1 - CODES // 3),
    ),
    "links": (
        TRUTH | {"e.csv": table("id_l,id_r,score", *CHAIN, [0.9, 0.1, 0.8, 0.7, 0.2])},
        f"{LINKED} --threshold 0.5",
        ari(),
    ),
    "memberships": (
        TRUTH | {"k.csv": table("id,p,q", IDS, [0.9] * 2 + [0.2] * 4, [0.1] * 2 + [0.8] * 4)},
        "compare t.csv k.csv --id id --memberships",
        ari(T, "001111"),
    ),
    "negated links": (
        TRUTH | {"e.csv": table("", *CHAIN, [0.1, 0.9, 0.2, 0.3, 0.8])},
        "compare t.csv e.csv:-3 --id id --threshold -0.3",
        ari(),
    ),
    **{
        f"a tree beside ids from {start}": (
            {"t.csv": table("id,t", np.add(MIXED, start), mixed(T)), "z": table("", *MERGES.T)},
            "compare t.csv z --id id --clusters 3",
            ari(T, fcluster(MERGES, 3, "maxclust")),
        )
        for start in (0, 1)
    },
    "groups with commas in their names": (
        TRUTH | {"k.csv": table("id,k", IDS, [f'"Team {k}, north"' for k in K])},
        f"{JOINED} --overlapping",
        ("omega", ari()[1]),
    ),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_file_needs_no_flag_and_gets_no_note(run, name):
    files, line, (measure, expected) = ORDINARY[name]
    save(files)
    done = run(f"{line} --measures {measure} --json")
    assert done.json["scores"][measure] == pytest.approx(expected)
    reports = name.startswith(("a tree", "memberships"))  # of row numbers, and of hard labels
    assert (len(done.json["notes"]), done.err) == (reports, ""), done.out


def database(name):
    with closing(sqlite3.connect(name)) as connection:
        connection.execute("CREATE TABLE runs (k)")


DISTANCES = squareform(pdist(np.c_[X, Y][:6]))
TRIANGLE = [" ".join(map(str, [id, *DISTANCES[row, :row]])) for row, id in enumerate(IDS)]


@pytest.mark.parametrize(
    ("content", "line", "title"),
    [
        ("((u,v),(w,(x,(y,z))));\n", "curve t.csv f", "Newick"),
        ("(\n(u:1,v:1):2,\n(w:1,x:1):2);\n", "compare t.csv f --clusters 2", "Newick"),
        ("#NEXUS\nbegin trees;\n", "curve t.csv f", "NEXUS"),
        (table("", *to_mlab_linkage(MERGES).T), "curve t.csv:t f", "MATLAB"),
        (table("", *to_mlab_linkage(MERGES).T), "compare t.csv:t f --clusters 2", "MATLAB"),
        (table("", *to_mlab_linkage(MERGES).T), "compare t.csv:t f --tree", "MATLAB"),
        (",V1,V2\n1,-1,-2\n2,-4,-5\n3,-3,2\n4,1,3\n5,-6,4\n", "curve t.csv:t f", "hclust"),
        ("\n".join(["6", *TRIANGLE]), "assess f t.csv:t --metric precomputed", "triangle"),
        ("\n".join(TRIANGLE[::-1]).replace(" ", ","), "assess f t.csv:t", "triangle"),
        (table("", squareform(DISTANCES)), "assess f t.csv:t --metric precomputed", "triangle"),
        ('<?xml version="1.0"?>\n<gexf>', "assess t.csv --graph f", "GEXF"),
        ("graph G {\n u -- v;\n}\n", "assess t.csv --graph f", "DOT"),
        (pd.Series(K).to_pickle, "compare t.csv f", "pickle"),
        (pd.DataFrame({"k": K}).to_feather, "compare t.csv f", "Feather"),
        (partial(pd.DataFrame({"k": K}).to_stata, version=118), "compare t.csv f", "Stata"),
        (database, "compare t.csv f", "SQLite"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isalpha() else "",
)
def test_a_format_that_is_not_read_is_named(refusal, content, line, title):
    save(TRUTH | {"f": content})
    assert title in refusal(line, "unread_format")


def test_a_tree_and_distances_are_read_once_saved_as_advised(run):
    places = np.array([[0.0], [0.4], [1.0], [5.0], [5.7], [7.0]])
    matlab = to_mlab_linkage(linkage(places))
    np.savetxt("z.csv", from_mlab_linkage(matlab), delimiter=",")
    np.savetxt("d.csv", abs(places - places.T), delimiter=",")
    save({"k.csv": table("k", [0, 0, 0, 1, 1, 1])})
    assert score(run, "compare k.csv z.csv --clusters 2", "ari") == 1
    found = score(run, "assess d.csv k.csv --metric precomputed", "silhouette")
    assert found == pytest.approx(silhouette_score(places, [0, 0, 0, 1, 1, 1]))


def test_memberships_pass_over_a_column_of_text(run):
    shares = [0.9] * 3 + [0.2] * 3, [0.1] * 3 + [0.8] * 3
    save(TRUTH | {"k.csv": table("id,p,q,remark", IDS, *shares, ["seen"] * 6)})
    result = run("compare t.csv k.csv --id id --memberships --json").json
    assert result["scores"]["ari"] == 1
    assert "Read p, q of k.csv as memberships." in result["notes"]


def test_labels_in_brackets_are_no_tree(run):
    save({"t": table("", ["(0, 1]"] * 3 + ["(1, 2]"] * 3), "k": table("", K)})
    assert score(run, "compare t k --format lines", "ari") == ari()[1]


def test_splinks_weights_part_the_pairs_whose_probability_is_one(run):
    weights = np.array([90, 60, 80, 70, -3])
    chances = 1 / (1 + 2.0**-weights)
    header = "unique_id_l,unique_id_r,match_weight,match_probability"
    save({"t": table("unique_id,t", IDS, K), "e": table(header, *CHAIN, weights, chances)})
    best = run("curve t e --json").json["best"]["pair_f1"]
    assert (best["threshold"], best["scores"]["pair_f1"]) == (70, 1)
    assert score(run, "compare t e --threshold 70", "ari") == 1
    assert score(run, "compare t e --threshold 0.9", "ari") == ari(K, "000001")[1]


def test_a_study_refuses_a_run_whose_file_is_missing(run, refusal):
    manifest = "dataset,method,labels,truth\nd,m,a.csv:k,a.csv:t\nd,m,{},a.csv:t\n"
    save(CLEAN | {"m.csv": manifest.format("b.csv:k")})
    message = refusal("study m.csv", "missing_run_file")
    assert "b.csv" in message
    assert "leave its labels empty" in message
    save({"m.csv": manifest.format("")})
    assert f"{ari()[1]:.3f}" in run("study m.csv --measures ari --csv --digits 3").out


def test_sparse_columns_past_the_limit_are_refused_until_the_matrix_is_named(run, refusal):
    rows = np.arange(4_000)
    save_npz("s.npz", csr_array((np.ones(4_000), (rows, rows // 2)), (4_000, 3_000)))
    np.save("t.npy", rows // 2)
    assert "name the whole matrix" in refusal("compare t.npy s.npz:1", "too_sparse")
    assert score(run, "compare t.npy s.npz --memberships", "ari") == 1
