"""Crafter's milestones, which are its 22 achievements, and the names of its stats."""

from longplay.schemas.game import Milestone

MODEL_FACING = False
_ACHIEVEMENTS = (  # From the easiest to the hardest.
    *("collect_wood", "collect_sapling", "place_plant", "collect_drink", "wake_up", "place_table", "eat_cow"),
    *("make_wood_pickaxe", "make_wood_sword", "defeat_zombie", "collect_stone", "place_stone"),
    *("make_stone_pickaxe", "make_stone_sword", "collect_coal", "place_furnace", "defeat_skeleton"),
    *("collect_iron", "make_iron_pickaxe", "make_iron_sword", "eat_plant", "collect_diamond"),
)
MILESTONES = tuple(Milestone(name.replace("_", " ").capitalize(), f"{name} >= 1") for name in _ACHIEVEMENTS)
STATS = (
    *("achievements", "steps", "reward", "health", "food", "drink", "energy"),
    *("sapling", "wood", "stone", "coal", "iron", "diamond"),
    *("wood_pickaxe", "stone_pickaxe", "iron_pickaxe", "wood_sword", "stone_sword", "iron_sword"),
    *_ACHIEVEMENTS,
)
