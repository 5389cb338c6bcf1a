"""The API's results, from a stored export."""

import html
import io

import pandas
import pytest
from msgspec.structs import replace

import longplay
from longplay.projections.scorecard import Tokens
from support.cli import ROOT

EXPORT = ROOT / "tests" / "stored" / "exports" / "format-1.longplay"
MARKUP = '"><script>alert(1)</script>'


@pytest.fixture(scope="module")
def card():
    return longplay.score(EXPORT)


def test_a_scorecard_that_is_not_valid_says_why_wherever_it_is_shown(card):
    invalid = replace(card, valid=False, invalid_reasons=["A reason."])

    assert f"score={card.score}" in repr(card)
    assert "A reason." in repr(invalid)
    assert "A reason." in invalid._repr_html_().partition("<details>")[0]


def test_text_from_a_run_stays_text_in_a_notebook(card):
    odd = replace(card, model=MARKUP, detail=MARKUP)
    report = replace(longplay.report(EXPORT), notes=[MARKUP])

    for shown in (odd, longplay.Scorecards([odd]), report):
        assert "<script>" not in shown._repr_html_()
        assert "alert(1)" in shown._repr_html_()
    assert "<script>" not in html.unescape(report._repr_html_())


def test_unknown_is_missing_in_a_dataframe_and_whole_numbers_stay_whole(card):
    known = replace(card, won=False, cost_usd=0.0, tokens=Tokens(input=2**53 + 1))
    unknown = replace(card, won=None, cost_usd=None, tokens=Tokens())

    frame = longplay.Scorecards([known, unknown]).df()[["won", "cost_usd", "tokens_input"]]

    assert frame.isna().to_numpy().tolist() == [[False] * 3, [True] * 3]
    assert frame.tokens_input[0] == 2**53 + 1
    assert list(longplay.Scorecards().df()) == list(card.df())


def test_a_reports_dataframe_agrees_with_its_csv(tmp_path):
    report = longplay.report(EXPORT, csv=tmp_path / "r.csv", html=tmp_path / "r.html")

    written = pandas.read_csv(io.BytesIO((tmp_path / "r.csv").read_bytes()))
    figures = ["group", "game", "model", "n", "score", "best"]
    assert list(report.df()) == list(written)
    assert report.df()[figures].to_dict() == written[figures].to_dict()
    assert (tmp_path / "r.html").read_text(encoding="utf-8") == report.html()
    assert "Scores:" in repr(report)


def test_a_win_over_a_stat_that_the_run_lacks_is_unknown_with_a_warning(caplog):
    assert longplay.score(EXPORT, win="glod > 0").won is None
    assert "Unknown stat 'glod'. Did you mean 'gold'?" in caplog.text


def test_a_projection_of_ones_own_counts_the_events_that_the_iterator_gives(card):
    class Count(longplay.Projection):
        turns: int = 0

        def apply(self, event):
            self.turns += event.kind == "turn.ended"

    assert longplay.project(EXPORT, Count).turns == len(list(longplay.events(EXPORT, kind="turn.e*"))) > 0
    assert longplay.project(EXPORT) == card
    assert longplay.verify(EXPORT).ok


def test_a_projections_own_error_reaches_its_author():
    class Broken(longplay.Projection):
        def apply(self, event):
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        longplay.project(EXPORT, Broken)
