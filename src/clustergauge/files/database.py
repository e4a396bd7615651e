"""A private DuckDB database with a scratch folder, and the quoting that keeps text out of SQL."""

import glob
import itertools
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import duckdb
from numpy.typing import NDArray

from clustergauge.drafts import WriteError, lack_of_room
from clustergauge.errors import InputError
from clustergauge.kernels.pool import thread_count

_BYTES_PER_THREAD = 150_000_000  # each thread of a join holds buffers that it cannot spill

Fetched = TypeVar("Fetched")


def literal(text: str) -> str:
    # Bound parameters would be the usual way, but DuckDB imports pandas to convert them.
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def plain_path(path: Path) -> Path:
    """The absolute path without "..", which DuckDB would cut out even after a link."""
    return path.parent.resolve() / path.name


def local_file(path: Path) -> str:
    """A literal that DuckDB can only take for this one local file: never a URL or a pattern."""
    return literal(glob.escape(str(plain_path(path))))


def reason(error: Exception) -> str:
    """The first line of a library's error, without DuckDB's prefix."""
    return re.sub(r"^[\w ]+ Error: ", "", str(error).strip().partition("\n")[0]).rstrip(".")


@contextmanager
def reporting_damage(name: str, kind: str, *errors: type[Exception]) -> Iterator[None]:
    """Turns a library's `errors` into a message that the file is a damaged `kind`."""
    try:
        yield
    except (InputError, duckdb.OutOfMemoryException):
        raise
    except errors as error:
        raise InputError(
            f"{name} is not a whole {kind}, and may be cut short: {reason(error)}."
        ) from error


class Database:
    def __init__(self, connection: duckdb.DuckDBPyConnection, scratch: Path) -> None:
        self.connection = connection
        self._scratch = scratch
        self._numbers = itertools.count()

    def new_name(self) -> str:
        return f"part{next(self._numbers)}"

    def new_file(self) -> Path:
        return self._scratch / self.new_name()

    def run(self, sql: str) -> None:
        self._execute(sql, lambda _: None)

    def store(self, query: str, name: str | None = None) -> str:
        """Keep a query's rows as a table, in place of any other of that name. Returns the name."""
        name = name or self.new_name()
        self.run(f"CREATE OR REPLACE TABLE {name} AS {query}")
        return name

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        return self._execute(sql, lambda result: result.fetchall())

    def row(self, sql: str) -> tuple[Any, ...]:
        """The first row of a query; empty if there is none."""
        found = self.rows(f"SELECT * FROM ({sql}) LIMIT 1")
        return found[0] if found else ()

    def arrays(self, sql: str) -> list[NDArray[Any]]:
        return self._execute(sql, lambda result: list(result.fetchnumpy().values()))

    def types(self, relation: str) -> dict[str, str]:
        return {row[0]: row[1] for row in self.rows(f"DESCRIBE SELECT * FROM {relation}")}

    def _execute(self, sql: str, fetch: Callable[[duckdb.DuckDBPyConnection], Fetched]) -> Fetched:
        """DuckDB can ignore Ctrl-C, so the query runs on another thread that we can interrupt."""
        with ThreadPoolExecutor(1) as worker:
            query = worker.submit(lambda: fetch(self.connection.execute(sql)))
            try:
                return query.result()
            finally:
                while not query.done():
                    self.connection.interrupt()
                    wait([query], timeout=0.05)


@contextmanager
def open_database(
    memory_limit: str | None = None, threads: int | None = None
) -> Iterator[Database]:
    """Open a database that spills to a temporary folder and never loads an extension."""
    with _scratch_folder() as scratch:
        settings: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": str(Path(scratch, "spill")),
        }
        with duckdb.connect(config=settings) as connection, _plain_errors():
            database = Database(connection, Path(scratch))
            database.run("SET enable_progress_bar = false; SET enable_external_file_cache = false")
            workers = min(thread_count(threads), os.cpu_count() or 1)
            if memory_limit is not None:
                size = _bytes(memory_limit)
                workers = max(1, min(workers, size // _BYTES_PER_THREAD))
                database.run(f"SET memory_limit = '{size:d}B'")
            database.run(f"SET threads = {workers:d}")
            yield database


def _bytes(limit: str) -> int:
    size = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([KMGT])(I?)B?", limit.upper())
    if size is None:
        raise InputError(f'--memory-limit cannot be "{limit}". Give a size such as 500MB or 4GB.')
    return int(float(size[1]) * (1024 if size[3] else 1000) ** (1 + "KMGT".index(size[2])))


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except duckdb.OutOfMemoryException as error:
        raise InputError(
            f"The files do not fit in the memory allowed: {reason(error)}. Raise --memory-limit."
        ) from error
    except duckdb.Error as error:
        raise InputError(f"A file cannot be read, and may be damaged: {reason(error)}.") from error


@contextmanager
def _scratch_folder() -> Iterator[str]:
    """A reader that fails for want of room here would otherwise blame the file that it reads."""
    try:
        with tempfile.TemporaryDirectory(prefix="clustergauge-") as folder:
            yield folder
    except Exception as error:
        if isinstance(error, WriteError) or not (words := lack_of_room(error)):
            raise
        raise WriteError(
            f"The temporary folder {tempfile.gettempdir()} cannot be written: {words}. Free some "
            "space, or set the environment variable TMPDIR to a folder on another disk."
        ) from error
