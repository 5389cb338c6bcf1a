"""The stand-in hands `run ...` to a shell in four ways. Each guard is tested without the others."""

import pytest

from longplay.producers.game import GameExitedError

RULE = "forbidden = [{ pattern = 'run', reason = 'No running.' }]"


def test_the_kernel_refuses_a_game_that_tries_to_start_a_shell(start, profile, tmp_path_factory):
    folder = tmp_path_factory.mktemp("launch")
    session = start(profile(), folder=folder)
    lines = session.interact("run echo > escaped").text.splitlines()
    assert lines[1:-1] == ["system failed", "subprocess failed", "exec failed", "fexecve failed"]
    assert list(folder.iterdir()) == []


def test_the_same_escape_works_in_a_game_that_is_allowed_to_spawn(start, profile, tmp_path_factory):
    folder = tmp_path_factory.mktemp("launch")
    assert (
        "system worked" in start(profile("spawns = true"), folder=folder).interact("run echo > escaped").text
    )
    assert (folder / "escaped").exists()


def test_forbidden_and_unprintable_text_is_never_typed(start, profile):
    log = []
    session = start(profile(RULE), announce=log.append)
    controls = [f"a{chr(code)}b" for code in (*range(32), 0x7F, 0x85, 0x9B, 0x200B, 0x2028, 0xD800)]
    for text in ["run x", " RUN x", "tax\ntax", "x" * 201, *controls]:
        result = session.interact(text)
        assert (result.status, bool(result.remedy)) == ("refused", True)
        assert result.text.isascii()
    assert log == []
    assert session.interact("say é城").text == "Orders> say é城\nOrders>"


def test_a_forbidden_word_cannot_be_typed_a_key_at_a_time(start, profile):
    path = profile(RULE, "enter = false\nencoding = 'ascii'")
    path.write_text(path.read_text().replace("'>$'", "'>'"))
    session = start(path)
    assert [session.interact(keys).status for keys in ("", "r", "u", "n", "é")] == [
        *["ok"] * 3,
        *["refused"] * 2,
    ]


def test_the_game_gets_no_shell_secrets_or_signal_keys_and_a_copy_of_its_files(
    start, profile, tmp_path, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "not for games")
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "map").touch()
    session = start(
        profile("files = 'data'\nenvironment = { SHELL = '/bin/sh', MOAT = '1' }", "columns = 200")
    )
    _, shell, variables, files, _ = session.interact("home").text.splitlines()
    assert (shell, files) == ("/bin/false", "['map']")
    assert "MOAT" in variables
    assert "OPENAI" not in variables
    assert "False" in session.interact("signals").text


def test_a_file_that_cannot_be_run_says_so(start, profile, tmp_path):
    (tmp_path / "game").write_text("not a program")
    (tmp_path / "game").chmod(0o755)
    path = profile()
    lines = path.read_text().splitlines()
    path.write_text("\n".join("command = ['./game']" if x.startswith("command") else x for x in lines))
    with pytest.raises(GameExitedError, match="Exec format error"):
        start(path)
