"""Calls in each model family's own markup, and names with that markup stuck to them."""

import json

import pytest

from longplay.producers.agent.text_tool_calls import mend, recover
from longplay.schemas.model import Call, Native, Reply
from support.model_markup import (
    ARGUMENTS,
    FAMILIES,
    HERMES,
    JSON,
    PYTHON,
    QWEN,
    SAY,
    TOOLS,
    found,
    marked,
)

each_family = pytest.mark.parametrize("written", FAMILIES.values(), ids=FAMILIES)


@each_family
def test_a_familys_calls_are_taken_whole_or_not_at_all(written):
    assert recover(written, TOOLS) == ("", [("say", ARGUMENTS)])
    assert recover(f"First.\n{written}\nThen.", TOOLS) == ("First.\n\nThen.", [("say", ARGUMENTS)])
    assert found(f"{written}\n{written}") == [SAY, SAY]
    assert found(f"<think>Perhaps {written}</think>No.") == found(f"Perhaps {written}</think>No.") == []
    unknown = written.replace("say", "fly")
    assert found(f"{written}\n{unknown}") == found(f"{unknown}\n{written}") == []
    assert found(written + written[: written.index("12") + 1]) == []


@pytest.mark.parametrize(
    ("text", "prose"),
    [
        (f"[{PYTHON}]", ""),
        (PYTHON, ""),
        (f"[{JSON}]", ""),
        (f"say[ARGS]{ARGUMENTS}", ""),
        (f"I will say it.\n{JSON}", "I will say it."),
        (f"<think>Hm.</think>\n[{PYTHON}]", "<think>Hm.</think>"),
        (f"I use the <tool_call> tag. {HERMES}", "I use the <tool_call> tag."),
        (f"<|channel|>analysis<|message|>Hm.<|end|>{FAMILIES['harmony']}", "Hm."),
        (f'{{"text": "Saying.", "calls": [{JSON}]}}', "Saying."),
        (json.dumps({"calls": [{"name": "say", "arguments": ARGUMENTS}], "text": "\ud800"}), "\\ud800"),
        (f'Here:\n```json\n{{"text": "Saying.", "calls": [{JSON}]}}\n```', "Here:\nSaying."),
    ],
)
def test_a_call_needs_no_markup_if_it_is_the_answer(text, prose):
    assert recover(text, TOOLS) == (prose, [("say", ARGUMENTS)])


@pytest.mark.parametrize(
    "written",
    [
        "<tool_call>look</tool_call>",
        "<function=look>\n</function>",
        "[TOOL_CALLS]look[ARGS]{}",
        "<|tool_call>call:look{}<tool_call|>",
        '<tool_call>{"name": "functions.look", "arguments": ""}</tool_call>',
    ],
)
def test_a_call_may_have_no_arguments(written):
    assert found(written) == [("look", {})]


@pytest.mark.parametrize(
    "text",
    [
        "look",
        "I will look() now.",
        f"{JSON} is what I would send.",
        '{"text": "Nothing.", "calls": []}',
        '{"look": "around"}',
        f"{HERMES}<tool_call>",
        f"{HERMES} and <tool_call>something</tool_call>",
        f"<tool_call>something</tool_call>{HERMES}",
        f"<tool_call>{JSON} and more</tool_call>",
        f"Both:\n{JSON[:-9]}\n{JSON}",
        f"```json\n{JSON}\n```\n```json\n{JSON[:-9]}\n```",
        f"```sh\n{HERMES}\n```",
        QWEN.removesuffix("</function>"),
        QWEN.replace("times", "text"),
        pytest.param(f"{HERMES} Again. " * 300, id="too many blocks"),
        pytest.param("<tool_call>" + JSON * 1100, id="too many calls"),
        pytest.param("</think>a(" * 20 + f"</think>{HERMES}", id="too many fresh starts"),
        pytest.param("a" * 300_000 + HERMES, id="too long"),
    ],
)
def test_what_is_not_surely_a_whole_plan_stays_text(text):
    assert recover(text, TOOLS) == (text, [])


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("<think>", "</think>"),
        ("", "</think>"),
        ("An open ``` fence ", "</think>"),
        ("<seed:think>", "</seed:think>"),
        ("[THINK]", "[/THINK]"),
        ("<|START_THINKING|>", "<|END_THINKING|>"),
        ("<|channel>thought\n", "<channel|>"),
        ("<|channel|>analysis<|message|>", "<|end|>"),
        ("analysisWe could ", "assistantfinal"),
        (" to=self<|message|>", "<|eom|>"),
        ("<|open|>think<|sep|>", "<|close|>think<|sep|>"),
        ("Here is my thought process:", "Here is my response:"),
    ],
)
def test_drafts_in_reasoning_are_passed_over(opening, closing):
    drafts = "<tool_call>look</tool_call> or <tool_call>{broken</tool_call>"

    assert found(f"{opening}{drafts}{closing}{HERMES}") == [SAY]
    assert found(f"{opening}{HERMES}{closing}") == []


