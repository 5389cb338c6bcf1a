"""Calls in each model family's own markup, and names with that markup stuck to them."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longplay.producers.agent.text_tool_calls import mend, recover
from longplay.schemas.model import Call, Native, Reply
from longplay.schemas.request import OfferedTool
from support.model_conversation import LOOK

SPOT = {"type": "object", "properties": {"x": {"type": "integer"}, "label": {"type": "string"}}}
PROPERTIES = {
    "text": {"type": "string"},
    "times": {"type": "integer"},
    "loud": {"type": "boolean"},
    "spots": {"type": "array", "items": SPOT},
    "tone": {"type": "string", "enum": ["1", "calm"]},
    "old": {"anyOf": [{"type": "string"}, {"type": "null"}]},
}
TOOLS = [OfferedTool("say", "Says it.", {"type": "object", "properties": PROPERTIES}), LOOK]
SAY = ("say", {"text": "12", "times": 2})
ARGUMENTS = json.dumps(SAY[1])
JSON = f'{{"name": "say", "arguments": {ARGUMENTS}}}'
PYTHON = 'say(text="12", times=2)'
QWEN = "<function=say>\n<parameter=text>\n12\n</parameter>\n<parameter=times>\n2\n</parameter>\n</function>"
GLM = "<arg_key>text</arg_key><arg_value>12</arg_value>\n<arg_key>times</arg_key>\n<arg_value>2</arg_value>"
HERMES = f"<tool_call>\n{JSON}\n</tool_call>"


def wide(text):
    """DeepSeek's and Step's bars and gaps."""
    return text.replace("|", "\uff5c").replace("~", "\u2581")


def invoke(prefix=""):
    values = "".join(f'<{prefix}parameter name="{k}">{v}</{prefix}parameter>\n' for k, v in SAY[1].items())
    return f'<{prefix}invoke name="say">\n{values}</{prefix}invoke>'


def prefixed(text, prefix):
    return text.replace("<", f"<{prefix}").replace(f"<{prefix}/", f"</{prefix}")


def marked(text):
    return text.replace("<", "]<]minimax[>[<")


DSML = invoke().replace('"text"', '"text" string="true"').replace('"times"', '"times" string="false"')
FAMILIES = {
    "hermes": HERMES,
    "hermes, fenced": f"<tool_call>\n```json\n{JSON}\n```\n</tool_call>",
    "qwen2.5-coder": f"<tools>{JSON}</tools>",
    "qwen3-coder": f"<tool_call>\n{QWEN}\n</tool_call>",
    "qwen3-coder, bare": QWEN,
    "qwen3-coder, only closed": f"{QWEN}\n</tool_call>",
    "qwen3-coder, values not closed": QWEN.replace("</parameter>\n", ""),
    "qwen3-coder, function not closed": f"<tool_call>{QWEN.removesuffix('</function>')}</tool_call>",
    "qwen3-coder, fenced": f"```xml\n{QWEN}\n```",
    "seed-oss": f"<seed:tool_call>{QWEN}</seed:tool_call>",
    "zaya": f"<zyphra_tool_call>{QWEN}</zyphra_tool_call>",
    "mistral, old": f'[TOOL_CALLS] [{JSON[:-1]}, "id": "abcdefghi"}}]',
    "mistral": f"[TOOL_CALLS]say[ARGS]{ARGUMENTS}",
    "mistral, with an id": f"[TOOL_CALLS]say[CALL_ID]abcdefghi[ARGS]{ARGUMENTS}</s>",
    "mistral, with no [ARGS]": f"[TOOL_CALLS]say{ARGUMENTS}",
    "llama 3": f'<|python_tag|>{{"type": "function", "name": "say", "parameters": {ARGUMENTS}}}<|eom_id|>',
    "llama 3, built in": '<|python_tag|>say.call(text="12", times=2)<|eom_id|>',
    "llama 3, function": f"<function=say>{ARGUMENTS}</function>",
    "llama 4": f"<|python_start|>[{PYTHON}]<|python_end|>",
    "lfm2": f"<|tool_call_start|>[{PYTHON}]<|tool_call_end|>",
    "olmo 3": f"<function_calls>{PYTHON}\n</function_calls>",
    "deepseek v3": wide(
        f"<|tool~calls~begin|><|tool~call~begin|>function<|tool~sep|>say\n```json\n{ARGUMENTS}\n```"
        "<|tool~call~end|><|tool~calls~end|>"
    ),
    "deepseek v3.1": wide(
        f"<|tool~calls~begin|><|tool~call~begin|>say<|tool~sep|>{ARGUMENTS}<|tool~call~end|><|tool~calls~end|>"
    ),
    "deepseek v3.2": wide(prefixed(f"<function_calls>\n{DSML}\n</function_calls>", "|DSML|")),
    "deepseek v4": wide(prefixed(f"<tool_calls>\n{DSML}\n</tool_calls>", "|DSML|")),
    "deepseek v4.1": wide(prefixed(f"<calls>\n{DSML}\n</calls>", "|DSML| ")),
    "kimi k2": "<|tool_calls_section_begin|><|tool_call_begin|>functions.say:0<|tool_call_argument_begin|>"
    f"{ARGUMENTS}<|tool_call_end|><|tool_calls_section_end|>",
    "kimi k3": '<|open|>tools<|sep|><|open|>call tool="say" index="1"<|sep|>'
    '<|open|>argument key="text" type="string"<|sep|>12<|close|>argument<|sep|>'
    '<|open|>argument key="times" type="number"<|sep|>2<|close|>argument<|sep|>'
    "<|close|>call<|sep|><|close|>tools<|sep|>",
    "glm 4.5": f"<tool_call>say\n{GLM}\n</tool_call>",
    "glm 4.7": f"<tool_call>say{GLM}</tool_call>",
    "hunyuan, jamba": f"<tool_calls>[{JSON}]</tool_calls>",
    "hunyuan 3": f"<tool_calls><tool_call>say<tool_sep>{GLM}</tool_call></tool_calls>",
    "hunyuan 4": f"<tool_calls><tool_call>say{GLM}</tool_call></tool_calls>".replace(">", ":open>"),
    "k2 horizon": prefixed(
        f"<tool_call>say\n{GLM.replace('key><', 'key><arg_type>string</arg_type><')}</tool_call>", "ifm|"
    ),
    "minimax m2": f"<minimax:tool_call>{invoke()}</minimax:tool_call>",
    "minimax m3": marked(
        '<tool_call><invoke name="say"><text>12</text><times>2</times></invoke></tool_call>'
    ),
    "invoke": f"<function_calls>\n{invoke()}\n</function_calls>",
    "dots": f"<dots_function_call>{invoke()}</dots_function_call>",
    "muse": f"<|start|>assistant to=say<|message|><atem:function_calls>{invoke('atem:')}"
    "</atem:function_calls><|eom|>",
    "step 3": wide(
        f"<|tool_calls_begin|><|tool_call_begin|>function<|tool_sep|>{invoke('steptml:')}"
        "<|tool_call_end|><|tool_calls_end|>"
    ),
    "minicpm": '<function name="say"><param name="text"><![CDATA[12]]></param><param name="times">2</param>'
    "</function>",
    "granite 3": f"<|tool_call|> [{JSON}]",
    "granite 20b": f"<function_call> {JSON}",
    "internlm": f'<|action_start|><|plugin|>\n{{"name": "say", "parameters": {ARGUMENTS}}}<|action_end|>',
    "phi-4-mini": f"functools[{JSON}]",
    "longcat": f"<longcat_tool_call>{JSON}</longcat_tool_call>",
    "nemotron": f"<TOOLCALL>[{JSON}]</TOOLCALL>",
    "functiongemma": "<start_function_call>call:say{text:<escape>12<escape>,times:2}<end_function_call>",
    "gemma 4": '<|tool_call>call:say{text:<|"|>12<|"|>,times:2}<tool_call|>',
    "cohere": f'<|START_ACTION|>[{{"tool_call_id": "0", "tool_name": "say", "parameters": {ARGUMENTS}}}]'
    "<|END_ACTION|>",
    "apertus": f'<|tools_prefix|>[{{"say": {ARGUMENTS}}}]<|tools_suffix|>',
    "gigachat": f"<|message_sep|>\n\nfunction call<|role_sep|>\n{JSON}",
    "inkling": f'<|message_model|><|content_invoke_tool_json|>{{"name": "say", "args": {ARGUMENTS}}}'
    "<|end_message|>",
    "ergo": f"<ctrl3>{JSON}<ctrl4>",
    "plamo": (
        "<begin_tool_requests><begin_tool_request><begin_tool_name>say<end_tool_name><begin_tool_arguments>"
        f"{ARGUMENTS}<end_tool_arguments><end_tool_request><end_tool_requests>"
    )
    .replace("<", "<|plamo:")
    .replace(">", ":plamo|>")
    .replace("{", "<|plamo:constrain|>json<|plamo:msg|>{"),
    "lm studio": f"[TOOL_REQUEST]{JSON}[END_TOOL_REQUEST]",
    "harmony": f"<|channel|>commentary to=functions.say <|constrain|>json<|message|>{ARGUMENTS}<|call|>",
    "harmony, name first": "<|start|>assistant to=functions.say<|channel|>commentary json<|message|>"
    + ARGUMENTS,
    "harmony, tokens dropped": f"assistantcommentary to=functions.say json{ARGUMENTS}",
}
each_family = pytest.mark.parametrize("written", FAMILIES.values(), ids=FAMILIES)


def found(text):
    return [(name, json.loads(arguments)) for name, arguments in recover(text, TOOLS)[1]]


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


@pytest.mark.parametrize(
    ("start", "unit"),
    [
        ("", "<function=say>"),
        ("", "</think>"),
        ("", "to=a"),
        ("<function=say>", "<parameter=text>"),
        ("<function=say><parameter=text>", "<![CDATA["),
        ("<function=say><parameter=text>", " \n"),
        ("<function=say>", "<parameter=text><![CDATA["),
        ("<tool_call>say{", "<escape>a"),
        ("<tool_call>say{a:", "["),
        ("<tool_call>say", " "),
        ('<invoke name="say">', marked("<item>")),
    ],
)
def test_a_huge_text_of_markup_is_got_through(start, unit):
    assert found(start + unit * (20_000 // len(unit))) == []


@st.composite
def damaged(draw):
    """A family's markup, with a part cut out or a part of another's put in."""
    text, other = (draw(st.sampled_from(list(FAMILIES.values()))) for _ in range(2))
    start, stop = sorted(draw(st.integers(0, len(text))) for _ in range(2))
    return text[:start] + other[draw(st.integers(0, len(other))) :] + text[stop:]


@settings(deadline=None, derandomize=True, database=None, max_examples=200)
@given(damaged(), st.sampled_from(["ok", "empty"]))
def test_damaged_markup_is_left_alone_or_gives_storable_calls_to_offered_tools(text, status):
    reply = Reply(status, text, text)
    mended, written = mend(reply, TOOLS, "found")

    assert (mended == reply) == (written is None) == (not mended.calls)
    for call in mended.calls:
        assert call.name in ("say", "look")
        assert type(json.loads(call.arguments.encode())) is dict


@settings(deadline=None, derandomize=True, database=None, max_examples=50)
@given(st.lists(st.sampled_from([*"a \n\\\"'{}é", "</think>", "</tool_call>", "```", QWEN])).map("".join))
def test_a_json_string_arrives_unchanged_whatever_markup_it_holds(value):
    arguments = json.dumps({"text": value}, ensure_ascii=False)
    for family in ("hermes", "mistral", "kimi k2", "harmony", "deepseek v3", "llama 3, function"):
        assert found("Now. " + FAMILIES[family].replace(ARGUMENTS, arguments)) == [("say", {"text": value})]
