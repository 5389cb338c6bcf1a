"""A small X program that stands in for a game, or for a window in its way, and records its input.

Run as a script, it takes one JSON order a line, and answers each with the events since the last.
"""

import json
import subprocess
import sys

from longplay.broker.system import children


class XClient:
    def __init__(self, display, box, colour=0x0000FF):
        command = [sys.executable, __file__, json.dumps([box, colour])]
        environment = children.bare_environment(display.environment)
        self.process = children.start(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        self.pid = self.process.pid
        self.order("events")

    def order(self, name, **arguments):
        self.process.stdin.write(json.dumps([name, arguments]).encode() + b"\n")
        self.process.stdin.flush()
        return [tuple(event) for event in json.loads(self.process.stdout.readline())]

    def events(self):
        return self.order("events")

    def close(self):
        children.end(self.process)
        self.process.stdin.close()
        self.process.stdout.close()


def main(box, colour):
    from Xlib import XK, X, Xatom, display
    from Xlib.ext import shape
    from Xlib.protocol.event import ClientMessage

    x = display.Display()
    root = x.screen().root
    names = {value: name[3:] for name, value in reversed(vars(XK).items()) if name.startswith("XK_")}
    mask = X.KeyPressMask | X.KeyReleaseMask | X.ButtonPressMask | X.ButtonReleaseMask

    def create():
        made = root.create_window(*box, 0, X.CopyFromParent, background_pixel=colour, event_mask=mask)
        made.create_window(
            0, 0, 10, 10, 0, X.CopyFromParent, background_pixel=0xFFFFFF
        ).map()  # A white corner.
        made.map()
        return made

    def describe(event):
        way = "down" if event.type in (X.KeyPress, X.ButtonPress) else "up"
        if event.type in (X.KeyPress, X.KeyRelease):
            return way, names[x.keycode_to_keysym(event.detail, 0)]
        return way, event.detail, event.event_x, event.event_y

    def tell_manager(message, word):
        request = ClientMessage(
            window=window, client_type=x.intern_atom(message), data=(32, [word, 0, 0, 0, 0])
        )
        root.send_event(request, event_mask=X.SubstructureRedirectMask | X.SubstructureNotifyMask)

    orders = {
        "events": lambda: None,
        "configure": lambda **changes: window.configure(**changes),
        "hide": lambda: window.unmap(),
        "focus": lambda: window.set_input_focus(X.RevertToPointerRoot, X.CurrentTime),
        "let_clicks_through": lambda: window.shape_rectangles(shape.SO.Set, shape.SK.Input, 0, 0, 0, []),
        "claim": lambda pid: window.change_property(x.intern_atom("_NET_WM_PID"), Xatom.CARDINAL, 32, [pid]),
        "iconify": lambda: tell_manager("WM_CHANGE_STATE", 3),
        "activate": lambda: tell_manager("_NET_ACTIVE_WINDOW", 2),
        "warp": lambda to: root.warp_pointer(*to),
        "hold_ctrl": lambda: x.xtest_fake_input(X.KeyPress, x.keysym_to_keycode(XK.XK_Control_L)),
        "frame": lambda child: x.create_resource_object("window", child).reparent(window, 20, 30),
        "replace": lambda: window.destroy(),
    }
    window = create()
    for line in sys.stdin:
        name, arguments = json.loads(line)
        if name == "frame":  # As a window manager does.
            arguments = {"child": next(w.id for w in root.query_tree().children if w.id != window.id)}
        orders[name](**arguments)
        if name == "replace":
            window = create()
        x.sync()
        events = [x.next_event() for _ in range(x.pending_events())]
        print(json.dumps([describe(e) for e in events if hasattr(e, "detail")]), flush=True)


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
