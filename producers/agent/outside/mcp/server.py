"""The MCP server's handlers. Its results have no structured content, which some clients would show alone."""

import asyncio
import base64
import contextlib
import dataclasses
import time
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any, Protocol

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.context import CallNext, HandlerResult
from msgspec.structs import replace

from longplay.broker.system.tasks import first
from longplay.producers.agent.outside import messages
from longplay.producers.agent.outside.mcp.pages import pages_of
from longplay.producers.agent.outside.mcp.tools import Tools
from longplay.producers.agent.outside.session import AgentSession
from longplay.projections.formatting import number
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.game import ToolSpec
from longplay.schemas.outside import Image

Context = ServerRequestContext[Any, Any]

INSTRUCTIONS = (
    "These tools play a game. Call `briefing` first (or `longplay_briefing`, if there is one): it has the "
    "rules, your goal and the game as it stands. Then play on by yourself, until a result says that the run "
    "has ended. If a call times out, send it again: it is not played twice."
)
PROGRESS_SECONDS = 2.0
_TASK_URI = "longplay://task"
_KEY = "longplay/key"
_CALL_IDS = ("claudecode/toolUseId", "callId")  # Claude Code's and Codex's names for a model's call.
_RAW_ARGUMENTS = "longplay/arguments"


class Transport(Protocol):
    """What the server needs to know of the way by which calls come."""

    async def session(self) -> AgentSession:
        """The session, once its run has begun. Raises LongplayError if it cannot begin."""

    async def join(self, context: Context) -> None:
        """Notes that a tool call has come."""

    async def until_dropped(self, context: Context) -> None:
        """Returns if a request's result can no longer be delivered, though the SDK has not cancelled it."""

    def connection_of(self, context: Context) -> str | None:
        """The name of the MCP session, if there is one. Request ids are unique only within one."""


def game_server(transport: Transport) -> Server[Any]:
    """The server. It answers `initialize` before the run has begun."""
    handlers = _Handlers(transport)
    server: Server[Any] = Server(
        "longplay",
        version=version("longplay"),
        instructions=INSTRUCTIONS,
        get_tool_input_schema=lambda name: None,  # No argument is sent as a header.
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        on_list_resources=_list_resources,
        on_list_resource_templates=_list_resource_templates,
        on_read_resource=handlers.read_resource,
        on_list_prompts=_list_prompts,
        on_get_prompt=_get_prompt,
    )
    server.middleware.append(_admit_any_arguments)
    return server


