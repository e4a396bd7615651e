import csv
import io
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

import clustergauge as cg
from clustergauge.errors import InputError
from clustergauge.report import to_csv, to_latex, to_markdown

TRUTH, PRED = [0, 0, 1, 1], [0, 1, 0, 1]  # no pair is together in both: Rand 1/3, ARI -1/2


def ranking_of(*names):
    return cg.rank(dict.fromkeys(names, PRED), truth=TRUTH, by="ari", measures=["ari"])


def read_csv(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_csv_keeps_every_digit_and_the_sign_of_a_number():
    rows = read_csv(to_csv(cg.compare(TRUTH, PRED, measures=["rand", "ari"])))
    assert {row["measure"]: float(row["score"]) for row in rows} == {"rand": 1 / 3, "ari": -0.5}


def test_an_undefined_score_is_an_empty_cell_in_csv_and_a_word_elsewhere():
    scores = cg.assess([[0.0], [1.0]], [0, 0], measures=["silhouette"])
    assert read_csv(to_csv(scores))[0]["score"] == ""
    assert "undefined" in to_markdown(scores)
    assert "undefined" in to_latex(scores)


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        *((name, f"'{name}") for name in ("=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t1")),
        *((name, name) for name in ("-1", "a=b", 'a"b,c', "two\nlines", "企鹅", "007")),
        ("\x1b[31mred", r"\x1b[31mred"),
        ("a\r=1", r"a\r=1"),
    ],
)
def test_csv_text_is_never_a_formula_or_a_terminal_code(name, cell):
    assert [row["candidate"] for row in read_csv(to_csv(ranking_of(name)))] == [cell]


def test_a_list_of_findings_is_written_in_full():
    pred = [0] * 25 + [1] * 15
    rows = read_csv(to_csv(cg.explain([0] * 40, pred, ids=[f"r{i}" for i in range(40)]).moved))
    assert [row["id"] for row in rows] == [f"r{i}" for i in range(25, 40)]


def test_a_table_holds_every_class_or_cluster_and_writes_its_label_as_given():
    labels = [2000 + row // 2 for row in range(60)]
    X = [[float(row)] for row in range(60)]
    for result in (
        cg.explain(labels, labels),
        cg.explain(X=X, labels=labels),
        cg.silhouettes(X, labels),
    ):
        first_cells = [line.split()[1] for line in to_markdown(result).splitlines()[2:]]
        assert sorted(first_cells) == [str(label) for label in range(2000, 2030)]


def test_a_markdown_reader_shows_every_name_as_it_was_written(awkward):
    names = [*awkward, "![x](y.png)", "`code`", "~~gone~~", "v_measure", "back\\"]
    html = MarkdownIt().enable(["table", "strikethrough"]).render(to_markdown(ranking_of(*names)))
    cells = [row[0] for row in ElementTree.fromstring(html).find("tbody")]
    assert {cell.text for cell in cells} == {name.replace("\x1b", r"\x1b") for name in names}
    assert not any(len(cell) for cell in cells)


def test_latex_is_a_booktabs_table_with_true_minus_signs():
    assert to_latex(cg.compare(TRUTH, PRED, measures=["ari"])).splitlines() == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"measure & score \\",
        r"\midrule",
        r"ari & $-$0.5000 \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("$x_1$", r"\$x\_1\$"),
        (r"\input{a}", r"\textbackslash{}input\{a\}"),
        ("[red]", "{[}red{]}"),
        ("<b>", r"\textless{}b\textgreater{}"),
        ("5% & #1", r"5\% \& \#1"),
        ("^^M~", r"\textasciicircum{}\textasciicircum{}M\textasciitilde{}"),
        ("a--b", "a-{}-b"),
        ("\x1b", r"\textbackslash{}x1b"),
    ],
)
def test_latex_sets_every_name_as_text(name, cell):
    assert to_latex(ranking_of(name)).splitlines()[4].startswith(f"{cell} & ")


@pytest.mark.parametrize("write", [to_csv, to_markdown, to_latex])
def test_anything_but_a_result_is_refused(write):
    with pytest.raises(InputError, match="not a dict"):
        write({"ari": 0.5})


def test_writing_a_table_loads_neither_matplotlib_nor_jinja():
    code = (
        "import sys, clustergauge as cg, clustergauge.report as report;"
        "report.to_csv(cg.compare([0, 1], [0, 1], measures=['ari']));"
        "print({'matplotlib', 'jinja2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_few_digits_do_not_round_a_p_value_to_zero():
    labels = [0, 1] * 20
    scores = cg.compare(labels, labels, measures=["ari"], baseline=True)
    assert float(read_csv(to_csv(scores, digits=1))[0]["p"]) == scores.p_values["ari"] > 0
    assert f"{scores.p_values['ari']:.4f}" in to_latex(scores, digits=1)


def test_percent_reaches_the_precision_and_recall_of_each_class():
    rows = read_csv(to_csv(cg.explain(TRUTH, PRED), percent=True))
    assert [float(rows[0][f"{name} (%)"]) for name in ("precision", "recall", "f1")] == [50] * 3


def test_digits_must_be_a_number():
    with pytest.raises(InputError, match="whole number"):
        to_markdown(cg.compare(TRUTH, PRED), digits=True)
