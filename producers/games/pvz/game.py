"""Plants vs. Zombies as a game that the host can attach to."""

from collections.abc import Collection, Iterator, Mapping
from importlib import resources
from pathlib import Path
from typing import Any

from longplay.producers import data_overrides, guides
from longplay.producers.backends.desktop import running
from longplay.producers.backends.desktop.binary import require_build
from longplay.producers.backends.desktop.controls import KeyPolicy
from longplay.producers.backends.desktop.process import AttachedProcess
from longplay.producers.game import Finding, Game, Launch, Session, UnreadableError
from longplay.producers.games.pvz import baseline, data, first_run, menus, milestones
from longplay.producers.games.pvz.session import PvzSession
from longplay.producers.games.pvz.tools import REFLEXES, STANDING_ORDERS, TOOLS
from longplay.schemas import tomlfile
from longplay.schemas.base import Value
from longplay.schemas.errors import LongplayError, UsageError, unknown
from longplay.schemas.game import GameSpec, Scenario, Score, View, Win

# A neighbour talks before these, or may do so. Some also have rules of their own, such as the vases.
_NEED_CLICKS = {
    "1-5",
    *(f"2-{number}" for number in range(1, 10)),
    *(f"3-{number}" for number in range(1, 6)),
    *("4-1", "4-5", "4-10", "5-1", "5-5", "5-10"),
}
_SCORE = Score("The percentage of the waves that came, plus 100 for a win.", {"progress": 1, "won": 100})
_WINDOW_SECONDS = 5
_ASSISTS: dict[str, View] = {
    "zombies' health, and zombies in the fog": "state",
    "planting by row and column": "full",
}


class PvzSettings(Value, frozen=True):
    """The user's [game] table."""

    program: str = "popcapgame1.exe"  # Steam's PlantsVsZombies.exe only starts this.
    corrections: str | None = None


class PlantsVsZombies(Game):
    name = "pvz"
    title = "Plants vs. Zombies"
    tried = "a stand-in only"
    tools = TOOLS
    reflexes = REFLEXES
    standing_orders = STANDING_ORDERS
    players = {"script": baseline.play}
    clock_tolerance = 5  # It is paused by a key, which a busy machine delays.

    def __init__(self, program: str = PvzSettings().program, corrected: data.PvzData | None = None) -> None:
        self._program, self._corrected = program, corrected

    @property
    def _data(self) -> data.PvzData:
        return self._corrected or data.shipped()

    def configured(self, options: Mapping[str, Any]) -> "PlantsVsZombies":
        chosen = tomlfile.convert(options, PvzSettings, "[game]")
        corrected = data.corrected(Path(chosen.corrections).expanduser()) if chosen.corrections else None
        return PlantsVsZombies(chosen.program, corrected)

    def describe(self) -> GameSpec:
        _, build = self._find()
        text = resources.files(__package__).joinpath("guide.md").read_text(encoding="utf-8")
        guide = guides.by_view(text.strip())
        return GameSpec(
            name=self.name,
            title=self.title,
            build=f"{build}, data {data_overrides.digest(self._data)}",
            guide=guide.pop("full"),
            tools=tuple(tool.spec() for tool in self.tools),
            scenarios=self.list_scenarios(),
            clock=True,
            pictures=True,
            seeded=False,
            in_order=True,
            assists=tuple(_ASSISTS),
            assist_views=_ASSISTS,
            guides=guide,
        )

    def list_scenarios(self) -> tuple[Scenario, ...]:
        return tuple(
            Scenario(
                level,
                f"Win level {level} of Adventure.",
                _SCORE,
                self._data.game_seconds,
                win=Win("won", 1),
                needs_vision=level in _NEED_CLICKS,
                milestones=milestones.MILESTONES,
            )
            for level in data.LEVELS
        )

    def stat_names(self, scenario: str) -> Collection[str]:
        return milestones.STATS

    def open(self, launch: Launch) -> PvzSession:
        if (level := launch.scenario.name) not in data.LEVELS:
            raise unknown("level", level, data.LEVELS)
        game, _ = self._find()
        process = AttachedProcess(game, launch, data.WINDOW, KeyPolicy(), _WINDOW_SECONDS)
        try:
            session, number = PvzSession(process, self._data), data.LEVELS.index(level) + 1
            menus.open_level(session, number)
            session.begin(number)
            return session
        except BaseException as error:
            process.close()
            if isinstance(error, UnreadableError):
                raise LongplayError(f"{error} If it has finished loading, correct that value.") from None
            raise

    def _find(self) -> tuple[running.Running, str]:
        """The game's process, and the name of its build."""
        try:
            game = running.find(self._program)
            return game, require_build(game.executable, self._data.builds)
        except UsageError as error:
            raise UsageError(f"It needs your copy, running: see `longplay manual pvz`. {error}") from None

    def first_run(self, session: Session) -> Iterator[Finding]:
        assert isinstance(session, PvzSession)
        return first_run.findings(session)


GAME = PlantsVsZombies()
