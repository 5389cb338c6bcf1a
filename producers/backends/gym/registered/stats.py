"""The names of a registered environment's stats."""

MODEL_FACING = False
NAMES = ("reward", "steps", "terminated", "truncated", "unfinished", "unplayed")
