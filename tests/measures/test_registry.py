"""A measure, or a whole kind of input, is registered in one place and then works everywhere."""

import pickle
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans
from sklearn.metrics import pair_confusion_matrix

import clustergauge as cg
from clustergauge import report
from clustergauge.backends.reading import read_task
from clustergauge.inputs.interfaces import Space
from clustergauge.inputs.options import OF_REFERENCE, row_options
from clustergauge.inputs.task import Task
from clustergauge.kernels.distances import passes
from clustergauge.measures import registry
from clustergauge.measures.decorators import measure
from clustergauge.measures.labels.kind import external
from clustergauge.measures.options import NotNegative
from clustergauge.measures.points.kind import internal
from clustergauge.measures.summary import ScoredRows
from clustergauge.sklearn import scorer

RNG = np.random.default_rng(0)
TRUTH = RNG.integers(4, size=300)
GOOD, POOR = (np.where(RNG.random(300) < p, TRUTH, RNG.permutation(TRUTH)) for p in (0.9, 0.5))
X = RNG.normal(3 * np.eye(4)[TRUTH])
RUNS = {"poor": POOR, "good": GOOD}


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(
        registry, "_FORMS", {name: [*forms] for name, forms in registry._FORMS.items()}
    )


@pytest.fixture
def pair_f():
    @external(weights="whole", linear=True)
    def pair_f(table, *, emphasis: NotNegative = 1.0):
        """Pair F-measure: recall counts `emphasis` times as much as precision."""
        pairs = table.pairs
        return (1 + emphasis**2) * pairs.tp / (emphasis**2 * pairs.same_class + pairs.same_cluster)

    return pair_f


def f_by_definition(truth, pred, emphasis):
    (_, fp), (fn, tp) = pair_confusion_matrix(truth, pred)
    return (1 + emphasis**2) * tp / ((1 + emphasis**2) * tp + emphasis**2 * fn + fp)


def is_exported(result, name):
    exports = report.to_csv, report.to_markdown, report.to_latex
    return all(name in export(result).replace("\\_", "_") for export in exports)


def test_a_new_option_reaches_its_measure_through_every_verb(pair_f):
    asked = {"measures": ["pair_f"], "options": {"emphasis": 2}}
    expected = pytest.approx(f_by_definition(TRUTH, GOOD, 2))
    assert pair_f(TRUTH, GOOD, emphasis=2) == expected
    scores = cg.compare(TRUTH, GOOD, **asked)
    assert (scores["pair_f"], scores.variants) == (expected, {"pair_f": {"emphasis": 2.0}})
    ranking = cg.rank(RUNS, truth=TRUTH, **asked)
    assert ranking.best.scores["pair_f"] == expected
    assert is_exported(scores, "pair_f")
    assert is_exported(ranking, "pair_f")
    best = cg.sweep(KMeans(n_init=1), X, {"n_clusters": [3]}, truth=TRUTH, **asked).best
    assert best.scores["pair_f"] == pytest.approx(f_by_definition(TRUTH, best.labels, 2))
    model = KMeans(3, n_init=1).fit(X)
    found = scorer("pair_f", options={"emphasis": 2})(model, X, TRUTH)
    assert found == pytest.approx(f_by_definition(TRUTH, model.labels_, 2))


def test_a_new_external_measure_gets_its_interval_paired_test_and_chance_level(pair_f):
    def uncertainty(name, **options):
        asked = {"measures": [name], "options": options, "confidence": 0.9}
        ranking = cg.rank({"a": POOR, "b": np.r_[POOR[:280], TRUTH[280:]]}, truth=TRUTH, **asked)
        return (*ranking["a"].intervals[name], ranking["a"].p_value)

    assert uncertainty("pair_f", emphasis=0) == pytest.approx(uncertainty("pair_precision"))
    assert uncertainty("pair_f") == pytest.approx(uncertainty("pair_f1"))
    truth, pred = [0, 0, 0, 1, 1, 2], [0, 0, 1, 1, 1, 1]
    every = [f_by_definition(truth, each, 2) for each in set(permutations(pred))]
    found = cg.compare(truth, pred, measures="pair_f", options={"emphasis": 2}, baseline=True)
    assert found.baselines["pair_f"] == pytest.approx(np.mean(every))
    assert found.p_values["pair_f"] == pytest.approx(
        np.mean(np.array(every) >= found["pair_f"]), abs=0.06
    )


