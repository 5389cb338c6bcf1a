"""A settings file as people save it, and its mistakes."""

import pytest

from longplay.ops.config import settings
from longplay.schemas.errors import UsageError

TEXT = 'model = "chat:café"\nmax_turns = 5\n\n[rules]\nmax_actions = 2\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_settings_file_works_as_people_save_it_and_flags_win(tmp_path, encoding, line_end):
    (path := tmp_path / "run.toml").write_bytes(TEXT.replace("\n", line_end).encode(encoding))

    loaded = settings.load(path, {"max_turns": 9, "temperature": 0.5, "seed": None})

    assert (loaded.model.name, loaded.model.temperature) == ("chat:café", 0.5)
    assert loaded.rules == {"max_turns": 9, "max_actions": 2}


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("senario = 'x'", "Did you mean 'scenario'?"),
        ("[model]\nnmae = 'x'", "Did you mean 'name'?"),
        ("model = 'a:b'\n[rules]\nstrategy = 'evcit'", "Did you mean 'evict'?"),
        ("model = 'a:b'\n[rules]\nmax_turns = '5'", "rules.max_turns"),
        ("model = 'a:b'\nmax_turns = 1\n[rules]\nmax_turns = 2", "set twice"),
        ("model = 'a:b'\nrules = 3", "must be a table"),
        ("model = 'a:b'\nformat = 2", "format"),
        ("model = a:b", "line 1"),
    ],
)
def test_a_mistake_in_a_settings_file_names_the_file_and_the_key(tmp_path, text, fix):
    (path := tmp_path / "run.toml").write_text(text)

    with pytest.raises(UsageError, match=r"run\.toml") as error:
        settings.load(path, {})
    assert fix in str(error.value)
