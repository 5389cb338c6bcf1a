"""Reading a game from what it shows. Each reader raises UnreadableError rather than guess.

`camera` takes pictures that are not caught in mid-change. `colours` and `ocr` read their regions.
"""
