import sys

import pytest

from whatwins.folders import whole_file


@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path, failure):
    path = tmp_path / "table.csv"
    path.write_text("old")
    with pytest.raises(failure), whole_file(path) as draft:
        draft.write_text("half")
        raise failure
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


def test_two_writers_at_once_do_not_mix(tmp_path):
    path = tmp_path / "table.csv"
    with whole_file(path) as one, whole_file(path) as other:
        one.write_text("last")
        other.write_text("first to end")
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "last")]


def test_a_resumable_draft_is_continued(tmp_path):
    path = tmp_path / "month.pgn.zst"
    with pytest.raises(KeyboardInterrupt), whole_file(path, resumable=True) as draft:
        draft.write_text("one half")
        raise KeyboardInterrupt
    assert not path.exists()
    with whole_file(path, resumable=True) as draft, draft.open("a") as file:
        file.write(" and the other")
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "one half and the other")]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_the_file_has_the_permissions_of_any_new_file(tmp_path):
    (tmp_path / "plain").write_text("")
    with whole_file(tmp_path / "whole") as draft:
        draft.write_text("")
    assert (tmp_path / "whole").stat().st_mode == (tmp_path / "plain").stat().st_mode
