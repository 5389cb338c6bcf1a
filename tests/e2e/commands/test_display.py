"""What the command line prints for people."""

import msgspec
import pytest
from msgspec.structs import replace
from typer.main import get_command

from longplay.consumers.report.selection import RunSelection
from longplay.ops.cli import _app, output
from longplay.projections.scorecard import Scorecard
from longplay.schemas.errors import UsageError


def test_no_summary_in_a_list_of_commands_is_cut_short(capsys):
    groups = [get_command(_app())]
    for group in groups:
        groups += [command for command in group.commands.values() if hasattr(command, "commands")]
        group(["--help"], "longplay", standalone_mode=False, terminal_width=78)

    assert [
        line for line in capsys.readouterr().out.splitlines() if line.endswith("...") and line[0] == " "
    ] == []


@pytest.mark.heavy
def test_a_scorecard_says_why_a_run_that_ended_well_does_not_count(past, capsys):
    card = msgspec.convert(past.card, Scorecard)

    output.print_scorecard(replace(card, valid=False, invalid_reasons=["The score is unknown."]))
    output.print_scorecard(replace(card, valid=False, ending="killed", invalid_reasons=["killed: It died."]))

    lines = capsys.readouterr().out.splitlines()
    assert [line.split(None, 1)[1] for line in lines if line.startswith("Valid")] == [
        "no. The score is unknown.",
        "no",
    ]
    assert lines[-1].split() == ["Fingerprint", card.fingerprint]


def test_a_filter_for_what_was_never_played_says_that_no_run_matches(past):
    with pytest.raises(UsageError, match=r"No run matches.*'fair'"):
        RunSelection(None, {"scenario": ["fair"]}).check([msgspec.convert(past.card, Scorecard)])


def test_plain_text_keeps_a_screens_columns_and_loses_its_escapes():
    assert output.printable("  0 1\n0 .   *\x1b[2J") == "  0 1\n0 .   *?[2J"
