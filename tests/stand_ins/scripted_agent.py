"""An agent program that does as it is told: `python scripted_agent.py STEPS...`, one word for each start.

The last word serves all further starts. A word is steps with commas between: `brief`, `dig`,
`ask` (the model, through the meter), `try` (the same, ignoring an error),
`garble` (try with no model's name), `finish` (dig to the end), `hang`, or an exit code.
"""

import contextlib
import json
import os
import sys
import time
import urllib.request
from pathlib import Path


def post(url, token, body):
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    with urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)) as response:
        return json.load(response)


def call(method, **body):
    return post(
        f"{os.environ['LONGPLAY_AGENT_URL']}/agent/{method}", os.environ["LONGPLAY_AGENT_TOKEN"], body
    )


def count(name):
    """How often this has been asked in the agent's folder."""
    with Path(name).open("a") as file:
        file.write(".")
        return file.tell()


def dig():
    return call("play", calls=[["dig", json.dumps({"mark": f"dig {count('digs')}"})]])


def ask(model="stand-in"):
    request = {"model": model, "messages": [{"role": "user", "content": "What now?"}]}
    post(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", os.environ["OPENAI_API_KEY"], request)


def main(starts):
    for step in starts[min(count("starts"), len(starts)) - 1].split(","):
        if step == "brief":
            print(*call("briefing")["story"], sep="\n")
        elif step == "dig":
            dig()
        elif step == "ask":
            ask()
        elif step in ("try", "garble"):
            with contextlib.suppress(OSError):
                ask("stand-in" if step == "try" else "")
        elif step == "finish":
            while not dig()["done"]:
                pass
            time.sleep(0.3)  # So that it is known to outlive the run's end.
            print("I scored", call("scorecard")["score"])
        elif step == "hang":
            time.sleep(600)
        else:
            print("Leaving with", os.environ["LONGPLAY_AGENT_TOKEN"], file=sys.stderr)
            sys.exit(int(step))


if __name__ == "__main__":
    main(sys.argv[1:])
