"""A home is private, is not its copy, and gives up its runs when its disk is full."""

import json
import shutil
import stat
import subprocess

import pytest

from support.cli import Cli, wait_for
from support.homes import cards, unpack
from support.servers import Server


@pytest.fixture
def cli(cli):
    """Here the home's server starts and stops with each command, as it does for a user."""
    cli.keeps_server = False
    return cli


def is_private(path):
    return stat.S_IMODE(path.stat().st_mode) & 0o077 == 0


def settings(cli):
    return json.loads((cli.home / "broker" / "server.json").read_text())


def test_a_new_home_is_private_whichever_broker_it_uses(cli):
    with Server(cli.folder / "other") as other:
        cli("runs", "--nats", other.url, umask=0)

    assert is_private(cli.home)


def test_a_home_that_was_open_to_all_becomes_private(stored):
    folders = [stored.home, *(stored.home / name for name in ("broker", "archive", "derived"))]
    for folder in folders:
        folder.chmod(0o755)

    stored("runs")

    assert all(map(is_private, folders))


def test_in_a_users_own_folder_only_what_holds_the_log_becomes_private(cli):
    cli.home.mkdir()
    cli.home.chmod(0o755)
    (cli.home / "paper.tex").touch()

    cli("sql", "FROM runs", umask=0)

    assert not is_private(cli.home)
    assert {path.name: is_private(path) for path in cli.home.iterdir() if path.is_dir()} == dict.fromkeys(
        ("broker", "archive", "derived", "notified", "kept-tables"), True
    )


@pytest.mark.parametrize(
    "made_by", ["this release", pytest.param("the first release", marks=pytest.mark.heavy)]
)
def test_a_copy_of_a_home_has_a_port_passwords_and_log_of_its_own(cli, made_by):
    wait_for((first := cli.start("broker")).out.read_text)
    first.terminate()
    first.wait()
    original = settings(cli)
    if made_by == "the first release":
        del original["folder"], original["inode"]
        (cli.home / "broker" / "server.json").write_text(json.dumps(original))
    copy = Cli(cli.folder / "copy")
    shutil.copytree(cli.home, copy.home)
    (cli.folder / "p.txt").write_text("Play well.")

    both = [
        (one, one.start("prompts", "save", name, cli.folder / "p.txt", "--json"))
        for one, name in ((cli, "ours"), (copy, "theirs"))
    ]

    assert [one.finish(command)["version"] for one, command in both] == [1, 1]
    assert [[prompt["name"] for prompt in one.json("prompts", "list")[1:]] for one in (cli, copy)] == [
        ["ours"],
        ["theirs"],
    ]
    assert settings(cli)["passwords"] == original["passwords"]
    assert set(settings(copy)["passwords"].values()).isdisjoint(original["passwords"].values())
    assert not list((copy.home / "broker").glob("*.env")), "they led to the original"


def test_a_renamed_home_keeps_its_passwords(cli):
    cli("runs")
    before, moved = settings(cli), Cli(cli.folder / "moved")
    cli.home.rename(moved.home)

    moved("runs")

    assert settings(moved)["passwords"] == before["passwords"]


@pytest.mark.heavy
@pytest.mark.parametrize("opened_before", [True, False])
def test_a_run_is_exported_from_a_full_disk_to_another(tmp_path, opened_before):
    (small := tmp_path / "small").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", small], check=True)
    try:
        cli = unpack(Cli(small))
        (cli.home / "broker" / "server.conf").write_text("{}" + " " * 2000)  # The stored home lacks its own.
        if opened_before:
            cli("runs")
        with pytest.raises(OSError, match="No space"):
            (small / "filler").write_bytes(bytes(8 * 2**20))

        cli("export", "parent", "-o", tmp_path / "parent.longplay")
        assert cli.json("verify", tmp_path / "parent.longplay") == cli.json("verify", "parent")
        assert len(cards(cli)) == 8
        (small / "filler").unlink()
        assert cli("runs").stderr == ""
    finally:
        subprocess.run(["umount", "--lazy", small], check=True)
