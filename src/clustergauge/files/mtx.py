"""Read Matrix Market files, whose line of sizes would otherwise pass for an edge."""

from clustergauge.files.arrays import array_table
from clustergauge.files.database import reading
from clustergauge.files.table import FileRequest, Table


def read_mtx(request: FileRequest) -> Table:
    from scipy.io import mmread

    errors = ValueError, RuntimeError, OverflowError
    with reading(request.file.name, "Matrix Market file", *errors), request.path.open("rb") as file:
        matrix = mmread(file)
    return array_table(matrix, request)
