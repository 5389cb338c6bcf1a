"""An outside agent that times its calls: `calling_agent.py RESULT.json CALLS [GAME]`."""

import json
import sys
import time
from pathlib import Path

import longplay

_SETTLING_SECONDS = 5  # The run's other processes are still starting.


def main(result: str, calls: str, game: str | None = None) -> None:
    playing = longplay.play(game, agent="bench", max_turns=int(calls)) if game else longplay.play()
    seconds = []
    with playing:
        time.sleep(_SETTLING_SECONDS)
        while not playing.done:
            began = time.perf_counter()
            status = playing.call("step", {"number": len(seconds)}).status
            seconds.append(time.perf_counter() - began)
            assert status == "ok"
        Path(result).write_text(json.dumps(seconds), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
