"""Values from pixels and texts, and the mistakes in the fields that read them."""

import pytest
from PIL import Image

from longplay.producers.backends.desktop.screen.ocr import Line
from longplay.producers.backends.tomlgame import sources
from longplay.producers.backends.tomlgame.definition import Field
from longplay.producers.game import UnreadableError
from longplay.schemas.errors import UsageError
from stand_ins import counter

PALETTE = {"red": ["#ff0000", "#800000"], "blue": ["#0000ff"]}


def known(read, *arguments):
    try:
        return read(*arguments)
    except UnreadableError:
        return None


def strip(*colours):
    image = Image.new("RGB", (len(colours), 1))
    for x, colour in enumerate(colours):
        image.paste(colour, (x, 0, x + 1, 1))
    return image


@pytest.mark.parametrize(
    ("keys", "colours", "value"),
    [
        ({}, ["#f01010"], "red"),
        ({}, ["#ff1100"], None),
        ({"tolerance": 0}, ["#fe0000"], None),
        ({}, ["#ff0000", "#800000"], "red"),
        ({}, ["red"] * 9 + ["blue"], "red"),
        ({}, ["red"] * 8 + ["blue"] * 2, None),
        ({"confidence": 0.8}, ["red"] * 8 + ["blue"] * 2, "red"),
        ({"share": "red"}, ["red", "blue", "blue", "blue"], 0.25),
        ({"share": "red"}, ["blue"], 0),
        ({"share": "red"}, ["white", "blue", "blue", "blue"], None),
    ],
)
def test_colours(keys, colours, value):
    assert known(sources.from_colours, Field(**keys), PALETTE, strip(*colours)) == value


def test_a_region_without_named_colours_gives_its_own():
    assert sources.from_colours(Field(), {}, strip("#123456")) == "#123456"
    assert known(sources.from_colours, Field(), {}, strip("red", "blue")) is None


def test_one_doubtful_cell_is_named_and_makes_its_grid_unknown():
    def grid(*colours):
        return sources.from_cells(
            Field(), strip(*colours), 2, 1, lambda cell: sources.from_colours(Field(), PALETTE, cell)
        )

    assert grid("white", *["red"] * 3, "white", "white", *["blue"] * 3, "white") == [["red", "blue"]]
    with pytest.raises(UnreadableError, match=r"row 1, column 2: .* #ffffff"):
        grid("red", "white")


@pytest.mark.parametrize(
    ("keys", "text", "value"),
    [
        ({}, " -12\n", -12),
        ({}, "", None),
        ({}, "1,234", None),
        ({}, "1.5", None),
        ({}, "1_000", None),
        ({"thousands": ","}, "1,234", 1234),
        ({"thousands": ","}, "12,34", None),
        ({"thousands": "."}, "1.234.567", 1234567),
        ({"type": "f64"}, "1.5", 1.5),
        ({"type": "f64"}, "nan", None),
        ({"type": "string"}, "", ""),
        ({"pattern": r"^a=(\d+)$"}, "a=1\na=2\nb=3\n", 2),
        ({"pattern": r"a=(\d+)|b"}, "a=1\nb\n", None),
        ({"json": "a.1.b"}, '{"a": [0, {"b": [1]}]}', [1]),
        ({"json": "a.2"}, '{"a": [0, 1]}', None),
        ({"json": "a"}, '{"a": 12', None),
        ({"json": "a"}, '{"a": [1, NaN]}', [1, None]),
        ({"json": ""}, "7", 7),
    ],
)
def test_texts(keys, text, value):
    assert known(sources.from_text, Field(**keys), text) == value


@pytest.mark.parametrize(
    ("texts", "confidence", "value"),
    [
        (["$ 80"] * 5, 0.9, 80),
        (["$ 80"] * 3 + ["$ BO", "# 80"], 0.9, 80),
        (["$ 80"] * 4 + ["$ 30"], 0.99, None),
        (["$ 80"] * 2 + ["$ BO"] * 3, 0.9, None),
        (["$ 8O"] * 5, 0.9, None),
        (["$ 80"] * 5, 0.4, None),
        ([""] * 5, 1, None),
    ],
)
def test_a_line_on_the_screen_counts_only_if_its_readings_agree(texts, confidence, value):
    lines = [Line(text, confidence) for text in texts]

    assert known(sources.from_lines, Field(pattern=r"\$ (\d+)"), lines) == value


