"""Fields are read from this process's own memory, so that a test knows what is there."""

import ctypes
import mmap
import os
import struct
import sys
import tomllib
from contextlib import closing

import msgspec
import pytest

from longplay.producers.backends.desktop.binary import Executable
from longplay.producers.backends.desktop.memory import ProcessMemory
from longplay.producers.backends.fields.reader import Values
from longplay.producers.backends.tomlgame.definition import Field
from longplay.producers.backends.tomlgame.fields import DesktopFieldReader
from longplay.schemas.errors import UsageError
from longplay.schemas.expressions import UnknownError


@pytest.fixture
def look():
    """A look at these fields. `root` points to `data`, which is also returned."""
    with closing(ProcessMemory(os.getpid(), Executable(sys.executable))) as memory:

        def at(text, data=b""):
            block = ctypes.create_string_buffer(data, 256)
            fields = msgspec.convert(tomllib.loads(text), dict[str, Field])
            return Values(
                DesktopFieldReader(memory, fields), {"root": ctypes.addressof(block), "block": block}
            )

        yield at


@pytest.mark.parametrize(
    ("keys", "data", "value"),
    [
        ("offset = 1", b"\0" + struct.pack("<i", -7), -7),
        ("type = 'u16'", b"\xff\xff\x01", 65535),
        ("type = 'i64'", struct.pack("<q", -(2**40)), -(2**40)),
        ("type = 'f32'", struct.pack("<f", 1.5), 1.5),
        ("type = 'f64'", struct.pack("<d", float("nan")), None),
        ("type = 'bool'", b"\x02", True),
        ("type = 'pointer'", b"", None),
        ("type = 'string'", "château\0rest".encode(), "château"),
        ("type = 'string', size = 3, encoding = 'cp1252'", b"\xe9t\xe9s", "été"),
        ("type = 'string', encoding = 'utf-16-le'", "Āda\0rest".encode("utf-16-le"), "Āda"),
        ("type = 'string', size = 3, count = 2", b"ab\0cde", ["ab", "cde"]),
        ("type = 'u8', count = [2, 3]", bytes(range(6)), [[0, 1, 2], [3, 4, 5]]),
        ("type = 'u8', count = 2, size = 4", bytes(range(8)), [0, 4]),
        ("type = 'u8', count = 3, names = ['off', 'on']", b"\1\0\7", ["on", "off", 7]),
        ("type = 'i8', names = { -1 = 'none' }", b"\xff", "none"),
        ("chain = [4]", b"", None),
    ],
)
def test_a_field_is_read_as_its_type_says(look, keys, data, value):
    assert look(f"it = {{ within = 'root', {keys} }}", data).get("it") == value


def test_a_chain_adds_each_offset_to_the_pointer_before_it(look):
    end = ctypes.create_string_buffer(struct.pack("<ii", 1, 42))
    middle = ctypes.create_string_buffer(struct.pack("<QQ", 0, ctypes.addressof(end)))

    values = look(
        "it = { within = 'root', offset = 8, chain = [8, 4] }\nlost = { within = 'root', chain = [0] }",
        struct.pack("<QQ", 0, ctypes.addressof(middle)),
    )

    assert values["it"] == 42
    with pytest.raises(UnknownError, match=r"`lost` is unknown.* is null"):
        values["lost"]


def test_a_signature_leads_to_its_match_or_to_the_address_in_it(look, tmp_path):
    target = ctypes.create_string_buffer(struct.pack("<ii", 1, 42))
    absolute = b"\x48\xa1" + struct.pack("<Q", ctypes.addressof(target)) + b"\xc3"
    relative = b"\x8b\x05" + struct.pack("<i", -21) + b"\xc3"  # From the instruction's end back to the 7.
    (library := tmp_path / "code.so").write_bytes(struct.pack("<i", 7) + absolute + relative)
    first, second = "48 A1" + " ??" * 8 + " C3", "C3 8B 05 ?? ?? ?? ?? C3"

    with library.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ):
        values = look(f"""
            match = {{ module = "code.so", signature = "{first}", offset = 1, type = "u8" }}
            absolute = {{ module = "code.so", signature = "{first}", operand = 2, offset = 4 }}
            relative = {{ module = "code.so", signature = "{second}", operand = 3, instruction = 7 }}
        """)

        assert [values[name] for name in ("match", "absolute", "relative")] == [0xA1, 42, 7]


UNITS = """
total = { within = "root", type = "i16" }
[units]
within = "root"
offset = 2
count = "total"
size = 10
keep = "health > 0"
record.health = { offset = 0, type = "i16" }
record.name = { offset = 2, chain = [0], type = "string" }
record.hurt = { value = "health < 50" }
"""


def test_records_keep_their_slot_and_a_null_member_is_null(look):
    name = ctypes.create_string_buffer(b"Ada")
    data = struct.pack("<h hQ hQ hQ", 3, 90, ctypes.addressof(name), 0, 0, 20, 0)

    assert look(UNITS, data)["units"] == [
        {"index": 0, "health": 90, "name": "Ada", "hurt": False},
        {"index": 2, "health": 20, "name": None, "hurt": True},
    ]


def test_a_count_that_makes_no_sense_is_unknown(look):
    assert look(UNITS, struct.pack("<h", -5)).get("units") is None


def test_a_look_keeps_its_values_and_knows_when_they_are_old(look):
    values = look("a = { within = 'root', type = 'u8' }\nb = { value = 'a + 1' }", b"\1")
    assert (values["b"], values.is_outdated()) == (2, False)

    values["block"][0] = 5

    assert (values["b"], values.is_outdated()) == (2, True)


@pytest.mark.parametrize("place", ["symbol = 'no_such_global'", "signature = '12 34 56 78 9A BC DE F0 55'"])
def test_a_place_that_this_build_lacks_names_the_field(look, place):
    with pytest.raises(UsageError, match=r"`fields\.it`: "):
        look(f"it = {{ {place} }}\nmore = {{ value = 'it' }}")["more"]
