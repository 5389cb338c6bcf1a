"""A mistake in a console game's file names the file, the key and the fix."""

import re

import msgspec
import pytest

from longplay.ops.config import plugins
from longplay.producers.backends.consolefile import definition
from longplay.schemas.errors import UsageError
from support.cli import ROOT
from support.console_files import write_file

START = 'start = [{ frames = "120 + seed" }]'
# What is replaced and by what, then words for the key and words for the fix.
MISTAKES = [
    ('console = "gb"', 'console = "n64"', "`console`", "Choose from: gb, gbc"),
    ('console = "gb"', "", "`console`", "Add it"),
    ('hashes = ["', 'hashes = ["ab", "', "`hashes`", "a whole SHA-256"),
    ("#TOP", "buttons = ['x']", "`buttons`", "Choose from"),
    ("#TOP", "forbidden = ['a+z']", "`forbidden`", "no button 'z'"),
    ("#TOP", "valid = 'lives'", "`valid`", "Choose from"),
    ("#TOP", "checks.one = [{ press = 'a' }]", "`checks.one`", "an `expect`"),
    ("#END", "stats = []", "`stats` is under [scenarios]", "Move it above"),
    ("#END", "arguments = ['-x']", "`scenarios.nine`", "only desktop games"),
    ("#END", "save_state = 'x.state'", "`seed`", "a step such as"),
    (START, "start = [{ frames = 5 }]", "`seed`", "a step such as"),
    (START, "start = [{ when = 'seed' }]", "`start[0]`", "Give `press`"),
    (START, "start = [{ frames = 0 }]", "`start[0].frames`", "from 1 to"),
    (START, "start = [{ press = 'up+down' }]", "`start[0].press`", "together"),
    (START, "start = [{ until = 'lives' }]", "`start[0].until`", "Choose from"),
    ("seed = 1", "", "`start[0].frames`", "Unknown name 'seed'"),
]
FIELDS = [
    ("offset = 0xC000", "Give `address`"),
    ("address = 0xE000", "0xC000 to 0xDFFF (work RAM)"),
    ("address = 0xDFFF, type = 'u16'", "Correct its `address`"),
    ("address = 0xDFF0, count = 17", "Correct its `address`"),
    ("address = 0xFF90, type = 'string'", "needs the `size`"),
    ("address = 0xC000, bank = 2", "no bank 2"),
    ("symbol = 'lives'", "only desktop games"),
    ("address = 0xC000, record.hp = { address = 1 }", "with an `offset`"),
    ("address = 0xC000, record.hp = { offset = 1, stride = 2 }", "Add a `count`"),
    ("address = 0xC000, record.hp = { offset = 1, when = 'presses' }", "to the whole field"),
    ("address = 0xC000, order = 'big', record.hp = { offset = 1 }", "to its members"),
    ("address = 0xC000, stride = 2", "Use `size`"),
    ("address = 0xC000, type = 'bcd', width = 3", "needs an `order`"),
    ("address = 0xC000, width = 3", "use one of: signed"),
    ("address = 0xC000, type = 'unsigned'", "needs its `width`"),
    ("address = 0xC000, type = 'unsigned', width = 9", "at most 8"),
    ("address = 0xC000, bits = 8", "from 0 to 7"),
    ("address = 0xC000, bits = -1", "from 0 to 7"),
    ("address = 0xC000, bits = [3, 1]", "[lowest, highest]"),
    ("address = 0xC000, type = 'bcd', bits = 1", "such as u8"),
    ("address = 0xC000, terminator = 0", 'Add type = "string"'),
    ("address = 0xC000, type = 'string', table = ['a']", "needs the `size`"),
    ("address = 0xC000, type = 'string', size = 2, table = 'font'", "Unknown constant 'font'"),
    ("address = 0xC000, type = 'string', size = 2, table = { 0-2 = 'ab' }", "needs 3 items"),
    ("address = 0xC000, names = { one = 'a' }", "such as 7, 0x50"),
    ("address = 0xC000, names = { 0-3 = 'a', 0x2 = 'b' }", "a second text"),
    ("address = 0xC000, when = 'it'", "Change one"),
]


@pytest.mark.parametrize(
    ("old", "new", "key", "fix"),
    [*MISTAKES, *(("#FIELDS", f"it = {{ {keys} }}", "`fields", fix) for keys, fix in FIELDS)],
)
def test_a_mistake_names_its_key_and_its_fix(tmp_path, old, new, key, fix):
    path = write_file(tmp_path, (old, new))

    with pytest.raises(UsageError) as refusal:
        plugins.find_game(str(path))

    assert str(path) in str(refusal.value)
    assert key in str(refusal.value)
    assert fix in str(refusal.value)


def test_the_reference_has_every_key():
    pages = "".join(
        (ROOT / f"docs/reference/{kind}-file.md").read_text("utf-8") for kind in ("console", "game")
    )
    documented = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", pages))))
    shapes = [one for one in vars(definition).values() if isinstance(one, msgspec.StructMeta)]

    keys = {key for shape in shapes for key in shape.__struct_encode_fields__}

    assert "save_state" in keys
    assert keys - documented == set()
