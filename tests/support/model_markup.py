"""One call as each open model family writes it in a reply's text."""

import json

from longplay.producers.agent.text_tool_calls import recover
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


def found(text):
    return [(name, json.loads(arguments)) for name, arguments in recover(text, TOOLS)[1]]
