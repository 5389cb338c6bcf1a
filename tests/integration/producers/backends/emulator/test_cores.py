"""The real emulators, with cartridges of our own and no host."""

import contextlib
import importlib.util
import os
import signal
import struct
import sys
import zlib
from pathlib import Path

import numpy as np
import psutil
import pytest

from longplay.producers.backends.emulator.buttons import Press
from longplay.producers.backends.emulator.console_game import Start
from longplay.producers.backends.emulator.cores import libraries
from longplay.producers.game import GameExitedError
from longplay.schemas.errors import UsageError
from support import cartridges
from support.cartridges import CARTRIDGES, TONE, TinyGame

BOOT_FRAMES = {"gb": 70, "gbc": 70}  # PyBoy shows its logo first.
FROM_PIP = {"fceumm": "nes", "snes9x": "snes", "mgba": "gba"}
EVERY_CORE = [
    *((name, None) for name in CARTRIDGES),
    *(pytest.param(name, core, marks=pytest.mark.heavy) for core, name in FROM_PIP.items()),
]


def from_pip(core):
    return Path(importlib.util.find_spec("stable_retro").origin).with_name("cores") / f"{core}_libretro.so"


def run(core, frames, *down):
    for _ in range(frames):
        core.step(dict.fromkeys(down, True))


@pytest.fixture
def switch_on(tmp_path):
    with contextlib.ExitStack() as stack:

        def switch_on(cartridge, core=None):
            game = TinyGame(cartridge, cartridge.write(tmp_path))
            game.core = core and from_pip(core)
            emulator = stack.enter_context(contextlib.closing(game.switch_on()))
            run(emulator, BOOT_FRAMES.get(cartridge.console, 5))
            return emulator

        yield switch_on


@pytest.mark.parametrize(("name", "library"), EVERY_CORE)
def test_each_button_reaches_the_game_and_a_changes_the_picture(switch_on, name, library):
    cartridge = CARTRIDGES[name]
    game, core = TinyGame(cartridge), switch_on(cartridge, library)
    before, frames = core.screen(), game.values(core)["frames"]

    for button in game.console.buttons:
        run(core, 3, button)
        assert game.values(core)["buttons"] == 1 << cartridge.bits.index(button)

    assert game.values(core)["frames"] == frames + 3 * len(game.console.buttons)
    assert game.values(core)["presses"] == 1
    assert len(before) == 3 * core.size[0] * core.size[1] and core.screen() != before


@pytest.mark.parametrize(("name", "library"), EVERY_CORE)
def test_reading_and_saving_change_nothing_and_a_restored_game_goes_on_alike(switch_on, name, library):
    untouched, watched, restored = (switch_on(CARTRIDGES[name], library) for _ in range(3))
    regions = [each for each in TinyGame(CARTRIDGES[name]).console.regions if each.start != 0x6000]

    for turn in range(6):
        for region in regions:
            assert len(watched.read(region.start, region.size)) == region.size
        restored.load(watched.save())
        assert restored.ram() == untouched.ram()
        for core in (untouched, watched, restored):
            run(core, 1, *(["a"] if turn % 2 else []))
        assert untouched.ram() == watched.ram() == restored.ram()
        assert untouched.screen() == watched.screen() == restored.screen()


@pytest.mark.heavy
def test_a_snes_is_restored_alike_on_both_sides_of_its_own_saves(switch_on):
    untouched, restored = switch_on(CARTRIDGES["snes"]), switch_on(CARTRIDGES["snes"])
    run(untouched, 590)
    for _ in range(4):
        restored.load(untouched.save())
        run(untouched, 2, "a"), run(restored, 2, "a")
        assert restored.ram() == untouched.ram()


