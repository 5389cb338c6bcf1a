"""What Longplay costs the real OpenTTD: reading it, and stopping it on the exact tick."""

import asyncio
import contextlib
import json
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from bench.rig import Home, Rig, Row, require
from longplay.broker.log import subjects
from longplay.broker.system.children import find_program
from longplay.broker.system.tasks import first
from longplay.producers.backends.desktop.binary import Executable
from longplay.producers.backends.desktop.process import DesktopProcess
from longplay.producers.game import Launch
from longplay.producers.games.openttd import clock, layout, maps, session, structs, windows
from longplay.producers.games.openttd.game import GAME
from longplay.producers.games.openttd.screen import Screen
from longplay.producers.games.openttd.world import World
from longplay.producers.host.outbox import Outbox
from longplay.producers.host.sampler import SAMPLE_SECONDS, Sampler
from longplay.schemas.events import Body, GameSaved

_DECADE = next(scenario for scenario in maps.SCENARIOS if scenario.name == "decade")
_TICKS = 10 * maps.YEAR * clock.TICKS_A_SECOND
_PAIRS, _WINDOW_SECONDS = 20, 0.5


@contextlib.contextmanager
def _launch(rig: Rig, scenario: int, save: bytes | None = None) -> Iterator[Launch]:
    with tempfile.TemporaryDirectory(dir=rig.folder) as folder:
        yield Launch(maps.SCENARIOS[scenario], None, Path(folder), save=save)


def _idle(rig: Rig) -> float:
    """The whole command, with its start and its end."""
    with rig.home() as home:
        began = time.monotonic()
        card = json.loads(
            home.longplay("run", "openttd", "-m", "baseline:idle", "--scenario=decade", "--json")
        )
        took = time.monotonic() - began
    require(card["valid"] and round(card["game_seconds"] * clock.TICKS_A_SECOND) == _TICKS, str(card))
    return took


def _fast_forward(rig: Rig) -> float:
    """The same map with no script in the game, from unpausing it to the tick's passing."""
    with _launch(rig, maps.SCENARIOS.index(_DECADE)) as launch:
        config, program = launch.folder / "openttd.cfg", find_program("openttd")
        config.write_text(maps.configuration("decade").partition("[game_scripts]")[0], encoding="utf-8")
        assert program
        words = session.arguments(launch.folder, ["-G", str(_DECADE.seed), "-g"])
        game = DesktopProcess(
            Executable(program), words, launch, windows.SCREEN, session.KEYS, session.ENVIRONMENT
        )
        with contextlib.closing(game):
            world = World(game.memory, layout.load(Executable(program)))
            game.wait_for(lambda: world.is_playing() and world.pause_mode(), "start a paused game")
            (screen := Screen(world, game.controls)).frames(2)
            screen.press(windows.FAST_FORWARD)
            screen.expect(lambda: world.get("_game_speed", "H") == 0, "change speed")
            began = time.monotonic()
            game.controls.key("f1", trusted=True)
            while world.tick() < structs.FIRST_TICK + _TICKS:
                time.sleep(0.02)
            return time.monotonic() - began


async def _last_save(home: Home) -> bytes:
    """A company with its stops and buses, as the scripted player builds it."""
    home.longplay("run", "openttd", "-m", "baseline:script", "--run-id=built", "--rule=checkpoint_seconds=10")
    async with home.connect() as log:
        saved = await log.last(subjects("built", "story", "host", GameSaved.kind))
        assert saved and isinstance(saved.data, GameSaved)
        return await log.blobs.get("built", saved.data.save)


class _Reader(Sampler):
    def _check(self) -> None:
        """The health check is a capture of the window once a second, and no part of reading."""


def _next_tick(world: World) -> tuple[int, float]:
    """At normal speed, a window that began between two ticks would be 3% off."""
    before = world.tick()
    while (tick := world.tick()) == before:
        time.sleep(0.0002)
    return tick, time.monotonic()


async def _windows(game: session.OpenTTDSession, outbox: Outbox, pairs: int) -> tuple[float, float, float]:
    """Ticks a second with the reader and without it, in turns, and the reader's share of a core."""
    loop, failures = asyncio.get_running_loop(), list[Exception]()

    def post(body: Body) -> None:
        loop.call_soon_threadsafe(outbox.post, body)

    async def window(reading: bool) -> tuple[float, float]:
        reader = _Reader(game, post, failures.append, lambda: None)
        (tick, began), cpu = _next_tick(game.world), time.process_time()
        if reading:
            reader.start(SAMPLE_SECONDS)
        await asyncio.sleep(_WINDOW_SECONDS - SAMPLE_SECONDS / 2)
        reader.close()
        share, (last, ended) = (time.process_time() - cpu) / _WINDOW_SECONDS, _next_tick(game.world)
        require(not failures and bool(reader.last_valid) == reading, f"no sample ({failures})")
        return (last - tick) / (ended - began), share

    rounds = []
    for pair in range(pairs):  # In either order, since the game's own speed drifts.
        found = {reading: await window(reading) for reading in (pair % 2 == 0, pair % 2 == 1)}
        rounds.append((found[True][0] / found[False][0], found[False][0], found[True][1]))
    ratio, alone, share = map(statistics.median, zip(*rounds, strict=True))
    return ratio * alone, alone, share


async def _reading(rig: Rig, home: Home) -> list[Row]:
    rows, save = [], await _last_save(home)
    async with home.connect() as log:
        with (
            _launch(rig, 0, save) as launch,
            contextlib.closing(GAME.open(launch)) as game,
            contextlib.closing(Outbox(log, "reading", home.folder / "outbox.db")) as outbox,
        ):
            await outbox.claim()
            game.set_paused(False)
            note = "{vehicles} buses and {stations} stations".format_map(game.read().stats)
            ours, alone, share = await first(_windows(game, outbox, rig.repeats * 3), outbox.deliver())
            rows.append(
                Row("Reading OpenTTD: its ticks", "a second", ours, "unread", alone, 0.99, at_least=True)
            )
            rows.append(Row("Reading OpenTTD: our CPU", "%", share * 100, "a core", 100, 0.03, note=note))
            game.set_paused(True)
            game.set_fast(True)
            clock.allow(launch.folder / "game" / "clock" / "limit.nut", 2**30)
            ours, alone, _ = await first(_windows(game, outbox, rig.repeats * _PAIRS), outbox.deliver())
            rows.append(
                Row(
                    "Reading OpenTTD at full speed: its ticks",
                    "a second",
                    ours,
                    "unread",
                    alone,
                    0.99,
                    at_least=True,
                )
            )
    return rows


def measure(rig: Rig) -> list[Row]:
    with rig.home() as home:
        rows = asyncio.run(_reading(rig, home))
    ours, theirs = rig.medians(lambda: _idle(rig), lambda: _fast_forward(rig))
    return [*rows, Row("Idling ten years of OpenTTD", "s", ours, "its own fast-forward", theirs, 2, 5)]
