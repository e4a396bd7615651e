"""A study's manifest: a table with a row for each run, whose cells name files."""

from pathlib import Path
from typing import NamedTuple

from clustergauge.errors import InputError
from clustergauge.files.database import open_database
from clustergauge.files.formats import read_table
from clustergauge.files.source import STANDARD_INPUT, File
from clustergauge.files.table import FileRequest, Table, name_list
from clustergauge.inputs.headings import fold

_HEADINGS = {
    "data_set": ("dataset", "data set", "data_set"),
    "method": ("method", "algorithm"),
    "seed": ("seed", "run"),
    "labels": ("labels", "pred", "prediction"),
    "truth": ("truth", "reference"),
    "points": ("points",),
}
_LAYOUT = (
    "A manifest has a row for each run, with the columns dataset, method, labels and truth, as in: "
    "iris,k-means,runs/iris_0.csv,iris.csv:species."
)


class Run(NamedTuple):
    """The last three are FILE or FILE:COLUMN. An empty cell is ""."""

    data_set: str
    method: str
    seed: str
    labels: str
    truth: str
    points: str


def read_manifest(path: str, encoding: str = "utf-8") -> list[Run]:
    """Paths are taken from the manifest's folder. A data set need name its truth only once."""
    file = File(path, header="yes", encoding=encoding)
    with open_database() as database:
        table = read_table(FileRequest(database, file, as_given=("rows",)))
        rows = table.fetch(", ".join(_cells(table, field) for field in Run._fields))
    folder = Path() if path == STANDARD_INPUT else Path(path).expanduser().parent
    runs = [
        Run(*row[:3], *(cell and str(folder / Path(cell).expanduser()) for cell in row[3:]))
        for row in rows
    ]
    if not runs or not all(run.data_set and run.method for run in runs):
        raise InputError(f"{table.name} must name a dataset and a method in every row. {_LAYOUT}")
    _refuse_respelled([run.data_set for run in runs], table.name)
    _refuse_respelled([run.method for run in runs], table.name)
    _refuse_repeats(runs, table.name)
    truths, points = _one_for_each(runs, "truth"), _one_for_each(runs, "points")
    if not truths and not points:
        raise InputError(f"{table.name} names neither truth nor points. {_LAYOUT}")
    return [
        run._replace(truth=truths.get(run.data_set, ""), points=points.get(run.data_set, ""))
        for run in runs
    ]


def _cells(table: Table, field: str) -> str:
    """SQL for a field as text. A method named "NA" or "None" is not missing."""
    found = [column for heading in _HEADINGS[field] for column in table.find(heading)]
    if len(found := list(dict.fromkeys(found))) > 1:
        names = name_list(column.name for column in found)
        raise InputError(f"The columns {names} of {table.name} mean the same. Keep one.")
    if not found and field in ("data_set", "method", "labels"):
        names = name_list(column.name for column in table.columns)
        raise InputError(f"{table.name} lacks {_HEADINGS[field][0]}: it has {names}. {_LAYOUT}")
    return f"coalesce(({found[0].sql})::VARCHAR, '')" if found else "''"


def _refuse_respelled(names: list[str], manifest: str) -> None:
    first: dict[str, str] = {}
    for name in names:
        if (other := first.setdefault(fold(name).rstrip("."), name)) != name:
            raise InputError(
                f'{manifest} has both "{other}" and "{name}". If they are the same, write them '
                "alike. If not, make the names differ by more than letter case or a final dot."
            )


def _refuse_repeats(runs: list[Run], name: str) -> None:
    """A run that counts twice would shrink the standard deviation."""
    seen = set()
    for run in runs:
        for field in ("seed", "labels"):
            key = (run.data_set, run.method, field, value := getattr(run, field))
            if value and key in seen:
                raise InputError(
                    f"{name} lists {run.method} on {run.data_set} twice with the {field} {value}. "
                    "Keep one row, or give the methods different names."
                )
            seen.add(key)


def _one_for_each(runs: list[Run], field: str) -> dict[str, str]:
    """By data set. Either all have the field, or none has."""
    named: dict[str, str] = {}
    for run in runs:
        if (value := getattr(run, field)) and named.setdefault(run.data_set, value) != value:
            raise InputError(
                f"The runs on {run.data_set} differ in their {field}: {named[run.data_set]} and "
                f"{value}. Name one, or give the data sets different names."
            )
    if named and (lacking := {run.data_set: None for run in runs if run.data_set not in named}):
        raise InputError(f"No row names the {field} of {name_list(lacking)}. Fill in one for each.")
    return named