class _Handlers:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._in_order = asyncio.Lock()  # Or a call would overtake one that waits for its join to be logged.
        self._pages: list[str] = []  # Of the last briefing, so that they keep their numbers during play.

    async def list_tools(self, context: Context, params: object) -> types.ListToolsResult:
        tools = Tools((await self._session()).task)
        return types.ListToolsResult(tools=[_described(spec) for spec in tools.specs])

    async def read_resource(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        if params.uri != _TASK_URI:
            raise MCPError(types.INVALID_PARAMS, f"The only resource is {_TASK_URI}.", {"uri": params.uri})
        text = (await self._session()).task.text
        contents = types.TextResourceContents(uri=_TASK_URI, mime_type="text/plain", text=text)
        return types.ReadResourceResult(contents=[contents])

    async def call_tool(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            result = await first(
                self._answer(context, params),
                self._report_progress(context),
                self._transport.until_dropped(context),
            )
        except LongplayError as error:
            return _result([f"Longplay cannot go on. {error} Tell your user."], is_error=True)
        return result or _result(["The connection was dropped."], is_error=True)

    async def _session(self) -> AgentSession:
        try:
            return await self._transport.session()
        except LongplayError as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from error

    async def _answer(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        async with self._in_order:
            session = await self._transport.session()
            await self._transport.join(context)
        tools = Tools(session.task)
        arguments = _meta_of(context).get(_RAW_ARGUMENTS, params.arguments)
        try:
            if params.name == tools.briefing:
                return await self._briefing(session, tools, arguments)
            if params.name == tools.note:
                return await _note(session, arguments)
            return await self._play(session, context, params.name, arguments)
        except UsageError as error:
            return await _free_result(session, [f"refused: {error}"], is_error=True)

    async def _play(
        self, session: AgentSession, context: Context, name: str, arguments: object
    ) -> types.CallToolResult:
        turn = Tools(session.task).turn_of(name, arguments)
        key = _meta_of(context).get(_KEY)
        if not (key is None or (isinstance(key, str) and key)):
            raise UsageError(f"{_KEY} must be a string that is not empty.")
        played = await session.play(turn.calls, turn.reason, key, self._call_id(context))
        facts = {"run": session.task.run, "done": played.done, "status": played.status}
        parts: list[str | Image] = [played.text, turn.hint, *played.images, played.next_turn]
        return _result(parts, played.status != "ok", facts | {"repeated": played.repeated})

    def _call_id(self, context: Context) -> str | None:
        """The client's own name for a call, which it keeps if it sends that call again by itself."""
        meta = _meta_of(context)
        if given := next((meta[name] for name in _CALL_IDS if meta.get(name)), None):
            return str(given)
        connection = self._transport.connection_of(context)
        return f"{connection} {context.request_id!r}" if connection else None

    async def _briefing(self, session: AgentSession, tools: Tools, arguments: object) -> types.CallToolResult:
        page = arguments.get("page") if isinstance(arguments, dict) else None
        if page in (None, 1) or not self._pages:  # No agent may miss the first page, which has the present.
            briefing = await session.briefing()
            story = briefing.story
            if story[-1:] == (await _last_words(session),):  # The result ends with those anyway.
                story = story[:-1]
            self._pages = pages_of(replace(briefing, story=story), tools.briefing)
            return await _free_result(session, [self._pages[0], *briefing.images])
        if not (isinstance(page, int) and 1 <= page <= len(self._pages)):
            raise UsageError(f"The page must be a whole number from 1 to {len(self._pages)}.")
        return await _free_result(session, [self._pages[page - 1]])

    async def _report_progress(self, context: Context) -> None:
        """Reports the seconds that a call has taken. A game's clock may stand still, or go back."""
        began = time.monotonic()
        while True:
            await asyncio.sleep(PROGRESS_SECONDS)
            doing = "Waiting for the game."
            with contextlib.suppress(TimeoutError, LongplayError):  # The call itself reports a failure.
                async with asyncio.timeout(PROGRESS_SECONDS / 2):
                    doing = await _state_of(await self._transport.session()) or doing
            await context.session.report_progress(round(time.monotonic() - began, 3), message=doing)


async def _state_of(session: AgentSession) -> str | None:
    if session.log.state.held:
        return "The run is on hold."
    if not session.log.state.game_open:
        return "The game is starting."
    clock = await session.clock()
    return None if clock is None else f"The game's clock is at {number(clock)}."


async def _note(session: AgentSession, arguments: object) -> types.CallToolResult:
    text = arguments.get("text") if isinstance(arguments, dict) else None
    if not isinstance(text, str):
        raise UsageError('A note needs its text, as in {"text": "My plan is to ..."}.')
    if session.done:
        raise UsageError("The note was not logged.")
    await session.note(text)
    return await _free_result(session, ["Noted."])


async def _free_result(
    session: AgentSession, parts: list[str | Image], is_error: bool = False
) -> types.CallToolResult:
    """The result of a call that was no turn. It ends as that of a turn does."""
    last = await _last_words(session)
    return _result([*parts, last], is_error, {"run": session.task.run, "done": session.done})


async def _last_words(session: AgentSession) -> str:
    """What is left of the budget, or how the run has ended."""
    return messages.ending_of(await session.scorecard()) if session.done else session.log.answers.next_turn


def _result(
    parts: Iterable[str | Image], is_error: bool, facts: dict[str, Any] | None = None
) -> types.CallToolResult:
    """`facts` are for a client that is a program."""
    meta = {f"longplay/{name}": value for name, value in (facts or {}).items()}
    content = [_content(part) for part in parts if part]
    return types.CallToolResult(content=content, is_error=is_error, _meta=meta or None)


def _content(part: str | Image) -> types.ContentBlock:
    if isinstance(part, str):
        return types.TextContent(text=part)
    return types.ImageContent(data=base64.b64encode(part.data).decode(), mime_type=part.media_type)


def _described(spec: ToolSpec) -> types.Tool:
    """No tool reaches beyond the game, so none is destructive in the sense that makes a client ask first."""
    hints = types.ToolAnnotations(
        read_only_hint=spec.effect == "reads",
        destructive_hint=False,
        idempotent_hint=False,
        open_world_hint=False,
    )
    return types.Tool(
        name=spec.name, description=spec.description, input_schema=spec.parameters, annotations=hints
    )


def _meta_of(context: Context) -> dict[str, Any]:
    return dict(context.meta or {})


async def _admit_any_arguments(ctx: Context, call_next: CallNext) -> HandlerResult:
    """Middleware that takes arguments which are no object past the SDK, so that the referee counts them."""
    params = dict(ctx.params or {})
    if ctx.method == "tools/call" and not isinstance(params.get("arguments"), dict | None):
        raw = params.pop("arguments")
        ctx = dataclasses.replace(ctx, params=params).with_meta({_RAW_ARGUMENTS: raw})
    return await call_next(ctx)


async def _list_resources(context: Context, params: object) -> types.ListResourcesResult:
    about = "The game's guide and the goal."
    task = types.Resource(uri=_TASK_URI, name="task", description=about, mime_type="text/plain")
    return types.ListResourcesResult(resources=[task])


async def _list_resource_templates(context: Context, params: object) -> types.ListResourceTemplatesResult:
    return types.ListResourceTemplatesResult(resource_templates=[])


async def _list_prompts(context: Context, params: object) -> types.ListPromptsResult:
    return types.ListPromptsResult(
        prompts=[types.Prompt(name="play", description="Play the game to its end.")]
    )


async def _get_prompt(context: Context, params: types.GetPromptRequestParams) -> types.GetPromptResult:
    if params.name != "play":
        raise MCPError(types.INVALID_PARAMS, "The only prompt is play.")
    text = f"Play the game of the MCP server longplay as well as you can. {INSTRUCTIONS}"
    return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=_content(text))])
