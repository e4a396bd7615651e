"""Every verb, on every shape of input, under every option of rows: the clean score or a refusal.

A case spoils some rows and names the options. Its clean form is built by hand from the rule in
docs/rules.md, and scored by scikit-learn or NetworkX.
"""

import contextlib
import io
import json
from dataclasses import dataclass, field
from functools import cache
from itertools import product

import array_api_strict
import dask
import dask.array as da
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, silhouette_score

import clustergauge as cg
from clustergauge.cli.app import run
from clustergauge.sklearn import scorer

N = 48
X, TRUTH = make_blobs(N, centers=[[0, 0], [4, 0], [0, 4]], random_state=0)
PRED = np.where(np.arange(N) % 8 == 0, (TRUTH + 1) % 3, TRUTH)
RIVAL = np.where(np.arange(N) % 3 == 0, -1, TRUTH)  # another candidate, which must change nothing
GRAPH = nx.from_numpy_array(np.linalg.norm(X[:, None] - X, axis=2) + 9 * np.eye(N) < 2.5)
SPOILED = np.isin(np.arange(N), [1, 2, 17, 30, 47])
WEIGHTS = np.arange(N) % 3  # 0 for some rows, and 2 for a spoiled one
ABSENT = "absent"


@dataclass(frozen=True)
class Case:
    pred: object = ...  # what the spoiled rows hold: a label, None or ABSENT
    truth: object = ...
    options: dict = field(default_factory=dict)
    counts: str = ""  # how they count: "as given", "withheld", "singletons" or "left out"
    refusal: str = ""  # or the code of the error
    weighted: bool = False


CASES = {
    "clean": Case(counts="as given"),
    "usual noise": Case(-1, counts="withheld"),
    "noise of hdbscan": Case(-3, counts="withheld"),
    "named noise": Case(9, options={"noise": 9}, counts="withheld"),
    "noise dropped": Case(-1, options={"noise": -1, "noise_as": "drop"}, counts="left out"),
    "noise alone": Case(-1, options={"noise": -1, "noise_as": "singletons"}, counts="singletons"),
    "noise as a cluster": Case(-1, options={"noise_as": "cluster"}, counts="as given"),
    "weighted noise": Case(-1, options={"noise": -1}, counts="withheld", weighted=True),
    "blank": Case(None, options={"missing": "raise"}, refusal="missing_value"),
    "blank penalized": Case(None, options={"missing": "penalize"}, counts="withheld"),
    "blank alone": Case(None, options={"missing": "singletons"}, counts="singletons"),
    "blank dropped": Case(None, options={"missing": "drop"}, counts="left out"),
    "weighted blank": Case(None, options={"missing": "penalize"}, counts="withheld", weighted=True),
    "absent": Case(ABSENT, options={"unmatched": "raise"}, refusal="unmatched_id"),
    "absent penalized": Case(ABSENT, options={"unmatched": "penalize"}, counts="withheld"),
    "absent alone": Case(ABSENT, options={"unmatched": "singletons"}, counts="singletons"),
    "absent dropped": Case(ABSENT, options={"unmatched": "drop"}, counts="left out"),
    "doubtful reference": Case(truth=-1, refusal="reference_noise"),
    "unlabelled by -1": Case(truth=-1, options={"truth_noise": -1}, counts="left out"),
    "noise on both sides": Case(-1, -1, {"noise": -1}, counts="withheld"),
    "unlabelled by blanks": Case(truth=None, options={"missing": "penalize"}, counts="left out"),
}


@cache
def clean_score(name, judge):
    case = CASES[name]
    weights = WEIGHTS if case.weighted else np.ones(N, int)
    rows = np.repeat(np.arange(N), weights * ~(SPOILED & (case.counts == "left out")))
    spoiled, own = SPOILED[rows], 100 + np.arange(len(rows))
    pred, truth = PRED[rows], TRUTH[rows]
    if case.counts == "as given" and case.pred is not ...:
        pred = np.where(spoiled, case.pred, pred)
    if case.counts == "withheld" and judge == "points":
        return silhouette_score(X[rows][~spoiled], pred[~spoiled]) * (~spoiled).mean()
    if case.counts in ("withheld", "singletons"):
        pred = np.where(spoiled, own, pred)
        truth = truth if case.truth is ... else np.where(spoiled, own, truth)
    if judge == "graph":
        communities = [set(rows[pred == label].tolist()) for label in set(pred)]
        return nx.community.modularity(GRAPH.subgraph(rows.tolist()), communities)
    return (
        silhouette_score(X[rows], pred) if judge == "points" else adjusted_rand_score(truth, pred)
    )


def by_id(labels, spoiled_as):
    held = dict(enumerate(labels.tolist()))
    for row in np.flatnonzero(SPOILED).tolist() if spoiled_as is not ... else ():
        held[row] = spoiled_as
    return {row: label for row, label in held.items() if label != ABSENT}


def floats(held):
    return np.array(list(held.values()), float)