@pytest.mark.parametrize(
    ("key", "written", "value"),
    [
        ("text", "true", "true"),
        ("text", "  two\n\nlines &amp; <b> ", "  two\n\nlines &amp; <b> "),
        ("text", "", ""),
        ("text", f"</think>{HERMES}", f"</think>{HERMES}"),
        ("old", "5", "5"),
        ("tone", " 1 ", "1"),
        ("times", " -3 ", -3),
        ("times", "many", "many"),
        ("times", "NaN", "NaN"),
        ("times", "1 + 1", "1 + 1"),
        ("loud", "True", True),
        ("spots", '[{"x": 1}]', [{"x": 1}]),
        ("spots", "[{'x': None}]", [{"x": None}]),
        ("other", "1", "1"),
    ],
)
def test_a_tagged_value_has_the_type_that_the_tool_gives_it(key, written, value):
    text = f"<function=say>\n<parameter={key}>\n{written}\n</parameter>\n</function>"

    assert found(text) == [("say", {key: value})]


@pytest.mark.parametrize(
    "written",
    [
        '<|tool_call>call:say{spots:[{x:1,label:<|"|>2, {a}:<|"|>}],loud:true}<tool_call|>',
        marked(
            '<invoke name="say"><spots><item><x>1</x><label>2, {a}:</label></item></spots><loud>true</loud>'
            "</invoke>"
        ),
    ],
)
def test_values_may_nest(written):
    assert found(written) == [("say", {"spots": [{"x": 1, "label": "2, {a}:"}], "loud": True})]


@pytest.mark.parametrize(
    "name",
    [
        "functions.say",
        "functions.say:0",
        "functions/say",
        "default_api.say",
        "to=functions.say",
        " say\n",
        "say()",
        "say<|channel|>commentary",
        "functions.say<|channel|>commentary <|constrain|>json",
        "saycommentary",
        "[TOOL_CALLS]say",
        "<tool_call>say",
        "say</arg_value>",
    ],
)
def test_a_name_loses_its_prefix_and_stray_tokens(name):
    reply = Reply(calls=(Call("a", name, ARGUMENTS), Call("b", "fly", "{}")))
    mended, written = mend(reply, TOOLS, "found")

    assert mended.calls == (Call("a", "say", ARGUMENTS), Call("b", "fly", "{}"))
    assert name in written


@pytest.mark.parametrize(
    "name",
    [
        "say",
        "sai",
        "Say",
        "say_it",
        "do not say",
        "browser.say",
        "say.look",
        "say look",
        "say<|channel|>commentary to=functions.look",
        "assistant<|channel|>commentary",
        "functions.",
    ],
)
def test_no_name_is_guessed(name):
    reply = Reply(text=HERMES, calls=(Call("a", name, "{}"),))

    assert mend(reply, TOOLS, "found") == (reply, None)


def test_a_mended_reply_keeps_its_reasoning():
    kept = {"reasoning": "Hm.", "native": Native("chat:m", "[]")}

    assert mend(Reply(text=f"Now. {QWEN}", **kept), TOOLS, "found") == (
        Reply(text="Now.", calls=(Call("found_0", "say", ARGUMENTS),), **kept),
        f"Now. {QWEN}",
    )


def test_an_empty_reply_is_played_if_its_reasoning_ends_in_native_calls():
    reasoning = f"I need the <tool_call> tag:\n{HERMES}\n{QWEN}\n"
    mended, written = mend(Reply("empty", reasoning=reasoning, detail="No text."), TOOLS, "found")

    assert (mended.status, mended.detail, mended.reasoning) == ("ok", "", reasoning)
    assert ([call.name for call in mended.calls], written) == (["say", "say"], f"{HERMES}\n{QWEN}")


@pytest.mark.parametrize(
    "reply",
    [
        Reply("empty", reasoning=f"{HERMES} Or not."),
        Reply("empty", reasoning=f"First {HERMES} and then {HERMES}"),
        Reply("empty", reasoning=f"Perhaps\n```json\n{JSON}\n```"),
        Reply("empty", reasoning=f"<tool_call>{{broken</tool_call>{HERMES}"),
        Reply("empty", reasoning=f"<tool_call>broken</tool_call>{HERMES}"),
        Reply("empty", reasoning=f"<tool_call>fly</tool_call>{HERMES}"),
        Reply("ok", "Let me think on.", reasoning=HERMES),
        Reply("cut_off", HERMES, reasoning=HERMES),
        Reply("malformed", HERMES),
    ],
)
def test_nothing_else_is_taken_from_reasoning_or_from_a_reply_that_is_not_whole(reply):
    assert mend(reply, TOOLS, "found") == (reply, None)
