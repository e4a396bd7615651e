"""The temporary folder, for copies of files and for what the database spills."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from clustergauge.summaries.drafts import WriteError, lack_of_room


@contextmanager
def scratch_folder() -> Iterator[str]:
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
