from longplay.producers.game import Seen
from longplay.producers.games.openttd.game import GAME


def test_the_script_lets_time_pass_when_it_finds_nothing_to_build():
    notes = {}
    assert GAME.players["script"]([], notes).calls == [("list_towns", {})]
    GAME.players["script"]([Seen("list_towns", True, '[{"id":0}]')], notes)
    move = GAME.players["script"]([Seen("find_sites", False, "There is no town 0.")], notes)
    assert [name for name, _ in move.calls] == ["wait"]
