"""The calls that a model meant, where its server left them in the text or passed on a damaged name."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from longplay.producers.agent.text_tool_calls import markup
from longplay.producers.agent.text_tool_calls.reader import CallReader, Calls
from longplay.producers.agent.text_tool_calls.values import UNREADABLE, Tools, tool_meant
from longplay.schemas.model import Call, Reply
from longplay.schemas.request import OfferedTool

MODEL_FACING = False
_MAX_CHARS = 262_144
_MAX_LANDMARKS = 256
_MAX_FRESH_STARTS = 8  # After reasoning. Each may cost a few passes over the text.
_NATIVE = markup.any_of(markup.OPENING, markup.INVOKE, markup.ADDRESS)
_LEFT_OVER = markup.any_of(markup.CLOSING, markup.INVOKE_END, markup.PARAMETER, markup.PARAMETER_END)
_LANDMARKS = {
    "reasoning": markup.REASONING.pattern,
    "reasoning_message": markup.REASONING_MESSAGE.pattern,
    "reasoning_end": markup.REASONING_END.pattern,
    "native": _NATIVE.pattern,
    "left_over": _LEFT_OVER.pattern,
    "fence": markup.FENCE.pattern,
    "json_line": r'(?m:^)(?=\[?\s{0,16}\{\s{0,16}"(?:name|type|tool|function|text|calls|tool_calls)")[\[{]',
}
_LANDMARK = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _LANDMARKS.items()))
_FENCE_END = re.compile(rf"```|(?={markup.REASONING_END.pattern})|\Z")


def mend(reply: Reply, tools: Sequence[OfferedTool], id_prefix: str) -> tuple[Reply, str | None]:
    """The reply with the calls that the model meant, and what it wrote, if that had to be changed."""
    if reply.status == "ok" and reply.calls:
        return _with_mended_names(reply, [tool.name for tool in tools])
    if reply.status == "ok":
        written = reply.text
        text, found = recover(written, tools)
    elif reply.status == "empty":
        text = ""
        written, found = _ending_reasoning(reply.reasoning, tools)
    else:
        return reply, None
    if not found:
        return reply, None
    calls = tuple(Call(f"{id_prefix}_{number}", *call) for number, call in enumerate(found))
    return replace(reply, status="ok", text=text, calls=calls, detail=""), written


def _with_mended_names(reply: Reply, offered: Sequence[str]) -> tuple[Reply, str | None]:
    calls = tuple(replace(call, name=tool_meant(call.name, offered) or call.name) for call in reply.calls)
    if calls == reply.calls:
        return reply, None
    written = [reply.text, *(f"{call.name} {call.arguments}" for call in reply.calls)]
    return replace(reply, calls=calls), "\n".join(filter(None, written))


def _ending_reasoning(reasoning: str, tools: Sequence[OfferedTool]) -> tuple[str, Calls]:
    """The native markup with which reasoning ends, and its calls.

    Qwen and others may begin a call without closing their reasoning, and a server then files it there.
    The model stopped after it to hear the result, so it is no draft. If there are other calls before it,
    nobody can tell drafts from the plan, and none is taken.
    """
    offered = {tool.name: tool for tool in tools}
    text, at = reasoning.rstrip(), 0
    if len(text) > _MAX_CHARS:
        return "", []
    for _ in range(_MAX_LANDMARKS):
        start = _NATIVE.search(text, at)
        block = _read(text, start.start(), offered) if start else None
        if start is None or block is None:
            break
        if block.calls:
            is_whole = block.end == len(text) and not _LEFT_OVER.search(text, 0, block.start)
            return text[block.start :], block.calls if is_whole else []
        at = start.end()
    return "", []


def recover(text: str, tools: Sequence[OfferedTool]) -> tuple[str, Calls]:
    """The remaining prose, and each call's name and JSON arguments.

    If any call cannot be read, or is to no tool on offer, none is taken: half of a plan is not the plan.
    """
    if len(text) > _MAX_CHARS:
        return text, []
    blocks = _BlockSearch(text, {tool.name: tool for tool in tools}).blocks()
    if not blocks:
        return text, []
    prose, at = "", 0
    for block in blocks:
        prose += text[at : block.start] + "\n".join(block.said)
        at = block.end
    # gpt-oss's chat template refuses a history that has these tokens in a message.
    prose = markup.HARMONY_FRAME.sub("\n", prose + text[at:])
    return prose.strip(), [call for block in blocks for call in block.calls]


def _read(text: str, start: int, tools: Tools, opened: bool = False) -> CallReader | None:
    """The calls at a place, or None if it only begins as a call. Markup around nothing has no calls."""
    reader = CallReader(text, start, tools)
    try:
        reader.read(opened)
    except UNREADABLE:
        return None
    return reader


class _BlockSearch:
    """One pass over a reply's text, from one landmark to the next: markup that may begin or end calls."""

    def __init__(self, text: str, tools: Tools) -> None:
        self._text, self._tools = text, tools
        self._found: list[CallReader] = []
        self._broken = False  # A call could not be read.
        self._tried_json_line = False
        self._fresh_starts = 0

    def blocks(self) -> list[CallReader]:
        at = self._answer_from(0)
        for _ in range(_MAX_LANDMARKS):
            if not (landmark := _LANDMARK.search(self._text, at)):
                return [] if self._broken else self._found
            if self._fresh_starts > _MAX_FRESH_STARTS:
                break
            at = self._visit(landmark)
        return []

    def _visit(self, landmark: re.Match[str]) -> int:
        """Takes what begins at the landmark, and returns where to search on."""
        match landmark.lastgroup:
            case "reasoning":
                return self._skip_to(markup.REASONING_END, landmark.end())
            case "reasoning_message":
                return self._skip_to(markup.MESSAGE_END, landmark.end())
            case "reasoning_end":
                # The chat template wrote the opening tag, so all before this was reasoning.
                self._found, self._broken, self._tried_json_line = [], False, False
                return self._answer_from(landmark.end())
            case "native" if not self._broken:
                return self._native(landmark)
            case "fence":
                return self._fence(landmark)
            case "json_line" if not self._tried_json_line:
                self._tried_json_line = True  # A later line could be only the end of a plan.
                return max(landmark.end(), self._rest_from(landmark.start()))
            case "left_over":
                self._broken = True
        return landmark.end()

    def _skip_to(self, closing: re.Pattern[str], start: int) -> int:
        end = closing.search(self._text, start)
        return self._answer_from(end.end()) if end else len(self._text)

    def _answer_from(self, start: int) -> int:
        """Takes an answer that is calls and nothing else, with no markup. Returns where to search on."""
        if self._found:
            return start
        self._fresh_starts += 1
        return self._rest_from(start)

    def _rest_from(self, start: int) -> int:
        block = _read(self._text, start, self._tools, opened=True)
        if not (block and block.calls) or self._text[block.end :].strip():
            return start
        self._found.append(block)
        return block.end

    def _native(self, landmark: re.Match[str]) -> int:
        block = _read(self._text, landmark.start(), self._tools)
        if block and block.calls:
            self._found.append(block)
            return block.end
        # Before any call, an opening tag with no call after it is prose that names the tag.
        if block is None or self._found:
            self._broken = True
        return landmark.end()

    def _fence(self, landmark: re.Match[str]) -> int:
        closing = _FENCE_END.search(self._text, landmark.end())
        assert closing
        source = self._text[landmark.end() : closing.start()]
        if (landmark["language"] or "").lower() in markup.LANGUAGES:
            block = _read(source, 0, self._tools, opened=True)
            if block and block.calls and not source[block.end :].strip():
                block.start, block.end = landmark.start(), closing.end()
                self._found.append(block)
            elif self._tries_a_call(source):
                self._broken = True
        return closing.end()

    def _tries_a_call(self, source: str) -> bool:
        names = "|".join(map(re.escape, self._tools))
        call = rf"""(?m:^)(?:{names})\(|["'](?:name|tool)["']: ?["'](?:{names})["']"""
        return bool(re.search(call, source) or _NATIVE.search(source))
