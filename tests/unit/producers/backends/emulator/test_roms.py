import hashlib
import io
import zipfile

import pytest

from longplay.ops.config.plugins import configured_game, find_game
from longplay.producers.backends.emulator import roms
from longplay.producers.backends.emulator.consoles import CONSOLES
from longplay.schemas.errors import UsageError
from support.cartridges import CARTRIDGES, TinyGame


def zipped(data):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("game.gb", data)
    return file.getvalue()


@pytest.mark.parametrize("name", CARTRIDGES)
def test_a_rom_is_taken_only_whole_and_for_its_own_console(tmp_path, name):
    rom, path = CARTRIDGES[name].rom, tmp_path / "game"
    others = [each.rom for each in CARTRIDGES.values() if not {each.console, name} <= {name, "gb", "gbc"}]
    others += [CARTRIDGES["gb"].rom] if not name.startswith("gb") or name == "gba" else []
    for data, why in [
        (b"", "is empty"),
        (zipped(rom), "is an archive. Unpack it"),
        *((data, "its header or its size is wrong") for data in (rom[:100], b"text\n" * 8192, *others)),
    ]:
        path.write_bytes(data)
        with pytest.raises(UsageError, match=why):
            roms.read_rom(path, CONSOLES[name], ())
    path.write_bytes(rom)

    assert roms.read_rom(path, CONSOLES[name], ()) == rom


def test_a_rom_must_have_an_accepted_hash(tmp_path):
    cartridge = CARTRIDGES["gb"]
    path, sha256 = cartridge.write(tmp_path), hashlib.sha256(cartridge.rom).hexdigest()

    for accepted in (sha256, hashlib.sha1(cartridge.rom).hexdigest().upper()):
        assert roms.read_rom(path, CONSOLES["gb"], ["0" * 64, accepted])
    with pytest.raises(UsageError, match=f"its SHA-256 is {sha256}.*0000"):
        roms.read_rom(path, CONSOLES["gb"], ["0" * 64])


def test_a_snes_cartridge_with_a_clock_is_refused(tmp_path):
    rom = bytearray(CARTRIDGES["snes"].rom)
    rom[0x7FD6] = 0x55
    (path := tmp_path / "game.smc").write_bytes(bytes(512) + rom)

    with pytest.raises(UsageError, match="real-time clock"):
        roms.read_rom(path, CONSOLES["snes"], ())


@pytest.mark.parametrize(
    ("file", "name"),
    [("a.GB", "gb"), ("a.gb", "gbc"), ("a.gbc", "gb"), ("a b.smc", "snes"), ("é.gba", "gba")],
)
def test_a_roms_ending_and_header_choose_its_console(tmp_path, file, name):
    (path := tmp_path / file).write_bytes(CARTRIDGES[name].rom)

    assert find_game(str(path)).name == f"{name}-rom"


def test_a_wrong_path_or_setting_is_refused(tmp_path):
    rom = CARTRIDGES["gb"].write(tmp_path)
    (tmp_path / "game.zip").write_bytes(zipped(b"x"))
    for reference, options, why in [
        (tmp_path / "game.zip", {}, "Unpack it"),
        (tmp_path / "absent.nes", {}, "There is no ROM"),
        (rom, {"state": 3}, "Give the path of a file"),
        (rom, {"core": "x.so"}, "takes no core"),
        (rom, {"roms": "x"}, "rom"),
    ]:
        with pytest.raises(UsageError, match=why):
            configured_game(str(reference), options)
    with pytest.raises(UsageError, match="--game-option rom=PATH"):
        TinyGame(CARTRIDGES["gb"]).describe()
