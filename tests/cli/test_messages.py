from pathlib import Path

import pytest

from clustergauge.cli.messages import as_flags

PAIR = "compare p.csv:species p.csv:kmeans_3"
POINTS = "assess p.csv p.csv:species"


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
        (f"{PAIR} --missing raise", "first at row 4. Pass --missing drop"),
        (f"{PAIR} --missing keep", "--missing cannot be"),
        (f"{PAIR} --average mean", "--average cannot be"),
        (f"{PAIR} --confidence 95", "--confidence must lie"),
        (f"{PAIR} --base 1", "--base must be"),
        (f"{PAIR} --measures arii", 'Did you mean "ari"?'),
        (f"{PAIR} --measures silhouette", "use assess"),
        (f"{PAIR} --noise -1 --noise-as keep", "--noise-as cannot be"),
        (f"{PAIR} --noise-as drop", "--noise -1"),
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
        ("rank p.csv:kmeans_3 --points p.csv --points q.csv", "--points takes one value"),
        ("explain p.csv:kmeans_3 --points=p.csv --points=q.csv", "--points takes one value"),
        ("rank p.csv:kmeans_3 --truth p.csv:species --truth p.csv:island", "--truth takes one"),
        (f"{PAIR} --weights p.csv:year --weights p.csv:kmeans_3", "--weights takes one value"),
        (f"{PAIR} --noise -1 --noise 0", "--noise takes one value, but is given 2: -1, 0"),
        (f"{PAIR} --truth-noise a --truth-noise b", "--truth-noise takes one value"),
        (f"{PAIR} --unmatched keep", "--unmatched cannot be"),
        (f"{PAIR} --noise -1 --noise-as penalize", "--noise-as penalize is a rule for"),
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
    assert (done.out, done.err.count("\n")) == ("", 1)


def test_a_note_advises_a_flag_rather_than_a_python_option(run):
    Path("k.csv").write_text("t,k\na,-1\na,1\nb,1\n")
    notes = " ".join(run("compare k.csv:t k.csv:k --json").json["notes"])
    assert "--noise -1" in notes
    assert "--baseline" in notes


@pytest.mark.parametrize(
    ("text", "reworded"),
    [
        ('Pass missing="drop" to go on.', "Pass --missing drop to go on."),
        ('Or set noise_as to "singletons".', "Or pass --noise-as singletons."),
        ("Pass tolerance=0.005.", "Pass --tolerance 0.005."),
        ('Pass unmatched="drop" or not.', "Pass --unmatched drop or not."),
        ('If so, pass metric="precomputed".', "If so, pass --metric precomputed."),
        ("ari picks seed=3; ami picks metric=cosine.csv.", None),
    ],
)
def test_only_advice_is_reworded_and_never_a_name(text, reworded):
    assert as_flags(text) == (reworded or text)
