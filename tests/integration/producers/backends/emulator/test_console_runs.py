"""Whole runs on a console, with a scripted model."""

import dataclasses
import os
import signal

import pytest
from msgspec.structs import replace

from longplay.ops.config.plugins import find_game
from longplay.producers.backends.emulator.any_rom import AnyRom
from longplay.producers.backends.emulator.console_game import Start
from longplay.schemas import events
from stand_ins.model_server import Say
from support import cartridges, runs
from support.cartridges import CARTRIDGES, TinyGame
from support.console_files import write_file
from support.contract import keeps_the_contract
from support.replays import at, exported, verification_of
from support.runs import calls

RATE = TinyGame(CARTRIDGES["gb"]).console.frame_rate


class Started(TinyGame):
    def start(self, scenario):
        return Start(seed_frames=range(70, 80))

    def state_text(self, memory):
        return f"Secret: {self.values(memory)['presses']}"

    def open(self, launch):
        self.session = super().open(launch)
        return self.session


def tiny(folder, name="gb"):
    return Started(CARTRIDGES[name], CARTRIDGES[name].write(folder))


def press(*buttons, **timing):
    return ("press", {"buttons": buttons, **timing})


def held(played):
    return [(change.frame, "+".join(change.controls)) for change in played.of("controls.held")]


def frames(played):
    return [round(clock * RATE) for clock in played.clocks]


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[] if name in ("gb", "nes") else pytest.mark.heavy) for name in CARTRIDGES],
)
def test_a_console_keeps_the_contract(tmp_path, name):
    untried = keeps_the_contract(tiny(tmp_path, name))

    assert not any("save" in check or "seed" in check or "plays" in check for check in untried)


def test_presses_take_exactly_their_frames_and_nothing_follows_their_picture(play, tmp_path):
    script = [
        calls(("controls", {"direction": "up+left", "b": True})),
        calls(press("A", "right + b:30", "none:5", "up", hold_frames=2, gap_frames=3)),
        calls(runs.wait(5, stat="frames", at_least=101)),
        calls(press("a", "a:1", "b", "b")),
    ]
    played = play(script, game=tiny(tmp_path), footage=False)
    _, pressed, waited, last = played.results

    assert held(played)[:7] == [
        (0, "b+left+up"),
        (6, "a"),
        (8, ""),
        (11, "b+right"),
        (41, ""),
        (49, "up"),
        (51, ""),
    ]
    assert pressed.text == "Made 4 presses in 48 frames. Frame 54. Held: nothing.\nSecret: 1"
    assert pressed.picture and frames(played)[:2] == [6, 54]
    assert waited.standing.stats["frames"] == 101
    assert last.status == "partial" and "with 2 of 4 presses made in full" in last.text
    assert (played.card.ending, played.card.score, played.card.won) == ("game_over", 3, True)


def test_a_wait_reads_at_each_frame_only_the_score_and_the_stat_that_it_watches(play):
    game, asked = find_game("efp").configured({}), []
    readout = game.readout

    def noting(core, scenario):
        real = readout(core, scenario)

        def some_values(names):
            asked.append(real.some_values(names))
            return asked[-1]

        return dataclasses.replace(real, some_values=some_values)

    game.readout = noting
    script = [calls(runs.wait(9, stat="ball_x", at_most=100), runs.wait(0.5))]
    played = play(script, game=game, max_turns=1, footage=False)
    *before, last = [values["ball_x"] for values in asked if "ball_x" in values]

    assert {tuple(values) for values in asked} == {("ball_x",), ("cleared",)}
    assert before[-3:] == [106, 104, 102]  # It moves 2 pixels a frame.
    assert min(before) > 100 >= last == played.results[0].standing.stats["ball_x"]


def test_a_wrong_press_presses_nothing_and_the_budget_cuts_a_long_one_short(play, tmp_path):
    wrong = [press("a", "up+down"), press("x"), press("a:0"), press("a:1:2"), press(), press(*"b" * 41)]
    script = [*map(calls, wrong), calls(press("b:10", "up:600", "a"))]
    played = play(script, game=tiny(tmp_path), game_seconds=2, footage=False)
    *refused, cut = played.results

    assert [result.status for result in refused] == ["invalid"] * 6
    assert "cannot press up and down together" in refused[0].text and "no button 'x'" in refused[1].text
    assert [buttons for _, buttons in held(played)] == ["b", "", "up", ""] and held(played)[-1][0] == 120
    assert cut.status == "partial" and "with 1 of 3 presses" in cut.text
    assert (played.card.ending, played.card.score, played.card.valid) == ("budget_used", 0, True)


def test_a_run_that_ends_while_the_score_is_unknown_has_that_of_its_last_known_frame(play, broker, tmp_path):
    buttons = f"buttons = {{ address = {CARTRIDGES['gb'].buttons} }}"
    game = find_game(str(write_file(tmp_path, ("#TOP", "valid = 'buttons != 2'"), ("#FIELDS", buttons))))
    script = [calls(press("a", "a", "b:600"))]
    played = play(script, game=game, game_seconds=2, footage=False)

    assert (played.card.stats, played.card.score, played.card.valid) == ({"presses": 2}, 2, True)
    assert verification_of(exported(broker, played, tmp_path), find_game=lambda _: game).problems == []


def test_a_game_boy_that_the_player_crashes_ends_the_game_with_no_rollback(play, broker, tmp_path):
    cartridge = cartridges.game_boy(on_b="D3")
    game = Started(cartridge, cartridge.write(tmp_path))
    played = play([calls(press("a", "b", "a"))], game=game, footage=False)
    card = played.card

    assert (card.ending, card.score, card.valid, card.restores) == ("game_over", 1, True, 0)
    assert verification_of(exported(broker, played, tmp_path), find_game=lambda _: game).problems == []


