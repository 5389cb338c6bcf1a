"""The stand-in's process: a window on a real X display, and a loopback port for its reader and for tests."""

import json
import random
import select
import socket
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from Xlib import XK, X, display

from stand_ins.stronghold import documented, images, menus, realm
from stand_ins.stronghold.interface import Interface

_COLOURS = {
    "s": 0x9A9A50,
    "O": 0x4F8F3A,
    "S": 0xBBBBBB,
    "I": 0x8A4030,
    "P": 0x202020,
    "W": 0x2A5CAA,
    "M": 0x6B5B45,
}
_MODIFIERS = {X.ControlMask: "ctrl", X.Mod1Mask: "alt"}
_NAMES = {XK.XK_Escape: "Escape", XK.XK_BackSpace: "BackSpace", XK.XK_End: "End"}


class Watcher:
    """One reader's stream."""

    def __init__(self, link, interval):
        self.link, self.interval, self.due = link, interval, 0
        self.sequence, self.generation, self.is_broken, self.shown = 0, 0, True, []
        self.luck = random.Random(8)

    def line(self, program, began):
        game, now = program.game, int(time.time() * 1000)
        self.sequence += 1
        line = {"sequence": self.sequence, "capture_started_unix_ms": began, "captured_unix_ms": now}
        line |= {"session": "5b" * 16, "received_unix_ms": now, "observation": None, "events": []}
        if program.is_multiplayer:
            self.link.sendall(b"!rejected appMode=14 multiplayerGame=1\n")
        if not game.realm or program.is_multiplayer or self.luck.random() < program.failing:
            self.is_broken, self.shown = True, []
            return line | {"status": "unavailable", "generation": self.generation}
        seen = game.observation() | {"managed_heap": program.heap}
        if self.is_broken:
            self.generation += 1
        events = [
            message | {"kind": "visible_message_observed", "id": f"{self.generation}:{self.sequence}:{index}"}
            for index, message in enumerate(seen["visible_messages"])
            if message not in self.shown
        ]
        line |= {"generation": self.generation, "lifecycle_reset": self.is_broken, "events": events}
        self.is_broken, self.shown = False, seen["visible_messages"]
        seen = {name: value for name, value in seen.items() if name not in program.hidden}
        return line | {"status": "ok", "valid_until_unix_ms": now + 1500, "observation": seen}


