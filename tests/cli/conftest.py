import json
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest

from clustergauge.cli import app, main
from clustergauge.cli.messages import as_flags
from clustergauge.errors import InputError

EXAMPLE = Path(__file__).parents[2] / "examples" / "penguins.csv"


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """A scratch working folder that holds the penguins as p.csv."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(EXAMPLE, "p.csv")
    return tmp_path


@pytest.fixture
def penguins():
    """The rows that have measurements."""
    return pd.read_csv(EXAMPLE).dropna()


@pytest.fixture
def all_penguins():
    """Every row. The two that k-means left blank have clusters of their own."""
    table = pd.read_csv(EXAMPLE)
    own = table.index.to_series() + 100
    return table.fillna(dict.fromkeys(table.filter(like="kmeans"), own))


@pytest.fixture
def run(capsys):
    """Run a command line in this process, and check its exit status."""

    def run_command(line, status=0):
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(line))
        done = Run(stop.value.code, *capsys.readouterr())
        assert "An unexpected" not in done.err, done.err
        assert done.status == status, done.err
        return done

    return run_command


@pytest.fixture
def refusal():
    """The message with which a command line is refused, once its code is checked."""

    def message(line, code):
        with pytest.raises(InputError) as refused:
            app.run(shlex.split(line))
        assert refused.value.code == code, refused.value
        return as_flags(refused.value._message)

    return message
