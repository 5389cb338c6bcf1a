"""The milestones of every level, and the names of the stats."""

from longplay.schemas.game import Milestone

MODEL_FACING = False
MILESTONES = (
    Milestone("A quarter of the waves", "progress >= 25"),
    Milestone("Half of the waves", "progress >= 50"),
    Milestone("Three quarters of the waves", "progress >= 75"),
    Milestone("Final wave", "progress >= 100"),
    Milestone("Level won", "won >= 1"),
)
STATS = (
    *("won", "progress", "sun", "wave", "waves", "plants", "attackers", "producers", "plants_lost", "mowers"),
    *("zombies", "zombie_health", "nearest", "undefended_rows"),
)