class Program:
    def __init__(self, folder, width, height, haste, speed, multiplayer=False, quirks=(), boot=0):
        self.game, self.size, self.scale = Interface(folder, haste, speed), (width, height), width / 1920
        self.game.quirks = set(quirks)
        self.is_multiplayer, self.failing, self.hidden, self.watchers = multiplayer, 0.05, (), []
        self.heap = {"used_bytes": 380 << 20, "collections": 120, "watchdog": {"forced": 0, "last": None}}
        self.server = socket.create_server(("127.0.0.1", 0))
        (folder / "port").write_text(str(self.server.getsockname()[1]), encoding="utf-8")
        self.x = display.Display()
        mask = X.KeyPressMask | X.ButtonPressMask | X.ButtonReleaseMask | X.PointerMotionMask | X.ExposureMask
        screen = self.x.screen()
        self.window = screen.root.create_window(0, 0, width, height, 0, X.CopyFromParent, event_mask=mask)
        self.canvas = self.window.create_pixmap(width, height, screen.root_depth)
        self.pen = self.window.create_gc(font=self.x.open_font("fixed"), graphics_exposures=False)
        if boot:
            self.game.boot(time.monotonic(), boot)
            self.window.configure(width=width // 2, height=width // 2)  # Until it has read its settings.
            resize = partial(self.window.configure, width=width, height=height)
            self.game.later(haste * boot / 4, resize)
        self.window.map()
        if (
            not screen.root.get_attributes().all_event_masks & X.SubstructureRedirectMask
        ):  # No window manager.
            self.window.set_input_focus(X.RevertToPointerRoot, X.CurrentTime)
        self.moved_at, self.pressed_at, self.drawn = 0, None, None

    def run(self):
        while True:
            due = min((watcher.due for watcher in self.watchers), default=time.monotonic() + 0.1)
            wait = due - time.monotonic()
            is_called = self.server in select.select([self.server], [], [], max(0, wait))[0]
            began, now = int(time.time() * 1000), time.monotonic()
            self.x.sync()  # All input from before `began` is now in hand.
            for _ in range(self.x.pending_events()):
                self.take(self.x.next_event())
            self.game.pass_time(now)
            if is_called:
                self.answer(self.server.accept()[0])
            self.draw()
            for watcher in (watcher for watcher in list(self.watchers) if watcher.due <= now):
                watcher.due = now + watcher.interval
                try:
                    watcher.link.sendall(json.dumps(watcher.line(self, began)).encode() + b"\n")
                except OSError:
                    self.watchers.remove(watcher)

    def take(self, event):
        game = self.game
        if event.type == X.Expose:
            self.drawn = None
        if not hasattr(event, "event_x"):
            return
        now = time.monotonic()  # The server's clock is this one, in 32 bits of milliseconds.
        at = now - ((int(now * 1000) + 50 - event.time) % 2**32 - 50) / 1000
        game.pass_time(at)
        game.pointer = event.event_x / self.scale, event.event_y / self.scale
        if event.type == X.MotionNotify:
            self.moved_at = at
        elif event.type == X.ButtonPress:  # The game misses a click that is hurried.
            self.pressed_at = at if at - self.moved_at >= 0.1 / game.haste - 0.005 else None
        elif event.type == X.ButtonRelease:
            if self.pressed_at and at - self.pressed_at >= 0.06 / game.haste - 0.005:
                game.click(game.pointer, event.detail)
        elif (keysym := self.x.keycode_to_keysym(event.detail, 0)) < 256 or keysym in _NAMES:
            held = next((name for mask, name in _MODIFIERS.items() if event.state & mask), "")
            game.key(_NAMES.get(keysym) or chr(keysym), held)

    def answer(self, link):
        with link.makefile("rb") as file:
            mode, *words = json.loads(file.readline())
        world = self.game.realm
        if mode == "watch":
            self.watchers.append(Watcher(link, int(words[1]) / 1000 / min(5, self.game.haste)))
            return
        if mode == "order":  # A test's own Python, on its own stand-in.
            scope = {"program": self, "game": self.game, "realm": world, "documented": documented}
            exec(words[0], scope)
            text = json.dumps(scope.get("answer"))
        elif mode == "map":
            text = f"{{}}\nmap_summary: {json.dumps(world.summary())}"
        else:
            text = f"{{}}\ntile_region: {json.dumps(world.region(*map(int, words[1:])))}"
        with link, suppress(OSError):
            link.sendall(text.encode() + b"\n")

    def draw(self):
        game, world = self.game, self.game.realm
        buttons = [(at, label) for at, label, _ in game.buttons()]
        lines = ["Stand-in for Stronghold Crusader", *(text for _, text in game.messages)]
        if world:
            lines[0] += f"  gold {world.gold}  people {world.population}  {'PAUSED' if game.paused else ''}"
        boxes = menus.boxes(game.screen, int(time.monotonic() * 10))
        state = boxes, buttons, lines, (world.camera, len(world.buildings)) if world else None
        if self.drawn == state:
            return
        self.drawn = state
        for box in boxes:
            self.box(*box)
        if game.screen == "map":
            self.draw_map()
        for (x, y), label in buttons:
            self.box(0x8A6A3A, x - 18, y - 14, 36, 28)
            self.write(x - 18, y + 4, label)
        for row, text in enumerate(lines):
            self.write(20, 30 + 26 * row, text)
        self.window.copy_area(self.pen, self.canvas, 0, 0, *self.size, 0, 0)
        self.x.sync()

    def draw_map(self):
        for sign, *patch in realm.PATCHES:
            self.patch(_COLOURS.get(sign, 0x1E5020), *patch)
        for one in sorted(self.game.realm.buildings, key=lambda one: one["x"] + one["y"] + one["size"]):
            tall = images.tallness(one)
            for step in range(tall + 1):
                colour = 0x905838 if step == tall else 0x583820
                self.patch(colour, one["x"], one["y"], one["size"], one["size"], step)
            name = (
                documented.KINDS[one["type"]].name
                if one["type"] in documented.KINDS
                else f"type {one['type']}"
            )
            x, y = self.game.pixel(*(one[axis] + one["size"] // 2 - tall for axis in "xy"))
            self.write(x - 40, y, name)
        self.box(0x302418, 0, 880, 1920, 200)
        self.box(0xA08850, 1605, 892, 165, 164)

    def patch(self, colour, x, y, w, h, lift=0):
        corners = ((x, y), (x + w, y), (x + w, y + h), (x, y + h))
        pixels = [self.game.pixel(a - 0.5 - lift, b - 0.5 - lift, realm.height(x, y)) for a, b in corners]
        self.pen.change(foreground=colour)
        self.canvas.fill_poly(
            self.pen, X.Convex, X.CoordModeOrigin, [self.scaled(*pixel) for pixel in pixels]
        )

    def box(self, colour, *box):
        self.pen.change(foreground=colour)
        self.canvas.fill_rectangle(self.pen, *self.scaled(*box))

    def write(self, x, y, text):
        self.pen.change(foreground=0xFFFFFF)
        self.canvas.draw_text(self.pen, *self.scaled(x, y), text.encode())

    def scaled(self, *numbers):
        return tuple(round(number * self.scale) for number in numbers)


if __name__ == "__main__":
    Program(Path(sys.argv[1]), **json.loads(sys.argv[2])).run()
