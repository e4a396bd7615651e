import io

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.decomposition import PCA

from clustergauge.errors import InputError, UndefinedMeasureError
from clustergauge.kernels import sizes
from clustergauge.report import plot_points


def marks(figure):
    """The points drawn for each entry of the key."""
    axes = figure.axes[0]
    names = [text.get_text() for text in axes.get_legend().get_texts()]
    return {name: line.get_xydata() for name, line in zip(names, axes.lines, strict=True)}


def test_two_features_are_drawn_as_they_are():
    X = pd.DataFrame({"width": [1.0, 2, 3], "height": [4.0, 5, 6]})
    figure = plot_points(X, pd.Series(["b", "a", "a"], index=[2, 1, 0]))
    assert {name: xy.tolist() for name, xy in marks(figure).items()} == {
        "a (2)": [[1, 4], [2, 5]],
        "b (1)": [[3, 6]],
    }
    assert (figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel()) == ("width", "height")


@pytest.mark.parametrize("form", [np.asarray, csr_array, lambda X: X + 1e9])
@pytest.mark.parametrize("features", [3, 60])
def test_more_features_are_drawn_on_their_principal_components(form, features, monkeypatch):
    monkeypatch.setattr(sizes, "DENSIFIED_ENTRIES", 0)
    random = np.random.default_rng(0)
    X = random.normal(3, size=(200, features)) * 0.9 ** np.arange(features)
    X *= random.random(X.shape) < 0.3
    given = form(X.copy())
    figure = plot_points(given, np.zeros(200, int))

    reference = PCA(2, svd_solver="full").fit(X)
    assert abs(marks(figure)["0 (200)"]) == pytest.approx(abs(reference.transform(X)), abs=1e-4)
    assert f"({reference.explained_variance_ratio_[0]:.0%} of" in figure.axes[0].get_xlabel()
    assert abs(given - form(X)).max() == 0


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (4, 1), (4, 3)])
def test_identical_points_can_be_drawn(shape):
    (drawn,) = marks(plot_points(np.ones(shape), ["a"] * shape[0])).values()
    assert drawn.shape == (shape[0], 2)
    assert np.isfinite(drawn).all()


def test_a_sample_is_stated_keeps_small_clusters_and_follows_the_seed():
    X = np.random.default_rng(0).normal(size=(100_000, 2))
    labels = (np.arange(len(X)) < 3).astype(int)
    figure = plot_points(X, labels)
    drawn = marks(figure)
    assert drawn["1 (3)"].tolist() == X[:3].tolist()
    assert f"sample of {sum(map(len, drawn.values())):,} of 100,000 rows" in figure.get_supxlabel()
    assert np.array_equal(marks(plot_points(X, labels))["0 (100k)"], drawn["0 (100k)"])
    assert not np.array_equal(marks(plot_points(X, labels, seed=1))["0 (100k)"], drawn["0 (100k)"])


def test_no_two_named_clusters_look_alike_and_the_rest_are_pooled():
    labels = np.arange(6000) % 3000
    figure = plot_points(np.random.default_rng(0).normal(size=(6000, 2)), labels)
    assert len({(line.get_color(), line.get_marker()) for line in figure.axes[0].lines}) == 13
    assert len(marks(figure)["2,988 others"]) == 2 * 2988
    assert "The 12 largest of 3,000 clusters" in figure.get_supxlabel()


def test_noise_is_drawn_apart_and_gaps_are_stated():
    X = [[0, 0], [np.nan, 1], [2, 2], [3, 3]]
    figure = plot_points(X, [0, 0, -1, 1], noise=-1, missing="drop")
    assert marks(figure)["noise (1)"].tolist() == [[2, 2]]
    assert "Rows left out: 1 (missing)." in figure.get_supxlabel()


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ([0], {}, "X has 2 rows but labels has 1"),
        ([0, None], {}, 'missing="drop"'),
        ([0, 1], {"features": ["x"]}, "features names 1"),
        ([0, 1], {"seed": -1}, "seed must be"),
    ],
)
def test_bad_input_is_refused_with_its_cause(labels, options, message):
    with pytest.raises(InputError, match=message):
        plot_points(np.eye(2), labels, **options)


def test_nothing_is_drawn_if_every_row_is_dropped():
    with pytest.raises(UndefinedMeasureError) as error:
        plot_points(np.eye(2), [None, None], missing="drop")
    assert error.value.code == "nothing_clustered"
    with pytest.raises(InputError) as error:
        plot_points(np.full((2, 2), np.nan), [0, 1], missing="drop")
    assert error.value.code == "no_rows"


def test_a_name_lies_on_its_own_cluster_or_only_in_the_key():
    random = np.random.default_rng(0)
    radii, angles = random.uniform(1, 8, 4000), random.uniform(0, np.pi, 4000)
    X = radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])  # arcs, like a cortex
    labels = np.array([f"The cortical layer no. {int(r)}" for r in radii], object)
    labels[::40] = "scattered"
    figure = plot_points(X, pd.Series(labels, name="layer"))
    figure.savefig(io.BytesIO())
    (axes,) = figure.axes
    shown = [text for text in axes.texts if text.get_visible()]
    assert len(shown) >= 5
    assert "scattered" not in [text.get_text() for text in shown]
    for text in shown:
        centre = axes.transData.inverted().transform(text.get_window_extent().get_points().mean(0))
        assert labels[np.hypot(*(X - centre).T).argmin()] == text.get_text()
    assert figure.get_suptitle() == "The points, by layer"
