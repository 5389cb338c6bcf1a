"""The agent's role in a run that an agent program plays: the referee, the endpoint and the program."""

import asyncio
import contextlib
import json
import logging
import os
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from starlette.routing import Mount, Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from longplay.broker.connection import Address
from longplay.broker.log import Log, subjects
from longplay.broker.system import disk, network
from longplay.broker.system.tasks import first
from longplay.ops.config.home import Home
from longplay.ops.config.secrets import secret_variables
from longplay.ops.outside.endpoint import serving
from longplay.ops.outside.game_server import game_routes
from longplay.ops.outside.meter_address import PATH
from longplay.ops.outside.meter_server import meter_environment, meter_routes
from longplay.ops.outside.program import command, environment, record, sandbox
from longplay.ops.outside.program.process import ProgramProcess
from longplay.ops.outside.program.prompt import PROMPT
from longplay.ops.outside.program.restarts import Quit, Restarts
from longplay.producers.agent.outside.session import AgentSession, refereed
from longplay.producers.agent.state import agent_role
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.model import ModelSettings

_PARTING_SECONDS = 6  # For the program to exit by itself. The supervisor gives the whole role 10.
_SEEING_THE_END_SECONDS = 0.5  # The supervisor may hear of the run's end before this process does.
logger = logging.getLogger("longplay")


@dataclass(frozen=True)
class _Endpoint:
    """Where the program reaches its run, with the secrets of the game's routes and of the meter."""

    url: str
    token: str = field(default_factory=lambda: secrets.token_hex(24), repr=False)
    key: str = field(default_factory=lambda: secrets.token_hex(24), repr=False)


@dataclass
class _Counted:
    """Middleware that counts what became of the program's requests."""

    app: ASGIApp
    to_the_game: int = 0  # Those that were let in.
    meter_errors: int = 0  # The log has none of the meter's own refusals.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_for_meter = scope["path"].startswith(PATH)

        async def counting(message: Message) -> None:
            if message["type"] == "http.response.start":
                is_ok = message["status"] < 300
                if is_ok and not is_for_meter:
                    self.to_the_game += 1
                elif not is_ok and is_for_meter and scope["method"] == "POST":
                    self.meter_errors += 1
            await send(message)

        await self.app(scope, receive, counting)


class _Program:
    """A run's agent program, ready to be started as often as it must be."""

    def __init__(self, home: Home, kept: record.ProgramRecord, agent: ModelSettings, at: _Endpoint) -> None:
        self._home, self._kept, self._at = home, kept, at
        folder = kept.make_folder(home).resolve()
        self.config, self.log, self._work = folder / "mcp.json", folder / "output.log", folder / "work"
        self._words, own = command.resolved(agent, Path(kept.origin), self._placeholders(agent))
        address = home.server.address if home.server else Address(home.url or "")
        self.secrets = [at.token, at.key, *environment.withheld(os.environ, address, agent)]
        self.secrets += secret_variables(shortest=8).values()
        self._variables = environment.inherited(os.environ, address, agent)
        self._variables |= {"LONGPLAY_AGENT_URL": at.url, "LONGPLAY_AGENT_TOKEN": at.token}
        self._variables |= {"PWD": str(self._work)} | meter_environment(at.url, at.key, agent) | own
        obstacle = sandbox.obstacle()
        self._is_sandboxed = obstacle is None
        if weakness := obstacle or _open_broker(address):
            logger.warning("The agent is not confined, so it could read the game's saves. %s", weakness)
        self.confinement: events.Confinement = "none" if weakness else "sandbox"

    def start(self) -> ProgramProcess:
        self._kept.make_folder(self._home)
        server = {"type": "http", "url": f"{self._at.url}/mcp"}
        headers = {"headers": {"Authorization": f"Bearer {self._at.token}"}}
        disk.write_private(self.config, json.dumps({"mcpServers": {"longplay": server | headers}}).encode())
        words, variables = self._words, self._variables
        if self._is_sandboxed:
            variables = sandbox.without_desktop(variables)
            named = [*sandbox.paths_from(Path(self._kept.origin)), *variables.values()]
            words = sandbox.wrapped(words, self._home, self._work, self.config, named)
        return ProgramProcess(words, self._work, variables, self.log, self._is_sandboxed)

    def _placeholders(self, agent: ModelSettings) -> dict[str, str]:
        return {
            "mcp_url": f"{self._at.url}/mcp?token={self._at.token}",
            "mcp_config": str(self.config),
            "agent_url": self._at.url,
            "meter_url": f"{self._at.url}{PATH}",
            "model": agent.metered.model if agent.metered else agent.agent_model or "",
            "prompt": PROMPT,
            "folder": str(self._work),
        }


