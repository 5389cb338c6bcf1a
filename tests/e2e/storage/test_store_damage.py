"""Damage to the files of a home's server: nothing intact is lost, and nothing lost goes unsaid."""

import os

import pytest

from longplay.broker.server.embedded import EmbeddedServer
from longplay.broker.store import blocks, losses
from support.cli import wait_for
from support.homes import HOMES, cards
from support.store import block_of, lose_index, overwrite, records_of


@pytest.fixture
def cli(cli):
    """Here the home's server starts and stops with each command, as it does for a user."""
    cli.keeps_server = False
    return cli


@pytest.mark.parametrize(
    "opened_before",
    [pytest.param(True, marks=pytest.mark.heavy), False],
    ids=["with an inventory", "as released"],
)
def test_a_zeroed_page_costs_only_the_events_in_it_and_every_command_says_so(stored, opened_before):
    if opened_before:
        stored("runs")
    block = block_of(stored.home)
    page = records_of(block, "parent")[30].start // 4096 * 4096
    lost = [one for one in blocks.records(block.read()) if one.end > page and one.start < page + 4096]
    assert {record.run for record in lost} == {"parent"}
    overwrite(block, page, bytes(4096))
    lose_index(block)
    damaged = block.read()

    now = cards(stored)

    assert now.keys() == {"parent", "fork", "archived", "capped", "stopped", "duel-001", "duel-002", "killed"}
    assert [run for run, card in now.items() if card["damage"]] == ["parent"]
    assert (now["parent"]["valid"], now["parent"]["won"]) == (False, None)
    assert f"{len(lost)} events" in now["parent"]["invalid_reasons"][0]
    (kept,) = (stored.home / "broker" / "damaged").glob("*/1.blk")
    assert kept.read_bytes() == damaged
    assert stored.json("score", "parent") == now["parent"]
    (counted,) = stored.json("sql", "SELECT count(*) FROM events WHERE role <> 'store'")
    assert list(counted.values()) == [459 - len(lost)], "and the archived run did not come back"
    assert "in a file already" in stored("archive", "archived", code=2).stderr
    for done in (stored("runs"), stored("verify", "duel-002"), stored("verify", "parent", code=1)):
        assert done.stderr.count("Run parent lost") == 1 and str(kept.parent) in done.stderr
    assert "cannot be forked" in stored("fork", "parent", "--turn", 2, code=2).stderr


def test_a_cut_tail_is_told_and_an_export_restores_the_run(stored):
    before = cards(stored)
    stored("export", "killed")
    block = block_of(stored.home)
    os.truncate(block.path, records_of(block, "killed")[-5].start)

    assert "Run killed lost 5 events" in stored("runs").stderr
    assert "has lost events" in stored("resume", "killed", code=2).stderr
    stored("import", "killed.longplay")
    assert cards(stored) == before
    assert stored.json("resume", "killed")["valid"]


def test_a_tail_that_was_cut_before_there_was_an_inventory_is_told(stored):
    block = block_of(stored.home)
    os.truncate(block.path, records_of(block, "duel-002")[-20].start + 40)

    said = stored("runs").stderr

    assert "Run duel-002 may have lost its last events" in said and "not in its store: killed." in said


def test_a_block_that_the_server_cuts_while_it_runs_is_told(stored):
    block = block_of(stored.home)
    with EmbeddedServer(stored.home / "broker"):
        os.truncate(block.path, records_of(block, "killed")[-5].start)
        wait_for(lambda: losses.pending(stored.home / "broker"))

    assert "Run killed lost 5 events" in stored("runs").stderr


@pytest.mark.heavy
@pytest.mark.parametrize("event", [1, 20], ids=["its beginning", "its middle"])
def test_a_series_plays_a_new_run_in_the_place_of_a_damaged_one(stored, event):
    command = ("series", HOMES / "duel.toml", "--max-cost", 10)
    assert stored.json(*command)["finished"]
    block = block_of(stored.home)
    overwrite(block, records_of(block, "duel-002")[event].start + 100, b"\0")

    runs = stored.json(*command)["runs"]

    assert [(run["run"], run["counts"], run["attempt"]) for run in runs] == [
        ("duel-001", True, 1),
        ("duel-002", False, 1),
        ("duel-003", True, 2),
    ]
