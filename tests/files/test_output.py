from contextlib import suppress
from pathlib import Path

import pytest

from clustergauge.drafts import check_outputs, replacing
from clustergauge.errors import InputError


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_an_input_is_not_an_output_under_another_name(save, link):
    source = save("in.csv", "x")
    with suppress(OSError):  # on Windows, a symbolic link takes a privilege
        link(Path("other.csv"), source)
    if not Path("other.csv").exists():
        pytest.skip("this system makes no such links")
    with pytest.raises(InputError, match="is an input"):
        check_outputs([Path("other.csv")], [Path("in.csv")])


def test_a_failed_write_leaves_the_old_file_and_nothing_else(save):
    path = Path(save("out.html", "old"))

    def fail_half_way():
        with replacing(path) as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail_half_way()
    assert list(Path().iterdir()) == [path]
    assert path.read_text() == "old"
