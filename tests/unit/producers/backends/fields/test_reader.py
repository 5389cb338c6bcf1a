"""The widths, orders, codes and tables that fields have in desktop and console files alike."""

import tomllib

import msgspec
import pytest

from longplay.producers.backends.fields.definition import MemoryField
from longplay.producers.backends.fields.memory import Memory
from longplay.producers.backends.fields.reader import FieldReader, Values

FONT = {"0x80-0x82": "ABC", "0x54": "POKé", "0xBB-0xBC": ["'d", "'l"], "0-3": " "}


class Bytes(Memory):
    pointer_size = 2

    def __init__(self, data):
        self.data = data

    def read(self, address, size):
        assert address + size <= len(self.data)
        return self.data[address : address + size]


def read(text, data):
    fields = msgspec.convert(tomllib.loads(text), dict[str, MemoryField])
    return Values(FieldReader(Bytes(bytes.fromhex(data)), fields), {"font": FONT}).get("it")


@pytest.mark.parametrize(
    ("keys", "data", "value"),
    [
        ("type = 'u24'", "010203", 0x030201),
        ("type = 'i24', order = 'big'", "fffffe", -2),
        ("type = 'u16', order = 'big', count = 2", "01020304", [0x102, 0x304]),
        ("type = 'f32', order = 'big'", "3fc00000", 1.5),
        ("type = 'unsigned', width = 5, order = 'big'", "8000000001", 2**39 + 1),
        ("type = 'signed', width = 5", "ffffffffff", -1),
        ("type = 'u24', count = 2", "010000020000", [1, 2]),
        ("type = 'bcd', width = 3, order = 'big'", "012345", 12345),
        ("type = 'bcd', width = 3, order = 'little'", "012345", 452301),
        ("type = 'bcd'", "1a", None),
        ("type = 'bcd', count = 2", "a142", [None, 42]),
        ("type = 'digits', width = 3, order = 'big'", "010009", 109),
        ("type = 'digits', width = 2, order = 'big'", "0110", None),
        ("type = 'u8', bits = 0", "fe", 0),
        ("type = 'i8', bits = 7", "80", 1),
        ("type = 'u8', bits = [4, 6]", "df", 5),
        ("type = 'i8', bits = [4, 7]", "e0", -2),
        ("type = 'u16', order = 'big', bits = [4, 11]", "1234", 0x23),
        ("type = 'u8', bits = [0, 5], count = 2", "c123", [1, 35]),
        ("type = 'flags', width = 2", "0580", [0, 2, 15]),
        ("type = 'flags', width = 2, bits = [2, 14]", "0580", [2]),
        ("type = 'flags'", "00", []),
        (
            "type = 'flags', width = 2, names = { 0 = 'key', 1 = 'map', 0xF = 'boat' }",
            "0580",
            ["key", "boat"],
        ),
        ("type = 'flag_count', width = 3, bits = [0, 22]", "ff0180", 9),
        (
            "type = 'u8', count = 3, names = { 1-7 = 'asleep', 8-9 = ['a', 'b'] }",
            "07090a",
            ["asleep", "b", 10],
        ),
        ("type = 'string', size = 6, table = 'font', terminator = 0x50", "8054bc005082", "APOKé'l "),
        ("type = 'string', size = 3, table = 'font'", "008199", " B\N{REPLACEMENT CHARACTER}"),
        ("type = 'string', size = 2, count = 2, table = ['.', '#']", "00010100", [".#", "#."]),
        ("type = 'string', size = 4, terminator = 0xff", "6869ff21", "hi"),
        ("type = 'u8', chain = [1]", "0200002a", 42),
    ],
)
def test_a_field_is_read_as_its_keys_say(keys, data, value):
    assert read(f"it = {{ offset = 0, {keys} }}", data) == value


def test_a_member_with_a_stride_lies_in_a_list_of_its_own():
    party = """
        [it]
        count = 2
        size = 1
        record.level = { offset = 0, type = "u8" }
        record.name = { offset = 2, stride = 3, type = "string", size = 3, table = "font", terminator = 0x50 }
        record.coins = { offset = 8, type = "bcd" }
    """

    assert read(party, "0507 805000 818282 12ff") == [
        {"index": 0, "level": 5, "name": "A", "coins": 12},
        {"index": 1, "level": 7, "name": "BCC", "coins": None},
    ]


def test_a_field_is_unknown_unless_its_condition_holds():
    fields = "fights = { offset = 0, type = 'u8' }\nit = { offset = 1, type = 'u8', when = 'fights' }"

    assert [read(fields, data) for data in ("0107", "0007")] == [7, None]
