"""Builds and symbols, on real programs."""

import hashlib

import pytest
from elftools.elf.elffile import ELFFile

from longplay.broker.system import children
from longplay.producers.backends.desktop.binary import Executable, require_build
from longplay.schemas.errors import UsageError

OPENTTD = Executable(children.find_program("openttd") or "openttd")


def test_the_hash_table_finds_what_the_symbol_table_lists():
    with OPENTTD.path.open("rb") as file:
        table = ELFFile(file).get_section_by_name(".dynsym")
        listed = [table.get_symbol(index) for index in range(1, table.num_symbols(), 199)]
    defined = {symbol.name: symbol["st_value"] for symbol in listed if symbol["st_shndx"] != "SHN_UNDEF"}
    assert len(defined) > 20
    assert {name: OPENTTD.symbol(name) for name in defined} == defined
    for name in ("no_such_global", "malloc"):
        with pytest.raises(UsageError, match=f"no symbol '{name}'"):
            OPENTTD.symbol(name)


def test_an_unknown_build_is_refused_by_name():
    assert require_build(OPENTTD, {OPENTTD.build_id: "this one"}) == "this one"
    with pytest.raises(UsageError, match=rf"build {OPENTTD.build_id}, .* one of: Other 1.0 \(abc\)"):
        require_build(OPENTTD, {"abc": "Other 1.0"})


def test_a_program_with_no_build_id_is_known_by_its_hash(tmp_path):
    original = Executable("/bin/true")
    note = b"\x03\0\0\0GNU\0" + bytes.fromhex(original.build_id)
    data = original.path.read_bytes().replace(note, b"\x7f" + note[1:])
    (tmp_path / "game").write_bytes(data)
    assert Executable(tmp_path / "game").build_id == hashlib.sha256(data).hexdigest()


def test_a_launcher_script_or_a_missing_file_is_a_usage_error(tmp_path):
    with pytest.raises(UsageError, match="Cannot read"):
        require_build(Executable(tmp_path / "game"), {})
    (tmp_path / "game").write_text("#!/bin/sh\n")
    with pytest.raises(UsageError, match="launcher"):
        require_build(Executable(tmp_path / "game"), {})


def test_a_damaged_windows_program_is_a_usage_error(tmp_path):
    (tmp_path / "game.exe").write_bytes(b"MZ" + bytes(200))
    with pytest.raises(UsageError, match="not a Linux or Windows program"):
        require_build(Executable(tmp_path / "game.exe"), {})