@pytest.mark.parametrize("name", ["gb", "nes"])
def test_the_sound_is_the_cartridges_tone_and_lasts_as_long_as_its_frames(switch_on, name):
    core, samples = switch_on(CARTRIDGES[name]), b""
    for _ in range(60):
        run(core, 1)
        samples += core.sound().samples
    left = np.frombuffer(samples, "<i2")[::2].astype(float)
    seconds = len(left) / core.sound().rate

    assert seconds == pytest.approx(60 / core.frame_rate, rel=0.0005)
    assert np.abs(np.fft.rfft(left - left.mean())).argmax() / seconds == pytest.approx(TONE, abs=2)


def test_memory_is_read_by_bank_and_by_mirror_and_the_rest_is_refused(switch_on):
    color, snes, nes = (switch_on(CARTRIDGES[name]) for name in ("gbc", "snes", "nes"))

    assert [color.read(0xD000, 1, bank) for bank in (None, 1, 2, 3)] == [b"\x11", b"\x11", b"\x22", b"\x33"]
    assert snes.read(0x14, 2) == snes.read(0x7E0014, 2) != bytes(2)
    for core, *place, why in [
        (color, 0xFF00, 1, "not within"),
        (color, 0xC000, 1, 2, "no bank 2"),
        (color, 0xA000, 1, 9, "no bank 9"),
        (nes, 0x7FF, 2, "not within"),
        (nes, 0x6000, 1, "shows no cartridge RAM"),
    ]:
        with pytest.raises(UsageError, match=why):
            core.read(*place)


def test_a_game_boy_leaves_the_files_beside_its_rom_alone_and_its_clock_stands(switch_on, tmp_path):
    beside = {tmp_path / f"tiny.gb.{ending}": b"\x55" * 8192 for ending in ("ram", "rtc", "state")}
    for path, data in beside.items():
        path.write_bytes(data)
    core = switch_on(cartridges.game_boy(clock=True))
    core.load(core.save())
    run(core, 130)
    seconds, _, starts = core.read(0xC006, 3)
    core.close()

    assert (seconds, starts) == (0, 1)
    assert {path: path.read_bytes() for path in tmp_path.iterdir() if path.name != "tiny.gb"} == beside


def test_a_game_boy_advance_has_a_clock_that_counts_frames_from_noon(switch_on):
    core, restored = (switch_on(cartridges.gba(clock=True)) for _ in range(2))
    run(core, 100)
    restored.load(core.save())
    run(restored, 100)

    assert [each.read(0x02000008, 3).hex() for each in (core, restored)] == ["120001", "120003"]


@pytest.mark.heavy
def test_a_clock_that_a_core_would_take_from_the_wall_is_refused(switch_on):
    with pytest.raises(UsageError, match="wall clock"):
        switch_on(cartridges.gba(clock=True), "mgba")


@pytest.mark.parametrize("library", [None, pytest.param("mgba", marks=pytest.mark.heavy)])
def test_a_checkpoint_holds_the_batterys_ram(switch_on, library):
    core, restored = (switch_on(cartridges.gba(battery=True), library) for _ in range(2))
    run(core, 20)
    restored.load(core.save())
    run(core, 2), run(restored, 2)

    assert restored.read(0x0200000C, 1) == core.read(0x0200000C, 1) > b"\x14"


def test_a_core_that_crashes_takes_no_other_with_it_and_leaves_nothing(switch_on):
    doomed, other = switch_on(CARTRIDGES["nes"]), switch_on(CARTRIDGES["nes"])
    folder = Path(psutil.Process(doomed.pid).cmdline()[-1])
    os.kill(doomed.pid, signal.SIGKILL)

    with pytest.raises(GameExitedError, match="nestopia ended, with status -9"):
        run(doomed, 1)
    run(other, 1)
    assert not folder.exists()


def test_a_european_cartridge_runs_at_its_own_rate(tmp_path):
    rom = bytearray(CARTRIDGES["nes"].rom)
    rom[7], rom[12] = 8, 1
    (path := tmp_path / "pal.nes").write_bytes(rom)

    assert TinyGame(CARTRIDGES["nes"], path).describe().frame_rate == pytest.approx(50, abs=0.1)


