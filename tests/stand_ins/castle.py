"""A terminal game with every habit that a real one may have, including an escape to the shell."""

import os
import select
import subprocess
import sys
import termios
import time
import tty
from pathlib import Path

gold = 1000
turns = 0


def ask(prompt):
    print(prompt, end="", flush=True)
    if "polls" in sys.argv:
        while not select.select([0], [], [], 0.01)[0]:
            pass
    if "selects" in sys.argv:
        select.select([0], [], [])
    return input()


def any_key():
    modes = termios.tcgetattr(0)
    tty.setcbreak(0)
    print("Press any key to continue", end="", flush=True)
    keys = os.read(0, 100)
    termios.tcsetattr(0, termios.TCSANOW, modes)
    print(f"\nYou pressed {keys!r}.")


def tax():
    global gold
    gold += 234
    print(f"Gold: {gold:,}")


def dawdle():
    print("Orders>", end="", flush=True)
    time.sleep(1.2)
    print(" no, wait.")


def escape(command):
    for name, attempt in {
        "system": lambda: os.system(command),
        "subprocess": lambda: subprocess.call(["/bin/sh", "-c", command]),
        "exec": lambda: os.execv("/bin/sh", ["sh", "-c", command]),
        "fexecve": lambda: os.execve(os.open("/bin/sh", os.O_RDONLY), ["sh", "-c", command], {}),
    }.items():
        try:
            if attempt() == 0:
                print(f"{name} worked")
                return
        except PermissionError:
            pass
        print(f"{name} failed")


def flood():
    while True:
        print("\0" * 10000)


def where():
    modes = termios.tcgetattr(0)
    tty.setcbreak(0)
    print("\x1b[6n", end="", flush=True)
    answer = os.read(0, 100)
    termios.tcsetattr(0, termios.TCSANOW, modes)
    print(answer)


def keys():
    """Shows each key that comes, until a full stop."""
    modes = termios.tcgetattr(0)
    tty.setcbreak(0)
    loud = termios.tcgetattr(0)
    loud[tty.LFLAG] |= termios.ISIG
    loud[tty.IFLAG] = (loud[tty.IFLAG] | termios.IXON) & ~termios.ICRNL
    loud[tty.LFLAG] &= ~termios.IEXTEN
    termios.tcsetattr(0, termios.TCSANOW, loud)
    print("Key>", end="", flush=True)
    while (key := os.read(0, 100)) != b".":
        print(f" {key.hex()}\nKey>", end="", flush=True)
    termios.tcsetattr(0, termios.TCSANOW, modes)


def attempt(*words):
    """Runs a line of Python, as a game might that hands a player's path to the system."""
    try:
        exec(" ".join(words))
        print("Done.")
    except OSError as error:
        print(type(error).__name__)


def count():
    global turns
    turns += 1
    print(f"Gold: {gold} after {turns} turns")


def abdicate():
    print(f"GAME OVER\nGold: {gold:,}", flush=True)
    os._exit(0)


ORDERS = {
    "": lambda: None,
    "tax": tax,
    "gold": lambda: print(f"Gold: {gold:,}"),
    "say": lambda *words: None,
    "list": lambda: print("\n".join(f"line {number}" for number in range(100))),
    "banner": lambda: print("\x1b[1;31mred\x1b[0m plain"),
    "pause": any_key,
    "dawdle": dawdle,
    "riddle": lambda: print(ask("Well? ")),
    "run": lambda *words: escape(" ".join(words)),
    "home": lambda: print(
        os.environ["SHELL"], sorted(os.environ), [path.name for path in Path().iterdir()], sep="\n"
    ),
    "signals": lambda: print(bool(termios.tcgetattr(0)[3] & termios.ISIG)),
    "where": where,
    "flood": flood,
    "hang": lambda: time.sleep(600),
    "crash": lambda: sys.exit("The keep fell down."),
    "abdicate": abdicate,
    "leave": sys.exit,
    "keys": keys,
    "try": attempt,
    "count": count,
    "box": lambda: print("\x1b(0lqqk\x1b(B"),
}

if __name__ == "__main__":
    print(f"Welcome, {ask('Name> ')}.")
    while True:
        order, *words = ask("Orders> ").split() or [""]
        ORDERS.get(order, lambda *words: print("I beg your pardon?"))(*words)