BOX = "region = [1, 1, 9, 9]"
TWO = "colours = { a = '#000000', b = '#ffffff' }"
FIELD_MISTAKES = [
    ("ocr = true", "Add `region`"),
    ("title = false", "Add `region`"),
    (f"{BOX}, title = true", "Keep one"),
    (f"{BOX}, offset = 4", "`offset`, which does not go with"),
    (f"{BOX}, value = 4", "`value`, which does not go with"),
    (f"{BOX}, pattern = 'a'", "Add `ocr = true`"),
    ("region = [1, 2, 3]", "Write [left, top, right, bottom]"),
    ("region = [1, 2], ocr = true", "Write [left, top, right, bottom]"),
    ("region = [9, 9, 1, 1]", "empty area"),
    ("region = [-1, 0]", "from 0"),
    ("region = [nan, 0]", "from 0"),
    ("region = [0, 0, 300, 200]", "299 and 199 at most"),
    ("region = ['pints', 0]", "Did you mean 'points'"),
    ("title = true, when = 'pints'", "Did you mean 'points'"),
    ("region = ['x', 0]", "x needs x"),
    (f"{BOX}, cells = [0, 2]", "[columns, rows]"),
    (f"{BOX}, margin = 0.1", "only `cells`"),
    (f"{BOX}, colours.a = 'red'", '"#rrggbb"'),
    (f"{BOX}, colours.a = [255, 0, 0]", '"#rrggbb"'),
    (f"{BOX}, colours = 'mine'", "[constants]"),
    (f"{BOX}, colors.a = '#ff0000'", "Did you mean 'colours'"),
    (f"{BOX}, colours = {{ a = '#000000', b = '#000014' }}", "`tolerance` of at most 9"),
    (f"{BOX}, {TWO}, confidence = 0.5", "more than 0.5"),
    (f"{BOX}, {TWO}, share = 'c'", "Choose from: a, b"),
    (f"{BOX}, colours.a = '#000000', share = 'a'", "List the background"),
    ("title = true, type = 'u8'", '"f64" or "string"'),
    ("title = true, pattern = '('", "no regular expression"),
    ("title = true, pattern = '(a)(b)'", "(?:...)"),
    ("title = true, type = 'f64', thousands = '.'", "decimal point"),
    ("file = '{points}.txt'", "Unknown name 'points'"),
    ("file = 'a', json = 'b', pattern = 'c'", "does not go with `json`"),
    ("file = 'a', encoding = 'ansi9'", "cp1252"),
    ("python = 'counting.lit'", "FILE.py:NAME"),
    ("python = 'nowhere.py:lit'", "There is no file"),
    ("python = 'counting.py:lot'", "Did you mean 'lit'"),
]


@pytest.mark.parametrize(("keys", "fix"), FIELD_MISTAKES)
def test_a_mistake_in_a_field_names_it_and_its_fix(tmp_path, keys, fix):
    with pytest.raises(UsageError, match="`fields") as error:
        counter.write(tmp_path, ("#FIELDS", f"x = {{ {keys} }}")).describe()

    assert fix in str(error.value)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("seed = 1", "constants.seeds = 1", "Unknown name 'seed'"),
        ("[screen]", "[clock]\n[pause]\nsuspend = true\n[screen]", "`repeats` is for a game that waits"),
        ('"lit"]', '"lamps"]', "`stats` holds 'lamps'"),
        ("settle = 0.1", "settle = 30", "`screen.settle`"),
        ("settle = 0.1", "park = [300, 0]", "`screen.park`"),
        ("seconds = 0", "areas = [[0, 0, 'wide', 9]]", "`input.areas`"),
    ],
)
def test_a_mistake_elsewhere_names_its_key(tmp_path, old, new, words):
    with pytest.raises(UsageError, match=words):
        counter.write(tmp_path, (old, new)).describe()


def test_a_machine_without_tesseract_is_told_before_play(tmp_path, monkeypatch):
    game = counter.write(tmp_path, ("#FIELDS", f"x = {{ {BOX}, ocr = true }}"))
    monkeypatch.setenv("PATH", str(tmp_path))

    with pytest.raises(UsageError, match="apt-get install tesseract-ocr"):
        game.describe()
