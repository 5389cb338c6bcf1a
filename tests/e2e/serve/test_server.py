"""`longplay serve` over plain HTTP: what it streams, and how it ends."""

import json
import signal
from urllib.parse import urlsplit

import httpx2
import pytest

from longplay.schemas import events
from longplay.schemas.base import Picture
from support.browser import serve
from support.cli import wait_for
from support.long_run import LongRun, filmed, jpeg
from support.written import write

TOKEN = "correct-horse-battery-staple"


@pytest.fixture
def http(site):
    with httpx2.Client(
        trust_env=False, timeout=60, headers={"Authorization": f"Bearer {site.token}"}
    ) as client:
        yield client


def messages(response):
    fields = {}
    for line in response.iter_lines():
        name, _, value = line.partition(": ")
        fields[name] = value
        if not line and "data" in fields:
            yield fields | {"data": json.loads(fields["data"])}
            fields = {}


def first_message(http, url, **headers):
    with http.stream("GET", url, headers=headers) as response:
        return next(messages(response))


def write_run(site, run, turns=2):
    async def work(log):
        return await (await LongRun(log, run).start()).play(turns)

    return site.write(work)


def test_stop_needs_the_header_and_is_the_operators_event(site, http):
    write_run(site, "to-stop")
    stop = f"{site.url}api/runs/to-stop/stop"
    assert http.get(stop).status_code == 405
    assert http.post(stop).status_code == 403
    assert http.post(stop, headers={"X-Longplay": "1", "Origin": "http://other.invalid"}).status_code == 403
    assert (
        first_message(http, f"{site.url}api/runs/to-stop")["data"]["now"]["card"]["status"] == "interrupted"
    )

    assert http.post(stop, headers={"X-Longplay": "1"}).json()["ending"] == "killed"
    assert [event["role"] for event in site.cli.events("to-stop", "--kind", "run.finished")] == ["operator"]


def test_a_token_guards_every_route_and_is_never_printed(site, cli, http):
    write_run(site, "watched")
    del http.headers["Authorization"]
    cli.env |= {"LONGPLAY_SERVE_TOKEN": TOKEN, "LONGPLAY_NATS_URL": site.address.url}
    server = serve(cli, "--read-only")
    for path in ("", "static/main.js", "api/runs", "metrics", "overlay", "?token=wrong", "?token=é"):
        assert http.get(server.url + path).status_code == 401, path
    assert http.get(server.url, headers={"Authorization": f"Bearer {TOKEN}x"}).status_code == 401
    assert http.get(f"{server.url}metrics", headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200
    assert not http.cookies

    cookie = http.get(f"{server.url}?token={TOKEN}").headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert TOKEN not in cookie
    assert first_message(http, f"{server.url}api/runs/watched")["data"]["run"]["controls"] is False
    refusal = http.post(f"{server.url}api/runs/watched/stop", headers={"X-Longplay": "1"})
    assert (refusal.status_code, refusal.text) == (403, "This server is read-only.")

    with http.stream("GET", f"{server.url}api/runs") as response:
        stream = messages(response)
        next(stream)
        server.send_signal(signal.SIGTERM)
        list(stream)  # A body that was cut short would raise.
    assert server.wait(60) == 0
    assert (server.out.read_text(), server.err.read_text()) == (f"{server.url}\n", "")


def test_ctrl_c_ends_it_with_a_stream_open(cli, http):
    server = serve(cli)
    with http.stream("GET", f"{server.url}api/runs?token={server.token}") as response:
        stream = messages(response)
        assert next(stream)["data"] == {"running": [], "ended": []}
        server.send_signal(signal.SIGINT)
        assert list(stream) == []
    assert (server.wait(60), server.err.read_text()) == (0, "")


def test_bad_settings_are_refused_in_one_line(site, cli):
    assert "Choose another --port" in cli("serve", "--port", urlsplit(site.url).port, code=2).stderr
    cli.env["LONGPLAY_SERVE_TOKEN"] = "hunter2"
    (line,) = cli("serve", "--port", 0, code=2).stderr.splitlines()
    assert "16 or more" in line
    assert "hunter2" not in line


def test_a_stream_resumes_with_only_what_changed(site, http):
    write_run(site, "resumed")
    url = f"{site.url}api/runs/resumed"
    first = first_message(http, url)
    assert first["data"].keys() == {"run", "outline", "now", "live"}

    async def trip(log):
        await write(await log.claim("resumed", "watchdog"), events.WatchdogTripped("stall", "alert", "Idle."))

    site.write(trip)
    missed = first_message(http, url, **{"Last-Event-ID": first["id"]})["data"]
    assert missed.keys() == {"outline", "now"}
    assert missed["now"]["trips"][0]["rule"] == "stall"


def test_a_blob_is_served_only_as_the_picture_that_its_bytes_are(site, http):
    async def work(log):
        run = await LongRun(log, "blobs").start()
        page = await log.blobs.put("blobs", b"<svg onload='alert(1)'/>")
        await run.play(1, picture=Picture(page, "image/svg+xml", 1, 1))
        return run.picture.blob, page

    picture, page = site.write(work)
    answer = http.get(f"{site.url}api/runs/blobs/pictures/{picture.sha256}-{picture.size}")
    assert (answer.content, answer.headers["content-type"]) == (jpeg("gold"), "image/jpeg")
    assert answer.headers["x-content-type-options"] == "nosniff"
    for name in (f"{page.sha256}-{page.size}", f"{'0' * 64}-5", "*-5", f"{picture.sha256}-{2**40}"):
        assert http.get(f"{site.url}api/runs/blobs/pictures/{name}").status_code == 404, name


def test_a_frame_is_found_though_its_time_was_rounded_down(site, http):
    piece, data = filmed(["red", "blue"])  # The second is 10,000 ms into the piece.
    write_run(site, "rounded")
    site.write(lambda log: log.blobs.put("rounded", data))
    stills = f"{site.url}api/runs/rounded/stills/{piece.blob.sha256}-{piece.blob.size}"
    first, rounded, exact = (http.get(f"{stills}/{ms}").content for ms in (9990, 9999, 10_000))
    assert first != rounded == exact


def test_what_does_not_exist_is_said_plainly(site, http):
    write_run(site, "short")
    for path, status, words in (
        ("nobody/turns/1", 404, "no run 'nobody'"),
        ("*/turns/1", 400, "not a valid run id"),
        (f"short/turns/{'9' * 5000}", 404, "Not Found"),
        ("short/turns/3", 404, "from 0 to 2"),
        ("short/turns/2/requests/2", 404, "no request 2"),
    ):
        answer = http.get(f"{site.url}api/runs/{path}")
        assert (answer.status_code, words in answer.text) == (status, True), answer.text


def test_a_run_stays_open_while_it_is_archived(site, http):
    write_run(site, "old", turns=40)
    http.post(f"{site.url}api/runs/old/stop", headers={"X-Longplay": "1"})
    paths = [f"{site.url}api/runs/old/turns/{path}" for path in ("3", "3/requests/1/body", "40")]
    wait_for(lambda: http.get(paths[2]).json()["card"]["ending"])
    before = [http.get(path).json() for path in paths]
    site.cli("archive", "old")
    wait_for(lambda: http.get(paths[1]).status_code == 200)
    assert [http.get(path).json() for path in paths] == before
