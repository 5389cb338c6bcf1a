"""Longplay outside its checkout, and `./dev` where it cannot install."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile

import pytest

from support.cli import ROOT

FOLDERS = ("broker", "consumers", "docs", "ops", "producers", "projections", "replay", "schemas")
PACKAGE_FILES = ("__init__.py", "py.typed")


def sh(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository of the tree as it stands, committed or not."""
    copy = tmp_path_factory.mktemp("source")
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", *PACKAGE_FILES):
        shutil.copy(ROOT / name, copy)
    sh("git", "init", "-q", cwd=copy)
    sh("git", "add", ".", cwd=copy)
    sh(
        "git",
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.invalid",
        "commit",
        "-qm",
        "All",
        cwd=copy,
    )
    return copy


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    sh(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, source)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_the_whole_tree_under_one_name(source, wheel):
    tree = {
        f"longplay/{name}"
        for name in sh("git", "ls-files", *FOLDERS, *PACKAGE_FILES, cwd=source).splitlines()
    }

    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == tree


SCRIPT = """
from pathlib import Path

import longplay


class Count(longplay.Projection):
    events: int = 0

    def apply(self, event: longplay.Event) -> None:
        self.events += 1


card = longplay.run(Path("mine.toml"), model="baseline:script", seed=3, rule={"max_actions": 2})
score: float | None = card.score
rows: int = len(longplay.sql("FROM turns").fetchall()) + len(longplay.report([card.run]).groups)
kinds: list[str] = [event.kind for event in longplay.events(card.run, kind="tool.*")]
longplay.project(card.run, Count, home=Path("home"))
longplay.run("trek", modle="baseline:script")  # Wrong.
longplay.run("trek", max_turns="3")  # Wrong.
longplay.resume(card)  # Wrong.
longplay.rnu("trek")  # Wrong.
sure: float = card.score  # Wrong.
"""


@pytest.mark.heavy
def test_a_type_checker_finds_the_mistakes_in_a_users_script_and_no_others(wheel, tmp_path):
    venv.create(environment := tmp_path / "env", symlinks=True)
    packages = next(environment.glob("lib/*/site-packages"))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    zipfile.ZipFile(wheel).extractall(packages)
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--strict",
        "--python-executable",
        environment / "bin" / "python",
    ]

    printed = subprocess.run([*command, "script.py"], cwd=tmp_path, capture_output=True, text=True).stdout

    wrong = [number for number, line in enumerate(SCRIPT.splitlines(), 1) if line.endswith("# Wrong.")]
    assert [int(line.split(":")[1]) for line in printed.splitlines() if ": error:" in line] == wrong, printed


def plays(cli, environment, *game):
    cli.program = [str(environment / "bin" / "longplay")]
    where = sh(
        environment / "bin" / "python", "-c", "import longplay.ops as o; print(o.__file__)", cwd=cli.folder
    )
    assert where.startswith(str(environment))
    card = cli.json("run", *game, "--model", "baseline:script")
    assert card["valid"]
    assert cli.json("sql", "SELECT count(*) AS turns FROM turns") == [{"turns": card["turns"]}]


@pytest.mark.parametrize("origin", ["wheel", pytest.param("git", marks=pytest.mark.heavy)])
def test_it_plays_when_installed_elsewhere(origin, source, wheel, cli):
    """The dependencies are borrowed from this environment, but not its link to the checkout."""
    venv.create(environment := cli.folder / "env", symlinks=True)
    next(environment.glob("lib/*/site-packages")).joinpath("borrowed.pth").write_text(
        sysconfig.get_path("purelib")
    )
    package = wheel if origin == "wheel" else f"git+{source.as_uri()}"
    sh(
        environment / "bin" / "python",
        "-m",
        "pip",
        "install",
        "-q",
        "--no-deps",
        "--no-compile",
        "--no-build-isolation",
        "-I",
        package,
    )

    plays(
        cli,
        environment,
        *(("openttd", "--game-seconds", 8) if origin == "wheel" else ("trek", "--max-turns", 2)),
    )


@pytest.mark.heavy
@pytest.mark.timeout(1200)
def test_its_declared_dependencies_are_enough(wheel, cli):
    venv.create(environment := cli.folder / "env", symlinks=True, with_pip=True)
    sh(environment / "bin" / "pip", "install", "-q", wheel)
    every_module = (
        "import importlib, pkgutil, longplay\n"
        "for module in pkgutil.walk_packages(longplay.__path__, 'longplay.'):\n"
        "    if '.monitoring.' not in module.name: importlib.import_module(module.name)"
    )
    sh(environment / "bin" / "python", "-c", every_module, cwd=cli.folder)

    plays(cli, environment, "openttd", "--game-seconds", 30)


def test_help_loads_no_heavy_library():
    code = "import sys, json, longplay.ops.cli; print(json.dumps(list(sys.modules)))"
    loaded = json.loads(sh(sys.executable, "-c", code))

    assert {"nats", "duckdb", "openai", "anthropic", "PIL", "av", "asyncio"}.isdisjoint(loaded)


@pytest.mark.parametrize(
    ("tools", "said"),
    [([], "your own package manager"), (["apt-get"], "apt-get install --no-install-recommends")],
    ids=["another system", "no rights"],
)
def test_dev_says_what_to_get_where_it_cannot_install(tmp_path, tools, said):
    """With a PATH that has no Xvfb, no Python and no sudo."""
    for name in ("bash", "dirname", "cat", *tools):
        (tmp_path / name).symlink_to(shutil.which("false" if name == "apt-get" else name))
    (tmp_path / "id").write_text("#!/bin/sh\necho 1000\n")
    (tmp_path / "id").chmod(0o755)
    env = {name: value for name, value in os.environ.items() if name != "PYTHON"} | {"PATH": str(tmp_path)}

    done = subprocess.run([ROOT / "dev", "setup"], env=env, capture_output=True, text=True)

    assert done.returncode == 1
    assert said in done.stderr
    assert "xvfb" in done.stderr.splitlines()[-1]
