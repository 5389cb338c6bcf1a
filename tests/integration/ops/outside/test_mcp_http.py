"""The MCP server over real HTTP, on the toy game with a real broker and host."""

import asyncio
import base64
import io

import pytest
from mcp import MCPError
from PIL import Image

from longplay.ops.outside import mcp_http
from longplay.producers.agent.outside.mcp import server
from longplay.schemas.events import RunFinished
from support.mcp_clients import MODERN, MODES, bare_http, http_client, served, text_of
from support.outside import play_outside, session_of

VERSIONS = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", MODERN]


@pytest.fixture
def over_http(broker, tmp_path):
    """Runs `agent(stage, session, url)`, and then stops the run unless it has ended."""

    def run(agent, **flags):
        async def serve(stage):
            async with session_of(stage) as session, served(session) as url:
                await agent(stage, session, url)
                await session.stop(RunFinished("agent_left", "Bye."))

        return play_outside(broker, tmp_path, serve, **{"game_seconds": 10_000} | flags)

    return run


async def until(condition):
    while not condition():
        await asyncio.sleep(0.005)


async def cancel(task):
    task.cancel()
    await asyncio.wait([task])


@pytest.mark.parametrize("mode", MODES)
def test_a_client_learns_the_task_plays_and_hears_of_the_end(over_http, mode):
    async def agent(stage, session, url):
        async with http_client(url, mode) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert tools.keys() == {"briefing", "batch", "note", *(tool.name for tool in session.task.tools)}
            for spec in session.task.tools:
                assert tools[spec.name].input_schema["properties"].pop("reason")["type"] == "string"
                assert tools[spec.name].input_schema == {"properties": {}} | spec.parameters
            assert [tools[name].annotations.read_only_hint for name in ("survey", "dig")] == [True, False]
            assert "Get rich." in (await client.read_resource("longplay://task")).contents[0].text
            assert "`briefing`" in (await client.get_prompt("play")).messages[0].content.text
            with pytest.raises(MCPError, match="The only resource"):
                await client.read_resource("longplay://saves")

            briefing = await client.call_tool("briefing")
            assert text_of(briefing).startswith(f"Run {stage.run}") and "Dig for gold." in text_of(briefing)
            assert Image.open(io.BytesIO(base64.b64decode(briefing.content[1].data))).size == (640, 400)
            noted = await client.call_tool("note", {"text": "I will dig."})
            assert noted.content[-1].text == briefing.content[-1].text == session.log.answers.next_turn
            assert text_of(briefing).count(session.log.answers.next_turn) == 1
            looked = await client.call_tool("observe", {"reason": "To see."})
            assert [part.type for part in looked.content] == ["text", "image", "text"]
            assert looked.content[-1].text.startswith("Turn 2 of 2.") and looked.structured_content is None
            digs = [{"tool": "dig", "arguments": {"mark": mark}} for mark in "ab"]
            last = await client.call_tool("batch", {"calls": digs})
            late = [
                await client.call_tool(name, {"text": "Late."}) for name in ("survey", "note", "briefing")
            ]
            assert [result.is_error for result in (last, *late)] == [False, True, True, False]
            for result in (last, *late):
                assert result.content[-1].text.startswith("The run has ended: turn_cap. Score: 20.")
                assert result.meta["longplay/done"]

    played = over_http(agent, max_turns=2)

    assert [called.reason for called in played.of("agent.called")] == ["To see.", ""]
    assert [note.text for note in played.of("agent.noted")] == ["I will dig."]
    assert (played.card.valid, played.card.agent.via, played.card.agent.confinement) == (
        True,
        ("http",),
        "none",
    )


@pytest.mark.parametrize("version", VERSIONS[-2:])
def test_a_bad_call_is_a_tool_error_that_the_referee_counts(over_http, version):
    counted = [
        ("fly", {}),
        ("dig", {"gold": "much"}),
        ("dig", [1]),
        ("dig", "{oops"),
        ("batch", {"calls": 1}),
    ]
    free = [("note", {}), ("note", {"text": " "}), ("dig", {"reason": "x" * 2**17})]

    async def agent(stage, session, url):
        async with bare_http(url, version) as client:
            await client.call("briefing")
            for calls, status in ((counted, "invalid: "), (free, "refused: ")):
                for name, arguments in calls:
                    result = await client.call(name, arguments)
                    assert result["isError"] and text_of(result).startswith(status), result
                    assert result["content"][-1]["text"].startswith("Turn ")
                    await client.call("survey")

    played = over_http(agent)

    assert played.card.tool_results["invalid"] == len(counted)
    assert played.card.tool_calls == 2 * len(counted) + len(free)


