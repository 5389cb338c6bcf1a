"""The back end for environments that are played step by step, as Gymnasium's are.

A game gives an `Episode` (the environment, its stats and its texts) and an `EnvironmentGame` (its tools and
scenarios). It is verified by playing its actions again, and restored in that way or from a snapshot.
"""
