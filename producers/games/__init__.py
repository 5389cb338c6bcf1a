"""The games that come with Longplay, one folder each.

To add one, make a folder of its name here, whose `__init__.py` or `game.py` defines `GAME`. Nothing else has
to list it. Begin from the game that is most like yours:

- `warsim/` is a terminal game in one TOML profile, and `trek/` adds scripted players to that.
- `ltris/` is a desktop game in one TOML file, and `micropolis/` adds a tool in Python.
- `atari/` is built on the emulator back end, and `openttd/` on the desktop back end, both in Python.

`longplay game check NAME` tests it against the contract. Give it a page in docs/games/.
"""
