"""The names, keywords, flags and JSON keys in public_names.txt are promised.

A name is removed, or a default changed, only with an upgrade step in CHANGELOG.md.

Run this file to add the new ones to the list. It never changes a line: a function that gains
keywords gets one more line, which holds just those.
"""

import ast
import dataclasses
import inspect
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.cluster import KMeans

import clustergauge as cg
from clustergauge import files, metrics, report, sklearn

LISTED = Path(__file__).with_name("public_names.txt")
TRUTH = [0, 0, 0, 0, 1, 1, 2, 2, 2, 2, 2, 2]
PRED = [0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, None]
CANDIDATES = {"first": PRED, "second": np.arange(12) // 4}
KEYED_BY_NAME = (
    *(".scores", ".variants", ".undefined", ".intervals", ".baselines", ".p_values", ".winners"),
    *(".one_cluster", ".singletons", ".agreement", ".agreement.*", ".params", ".jaccard"),
    *(".best", ".mean", ".sd", ".ranks", ".ranks.*", ".friedman"),
)


def python_names():
    for module in (cg, files, report, sklearn, metrics):
        for name in sorted(module.__all__):
            yield from describe(f"{module.__name__}.{name}", getattr(module, name))


def describe(name, value):
    if not isinstance(value, type):
        yield name + (parameters(value) if callable(value) else "")
        return
    yield name + (parameters(value) if value is cg.Contingency else "")
    fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
    ours = [kind for kind in value.__mro__ if kind.__module__.startswith("clustergauge")]
    members = {field.name for field in fields}.union(*map(vars, ours))
    for member in sorted(member for member in members if not member.startswith("_")):
        method = getattr(value, member, None)
        yield f"{name}.{member}" + (parameters(method) if callable(method) else "")


def parameters(function):
    """The names, kinds and defaults, without the annotations."""
    found = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in found if each.name != "self"]
    return str(inspect.Signature(bare))


def run(*arguments):
    plain = {"COLUMNS": "400", "PYTHONUTF8": "1", "TERM": "dumb"}
    command = [sys.executable, "-m", "clustergauge", *arguments]
    return subprocess.check_output(command, encoding="utf-8", env=os.environ | plain)


def command_flags():
    overview = run("--help")
    commands = re.findall(r"^│ ([a-z]+) ", overview, re.M)
    helps = {"": overview} | {f" {command}": run(command, "--help") for command in commands}
    for command, text in helps.items():
        for flag in sorted(re.findall(r"^│[ *]{1,6}(--[\w-]+)", text, re.M)):
            yield f"$ clustergauge{command} {flag}"


def json_keys():
    """From results that hold every optional part."""
    X, rows = np.arange(12.0)[:, None] ** 2, {"missing": "drop"}
    full = rows | {"confidence": 0.9, "baseline": True}
    lone = CANDIDATES | {"lone": [0] * 12}
    results = [
        cg.compare(TRUTH, PRED, measures="all", weights=np.linspace(1, 2, 12), **full),
        cg.compare(TRUTH, PRED, noise=0, truth_noise=1, weights=[1] * 10 + [0, 1], **rows),
        cg.compare(TRUTH, PRED, noise=0, noise_as="drop", **rows),
        cg.compare(TRUTH, dict(enumerate(PRED[:-1])), unmatched="penalize"),
        cg.compare(TRUTH, PRED, **full),
        dataclasses.replace(cg.assess(X, PRED, **full), features=["x"]),
        cg.match(TRUTH, PRED, **rows),
        dataclasses.replace(cg.rank(lone, truth=TRUTH, X=X, **full), features=["x"]),
        cg.rank(CANDIDATES, **rows),
        cg.sweep(KMeans(random_state=0), X, {"n_clusters": [2, 3]}, by="stability", resamples=3),
        cg.explain(TRUTH, PRED, ids=list("abcdefghijkl"), **rows),
        dataclasses.replace(
            cg.explain(X=X, labels=PRED, ids=list("abcdefghijkl"), **rows), features=["x"]
        ),
        *results_of_other_shapes(X),
    ]
    documents = [(type(result).__name__, result.to_dict()) for result in results]
    documents.append(("measures", json.loads(run("measures", "--json"))))
    return sorted({path for name, data in documents for path in paths(f"JSON {name}", data)})


