"""A small game in Tk that shows its points in every way, and does what makes a screen hard to read.

A click earns a point, and the keys are in `press`. The seed 0 starts with other points each time.
"""

import json
import os
import sys
import time
import tkinter
from pathlib import Path


class Counter:
    def __init__(self, points):
        self.points, self.root = points, tkinter.Tk()
        self.root.geometry("300x200+0+0")
        self.canvas = tkinter.Canvas(self.root, background="white", highlightthickness=0)
        self.canvas.pack(fill="both", expand=True)
        self.root.bind("<Button-1>", lambda event: self.earn(1))
        self.root.bind("<Key>", lambda event: self.press(event.char))
        self.root.bind("<Motion>", self.draw_pointer)
        self.earn(0)

    def earn(self, more):
        self.points += more
        self.root.title(f"Zähler. Points: {self.points}")
        self.draw(self.points)
        with Path("log.txt").open("a") as log:
            log.write(f"points={self.points}\n")
        Path("save.json").write_text(json.dumps({"players": [{"points": self.points}]}))

    def draw(self, points):
        self.canvas.delete("game")
        self.canvas.create_text(20, 28, text=f"Score: {points}", font=("", -20), anchor="w", tags="game")
        self.box(10, 60, 110, 70, "#0000ff")
        self.box(10, 60, 10 + 10 * points, 70, "#ff0000")
        for lamp in range(3):
            self.box(10 + 40 * lamp, 100, 50 + 40 * lamp, 140, "#00ff00" if lamp < points else "#404040")
        self.canvas.tag_raise("pointer")

    def box(self, left, top, right, bottom, colour, tags="game"):
        self.canvas.create_rectangle(left, top, right, bottom, fill=colour, width=0, tags=tags)

    def draw_pointer(self, event):
        """Its own pointer, which has the colour of a lit lamp."""
        self.canvas.delete("pointer")
        self.box(event.x, event.y, event.x + 30, event.y + 30, "#00ff00", "pointer")

    def press(self, key):
        if key == "b":  # It goes black.
            self.box(0, 0, 300, 200, "black")
        elif key == "c":  # A dialog covers the bar and a lamp.
            self.box(0, 50, 50, 150, "#c0c0c0")
        elif key == "h":  # It loses a point, and hides them.
            self.earn(-1)
            self.root.title("Shop")
        elif key == "q":
            self.earn(1)
            self.root.destroy()
        elif key == "s":  # It shows other points on its way to one more, and never sleeps meanwhile.
            for shown in [0, 9, 7, 8, 6] * 8:
                self.draw(shown)
                self.root.update_idletasks()
                self.root.winfo_pointerx()  # The display has drawn it once it has answered.
                until = time.process_time() + 0.005
                while time.process_time() < until:
                    pass
            self.earn(1)


if __name__ == "__main__":
    Counter(int(sys.argv[1]) or os.getpid()).root.mainloop()
