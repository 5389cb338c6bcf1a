"""The list of commands, and how each is loaded."""

import json
import pkgutil
import subprocess
import sys
import textwrap

from longplay.ops.cli import _app, commands
from longplay.ops.manual import generate
from support.cli import ROOT


def test_no_summary_in_a_list_of_commands_is_cut_short(capsys):
    groups = [command for _, command in generate.commands() if hasattr(command, "commands")]
    assert len(groups) > 1
    for group in groups:
        group(["--help"], "longplay", standalone_mode=False, terminal_width=78)

    lines = capsys.readouterr().out.splitlines()
    assert [line for line in lines if line.startswith(" ") and line.endswith("...")] == []


def test_every_file_is_a_listed_command():
    files = [module.name.rstrip("_").replace("_", "-") for module in pkgutil.iter_modules(commands.__path__)]

    assert sorted(files) == sorted(commands.NAMES)


def test_the_help_imports_no_command():
    code = (
        "import json, sys; from longplay.ops import cli; sys.argv = ['longplay', '--help']; cli._run();"
        "print(json.dumps(list(sys.modules)))"
    )
    *listing, modules = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()

    assert any("Play one run" in line for line in listing)
    assert [
        name for name in json.loads(modules) if name.startswith((f"{commands.__name__}.", "asyncio"))
    ] == []


def test_the_example_of_a_new_command_works(tmp_path, monkeypatch, capsys):
    example = [line for line in commands.__doc__.splitlines() if not line or line.startswith("    ")]
    (tmp_path / "count.py").write_text(textwrap.dedent("\n".join(example)))
    monkeypatch.setattr(commands, "__path__", [*commands.__path__, str(tmp_path)])
    monkeypatch.setattr(commands, "NAMES", (*commands.NAMES, "count"))
    export = ROOT / "tests" / "stored" / "exports" / "format-1.longplay"

    _app()(["events", str(export)], "longplay", standalone_mode=False)
    events = capsys.readouterr().out.count("\n")
    _app()(["count", str(export)], "longplay", standalone_mode=False)

    assert int(capsys.readouterr().out) == events > 0