def test_a_stop_ends_a_press_and_lets_go(play, tmp_path):
    async def stop(stage):
        await stage.until("controls.held")
        await stage.operator.append(events.StopRequested("Enough."))

    script = [calls(press(*["b:600"] * 40, gap_frames=600))]
    played = play(script, stop, game=tiny(tmp_path), game_seconds=3600, footage=False)

    assert [result.status for result in played.results] == ["partial"]
    assert played.card.ending == "stopped" and held(played)[-1][1] == "" and played.card.game_seconds < 800


def test_the_view_screen_tells_nothing_of_the_ram(play, tmp_path):
    game = tiny(tmp_path)
    game.about, game.about_state = "A small game.", "The Secret is the count."
    script = [calls(press("a"), ("controls", {}), runs.wait(0.1), "observe"), calls("observe")]
    played = play(script, game=game, view="screen", max_turns=2, footage=False)
    sent = str(played.server.requests[-1].body)

    assert "Made 1 press in 24 frames" in sent and "A small game." in sent and "Secret" not in sent
    assert (played.card.score, played.card.assists) == (1, [])


def test_any_rom_is_played_from_a_black_screen_and_has_no_score(play, tmp_path):
    game = AnyRom(CARTRIDGES["gbc"].write(tmp_path))
    played = play([calls(press("b")), calls(press("a"))], game=game, max_turns=2, footage=False)
    card = played.card

    assert played.of("host.checked")[0].frame.brightness == 0 and played.server.requests[0].images == 1
    assert "tiny" not in str(played.server.requests[-1].body)
    assert (card.game, card.ending, card.score, card.won, card.stats) == (
        "gbc-rom",
        "turn_cap",
        None,
        None,
        {},
    )
    assert card.invalid_reasons == ["The game has no score, so the run counts in no comparison."]


def test_in_real_time_presses_are_still_exact_and_controls_stay_held(play, broker, tmp_path):
    game = tiny(tmp_path)
    script = [calls(press("a:3", "b:4", gap_frames=2)), calls(("controls", {"direction": "down"}))]
    played = play(script, game=game, real_time=True, max_turns=2, footage=False)
    (first, _), *_ = changes = held(played)

    assert [(frame - first, buttons) for frame, buttons in changes[:4]] == [
        (0, "a"),
        (3, ""),
        (5, "b"),
        (9, ""),
    ]
    assert played.card.stats["buttons"] == 1 << CARTRIDGES["gb"].bits.index("down")
    assert played.card.game_seconds <= played.card.real_seconds
    assert verification_of(exported(broker, played, tmp_path), find_game=lambda _: game).problems == []


def test_a_decisions_model_sets_the_controls(play, tmp_path):
    chosen = {"direction": "left", "a": True, "b": False, "start": False, "select": False}
    model = {"provider": "decisions", "name": "gpt-6-luna"}
    played = play(
        [Say(calls=[("controls", chosen)])], game=tiny(tmp_path), max_turns=1, footage=False, **model
    )

    assert held(played) == [(0, "a+left")]


@pytest.fixture(scope="module")
def crashed(broker, tmp_path_factory):
    """A NES run whose core is killed in its second turn. Returns the run, its export and its game."""
    folder = tmp_path_factory.mktemp("crashed")
    game = tiny(folder, "nes")
    script = [calls(press("a:70")), calls(press(*["b:600"] * 40)), *[calls(press("a"))] * 2]
    rules = {"game_seconds": 600, "checkpoint_seconds": 1e-6, "footage": False}

    async def kill(stage):
        await stage.until("controls.held", lambda change: "b" in change.controls)
        os.kill(game.session.pid, signal.SIGKILL)

    played = runs.play(broker, folder, script, kill, game=game, **rules)
    return played, exported(broker, played, folder), game


def test_a_crashed_core_is_restored_and_the_run_replays(crashed):
    played, path, game = crashed
    verified = verification_of(path, find_game=lambda _: game)

    assert [(life.frame, bool(life.save)) for life in played.of("emulator.started")] == [
        (0, False),
        (86, True),
    ]
    assert (played.card.ending, played.card.score, played.card.valid) == ("game_over", 3, True)
    assert (verified.problems, verified.warnings) == ([], []) and verified.frames > 4


def never_over(data):
    is_result = isinstance(data, events.ToolFinished) and data.standing
    return replace(data, standing=replace(data.standing, game_over=False)) if is_result else data


def richer_at_the_crash(data):
    is_crash = isinstance(data, events.GameClosed) and data.last
    return (
        replace(data, last=replace(data.last, stats=data.last.stats | {"presses": 9})) if is_crash else data
    )


def richer_with_no_clock(data):
    is_result = isinstance(data, events.ToolFinished) and data.standing
    return (
        replace(data, standing=replace(data.standing, clock=None, stats={"presses": 9}))
        if is_result
        else data
    )


@pytest.mark.parametrize(
    ("edit", "how"),
    [
        (at(events.ControlsHeld, 0, controls={"b": True}), "presses is 0, and was logged as 1"),
        (at(events.ControlsHeld, 0, controls={"turbo": True}), "are not its controls"),
        (at(events.FrameShown, 60, screen="0"), "the picture has another hash"),
        (never_over, "the game is over, and was logged otherwise"),
        (richer_at_the_crash, "was logged as 9"),
        (richer_with_no_clock, "was logged as 9"),
    ],
)
def test_a_tampered_log_fails(crashed, edit, how):
    _, path, game = crashed

    assert how in verification_of(path, edit, lambda _: game).problems[0]
