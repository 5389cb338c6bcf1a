"""An agent program's command: what is filled in, what is made absolute, and what is refused."""

import sys

import pytest

from longplay.ops.outside.program import command, prompt
from longplay.producers import phrases
from longplay.schemas.errors import UsageError
from longplay.schemas.model import ModelSettings

VALUES = {"mcp_url": "http://here/mcp", "prompt": "Play {model} on."}


def arguments(text, folder, **settings):
    return command.resolved(
        ModelSettings(f"agent:{sys.executable} {text}", **settings), folder, VALUES
    ).words[1:]


def test_placeholders_are_filled_once_and_other_braces_stay(tmp_path):
    text = """--url={mcp_url} {prompt} '{"a":{"url":"{mcp_url}"}}' '${name}' {} '{a = 1}' {{mine}}"""

    assert arguments(text, tmp_path) == [
        *("--url=http://here/mcp", "Play {model} on.", '{"a":{"url":"http://here/mcp"}}'),
        *("${name}", "{}", "{a = 1}", "{mine}"),
    ]


def test_the_files_of_the_starting_folder_are_made_absolute(tmp_path):
    (tmp_path / "my agent.py").touch()
    (tmp_path / "exec").mkdir()

    words = arguments(f"'my agent.py' '--also=my agent.py' exec ./exec new.txt . '' {'x' * 5000}", tmp_path)

    script = tmp_path / "my agent.py"
    assert words == [
        str(script),
        f"--also={script}",
        "exec",
        f"{tmp_path}/exec",
        "new.txt",
        ".",
        "",
        "x" * 5000,
    ]


def test_words_before_the_program_set_variables(tmp_path):
    agent = ModelSettings(f"agent:URL={{mcp_url}} PYTHONPATH=./ {sys.executable} A=b")

    found = command.resolved(agent, tmp_path, VALUES)

    assert found == ([sys.executable, "A=b"], {"URL": "http://here/mcp", "PYTHONPATH": str(tmp_path)})


@pytest.mark.parametrize("word", ["./mine", "mine"])
def test_a_program_may_lie_in_the_starting_folder(tmp_path, word):
    (tmp_path / "mine").touch(0o755)

    assert command.resolved(ModelSettings(f"agent:{word}"), tmp_path, {}).words == [str(tmp_path / "mine")]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "No command is given"),
        ("A=b", "No command is given"),
        ("A=b no-such-program", "Cannot run"),
        ("  ''", "No command is given"),
        ("sh 'a", "Check its quotes"),
        ("no-such-program", "Cannot run the agent's program 'no-such-program'"),
        ("./plain.txt", "executable file"),
        ("sh typo.py", "names typo.py, which is not in"),
        ("sh {mcp_ulr}", "unknown placeholder {mcp_ulr}"),
        ("sh {meter_url}", "needs the meter"),
        ("sh {model}", "--agent-model"),
    ],
)
def test_a_command_that_cannot_run_is_refused(tmp_path, text, said):
    (tmp_path / "plain.txt").touch()

    with pytest.raises(UsageError, match=said):
        command.resolved(ModelSettings(f"agent:{text}"), tmp_path, {})


def test_the_prompt_is_part_of_the_wording():
    assert prompt.PROMPT in phrases.phrases(phrases.AGENT)