def test_a_new_measure_of_pair_distances_shares_the_silhouettes_pass(monkeypatch):
    @internal(bounds=registry.UNBOUNDED, better="lower", any_metric=True, needs=("all pairs",))
    def diameter(clustering):
        """The largest distance within a cluster."""
        return clustering.profile.largest_diameter

    calls, all_pairs = [], passes.all_pairs
    monkeypatch.setattr(passes, "all_pairs", lambda *a, **k: calls.append(1) or all_pairs(*a, **k))
    scores = cg.assess(X, GOOD, measures=["silhouette", "diameter"])
    assert len(calls) == 1
    assert scores["diameter"] == pytest.approx(max(pdist(X[k == GOOD]).max() for k in range(4)))
    ranking = cg.rank(RUNS, X=X, measures=["silhouette", "diameter"])
    assert len(calls) == 3
    assert ranking["good"].scores["diameter"] == scores["diameter"]
    assert is_exported(ranking, "diameter")


@dataclass
class Times(Space):
    """When each row happened."""

    values: np.ndarray
    _holds = "times"

    def __len__(self):
        return len(self.values)

    def _take(self, rows):
        return Times(self.values[rows])


def test_a_new_kind_of_input_reaches_the_verbs_and_the_exports():
    @row_options(without=OF_REFERENCE, infer_noise=False)
    def read(times, labels, **rules) -> Task:
        """Args:
        times: When each row happened.
        """
        return read_task("points", times, labels, rules)

    kind = registry.InputKind(
        name="timed",
        against="points",
        needs="the rows' times",
        defaults=("switches",),
        read=read,
        accepts=lambda task: isinstance(task.rows.space, Times),
        claims=lambda task: True,
        build=Task.select,
        describe=lambda task, chosen: ScoredRows.of(chosen),
        penalty=lambda chosen: chosen.withheld.penalty,
    )

    @measure(kind, bounds=registry.UNBOUNDED, better="lower")
    def switches(chosen):
        """How often the cluster changes as time passes."""
        return np.count_nonzero(np.diff(chosen.labels.codes[np.argsort(chosen.space.values)]))

    times, runs = Times(np.array([3, 0, 2, 1, 4])), {"a": [0, 1, 0, 1, 9], "b": [0, 0, 1, 1, 9]}
    assert switches(times, runs["a"]) == 2
    assert switches(times, runs["a"], noise=9, noise_as="drop") == 1
    scores = cg.assess(times, runs["b"], noise=9, confidence=0.9, baseline=True)
    assert (dict(scores), scores.n, dict(scores.intervals)) == ({"switches": 2 / 0.8}, 5, {})
    assert (scores.coverage, scores.withheld) == (0.8, {"noise": 1})
    ranking = cg.rank(runs, X=times, noise=9)
    assert [each.scores["switches"] for each in ranking.candidates] == [1 / 0.8, 2 / 0.8]
    assert is_exported(ranking, "switches")
    assert cg.list_measures(kind="timed")[0].name == "switches"
    assert "switches" not in cg.assess(X, GOOD, measures="all")
    with pytest.raises(cg.InputError, match="switches needs the rows' times: use assess"):
        cg.compare(TRUTH, GOOD, measures="switches")
    with pytest.raises(cg.InputError, match=r"switches needs the rows' times\. For this input"):
        cg.assess(X, GOOD, measures="switches")
    with pytest.raises(cg.InputError, match="choose from: switches"):
        cg.assess(times, runs["a"], measures="silhouette")


@pytest.mark.parametrize("value", [1570, -0.01, np.nan])
def test_a_value_out_of_range_is_a_fault_and_only_rounding_is_clamped(value):
    table, rand = cg.Contingency([[2, 1], [0, 3]]), registry.find_measure("rand")
    assert registry.evaluate(replace(rand, _formula=lambda _: 1 + 1e-12), table, {}) == 1
    with pytest.raises(cg.ClustergaugeError, match="outside its range"):
        registry.evaluate(replace(rand, _formula=lambda _: value), table, {})


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"options": {"averge": "max"}}, 'no option "averge". Did you mean "average"'),
        ({"options": {"beta": 2}}, "option of v_measure, which is not being scored"),
        ({"options": {"average": "mean"}}, "average cannot be 'mean'"),
        ({"options": {"base": "2"}, "measures": "mi"}, "base must be a number above 1"),
        ({"options": {"average": "max"}, "average": "min"}, "disagree"),
        ({"options": [("average", "max")]}, "must be a dict"),
    ],
)
def test_options_are_checked_against_the_formulas(arguments, cause):
    with pytest.raises(cg.InputError, match=cause):
        cg.compare(TRUTH, GOOD, **arguments)


def test_an_error_keeps_the_options_that_it_names_when_pickled():
    with pytest.raises(cg.InputError) as refusal:
        cg.assess(X, GOOD, options={"metric": "cosine"})
    copy = pickle.loads(pickle.dumps(refusal.value))
    assert str(copy) == "Pass metric by itself, not in options."
    assert [part.name for part in copy._message.parts if not isinstance(part, str)] == [
        "metric",
        "options",
    ]
