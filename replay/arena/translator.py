"""Translating CrusaderArena's events into Longplay's."""

import json
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from longplay.producers.models.lenient_json import dig
from longplay.replay.arena import definition
from longplay.replay.arena.answers import CostMatcher, answer_in, failure_in, usage_of
from longplay.replay.arena.ending import EndingFinder
from longplay.replay.arena.folder import RunFolder, blocks, clipped, number, objects_in, text, words
from longplay.replay.arena.readings import Readings, line_in
from longplay.schemas import events
from longplay.schemas.base import Picture
from longplay.schemas.events import Body, Purpose
from longplay.schemas.game import Standing, ToolStatus
from longplay.schemas.model import Call, Reply, Usage
from longplay.schemas.text import one_line

RoleEvent = tuple[str, Body]  # An event's body, with the role that logs it.
Translated = Iterator[RoleEvent]

_DONE = ("done", "completed")
_NO_RESULT = "The log holds no result of this call."
_THEIR_STATUSES: dict[ToolStatus, str] = {
    "partial": "partly_placed partly_traded stopped_short unverified possibly_rejected",
    "refused": "invalid_target not_on_screen camera_moved screenshot_expired no_market no_camera",
    "failed": "failed unavailable rejected covered wrong_workshop",  # And all that begin with `not_`.
}


def _status(fields: Any) -> ToolStatus:
    """The status of a tool's result. That of several placements follows from each one's."""
    theirs, placements = text(fields, "status"), dig(fields, "placements")
    if isinstance(placements, list) and not theirs:
        each = set(map(_status, placements))
        if len(each) == 1:
            return each.pop()
        return "partial" if each & {"ok", "partial"} else "failed"
    known = (ours for ours, names in _THEIR_STATUSES.items() if theirs in names.split())
    return next(known, "failed" if theirs.startswith("not_") else "ok")


def _json(value: Any) -> str:
    return clipped(value if isinstance(value, str) and value.isascii() else json.dumps(value))


