"""Every capability that draws in terminfo's entry `linux`, against tmux as a second emulator."""

import itertools
import random
import re
import subprocess
from functools import cache

import pyte
import pytest

from longplay.producers.backends.terminal.console import LinuxConsole
from longplay.producers.backends.terminal.keys import KEYS
from support.cli import wait_for
from support.terminal_games import write_profile

COLUMNS, ROWS = 20, 6
# Each capability, with arguments to try.
DRAWING = [
    *(
        "bel",
        "blink",
        "bold",
        "civis",
        "clear",
        "cnorm",
        "cr",
        "cub1",
        "cud1",
        "cuf1",
        "cuu1",
        "cvvis",
        "dch1",
    ),
    *(
        "dl1",
        "ed",
        "el",
        "el1",
        "enacs",
        "flash",
        "home",
        "ht",
        "hts",
        "ich1",
        "il1",
        "ind",
        "nel",
        "op",
        "rc",
    ),
    *("rev", "ri", "rmacs", "rmam", "rmir", "rmso", "rmul", "sc", "sgr0", "smacs", "smam", "smir", "smso"),
    *("smul", "tbc", "E3", "csr 1 4", "csr 0 5", "csr 2 3", "cub 3", "cub 30", "cud 2", "cud 9", "cuf 4"),
    *(
        "cuf 30",
        "cup 0 0",
        "cup 5 19",
        "cup 3 7",
        "cuu 2",
        "cuu 9",
        "dch 3",
        "dch 30",
        "dl 2",
        "dl 9",
        "ech 3",
    ),
    *("ech 30", "hpa 12", "ich 3", "il 2", "setab 4", "setaf 1", "vpa 0", "vpa 4"),
    *("sgr 1 1 0 0 0 1 0 0 1", "sgr 0 0 1 1 0 0 0 0 0"),
]
# tmux lacks these, or pyte cannot read them from it. The unit tests of the screen have them.
WITHOUT_TMUX = {"acsc", "dim", "initc", "oc", "rs1", "smpch", "rmpch", "u6", "u7", "u8", "u9"}
FULL = b"".join(b"\x1b[%dH%s" % (row + 1, bytes(range(97 + row, 114 + row))) for row in range(ROWS))


@cache
def capability(words):
    return subprocess.run(["tput", "-x", "-Tlinux", *words.split()], capture_output=True, check=True).stdout


@pytest.fixture(scope="module")
def tmux(tmp_path_factory):
    """What tmux makes of each of some outputs: its cells, and its cursor."""
    folder, numbers = tmp_path_factory.mktemp("tmux"), itertools.count()

    def run(*words):
        command = ["tmux", "-u", "-S", "socket", "-f", "/dev/null", *words]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout

    def draw(output):
        name = f"s{next(numbers)}"
        (folder / name).write_bytes(output + b"\x1b]2;drawn\x1b\\")
        size = ("-x", str(COLUMNS), "-y", str(ROWS))
        run("new", "-d", "-s", name, *size, f"stty -opost -echo; exec cat {name} -")
        look = ("display", "-pt", name, "#{pane_title} #{cursor_x} #{cursor_y} #{cursor_flag}")
        capture = (*look, ";", "capture-pane", "-pet", name)
        state, _, picture = wait_for(lambda: re.fullmatch("(?s)drawn (.*)", run(*capture)))[1].partition("\n")
        run("kill-session", "-t", name)
        copy = pyte.Screen(COLUMNS, ROWS + 1)
        stream = pyte.Stream(copy)
        stream.use_utf8 = False  # It marks line drawing with SO and SI.
        stream.feed(picture.replace("\n", "\r\n"))
        return cells(copy), tuple(map(int, state.split()))

    run("new", "-d", "-s", "keeper", "cat")
    yield draw
    run("kill-server")


def cells(screen):
    """The style of a blank is left out, since tmux does not tell it at the end of a row."""
    rows = ([screen.buffer[y][x] for x in range(COLUMNS)] for y in range(ROWS))
    return [[" " if cell.data == " " else cell[:9] for cell in row] for row in rows]


def ours(output):
    console = LinuxConsole(COLUMNS, ROWS, "utf-8")
    for character in console.decode(output):
        console.put(character)
    return cells(console), (console.cursor.x, console.cursor.y, int(not console.cursor.hidden))


def test_no_capability_of_the_entry_is_left_out():
    entry = subprocess.run(["infocmp", "-1x", "linux"], capture_output=True, text=True, check=True).stdout
    written = set(re.findall(r"^\t(?!k)(\w+)=", entry, re.MULTILINE))

    assert written == {words.split()[0] for words in DRAWING} | WITHOUT_TMUX


def test_each_capability_draws_as_in_tmux(tmux):
    for words in DRAWING:
        before = FULL + b"\x1b)0\x1b[2;4H\x1b7\x1b[3;6H"
        long = (
            b"" if words == "smir" else b"0123456789 and so on"
        )  # tmux overwrites where an insertion wraps.
        output = before + capability(words) + b"lqk\tx" + capability(words) + long
        assert ours(output) == tmux(output), words


@pytest.mark.parametrize("count", [20, pytest.param(1000, marks=pytest.mark.heavy)])
def test_capabilities_in_any_order_draw_as_in_tmux(tmux, count):
    for seed in range(count):
        chance = random.Random(seed)
        steps = chance.choices(DRAWING, k=12)
        output = FULL + b"\x1b)0\x1b[H\x1b7"
        for words in steps:
            # Terminals differ at the last column, and in the rows outside a scrolling region.
            place = b"\x1b[%d;%dH" % (chance.randint(3, 4), chance.randint(1, 12))
            output += place + capability(words) + chance.choice([b"", b"q", b"xk"]) + capability("rmir")
        assert ours(output) == tmux(output), (seed, steps)


def test_each_named_key_sends_what_the_entry_says():
    names = {
        "up": "kcuu1",
        "down": "kcud1",
        "left": "kcub1",
        "right": "kcuf1",
        "home": "khome",
        "end": "kend",
    }
    names |= {"insert": "kich1", "delete": "kdch1", "pageup": "kpp", "pagedown": "knp", "backspace": "kbs"}
    names |= {f"f{number}": f"kf{number}" for number in range(1, 13)}

    assert {name: KEYS[name].encode() for name in names} == {n: capability(c) for n, c in names.items()}


def test_dots_and_boxes_is_drawn_with_lines(start, tmp_path):
    path = write_profile(
        tmp_path, ["dab", "-p", "hh", "2", "2"], "terminal = { show = 'screen', enter = false }"
    )
    text = start(path).interact(" ").text

    assert {"┌", "┼", "┘"} <= set(text) and {"─", "│"} & set(text)
    assert not re.search(r"\b[lqkxmjtuvwn]+\b", text.rpartition("Cursor")[0]), text
