import inspect

import longplay
from longplay.ops.cli import commands

OF_THE_OWN_LOOP = {
    *("context_tokens", "request_timeout", "reasoning_effort", "temperature", "max_output_tokens"),
    *("fallback", "interview"),
}


def flags_of(command):
    return {
        flag.name: (flag.opts, flag.secondary_opts, flag.type_descriptor.annotation, flag.default)
        for flag in commands.load(command).params
    }


def test_it_has_the_flags_of_run_that_an_outside_agent_can_use():
    of_run, of_mcp = flags_of("run"), flags_of("mcp")

    assert of_run.keys() - of_mcp.keys() == OF_THE_OWN_LOOP | {"agent_model"}  # That one is --model.
    assert of_mcp.keys() - of_run.keys() == {"port", "listen", "fork", "turn", "relayed"}
    differing = [name for name in of_run.keys() & of_mcp.keys() if of_run[name] != of_mcp[name]]
    assert differing == []


def test_longplay_play_takes_the_same_flags():
    keywords = inspect.signature(longplay.play).parameters.keys() - {"url", "token", "home"}

    assert keywords == flags_of("mcp").keys() - {"port", "listen", "as_json", "relayed"}
