import io
import re
from pathlib import Path

import pandas as pd
import pytest

import clustergauge as cg
from clustergauge import report

PAIR = "compare p.csv:species p.csv:kmeans_3"
COMMANDS = [
    PAIR,
    "assess p.csv p.csv:kmeans_3 --scale",
    "rank p.csv:kmeans_2 p.csv:kmeans_3 --truth p.csv:species",
    "explain p.csv:species p.csv:kmeans_3",
    "explain p.csv:species --points p.csv",
]


@pytest.mark.parametrize(
    ("rule", "told"), [("", "coverage 99.4%"), ("--missing drop", "2 left out")]
)
def test_csv_holds_the_table_alone_and_the_withheld_rows_go_to_standard_error(run, rule, told):
    done = run(f"{PAIR} {rule} --csv")
    table = pd.read_csv(io.StringIO(done.out), index_col="measure")
    assert table["score"].to_dict() == pytest.approx(run(f"{PAIR} {rule} --json").json["scores"])
    assert told in done.err


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_prints_markdown_and_latex(run, command):
    assert all(line.startswith("|") for line in run(f"{command} --markdown").out.splitlines())
    assert run(f"{command} --latex").out.endswith("\\end{tabular}\n")


@pytest.mark.parametrize("command", COMMANDS)
def test_a_report_has_plots_and_the_command_that_made_it(run, command):
    run(f"{command} --html r.html")
    page = Path("r.html").read_text(encoding="utf-8")
    assert f"clustergauge {command} --html r.html" in re.sub("<[^>]*>", "", page)
    assert "<img" in page


def test_a_report_is_written_where_the_silhouette_is_undefined(run):
    Path("one.csv").write_text("k,x\na,0.5\na,2\na,3\n")
    run("assess one.csv one.csv:k --html r.html")
    assert "undefined for a single cluster" in Path("r.html").read_text(encoding="utf-8")


def test_a_plot_takes_its_format_from_its_name(run):
    run(f"{PAIR} --plot k=3.png --plot flow=f.svg --plot scores=s.PDF")
    assert Path("k=3.png").read_bytes().startswith(b"\x89PNG")
    assert "Where the rows of each species go" in Path("f.svg").read_text(encoding="utf-8")
    assert Path("s.PDF").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    "line",
    [
        f"{PAIR} --html p.csv",
        f"{PAIR} --save-table ./p.csv",
        "explain p.csv:species p.csv:kmeans_3 --moved p.csv",
    ],
)
def test_an_output_never_overwrites_an_input(run, line):
    before = Path("p.csv").read_bytes()
    assert "is an input" in run(line, 2).err
    assert Path("p.csv").read_bytes() == before


def test_if_one_output_fails_none_is_written(run, monkeypatch, folder):
    def full_disk(*args, **kwargs):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(report, "plot_flow", full_disk)
    done = run(f"{PAIR} --save-table t.parquet --plot flow=f.png", 2)
    assert "f.png cannot be written: No space" in done.err
    assert [path.name for path in folder.iterdir()] == ["p.csv"]


@pytest.mark.parametrize("form", ["", "--json", "--csv", "--markdown", "--latex"])
def test_labels_cannot_steer_the_terminal(run, form):
    Path("e.csv").write_text("t,k\n\x1b[2J[red]a,1\n\x1b[2J[red]a,2\nb,2\n")
    done = run(f"explain e.csv:t e.csv:k {form}")
    assert "red" in done.out
    assert "\x1b" not in done.out + done.err


def test_measures_lists_the_registry_and_describes_an_entry(run):
    names = [measure.name for measure in cg.list_measures()]
    assert set(names) <= {line.partition(" ")[0] for line in run("measures").out.splitlines()}
    assert [each["name"] for each in run("measures --json").json["measures"]] == names
    assert "--average" in run("measures ami").out
