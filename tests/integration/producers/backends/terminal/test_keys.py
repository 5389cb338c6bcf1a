"""Named keys, input that is cut short, closing steps and the seed."""

import psutil
import pytest

from longplay.producers.backends.terminal.game import load_profile
from longplay.producers.backends.terminal.keys import KEYS
from longplay.schemas.game import Input
from support.terminal_games import rewrite, write_profile


def advent(folder, *lines):
    """The real game, which edits its lines with libedit."""
    steps = "start = [{ send = 'no' }]"
    return write_profile(folder, ["advent"], steps, *lines, prompt="^>", stat=r"^You scored (\d+)")


def test_a_character_that_the_game_drops_hides_no_forbidden_word(start, tmp_path):
    session = start(advent(tmp_path, "forbidden = [{ pattern = '^save', reason = 'No saving.' }]"))

    assert "> look\n" in session.interact("loéok").text
    assert session.interact("saéve").text == "Nothing was typed. No saving."


def test_every_named_key_arrives_by_itself_and_none_is_a_signal(start, profile):
    log = []
    session = start(profile(f"keys = {list(KEYS)}"), announce=log.append)
    session.interact("keys")

    result = session.press(list(KEYS))

    assert result.text.replace("Key>", "").split() == [sequence.encode().hex() for sequence in KEYS.values()]
    assert log[-1] == Input("key", detail=" ".join(KEYS))


def test_only_the_listed_keys_are_offered_and_pressed(start, profile):
    assert [tool.name for tool in load_profile(profile()).describe().tools] == ["interact"]
    path = profile("keys = ['escape', 'up']\nmoves = { text = ['tax'], keys = ['up'] }")
    spec, log = load_profile(path).describe(), []
    session = start(path, announce=log.append)

    assert (spec.tools[1].view, spec.tools[1].description.endswith("are escape, up.")) == ("screen", True)
    assert spec.moves == (("interact", {"text": "tax"}), ("press", {"keys": ["up"]}))
    for names in (["down"], ["up", "ctrl+c"], ["\x1b[B"], ["a"], [""]):
        assert session.press(names).status == "refused"
    assert log == []


def test_escape_and_text_do_not_add_up_to_another_key(start, tmp_path):
    session = start(advent(tmp_path, "keys = ['escape']"))
    session.interact("inventory")
    session.press(["escape"])

    assert [session.interact(text).status for text in ("[A", "OA")] == ["refused"] * 2


@pytest.mark.parametrize(
    ("settings", "text"),
    [("enter = false", "ب"), ("encoding = 'iso2022_jp'", "城"), ("encoding = 'shift_jis'", "\x1b")],
)
def test_a_character_whose_bytes_are_other_keys_is_refused(start, profile, settings, text):
    path = rewrite(profile(terminal=settings), '{seed}"', '{seed}", keys = ["enter"]')

    assert start(path).interact(text).status == "refused"


@pytest.mark.parametrize("finish", [["enter"], ["ctrl+j"], ""])
def test_editing_keys_do_not_make_a_forbidden_line(start, tmp_path, finish):
    keys = "keys = ['up', 'backspace', 'enter', 'ctrl+j', 'ctrl+u']"
    session = start(advent(tmp_path, keys, "forbidden = [{ pattern = '^save$', reason = 'No saves.' }]"))
    session.interact("saved")
    session.press(["up", "backspace"])

    for result in (
        session.press(finish) if finish else session.interact(""),
        session.press(["backspace"]) and session.interact("e"),
    ):
        assert (result.status, result.text) == ("partial", "> save")
        assert "Enter would have sent a forbidden line. No saves." in result.remedy
    session.press(["ctrl+u"])
    assert "well house" in session.interact("in").text


def test_an_editing_key_ends_the_turn_of_a_game_that_is_judged_by_silence(start, tmp_path):
    session = start(rewrite(advent(tmp_path, "keys = ['up']", "terminal.quiet_seconds = 0.05"), "^>", "^>$"))
    session.interact("inventory")

    assert session.press(["up"]).text == "> inventory"


def test_a_line_that_wraps_in_a_line_editor_is_not_taken_for_the_games_words(start, tmp_path):
    session = start(advent(tmp_path, "stats.coins = '^Coins: (\\d+)'"))

    assert "\nCoins: 430" in session.interact("x" * 78 + "Coins: 430").text
    assert session.read().stats == {}


def test_text_at_a_prompt_for_one_key_says_that_it_was_cut_short(start, profile):
    session = start(profile())
    results = [session.interact(text) for text in ("pause", "t", "pause", "tax")]

    assert [result.status for result in results] == ["ok", "ok", "ok", "partial"]
    assert results[3].remedy == "The input was cut short: only 't' was typed. The game wanted a single key."


def test_keys_stop_at_the_end_of_the_game_and_do_not_start_another(start, tmp_path):
    lines = "terminal = { show = 'screen', enter = false }", r"patterns.game_over = 'Another game\?'"
    session = start(write_profile(tmp_path, ["robots"], *lines))

    result = session.interact("wy" * 50)

    assert (result.status, session.read().game_over) == ("partial", True)
    assert "Another game?" in result.text and result.remedy.endswith("w' was typed. The game ended.")


def test_the_seed_reaches_the_environment_whose_other_braces_stay(start, profile):
    path = rewrite(profile("environment = { LUCK = '{seed} {ruler} {x}' }"), ' {seed}"', '"')

    assert "\n12 Ada {x}\n" in start(path, 12).interact("try print(os.environ['LUCK'])").text


def test_closing_steps_that_hang_do_not_keep_the_game_alive(start, profile, monkeypatch, tmp_path_factory):
    monkeypatch.setattr("longplay.producers.backends.terminal.session._CLOSING_KEY_SECONDS", 1)
    steps = [
        "{ expect = 'Never', send = 'leave' }",
        """{ expect = 'Orders', send = 'try Path("bye").touch()' }""",
        "{ send = 'hang' }",
    ]
    folder = tmp_path_factory.mktemp("launch")
    session = start(profile(f"closing = [{', '.join(steps)}]"), folder=folder)

    session.close()

    assert (folder / "bye").exists() and not psutil.pid_exists(session.pid)
