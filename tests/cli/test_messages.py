import ast
import inspect
import re
from pathlib import Path

import pytest

import clustergauge as cg
from clustergauge.cli.messages import as_flags
from clustergauge.messages import Either, Message, Option

PAIR = "compare p.csv:species p.csv:kmeans_3"
POINTS = "assess p.csv p.csv:species"
OPTIONS = {
    name
    for verb in (cg.compare, cg.assess, cg.rank)
    for name, parameter in inspect.signature(verb).parameters.items()
    if parameter.kind is parameter.KEYWORD_ONLY
}
KEYWORD = re.compile(rf"(?<![\w-])({'|'.join(sorted(OPTIONS))})=")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare p.csv:specie p.csv:island", 'Did you mean "species"?'),
        ("compare q.csv:species p.csv:island", "There is no file q.csv"),
        ("compare p.csv p.csv:island", "Name one, as in p.csv:"),
        ("compare 'p.csv:\x1b[2J' p.csv:island", r"\x1b[2J"),
        ("compare empty.csv empty.csv", "is empty"),
        ("compare binary.csv binary.csv", "binary file"),
        ("rank 'gaps.csv:*' --truth gaps.csv:t", 'every label of "b" is missing'),
        ("compare gaps.csv:t gaps.csv:a --weights gaps.csv:b", "every weight is missing"),
        (f"{PAIR} --id island", 'repeats "Dream"'),
        (f"{PAIR} --missing raise", "first at row 4. Pass --missing penalize"),
        (f"{PAIR} --missing keep", "--missing cannot be"),
        (f"{PAIR} --average mean", "--average cannot be"),
        (f"{PAIR} --confidence 95", "--confidence must lie"),
        (f"{PAIR} --base 1", "--base must be"),
        (f"{PAIR} --options beta", "NAME=VALUE"),
        (f"{PAIR} --measures v_measure --options beta=high", "must be a number"),
        (f"{PAIR} --measures v_measure --options beta=1,beta=2", "two values"),
        (f"{PAIR} --measures v_measure --options beta=3 --beta 2", "--beta 2.0 and --options"),
        ("compare no.csv no.csv --options averag=max", 'Did you mean "average"?'),
        ("compare no.csv no.csv --measures ari --options beta=2", "Add that to --measures"),
        ("assess no.csv no.csv --options metric=cosine", "Pass --metric by itself"),
        ("rank no.csv no.csv --measures silhouette", "Pass --points"),
        (f"{PAIR} --measures arii", 'Did you mean "ari"?'),
        (f"{PAIR} --measures silhouette", "use assess"),
        (f"{PAIR} --noise -1 --noise-as keep", "--noise-as cannot be"),
        (f"{PAIR} --fail-under 0.8", "NAME=NUMBER"),
        (f"{PAIR} --fail-under vi=1", "--fail-over"),
        (f"{PAIR} --weights p.csv:island", '"Torgersen"'),
        (f"{PAIR} --memory-limit lots", "--memory-limit cannot be"),
        (f"{PAIR} --encoding klingon", "--encoding cannot be"),
        (f"{PAIR} --json --csv", "Pass one"),
        (f"{PAIR} --plot a.gif", ".png, .svg or .pdf"),
        (f"{PAIR} --plot flwo=a.png", 'Did you mean "flow"?'),
        (f"{PAIR} --html nowhere/r.html", "its folder is missing"),
        (f"{POINTS} --metric cosin", "--metric cannot be"),
        (f"{POINTS} --metric-options p", "NAME=NUMBER"),
        (f"{POINTS} --metric minkowski --metric-options q=3", "minkowski"),
        (f"{POINTS} --tolerance 0", "--tolerance must"),
        (f"{POINTS} --scale --metric precomputed", "--scale is for features"),
        (f"{POINTS} --features island", '"Torgersen"'),
        ("rank p.csv:kmeans_3", "Pass --truth or --points"),
        ("rank 'p.csv:k*' --by silhouette", "--points"),
        ("rank 'p.csv:k*' --scale", "--points"),
        ("explain p.csv:kmeans_3 --points p.csv --points q.csv", "--points takes one value"),
        ("explain p.csv:kmeans_3 --points=p.csv --points=q.csv", "--points takes one value"),
        ("rank p.csv:kmeans_3 --truth p.csv:species --truth p.csv:island", "--truth takes one"),
        (f"{PAIR} --weights p.csv:year --weights p.csv:kmeans_3", "--weights takes one value"),
        (f"{PAIR} --noise -1 --noise 0", "--noise takes one value, but is given 2: -1, 0"),
        (f"{PAIR} --truth-noise a --truth-noise b", "--truth-noise takes one value"),
        (f"{PAIR} --unmatched keep", "--unmatched cannot be"),
        (f"{PAIR} --fail-under coverage=99", "share from 0 to 1"),
        (f"{PAIR} --fail-over coverage=0.5", "--fail-under coverage"),
        ("explain p.csv:species", "two labelings"),
        ("merge p.csv", "not a saved table"),
        ("measures arii", 'Did you mean "ari"?'),
    ],
)
def test_bad_input_gets_one_message_and_status_2(run, line, message):
    Path("empty.csv").touch()
    Path("gaps.csv").write_text("t,a,b\nx,1,NA\nx,2,NA\n")
    Path("binary.csv").write_bytes(bytes(range(256)))
    done = run(line, 2)
    assert message in done.err
    assert not KEYWORD.search(done.err.replace("as in beta=2", ""))
    assert (done.out, done.err.count("\n")) == ("", 1)


