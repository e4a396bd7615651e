"""Runs the examples of the manual and the READMEs, in a folder that holds a copy of examples/.

A page's `python` and `pycon` blocks share one namespace. In a `console` block, each line that
runs `clustergauge` must print what follows it; with nothing shown, it has only to succeed.
"""

import doctest
import inspect
import os
import re
import shutil
import subprocess
import sysconfig
import textwrap
from pathlib import Path

import pytest

import clustergauge as cg
from clustergauge import report

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
BLOCK = re.compile(r"^( *)```(python|pycon|console)\b[^\n]*\n(.*?)^\1```", re.M | re.S)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)
LINK = re.compile(r"\]\((?!\w+:)([^)#]+)")
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def run_python(code, namespace, page, line):
    exec(compile("\n" * line + code, page, "exec"), namespace)


def run_pycon(code, namespace, page, line):
    test = doctest.DocTestParser().get_doctest(code, namespace, page.name, str(page), line)
    lines = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=LOOSELY)
    failed = runner.run(test, out=lines.append, clear_globs=False).failed
    namespace.update(test.globs)
    if failed:
        pytest.fail("".join(lines), pytrace=False)


def run_console(code, namespace, page, line):
    search_path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    for command, shown in COMMAND.findall(code):
        if not re.search(r"(^|\| )clustergauge\b", command):
            continue
        done = subprocess.run(
            command,
            shell=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            env=os.environ | {"PATH": search_path, "COLUMNS": "100", "PYTHONUTF8": "1"},
        )
        if shown.strip():
            passed = doctest.OutputChecker().check_output(shown, done.stdout, LOOSELY)
        else:
            passed = done.returncode == 0
        if not passed:
            pytest.fail(
                f"{page}:{line}\n$ {command}\nThe page shows:\n{shown}\n"
                f"It printed, with status {done.returncode}:\n{done.stdout}",
                pytrace=False,
            )


def run_examples(page):
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        run = {"python": run_python, "pycon": run_pycon, "console": run_console}[block[2]]
        run(textwrap.dedent(block[3]), namespace, page, text.count("\n", 0, block.start(3)))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The READMEs name examples/penguins.csv; the manual names penguins.csv."""
    for place in (tmp_path, tmp_path / "examples"):
        shutil.copytree(ROOT / "examples", place, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text(encoding="utf-8"))], ids=name_of
)
def test_examples_do_what_the_page_shows(page, folder):
    run_examples(page)


@pytest.mark.parametrize(
    "example",
    [
        "```pycon\n>>> 1 + 1\n3\n```\n",
        "```console\n$ clustergauge --help\nwords that it never prints\n```\n",
        "```console\n$ clustergauge no-such-command\n```\n",
    ],
)
def test_a_page_that_shows_something_untrue_fails(example, folder):
    page = folder / "page.md"
    page.write_text(example)
    with pytest.raises(pytest.fail.Exception):
        run_examples(page)


@pytest.mark.parametrize("page", sorted(ROOT.glob("*.md")), ids=name_of)
def test_links_outside_the_manual_lead_to_files(page):
    targets = LINK.findall(page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (ROOT / target).exists()] == []


def test_the_api_reference_lists_and_explains_the_keywords_for_rows():
    griffe = pytest.importorskip("griffe")
    extensions = griffe.load_extensions(f"{ROOT / 'docs' / 'hooks.py'}:ShowRowOptions")
    package = griffe.load("clustergauge", search_paths=[ROOT / "src"], extensions=extensions)
    for name, function in {
        "compare": cg.compare,
        "assess": cg.assess,
        "report.plot_flow": report.plot_flow,
    }.items():
        shown = package[name]
        assert [each.name for each in shown.parameters] == [*inspect.signature(function).parameters]
        assert "\n    noise_as: " in shown.docstring.value
