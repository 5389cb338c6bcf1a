"""What is asked after every frame is worked out only when its bytes change, and is never out of date."""

from longplay.ops.config import plugins
from longplay.producers.backends.consolefile.memory import Cached, ConsoleMemory
from longplay.producers.backends.emulator.consoles import CONSOLES
from longplay.schemas.errors import UsageError
from support.console_files import write_file


class Ram(bytearray):
    def read(self, address, length, bank=None):
        if problem := CONSOLES["gb"].unreadable(address, length, bank):
            raise UsageError(problem)
        return bytes(self[address : address + length])


def readout(folder, *changes):
    game, ram = plugins.find_game(str(write_file(folder, *changes))), Ram(0x10000)
    return game.fields_of(ram, game.scenarios[0]), ram


def test_a_result_is_kept_until_a_byte_that_it_used_changes():
    ram, calls = Ram(0x10000), []
    memory = ConsoleMemory(ram, CONSOLES["gb"])
    cached = Cached(memory, lambda: calls.append(1) or memory.read(0xBFFF, 1) + memory.read(0xC000, 2))
    cached()

    ram[0xC002] = 1
    assert (cached(), len(calls)) == (b"\0\0\0", 1)
    ram[0xC001] = 1
    assert (cached(), len(calls)) == (b"\0\0\1", 2)


def test_a_stat_follows_its_pointer_and_is_unknown_where_that_leads_nowhere(tmp_path):
    fields, ram = readout(
        tmp_path, ('"frames"]', '"it"]'), ("#FIELDS", "it = { address = 0xC100, chain = [1] }")
    )
    seen = []

    for address, data in ((0, ""), (0xC100, "00c2"), (0xC201, "07"), (0xC101, "f0")):
        ram[address : address + len(data) // 2] = bytes.fromhex(data)
        seen.append(fields.stats().get("it"))

    assert seen == [None, 0, 7, None]


def test_while_the_memory_is_not_valid_nothing_is_known_and_the_game_goes_on(tmp_path):
    fields, ram = readout(tmp_path, ("#TOP", "valid = 'frames > 0'"))
    ram[0xC002] = 200

    assert (fields.stats(), fields.is_over(), "200" in fields.text()) == ({}, False, False)
    ram[0xC004] = 1
    assert (fields.stats(), fields.is_over()) == ({"presses": 200, "frames": 1}, True)


def told(folder, typewriter, *texts):
    line = "line = { address = 0xC100, type = 'string', size = 8 }"
    fields, ram = readout(
        folder, ("#TOP", f"messages = ['line']\ntypewriter = {typewriter}"), ("#FIELDS", line)
    )
    messages = []
    for text in texts:
        ram[0xC100:0xC108] = text.encode().ljust(8, b"\0")
        messages += fields.arrived()
    return messages, fields.arrived(unfinished_too=True), fields.arrived(unfinished_too=True)


def test_a_message_that_is_typed_out_is_told_once_and_whole(tmp_path):
    assert told(tmp_path, "true", "H", "Hi", "Hi", "", "H", "Hi", "B", "By") == (["Hi", "Hi"], ["By"], [])


def test_without_a_typewriter_each_text_is_a_message(tmp_path):
    assert told(tmp_path, "false", "Day 1", "Day 1", "Day 10") == (["Day 1", "Day 10"], [], [])
