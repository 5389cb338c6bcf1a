"""NetHack, on the NetHack Learning Environment (NLE).

`engine` runs the game and `episode` follows it key by key. `prompts`, `level` and `status` put what it shows
into words. `tools` are what a player calls, and `typist` presses their keys.
"""