def test_a_dropped_call_is_played_once_under_every_protocol_version(over_http):
    async def agent(stage, session, url):
        await session.briefing()
        for count, version in enumerate(VERSIONS, 1):
            stage.switch("slow")
            async with bare_http(url, version) as client:
                dropped = asyncio.create_task(client.call("dig", {"mark": version, "hold": "slow"}))
                await until(lambda: version in stage.journal)  # noqa: B023 - It is awaited at once.
                await cancel(dropped)
                await stage.until("agent.left", lambda left: not left.answered, count)
            stage.switch("slow", False)
            await stage.until("turn.started", lambda started: started.turn == count + 1)  # noqa: B023
            async with bare_http(url, version) as client:
                again = await client.call("dig", {"reason": "Again.", "hold": "slow", "mark": version})
            assert again["_meta"]["longplay/repeated"] and text_of(again).startswith("Dug 10")
        assert stage.journal == VERSIONS

    over_http(agent)


@pytest.mark.parametrize("mode", MODES)
def test_a_long_call_reports_progress_and_one_that_timed_out_is_played_once(over_http, mode, monkeypatch):
    monkeypatch.setattr(server, "PROGRESS_SECONDS", 0.05)
    dig = {"mark": "a", "hold": "slow"}

    async def agent(stage, session, url):
        reports = {"first": [], "queued": []}

        def call(name, *arguments):
            async def report(progress, total, message):
                reports[name].append((progress, message))

            return asyncio.create_task(client.call_tool(*arguments, progress_callback=report))

        async with http_client(url, mode) as client:
            stage.switch("slow")
            first = call("first", "dig", dig)
            await until(lambda: stage.journal)
            queued = call("queued", "dig", {"mark": "never"})
            await until(lambda: len(reports["queued"]) > 2 and "clock is at 0" in reports["first"][-1][1])
            await cancel(queued)
            await cancel(first)
            await until(lambda: not session._one_at_a_time.locked())
            stage.switch("slow", False)
            await stage.until("turn.started", lambda started: started.turn == 2)
            results = [await client.call_tool("dig", dig) for _ in range(2)]
        assert [result.meta["longplay/repeated"] for result in results] == [True, False]
        assert stage.journal == ["a", "a"]
        for reported in reports.values():
            seconds = [progress for progress, _ in reported]
            assert seconds == sorted(set(seconds))

    over_http(agent)


def test_a_call_reports_progress_while_its_game_is_restored(over_http, monkeypatch):
    monkeypatch.setattr(server, "PROGRESS_SECONDS", 0.02)

    async def agent(stage, session, url):
        reports = []

        async def report(progress, total, message):
            reports.append(message)

        async with http_client(url) as client:
            await client.call_tool("observe")
            await stage.kill("host")
            waiting = asyncio.create_task(client.call_tool("dig", progress_callback=report))
            await until(lambda: len(reports) > 2)
            stage.begin("host")
            assert (await waiting).content[-1].text.startswith("Turn ")

    over_http(agent)


def test_keys_and_call_ids_tell_a_retry_from_the_same_move_again(over_http):
    async def agent(stage, session, url):
        async def repeats(client, mark, **how):
            results = [await client.call("dig", {"mark": mark}, **how) for _ in range(2)]
            return [result["_meta"]["longplay/repeated"] for result in results]

        async with bare_http(url) as old, bare_http(url) as other, bare_http(url, MODERN) as new:
            assert await repeats(old, "plain") == [False, False]
            assert await repeats(old, "id", request_id="x") == [False, True]
            assert await repeats(other, "id", request_id="x") == [False, True]
            assert await repeats(new, "stateless", request_id="x") == [False, False]
            for name in ("longplay/key", "claudecode/toolUseId", "callId"):
                assert await repeats(new, name, meta={name: name}) == [False, True]
            for key, problem in (("longplay/key", "was that of other calls"), (7, "must be a string")):
                assert problem in text_of(await new.call("survey", meta={"longplay/key": key}))
        assert len(stage.journal) == 9

    over_http(agent)


