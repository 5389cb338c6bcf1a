"""Whole runs of the real emulator, and what `verify` makes of their logs, whole and spoilt."""

import itertools
import sys

import pytest
from msgspec.structs import replace

from longplay.ops.config.plugins import find_game
from longplay.producers.games.atari.game import GAME
from longplay.schemas import events
from longplay.schemas.errors import UsageError
from stand_ins.model_server import Say
from support import runs
from support.replays import at, exported, verification_of
from support.runs import calls

DOWN = {"move": "down", "pace": "slow", "fire": False}


@pytest.fixture(scope="module")
def crashed(broker, tmp_path_factory):
    """Pong, with a checkpoint at 1.1 s. The host dies in the next wait, so that frames are played twice."""
    folder = tmp_path_factory.mktemp("crashed")
    moves = [
        calls(("controls", DOWN)),
        calls(runs.wait(1)),
        calls(("controls", {"move": "up"}), runs.wait(0.5)),
    ]
    script = itertools.chain(moves, itertools.repeat(calls(("controls", DOWN), runs.wait(0.5))))

    class Mortal(type(GAME)):
        lives = 0

        def open(self, launch):
            session, self.lives = super().open(launch), self.lives + 1
            advance = session.advance

            def until_death(to, stop):
                advance(to, stop)
                if to > 1.3:
                    session.close()

            session.advance = until_death if self.lives == 1 else advance
            return session

    options = {"game": Mortal(), "game_seconds": 3, "checkpoint_seconds": 1e-6, "footage": False}
    played = runs.play(broker, folder, lambda _: next(script), **options)
    return played, exported(broker, played, folder)


def test_a_run_with_a_rollback_replays_from_its_export(crashed):
    played, path = crashed
    verified = verification_of(path)

    assert [opened.rolled_back for opened in played.of("game.opened")] == [False, True]
    assert [(life.frame, bool(life.save)) for life in played.of("emulator.started")] == [
        (0, False),
        (66, True),
    ]
    assert (played.card.ending, played.card.game_seconds) == ("budget_used", 3)
    assert (verified.problems, verified.warnings) == ([], [])
    assert verified.frames >= len({shown.frame for shown in played.of("frame.shown")}) > 6


def test_a_turn_is_six_frames_and_shows_the_screen(crashed):
    first, second = crashed[0].server.requests[:2]

    assert [held.frame for held in crashed[0].of("controls.held")][:2] == [0, 66]
    assert "Frame 6. Held: move down, pace slow, fire false." in second.last_text
    assert (first.images, second.images) == (1, 2)


def with_points(kind):
    def edit(data):
        standing = data if kind is events.ReaderSampled else getattr(data, "standing", None)
        if not (isinstance(data, kind) and standing and standing.clock == 3):
            return data
        better = replace(standing, stats=standing.stats | {"points": 4})
        return better if standing is data else replace(data, standing=better)

    return edit


@pytest.mark.parametrize(
    ("edit", "frame", "how"),
    [
        (at(events.ControlsHeld, 0, frame=3), range(1, 7), "paddle_y is"),
        (at(events.FrameShown, 120, screen="0"), [120], "the picture has another hash"),
        (at(events.FrameShown, 60, ram="0"), [60], "the RAM has another hash"),
        (at(events.FrameShown, 60, values={}), [60], "points is 0, and was logged as absent"),
        (with_points(events.ReaderSampled), [180], "points is 0, and was logged as 4"),
        (with_points(events.ToolFinished), [180], "points is 0, and was logged as 4"),
        (at(events.EmulatorStarted, 66, save=None), [66], "hash"),
        (lambda data: replace(data, seed=2) if isinstance(data, events.RunStarted) else data, [0], "hash"),
    ],
)
def test_verify_names_the_first_frame_that_differs(crashed, edit, frame, how):
    (problem,) = verification_of(crashed[1], edit).problems

    assert int(problem.split()[1]) in frame
    assert how in problem


def test_a_checkpoint_must_hold_what_play_led_to(crashed):
    """The second emulator is true to itself, but started from a save that the first never reached."""
    played, path = crashed
    used = played.of("emulator.started")[1].save

    def edit(data):
        return (
            replace(data, frame=60)
            if isinstance(data, events.EmulatorStarted) and data.save == used
            else data
        )

    assert "Frame 60 is the first that differs" in (problem := verification_of(path, edit).problems[0])
    assert "hash" in problem


@pytest.mark.parametrize("parent", [None, events.Parent("another", 3)])
def test_only_a_fork_may_start_from_a_save_that_its_own_play_did_not_make(crashed, parent):
    firsts = iter([True])

    def edit(data):
        if isinstance(data, events.RunStarted):
            return replace(data, parent=parent)
        lost = isinstance(data, events.EmulatorStarted) and next(firsts, False)
        return events.Unknown() if lost else data

    verified = verification_of(crashed[1], edit)

    assert ("led to its checkpoint" in str(verified.problems)) == (parent is None)
    assert (verified.frames > 0) == (parent is not None)


def test_without_the_emulator_verify_says_what_it_could_not_check(crashed, monkeypatch):
    def older(data):
        start = isinstance(data, events.RunStarted)
        return replace(data, game=replace(data.game, build="ale-py 0.1")) if start else data

    other_build = verification_of(crashed[1], older)
    monkeypatch.setitem(sys.modules, "ale_py", None)
    missing = verification_of(crashed[1])

    for verified, remedy in ((other_build, "Install ale-py 0.1"), (missing, "atari extra")):
        assert (verified.ok, verified.frames) == (True, 0)
        assert "Frames and values were not checked" in verified.warnings[0] and remedy in verified.warnings[0]


def test_the_view_screen_hides_the_values_and_has_a_true_guide(play):
    played = play(
        [calls(("controls", DOWN)), calls("observe")], game=GAME, view="screen", max_turns=2, footage=False
    )
    sent = str(played.server.requests[-1].body)

    assert "Frame 6. Held: move down" in sent and "`controls` sets all" in sent
    assert not any(hidden in sent for hidden in ("paddle_y", "ball_dx", "memory. "))
    assert (played.card.assists, played.card.score) == ([], 0)


def test_a_decisions_model_plays_in_real_time_and_the_run_replays(play, broker, tmp_path):
    moves = itertools.cycle(["up", "down"])

    def decide(received):
        return Say(calls=[("controls", DOWN | {"move": next(moves)})])

    model = {"provider": "decisions", "name": "gpt-6-luna", "prepare_tries": 3}
    played = play(decide, game=GAME, real_time=True, max_turns=4, footage=False, **model)
    last = played.server.requests[-1]

    assert (played.card.ending, played.card.valid) == ("turn_cap", True)
    assert played.card.cost_usd > 0
    assert [question["name"] for question in last.body["questions"]] == [f"controls.{name}" for name in DOWN]
    assert (last.images, last.last_text.count("Frame ")) == (1, 1)
    assert "Your recent actions" in last.last_text and "real seconds old" in last.last_text
    assert all(result.age_ms is not None for result in played.results)
    frames = [held.frame for held in played.of("controls.held")]
    assert len(frames) == 4 and all(b - a >= 6 for a, b in itertools.pairwise(frames))
    verified = verification_of(exported(broker, played, tmp_path))
    assert verified.problems == [] and verified.frames >= 4


def test_a_decisions_model_is_refused_a_game_with_no_tool_of_choices(play):
    with pytest.raises(UsageError, match="only enums and booleans"):
        play([], provider="decisions", name="gpt-6-luna", game=find_game("trek"))
