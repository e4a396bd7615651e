"""A full disk is named as such, and never blamed on the input."""

import errno
import gzip
import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from clustergauge.errors import InputError
from clustergauge.files.database import open_database

PAIR = "compare p.csv:species p.csv:kmeans_3"


@contextmanager
def no_room():
    """The system itself refuses to let any file grow, whichever library writes it."""
    resource = pytest.importorskip("resource", reason="needs POSIX's limit on file size")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(
    "line",
    [f"{PAIR} --save-table out", "explain p.csv:species p.csv:kmeans_3 --moved out"],
)
def test_an_output_without_room_is_named_and_the_old_one_stays(run, folder, line):
    Path("out").write_text("old")
    with no_room():
        told = run(line, 2).err
    assert told.startswith("Error: out cannot be written: File too large")
    assert sorted(path.name for path in folder.iterdir()) == ["out", "p.csv"]
    assert Path("out").read_text() == "old"


def test_a_full_temporary_folder_is_named_and_another_one_works(run, folder, monkeypatch):
    Path("p.csv.gz").write_bytes(gzip.compress(Path("p.csv").read_bytes()))
    line, copy = "compare p.csv.gz:species p.csv.gz:kmeans_3 --json", shutil.copyfileobj

    def copy_unless_full(source, target):
        if Path(target.name).is_relative_to(folder / "crammed"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        copy(source, target)

    def use(name):
        (folder / name).mkdir()
        monkeypatch.setenv("TMPDIR", str(folder / name))
        monkeypatch.setattr(tempfile, "tempdir", None)

    monkeypatch.setattr(shutil, "copyfileobj", copy_unless_full)
    use("crammed")
    told = run(line, 2).err
    assert all(words in told for words in ("crammed cannot be written", "disk is full", "TMPDIR"))
    use("roomy")
    assert run(line).json["scores"] == run(f"{PAIR} --json").json["scores"]


SPILL = "CREATE TABLE large AS SELECT hash(range) FROM range(9000000)"


def test_a_spill_that_the_system_refuses_is_no_damaged_file():
    with (
        pytest.raises(InputError, match=r"temporary folder .* cannot be written"),
        open_database("20MB") as database,
        no_room(),
    ):
        database.run(SPILL)


def test_a_spill_that_would_fill_the_disk_is_no_lack_of_memory():
    with pytest.raises(InputError, match="disk is full"), open_database("20MB") as database:
        database.run(f"SET max_temp_directory_size = '1MB'; {SPILL}")
