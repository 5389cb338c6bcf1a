"""A mistake in a game's file names the file, the key and the fix."""

import pytest

from longplay.ops.config import plugins
from longplay.producers.backends.desktop.keys import Chord, Typed
from longplay.producers.backends.tomlgame.game import find_executable
from longplay.producers.backends.tomlgame.loading import read_definition
from longplay.producers.game import InputBlockedError
from longplay.schemas.errors import UsageError

FILE = """\
format = 1
name = "shop"
guide = "Buy."
stats = ["gold"]
state = ["items"]
#TOP
[program]
path = "true"
builds = { abc = "Shop 1" }
#PROGRAM
[fields]
gold = { offset = 0x10 }
items = { symbol = "items", count = 4, size = 8, record.price = { offset = 0 } }
#FIELDS
[clock]
[pause]
key = "p"
paused = "gold < 0"
[input]
keys = ["b"]
[tools.buy]
description = "Buy."
arguments.slot = { min = 0, max = 3 }
cost.gold = "items[slot].price"
steps = [{ key = "b" }]
confirm = "gold < before.gold"
#TOOL
[score]
description = "Gold."
weights = { gold = 1 }
[[scenarios]]
name = "one"
goal = "Buy."
game_seconds = 10
#END
"""

# What is replaced and by what, then words for the key and words for the fix.
MISTAKES = [
    ("format = 1", "", "`format`", "starts with `format = 1`"),
    ("format = 1", "format = 2\nnew_key = 1", "format 2", "Upgrade Longplay"),
    ('guide = "Buy."', 'guide = "Buy.', "line 3", "Correct that line"),
    ('guide = "Buy."', "", "`guide`", "Add it"),
    ("stats =", "stat =", "'stat'", "Did you mean 'stats'"),
    ('["gold"]', '["gld"]', "`stats`", "Did you mean 'gold'"),
    ('["gold"]', '["gold", "items"]', "`stats`", "List it under `state`"),
    ("#TOP", "progress = 'items'", "`progress`", "Choose from: gold"),
    ("#TOP", "game_over = 'gold = 0'", "`game_over`", "with =="),
    ("#TOP", "seed = 1", "`seed`", "Put {seed} in"),
    ("#TOP", "start = [{ do = 'menu' }]", "`start[0].do`", "Choose from"),
    ("#TOP", "start = [{ click = [1, 2], key = 'b' }]", "`start[0]`", "a step of its own"),
    ("#TOP", "start = [{ when = 'gold' }]", "`start[0]`", "Give `click`"),
    ("#TOP", "start = [{ click = [1] }]", "`start[0].click`", "length 2"),
    ("#TOP", "start = [{ key = 'alt+f4' }]", "`start[0].key`", "Use the game's keys"),
    ('path = "true"', "", "`program.path`", "Give the game's executable"),
    ("#PROGRAM", "arguments = ['{sede}']", "`program.arguments`", "Choose from"),
    ("#PROGRAM", "stats = ['gold']", "`stats` is under [program]", "Move it above"),
    ("#FIELDS", "game_over = 'gold < 0'", "`game_over` is under [fields]", "Move it above"),
    ("#END", "start = []", "`start` is under [scenarios]", "Move it above"),
    ('builds = { abc = "Shop 1" }', "", "`fields.gold`", "under [program.builds]"),
    ("offset = 0x10", "ofset = 0x10", "`fields.gold`", "Did you mean 'offset'"),
    ("offset = 0x10", "offset = '0x10'", "`fields.gold`", "Expected `int`, got `str` for `offset`"),
    ("offset = 0x10", "offset = 1, type = 'int32'", "`fields.gold`", "Did you mean 'i32'"),
    ("offset = 0x10", "offset = 1, size = 2", "`fields.gold`", "width with `type`"),
    ("offset = 0x10", "type = 'u8'", "`fields.gold`", "Give `offset`"),
    ("offset = 0x10", "symbol = 'a', signature = '00'", "`fields.gold`", "Keep one"),
    ("offset = 0x10", "signature = '488B'", "`fields.gold.signature`", "with spaces between"),
    ("offset = 0x10", "offset = 1, operand = 3", "`fields.gold`", "no `signature`. Add one"),
    ("offset = 0x10", "within = 'items'", "`fields.gold.within`", "pointer field"),
    ("offset = 0x10", "offset = 1, value = 2", "`fields.gold`", "Remove every other key"),
    ("size = 8, ", "", "`fields.items`", "`size` of one item"),
    ("{ offset = 0 }", "{ offset = 0, tpye = 'u8' }", "`fields.items.record.price`", "Did you mean 'type'"),
    ("{ offset = 0 }", "{ symbol = 'a' }", "`fields.items.record.price`", "Place it with `offset`"),
    ("#FIELDS", "a.value = 'b'\nb.value = 'a'", "a needs b needs a", "Change one"),
    ("#FIELDS", "hit-points.value = 1", "`fields.hit-points`", "Rename it"),
    ("#FIELDS", "before.value = 1", "`fields.before`", "Rename it"),
    ("#FIELDS", "a = { offset = 1, type = 'string', encoding = 'ansi9' }", "`fields.a.encoding`", "cp1252"),
    ("[clock]", "", "`pause`", "needs a [clock]"),
    ('paused = "gold < 0"', "", "`pause`", "Add `paused`"),
    ('key = "p"', "", "`pause`", "Give `key`, `click` or"),
    ('keys = ["b"]', 'keys = ["b", "escpe"]', "`input.keys`", "escape"),
    ('key = "p"', 'key = "pp"', "`pause.key`", "Give one character"),
    ('key = "p"', 'key = "p"\nresume = { key = "escpe" }', "`pause.resume.key`", "escape"),
    ('{ key = "b" }', '{ type = "b{slot}!" }', "`tools.buy.steps[0].type` has '!'", "`input.typeable`"),
    ("max = 3", "max = 3, default = 1, optional = true", "`tools.buy.arguments.slot`", "Keep one"),
    ('"gold < before.gold"', "true", "`tools.buy.confirm`", "Use a field"),
    ('keys = ["b"]', "", "`tools.buy.steps[0].key`", "Add it to `input.keys`"),
    ("[tools.buy]", "[tools.notebook]", "`tools.notebook`", "Rename it"),
    ("min = 0, max = 3", "min = 5, max = 3", "`tools.buy.arguments.slot`", "Make its keys agree"),
    ("max = 3", "max = 3, default = 7", "`tools.buy.arguments.slot`", "Make its keys agree"),
    ("].price", "].prize", "`tools.buy.cost`", "Did you mean 'price'"),
    ("before.gold", "before.glod", "`tools.buy.confirm`", "Did you mean 'gold'"),
    ('confirm = "gold < before.gold"', "", "`tools.buy`", "Add a condition"),
    ("#TOOL", "text = 'Left: {coins}'", "`tools.buy.text`", "Choose from"),
    ("#TOOL", "phase = 'shop'", "`tools.buy.phase`", "Choose from"),
    ("#TOOL", "example = { slot = 9 }", "`tools.buy.example`", "Make it fit"),
    ("#TOOL", "first = [{ when = true, tool = 'by' }]", "`tools.buy.first`", "Did you mean 'buy'"),
    ("#TOOL", "view = 'state'", "`tools.buy.view`", 'Use "screen" or "full"'),
    ("#TOOL", "view = 'screen'", "would tell `gold`", "Remove `cost`"),
    ("#TOP", "moves = ['by']", "`moves`", "Did you mean 'buy'"),
    ("#TOP", "guides.full = 'Buy.'", "guides", "screen"),
    ("{ gold = 1 }", "{ golds = 1 }", "`score.weights`", "Did you mean 'gold'"),
    ("#END", "win = { stat = 'gold' }", "`scenarios.one.win`", "Give `at_least`"),
    ("#END", "[[scenarios]]\nname = 'one'\ngoal = 'Again.'", "`scenarios.one`", "Rename one"),
    ("#END", "values.a = 1\n[[scenarios]]\nname = 'two'\ngoal = 'B.'", "`scenarios.two.values`", "Add it"),
    ("#END", "[reflexes.grab]\nwhen = 'gold'", "`reflexes.grab`", "no `phase`. Name"),
    ("#END", "[rules]\nmax_turn = 1", "[rules]", "Did you mean 'max_turns'"),
]


