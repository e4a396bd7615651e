"""The plot, the page and the tables of `distinct`, from findings that are written out here."""

from itertools import combinations

import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist, squareform

import clustergauge as cg
from clustergauge import report
from clustergauge.report.distinct_plot import lay_out
from clustergauge.results.distinct import Distinctness, JoinedCluster, NeighbourPair
from clustergauge.results.records import Records


def findings(clusters, links):
    """Each cluster is a label, a size and its label after joining; each link two labels and p."""

    def records(kind, rows):
        columns = ([row[i] for row in rows] for i in range(len(kind._fields)))
        return Records(kind, *(np.array(column, object) for column in columns))

    group = {label: leader for label, _, leader in clusters}
    return Distinctness(
        clusters=len(set(group.values())),
        labels=np.zeros(0),
        pairs=records(NeighbourPair, [(a, b, p, group[a] == group[b]) for a, b, p in links]),
        given=records(JoinedCluster, [(*each, False) for each in clusters]),
        against="points",
        n=sum(size for _, size, _ in clusters),
    )


def chain(labels):
    """In which each three in a row are joined."""
    clusters = [(label, 50, labels[i - i % 3]) for i, label in enumerate(labels)]
    links = [(labels[i - 1], labels[i], 0.5 if i % 3 else 0.0) for i in range(1, len(labels))]
    return findings(clusters, links)


FIVE = findings(
    [("a", 400, "a"), ("b", 200, "a"), ("c", 100, "a"), ("d", 100, "d"), ("e", 50, "e")],
    [("a", "b", 1.0), ("b", "c", 0.4), ("d", "e", 0.0512), ("a", "c", 0.02), ("c", "d", 1e-9)],
)


def drawn(figure):
    figure.draw_without_rendering()
    return [text for text in figure.axes[0].texts if text.get_visible()]


def test_nodes_have_the_area_of_their_size_and_the_colour_of_their_group():
    figure = report.plot_distinct(FIVE, colors={"a": "#000001", "d": "#000002", "e": "#000003"})
    nodes = figure.axes[0].patches
    assert [(n.radius / nodes[-1].radius) ** 2 for n in nodes] == pytest.approx([8, 4, 2, 2, 1])
    assert [to_hex(node.get_facecolor())[-1] for node in nodes] == [*"11123"]
    assert figure.get_suptitle() == "The 5 clusters make 3 distinct ones"


def test_each_link_has_its_p_value_and_the_line_of_its_verdict():
    figure = report.plot_distinct(FIVE)
    axes = figure.axes[0]
    assert {t.get_text() for t in drawn(figure)} == {
        *"abcde",
        *("1.00", "0.40", "0.051", "0.020", "<0.001"),
    }
    names = {tuple(node.center): name for node, name in zip(axes.patches, "abcde", strict=True)}
    links = {each.get_gid(): each for each in axes.collections if each.get_gid()}
    assert {
        verdict: [names[tuple(start)] + names[tuple(stop)] for start, stop in each.get_segments()]
        for verdict, each in links.items()
    } == {
        "distinct": ["cd"],
        "not distinct": ["ab", "bc"],
        "a gap, but joined through others": ["ac"],
        "kept apart": ["de"],
    }
    assert len({str(each.get_linestyle()) for each in links.values()}) == 4
    assert [t.get_text().replace("\n", " ") for t in axes.get_legend().get_texts()] == [*links]


@pytest.mark.parametrize(
    "ends",
    [[], [(0, i) for i in range(1, 60)], [*combinations(range(60), 2)]],
    ids=["no links", "a star", "all links"],
)
@pytest.mark.parametrize("joined", [False, True])
def test_no_two_nodes_touch_and_the_places_are_the_same_each_time(ends, joined):
    graph = 60, np.array(ends, int).reshape(-1, 2), np.full(len(ends), joined)
    assert pdist(places := lay_out(*graph)).min() > 0.6
    assert np.array_equal(places, lay_out(*graph))


def test_each_node_lies_nearest_to_one_that_it_is_joined_to():
    nodes = report.plot_distinct(chain(range(30))).axes[0].patches
    distances = squareform(pdist([node.center for node in nodes])) + 99 * np.eye(30)
    assert np.array_equal(distances.argmin(axis=1) // 3, np.arange(30) // 3)


def test_30_long_names_are_all_drawn_and_no_text_covers_another():
    figure = report.plot_distinct(chain([f"Memory T cell Q{i}Q of the blood" for i in range(30)]))
    texts = drawn(figure)
    boxes = [text.get_window_extent() for text in texts]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert [i for i in range(30) if not any(f"Q{i}Q" in t.get_text() for t in texts)] == []


def test_past_200_clusters_the_largest_are_drawn():
    figure = report.plot_distinct(chain(range(300)))
    assert len(figure.axes[0].patches) == 200
    assert "the 200 largest of 300" in figure.get_supxlabel().replace("\n", " ")


def test_where_colours_would_run_out_only_joined_clusters_get_one():
    found = findings([(i, 50, 0 if i < 2 else i) for i in range(25)], [(0, 1, 1.0)])
    first, second, *rest = (n.get_facecolor() for n in report.plot_distinct(found).axes[0].patches)
    assert first == second != rest[0]
    assert len(set(rest)) == 1


def test_labels_stay_text_in_the_axes_given(awkward):
    figure = Figure((9, 6))
    assert report.plot_distinct(chain(awkward), ax=figure.subplots(), title="Mine") is figure
    assert {r"$\frac$", "<script>f()</script>"} <= {text.get_text() for text in drawn(figure)}
    assert "<script>" not in report.to_html(chain(awkward), figures=[])


def test_a_single_cluster_has_a_page_and_empty_tables():
    found = cg.distinct([[0], [1], [2]], [7, 7, 7])
    assert report.to_html(found).count("<img") == 1
    assert report.to_csv(found) == "cluster,neighbour,p_value,joined,verdict\n"
    assert len(report.to_markdown(found).splitlines()) == 2
    assert r"\bottomrule" in report.to_latex(found)


def test_the_tables_list_every_pair_and_never_round_a_p_value_to_0():
    assert len(report.to_csv(chain(range(30))).splitlines()) == 30
    assert report.to_csv(FIVE, digits=2).splitlines()[-1] == "c,d,1e-09,False,distinct"
    assert "| d | e | 0.0512 | False | kept apart |" in report.to_markdown(FIVE, percent=True)


def test_another_result_is_refused():
    with pytest.raises(cg.InputError, match="Pass what distinct returned, not a Scores"):
        report.plot_distinct(cg.compare([0, 1], [0, 1]))
