"""Playing a run's calls again in a fresh game, to prove its score.

`lineage` finds the logs that led to it, `rules` holds each to the referee's rules, `calls` follows its calls,
`fresh_game` makes them, and `proof` joins these. `script` takes the same calls for the player `rerun:RUN`.
"""
