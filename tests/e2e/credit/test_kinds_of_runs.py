"""`longplay credit` for each way in which a run can be played, and when its kept values must not be used."""

import contextlib
import json
import shutil
import signal

import pytest

from longplay.broker.server.embedded import EmbeddedServer
from stand_ins import toy_orchard
from stand_ins.model_server import Hang, ModelServer, Say
from support.cli import TOY, Cli, descendants, wait_for

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(900)]
PRICE = ("--price", "1,2")
SCRIPT = ("--model", "baseline:script", "--run-id", "r", "--quiet")


def by_plan(jobs):
    return [Say("", [("work", {"job": job})]) for job in jobs]


def model_at(server):
    model = "--model", "chat:stand-in", "--base-url", server.base_url("chat"), "--rule", "prepare_tries=0"
    return *model, "--run-id", "r", "--quiet"


def credited(cli, *words):
    """The credits, which must add up, and the whole result."""
    result = cli.json("credit", *words)
    credits = [stretch["credit"] for stretch in result["stretches"]]
    assert sum(credits) == pytest.approx(result["score"] - result["baseline_score"])
    return credits, result


def test_a_models_run_with_a_rollback_is_credited_without_a_request_or_a_key(cli):
    """The game dies during the third request, which undoes two digs."""

    def dig(gold):
        return Say(f"Digging {gold}.", [("dig", {"gold": gold}), ("wait", {"seconds": 10})])

    held = Hang(then=dig(0))
    with ModelServer([dig(1000), dig(2000), held, dig(1), dig(20), dig(300)]) as server:
        model = "--model", "anthropic:stand-in", "--base-url", server.base_url("anthropic"), *PRICE
        rules = "--rule", "checkpoint_seconds=0", "--rule", "prepare_tries=0", "--game-seconds", 30
        playing = cli.start(
            "run", TOY, *model, *rules, "--context-tokens", 100_000, "--run-id", "r", "--json"
        )
        wait_for(lambda: len(server.requests) == 3 or playing.poll() is not None)
        assert playing.poll() is None, playing.err.read_text()
        (game,) = (one for one in descendants(playing) if one.cmdline()[-1].endswith("journal"))
        game.kill()
        wait_for(lambda: len(cli.events("r", "--kind", "game.opened")) == 2)
        held.event.set()
        card, sent = cli.finish(playing), len(server.requests)
        cli.env = {name: value for name, value in cli.env.items() if not name.endswith("_KEY")}

        credits, result = credited(cli, "r")
        assert cli.json("dataset", "r", "-o", "r.jsonl")["replies"] == {"anthropic:stand-in": 3}

        assert len(server.requests) == sent
    assert (card["rollbacks"], card["score"]) == (1, 321)
    assert [credit for credit in credits if credit] == [1, 20, 300]
    assert "Digging 1000" not in json.dumps(result)


def test_a_run_on_a_waiting_host_is_forked_here(cli):
    with EmbeddedServer(cli.folder / "shared") as broker, ModelServer(by_plan(toy_orchard.PLAN)) as server:
        cli.env["LONGPLAY_NATS_URL"] = broker.address.url
        with contextlib.closing(Cli(cli.folder / "machine", LONGPLAY_NATS_URL=broker.address.url)) as machine:
            host = machine.start("host", toy_orchard.__file__)
            wait_for(lambda: "is waiting" in host.err.read_text())
            cli("run", "orchard", *model_at(server))

            refusal = cli("credit", "r", "--quiet", code=2).stderr
            assert "--game" in refusal, refusal
            assert credited(cli, "r", "--turns", 3, "--game", toy_orchard.__file__)[0] == [20, 65]
            assert host.err.read_text().count("Hosting run") == 1


def test_an_emulator_in_real_time_gets_repeats(cli):
    rules = "--rule", "preset=real_time", "--rule", "checkpoint_seconds=1", "--game-seconds", 6
    cli("run", "atari", "--scenario", "freeway", *SCRIPT, *rules)

    _, result = credited(cli, "r", "--points", 2, "--repeats", 2)

    assert result["noisy"] and [len(point["forks"]) for point in result["points"]] == [2, 2, 0]


def test_another_run_of_the_same_id_has_values_of_its_own(cli):
    elsewhere = cli.folder / "other" / "r.longplay"
    elsewhere.parent.mkdir()
    home, cli.env["LONGPLAY_HOME"] = cli.env["LONGPLAY_HOME"], str(elsewhere.parent / "home")
    cli("run", toy_orchard.__file__, "--model", "baseline:idle", *SCRIPT[2:])
    cli("export", "r", "-o", elsewhere)
    cli.env["LONGPLAY_HOME"] = home
    cli("run", toy_orchard.__file__, *SCRIPT)

    assert credited(cli, "r", "--turns", 3)[0] == [20, 65]
    assert credited(cli, elsewhere, "--turns", 3, "--game", toy_orchard.__file__)[0] == [0, 0]


def test_a_resumed_run_has_its_forks_played_to_the_new_end(cli):
    steps = by_plan(toy_orchard.PLAN)
    with ModelServer([*steps[:6], Hang(), *steps[6:]]) as server:
        playing = cli.start("run", toy_orchard.__file__, *model_at(server))
        wait_for(lambda: len(server.requests) == 7)
        playing.send_signal(signal.SIGINT)
        playing.wait(120)
        assert credited(cli, "r", "--turns", 6)[0] == [-15, 0]

        cli("resume", "r", "--quiet")

    assert credited(cli, "r", "--turns", 6)[0] == [85, 0]


@pytest.mark.parametrize("change", [('"sell": 10', '"sell": 11'), ('_work("rest"), "', '_work("sell"), "')])
def test_a_changed_game_or_baseline_is_refused_though_values_are_kept(cli, change):
    shutil.copy(toy_orchard.__file__, file := cli.folder / "orchard.py")
    cli("run", file, *SCRIPT)
    credited(cli, "r", "--points", 1)

    file.write_text(file.read_text().replace(*change))

    (line,) = cli("credit", "r", "--points", 1, "--quiet", code=2).stderr.splitlines()
    assert "not those that the run began with: orchard.py" in line