def _open_broker(address: Address) -> str | None:
    """The words for a broker that lets anybody read the log, which no sandbox would prevent."""
    has_file = any(os.environ.get(f"LONGPLAY_NATS_{name}") for name in ("CREDS", "CERT"))
    return None if has_file or environment.passwords_in(address) else "Give the broker a password."


async def run_program(home: Home, log: Log, run: str, start: events.RunStarted) -> None:
    """Takes the agent's role, and keeps the run's program going until the run has ended."""
    kept = record.saved(home, run, start)
    with network.listen() as listener:
        at = _Endpoint(network.url_of(listener))
        program = await asyncio.to_thread(_Program, home, kept, start.model, at)
        async with contextlib.AsyncExitStack() as stack:
            agent = await stack.enter_async_context(agent_role(log, run))
            session = await stack.enter_async_context(refereed(agent))
            game = await stack.enter_async_context(game_routes(session, at.token))
            counted = _Counted(Router([*meter_routes(session, at.key), *game]))
            await stack.enter_async_context(serving(listener, [Mount("", counted)]))
            stack.callback(program.config.unlink, missing_ok=True)
            going = asyncio.create_task(_keep_going(program, session, counted))
            try:
                await first(session.until_done(), asyncio.wait([going]))
            finally:
                await _let_it_part(going)


async def _let_it_part(going: "asyncio.Task[None]") -> None:
    """Cancels `_keep_going`, and waits for it. As a run ends, the supervisor cancels this role too."""
    going.cancel()
    while not going.done():
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.wait([going])
    if not going.cancelled():
        going.result()


async def _keep_going(program: _Program, session: AgentSession, counted: _Counted) -> None:
    """Starts the program whenever it quits, until that calls for an ending."""
    state = session.log.state
    restarts = Restarts(state.run.rules)
    while True:
        # So that nothing is spent on a game that does not open, or on a run that is ending.
        await session.log.until(lambda: state.game_open and not (state.stop or state.finished))
        before = await _Activity.of(session, counted)
        await session.join("command", program.confinement)
        code, last_words = await _run_once(program, session)
        if state.stop or state.finished:
            continue
        await session.leave(f"Its program exited with code {code}.")
        await session.log.until(lambda: not state.spending.open)  # The meter closes these in a few seconds.
        last = (await _Activity.of(session, counted)).quit_since(before, code, last_words)
        if end := restarts.ending_after(last, state.called):
            if end.ending == "agent_failed":
                logger.warning("The agent's output is in %s.", program.log)
            return await session.stop(end)
        await asyncio.sleep(restarts.pause)


async def _run_once(program: _Program, session: AgentSession) -> tuple[int, str]:
    """The program's exit code and last words. If this is cancelled as the run ends, it has time to exit."""
    process = program.start()
    try:
        code = await process.until_exit()
    except asyncio.CancelledError:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(session.log.until(lambda: session.done), _SEEING_THE_END_SECONDS)
            await asyncio.wait_for(process.until_exit(), _PARTING_SECONDS)
        raise
    finally:
        await process.close()
    return code, process.output.last_words(program.secrets)


@dataclass(frozen=True)
class _Activity:
    """How far the agent has come: with requests to the game, with calls, and with the meter."""

    requests: int
    meter_errors: int
    turn: int
    last_failure: Event | None
    last_reply: Event | None
    in_outage: bool

    @classmethod
    async def of(cls, session: AgentSession, counted: _Counted) -> "_Activity":
        log = session.log
        kinds = (events.ModelFailed.kind, events.ModelReplied.kind)
        failure, reply = [await log.broker.last(subjects(log.run, "story", "agent", kind)) for kind in kinds]
        turn = max((answer.turn for answer in log.answers.all), default=0)
        in_outage = log.state.real_time.in_outage
        return cls(counted.to_the_game, counted.meter_errors, turn, failure, reply, in_outage)

    def quit_since(self, before: "_Activity", code: int, last_words: str) -> Quit:
        failure = (
            self.last_failure.data if self.last_failure != before.last_failure and self.last_failure else None
        )
        should_pass = isinstance(failure, events.ModelFailed) and (
            failure.error == "transient" or self.in_outage
        )
        return Quit(
            code,
            last_words,
            connected=self.requests > before.requests,
            called=self.turn > before.turn,
            request_failed=failure is not None or self.meter_errors > before.meter_errors,
            provider_is_down=should_pass and self.last_reply == before.last_reply,
        )
