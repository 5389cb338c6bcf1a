"""The game as a folder's readings show it: stats, the clock, and the score that the run was given."""

import re
from typing import Any

from longplay.producers.games.stronghold import observation
from longplay.producers.games.stronghold.data import shipped
from longplay.producers.models.lenient_json import dig
from longplay.replay.arena.folder import RunFolder, number, objects_in, text
from longplay.schemas.base import Stats
from longplay.schemas.events import ReaderSampled
from longplay.schemas.game import SampleStatus, Standing

_TICKS_A_SECOND = 30
_STATUSES: dict[str, SampleStatus] = {"stale": "stale", "game_exiting": "exited", "game_exited": "exited"}
_SECONDS = {"h": 3600, "min": 60, "s": 1}


def line_in(kind: str, event: dict[str, Any]) -> dict[str, Any] | None:
    """The reader's line, if this event holds one. One that is made from a summary also has `seconds`."""
    if kind == "final_observation":
        line = event.get("stats")
    elif kind in ("tool_execution_end", "host_observation"):
        line = dig(event, "result", "details", "readerStats") or _line_as_shown(_shown_in(event))
    else:
        return None
    return line if isinstance(line, dict) else None


def _shown_in(event: dict[str, Any]) -> Any:
    return event.get("result") or event.get("message")


def _line_as_shown(message: Any) -> dict[str, Any] | None:
    """Early versions showed the model the reader's own line, and later ones show it a summary."""
    stats = next((one["stats"] for one in objects_in(message) if isinstance(one.get("stats"), dict)), None)
    if stats is None or "observation" in stats:
        return stats
    status = text(stats, "reader_status") or text(stats, "status")
    return {"status": status, "observation": _from_summary(stats), "seconds": _seconds_used(message)}


def _from_summary(stats: dict[str, Any]) -> dict[str, Any]:
    """A summary in the form of the reader's observation."""
    year, rations = re.search(r" (\d{1,4})$", text(stats, "date")), dig(stats, "food", "rationing")
    return {
        "gold": stats.get("gold"),
        "population": dig(stats, "population", "current"),
        "popularity": dig(stats, "popularity", "current"),
        "tax_index": stats.get("tax_level"),
        "resources_by_name": _all_goods(stats.get("goods")),
        "own_troops": stats.get("troops"),
        "settlement": {
            "year": int(year[1]) if year else None,
            "housing_cap": dig(stats, "population", "housing"),
            "peasants_available": dig(stats, "population", "idle_peasants"),
            "total_food": dig(stats, "food", "total"),
            "rationing": observation.RATIONS.index(rations) if rations in observation.RATIONS else None,
        },
    }


def _all_goods(goods: Any) -> dict[str, Any] | None:
    """The goods with their zeros, which a summary and a scorecard leave out."""
    return dict.fromkeys(shipped().goods, 0) | goods if isinstance(goods, dict) else None


def _seen(line: Any) -> dict[str, Any]:
    """A reader's observation, or an empty one if its line is not valid."""
    seen = dig(line, "observation")
    return seen if isinstance(seen, dict) and text(line, "status") == "ok" else {}


def _stats(seen: dict[str, Any]) -> Stats:
    """An observation's stats. A field of the wrong type costs only the stats that need it."""
    try:
        parsed = observation.parse(seen)
    except ValueError:
        parsed = observation.parse({name: part for name, part in seen.items() if _is_well_formed(name, part)})
    return {name: stat for name, stat in observation.stats_of(parsed).items() if number(stat) is not None}


def _is_well_formed(name: str, value: Any) -> bool:
    try:
        observation.parse({name: value})
    except ValueError:
        return False
    return True


def _as_observation(episode: dict[str, Any]) -> dict[str, Any]:
    """The figures of episode.json in the form of the reader's observation."""
    troops = episode.get("troops")
    return {
        **{name: episode.get(name) for name in ("gold", "population", "popularity")},
        "resources_by_name": _all_goods(episode.get("goods")),
        "own_troops": troops if isinstance(troops, dict) else {"total": troops},
        "settlement": {
            "year": dig(episode, "date", "year"),
            "housing_cap": episode.get("housing"),
            "total_food": episode.get("total_food"),
        },
    }


def _seconds_used(message: Any) -> float | None:
    """The game time that a message told the model was used."""
    clock = next((one["run_clock"] for one in objects_in(message) if "run_clock" in one), None)
    if parts := re.findall(r"(\d{1,9}(?:\.\d+)?) ?(h|min|s)\b", text(clock, "game_time_used")):
        return sum(float(count) * _SECONDS[unit] for count, unit in parts)
    return number(clock, "game_seconds_used")


