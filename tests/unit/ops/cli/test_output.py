"""What the command line prints for people."""

import asyncio

import pytest
from msgspec.structs import replace

from longplay.consumers.report.selection import RunSelection
from longplay.ops.cli import output
from longplay.projections.scorecard import ScorecardFold
from longplay.schemas.errors import UsageError
from support.reported import story


@pytest.fixture
def card():
    return asyncio.run(story().fold(ScorecardFold())).result()


def test_a_scorecard_says_why_a_run_that_ended_well_does_not_count(card, capsys):
    output.print_scorecard(replace(card, valid=False, invalid_reasons=["The score is unknown."]))
    output.print_scorecard(replace(card, valid=False, ending="killed", invalid_reasons=["killed: It died."]))

    lines = capsys.readouterr().out.splitlines()
    assert [line.split(None, 1)[1] for line in lines if line.startswith("Valid")] == [
        "no. The score is unknown.",
        "no",
    ]
    assert lines[-1].split() == ["Fingerprint", card.fingerprint]


def test_a_filter_for_what_was_never_played_says_that_no_run_matches(card):
    with pytest.raises(UsageError, match=r"No run matches.*'fair'"):
        RunSelection(None, {"scenario": ["fair"]}).check([card])


def test_printable_text_keeps_a_screens_columns_and_loses_its_escapes():
    assert output.printable("  0 1\n0 .   *\x1b[2J") == "  0 1\n0 .   *?[2J"
