"""`longplay publish` and `longplay bundle`, with a stand-in for the Hub."""

import json

import av
import pytest

from stand_ins.hub import Hub
from support.cli import TOY
from support.publishing import contents


def test_an_upload_is_a_dry_run_unless_confirmed(published, cli):
    folder = published[0]
    files = {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
    with Hub() as stand_in:
        cli.env |= stand_in.environment(cli.folder)
        assert "A dry run" in cli("bundle", "upload", folder, "me/set").stdout
        assert stand_in.requests == []
        done = cli.json("bundle", "upload", folder, "me/set", "--confirm")
    assert (done["url"], done["files"]) == (f"{stand_in.url}/datasets/me/set", len(files))
    assert (stand_in.private, stand_in.files) == (True, files)


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("state", "token", "code", "error"),
    [
        ({"private": False}, None, 2, "is public. Add --public"),
        ({"private": True, "files": {"thesis.csv": b""}}, None, 2, "holds other files, such as thesis.csv"),
        ({}, "wrong", 1, "The upload to me/set failed"),
        ({}, "", 2, "needs a token"),
    ],
)
def test_an_upload_that_could_do_harm_or_cannot_work_sends_nothing(published, cli, state, token, code, error):
    with Hub() as stand_in:
        vars(stand_in).update(state)
        cli.env |= stand_in.environment(cli.folder) | ({} if token is None else {"HF_TOKEN": token})
        assert error in cli("bundle", "upload", published[0], "me/set", "--confirm", code=code).stderr
    assert ("README.md" in stand_in.files, stand_in.large) == (False, {})


@pytest.mark.heavy
def test_a_real_series_and_a_fork_from_its_bundle(cli):
    settings = f"game = {json.dumps(TOY)}\nmodels = ['baseline:script']\nseeds = [1]\ngame_seconds = 40"
    (cli.folder / "demo.toml").write_text(settings)
    cli("series", "demo.toml")
    cli("archive", "demo-001")
    made = cli.json("publish", "demo", "--width", 320)
    assert cli.json("bundle", "check", "demo")["files"] == made["files"]
    for run in (run["run"] for run in made["runs"]):
        assert cli.json("score", f"demo/logs/{run}.longplay") == cli.json("score", run)
        with av.open(cli.folder / "demo" / "videos" / f"{run}.mp4") as video:
            assert next(video.decode(video=0)).width == 320
    assert TOY not in contents(cli.folder / "demo")
    cli.env["LONGPLAY_HOME"] += "-elsewhere"
    cli("import", "demo/logs/demo-002.longplay")
    fork = cli.json("fork", "demo-002", "--turn", 1, "--game", TOY, "--model", "baseline:script")
    assert fork["valid"]
