"""An outside agent that times streams: `streaming_agent.py PROVIDER STREAMS CHUNKS REQUESTS`."""

import json
import os
import sys
import time

import httpx2

import longplay

_SETTLING_SECONDS = 5  # The run's other processes are still starting.
_MESSAGES = 100


def _stream(client: httpx2.Client, url: str, number: int, chunks: int) -> tuple[float, list[float]]:
    """The seconds until the first chunk, and those that each later one was on its way."""
    history = [
        {"role": "user", "content": f"{at} {'word ' * 200}"} for at in range(number, number + _MESSAGES)
    ]
    body = {"model": "bench", "messages": history, "stream": True, "max_tokens": chunks}
    began, times = time.monotonic(), []
    with client.stream("POST", f"{url}/chat/completions", json=body) as response:
        for line in response.raise_for_status().iter_lines():
            now = time.monotonic()
            if line and (sent := json.loads(line[5:])["choices"][0]["delta"].get("content")):
                times.append((float(sent), now))
    assert len(times) == chunks
    return times[0][1] - began, [came - sent for sent, came in times[1:]]


def main(provider: str, streams: int, chunks: int, requests: int) -> None:
    meter, headers = (
        os.environ["OPENAI_BASE_URL"],
        {"authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"},
    )
    found: dict[str, dict[str, list[float]]] = {
        side: {"first": [], "delays": []} for side in ("metered", "direct")
    }
    with longplay.play() as game, httpx2.Client(headers=headers, trust_env=False, timeout=60) as client:
        time.sleep(_SETTLING_SECONDS)
        for number in range(streams):
            for side, url in (("metered", meter), ("direct", provider)):
                first, delays = _stream(client, url, number, chunks)
                found[side]["first"].append(first)
                found[side]["delays"] += delays
        for number in range(1, requests + 1):
            _stream(client, meter, streams + number, 1)
        print(json.dumps(found), flush=True)
        game.call("step", {"number": 0})


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