class Readings:
    """A run's stats and clock. Show it every event with `survey`, and then ask."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder, self._episode = folder, folder.episode
        if number(self._episode, "net_worth") == 0 and number(self._episode, "gold") is None:
            self._episode = {}  # It was written with no reading, and its 0 is no score.
        self._used = number(folder.run, "progress", "budget", "usedGameSeconds")
        if self._used is None:
            self._used = number(folder.episode, "run", "budget", "usedGameSeconds")
        self._newest: dict[str, Any] = {}
        self._newest_seconds: float | None = None  # If the newest is a summary.
        self._final: dict[str, Any] = {}
        self._start_as_told: float | None = None  # The first tick, from the time that the model was told.

    def survey(self, kind: str, event: dict[str, Any]) -> None:
        line = line_in(kind, event)
        seen = _seen(line)
        if not seen:
            return
        self._newest, self._newest_seconds = seen, number(line, "seconds")
        if kind == "final_observation":
            self._final = seen
        elif self._start_as_told is None:
            tick, used = number(seen, "game_time"), _seconds_used(_shown_in(event))
            if tick is not None and used is not None:
                self._start_as_told = tick - _TICKS_A_SECOND * used

    @property
    def is_final(self) -> bool:
        """Whether the game was read at the run's end."""
        source = text(self._episode, "source")
        return source == "final" if source else bool(self._final)

    def _last_seen(self) -> dict[str, Any]:
        reading = dig(self._folder.results, "reading")
        if isinstance(reading, dict) and "status" in reading:  # A whole line, not only its observation.
            reading = _seen(reading)
        if isinstance(reading, dict) and reading:
            return reading
        return self._final or ({} if self._episode else self._newest)

    def _clock(self, tick: float | None) -> float | None:
        """The game seconds at a tick, counted back from the budget's use, or from what the model was told."""
        end = number(self._episode, "game_time") or number(self._last_seen(), "game_time")
        start = self._start_as_told
        if end is not None and self._used is not None and (self.is_final or start is None):
            start = end - _TICKS_A_SECOND * self._used
        return None if tick is None or start is None else max(0.0, round((tick - start) / _TICKS_A_SECOND, 3))

    def sample(self, line: dict[str, Any]) -> ReaderSampled:
        seen = _seen(line)
        if not seen:
            status = text(line, "status")
            return ReaderSampled(_STATUSES.get(status, "unavailable"), reason=f"The reader said {status!r}.")
        paused = seen.get("paused")
        tick = number(seen, "game_time")
        clock = number(line, "seconds") if tick is None else self._clock(tick)
        return ReaderSampled("ok", clock, paused if isinstance(paused, bool) else None, _stats(seen), seen)

    def _last_stats(self) -> Stats:
        stats = _stats(self._last_seen()) | _stats(_as_observation(self._episode))
        return stats if stats or number(self._episode, "net_worth") is not None else _stats(self._newest)

    @property
    def score_stat(self) -> str:
        """The stat that was the score. The files have no flag for it: their figures or their names tell."""
        stats, theirs = self._last_stats(), number(self._episode, "net_worth")
        if theirs is not None and stats.get("net_worth") != stats.get("net_worth_no_arms"):
            for stat in ("net_worth", "net_worth_no_arms"):
                if stats.get(stat) == theirs:
                    return stat
        names = f"{text(self._folder.run, 'benchmarkType')} {text(self._folder.episode, 'benchmark')}"
        return "net_worth_no_arms" if re.search(r"no[-_ ]?arms", names, re.I) else "net_worth"

    def last(self) -> Standing:
        """The last standing, with the score that the run was given, whatever its goods add up to."""
        stats = self._last_stats()
        tick = number(self._episode, "game_time") or number(self._last_seen() or self._newest, "game_time")
        clock = self._newest_seconds if tick is None else self._clock(tick)
        if self.is_final and self._used is not None:
            clock = self._used
        for ours, theirs in ((self.score_stat, "net_worth"), ("net_worth_growth", "net_worth_growth")):
            if (value := number(self._episode, theirs)) is not None:
                stats[ours] = value
        return Standing(clock, True, stats)

    def warnings(self) -> list[str]:
        ours, theirs = self._last_stats().get(self.score_stat), number(self._episode, "net_worth")
        if None in (ours, theirs) or ours == theirs:
            return []
        return [f"episode.json gives net worth as {theirs}, which is the score. Its goods add up to {ours}."]
