"""Calls in a family's own markup are played, over a real broker and real HTTP."""

from stand_ins.model_server import Say

QWEN = "<function=dig>\n<parameter=gold>\n{}\n</parameter>\n<parameter=mark>\n7\n</parameter>\n</function>"


def test_native_markup_and_damaged_names_are_played_and_sent_back_as_real_calls(play):
    script = [
        Say(QWEN.format(1), reasoning="Hm."),
        Say(f"<tool_call>\n{QWEN.format(2)}\n</tool_call>"),
        Say('[TOOL_CALLS]dig[ARGS]{"gold": 4}'),
        Say(calls=[("functions.dig", {"gold": 8})]),
        Say(calls=[("dig<|channel|>commentary", {"gold": 16})]),
        Say(reasoning=f"I dig.\n<tool_call>\n{QWEN.format(32)}\n</tool_call>"),
        Say(calls=[("dig", {"gold": 0})]),
    ]
    played = play(script, max_turns=len(script))

    assert (played.card.valid, played.card.score, played.card.recovered_replies) == (True, 63, 6)
    assert {result.status for result in played.results} == {"ok"}
    assert played.of("model.replied")[0].reply.reasoning == "Hm."
    replies = [m for m in played.server.requests[-1].body["messages"] if m["role"] == "assistant"]
    assert [call["function"]["name"] for m in replies for call in m["tool_calls"]] == ["dig"] * 6
