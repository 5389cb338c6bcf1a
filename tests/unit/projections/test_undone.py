"""What a rollback undoes."""

from msgspec import Raw
from msgspec.structs import replace

from longplay.projections.undone import UndonePlay
from longplay.schemas import events
from longplay.schemas.base import Blob
from longplay.schemas.envelope import Event
from longplay.schemas.game import Standing
from support.written import started

STANDING = Standing(0, True, {})
SAVED = events.GameSaved(Blob("0" * 64, 1), STANDING)
ROLLED_BACK = events.GameOpened(STANDING, restored=True, rolled_back=True)


def called(name, turn, by="model"):
    return events.ToolCalled(name, turn, "dig", "{}", by)


def played(name, turn, by="model"):
    return called(name, turn, by), events.ToolFinished(name, "ok", "")


def undone(*bodies, restores="save"):
    start, view = started(), UndonePlay()
    for body in (replace(start, game=replace(start.game, restores=restores)), *bodies):
        view.apply(Event(0, "run:host:1:0", "run", "host", body.kind, 1, 0, body, Raw(b"{}"), "story"))
    return view.calls, view.turns


def test_a_rollback_undoes_all_since_the_last_save_and_nothing_after_it():
    story = (*played("a", 1), SAVED, *played("b", 2), called("c", 3), ROLLED_BACK, *played("d", 4))
    assert undone(*story) == ({"b", "c"}, {2, 3})


def test_a_restore_that_loses_no_play_undoes_nothing():
    assert undone(*played("a", 1), SAVED, events.GameOpened(STANDING, restored=True)) == (set(), set())


def test_a_turn_stands_if_only_its_settle_is_undone():
    settle, result = played("settle", 1, by="harness")
    assert undone(*played("a", 1), settle, SAVED, result, ROLLED_BACK) == ({"settle"}, set())


def test_a_game_that_is_restored_by_its_inputs_loses_only_the_open_call():
    assert undone(*played("a", 1), called("b", 2), ROLLED_BACK, restores="inputs") == ({"b"}, {2})
