import errno

import pytest

import ogive as og
from ogive.core.files import write_whole


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_failure_in_the_last_file_leaves_every_earlier_one_whole(tmp_path, failure):
    def half(file):
        file.write(b"half")
        raise failure

    for name in "ab":
        (tmp_path / name).write_text("old")
    with pytest.raises(og.DataError if isinstance(failure, OSError) else KeyboardInterrupt):
        write_whole({tmp_path / "a": b"new", tmp_path / "b": half})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old", "b": "old"}


def test_a_link_and_a_private_mode_are_kept(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    write_whole({tmp_path / "link": b"new"})

    assert (tmp_path / "link").is_symlink()
    assert ((tmp_path / "real").read_text(), (tmp_path / "real").stat().st_mode & 0o777) == ("new", 0o600)
