"""Parts of a user's real desktop: a window manager, Xwayland, and a container such as Steam's."""

import re
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from Xlib import X

from longplay.broker.system import children
from longplay.producers.backends.desktop.display import Display
from support.cli import wait_for

COOKIE_INSIDE = "/run/pressure-vessel/Xauthority"


@contextmanager
def _running(command, variables, **pipes):
    process = children.start(command, env=children.bare_environment(variables), **pipes)
    try:
        yield process
    finally:
        children.end(process)


@contextmanager
def openbox(display, home):
    """Openbox, managing the display."""
    ready = home / "openbox-is-ready"
    command = ["openbox", "--sm-disable", "--startup", f"touch {ready}"]
    with _running(command, display.environment | {"HOME": str(home)}, stdout=subprocess.DEVNULL):
        wait_for(ready.exists)
        yield


@contextmanager
def xwayland(home, **variables):
    """The display of an Xwayland that a Weston with no screen has started."""
    with tempfile.TemporaryDirectory() as runtime:  # A socket's path must be short.
        log = home / "weston.log"
        command = ["weston", "--backend=headless-backend.so", "--use-pixman", "--xwayland", "--no-config"]
        command += ["--idle-time=0", f"--log={log}"]
        variables |= {"XDG_RUNTIME_DIR": runtime, "HOME": str(home)}
        with _running(command, variables, stderr=subprocess.DEVNULL):
            found = wait_for(lambda: log.exists() and re.search(r"on display (:\d+)", log.read_text()))
            with closing(Display(found[1], (0, 0))) as display, closing(display.connect()) as x:
                root = x.screen().root
                wait_for(lambda: root.get_attributes().all_event_masks & X.SubstructureRedirectMask)
                yield display


def in_container(display, number=None, binds=()):
    """The words that run a command with a /run of its own, in which alone its XAUTHORITY can be found.

    With a `number`, the display has that one inside. `binds` are pairs of a folder and its path inside.
    """
    words = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--tmpfs", "/run"]
    words += ["--ro-bind", display.environment["XAUTHORITY"], COOKIE_INSIDE]
    words += ["--setenv", "XAUTHORITY", COOKIE_INSIDE, "--setenv", "DISPLAY", display.name]
    if number is not None:
        sockets = Path("/tmp/.X11-unix")
        words += ["--tmpfs", sockets, "--bind", sockets / f"X{display.name[1:]}", sockets / f"X{number}"]
        words += ["--setenv", "DISPLAY", f":{number}"]
    for folder, inside in binds:
        words += ["--bind", folder, inside]
    return list(map(str, words))
