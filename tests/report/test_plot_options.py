"""Every plot, in the user's Axes and colours, and with many clusters and long names."""

from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex, to_rgb, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.text import Text

import clustergauge as cg
from clustergauge import report
from clustergauge.report.style import PALETTE, short_names

LONG = "CD4-positive alpha-beta memory T cell, subtype {} of the peripheral blood of healthy donors"


@cache
def case(k, name="{}"):
    """One cluster has most of the rows, and the smallest have two."""
    random = np.random.default_rng(k)
    codes = np.repeat(np.arange(k), 2 + 600 // np.arange(1, k + 1) ** 2)
    moved = np.where(random.random(len(codes)) < 0.1, random.integers(0, k, len(codes)), codes)
    moved[np.unique(codes, return_index=True)[1]] = np.arange(k)
    names = np.array([name.format(each) for each in range(k)])
    X = random.normal(size=(k, 2))[moved] + random.normal(0, 0.1, (len(codes), 2))
    truth, pred = pd.Series(names[codes], name="species"), pd.Series(names[moved], name="leiden")
    return truth, pred, pd.DataFrame(X, columns=["length", "depth"])


def curve(truth):
    rows = np.arange(len(truth) - 1)
    links = cg.Links(rows, rows + 1, np.random.default_rng(0).random(len(rows)))
    return cg.curve(truth.tolist(), links, measures=["pair_precision", "pair_recall", "vi"])


PLOTS = {
    "contingency": lambda t, p, X, **more: report.plot_contingency(t, p, **more),
    "flow": lambda t, p, X, **more: report.plot_flow(t, p, **more),
    "points": lambda t, p, X, **more: report.plot_points(X, p, **more),
    "silhouettes": lambda t, p, X, **more: report.plot_silhouettes(cg.silhouettes(X, p), **more),
    "resolutions": lambda t, p, X, **more: report.plot_resolutions({"a": t, "b": p}, **more),
    "features": lambda t, p, X, **more: report.plot_features(cg.explain(X=X, labels=p), **more),
    "shares": lambda t, p, X, **more: report.plot_shares(cg.explain(t, p, changes=True), **more),
    "errors": lambda t, p, X, **more: report.plot_errors(t, p, **more),
    "sizes": lambda t, p, X, **more: report.plot_sizes(t, p, **more),
    "curve": lambda t, p, X, **more: report.plot_curve(curve(t), **more),
    "precision": lambda t, p, X, **more: report.plot_precision_recall(curve(t), **more),
}


def printed(figure, monkeypatch):
    """Each text that is really drawn, with its box."""
    found, draw = {}, Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            found[text] = text.get_window_extent(renderer)

    with monkeypatch.context() as patch:
        patch.setattr(Text, "draw", record)
        figure.draw_without_rendering()
    return [(text.get_text(), box) for text, box in found.items()]


def overprinted(texts):
    return [(a, b) for (a, one), (b, other) in combinations(texts, 2) if one.fully_overlaps(other)]


def colours_in(figure):
    axes = figure.axes[0]
    found = [line.get_color() for line in axes.lines] + [p.get_facecolor() for p in axes.patches]
    for each in axes.collections:
        found += [*to_rgba_array(each.get_facecolor()), *to_rgba_array(each.get_edgecolor())]
    return set(map(to_hex, found))


@pytest.mark.parametrize(
    ("k", "name"), [(3, "{}"), (20, LONG), (1000, LONG)], ids=["3", "20", "1000"]
)
@pytest.mark.parametrize("plot", PLOTS)
def test_no_two_texts_overprint_and_none_leaves_the_page(plot, k, name, monkeypatch):
    figure = PLOTS[plot](*case(k, name))
    texts = printed(figure, monkeypatch)
    assert overprinted(texts) == []
    page = figure.bbox.padded(1)
    assert [
        t for t, box in texts if not page.contains(*box.min) or not page.contains(*box.max)
    ] == []


@pytest.mark.parametrize(
    "plot", ["contingency", "flow", "points", "silhouettes", "resolutions", "features", "shares"]
)
def test_each_of_20_clusters_keeps_what_sets_its_name_apart(plot, words):
    shown = " ".join(words(PLOTS[plot](*case(20, LONG.format("Q{}Q")))))
    assert [k for k in range(20) if f"Q{k}Q" not in shown] == []
    assert "others" not in shown


@pytest.mark.parametrize("plot", PLOTS)
def test_a_plot_stays_in_the_axes_given_and_leaves_the_figure_alone(plot, monkeypatch):
    figure = Figure((12, 4))
    left, right = figure.subplots(1, 2)
    figure.suptitle("Mine")
    places = [axes.get_position().bounds for axes in figure.axes]
    assert PLOTS[plot](*case(20), ax=right, title="$\\b$") is figure
    texts = printed(figure, monkeypatch)
    assert [axes.get_position().bounds for axes in figure.axes] == places
    assert (figure.get_suptitle(), figure.get_supxlabel()) == ("Mine", "")
    assert (figure.get_layout_engine(), *figure.get_size_inches()) == (None, 12, 4)
    assert right.get_title() == "$\\b$"
    assert not left.has_data()
    assert any(axes.has_data() for axes in (right, *right.child_axes))
    assert overprinted([each for each in texts if each[1].x0 > left.bbox.x1 + 20]) == []


def test_a_plot_of_two_panels_takes_two_axes_and_refuses_three():
    figure = Figure()
    axes = figure.subplots(3)
    with pytest.raises(cg.InputError, match="one for each of this plot's 2 panels"):
        PLOTS["errors"](*case(3), ax=axes)
    PLOTS["errors"](*case(3), ax=axes[:2])
    assert [each.has_data() for each in axes] == [True, True, False]
    with pytest.raises(cg.InputError, match="must be Matplotlib Axes, not this Figure"):
        PLOTS["errors"](*case(3), ax=figure)


@pytest.mark.parametrize("plot", PLOTS)
def test_a_title_and_colours_replace_the_usual_ones(plot):
    figure = PLOTS[plot](*case(3), title="Mine", colors=["#123456"] * 3)
    figure.draw_without_rendering()
    assert figure.get_suptitle() == "Mine"
    assert "#123456" in colours_in(figure)
    assert PLOTS[plot](*case(3), title="", colors="viridis").get_suptitle() == ""
    with pytest.raises(cg.InputError, match="'bleu' in colors is not a colour"):
        PLOTS[plot](*case(3), colors=["bleu"] * 3)


def test_a_mapping_colours_each_label_and_must_have_them_all():
    colors = {"2": "#000002", "0": "#000000", "1": "#000001"}
    figure = PLOTS["points"](*case(3), colors=colors)
    assert [line.get_color() for line in figure.axes[0].lines] == sorted(colors.values())
    flow = report.plot_flow(["0", "1", "1"], [0, 1, 1], colors=colors).axes[0]
    assert [to_hex(each.get_facecolor()) for each in flow.collections] == ["#000001", "#000000"]
    with pytest.raises(cg.InputError, match="no colour for '3'"):
        PLOTS["points"](*case(4), colors=colors)
    with pytest.raises(cg.InputError, match="shades by value"):
        PLOTS["contingency"](*case(3), colors=colors)


@pytest.mark.parametrize("colors", [["red", "blue"], "tab10"])
def test_too_few_colours_are_refused_and_the_advice_works(colors):
    with pytest.raises(cg.InputError, match=r'this plot needs 20.*"turbo"'):
        PLOTS["points"](*case(20), colors=colors)
    lines = PLOTS["points"](*case(20), colors="turbo").axes[0].lines
    assert len({line.get_color() for line in lines}) == 20


def test_the_20_usual_colours_are_far_apart_in_cielab():
    rgb = np.array([to_rgb(each) for each in PALETTE])
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    to_xyz = np.array(
        [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
    )
    x, y, z = np.cbrt(linear @ to_xyz.T / to_xyz.sum(axis=1)).T
    lab = np.column_stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])
    assert min(np.linalg.norm(a - b) for a, b in combinations(lab, 2)) > 20
    assert len({line.get_color() for line in PLOTS["points"](*case(20)).axes[0].lines}) == 20


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize("plot", ["contingency", "flow", "errors", "sizes"])
def test_axes_are_named_after_the_columns(plot, library, words):
    frame = pytest.importorskip(library).DataFrame({"_kind": [0, 0, 1], "$\\k$": [0, 1, 1]})
    truth, pred = frame["_kind"], frame["$\\k$"]
    assert {"_kind", "$\\k$"} <= set(words(PLOTS[plot](truth, pred, None)))
    table = cg.Contingency.from_labels(truth, pred)
    assert {"_kind", "$\\k$"} <= set(words(PLOTS[plot](table, None, None)))


def test_points_are_named_after_their_columns_and_labels(words):
    assert {"length", "depth", "leiden"} <= set(words(PLOTS["points"](*case(3))))


@pytest.mark.parametrize(
    "labels",
    [
        [1, "1"],
        ["a" * count for count in range(40, 60)],
        [f"{'x' * 30}{a}{'y' * 30}{b}{'z' * 30}{c}{'w' * 30}" for a, b, c in np.ndindex(2, 2, 2)],
    ],
)
def test_different_labels_never_get_the_same_short_name(labels):
    names = short_names(labels, 28)
    assert len(set(names)) == len(labels)
    assert max(map(len, names)) < 36
