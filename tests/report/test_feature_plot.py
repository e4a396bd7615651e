import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

import clustergauge as cg
from clustergauge import report
from clustergauge.errors import InputError

X = pd.DataFrame({"mass": [3000, 5000, 1000, 1000]})


def test_features_are_drawn_by_effect_beside_their_own_units():
    axes = Figure().subplots()
    found = cg.explain(X=X, labels=list("aabb"))
    report.plot_features(found, ax=axes, title="Mine", colors={"a": "red", "b": "blue"})
    effect = 3000 / np.std(X["mass"])
    assert [bar.get_width() for bar in axes.patches] == pytest.approx([effect, -effect])
    assert [to_hex(bar.get_facecolor()) for bar in axes.patches] == ["#ff0000", "#0000ff"]
    assert "4,000 vs 1,000" in [text.get_text() for text in axes.texts]
    assert axes.get_title() == "Mine"


def test_of_many_clusters_the_largest_are_drawn_and_the_figure_says_so():
    found = cg.explain(X=np.arange(51.0)[:, None] ** 2, labels=[*range(50), 49])
    figure = report.plot_features(found)
    assert figure.axes[0].texts[0].get_text() == "Cluster 49"
    assert "20 largest of 50" in " ".join(figure.get_supxlabel().split())


def test_distances_have_no_features_to_draw_but_still_have_a_page():
    found = cg.explain(X=1 - np.eye(4), labels=list("aabb"), metric="precomputed")
    with pytest.raises(InputError, match="no features"):
        report.plot_features(found)
    assert "Typical rows" in report.to_html(found)


def test_shares_are_drawn_before_and_after():
    (axes,) = report.plot_shares(cg.explain(list("aabb"), list("xyyy"), changes=True)).axes
    assert [bar.get_width() for bar in axes.patches] == [50, 50, 75, 25]
    assert [text.get_text() for text in axes.get_yticklabels()] == ["b → y", "a → x"]
