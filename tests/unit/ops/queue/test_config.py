"""The queue's file and its mistakes."""

import pytest

from longplay.ops.queue import config
from longplay.schemas.errors import UsageError
from support.queue_file import FILE


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("max_cost = 2", "", "max_cost"),
        ("max_cost = 2", "max_cost = inf", "max_cost"),
        ("max_turns = 9", "max_turn = 9", "Did you mean 'max_turns'"),
        ('price = "1,2", ', "", "needs a price"),
        ('price = "1,2"', 'price = "1,2", seed = 3', "a submission picks `seed`"),
        ("script =", "script-1.5 =", "goes in quotes"),
        ("script =", '"a b" =', "is no name for"),
        ("max_turns = 4", "max_turn = 4", r"\[games.short\]: Unknown key"),
        ("max_turns = 4", 'seeds = ["a"]', "seeds"),
        ("[caps]", "format = 2\n[caps]", "format"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, old, new, message):
    (path := tmp_path / "queue.toml").write_text(FILE.replace(old, new))

    with pytest.raises(UsageError, match=message):
        config.load(path)
