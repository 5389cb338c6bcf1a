"""A user's file and ROM, on the real emulators."""

import hashlib
from contextlib import closing

import pytest

from longplay.ops.config.plugins import find_game
from longplay.producers.backends.consolefile import scaffold
from longplay.producers.contract.suite import examine
from longplay.schemas.errors import UsageError
from support.cartridges import CARTRIDGES
from support.console_files import write_file
from support.contract import failures, keeps_the_contract

WAIT = '{ frames = "120 + seed" }'


@pytest.fixture
def game(tmp_path):
    return lambda *changes, **console: find_game(str(write_file(tmp_path, *changes, **console)))


@pytest.mark.parametrize("console", CARTRIDGES)
def test_each_consoles_fields_are_read_at_their_addresses(game, play, console):
    played = play(game(console=console))

    assert played.press("a", "b", "a")["stats"]["presses"] == 2


def test_a_file_with_messages_keeps_the_contract(game):
    notice = "notice.value = \"'Tick' if frames // 30 % 2 else 'Tock'\""

    not_tried = keeps_the_contract(game(("#TOP", "messages = ['notice']"), ("#FIELDS", notice)))

    assert not_tried <= {"notices a crash"}


def test_a_bank_is_read_whichever_the_game_has_switched_in(game, play):
    banks = "now = { address = 0xD000 }\nthird = { address = 0xD000, bank = 3 }"

    seen = play(game(("#TOP", "state = ['now', 'third']"), ("#FIELDS", banks), console="gbc")).look()

    assert (seen["now"], seen["third"]) == (0x11, 0x33)


def test_another_rom_is_refused_with_its_hash(game, tmp_path):
    (other := tmp_path / "other.gb").write_bytes(CARTRIDGES["gb"].rom[:-1] + b"\1")

    with pytest.raises(
        UsageError, match=f"{hashlib.sha256(other.read_bytes()).hexdigest()}.*Give a ROM with"
    ):
        game().configured({"rom": str(other)}).describe()


def test_the_start_presses_until_its_condition_holds_and_costs_no_game_time(game, play):
    steps = f'{WAIT}, {{ press = "a", until = "presses == 3" }}, {{ press = "a", when = "presses < 3" }}'

    reading = play(game((WAIT, steps))).session.read()

    assert (reading.stats["presses"], reading.clock) == (3, 0)


def test_the_seed_reaches_the_start(game, play):
    frames = [play(game(), seed=seed).stats["frames"] for seed in (None, 1, 8)]

    assert frames == [frames[0], frames[0], frames[0] + 7]


@pytest.mark.parametrize(
    ("step", "said"),
    [
        (
            '{ press = "b", expect = "presses == 1" }',
            r"Step 2 failed: `presses == 1` does not hold \(presses is 0\)",
        ),
        ('{ frames = "0 - seed" }', "its `frames` came to -1"),
        ('{ press = "a", until = "presses == 9" }', "is over before it begins"),
        pytest.param('{ until = "presses" }', "did not hold within 36000 frames", marks=pytest.mark.heavy),
    ],
)
def test_a_start_that_fails_says_what_it_found(game, play, step, said):
    with pytest.raises(UsageError, match=said):
        play(game((WAIT, f"{WAIT}, {step}")))


def test_a_save_state_takes_the_place_of_the_start_and_is_part_of_the_build(game, play, tmp_path):
    plain = game((WAIT, f'{WAIT}, {{ press = "a", until = "presses == 4" }}'))
    with closing(plain.switch_on()) as core:
        plain.begin(core, plain.scenarios[0], 1)
        (state := tmp_path / "four.state").write_bytes(core.save())
    by_option = game().configured({"state": str(state)})
    assert (by_option.starts_from_users_save, game().starts_from_users_save) == (True, False)
    by_file = game(("#END", "save_state = 'four.state'\nstart = [{ frames = 'seed' }, { press = 'a' }]"))

    assert [play(one).stats["presses"] for one in (by_option, by_file)] == [4, 5]
    assert hashlib.sha256(state.read_bytes()).hexdigest()[:16] in by_file.describe().build
    with pytest.raises(UsageError, match=r"over before it begins\. Give an earlier save state"):
        play(game((">= 9", ">= 4")).configured({"state": str(state)}))


