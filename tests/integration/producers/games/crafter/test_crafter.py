"""Crafter, in its real package."""

import copy
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import crafter
import pytest
from crafter import constants, objects

from longplay.producers.backends.gym import snapshots
from longplay.producers.game import Seen
from longplay.producers.games.crafter import script
from longplay.producers.games.crafter.episode import CrafterEpisode
from longplay.producers.games.crafter.game import ACTIONS, GAME
from support.contract import keeps_the_contract


@pytest.fixture(scope="module")
def first():
    return CrafterEpisode(1, 10_000)


@pytest.fixture
def episode(first):
    """Making a world takes seconds, and a copy does not."""
    return copy.deepcopy(first)


def play_script(episode, steps, draws=False):
    """The digest after each move."""
    memory, digests = {}, []
    while episode.steps < steps and not episode.over:
        ((_, arguments),) = script.play([Seen("act", True, episode.text())], memory).calls
        memory = json.loads(json.dumps(memory))
        for _ in range(arguments.get("times", 1)):
            episode.step(ACTIONS.logged(arguments["action"]))
            if episode.over or episode.interruption():
                break
        if draws and len(digests) % 5 == 0:
            episode.picture()
        digests.append(episode.digest())
    return digests


def test_a_snapshot_goes_on_as_its_original_does(episode):
    play_script(episode, 30, draws=True)
    restored = snapshots.load(snapshots.dump(episode))

    assert play_script(restored, 150) == play_script(episode, 150)
    assert restored.steps >= 150 and restored.picture() == episode.picture()


def either(names, word):
    *most, last = names
    return f"{', '.join(most)} {word} {last}" if most else last


def test_the_guide_gives_the_packages_own_recipes():
    lines = GAME.describe().guide.splitlines()

    def uses(recipe):
        return either([f"{count} {item}" for item, count in recipe["uses"].items()], "and")

    assert list(ACTIONS.names) == constants.actions
    assert re.findall(r"\w+_\w+", lines[-1]) == constants.achievements and len(constants.achievements) == 22
    for name, recipe in constants.make.items():
        assert f"- make_{name} uses {uses(recipe)}, near {either(recipe['nearby'], 'and')}." in lines
    for name, recipe in constants.place.items():
        assert f"- place_{name} uses {uses(recipe)}, on {either(recipe['where'], 'or')}." in lines
    for name, recipe in constants.collect.items():
        (item,), tools = recipe["receive"], [f", with {tool}" for tool in recipe["require"]]
        chance = [f", 1 time in {1 / recipe['probability']:g}"] if "probability" in recipe else []
        assert "".join([f"- {name} gives {item}", *tools, *chance, "."]) in lines


def test_the_text_tells_what_is_in_the_picture_and_nothing_beyond_it(episode):
    world, (x, y) = episode.env._world, episode.env._player.pos
    before = episode.text(), episode.picture().tobytes()
    for place in ((x + 5, y), (x, y - 4)):
        world[place] = "diamond"
    assert (episode.text(), episode.picture().tobytes()) == before

    world[x + 4, y - 3], world[x, y + 1] = "diamond", "water"
    world.add(objects.Zombie(world, (x - 1, y), episode.env._player))
    text = episode.text()

    assert "diamond 4 right and 3 up" in text and re.search(r"^3 up: .* diamond$", text, re.MULTILINE)
    assert "You face down, towards: water." in text and "Next to you: left zombie," in text
    assert episode.screen() == "Step 0 of 10000."
    assert episode.picture().size == (576, 576) and episode.picture().tobytes() != before[1]


def test_drawing_the_night_does_not_change_the_game(episode):
    episode.env._step = 200
    episode.step(0)
    before = episode.digest()

    assert "It is night." in episode.text()
    assert episode.picture().tobytes() == episode.picture().tobytes()
    assert episode.digest() == before


def test_a_hurt_interrupts_and_lava_ends_the_game(episode):
    x, y = episode.env._player.pos
    episode.env._world[x - 1, y] = "lava"
    episode.step(ACTIONS.logged("move_left"))

    assert episode.interruption() == "You were hurt." and episode.screen().endswith("You died.")
    assert (episode.terminated, episode.truncated, episode.stats()["health"]) == (True, False, 0)


def test_the_script_unlocks_achievements_and_each_counts_once(episode):
    play_script(episode, 100)
    stats = episode.stats()

    assert stats["achievements"] == sum(stats[name] for name in constants.achievements) >= 10
    assert episode.env._player.achievements["collect_wood"] > stats["collect_wood"] == 1
    assert crafter.Env._balance_chunk.__module__ == "crafter.env"  # Others in the process get it as it was.


@pytest.mark.heavy
def test_it_keeps_the_contract():
    assert not {"plays", "repeats from its seed", "baseline survives a restore"} & keeps_the_contract(GAME)


@pytest.mark.heavy
def test_a_long_game_is_the_same_in_three_processes():
    def start(number):
        environment = os.environ | {
            "PYTHONHASHSEED": str(number),
            "PYTHONPATH": str(Path(__file__).parents[4]),
        }
        command = [sys.executable, __file__, str(number)]
        return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE)

    first, *others = (json.loads(process.communicate()[0]) for process in [start(n) for n in (1, 2, 3)])

    assert others == [first, first]
    assert first["stats"]["steps"] >= 900 and first["stats"]["achievements"] >= 18


if __name__ == "__main__":
    ballast = [object() for _ in range(1001 * int(sys.argv[1]))]  # So that addresses differ everywhere.
    long_game = CrafterEpisode(1, 1500)
    print(
        json.dumps({"digests": play_script(long_game, 1500, sys.argv[1] == "2"), "stats": long_game.stats()})
    )
