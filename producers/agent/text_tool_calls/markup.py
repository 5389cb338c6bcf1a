"""The tokens and tags with which the open model families write calls and reasoning.

Every repetition is bounded or possessive, so that a search stays linear on any text.
"""

import re


def any_of(*patterns: str | re.Pattern[str]) -> re.Pattern[str]:
    return re.compile("|".join(part if isinstance(part, str) else part.pattern for part in patterns))


_BAR = "[|\uff5c]"  # DeepSeek and Step write a full-width one.
_GAP = "[_\u2581]"
_DSML = rf"{_BAR}{{1,2}}DSML{_BAR}{{1,2}} ?"
MINIMAX = r"\]<\]minimax\[>\["  # MiniMax M3 puts it before every tag.
_LT = rf"(?:{MINIMAX})?<"
_FAMILY = rf"(?:[a-z]{{1,16}}[:|_]|{_DSML})?"  # As in <seed:tool_call> or <longcat_tool_call>.
_SUFFIX = r"(?::\w{1,32})?"  # Hunyuan's, as in <tool_call:opensource>.
_CALLS = rf"(?:{_FAMILY}(?i:tool_?calls?|function_calls?){_SUFFIX}|{_DSML}calls|tools)>"
_CALL_TOKEN = rf"<{_BAR}tool{_GAP}calls?(?:{_GAP}section)?"
_QUOTED = r"""\s{0,4}=\s{0,4}["']?([^"'<>\n]{1,200}+)["']?"""

OPENING = any_of(
    rf"{_LT}(?!end_){_CALLS}",  # Hermes, Qwen, GLM, Jamba, OLMo, FunctionGemma and most others
    rf"{_CALL_TOKEN}(?:{_GAP}(?:begin|start))?{_BAR}?>",  # DeepSeek, Kimi K2, Step, Granite, Gemma, LFM
    r"\[TOOL_CALLS\]|\[TOOL_REQUEST\]",  # Mistral; LM Studio
    r"<\|python_(?:tag|start)\|>",  # Llama
    r"<\|action_start\|>\s?<\|plugin\|>",  # InternLM
    r"<\|START_ACTION\|>",  # Cohere
    r"<\|tools_prefix\|>",  # Apertus
    r"\bfunctools(?=\[)",  # Phi-4-mini
    r"<\|function_call\|>|(?:<\|message_sep\|>\s{0,4})?function call<\|role_sep\|>",  # GigaChat
    r"(?:<\|message_model\|>\w{0,64})?<\|content_invoke_tool_json\|>",  # Inkling
    r"<\|open\|>tools<\|sep\|>",  # Kimi K3
    r"<\|plamo:begin_tool_(?:requests?|name):plamo\|>",
    r"<ctrl3>",  # Ergo
)
CLOSING = any_of(
    rf"{_LT}/{_CALLS}|<end_function_call>|<tool_call\|>",
    rf"{_CALL_TOKEN}{_GAP}end{_BAR}>",
    r"\[/TOOL_CALLS\]|\[END_TOOL_REQUEST\]",
    r"<\|(?:python_end|action_end|END_ACTION|tools_suffix|call)\|>",
    r"<\|close\|>tools<\|sep\|>",
    r"<\|plamo:end_tool_(?:requests?|arguments):plamo\|>",
    r"<ctrl4>",
)
END_OF_TURN = any_of(
    r"<\|(?:eo[mt](?:_id)?|im_end|end|end_message|return|endoftext|observation)\|>|</s>|</answer>",
    r"<\|close\|>message<\|sep\|>",
)

