"""`longplay odds` from a home's runs to an abandoned run, and the manual's figures."""

import re

import pytest

from support.cli import ROOT
from support.odds import odds_at


@pytest.mark.heavy
def test_from_the_home_to_an_abandoned_run(cli, exported_runs):
    for path in exported_runs:
        cli("import", path)
    assert cli.json("odds", "fit", "--game", "toy", "-o", "odds.json")["data"]["wins"] == 6
    assert (
        "is for toy" in cli("run", "trek", "--model", "baseline:script", "--odds", "odds.json", code=2).stderr
    )
    odds_at(cli.folder / "odds.json", "trek", "fair", {"stat": "klingons", "at_most": 0}, intercept=-9)
    rules = ("--rule", "abandon_below=0.1", "--rule", "abandon_grace=0", "--scenario", "fair")
    card = cli.json("run", "trek", "--model", "baseline:script", "--odds", "odds.json", *rules)
    assert (card["ending"], card["valid"], card["won"]) == ("abandoned", True, False)
    assert cli.json("verify", card["run"])["ok"]


@pytest.mark.heavy
@pytest.mark.timeout(1800)
def test_the_figures_in_the_docs(cli):
    page = (ROOT / "docs/reference/evidence.md").read_text()
    (cli.folder / "fair.toml").write_text(re.search(r'title="fair.toml"\n(.*?)```', page, re.S)[1])
    cli("series", "fair.toml", "--parallel", 2)

    judged = cli.json("odds", "fit", "--series", "fair")["validation"]
    rules = cli.json("odds", "backtest", "--series", "fair", "--grace", 30)["rules"]

    rows = [
        f"| Odds | {judged['brier']:.3f} | {judged['log_loss']:.3f} |",
        f"| Base rate | {judged['base_brier']:.3f} | {judged['base_log_loss']:.3f} |",
        "skill is {value:.0%} ({low:.0%} to {high:.0%})".format(**judged["skill"]),
        *("| {positions:,} | {chance:.0%} | {won:.0%} |".format(**one) for one in judged["calibration"]),
        *(
            f"| {one['rule']['below']} | {len(one['wins_cut'])} of 21 | {one['losses_cut']} of 8 "
            f"| {one['time_saved']:g} "
            for one in rules
        ),
    ]
    assert [row for row in rows if row not in page] == []