class Translator:
    """Turns a folder into the bodies of events: first those of `play`, then those of `ending`.

    It surveys the whole log when it is made, since a run's start needs what only its end says.
    Pictures go to the folder `images`. `last_id` gives the id of the event that was yielded last.
    """

    def __init__(self, folder: RunFolder, images: Path, last_id: Callable[[], str]) -> None:
        self._folder, self._images, self._last_id = folder, images, last_id
        self.costs, self.readings, self._playbook = CostMatcher(), Readings(folder), ""
        self._ending = EndingFinder(folder)
        learns = self._survey()
        self._start = definition.started(folder, learns, self.readings.score_stat)
        self._model = self._start.model.name
        self.at = self._asked_at = max(0, int(number(folder.run, "startedAt") or 0))
        self._turn = self._calls = self._answers = 0
        self._open: dict[str, str] = {}  # Our id of each of their open calls.
        self._memory = self._logged_memory = events.Memory()
        self._last_picture: Picture | None = None

    def _survey(self) -> bool:
        """The first pass. Returns whether the run is an episode of a learning series."""
        playbook = dig(self._folder.run, "progress", "playbook")  # A first episode's is there, but empty.
        learns = isinstance(playbook, dict) or (self._folder.path / "playbook.md").is_file()
        for _, kind, event in self._folder.events():
            self.costs.survey(kind, event)
            self.readings.survey(kind, event)
            self._ending.survey(kind, event)
            if kind.startswith("reflection") or text(event, "toolName").startswith("playbook_"):
                learns = True
            if kind == "reflection":
                self._playbook = text(event, "playbook")
        self.costs.close(self._folder.run)
        return learns

    def play(self) -> Translated:
        """All that comes before the ending."""
        yield "supervisor", events.EpochClaimed("imported")
        yield "supervisor", self._start
        yield from ((role, events.EpochClaimed("imported")) for role in ("host", "agent"))
        yield "host", events.GameOpened(Standing(None, True, {}))
        for at, kind, event in self._folder.events():
            self.at = at
            if answer := answer_in(kind, event):
                yield from self._answer(kind, *answer)
            else:
                yield from self._other(kind, event)
        self.at = max(self.at, int(number(self._folder.run, "endedAt") or 0))
        for call_id in self._open.values():
            yield "host", events.ToolFinished(call_id, "interrupted", _NO_RESULT)
        last = self.readings.last()
        if self.readings.is_final or self._last_picture or self._memory != self._logged_memory:
            yield from self._observation("", self._last_picture, last)
        if not self.readings.is_final:
            yield "host", events.GameClosed("The run has no final reading.", last)
        yield from self._end_turn()

    def ending(self) -> Translated:
        """The run's end, and its interview."""
        yield "agent", self._ending.finished(self.readings.is_final)
        record = self._folder.interview
        if record and text(record, "status") != "running":  # Or else a later import adds it whole.
            yield from self._interview(record)

    def _interview(self, record: dict[str, Any]) -> Translated:
        """All the questions and answers of interview.json, as one request and one reply."""
        cost, exchanges = number(record, "cost"), record.get("exchanges")
        began, ended = number(record, "startedAt"), number(record, "endedAt")
        latency = max(0, int(ended - began)) if began and ended else 0
        if not isinstance(exchanges, list):  # An unknown format is kept whole.
            yield self._request("interview")
            yield self._reply("interview", Reply(text=clipped(json.dumps(record, indent=2))), cost, latency)
            return

        def sections(field: str) -> str:
            each = (f"## {text(exchange, 'title')}\n\n{text(exchange, field)}" for exchange in exchanges)
            return clipped("\n\n".join(each))

        yield self._request("interview", ask=sections("question"))
        if not exchanges:
            yield self._failure(one_line(f"The interview has no answer. {text(record, 'error')}"), cost)
            return
        thinking = "\n\n".join(filter(None, (text(exchange, "thinking") for exchange in exchanges)))
        usage = usage_of({"usage": record.get("tokens")})
        reply = Reply(text=sections("answer"), reasoning=clipped(thinking), usage=usage)
        yield self._reply("interview", reply, cost, latency)

    def _other(self, kind: str, event: dict[str, Any]) -> Translated:
        """Any event but an answer of the model."""
        match kind:
            case "turn_start":
                yield from self._end_turn()
                self._turn, self._asked_at = self._turn + 1, self.at
                yield "agent", events.TurnStarted(self._turn, "")
            case "inference_request_started" | "preparation_message":
                self._asked_at = self.at
            case "message_end" | "host_observation":
                if kind == "host_observation" or text(event, "message", "role") == "user":
                    message = event.get("message")
                    standing = yield from self._sample(line_in(kind, event))
                    picture = self._folder.picture(blocks(message, "image"), self._images)
                    yield from self._observation(words(message), picture, standing)
            case "tool_execution_start":
                yield from self._call(event)
            case "tool_execution_end":
                yield from self._result(event, line_in(kind, event))
            case "final_observation" | "final_overview":
                picture = self._folder.picture([dig(event, "frame", "image")], self._images)
                self._last_picture = picture or self._last_picture
                yield from self._sample(line_in(kind, event))
            case "compaction_checkpoint":
                handoff = text(event, "handoff") or json.dumps(event.get("handoff"))
                yield "agent", events.ContextCompacted(clipped(handoff))
            case "plan" if isinstance(steps := event.get("plan"), list):
                plan = (events.Step(text(step, "step"), text(step, "status") in _DONE) for step in steps)
                self._memory = replace(self._memory, plan=tuple(plan))
            case "notebook":
                notes, revision = clipped(text(event, "text")), int(number(event, "revision") or 0)
                self._memory = replace(
                    self._memory, notebook=notes, revision=revision, edited_turn=self._turn
                )

    def _end_turn(self) -> Translated:
        for turn, purpose in list(self.costs.unmatched):
            if turn == self._turn:
                yield from self._failed_requests(purpose)
        yield "agent", events.TurnEnded(self._turn)

    # Requests

    def _request(self, purpose: Purpose, tokens: int = 0, ask: str = "") -> RoleEvent:
        return "agent", events.ModelRequested(self._turn, purpose, self._model, "", tokens, ask=ask)

    def _reply(self, purpose: Purpose, reply: Reply, cost: float | None, latency: int) -> RoleEvent:
        self._asked_at = self.at
        request, kept = self._last_id(), reply.status == "ok"
        replied = events.ModelReplied(request, self._turn, purpose, self._model, reply, kept, cost, latency)
        return "agent", replied

    def _failure(self, why: str, cost: float | None, usage: Usage | None = None) -> RoleEvent:
        request = self._last_id()
        return "agent", events.ModelFailed(request, self._turn, self._model, "transient", why, cost, usage)

    def _failed_requests(self, purpose: Purpose) -> Translated:
        """A failed request for each of this turn's costs that has no answer."""
        for dollars in self.costs.unmatched.pop((self._turn, purpose), ()):
            yield self._request(purpose)
            yield self._failure("A request was billed, and the log holds no reply to it.", dollars)

    def _answer(self, kind: str, purpose: Purpose, message: Any) -> Translated:
        yield from self._failed_requests(purpose)
        cost, usage = self.costs.of_answer.get(self._answers), usage_of(message)
        self._answers += 1
        yield self._request(purpose, usage.prompt if usage else 0)
        if why := failure_in(kind, message):  # Their total leaves a rejected preparation's tokens out.
            yield self._failure(why, cost, None if kind == "preparation_rejected" else usage)
            return
        calls = tuple(
            Call(text(call, "id"), text(call, "name"), _json(call.get("arguments", {})))
            for call in blocks(message, "toolCall")
        )
        reply = Reply(
            "cut_off" if text(message, "stopReason") == "length" else "ok",
            clipped(self._playbook if purpose == "reflection" else words(message)),
            clipped(words(message, "thinking")),
            calls,
            usage=usage,
        )
        yield self._reply(purpose, reply, cost, max(0, self.at - self._asked_at))

    # Calls

    def _next_call(self) -> str:
        self._calls += 1
        return f"{self._turn}.{self._calls}"

    def _call(self, event: dict[str, Any]) -> Translated:
        theirs, call_id = text(event, "toolCallId"), self._next_call()
        if lost := self._open.get(theirs):  # Some providers use an id again.
            yield "host", events.ToolFinished(lost, "interrupted", _NO_RESULT)
        self._open[theirs] = call_id
        name, arguments = one_line(text(event, "toolName")), _json(event.get("args", {}))
        yield "agent", events.ToolCalled(call_id, self._turn, name, arguments, "model")
        yield "host", events.ToolStarted(call_id)

    def _result(self, event: dict[str, Any], line: dict[str, Any] | None) -> Translated:
        if text(event, "toolCallId") not in self._open:  # The line that began it is damaged.
            yield from self._call(event)
        standing = yield from self._sample(line)
        result = event.get("result")
        fields = next(objects_in(result), {})  # Most tools' results begin with a JSON object.
        picture = self._folder.picture(blocks(result, "image"), self._images)
        status = "failed" if event.get("isError") else _status(fields)
        call_id, remedy = self._open.pop(text(event, "toolCallId")), one_line(text(fields, "remedy"), 2000)
        said, memory = clipped(words(result)), self._changed_memory()
        yield "host", events.ToolFinished(call_id, status, said, remedy, picture, "", standing, memory)

    def _sample(self, line: dict[str, Any] | None) -> Generator[RoleEvent, None, Standing | None]:
        """Yields the reader's sample, if there is one, and returns its standing if it is valid."""
        if not line:
            return None
        sample = self.readings.sample(line)
        yield "host", sample
        return Standing(sample.clock, bool(sample.paused), sample.stats) if sample.status == "ok" else None

    def _observation(self, said: str, picture: Picture | None, standing: Standing | None) -> Translated:
        """A look at the game that the model did not ask for."""
        call_id, said, memory = self._next_call(), clipped(said), self._changed_memory()
        yield "agent", events.ToolCalled(call_id, self._turn, "settle", "{}", "harness")
        yield "host", events.ToolStarted(call_id)
        yield "host", events.ToolFinished(call_id, "ok", said, "", picture, "", standing, memory)

    def _changed_memory(self) -> events.Memory | None:
        """The memory, if it has changed since the last result."""
        before, self._logged_memory = self._logged_memory, self._memory
        return None if self._memory == before else self._memory
