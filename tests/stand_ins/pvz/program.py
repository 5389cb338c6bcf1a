"""The stand-in's process: a window under X11 or Windows, and its state at the documented address.

Each line of input is Python for it to run with `app` and `board`, and is answered with `answer` as JSON.
"""

import ctypes
import json
import queue
import sys
import threading
import time

import records
import world

_FRAME_SECONDS = 0.02
_DRAW_SECONDS = 0.25
_COLOURS = {world.SUNFLOWER: 0xF0C020, world.NUT: 0xA06830, world.PAD: 0x207040, world.POT: 0x803010}


def scene(app):
    """(box, colour, label), back to front."""
    yield (0, 0, 800, 600), 0x405060, ""
    if board := app.board:
        yield from _lawn(board)
    if app.choosing and not app.lines:
        yield (10, 90, 450, 500), 0x604020, "Choose your plants"
        yield from ((box, 0xD0E0B0, f"#{kind}") for kind, box in app.offers().items())
    if app.dialog or app.screen == world.LOST or app.lines:
        yield (190, 150, 420, 340), 0x707090, app.dialog or ("Somebody talks" if app.lines else "Game over")
    yield from ((world.BUTTONS[name], 0xC0C0D0, name) for name in app.buttons())


def _lawn(board):
    for row in board.rows:
        dry = 0xB06040 if board.lawn == 4 else 0x50A040
        colour = 0x4080C0 if board.is_water(row) else dry
        yield from ((board.cell_box(row, c), colour + 0x080808 * ((row + c) % 2), "") for c in range(9))
    yield (10, 8, 75, 70), 0xF0E0A0, f"sun {board.sun}"
    yield (560, 40, 230, 24), 0xF0E0A0, f"STAND-IN level {board.level} wave {board.wave}/{board.waves}"
    if board.level > 4 and not board.conveyor:
        yield (456, 0, 70, 72), 0xA09080, "shovel"
    for slot, card in enumerate(board.cards):
        yield board.card_box(slot), 0x808080 if card.total else 0xD0E0B0, f"#{card.kind}"
    for plant in sorted(world.live(board.plants), key=lambda plant: plant.kind not in (world.PAD, world.POT)):
        left, top, *_ = board.cell_box(plant.row, plant.column)
        box = (
            (left + 6, top + 55, 68, 22)
            if plant.kind in (world.PAD, world.POT)
            else (left + 18, top + 15, 44, 44)
        )
        yield box, _COLOURS.get(plant.kind, 0x90F070), f"#{plant.kind}"
    for grave in world.live(board.graves):
        yield (*board.cell_box(grave.row, grave.column)[:2], 60, 70), 0x909090, "grave"
    for mower in world.live(board.mowers):
        yield (int(mower.x) + 22, board.cell_box(mower.row, 0)[1] + 30, 34, 30), 0xD03030, ""
    for zombie in board.hostile():
        top = board.cell_box(zombie.row, max(0, min(8, int(zombie.x / 80))))[1]
        yield (int(zombie.x) + 40, top + 5, 34, 70), 0xA0A0C0, str(zombie.body + zombie.armour)
    for coin in (coin for coin in world.live(board.coins) if not coin.collected):
        yield (int(coin.x) + 10, int(coin.y) + 10, 40, 40), 0xFFFF60, "award" if coin.kind == 7 else "sun"


class XWindow:
    def __init__(self):
        from Xlib import XK, X, display

        self.x = display.Display()
        screen, self.space = self.x.screen(), self.x.keysym_to_keycode(XK.XK_space)
        mask = X.KeyPressMask | X.ButtonPressMask
        self.window = screen.root.create_window(30, 20, 800, 600, 0, X.CopyFromParent, event_mask=mask)
        self.back = self.window.create_pixmap(800, 600, screen.root_depth)
        self.pens = {}
        self.window.map()
        self.window.set_input_focus(X.RevertToPointerRoot, X.CurrentTime)
        self.x.sync()

    def inputs(self):
        from Xlib import X

        for event in [self.x.next_event() for _ in range(self.x.pending_events())]:
            if event.type == X.ButtonPress:
                yield event.event_x, event.event_y, event.detail
            elif event.type == X.KeyPress and event.detail == self.space:
                yield None

    def pen(self, colour):
        return self.pens.get(colour) or self.pens.setdefault(colour, self.window.create_gc(foreground=colour))

    def draw(self, shapes):
        for box, colour, label in shapes:
            self.back.fill_rectangle(self.pen(colour), *box)
            if label:
                self.back.draw_text(self.pen(0), box[0] + 4, box[1] + 16, label)
        self.window.copy_area(self.pen(0), self.back, 0, 0, 800, 600, 0, 0)
        self.x.sync()