def groups(held):
    return cg.Groups({label: [r for r in held if held[r] == label] for label in set(held.values())})


def one_hot(held):
    frame = pd.get_dummies(pd.Series(held), dtype=float)
    return cg.Memberships(frame.mask(frame.sum(axis=1) == 0, axis=0))


def links(held):
    first = {label: row for row, label in held.items()}
    return cg.Links(list(held), [first[label] for label in held.values()])


# How to hold a labeling, and which spoiled rows that can show.
SHAPES = {
    "array": (floats, {"label", "blank"}),
    "list": (lambda held: list(held.values()), {"label", "blank"}),
    "polars": (lambda held: pl.Series(list(held.values())), {"label", "blank"}),
    "dask": (lambda held: da.from_array(floats(held), chunks=17), {"label", "blank"}),
    "device": (lambda held: array_api_strict.asarray(floats(held)), {"label", "blank"}),
    "series": (lambda held: pd.Series(held).iloc[::-1], {"label", "blank", "absent"}),
    "dict": (lambda held: dict(reversed(held.items())), {"label", "blank", "absent"}),
    "groups": (groups, {"label", "absent"}),
    "memberships": (one_hot, {"blank", "absent"}),
    "links": (links, set()),
    "table": (floats, {"label"}),
    "file": (lambda held: held, {"label", "blank", "absent"}),
}
ELSEWHERE, KEYED = {"dask", "device"}, {"series", "dict", "groups", "memberships", "links"}


class Fixed:
    """An estimator that gives the labels that it was made with."""

    def __init__(self, labels):
        self.predict = lambda X: labels


def with_rival(labels, options):
    rival = RIVAL if options.get("noise", -1) == -1 else TRUTH
    return {"own": labels, "rival": dict(enumerate(rival.tolist()))}


def scored_in_sweep(labels, points, measure, **options):
    ranking = cg.sweep(lambda X: labels, points, {}, measures=measure, **options)
    return ranking.best.scores[measure]


def scored_in_study(labels, measure, side, judge, options):
    found = cg.study({"d": {"m": [labels]}}, measures=measure, **{side: {"d": judge}}, **options)
    return found.mean["d"]["m"][measure]


def scored_by_scorer(labels, points, truth, measure, options):
    weights = options.pop("weights", None)
    return scorer(measure, **options)(Fixed(labels), points, truth, weights)


# Each takes the judge, the labels and the options.
VERBS = {
    ("reference", "function"): lambda t, p, o: cg.ari(t, p, **o),
    ("reference", "compare"): lambda t, p, o: cg.compare(t, p, measures="ari", **o)["ari"],
    ("reference", "explain"): lambda t, p, o: cg.ari(cg.explain(t, p, **o).table),
    ("reference", "match"): lambda t, p, o: cg.ari(cg.match(t, p, **o)._table),
    ("reference", "rank"): lambda t, p, o: cg.rank(with_rival(p, o), truth=t, measures="ari", **o)[
        "own"
    ].scores["ari"],
    ("reference", "study"): lambda t, p, o: scored_in_study(p, "ari", "truth", t, o),
    ("reference", "sweep"): lambda t, p, o: scored_in_sweep(p, X, "ari", truth=t, **o),
    ("reference", "scorer"): lambda t, p, o: scored_by_scorer(p, X, t, "ari", o),
    ("points", "function"): lambda x, p, o: cg.silhouette(x, p, **o),
    ("points", "assess"): lambda x, p, o: cg.assess(x, p, measures="silhouette", **o)["silhouette"],
    ("points", "silhouettes"): lambda x, p, o: cg.silhouettes(x, p, **o).mean,
    ("points", "explain"): lambda x, p, o: cg.explain(X=x, labels=p, **o).silhouettes.mean,
    ("points", "rank"): lambda x, p, o: cg.rank(with_rival(p, o), X=x, measures="silhouette", **o)[
        "own"
    ].scores["silhouette"],
    ("points", "study"): lambda x, p, o: scored_in_study(p, "silhouette", "X", x, o),
    ("points", "sweep"): lambda x, p, o: scored_in_sweep(p, x, "silhouette", **o),
    ("points", "scorer"): lambda x, p, o: scored_by_scorer(p, x, None, "silhouette", o),
    ("graph", "function"): lambda g, p, o: cg.modularity(g, p, **o),
    ("graph", "assess"): lambda g, p, o: cg.assess(g, p, **o)["modularity"],
    ("graph", "explain"): lambda g, p, o: cg.explain(X=g, labels=p, **o).modularity,
    ("graph", "rank"): lambda g, p, o: cg.rank(with_rival(p, o), X=g, **o)["own"].scores[
        "modularity"
    ],
    ("graph", "study"): lambda g, p, o: scored_in_study(p, "modularity", "X", g, o),
}
COMMANDS = {
    ("reference", "compare"): "compare t.csv:t own.csv:c",
    ("reference", "rank"): "rank own.csv rival.csv --truth t.csv:t",
    ("points", "assess"): "assess x.csv own.csv:c",
    ("points", "explain"): "explain own.csv:c --points x.csv",
    ("points", "rank"): "rank own.csv rival.csv --points x.csv",
    ("graph", "assess"): "assess own.csv:c --graph g.csv",
    ("graph", "explain"): "explain own.csv:c --graph g.csv",
    ("graph", "rank"): "rank own.csv rival.csv --graph g.csv",
}
MEASURES = {"reference": "ari", "points": "silhouette", "graph": "modularity"}


