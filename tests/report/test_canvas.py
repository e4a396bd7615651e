"""What holds for every plot."""

import io
import subprocess
import sys
import warnings

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure

import clustergauge as cg
from clustergauge import report
from clustergauge.report import style


def points(labels):
    return np.random.default_rng(0).normal(size=(len(labels), 2))


PLOTS = {
    "contingency": lambda labels: report.plot_contingency(labels, labels[::-1]),
    "flow": lambda labels: report.plot_flow(labels, labels[::-1]),
    "points": lambda labels: report.plot_points(points(labels), labels, features=labels[:2]),
    "silhouettes": lambda labels: report.plot_silhouettes(cg.silhouettes(points(labels), labels)),
    "scores": lambda labels: report.plot_scores(
        cg.rank(dict.fromkeys(labels, labels), truth=labels, by="ari", measures=["ari"])
    ),
}


@pytest.fixture(params=PLOTS)
def plot(request):
    return lambda names: PLOTS[request.param](list(names) * 2)


def test_labels_are_drawn_letter_for_letter(plot, awkward, words):
    shown = words(plot(awkward))  # as mathematics, $\frac$ would fail to draw
    for label in awkward:
        assert any(text.startswith(label.replace("\x1b", r"\x1b")) for text in shown)


def test_a_plot_is_saved_as_png_svg_or_pdf_and_changes_no_setting(plot):
    before = mpl.rcParams.copy()
    figure = plot("ab")
    assert isinstance(figure, Figure)
    for form, signature in {"png": b"\x89PNG", "svg": b"<?xml", "pdf": b"%PDF"}.items():
        file = io.BytesIO()
        figure.savefig(file, format=form, dpi=40)
        assert file.getvalue().startswith(signature)
    assert dict.items(mpl.rcParams) == dict.items(before)


def test_characters_without_a_font_give_one_note_and_no_warning(plot, monkeypatch, words):
    monkeypatch.setattr(style, "CJK_FONTS", ())
    with warnings.catch_warnings(action="error"):
        shown = words(plot(["企鹅", "海豹a"]))
    assert any(text.startswith("□□a") for text in shown)
    assert sum("install Noto Sans CJK" in text for text in shown) == 1


def test_chinese_is_drawn_where_a_font_has_it(words):
    from matplotlib.font_manager import get_font_names

    if not set(style.CJK_FONTS) & set(get_font_names()):
        pytest.skip("no Chinese font is installed")
    with warnings.catch_warnings(action="error"):
        assert "企鹅" in words(PLOTS["contingency"](["企鹅", "海豹"]))


def test_very_long_labels_are_shortened_and_all_stays_inside_the_figure(plot):
    with warnings.catch_warnings(action="error"):
        figure = plot(["W" * 500 + "1", "W" * 500 + "2"])
        figure.draw_without_rendering()
    drawn, page = figure.get_tightbbox(), figure.bbox_inches
    assert page.contains(*drawn.min)
    assert page.contains(*drawn.max)


def test_a_notebook_can_show_a_plot_and_pyplot_is_never_loaded():
    code = (
        "import sys; from clustergauge.report import plot_flow;"
        "print(plot_flow([0, 1], [0, 1])._repr_png_()[1:4], 'matplotlib.pyplot' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"b'PNG'", b"False"]
