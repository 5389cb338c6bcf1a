"""Reading the calls that stand together at one place in a text, in any family's markup."""

import json
import re
from collections.abc import Mapping
from typing import Any

from longplay.producers.agent.text_tool_calls import markup, values
from longplay.producers.agent.text_tool_calls.values import Tools
from longplay.schemas.text import encodable

Calls = list[tuple[str, str]]  # Each tool's name, and its arguments as JSON.

_MAX_STEPS = 1024  # Calls and tokens.
_SPACE = re.compile(r"\s*+")
_CLOSING_FENCE = re.compile("```")
_SEPARATOR = re.compile(r"[,;]")
_CODE = re.compile(r"[\[{#]|```|[\w.]{1,200}+\(")
_NAMED = re.compile(
    rf"{markup.NAME.pattern}\s*+(?:\{{|{markup.BEFORE_ARGUMENTS.pattern}|{markup.PARAMETER.pattern})"
)
_NAME_ALONE = re.compile(rf"{markup.NAME.pattern}\s*+(?:{markup.CLOSING.pattern})")
_CODE_END = markup.any_of(markup.OPENING, markup.CLOSING, markup.END_OF_TURN, r"```|\Z")
# A model may forget to close a value before it begins the next, or ends the call.
_VALUE_END = re.compile(
    rf"{markup.PARAMETER_END.pattern}|(?={markup.PARAMETER.pattern}|{markup.INVOKE_END.pattern})"
)
_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_LAYOUT = re.compile(r"\A\r?\n|\r?\n[ \t]{0,32}\Z")
_SAID_TO_BE_TEXT = re.compile(r'string="true"|type="string"')
_SAID_TO_BE_JSON = re.compile(r'string="false"')