def as_retroarch_saves(state):
    blocks = b"RASTATE\1ACHV\3\0\0\0abc\0\0\0\0\0" + struct.pack("<4sI", b"MEM ", len(state)) + state
    chunks = [zlib.compress(blocks[start : start + 1024]) for start in range(0, len(blocks), 1024)]
    header = b"#RZIPv\1#" + struct.pack("<IQ", 1024, len(blocks))
    return header + b"".join(struct.pack("<I", len(chunk)) + chunk for chunk in chunks)


@pytest.mark.parametrize("name", ["gb", "nes"])
def test_a_game_starts_from_the_users_state_whose_hash_is_in_the_build(switch_on, tmp_path, name):
    cartridge, path = CARTRIDGES[name], tmp_path / "mine.state"
    core, plain = switch_on(cartridge), TinyGame(cartridge, cartridge.write(tmp_path))
    game, builds = plain.configured({"state": str(path)}), {plain.describe().build}
    for presses in (1, 2):
        run(core, 2, "a"), run(core, 2)
        path.write_bytes(core.save() if name == "gb" else as_retroarch_saves(core._call(("save",))[0]))
        with contextlib.closing(game.boot(game.scenarios[0], 1)) as machine:
            assert (machine.frame, machine.values()["presses"]) == (0, presses)
        builds.add(game.describe().build)

    assert len(builds) == 3 and "a start from the user's save state" in game.describe().assists
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(UsageError, match=r"mine\.state cannot be loaded"):
        game.describe()


def test_the_seed_picks_the_frames_before_play(tmp_path):
    game = TinyGame(CARTRIDGES["gba"], CARTRIDGES["gba"].write(tmp_path))
    game.start = lambda scenario: Start(seed_frames=range(5, 9))
    frames = []
    for seed in (1, 2, 3, 4, 1):
        with contextlib.closing(game.boot(game.scenarios[0], seed)) as machine:
            frames.append(machine.values()["frames"])

    assert len(set(frames)) == 4 and frames[0] == frames[-1]


def test_a_rom_that_crashes_before_play_is_refused(tmp_path):
    cartridge = cartridges.game_boy(on_b="DB")
    game = TinyGame(cartridge, cartridge.write(tmp_path))
    game.start = lambda scenario: Start(before=[Press(("b",), frames=90)])

    with pytest.raises(UsageError, match="crashed before play"):
        game.boot(game.scenarios[0], 1)


def test_a_missing_or_wrong_emulator_is_refused_before_play(tmp_path, monkeypatch):
    nes, game_boy = (TinyGame(CARTRIDGES[name], CARTRIDGES[name].write(tmp_path)) for name in ("nes", "gb"))
    for core, why in [
        (tmp_path / "absent.so", "There is no libretro core"),
        (nes.rom, "cannot run this NES ROM"),
        (libraries.find(TinyGame(CARTRIDGES["gba"]).console).path, "it refused the ROM"),
    ]:
        with pytest.raises(UsageError, match=why):
            nes.configured({"core": str(core)}).describe()
    monkeypatch.setattr(libraries, "_folders", lambda: [tmp_path])
    monkeypatch.setitem(sys.modules, "pyboy", None)

    with pytest.raises(UsageError, match="consoles extra, Debian's libretro-nestopia"):
        nes.describe()
    with pytest.raises(UsageError, match="gameboy extra"):
        game_boy.describe()


@pytest.mark.heavy
def test_the_extra_brings_a_core_for_each_console(monkeypatch):
    folders = libraries._folders()
    monkeypatch.setattr(libraries, "_folders", lambda: folders[-1:])

    for core, name in FROM_PIP.items():
        assert libraries.find(TinyGame(CARTRIDGES[name]).console).path == from_pip(core)
