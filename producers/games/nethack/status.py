"""The hero's status, as NetHack's two bottom lines give it."""

from typing import NamedTuple

from longplay.schemas.base import Stats

_HUNGER = ("Satiated", "", "Hungry", "Weak", "Fainting", "Fainted", "Starved")
_LOADS = ("", "Burdened", "Stressed", "Strained", "Overtaxed", "Overloaded")
_CONDITIONS = (  # By bit.
    *("Turning to stone", "Turning to slime", "Strangled", "Food poisoning", "Terminally ill", "Blind"),
    *("Deaf", "Stunned", "Confused", "Hallucinating", "Levitating", "Flying", "Riding"),
)
_BRANCHES = (
    *("the Dungeons of Doom", "Gehennom", "the Gnomish Mines", "the Quest", "Sokoban", "Fort Ludios"),
    *("Vlad's Tower", "the Elemental Planes"),
)
_ALIGNMENTS = {1: "Lawful", 0: "Neutral", -1: "Chaotic"}
_BEST_PERCENTILE = 118  # The game's number for a strength of 18/**.


class Status(NamedTuple):
    """NLE's `blstats`, in their order."""

    x: int
    y: int
    plain_strength: int
    strength: int
    dexterity: int
    constitution: int
    intelligence: int
    wisdom: int
    charisma: int
    score: int
    hp: int
    max_hp: int
    depth: int
    gold: int
    power: int
    max_power: int
    armor_class: int
    hit_dice: int
    experience_level: int
    experience: int
    game_turns: int
    hunger: int
    load: int
    branch: int
    level_in_branch: int
    condition_bits: int
    alignment: int

    def conditions(self) -> list[str]:
        """Hunger, load and all else that is out of the ordinary."""
        names = [name for bit, name in enumerate(_CONDITIONS) if self.condition_bits >> bit & 1]
        form = "Polymorphed" if self.hit_dice else ""
        return list(filter(None, (_HUNGER[self.hunger], _LOADS[self.load], *names, form)))

    def stats(self) -> Stats:
        names = ("score", "depth", "experience_level", "experience", "game_turns", "hp", "max_hp", "gold")
        return {name: getattr(self, name) for name in (*names, "power", "armor_class")}

    def words(self) -> str:
        parts = [
            f"HP {self.hp}/{self.max_hp}",
            *self.conditions(),
            f"power {self.power}/{self.max_power}",
            f"AC {self.armor_class}",
            f"experience level {self.experience_level} ({self.experience} points)",
            f"gold {self.gold}",
            f"score {self.score}",
            f"game turn {self.game_turns}",
            f"depth {self.depth} in {_BRANCHES[self.branch]}",
        ]
        abilities = (
            f"St:{self._strength()} Dx:{self.dexterity} Co:{self.constitution} In:{self.intelligence} "
            f"Wi:{self.wisdom} Ch:{self.charisma} {_ALIGNMENTS[self.alignment]}"
        )
        return f"Status: {', '.join(parts)}. {abilities}."

    def _strength(self) -> str:
        if self.strength == _BEST_PERCENTILE:
            return "18/**"
        if 18 < self.strength < _BEST_PERCENTILE:
            return f"18/{self.strength - 18:02}"
        return str(self.plain_strength)