class CallReader:
    """The calls that stand together in a text, from `start` to `end`. `read` moves `end` past them."""

    def __init__(self, text: str, start: int, tools: Tools) -> None:
        self._text, self._tools = text, tools
        self._calls_at_opening = 0
        self.start = self.end = start
        self.calls: Calls = []
        self.said: list[str] = []  # Prose that came inside a command client's object.

    def read(self, opened: bool = False) -> None:
        """Reads up to the first thing that is not a call or its markup. Raises one of `values.UNREADABLE`.

        JSON, Python and a bare name are calls only after an opening token, or if `opened`.
        """
        for _ in range(_MAX_STEPS):
            if self._take(markup.OPENING):
                opened, self._calls_at_opening = True, len(self.calls)
            elif self._take(markup.CLOSING) or self._take(markup.END_OF_TURN):
                opened = False
            elif head := self._take(markup.INVOKE):
                self._invoke(markup.captured(head))
            elif head := self._take(markup.ADDRESS):
                if not (self._peek(markup.OPENING) or self._peek(markup.INVOKE)):
                    self._named(markup.captured(head))
            elif not opened:
                break
            elif self._peek(_NAMED) or self._peek(_NAME_ALONE):
                self._named(markup.captured(self._expect(markup.NAME)))
            elif self._peek(_CODE):
                self._code()
            elif not (self.calls and self._take(_SEPARATOR)):
                break
        else:
            raise ValueError("too many calls")
        if self.calls and self._calls_at_opening == len(self.calls):
            raise ValueError("the last call was begun and not written")

    def _add(self, found: values.Found) -> None:
        for name, arguments in found:
            self.calls.append((name, encodable(json.dumps(arguments, ensure_ascii=False, allow_nan=False))))

    def _next(self) -> int:
        """Where the next thing other than white space is."""
        space = _SPACE.match(self._text, self.end)
        return space.end() if space else self.end

    def _peek(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return pattern.match(self._text, self._next())

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := self._peek(pattern):
            self.end = match.end()
        return match

    def _expect(self, pattern: re.Pattern[str]) -> re.Match[str]:
        if match := self._take(pattern):
            return match
        raise ValueError("the markup is not whole")

    def _open_fence(self) -> bool:
        fence = self._take(markup.FENCE)
        if fence and (fence["language"] or "").lower() not in markup.LANGUAGES:
            raise ValueError("not a language for calls")
        return bool(fence)

    def _code(self) -> None:
        """Calls as JSON or as Python, which may be in a fence of their own."""
        fenced = self._open_fence()
        try:
            value, self.end = values.json_at(self._text, self._next())
        except ValueError:
            stop = _CODE_END.search(self._text, self.end)
            assert stop
            self._add(values.python_calls(self._text[self.end : stop.start()], self._tools))
            self.end = stop.start()
        else:
            self._add(values.calls_in(value, self._tools))
            if isinstance(value, dict) and "calls" in value and isinstance(value.get("text"), str):
                self.said.append(encodable(value["text"]))
        if fenced:
            self._expect(_CLOSING_FENCE)

    def _named(self, written: str) -> None:
        """The arguments after a name: an object, or tagged values that a closing token ends."""
        name = values.offered_name(written, self._tools)
        self._take(markup.BEFORE_ARGUMENTS)
        if (arguments := self._object()) is None:
            arguments = self._tagged(self._tools[name].parameters)
            self._expect(markup.CLOSING)
        self._add([(name, arguments)])

    def _invoke(self, written: str) -> None:
        """The arguments and the end of a call that is written as XML."""
        name = values.offered_name(written, self._tools)
        if (arguments := self._object()) is not None:
            self._take(markup.INVOKE_END)
        else:
            arguments = self._tagged(self._tools[name].parameters)
            if not self._take(markup.INVOKE_END):
                self._expect(markup.CLOSING)
        self._add([(name, arguments)])

    def _object(self) -> dict[str, Any] | None:
        """Arguments as one object, in JSON or in Gemma's notation. None if no object begins here."""
        fenced = self._open_fence()
        if not self._text.startswith("{", start := self._next()):
            return None
        try:
            arguments, self.end = values.json_at(self._text, start)
        except ValueError:
            arguments, self.end = values.gemma_at(self._text, start)
        if fenced:
            self._expect(_CLOSING_FENCE)
        return dict(arguments)

    def _tagged(self, schema: Mapping[str, Any]) -> dict[str, Any]:
        """Arguments that each stand in a tag."""
        arguments: dict[str, Any] = {}
        properties = schema.get("properties", {})
        while True:
            if head := self._take(markup.PARAMETER):
                key = markup.captured(head)
                value = self._parameter(head[0], properties.get(key, {}))
            elif self._peek(markup.OPENING):
                return arguments
            elif head := self._take(markup.ELEMENT):
                key = head[2]
                value = self._element(head, properties.get(key, {}))
            else:
                return arguments
            if key in arguments:
                raise ValueError("an argument is repeated")
            arguments[key] = value

    def _parameter(self, head: str, schema: Mapping[str, Any]) -> Any:
        if verbatim := self._take(_CDATA):
            self._expect(markup.PARAMETER_END)
            return values.typed(verbatim[1], schema)
        if not (stop := _VALUE_END.search(self._text, self.end)):
            raise ValueError("a value does not end")
        text, self.end = self._text[self.end : stop.start()], stop.end()
        if _SAID_TO_BE_TEXT.search(head):
            return text
        return values.typed(_LAYOUT.sub("", text), values.ANY if _SAID_TO_BE_JSON.search(head) else schema)

    def _element(self, head: re.Match[str], schema: Mapping[str, Any]) -> Any:
        """The value in a tag of its own name. Only MiniMax's marked tags nest."""
        closing = f"{head[1] or ''}</{head[2]}>"
        first = self._peek(markup.ELEMENT)
        if not (head[1] and first and first[1]):
            stop = self._text.index(closing, self.end)
            text, self.end = self._text[self.end : stop], stop + len(closing)
            return values.typed(_LAYOUT.sub("", text), schema)
        value: Any = []
        if first[2] == "item" and "item" not in schema.get("properties", ()):
            while item := self._take(markup.ELEMENT):
                value.append(self._element(item, schema.get("items", {})))
        else:
            value = self._tagged(schema)
        self._expect(re.compile(re.escape(closing)))
        return value