def test_the_player_has_only_the_files_buttons_and_the_start_has_all(game, play):
    limits = "buttons = ['left', 'b', 'select', 'start']\nforbidden = ['b+select', 'start']"
    played = play(game(("#TOP", limits), (WAIT, f'{WAIT}, {{ press = "a" }}')))

    refused = [
        played.call("press", buttons=["a"]),
        played.call("press", buttons=["left+select+b"]),
        played.call("controls", b=True, select=True),
        played.call("controls", direction="up"),
    ]

    assert [result.status for result in refused] == ["invalid"] * 4
    assert played.press("b", "select")["stats"]["presses"] == 1
    assert [move[1]["buttons"] for move in played.game.describe().moves] == [["left"], ["b"], ["select"]]


def test_the_view_screen_has_no_state_message_or_word_of_them(game, play):
    played = play(game(("#TOP", "messages = ['notice']"), ("#FIELDS", "notice.value = \"'Secret'\"")))
    result, spec = played.session.observe(), played.game.describe()

    assert "Secret" in result.text
    assert result.screen == "Frame 0. Held: nothing."
    assert "`presses`" in spec.guide
    assert "`presses`" not in spec.guides["screen"]


def test_a_message_on_display_is_not_told_again_after_a_restore(game, play):
    noisy = game(
        ("#TOP", "messages = ['notice']"), ("#FIELDS", "notice.value = \"join('', ['A', presses])\"")
    )
    first = play(noisy)
    assert first.press("a", "a")["messages"] == ["A0", "A1", "A2"]

    assert play(noisy, save=first.session.save()).press("a")["messages"] == ["A3"]


def test_a_checkpoint_holds_the_last_known_score(game, play):
    hiding = game(("#TOP", "valid = 'presses != 2'"))
    first = play(hiding)
    first.press("a", "a")

    assert play(hiding, save=first.session.save()).stats == {"presses": 1}


def test_editing_the_file_changes_the_build_and_its_rules_are_the_games(game):
    plain, edited = game().describe(), game(("#END", "[rules]\nmax_repeats = 5")).describe()

    assert plain.build != edited.build
    assert edited.rules == plain.rules | {"max_repeats": 5}


def test_a_failed_check_names_its_values_and_the_later_ones_are_not_tried(game):
    checks = """[checks]
    one = [{ press = "a", expect = "presses == 1" }]
    two = [{ press = "b", expect = "presses == 2" }]
    three = [{ expect = "presses == 1" }]"""
    findings = examine(game(("#END", checks)))

    first = [next(findings) for _ in range(5)]
    findings.close()

    assert failures(first) == {"two": "Step 1 failed: `presses == 2` does not hold (presses is 1)."}
    assert (first[-1].name, first[-1].tried) == ("three", False)


@pytest.mark.parametrize("console", CARTRIDGES)
def test_a_new_file_loads_as_it_stands_and_so_do_its_examples(tmp_path, console):
    scaffold.write(path := tmp_path / "My Game.toml", CARTRIDGES[console].write(tmp_path))
    assert find_game(str(path)).describe().name == "my-game"

    text = path.read_text().replace("points = { value = 0 }", "")
    for example in ("game_over =", "buttons =", "{ press", "points =", "lives ="):
        text = text.replace(f"# {example}", example)
    path.write_text(text)

    assert set(find_game(str(path)).definition.fields) == {"points", "lives"}


def test_a_new_file_finds_a_rom_in_another_folder_without_its_whole_path(tmp_path):
    (folder := tmp_path / "games").mkdir()
    scaffold.write(path := folder / "my.toml", CARTRIDGES["gb"].write(tmp_path))

    assert 'rom = "../tiny.gb"' in path.read_text() and find_game(str(path)).describe()
