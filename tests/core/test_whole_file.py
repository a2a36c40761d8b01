import os

import pytest

from twinyard.core.errors import InputError
from twinyard.core.whole_file import whole_file, write_new, write_whole


def test_of_two_new_files_at_once_the_first_to_end_is_kept(tmp_path):
    path = tmp_path / "a.txt"
    with pytest.raises(InputError, match="exists"), whole_file(path, replace=False) as partial:
        partial.write_text("slow")
        write_new(path, "quick")
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "quick")


def test_two_replacements_at_once_do_not_mix(tmp_path):
    path = tmp_path / "a.txt"
    with whole_file(path, replace=True) as partial:
        partial.write_text("slow")
        write_whole(path, "quicker")
        assert path.read_text() == "quicker"
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "slow")


def test_a_device_is_never_replaced(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    with pytest.raises(InputError, match="a device"):
        write_whole(path, "text")
    assert path.is_fifo()