def can_be_written(judge, verb, shape, case):
    """Whether the verb has such arguments, and the shape can show such rows."""
    spoiled = {...: None, None: "blank", ABSENT: "absent"}.get(case.pred, "label")
    if spoiled not in {None, *SHAPES[shape][1]} or (case.truth is not ... and judge != "reference"):
        return False
    if verb == "function" and not case.options and case.counts != "as given":
        return False  # a measure's own function takes the labels as given
    if shape == "file":
        return (judge, verb) in COMMANDS and not (case.weighted and judge == "graph")
    if shape == "table":
        return judge == "reference" and verb not in ("rank", "study", "sweep", "scorer")
    if verb in ("sweep", "scorer") and shape != "array":
        return False
    takes_weights = verb not in ("study", "sweep") and (verb, judge) != ("function", "graph")
    return takes_weights or not case.weighted


def refusal_of(judge, verb, shape, case):
    """The code of the error that is due, if any."""
    needs_rows = verb == "rank" or judge == "graph" or (judge, verb) == ("points", "explain")
    if shape in ELSEWHERE and needs_rows:
        return "needs_memory"
    if case.weighted and judge == "graph":
        return "idle_option"
    if (shape, verb) == ("dask", "silhouettes"):
        return case.refusal or "undefined"
    return case.refusal


def in_python(judge, verb, shape, case):
    pred, truth = SHAPES[shape][0](by_id(PRED, case.pred)), floats(by_id(TRUTH, case.truth))
    options = case.options | ({"weights": WEIGHTS} if case.weighted else {})
    given = {"reference": truth, "points": X, "graph": GRAPH}[judge]
    if shape in KEYED:  # beside ids, an array's own would be its row numbers
        given = given if judge == "graph" else (pd.DataFrame if given is X else pd.Series)(given)
        options |= {"weights": pd.Series(WEIGHTS)} if case.weighted else {}
    if shape == "table":
        counting = {key: options.pop(key) for key in ("weights", "missing") if key in options}
        given, pred = cg.Contingency.from_labels(truth, pred, **counting), None
    with dask.config.set(scheduler="synchronous"):
        return VERBS[judge, verb](given, pred, options)


def in_the_shell(judge, verb, case, folder):
    def save(name, **columns):
        frame = pd.DataFrame(
            {key: pd.Series(values, dtype=object) for key, values in columns.items()}
        )
        frame.to_csv(folder / name, index_label="id")

    save("own.csv", c=dict(reversed(by_id(PRED, case.pred).items())))
    save("rival.csv", c=with_rival(None, case.options)["rival"])
    save("t.csv", t=by_id(TRUTH, case.truth))
    save("x.csv", x=X[:, 0], y=X[:, 1])
    save("w.csv", w=WEIGHTS)
    nx.to_pandas_edgelist(GRAPH)[["source", "target"]].to_csv(folder / "g.csv", index=False)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in case.options.items()]
    flags += ["--weights", "w.csv:w"] * case.weighted
    out = io.StringIO()
    with contextlib.chdir(folder), contextlib.redirect_stdout(out), contextlib.suppress(SystemExit):
        run([*COMMANDS[judge, verb].split(), "--id", "id", "--json", *flags])
    found = json.loads(out.getvalue())
    own = next((each for each in found.get("candidates", ()) if "own" in each["name"]), found)
    return own["scores"][MEASURES[judge]]


CELLS = [
    pytest.param(judge, verb, shape, name, id=f"{verb} against {judge}, {shape}, {name}")
    for (judge, verb), shape, name in product(VERBS, SHAPES, CASES)
    if can_be_written(judge, verb, shape, CASES[name])
]


@pytest.mark.filterwarnings("ignore::clustergauge.InputWarning")
@pytest.mark.parametrize(("judge", "verb", "shape", "name"), CELLS)
def test_each_cell_gives_the_clean_score_or_its_refusal(judge, verb, shape, name, request):
    case = CASES[name]

    def score():
        if shape == "file":
            return in_the_shell(judge, verb, case, request.getfixturevalue("tmp_path"))
        return in_python(judge, verb, shape, case)

    if code := refusal_of(judge, verb, shape, case):
        with pytest.raises(cg.ClustergaugeError) as raised:
            score()
        assert raised.value.code == code
    else:
        assert score() == pytest.approx(clean_score(name, judge), abs=1e-9)
