"""The games that come with Longplay, one folder each.

To add one, make a folder of its name here (with _ for -), with an `__init__.py`. Define `GAME` there,
or in a `game.py`. Nothing else in the source lists it. Begin from the game that is most like yours:

- `warsim/` is a terminal game in one TOML profile, and `trek/` adds scripted players to that.
- `ltris/` is a desktop game in one TOML file, and `micropolis/` adds a tool in Python.
- `gb2048/` is a console game in one TOML file.
- `atari/` is built on the emulator back end, and `openttd/` on the desktop back end, both in Python.

docs/guide/own-game.md explains the files, and how to write a scripted player.
Put `MODEL_FACING = False` in a scripted player's file, or its texts count in the game's fingerprint.
`longplay game check NAME` tests the game. Give it a page in docs/games/, and a row in docs/games/games.md.
"""