class TkWindow:
    def __init__(self):
        import tkinter

        self.root, self.events = tkinter.Tk(), []
        self.root.geometry("800x600+30+30")
        self.canvas = tkinter.Canvas(self.root, width=800, height=600, highlightthickness=0)
        self.canvas.pack()
        self.root.bind("<ButtonPress>", lambda event: self.events.append((event.x, event.y, event.num)))
        self.root.bind("<space>", lambda event: self.events.append(None))
        self.root.focus_force()

    def inputs(self):
        self.root.update()
        events, self.events = self.events, []
        return events

    def draw(self, shapes):
        self.canvas.delete("all")
        for (left, top, width, height), colour, label in shapes:
            self.canvas.create_rectangle(
                left, top, left + width, top + height, fill=f"#{colour:06x}", width=0
            )
            self.canvas.create_text(left + 4, top + 4, text=label, anchor="nw")
        self.root.update()


def reserve(address, size):
    """Whether the memory there could be had."""
    if sys.platform == "win32":
        call = ctypes.windll.kernel32.VirtualAlloc
        call.restype = ctypes.c_void_p
        return call(ctypes.c_void_p(address), ctypes.c_size_t(size), 0x3000, 4) == address
    libc = ctypes.CDLL(None)
    libc.prctl(0x59616D61, ctypes.c_ulong(-1), 0, 0, 0)  # Any process may read it, whatever Yama's setting.
    libc.mmap.restype = ctypes.c_void_p
    private_and_only_there = 0x100022
    return (
        libc.mmap(ctypes.c_void_p(address), ctypes.c_size_t(size), 3, private_and_only_there, -1, 0)
        == address
    )


def read_orders(orders):
    for line in sys.stdin:
        orders.put(json.loads(line))
    orders.put("raise SystemExit")


def main():
    # Some builds of Python lie at the documented address themselves.
    pointer = next(at for at in (records.APP_POINTER, 0x21001C50) if reserve(at & ~0xFFFF, 0x10000))
    base = next(at for at in range(0x22000000, 0x70000000, 0x1000000) if reserve(at, records.SIZE))
    ctypes.c_uint32.from_address(pointer).value = base
    window = TkWindow() if sys.platform == "win32" else XWindow()
    orders = queue.SimpleQueue()
    threading.Thread(target=read_orders, args=(orders,), daemon=True).start()
    scope = {"world": world, "app": world.App(), "pointer": pointer}
    owed_ticks, then = 0, time.monotonic()
    drawn, drawn_at = None, 0
    while True:
        try:
            order = orders.get(timeout=_FRAME_SECONDS)
        except queue.Empty:
            order = None
        app, now = scope["app"], time.monotonic()
        owed_ticks, then = owed_ticks + min(now - then, 0.2) * 100 * app.speed, now
        while owed_ticks >= 1:
            ticks = min(10, int(owed_ticks))
            app.step(ticks)
            owed_ticks -= ticks
        inputs = list(window.inputs())
        for click in inputs:
            if click:
                app.click(*click)
            else:
                app.space()
        if order:
            scope |= {"board": app.board, "answer": None}
            exec(order, scope)
        ctypes.memmove(base, bytes(records.lay_out(scope["app"], base)), records.SIZE)
        if inputs or order or now > drawn_at + _DRAW_SECONDS:
            shapes = list(scene(scope["app"]))
            if shapes != drawn:
                window.draw(shapes)
            drawn, drawn_at = shapes, now
        if order:
            print(json.dumps(scope["answer"]), flush=True)


if __name__ == "__main__":
    main()
