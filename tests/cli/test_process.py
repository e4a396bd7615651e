"""What only a real process shows: imports, signals, pipes and terminals."""

import os
import signal
import subprocess
import sys

import pytest
from platforms import posix

from clustergauge.cli import outputs
from clustergauge.cli.process import stopping_cleanly
from clustergauge.kernels.pool import Progress, report

PAIR = ["compare", "p.csv:species", "p.csv:kmeans_3"]

# A query that would run for hours stands in for the join of two huge files.
ENDLESS = """
from clustergauge.cli import loading, main

def endless(database, *rest):
    print("started", flush=True)
    database.run("SELECT sum(hash(range)) FROM range(10000000000000)")

loading.open_inputs = endless
main()
"""


def test_comparing_two_small_files_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "clustergauge", *PAIR]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "duckdb" in loaded
    assert not loaded & {"pandas", "scipy", "numba", "matplotlib", "pyarrow", "jinja2"}


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_terminal_shows_progress_and_a_signal_stops_the_database_cleanly(folder, name):
    stop = getattr(signal, name)
    screen, terminal = os.openpty()
    (scratch := folder / "scratch").mkdir()
    process = subprocess.Popen(
        [sys.executable, "-c", ENDLESS, *PAIR],
        stdout=subprocess.PIPE,
        stderr=terminal,
        env=os.environ | {"TMPDIR": str(scratch), "TERM": "xterm"},
        preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL),
    )
    os.close(terminal)
    try:
        assert process.stdout.readline() == b"started\n"
        shown = b""
        while b"Reading" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(stop)
        assert process.wait(30) == 128 + stop
    finally:
        process.kill()
        process.stdout.close()
        os.close(screen)
    assert list(scratch.iterdir()) == []


@pytest.fixture
def own_signals():
    before = {number: signal.getsignal(number) for number in signal.valid_signals()}
    yield
    for number, handler in before.items():
        if signal.getsignal(number) != handler:
            signal.signal(number, handler)


@posix
@pytest.mark.usefixtures("own_signals")
def test_under_nohup_a_closed_terminal_does_not_stop_the_command():
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with stopping_cleanly():
        signal.raise_signal(signal.SIGHUP)


@pytest.mark.usefixtures("own_signals")
def test_a_second_signal_lets_the_cleaning_finish_and_no_library_hides_the_first():
    cleaned = []

    def work():
        try:
            signal.raise_signal(signal.SIGTERM)
        except SystemExit as stop:
            signal.raise_signal(signal.SIGTERM)
            cleaned.append(True)
            raise ImportError("initialization failed") from stop

    with pytest.raises(SystemExit) as stopped, stopping_cleanly():
        work()
    assert (stopped.value.code, cleaned) == (128 + signal.SIGTERM, [True])


def test_a_reader_that_leaves_early_is_no_error():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "clustergauge", *PAIR]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize(("seconds", "warned"), [(5, False), (600, True)])
def test_minutes_of_exact_work_are_announced_with_the_quicker_way(capsys, seconds, warned):
    with outputs.showing_progress(advise_tolerance=True):
        report(Progress("Silhouette", 0, 10, seconds))
        report(Progress("Silhouette", 1, 10, seconds))
    told = capsys.readouterr().err
    assert told.count("about 10 minutes") == told.count("--tolerance") == warned