# A call as XML: its head, which has the name in the one group that matches, and its end.
INVOKE = any_of(
    rf"<function{_QUOTED}>",  # Qwen3-Coder, Seed-OSS, Llama
    rf"(?:function\s?<{_BAR}tool_sep{_BAR}>)?{_LT}(?:{_FAMILY}invoke|function) ?name{_QUOTED}\s?>",
    rf"<\|open\|>call tool{_QUOTED}[^<>]{{0,64}}+<\|sep\|>",
)
INVOKE_END = any_of(rf"{_LT}/(?:{_FAMILY}invoke|function)>", r"<\|close\|>call<\|sep\|>")
PARAMETER = any_of(
    rf"<parameter{_QUOTED}>",
    rf"<{_FAMILY}param(?:eter)? ?name{_QUOTED}[^<>]{{0,64}}+>",
    rf"<\|open\|>argument key{_QUOTED}[^<>]{{0,64}}+<\|sep\|>",
    rf"<{_FAMILY}arg_key{_SUFFIX}>([^<>]{{1,200}}+)</{_FAMILY}arg_key{_SUFFIX}>\s{{0,16}}"
    rf"(?:<ifm\|arg_type>[^<>]{{0,64}}+</ifm\|arg_type>\s{{0,16}})?<{_FAMILY}arg_value{_SUFFIX}>",
)
PARAMETER_END = any_of(rf"</{_FAMILY}(?:param(?:eter)?|arg_value{_SUFFIX})>", r"<\|close\|>argument<\|sep\|>")
ELEMENT = re.compile(rf"({MINIMAX})?<([\w-]{{1,64}})>")  # An argument in a tag of its own name.

# A call as a name and then its arguments.
NAME = re.compile(rf"(?:function<{_BAR}tool{_GAP}sep{_BAR}>)?([\w.:/-]{{1,200}}+)")
BEFORE_ARGUMENTS = any_of(
    r"(?:\[CALL_ID\]\w{1,64})?\[ARGS\]",
    rf"<{_BAR}?tool{_GAP}sep{_SUFFIX}{_BAR}?>|<\|tool_call_argument_begin\|>",
    r"<\|plamo:end_tool_name:plamo\|>\s?<\|plamo:begin_tool_arguments:plamo\|>"
    r"(?:<\|plamo:constrain\|>json)?(?:<\|plamo:msg\|>)?",
)

# The header of a message to a tool, in gpt-oss's harmony and in Muse. A server may have dropped its tokens.
ADDRESS = any_of(
    r"(?:<\|start\|>assistant ?)?(?:<\|channel\|>\w{1,16} ?)?to=(?!(?:self|user)\b)([\w.-]{1,200}+)"
    r"(?:[\w ]|<\|channel\|>|<\|constrain\|>){0,64}+<\|message\|>",
    r"(?:assistant)?(?:commentary|analysis) to=(functions\.[\w-]{1,200}+) ?(?:json|code)?(?=\{)",
)
HARMONY_FRAME = re.compile(r"(?:<\|start\|>assistant)?<\|channel\|>\w{1,16}<\|message\|>|<\|end\|>")

_THINK = rf"{_FAMILY}(?:think(?:ing|_fast|_faster)?|thought|reasoning|scratch_pad){_SUFFIX}>"
REASONING = any_of(
    rf"<{_THINK}|\[THINK\]|\u25c1think\u25b7",
    r"<\|(?:START_THINKING|plamo:begin_think:plamo)\|>|<\|open\|>think<\|sep\|>|<\|channel>|<ctrl1>",
    r"Here(?:'s| is) my thought process:",  # Granite
)
REASONING_END = any_of(
    rf"</{_THINK}|\[/THINK\]|\u25c1/think\u25b7",
    r"<\|(?:END_THINKING|plamo:end_think:plamo)\|>|<\|close\|>think<\|sep\|>|<channel\|>|<ctrl2>",
    r"Here(?:'s| is) my response:",
)
# Reasoning that is a message of its own, and ends as any message does.
REASONING_MESSAGE = any_of(
    r"(?:<\|channel\|>analysis|to=self)<\|message\|>|<\|content_thinking\|>", r"\Aanalysis(?=[A-Z])"
)
MESSAGE_END = any_of(
    r"<\|(?:end|eom|eot|end_message)\|>|(?=<\|start\|>)", r"assistant(?:final|(?=commentary))"
)

FENCE = re.compile(r"```(?:(?P<language>[\w+-]{0,32}+)[ \t]{0,32}+\r?\n|json\b)?")
LANGUAGES = ("", "json", "jsonc", "jsonl", "python", "python3", "py", "xml", "tool_call", "tool_code", "tool")


def captured(match: re.Match[str]) -> str:
    """The name in a pattern whose alternatives have one group each."""
    return match[match.lastindex or 0].strip()
