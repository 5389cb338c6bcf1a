"""The same work in Inspect AI. It runs in Inspect's own environment, and imports nothing of Longplay's.

`react FOLDER TURNS CONTEXT` plays. `table FOLDER` prints the CPU seconds that `events_df` takes an event.
"""

import itertools
import sys
import time

from inspect_ai import Task, eval
from inspect_ai.agent import AgentState, react
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.tool import Tool, tool


@tool
def step() -> Tool:
    async def execute(number: int) -> str:
        """Take a step.

        Args:
            number: Which one.
        """
        return f"Step {number}. ".ljust(200, ".")

    return execute


def play(folder: str, turns: int, context: int) -> None:
    """The model states its usage and the history is cut by a slice, so Inspect counts no tokens."""
    numbers, played = itertools.count(1), itertools.count(1)

    def reply(*_: object) -> ModelOutput:
        output = ModelOutput.for_tool_call("mockllm", "step", {"number": next(numbers)}, "One more step.")
        output.usage = ModelUsage()
        return output

    async def go_on(state: AgentState) -> bool:
        del state.messages[2 : -2 * context]
        return next(played) < turns

    agent = react(tools=[step()], submit=False, on_continue=go_on)
    model = get_model("mockllm/model", custom_outputs=reply)
    (log,) = eval(Task([Sample("Walk.")], solver=agent), model=model, log_dir=folder, display="none")
    if log.status != "success" or next(played) != turns + 1:
        sys.exit(f"Inspect did not play {turns} turns: {log.error}")


def table(folder: str) -> None:
    import pandas  # noqa: F401 - Loading these is no part of the work.
    import pyarrow  # noqa: F401
    from inspect_ai.analysis import events_df

    began = time.process_time()
    rows = len(events_df(folder, quiet=True))
    print((time.process_time() - began) / rows)


if __name__ == "__main__":
    if sys.argv[1] == "react":
        play(sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
    else:
        table(sys.argv[2])