def results_of_other_shapes(X):
    labels, batches = CANDIDATES["second"], np.arange(12) % 2
    links = cg.Links([0, 1, 3, 4, 6], [1, 2, 4, 5, 7], [0.9, 0.8, 0.7, 0.6, 0.5])
    groups, sample = cg.Groups([range(7), range(5, 12)]), dict(enumerate(TRUTH[:6]))
    runs = {name: {"a": [TRUTH, labels], "b": [labels, batches]} for name in "xy"}
    return [
        cg.compare(groups, labels),
        cg.compare(sample, dict(enumerate(labels)), truth_sample="uniform"),
        cg.rank({"first": groups, "second": labels}, truth=TRUTH),
        cg.rank_embeddings(
            {"x": X, "y": X**2},
            labels,
            batches=batches,
            measures=["silhouette", "batch_silhouette"],
        ),
        cg.curve(TRUTH, links, confidence=0.9),
        cg.curve(sample, links, truth_sample="uniform"),
        cg.explain(groups, labels),
        cg.explain(X=cg.Graph(1.0 * (abs(X - X.T) < 40)), labels=labels),
        cg.explain(sample | {20: 0}, dict(enumerate(labels)), changes=True),
        cg.study(runs, truth=dict.fromkeys(runs, TRUTH)),
    ]


def paths(prefix, data):
    """The path to each key. The name of a measure, a candidate and the like shows as *."""
    if isinstance(data, list):
        for item in data:
            yield from paths(f"{prefix}[]", item)
    elif isinstance(data, dict):
        for key, value in data.items():
            path = f"{prefix}.{'*' if prefix.endswith(KEYED_BY_NAME) else key}"
            yield from (path, *paths(path, value))


PARTS = {"clustergauge": python_names, "$": command_flags, "JSON": json_keys}


def promises(lines):
    """Each name, and each of its parameters with its position, if it has one, and its default."""
    found = set()
    for line in lines:
        name, bracket, rest = line.partition("(")
        found.add((name, None))
        if bracket:
            given = ast.parse(f"def f({rest}: ...".replace("<class ", "(").replace("'>", "')"))
            arguments = given.body[0].args
            blanks = [None] * (len(arguments.args) - len(arguments.defaults))
            named = zip(arguments.args, blanks + arguments.defaults, strict=True)
            found |= {(name, f"{i}: {written(*each)}") for i, each in enumerate(named)}
            keywords = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
            found |= {(name, written(*each)) for each in keywords}
            found |= {(name, "**")} if arguments.kwarg else set()
    return found


def written(argument, default):
    return argument.arg + ("" if default is None else f"={ast.unparse(default)}")


def listed(start=""):
    lines = LISTED.read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line.startswith(start)]


def additions(offered, known):
    """The lines that list what is new."""
    for line in offered:
        name, new = line.partition("(")[0], promises([line]) - known
        keywords = sorted(keyword for _, keyword in new if keyword)
        if (name, None) in new or not all(each[0].isalpha() for each in keywords):
            yield line
        elif keywords:
            yield f"{name}(*, {', '.join(keywords)})"


@pytest.mark.parametrize("start", PARTS, ids=["python", "flags", "json"])
def test_all_that_is_listed_is_offered_and_no_name_is_public_by_accident(start):
    offered, promised = promises(PARTS[start]()), promises(listed(start))
    assert promised - offered == set()
    assert {name for name, _ in offered} == {name for name, _ in promised}


def test_a_promise_allows_an_added_keyword_and_nothing_else():
    promised = promises(["f(a, b=1, *, c='x')"])
    assert promised <= promises(["f(a, b=1, *, d=2, c='x')"])
    for broken in ("f(a, b=1)", "f(a, b=1, *, c='y')", "f(a, d=0, b=1, *, c='x')", "f(a, *, b=1)"):
        assert not promised <= promises([broken])


def test_every_measure_is_a_public_function():
    assert {measure.name for measure in cg.list_measures()} <= set(cg.__all__)


def test_no_public_name_hides_a_module():
    modules = {path.stem for path in Path(cg.__file__).parent.iterdir()}
    assert modules.isdisjoint(cg.__all__)


if __name__ == "__main__":
    everything = (line for part in PARTS.values() for line in part())
    lines = [*listed(), *additions(everything, promises(listed()))]
    LISTED.write_text("\n".join(lines) + "\n", encoding="utf-8")
