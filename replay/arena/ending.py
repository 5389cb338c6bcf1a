"""Why an imported run ended. It counts here only if it does there: as valid, or as the model's failure."""

import re
from typing import Any

from longplay.producers.models.lenient_json import dig
from longplay.replay.arena.answers import answer_in, failure_in
from longplay.replay.arena.folder import RunFolder, blocks, text
from longplay.schemas.endings import Ending
from longplay.schemas.events import RunFinished
from longplay.schemas.text import one_line

_BY_STATUS: dict[str, Ending] = {
    "stopped": "stopped",
    "timed-out": "time_limit",
    "running": "killed",
    "interrupted": "killed",
}
# What marks each error of theirs. The first quotes the model's reply, which may hold any of the others.
_BY_ERROR: dict[str, Ending] = {
    r"preparation reply with BEGIN": "bad_replies",
    r"No tool calls in \d+ replies": "no_tool_calls",
    r"Model stopped: length": "bad_replies",
    r"Context cannot fit|exceeds working budget": "context_full",
}
# So many answers of a kind in a row end a run there.
_BY_STREAK: dict[str, tuple[int, Ending]] = {
    "no BEGIN": (3, "bad_replies"),
    "cut off": (3, "bad_replies"),
    "silent": (4, "no_tool_calls"),
}


class EndingFinder:
    """Works out a run's ending. Show it every event with `survey`, and then ask for `finished`."""

    def __init__(self, folder: RunFolder) -> None:
        self._run, self._episode = folder.run, folder.episode
        self._streaks = dict.fromkeys([*_BY_STREAK, "failed"], 0)
        self._providers_error = ""
        self._out_of_memory = False

    def survey(self, kind: str, event: dict[str, Any]) -> None:
        if kind == "memory_guard_termination_requested":
            self._out_of_memory = True
        purpose, message = answer_in(kind, event) or (None, None)
        if purpose not in ("prepare", "play"):
            return
        streaks = self._streaks
        if kind == "preparation_rejected":
            streaks["no BEGIN"] += 1
        elif failure_in(kind, message):
            streaks["failed"] += 1
            self._providers_error = text(message, "errorMessage")
        elif text(message, "stopReason") == "length":
            streaks["cut off"] += 1
            streaks["failed"] = 0
        else:
            self._streaks = dict.fromkeys(streaks, 0)
            if purpose == "play" and not blocks(message, "toolCall"):
                self._streaks["silent"] = streaks["silent"] + 1

    def finished(self, has_final_reading: bool) -> RunFinished:
        run = self._run
        status, ended_by = text(run, "status"), text(run, "progress", "budget", "endedBy")
        pause = text(run, "progress", "finalPause")
        tests = {
            f"its status is {status or 'unknown'}": status == "completed",
            "its game time was not used up": ended_by == "game_time",
            "its last pause was not confirmed": pause.startswith("Confirmed paused"),
            "it has no final reading": has_final_reading,
        }
        problems = [problem for problem, passed in tests.items() if not passed]
        valid = dig(self._episode, "valid")
        if valid is True or (valid is None and not problems):
            return RunFinished("budget_used")
        theirs, error = dig(self._episode, "invalid"), text(run, "progress", "endError")
        reasons = list(map(text, theirs)) if isinstance(theirs, list) else problems
        if status in _BY_STATUS:
            ending = _BY_STATUS[status]
        elif status == "error":
            ending = self._of_error(error) if error else self._of_the_last_events()
        elif status == "completed" and ended_by != "game_time":
            ending = "time_limit" if ended_by else "stopped"
        else:
            ending = "host_failed"
        said = [text(run, "progress", "stopReason"), error, *reasons]
        sentences = (f"{part[0].upper()}{part[1:].removesuffix('.')}." for part in said if part)
        return RunFinished(ending, one_line(" ".join(sentences), 1000))

    def _of_error(self, error: str) -> Ending:
        for mark, ending in _BY_ERROR.items():
            if re.search(mark, error):
                return ending
        failures = self._streaks["failed"]
        if failures and self._providers_error and self._providers_error in error:
            # Only an outage is tried again there.
            return "provider_unreachable" if failures > 1 else "provider_refused"
        return "host_failed"

    def _of_the_last_events(self) -> Ending:
        """The ending of a run whose run.json has no error: the memory guard and early versions leave none."""
        if self._out_of_memory:
            return "watchdog"
        reached = (ending for kind, (most, ending) in _BY_STREAK.items() if self._streaks[kind] >= most)
        return next(reached, "host_failed")
