"""An outside agent's metered requests, verified, printed and published."""

import asyncio
import base64

import msgspec
import pytest
from msgspec.structs import replace
from starlette.responses import JSONResponse

from longplay.broker.source import Source
from longplay.ops.run.request_body import body_of_turn
from longplay.replay.export import Export
from longplay.replay.publishing.scrubber import BlockedError
from longplay.replay.verify import verify
from longplay.schemas import envelope
from longplay.schemas.errors import UsageError
from support.meter import play_metered
from support.outside import play_outside, session_of, turn
from support.publishing import PRIVATE_TEXT, contents

PATHS = 'Say "C:\\Users\\ada\\notes"\n/home/ada/.claude/projects/-home-ada-play/memory'


class ListSource(Source):
    """A log that is a list of events. Its blobs are not checked."""

    def __init__(self, run, stored):
        self.run, self.stored = run, list(stored)

    async def raw_batches(self, lane=None, follow=False):
        yield self.stored

    async def blob(self, blob):
        return b""


def in_base64(media_type, data):
    return {"source": {"type": "base64", "media_type": media_type, "data": base64.b64encode(data).decode()}}


def played_with(publisher, folder, body_for):
    async def upstream(request):
        return JSONResponse({"content": [], "usage": {"input_tokens": 1, "output_tokens": 1}})

    async def agent(meter):
        (image,) = (await meter.session.briefing()).images
        for _ in range(2):
            await meter.http.post("/messages", json={"model": "stand-in", **body_for(image.data)})
            await meter.session.play(turn("observe"))

    return play_metered(publisher.address, folder, agent, upstream=upstream, max_turns=2)


@pytest.fixture(scope="module")
def revealing(publisher, tmp_path_factory):
    def body_for(screenshot):
        files = [in_base64("image/png", screenshot), in_base64("application/pdf", b"By /home/ada/cv.tex")]
        return {
            "system": PRIVATE_TEXT,
            "messages": [{"role": "user", "content": [{"type": "text", "text": PATHS}, *files]}],
            "metadata": {"user_id": "account-4711"},
        }

    return played_with(publisher, tmp_path_factory.mktemp("revealing"), body_for)


def test_a_bundle_has_the_requests_without_paths_and_ids_and_still_verifies(publisher, revealing, tmp_path):
    publisher.record_series("metered", [revealing.run])
    (run,) = publisher.publish("metered", tmp_path / "bundle").runs
    text, log = contents(tmp_path / "bundle"), Export(tmp_path / "bundle/logs" / f"{revealing.run}.longplay")
    assert not [word for word in ("gpubox", "/ada", "-ada", "\\ada", "account-4711") if word in text]
    assert (run.verified, run.resealed_requests, run.withheld_files) == (True, 2, 1)
    report = asyncio.run(verify(log))
    assert report.ok and "nothing proves that it asked no other model" in report.warnings[0]
    body = asyncio.run(body_of_turn(log, 2))
    said, picture, _ = body["messages"][0]["content"]
    assert (body["system"], body["metadata"]) == ("I am on host-1, in ~/play.", {"user_id": "(id)"})
    assert said["text"] == 'Say "~\\notes"\n~/.claude/projects/~-play/memory'
    screenshots = {result.picture.blob.sha256 for result in revealing.of("tool.finished") if result.picture}
    images = list((tmp_path / "bundle/images").rglob("*.*"))
    assert {path.stem for path in images} == screenshots
    assert base64.b64decode(picture["source"]["data"]) in [path.read_bytes() for path in images]
    with pytest.raises(UsageError, match=r"no metered request in turn 9\. The nearest is in turn 2"):
        asyncio.run(body_of_turn(log, 9))


def test_verify_finds_a_changed_message_in_every_request_that_has_it(revealing):
    def changed(event):
        data = msgspec.Raw(bytes(event.raw).replace(b"I am on", b"We are on"))
        return envelope.decode(replace(event.record(), data=data), event.seq, event.lane)

    problems = asyncio.run(verify(ListSource(revealing.run, map(changed, revealing.events)))).problems
    assert sum("is not the one that the log gives" in problem for problem in problems) == 2


def test_a_credential_in_a_body_blocks_the_bundle(publisher, tmp_path):
    servers = [{"name": "wiki", "authorization_token": "abcdefghijklmnop"}]
    played = played_with(publisher, tmp_path, lambda screenshot: {"mcp_servers": servers})
    publisher.record_series("secret", [played.run])
    with pytest.raises(BlockedError, match="authorization_token, holds a credential"):
        publisher.publish("secret", tmp_path / "bundle")
    publisher.publish("secret", tmp_path / "bundle", redact=True)
    assert "abcdefghijklmnop" not in contents(tmp_path / "bundle")


def test_a_run_without_the_meter_has_no_request_to_print(publisher, tmp_path):
    async def agent(stage):
        async with session_of(stage) as session:
            await session.play(turn("observe"))

    played = play_outside(publisher.address, tmp_path, agent, max_turns=1)
    with pytest.raises(UsageError, match="without the meter"):
        asyncio.run(body_of_turn(ListSource(played.run, played.events), 1))
