"""Trek's baseline players. They know only what the screen has shown them, and type one line a move."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any

import msgspec

from longplay.producers.game import Move, Seen

MODEL_FACING = False
Cell = tuple[int, int]  # The row and column of a quadrant or a sector.
Order = tuple[str, str]  # A reason, and the line to type.

_QUADRANTS = list(product(range(8), range(8)))
_SECTORS = list(product(range(10), range(10)))
_SUPERNOVA = -1
_RESERVE = 400  # Energy that is never fired.
_LOW_ENERGY = 1500
_ENERGY_A_QUADRANT = 216  # At warp 6.
_ADJACENT = 1.5  # Cells that are nearer than this touch, at least by a corner.


class _Knowledge(msgspec.Struct):
    """What the script has seen, kept as JSON between moves."""

    chart: dict[int, int] = {}  # Klingons in each scanned quadrant, by 8 * row + column.
    bases: list[Cell] = []
    power: int = 250  # The energy that it takes to kill a Klingon.
    ship: dict[str, str] = {}  # The status lines. Empty after anything that may have changed them.
    grid: list[str] = []
    tried: list[str] = []  # Commands since the game last moved on. One that comes up again has failed.
    broken: list[str] = []

    @property
    def quadrant(self) -> Cell:
        return int(self.ship["position"][0]), int(self.ship["position"][2])

    @property
    def sector(self) -> Cell:
        return int(self.ship["position"][4]), int(self.ship["position"][6])

    @property
    def energy(self) -> int:
        return int(self.ship["total energy"])

    def klingons(self, quadrant: Cell) -> int | None:
        return self.chart.get(8 * quadrant[0] + quadrant[1])

    def note_klingons(self, row: int, column: int, count: int) -> None:
        self.chart[8 * row + column] = count

    def sectors_with(self, symbol: str) -> list[Cell]:
        return [(row, column) for row, column in _SECTORS if self.grid and self.grid[row][column] == symbol]


def idle(seen: Sequence[Seen], memory: dict[str, Any]) -> Move:
    """Rests until time runs out."""
    return _type("Do nothing.", _answer(seen) or "rest 1")


def script(seen: Sequence[Seen], memory: dict[str, Any]) -> Move:
    """Scans, flies to the nearest Klingons, fires phasers, and docks when energy is low."""
    known = msgspec.convert(memory, _Knowledge, str_keys=True)
    for result in seen:
        _learn_ship(known, result.text)
        _learn_galaxy(known, result.text)
    if answer := _answer(seen):
        reason, line = "Answer the question.", answer
    else:
        reason, line = _decide(known)
        if line in ("srscan", "status", "lrscan", "warp 6"):
            known.tried.append(line)
        else:
            known.ship, known.grid, known.tried = {}, [], []
    memory.update(msgspec.json.decode(msgspec.json.encode(known)))
    return _type(reason, line)


def _type(reason: str, line: str) -> Move:
    return Move(reason, [("interact", {"text": line})])


def _answer(seen: Sequence[Seen]) -> str | None:
    """The reply to a question, or None at the command prompt. Shields stay down: phasers need that."""
    prompt = seen[-1].text.rpartition("\n")[2] if seen else "Command:"
    if prompt == "Command:":
        return None
    if "wise" in prompt:
        return "yes"
    return "no" if re.search("Do you want|Shall we", prompt) else "-1"


def _learn_ship(known: _Knowledge, screen: str) -> None:
    """Notes what the screen says of the ship, its quadrant and its damage."""
    labels = "condition|position|warp factor|total energy|torpedoes|shields"
    status = dict(re.findall(rf"\b({labels}) {{2,}}(\S.*)", screen))
    if status.keys() == set(labels.split("|")):
        known.ship = status
        known.grid = [row[::2] for row in re.findall(r"^\d (.{20})\d", screen, re.MULTILINE)]
    known.broken += re.findall(r"reports (.+) (?:is|are) damaged", screen)
    known.broken += re.findall(r"^ {8}(\S.*) damaged$", screen, re.MULTILINE)
    repaired = re.findall(r"repair work on the (.+) finished", screen)
    known.broken = sorted(set(known.broken) - set(repaired))


def _learn_galaxy(known: _Knowledge, screen: str) -> None:
    """Notes what the screen says of starbases, Klingons and supernovas."""
    if bases := re.search(r"starbases? at (.*)", screen):
        known.bases = _cells(r"(\d),(\d)", bases[1])
    if power := re.search(r"It takes (\d+) units", screen):
        known.power = int(power[1])
    if centre := re.search(r"Long range scan for quadrant \d,(\d)", screen):
        for row, cells in re.findall(r"^(\d) +!(.*)!$", screen, re.MULTILINE):
            for column, cell in enumerate(map(str.strip, cells.split("!")), int(centre[1]) - 1):
                if cell != "*":  # That is outside the galaxy.
                    known.note_klingons(int(row), column, _SUPERNOVA if cell == "///" else int(cell) // 100)
    for quadrant in _cells(r"quadrant (\d),(\d) is under attack", screen):
        known.note_klingons(*quadrant, 1)
    for quadrant in _cells(r"supernova\s+in quadrant (\d),(\d)", screen):
        known.note_klingons(*quadrant, _SUPERNOVA)


def _cells(pattern: str, text: str) -> list[Cell]:
    return [(int(row), int(column)) for row, column in re.findall(pattern, text)]


def _decide(known: _Knowledge) -> Order:
    if not known.ship:
        return "Look around.", "status" if "srscan" in known.tried else "srscan"
    if known.ship["warp factor"] != "6.0" and "warp 6" not in known.tried:
        return "The fastest safe speed.", "warp 6"
    if known.ship["condition"] == "DOCKED":
        return ("Wait for repairs.", "rest 0.3") if known.broken else ("Refuelled.", "undock")
    if known.ship["condition"] != "RED":
        known.note_klingons(*known.quadrant, 0)
    elif attack := _attack(known):
        return attack
    if _unknown_around(known, known.quadrant) and "lrscan" not in known.tried:
        return "Scan the neighbours.", "lrscan"
    if "warp drive" in known.broken or known.energy < _RESERVE:
        return "Wait for repairs and energy.", "rest 0.3"
    if known.ship["shields"].startswith("up"):
        return "Shields double the cost of travel.", "shield down"
    if known.energy < _LOW_ENERGY or "phasers" in known.broken:
        return _refuel(known)
    return _hunt(known)


def _attack(known: _Knowledge) -> Order | None:
    """The next step of a fight. None if no weapon works."""
    targets = known.sectors_with("K")
    can_aim_phasers = "phasers" not in known.broken and "computer" not in known.broken
    if can_aim_phasers and known.energy > _RESERVE + known.power:
        if known.ship["shields"].startswith("up"):
            return "Phasers cannot fire through shields.", "shield down"
        enemies = len(targets) or 2  # A guess, if the scanners are broken.
        energy = min(2 * known.power * enemies, known.energy - _RESERVE)
        return "Fire on the Klingons.", f"phasers automatic {energy}"
    torpedoes = int(known.ship["torpedoes"])
    if targets and torpedoes and "photon tubes" not in known.broken:
        course, _ = _bearing(known.sector, _nearest(known.sector, targets))
        no_burst = " no" if torpedoes >= 3 else ""  # With fewer, the game does not offer one.
        return "No phasers, so a torpedo.", f"torpedo {course}{no_burst}"
    return None


def _refuel(known: _Knowledge) -> Order:
    if known.quadrant in known.bases:
        if bases_here := known.sectors_with("#"):
            if math.dist(bases_here[0], known.sector) < _ADJACENT:
                return "Refuel.", "dock"
            berths = [cell for cell in known.sectors_with(".") if math.dist(cell, bases_here[0]) < _ADJACENT]
            return "Go beside the starbase.", _fly(known, known.quadrant, berths)
        if known.grid:
            known.bases.remove(known.quadrant)  # It has been destroyed.
    if bases := _safe_to_enter(known, known.bases):
        base = _nearest(known.quadrant, bases)
        if _ENERGY_A_QUADRANT * math.dist(base, known.quadrant) < known.energy - 200:
            return "Head for a starbase.", _fly(known, base, _SECTORS)
    return "No starbase is in reach.", "rest 0.5"


def _hunt(known: _Knowledge) -> Order:
    others = _safe_to_enter(known, _QUADRANTS)
    if hostile := [quadrant for quadrant in others if known.klingons(quadrant)]:
        return "Go to the nearest Klingons.", _fly(known, _nearest(known.quadrant, hostile), _SECTORS)
    best = max(others, key=lambda cell: _unknown_around(known, cell) / (1 + math.dist(cell, known.quadrant)))
    if not _unknown_around(known, best):  # They have spread to quadrants that were empty.
        known.chart = {index: count for index, count in known.chart.items() if count == _SUPERNOVA}
    return "Explore.", _fly(known, best, _SECTORS)


def _safe_to_enter(known: _Knowledge, quadrants: Iterable[Cell]) -> list[Cell]:
    return [cell for cell in quadrants if cell != known.quadrant and known.klingons(cell) != _SUPERNOVA]


def _unknown_around(known: _Knowledge, centre: Cell) -> int:
    """How many quadrants a long range scan from there would add to the chart."""
    return sum(math.dist(cell, centre) < _ADJACENT and known.klingons(cell) is None for cell in _QUADRANTS)


def _fly(known: _Knowledge, quadrant: Cell, sectors: Iterable[Cell]) -> str:
    """A move to one of a quadrant's sectors by a clear line, or else a sidestep to try again from."""
    if quadrant != known.quadrant:  # Not to its rim: a course in whole degrees may miss by a sector.
        sectors = [(row, column) for row, column in sectors if 0 < row < 9 and 0 < column < 9]
    down, right = 10 * (quadrant[0] - known.quadrant[0]), 10 * (quadrant[1] - known.quadrant[1])
    goals = [(down + row, right + column) for row, column in sectors]
    goals.sort(key=lambda goal: math.dist(goal, known.sector))
    sidesteps = sorted(known.sectors_with("."), key=lambda cell: abs(math.dist(cell, known.sector) - 3))
    clear = (goal for goal in goals + sidesteps if _is_clear(known, goal))
    course, distance = _bearing(known.sector, next(clear, (4, 4)))
    return f"move {course} {distance:.2f}"


def _is_clear(known: _Knowledge, goal: Cell) -> bool:
    """Whether nothing in this quadrant lies on the course to the goal, stepped through as the game does."""
    course, _ = _bearing(known.sector, goal)
    down, right = -math.cos(math.radians(course)), math.sin(math.radians(course))
    longer = max(abs(down), abs(right))
    steps = max(abs(goal[0] - known.sector[0]), abs(goal[1] - known.sector[1]))
    for step in range(1, steps + 1):
        row = math.floor(known.sector[0] + 0.5 + step * down / longer)
        column = math.floor(known.sector[1] + 0.5 + step * right / longer)
        if not (known.grid and 0 <= row < 10 and 0 <= column < 10):
            return True
        if known.grid[row][column] != ".":
            return False
    return True


def _bearing(start: Cell, goal: Cell) -> tuple[int, float]:
    """The course in degrees, and the distance in quadrants, between two sectors."""
    degrees = math.degrees(math.atan2(goal[1] - start[1], start[0] - goal[0]))
    return round(degrees) % 360, math.dist(start, goal) / 10


def _nearest(start: Cell, cells: Iterable[Cell]) -> Cell:
    return min(cells, key=lambda cell: math.dist(start, cell))
