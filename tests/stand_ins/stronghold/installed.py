"""The stand-in, set up as an owner has the game: a Proton prefix with saves, a start command, a reader."""

import json
import socket
import sys
import sysconfig
import uuid
from pathlib import Path

import psutil

from longplay.producers.game import Launch
from longplay.producers.games.stronghold.data import shipped
from longplay.producers.games.stronghold.game import GAME
from stand_ins.stronghold import interface, realm
from support import desktops

HERE = Path(__file__).parent
_FOLDER = (
    "pfx/drive_c/users/steamuser/AppData/LocalLow/Firefly Studios/Stronghold Crusader Definitive Edition"
)
_PREFIX_INSIDE = "/run/steam/compatdata"
_WAITS = (
    "move",
    "press",
    "key",
    "tab",
    "market_page",
    "panel",
    "minimap",
    "menu",
    "field",
    "effect",
    "trade",
)


class Installed:
    """With a `haste` above 1, the stand-in's delays and the adapter's waits are both divided by it."""

    def __init__(
        self,
        root,
        display,
        haste=10,
        size=(960, 540),
        speed=40,
        save=(),
        corrections="",
        startup=30,
        contained=False,
        **quirks,
    ):
        self.root, self.folder, self.posted = root, root / _FOLDER, []
        self.saves, self.program = self.folder / "Saves", f"Crusader {uuid.uuid4().hex[:8]}.exe"
        self.saves.mkdir(parents=True)
        self.scenario = self.saves / "Oasis by the Sea benchmark start.sav"
        self.scenario.write_text(json.dumps(realm.new_save(**dict(save))), encoding="utf-8")
        (self.folder / "settings.cfg").write_bytes(interface.SETTINGS.encode())
        waits = "".join(f"{name} = {getattr(shipped().seconds, name) / haste}\n" for name in _WAITS)
        hurried = f"{waits}speed_check = 0.75\npause = 0.5\nsave = 3\n" if haste > 1 else ""
        (root / "corrections.toml").write_text(
            f'program = "{self.program}"\n[seconds]\nstartup = {startup}\n{hurried}{corrections}',
            encoding="utf-8",
        )
        variables = display.environment | {
            "STEAM_COMPAT_DATA_PATH": root,
            "PYTHONHOME": sys.base_prefix,
            "PYTHONPATH": f"{HERE.parents[1]}:{sysconfig.get_path('purelib')}",
        }
        container = []
        if contained:  # As in Steam's, where the cookie and the prefix have paths that mean nothing outside.
            container = desktops.in_container(display, binds=[(root, _PREFIX_INSIDE)])
            variables |= {"XAUTHORITY": desktops.COOKIE_INSIDE, "STEAM_COMPAT_DATA_PATH": _PREFIX_INSIDE}
        options = json.dumps({"width": size[0], "height": size[1], "haste": haste, "speed": speed} | quirks)
        self.options = {
            "reader": [sys.executable, "-ISB", str(HERE / "reader.py"), str(self.folder), str(haste)],
            # As under Proton, only the first word of its command line names the game.
            "start": [
                *container,
                *("env", *(f"{name}={value}" for name, value in variables.items())),
                *("bash", "-c", 'exec -a "$0" "$@"', f"Z:\\Games\\{self.program}", sys.executable),
                *("-S", "-m", "stand_ins.stronghold.program", str(self.folder), options),
            ],
            "corrections": str(root / "corrections.toml"),
        }
        self.game = GAME.configured(self.options)

    def processes(self):
        """Those of this stand-in that are running."""
        everything = psutil.process_iter(["cmdline"])
        return [one for one in everything if (one.info["cmdline"] or [""])[0].endswith(self.program)]

    def config(self):
        """A settings file for the command line."""
        lines = (f"{name} = {json.dumps(value)}" for name, value in self.options.items())
        (path := self.root / "stronghold.toml").write_text("\n".join(("[game]", *lines)), encoding="utf-8")
        return path

    def open(self, save=None, **more):
        scenario = self.game.describe().scenarios[0]
        self.session = self.game.open(
            Launch(scenario, None, self.root, save=save, post=self.posted.append, **more)
        )
        return self.session

    def call(self, name, /, **arguments):
        """As the host makes a call. The game is left running after one that acts."""
        (tool,) = (tool for tool in self.game.tools if tool.name == name)
        if tool.effect == "acts":
            self.session.set_paused(False)
        result = self.session.call_tool(tool, arguments)
        assert result.status == "ok" or result.remedy
        return result

    def ok(self, name, /, **arguments):
        result = self.call(name, **arguments)
        assert result.status == "ok", result
        return json.JSONDecoder().raw_decode(result.text)[0] if result.text.startswith("{") else result.text

    def order(self, code):
        """Runs Python inside the stand-in, and returns what it calls `answer`."""
        port = int((self.folder / "port").read_text(encoding="utf-8"))
        with socket.create_connection(("127.0.0.1", port)) as link, link.makefile("rb") as file:
            link.sendall(json.dumps(["order", code]).encode() + b"\n")
            return json.loads(file.readline())

    def truth(self, expression):
        return self.order(f"answer = {expression}")

    def plots(self, kind):
        """The back corner of each building of that type."""
        return self.truth(f"[[b['x'], b['y']] for b in realm.of({kind})]")

    def clicks(self):
        return [entry for entry in self.truth("game.journal") if entry[0] == "click"]