def test_a_note_advises_a_flag_rather_than_a_python_option(run):
    notes = " ".join(run(f"{POINTS} --json").json["notes"])
    assert not KEYWORD.search(notes)
    assert "--scale" in notes


@pytest.mark.parametrize(
    ("part", "shell"),
    [
        (Option("missing", "drop"), "--missing drop"),
        (Option("noise_as"), "--noise-as"),
        (Option("noise", 1), "--noise 1"),
        (Option("baseline", True), "--baseline"),
        (Option("X"), "--points"),
        (Either("scale them", "pass --scale"), "pass --scale"),
        ('missing="drop"', 'missing="drop"'),
    ],
)
def test_only_an_option_is_reworded_and_never_plain_text(part, shell):
    assert as_flags(Message("Try ", part, ".")) == f"Try {shell}."


def test_a_label_that_looks_like_an_option_stays_as_it_is(run):
    Path("k.csv").write_text("t,Pass seed=3\na,1\na,NA\nb,1\nb,2\n")
    assert '"Pass seed=3"' in run("compare k.csv:t 'k.csv:Pass*' --missing raise", 2).err
    notes = run("compare k.csv:t 'k.csv:Pass*' --noise 'pass seed=3' --json").json["notes"]
    assert "No row has the noise label 'pass seed=3'." in notes


@pytest.mark.parametrize("verb", ["assess d.csv k.csv", "rank k.csv --points d.csv"])
def test_the_reason_for_an_undefined_score_names_flags_in_every_form(run, verb):
    Path("d.csv").write_text("0,1,5,6\n1,0,4,5\n5,4,0,1\n6,5,1,0\n")
    Path("k.csv").write_text("k\na\na\nb\nb\n")
    line = f"{verb} --metric precomputed --measures silhouette,davies_bouldin --json --html r.html"
    printed = run(line).out
    assert '"undefined"' in printed
    assert not KEYWORD.search(printed)
    assert "metric=&" not in Path("r.html").read_text("utf-8")


def raised_or_noted(tree):
    """Every text in a module but docstrings, keys and what is meant for Python alone."""
    skipped = set()
    for node in ast.walk(tree):
        is_either = isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Either"
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if is_either or is_docstring or getattr(node, "name", "") == "__repr__":
            skipped.update(ast.walk(node.args[0] if is_either else node))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in skipped:
            yield node.value


def test_no_message_that_the_command_can_print_speaks_python():
    package = Path(cg.__file__).parent
    python_only = {"metrics.py", "sklearn.py", "dask"}
    found = [
        f"{path.relative_to(package)}: {text}"
        for path in package.rglob("*.py")
        if python_only.isdisjoint(path.relative_to(package).parts)
        for text in raised_or_noted(ast.parse(path.read_text("utf-8")))
        if KEYWORD.search(text.replace("as in beta=2", ""))
        and "explain(X=" not in text  # the command counts its own arguments first
    ]
    assert not found
