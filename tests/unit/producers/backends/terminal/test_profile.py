import re

import pytest

from longplay.producers.backends.terminal.game import load_profile, try_profile
from longplay.schemas.errors import UsageError


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_profile_means_the_same_as_windows_saves_it(profile, encoding):
    path = profile()
    spec = load_profile(path).describe()
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
    assert load_profile(path).describe() == spec
    assert (spec.guide, spec.scenarios[0].seed, spec.clock) == ("Rule a château.", 7, False)
    assert [(tool.name, tool.effect, tool.observes) for tool in spec.tools] == [("interact", "acts", True)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "", "starts with `format = 1`"),
        ("format = 1", "format = 2\nnovelty = 1", "has format 2. Upgrade"),
        ("game_over", "gameover", "[patterns] key 'gameover'. Did you mean 'game_over'?"),
        ("prompt = '>$'", "", "missing required field `prompt`"),
        ("'>$'", "'(>'", "`patterns.prompt` is not a regular expression"),
        ("'>$'", '"\\bOrders"', "single quotes"),
        ("([\\d,]+)", "\\d+", "`stats.gold` captures nothing"),
        ("gold = 0.5", "golf = 0.5", "Unknown stat 'golf'. Did you mean 'gold'?"),
        ("gold = 0.5", "gold = nan", "score.weights"),
        ("format = 1", "format = 1\nprogress = 'year'", "`progress`: Unknown stat 'year'"),
        ("{ruler}", "{queen}", "no value for {queen}"),
        (" {seed}", "", "never reaches the game"),
        ("[seed]\ndefault = 7", "", "no [seed] table"),
        ("default = 7", "default = 'x'", "`seed.default` does not match"),
        ("[terminal]", "[terminal]\nencoding = 'hex'", "`terminal.encoding`"),
        ("[terminal]", "[terminal]\nrows = 0", "terminal.rows"),
        ("format = 1", "format = 1\nkeys = ['esc']", "`keys`: Unknown key 'esc'. Did you mean 'escape'?"),
        ("format = 1", "format = 1\nclosing = [{ keys = ['^C'] }]", "`closing.keys`: Unknown key '^C'"),
        ("format = 1", "format = 1\nclosing = [{ expect = 'x' }]", "a step of `closing` types nothing"),
        ("format = 1", "format = 1\nclosing = [{ expect = '(', send = '' }]", "`closing.expect` is not a"),
        ("format = 1", "format = 1\nmoves = {}", "`moves` is empty"),
        ("format = 1", "format = 1\nmoves.keys = ['up']", "Add it to `keys`"),
        ("format = 1", 'format = 1\nmoves.text = ["\\t"]', "may not type"),
        ("format = 1", "format = 1\nempty_files = ['../x']", "outside the game's folder"),
        ("format = 1", "format = 1\nwritable = ['']", "writable"),
        (
            "format = 1",
            "format = 1\nkeys = ['up']\nprobes = [{ at = '>', send = '', copy = true }]",
            "a probe with `copy` needs",
        ),
        ('name = "castle"', 'name = "a/b"', "`name`"),
    ],
)
def test_a_mistake_gets_one_line_that_names_the_file_and_the_key(profile, old, new, message):
    path = profile()
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(UsageError, match=re.escape(message)) as caught:
        load_profile(path)
    assert "castle.toml" in str(caught.value)
    assert "\n" not in str(caught.value)


def test_what_is_missing_is_named(profile, tmp_path):
    with pytest.raises(UsageError, match="Cannot read"):
        load_profile(tmp_path / "none.toml")
    game = load_profile(profile("install = 'Ask the king.'"))
    with pytest.raises(UsageError, match=r"needs 'no-such-game'.*Ask the king"):
        game.configured({"command": ["no-such-game"]}).describe()
    with pytest.raises(UsageError, match="has no folder"):
        game.configured({"files": str(tmp_path / "none")}).describe()
    for key in ("binary", "writable"):
        with pytest.raises(UsageError, match=f"has no .*none. Correct `{key}`"):
            game.configured({key: [str(tmp_path / "none")]}).describe()
    with pytest.raises(UsageError, match="Did you mean 'command'"):
        game.configured({"comand": ["x"]})


def test_a_pasted_screen_shows_what_matched(profile):
    game = load_profile(profile())
    assert try_profile(game, "\ufeffGold: 5\r\n\x1b[33mGold: 1,200\x1b[0m\r\nOrders>   \r\n\r\n") == {
        "prompt": ">",
        "any_key": None,
        "unexpected": None,
        "game_over": None,
        "invalid": None,
        "stats": {"gold": 1200},
        "score": 600,
    }
    for number in ("1,5", "9" * 400):
        unclear = try_profile(game, f"Gold: {number}\nGAME OVER")
        assert (unclear["stats"], unclear["score"], unclear["game_over"]) == (
            {"gold": None},
            None,
            "GAME OVER",
        )
