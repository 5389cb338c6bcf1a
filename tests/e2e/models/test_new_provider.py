"""A newcomer adds a provider as the package's docstring says: one file, and one line of the registry."""

import re
import sys
import textwrap

from longplay.producers import models, phrases
from stand_ins.model_server import ModelServer, Say
from support.cli import TOY
from support.source import copy_of_the_source


def test_the_documented_provider_plays_a_run_with_its_own_address_and_key(cli, tmp_path):
    example = textwrap.dedent(re.search(r"enough:\n(.*?)\nIts line", models.__doc__, re.DOTALL)[1])
    line = re.search(r'`("acme": .*?)`', models.__doc__)[1]
    source = copy_of_the_source(tmp_path / "site")
    package = source / "producers" / "models"
    registry = package / "registry.py"
    registry.write_text(registry.read_text().replace("_CLASSES = {\n", f"_CLASSES = {{\n    {line}\n"))
    cli.program = [sys.executable, "-c", "from longplay.ops.cli import main; main()"]
    cli.env["PYTHONPATH"] = str(tmp_path / "site")
    run = ("run", TOY, "--model", "acme:m", "--max-turns", 1, "--rule", "prepare_tries=0")

    with ModelServer([Say(calls=[("dig", {})])]) as server:
        address = server.base_url("chat")
        (package / "acme.py").write_text(example.replace("https://api.acme.example/v1", address))
        assert "Set ACME_API_KEY" in cli(*run, code=2).stderr
        cli.env["ACME_API_KEY"] = ModelServer.key
        card = cli.json(*run)

    assert (card["model"], card["score"], card["valid"]) == ("acme:m", 10, True)
    assert server.requests[0].headers["authorization"] == f"Bearer {ModelServer.key}"
    speakers = (*phrases.AGENT, f"{models.__name__}.acme")
    assert phrases.digest(speakers, source) == phrases.digest(phrases.AGENT), "Every fingerprint changed."
