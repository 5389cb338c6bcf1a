"""A file that a game writes is believed only if it is this game's, and whole."""

import os
import time

import pytest

from longplay.producers.backends.desktop.written_files import MOST_BYTES, WrittenFile
from longplay.producers.game import UnreadableError


def write(path, data, age):
    path.write_bytes(data)
    os.utime(path, (time.time() - age,) * 2)


@pytest.mark.parametrize(
    ("data", "age", "words"),
    [
        (None, 0, "No such file"),
        (b"score=12\n", 1000, "older than this game"),
        (b"score=12\n", 300, "last written"),
        (b" " * (MOST_BYTES + 1), 5, "up to 4 MB"),
    ],
    ids=["missing", "earlier", "old", "huge"],
)
def test_a_doubtful_file_is_unreadable(tmp_path, data, age, words):
    file = WrittenFile(path := tmp_path / "log", began=time.time() - 500)
    if data is not None:
        write(path, data, age)

    with pytest.raises(UnreadableError, match=words):
        file.text("utf-8", False, max_age=200)


@pytest.mark.parametrize("data", [b"", b"score=1"])
def test_a_file_without_its_last_line_break_is_believed_only_after_a_while(tmp_path, monkeypatch, data):
    file = WrittenFile(path := tmp_path / "log", began=0)
    path.write_bytes(data)

    monkeypatch.setattr(time, "time", lambda: path.stat().st_mtime + 0.5)
    with pytest.raises(UnreadableError, match="half written"):
        file.text("utf-8", False, None)
    monkeypatch.setattr(time, "time", lambda: path.stat().st_mtime + 2)
    assert file.text("utf-8", False, None) == data.decode()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("old", ["score=900\r\n", "score=900"])
def test_what_an_earlier_game_logged_is_left_out(tmp_path, old, encoding):
    write(path := tmp_path / "log", old.encode(encoding), 1000)
    file = WrittenFile(path, began=time.time() - 500)

    write(path, "score=900\r\nstarted\r\n".encode(encoding), 5)

    assert file.text(encoding, False, None) == "started\n"
