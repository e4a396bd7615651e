"""Standard output and error: closed, full, absent, or in an old code page."""

import io
import json
import os
import sys
from pathlib import Path

import pytest

PAIR = "compare p.csv:species p.csv:kmeans_3"
PRINTING = [PAIR, f"{PAIR} --csv", "measures", "--version", "--help", "compare --help"]


@pytest.fixture
def redirect(capsys):
    """Replace a standard stream. Closing it at the end fails if Python's exit would."""
    replaced = []

    def replace(name, stream):
        replaced.append((name, getattr(sys, name), stream))
        setattr(sys, name, stream)

    yield replace
    for name, original, stream in replaced:
        setattr(sys, name, original)
        if stream is not None:
            stream.close()


def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    return os.fdopen(writer, "w")


@pytest.mark.parametrize(
    ("line", "status"),
    [
        *((line, 0) for line in PRINTING),
        (f"{PAIR} --fail-under ari=0.99", 1),
        ("compare p.csv:species missing.csv", 2),
        ("compare --no-such-flag", 2),
    ],
)
def test_closed_pipes_do_not_change_the_status(run, redirect, line, status):
    redirect("stdout", closed_pipe())
    redirect("stderr", closed_pipe())
    run(line, status)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's /dev/full")
@pytest.mark.parametrize("line", PRINTING)
def test_a_full_disk_under_standard_output_is_named(run, redirect, line):
    redirect("stdout", Path("/dev/full").open("w"))  # noqa: SIM115
    told = run(line, 2).err
    assert "Standard output cannot be written" in told
    assert "disk is full" in told


def test_without_standard_error_the_result_is_printed_alone(run, redirect):
    expected = run(f"{PAIR} --csv").out
    redirect("stderr", None)
    assert run(f"{PAIR} --csv").out == expected


@pytest.mark.parametrize("form", ["", "--json", "--csv", "--markdown"])
def test_redirected_output_is_utf8_whatever_the_code_page(run, redirect, form):
    Path("e.csv").write_text("t,k\n企鹅é,1\n企鹅é,2\nb,2\n", "utf-8")
    saved = io.BytesIO()
    redirect("stdout", io.TextIOWrapper(saved, "cp1252", newline="\r\n"))
    run(f"explain e.csv:t e.csv:k {form}")
    text = saved.getvalue().decode("utf-8")
    assert "企鹅é" in (str(json.loads(text)) if form == "--json" else text)
    assert "\r" not in text