@pytest.mark.parametrize(("old", "new", "key", "fix"), MISTAKES, ids=[f"{m[2]} {m[3]}" for m in MISTAKES])
def test_a_mistake_names_its_key_and_its_fix(tmp_path, old, new, key, fix):
    assert old in FILE
    (path := tmp_path / "shop.toml").write_text(FILE.replace(old, new, 1))

    with pytest.raises(UsageError) as error:
        read_definition(path)

    said = str(error.value).removeprefix(str(path))
    assert said != str(error.value)
    assert key in said
    assert fix in said


def test_the_file_itself_is_right_also_as_notepad_saves_it(tmp_path):
    (path := tmp_path / "SHOP.TOML").write_text(FILE, encoding="utf-8-sig", newline="\r\n")

    (tool,) = plugins.find_game(str(path)).tools

    assert tool.spec().parameters["properties"] == {
        "slot": {"type": "integer", "minimum": 0, "maximum": 3, "description": "0 to 3."}
    }


@pytest.mark.parametrize("name", ["micropolis", "ltris", "winemine"])
def test_the_shipped_files_load(name):
    assert plugins.find_game(name).definition.name == name


def test_the_pause_key_cannot_be_left_to_finish_a_cheat(tmp_path):
    (path := tmp_path / "shop.toml").write_text(
        FILE.replace("[input]", '[input]\nforbidden_words = ["stoP"]')
    )
    words = read_definition(path).key_policy().forbidden_words

    typed = Typed().then(map(Chord, "st"), words)

    with pytest.raises(InputBlockedError, match="cheat"):
        typed.then([Chord("o")], words)


def test_a_program_beside_the_file_is_found_by_its_bare_name(tmp_path):
    (tmp_path / "shop.exe").touch()

    assert find_executable("shop.exe", tmp_path) == tmp_path / "shop.exe"
    assert find_executable("other.exe", tmp_path) is None
