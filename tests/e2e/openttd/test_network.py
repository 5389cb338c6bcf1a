"""Late play matters in `network`: the script against a fork that idles from a quarter of the way."""

import pytest

from longplay.producers import anchors

QUARTER = 30 * 730 / 4


@pytest.mark.heavy
@pytest.mark.timeout(3600)
@pytest.mark.parametrize("seed", range(1, 11))
def test_idling_from_a_quarter_of_the_way_gets_at_most_half_of_the_scripts_score(cli, seed):
    """With `-s`, it prints a row of the table in docs/reference/evidence.md."""
    play = ("--scenario", "network", "--seed", seed, "--rule", "footage=false", "--quiet")
    full = cli.json("run", "openttd", "--model", "baseline:script", "--run-id", "full", *play)
    (found,) = cli.json("sql", f"SELECT min(turn) + 1 AS turn FROM tool_calls WHERE clock >= {QUARTER}")

    idle = cli.json("fork", "full", "--turn", found["turn"], "--model", "baseline:idle", "--quiet")

    kinds = cli.json(
        "sql",
        "SELECT DISTINCT arguments->>'kind' FROM tool_calls WHERE name = 'buy_vehicles' AND status = 'ok'",
    )
    print(
        f"| {seed} | {full['score']:,.0f} | {idle['score']:,.0f} |",
        full["real_seconds"],
        full["tool_results"],
        kinds,
    )
    assert [(card["ending"], card["valid"]) for card in (full, idle)] == [("budget_used", True)] * 2
    assert 0 < idle["score"] <= full["score"] / 2
    assert len(kinds) >= 3
    assert full["score"] == anchors.measured("openttd")["network"].scores["baseline:script"][seed - 1]
