import io
import os
import subprocess
import sys
import unicodedata

import numpy as np
import pytest

import clustergauge as cg

NAMES = ["北京市的一个很长很长的类别名称", "[red]:smile:[/red]", "\x1b[2J", "x" * 70]
TRUTH = np.repeat(NAMES, 30)
PRED = np.arange(120) // 25
POINTS = np.arange(120.0)[:, None] * 1e3


@pytest.fixture(scope="module")
def results():
    full = {"confidence": 0.95, "baseline": True}
    return [
        cg.compare(TRUTH, PRED, **full),
        cg.assess(POINTS, TRUTH, measures=["silhouette", "within_ss"]),
        cg.rank({"a long name for a run": PRED, NAMES[0]: PRED // 2}, truth=TRUTH, **full),
        cg.explain(TRUTH, PRED, ids=np.arange(120) + 10**18),
        cg.explain(X=POINTS, labels=TRUTH),
        cg.match(TRUTH, PRED),
        cg.silhouettes(POINTS, TRUTH),
    ]


@pytest.fixture(autouse=True)
def no_terminal(monkeypatch):
    monkeypatch.delenv("COLUMNS", raising=False)


def width(line):
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in line)


@pytest.mark.parametrize("columns", [80, 60, 40])
def test_text_fits_the_screen_and_keeps_every_number_and_heading(results, columns, monkeypatch):
    whole = [repr(result).split() for result in results]
    monkeypatch.setenv("COLUMNS", str(columns))
    for result, words in zip(results, whole, strict=True):
        text = repr(result)
        assert max(map(width, text.splitlines())) <= columns
        assert {word for word in words if width(word) < 20 and word.strip("-")} <= set(text.split())


def test_columns_that_do_not_fit_continue_beside_the_first(monkeypatch):
    monkeypatch.setenv("COLUMNS", "30")
    assert (
        "measure   score  range\n"
        "-------  ------  ---------\n"
        "ari      1.0000  -0.5 to 1\n"
        "\n"
        "measure  better  variant\n"
        "-------  ------  -------\n"
        "ari      higher\n"
    ) in repr(cg.compare([0, 0, 1], [0, 0, 1], measures="ari"))


def test_a_table_is_not_wrapped_for_a_file(results):
    assert any(line.startswith("x" * 70 + "  ") for line in repr(results[3]).splitlines())


def test_a_terminal_sets_the_width(results, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

        def fileno(self):
            return 1

    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", Terminal())
        patch.setattr(os, "get_terminal_size", lambda file: os.terminal_size((50, 20)))
        text = repr(results[0])
    assert 40 < max(map(width, text.splitlines())) <= 50


def test_labels_stay_text_and_wide_characters_line_up(results):
    table = repr(results[6]).split("\n\n")[1]
    assert "[red]:smile:[/red]" in table
    assert r"\x1b[2J" in table
    assert len(set(map(width, table.splitlines()))) == 1


def test_a_notebook_shows_labels_as_text():
    html = cg.explain(["<b>", "<b>", "\x1b"], [0, 1, 1])._repr_html_()
    assert "<td>&lt;b&gt;</td>" in html
    assert "<b>" not in html
    assert "\x1b" not in html


def test_rich_and_jinja_are_not_loaded_until_something_is_shown():
    code = (
        "import sys, clustergauge as cg; cg.compare([0, 1], [0, 1]).to_dict();"
        "assert not {'rich', 'jinja2'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
