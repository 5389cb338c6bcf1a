"""`longplay.play`, with which a Python program is the agent."""

import json
import os
import secrets
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from longplay.ops.api.keywords import GameKeywords, PathName, checked, home_from
from longplay.ops.api.scorecard import Scorecard
from longplay.ops.config import settings
from longplay.schemas.errors import UsageError
from longplay.schemas.game import ToolSpec
from longplay.schemas.outside import Image, TurnResult

if TYPE_CHECKING:
    from longplay.ops.api.local_session import LocalSession
    from longplay.ops.outside.remote import RemoteSession

Arguments = Mapping[str, Any] | str | None


class AgentKeywords(GameKeywords, total=False):
    """The flags of `longplay mcp`, but for those of its server."""

    agent: str | None
    model: str | None
    base_url: str | None
    price: str | None
    vision: bool | None
    fork: PathName | None
    turn: int | None


class Play:
    """A run as its agent plays it. It may be used from any thread.

    `briefing` is the task, the guide and the story up to the present turn, and `images` are its pictures.
    `meter` holds `base_url` and `api_key` for a model's client, or nothing if the client needs neither.
    """

    def __init__(self, session: "LocalSession | RemoteSession") -> None:
        self._session, self._is_closed = session, False
        try:
            briefing = session.briefing()
        except BaseException:
            session.close()
            raise
        self.run_id: str = briefing.task.run
        self.briefing: str = briefing.text
        self.images: tuple[Image, ...] = briefing.images
        self.tools: tuple[ToolSpec, ...] = briefing.task.tools
        self.meter: dict[str, Any] = session.meter

    @property
    def done(self) -> bool:
        """Whether the run has ended. Later calls are refused."""
        return self._session.done

    @property
    def scorecard(self) -> Scorecard:
        """The result, once the run has ended or was left."""
        return Scorecard.of(self._session.scorecard())

    def call(self, tool: str, arguments: Arguments = None, *, reason: str = "") -> TurnResult:
        """Plays one call as a turn. `arguments` may also be JSON, as a model wrote it.

        A bad move raises nothing: it is a result whose status is not `ok`.
        """
        return self.batch([(tool, arguments)], reason=reason)

    def batch(self, calls: Iterable[tuple[str, Arguments]], *, reason: str = "") -> TurnResult:
        """Plays several calls, each a tool and its arguments, in order and as one turn."""
        self._require_open()
        written = [_written(call) for call in calls]
        return self._session.play(written, _text(reason, "reason"), secrets.token_hex(8))

    def note(self, text: str) -> None:
        """Logs a note, which the dashboard, the overlay and the video show. It costs no turn."""
        self._require_open()
        self._session.note(_text(text, "note"))

    def close(self) -> None:
        """Leaves the run. One that has not ended is paused and saved, and goes on with the same `run_id`."""
        self._is_closed = True
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Play(run_id={self.run_id!r}, done={self.done})"

    def _require_open(self) -> None:
        if self._is_closed:
            raise UsageError(
                f"Run {self.run_id} was left. Play within the `with` block, or call play() again."
            )


@checked
def play(
    game: PathName | None = None,
    *,
    url: str | None = None,
    token: str | None = None,
    **keywords: Unpack[AgentKeywords],
) -> Play:
    """Starts a run in which the caller is the agent. An unfinished `run_id` goes on.

        with longplay.play("trek", scenario="good", agent="my-agent", seed=3) as game:
            while not game.done:
                result = game.call("interact", {"text": "srscan"})
        print(game.scorecard.score)

    The keywords are the flags of `longplay mcp`. With no game, it joins the run that started this program
    as `agent:COMMAND`, or the one that `longplay mcp --port` serves at `url`.
    """
    url = url or os.environ.get("LONGPLAY_AGENT_URL")
    if not url:
        return Play(_start(game, token, keywords))
    if game or any(value is not None for name, value in keywords.items() if name != "quiet"):
        raise UsageError(
            "This agent has been given its run, by `url` or LONGPLAY_AGENT_URL. "
            "Call play() without a game or settings."
        )
    from longplay.ops.outside.remote import RemoteSession  # Each way has slow imports of its own.

    return Play(RemoteSession(url, token or os.environ.get("LONGPLAY_AGENT_TOKEN", "")))


def _start(game: PathName | None, token: str | None, keywords: AgentKeywords) -> "LocalSession":
    from longplay.ops.api.local_session import LocalSession
    from longplay.ops.display.brief import show_brief_progress
    from longplay.ops.outside.opening import Opening

    agent, config, fork = keywords.get("agent"), keywords.get("config"), keywords.get("fork")
    if not (game and agent) or token:
        raise UsageError(
            'Give a game and your agent\'s name, as in play("trek", agent="my-agent"). '
            "A bare play() is for a program that --model 'agent:COMMAND' starts, and `token` goes with `url`."
        )
    wanted = Opening(
        str(game),
        agent,
        settings.flags_from(keywords),
        Path(config) if config else None,
        keywords.get("run_id"),
        str(fork) if fork else None,
        keywords.get("turn"),
    )
    return LocalSession(home_from(keywords), wanted, None if keywords.get("quiet") else show_brief_progress)


def _written(call: object) -> tuple[str, str]:
    """A call as a model would write it: a tool's name, and its arguments as JSON."""
    match call:
        case (str(tool), str(arguments)):
            return tool, arguments
        case (str(tool), None):
            return tool, "{}"
        case (str(tool), Mapping() as arguments):
            try:
                return tool, json.dumps(dict(arguments), ensure_ascii=False, default=_from_numpy)
            except (TypeError, ValueError, RecursionError) as error:
                raise UsageError(
                    f"The arguments of {tool} are not JSON: {error}. Give plain values."
                ) from None
    raise UsageError(f"{call!r:.80} is not a call. Give a tool's name and a dict of its arguments.")


def _from_numpy(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"one is a {type(value).__name__}")
    return value.tolist()


def _text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise UsageError(f"The {what} cannot be {value!r:.80}. Give text.")
    return value