def test_calls_in_parallel_are_each_played_once(over_http):
    marks = ["a", "b", "b", "c", "d"]

    async def agent(stage, session, url):
        async with http_client(url) as client:
            results = await asyncio.gather(*(client.call_tool("dig", {"mark": mark}) for mark in marks))
        by_turn = sorted(zip((result.content[-1].text for result in results), marks, strict=True))
        assert stage.journal == [mark for _, mark in by_turn] and sorted(stage.journal) == marks

    over_http(agent)


def test_a_game_in_real_time_is_paused_when_its_player_hangs_up(over_http):
    async def agent(stage, session, url):
        async def sample(paused):
            """Waits for three new samples in a row that are so."""
            seen = []
            while [one.data.paused for one in seen[-3:]] != [paused] * 3:
                last = await stage.log.last(f"longplay.{stage.run}.feed.host.reader.sampled")
                seen += [last] if last.seq not in [one.seq for one in seen] else []
                await asyncio.sleep(0.02)

        async with bare_http(url) as client, bare_http(url) as onlooker:
            async with client.http.stream("GET", url):
                await client.call("observe")
                await onlooker.http.delete(url)
                await sample(paused=False)
            await sample(paused=True)

            stage.switch("slow")
            dropped = asyncio.create_task(client.call("dig", {"hold": "slow"}))
            await until(lambda: stage.journal)
            await cancel(dropped)
            await stage.until("agent.left", count=2)
            stage.switch("slow", False)
            await stage.until("turn.started", lambda started: started.turn == 3)
            await sample(paused=True)

            await client.call("observe")
            await sample(paused=False)
            await client.http.delete(url)
            await sample(paused=True)

    played = over_http(agent, real_time=True, game={"speed": 20}, game_seconds=10_000)

    reasons = [left.reason.removeprefix("The MCP client ") for left in played.of("agent.left")]
    assert reasons == ["closed its stream.", "dropped a call.", "ended its session."]


def test_a_client_that_closes_a_response_once_it_has_the_result_has_not_hung_up(over_http, monkeypatch):
    send, was_closed = mcp_http._Exchange.send, asyncio.Event()

    async def send_the_end_late(exchange, message):
        if message["type"] == "http.response.body" and not message.get("more_body"):
            try:
                await exchange.dropped.wait()
            finally:
                was_closed.set()
        await send(exchange, message)

    async def agent(stage, session, url):
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "dig"}}
        async with bare_http(url) as client:
            with monkeypatch.context() as patched:
                patched.setattr(mcp_http._Exchange, "send", send_the_end_late)
                async with client.http.stream("POST", url, json=call) as response:
                    assert "Dug 10" in await anext(response.aiter_text())
                await was_closed.wait()
            await client.call("survey")

    assert over_http(agent).of("agent.left") == []


def test_a_long_story_comes_in_pages_that_keep_their_numbers(over_http):
    async def agent(stage, session, url):
        async with bare_http(url) as client:
            for letter in "ABCDEFGHIJKL":
                await client.call("survey", {"text": letter, "size": 3000, "reason": letter * 2000})
            newest = text_of(await client.call("briefing", {"page": 2}))
            assert "Page 1 of 2." in newest and "L" * 3000 in newest and "AAA" not in newest
            await client.call("survey", {"size": 3000})
            older = text_of(await client.call("briefing", {"page": 2}))
            assert [(newest + older).count(letter * 3000) for letter in "ABCDEFGHIJKL"] == [1] * 12
            assert "from 1 to 2" in text_of(await client.call("briefing", {"page": 3}))

    over_http(agent)


def test_it_needs_its_token_and_answers_no_other_sites_page(over_http):
    rebound = {"Host": "site.example", "Origin": "http://site.example"}

    async def agent(stage, session, url):
        async with bare_http(url) as client:
            for headers, status in (({"Authorization": "Bearer wrong"}, 401), (rebound, 403)):
                assert (await client.http.delete(url, headers=headers)).status_code == status
            assert not (await client.call("observe"))["isError"]

    over_http(agent)
