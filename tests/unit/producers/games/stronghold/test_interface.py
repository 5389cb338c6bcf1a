from longplay.producers.games.stronghold.interface import read_hotkeys
from stand_ins.stronghold import interface


def test_hotkeys_are_the_first_bindings_that_can_be_sent(tmp_path):
    (tmp_path / "settings.cfg").write_bytes(b"\xef\xbb\xbf" + interface.SETTINGS.encode())

    keys = read_hotkeys(tmp_path, {"Market": "n"})

    names = ("Granary", "SetBookmark9", "IncreaseEngineSpeed", "Market", "EngineersGuild", "SkipIntro")
    assert [keys.get(name) for name in names] == ["g", "ctrl+9", "=", "n", None, None]
