"""NetHack's milestones, and the names of its stats."""

from longplay.schemas.game import Milestone

MODEL_FACING = False
MILESTONES = (
    Milestone("Dungeon level 2", "deepest >= 2"),
    Milestone("Experience level 2", "experience_level >= 2"),
    Milestone("Dungeon level 5", "deepest >= 5"),
    Milestone("Experience level 5", "experience_level >= 5"),
    Milestone("Dungeon level 10", "deepest >= 10"),
    Milestone("Experience level 10", "experience_level >= 10"),
    Milestone("Experience level 14, for the Quest", "experience_level >= 14"),
    Milestone("Dungeon level 20", "deepest >= 20"),
    Milestone("Dungeon level 30, in Gehennom", "deepest >= 30"),
    Milestone("Ascended", "ascended >= 1"),
)
STATS = (
    *("score", "depth", "deepest", "experience_level", "experience", "game_turns", "hp", "max_hp", "gold"),
    *("power", "armor_class", "dead", "ascended"),
)
