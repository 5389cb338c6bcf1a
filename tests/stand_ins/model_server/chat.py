"""Chat Completions, as strict as its strictest servers, with OpenRouter's additions."""

import json

from stand_ins.model_server import messages, responses, vendors
from stand_ins.model_server.prompt import (
    Prompt,
    RejectedError,
    arguments_text,
    fields,
    in_range,
    matches,
    not_json,
    require,
    sign,
)

OPTIONAL = """tools tool_choice parallel_tool_calls max_tokens max_completion_tokens temperature top_p seed
stop reasoning_effort response_format user stream_options thinking"""
ROUTER_OPTIONAL = " reasoning provider models prompt_cache_key plugins"


class Chat:
    def __init__(self, router):
        self.router = router

    def claude(self, model):
        return self.router and model.startswith("anthropic/")

    def vendor(self, model):
        return vendors.Plain() if self.router else vendors.of(model)

    def read(self, body, reasoned):
        fields(body, "model messages", OPTIONAL + ROUTER_OPTIONAL if self.router else OPTIONAL)
        in_range(body, "temperature", 0, 2)
        require(body.get("tools") != [], "tools is an empty list")
        require(body["messages"][-1]["role"] in ("user", "tool"), "the last message must be the user's")
        vendor, options = self.vendor(body["model"]), body.get("stream_options", {})
        vendor.check_body(body)
        fields(options, "", "include_usage")
        for plugin in body.get("plugins", ()):
            fields(plugin, "id", "enabled engine")
        prompt = Prompt(body["model"])
        prompt.stream_usage = options.get("include_usage") or vendor.reports_usage_unasked
        prompt.budgeted = self.claude(prompt.model) and prompt.model.endswith("-4.5")
        for tool in body.get("tools", ()):
            if self.router and tool["type"] == "openrouter:web_search":
                fields(tool, "type", "parameters")
                fields(tool.get("parameters", {}), "", "engine max_uses max_results max_total_results")
                prompt.search = True
                continue
            fields(tool, "type function")
            fields(function := tool["function"], "name parameters", "description strict")
            prompt.tool(function["name"], function.get("description"), function["parameters"])
        last = max((at for at, m in enumerate(body["messages"]) if m["role"] == "assistant"), default=None)
        previous = None
        for at, message in enumerate(body["messages"]):
            role = message["role"]
            require(role == "tool" or role != previous, "roles must alternate")
            if role == "assistant":
                self._assistant(prompt, message, reasoned if at == last else {})
            else:
                self._other(prompt, message)
            previous = role
        prompt.all_answered()
        return prompt

    def _other(self, prompt, message):
        if message["role"] == "tool":
            fields(message, "role content tool_call_id")
            prompt.result(message["tool_call_id"])
        else:
            fields(message, "role content")
            require(message["role"] in ("system", "user"), "unknown role")
            prompt.all_answered()
        self._content(prompt, message["role"], message["content"])

    def _content(self, prompt, role, content):
        marks = "cache_control" if self.claude(prompt.model) else ""
        require(content, "a message has no content")
        for part in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if part["type"] == "image_url":
                require(role == "user", f"an image is not allowed from the {role}")
                fields(part, "type image_url", marks)
                prompt.image_url(part["image_url"]["url"])
            else:
                fields(part, "type text", marks)
                require(part["text"].strip(), "text content blocks must not be empty")
                prompt.text(role, part["text"])
            prompt.mark(part)

    def _assistant(self, prompt, message, reasoned):
        vendor = self.vendor(prompt.model)
        routed = "reasoning_details" if self.router else ""
        fields(message, "role", f"content tool_calls {vendor.message_fields} {routed}")
        content = vendor.check_reply(message, prompt.model)
        require(message.get("tool_calls") != [], "tool_calls is an empty list")
        prompt.all_answered()
        prefix = self._binding(prompt)
        for detail in message.get("reasoning_details", ()):
            fields(detail, "type text signature format index")
            messages.check_thinking(prompt, prefix, detail["text"], detail["signature"])
        if "reasoning_content" in message:
            prompt.add("thinking", message["reasoning_content"])
        if content or "tool_calls" not in message:
            self._content(prompt, "assistant", content)
        for call in message.get("tool_calls", ()):
            fields(call, "id type function", vendor.call_fields)
            fields(function := call["function"], "name arguments")
            matches(r"[A-Za-z0-9_-]+" if self.claude(prompt.model) else r".{1,40}", call["id"], "call id")
            require(_is_object(function["arguments"]), "arguments must be a JSON object, as a string")
            if "reasoning_details" not in message and reasoned.get(call["id"]) == prefix:
                prompt.reasoning_left_out()
            prompt.call(call["id"], function["name"], function["arguments"])

    def _binding(self, prompt):
        return prompt.digest if self.claude(prompt.model) and not prompt.budgeted else sign(prompt.model)

    def write(self, say, prompt, usage, serial, reasoned):
        message = {"role": "assistant", "content": say.text or None, "refusal": None}
        for at, (name, arguments) in enumerate(say.calls):
            call_id = say.ids[at] if say.ids else self.vendor(prompt.model).call_id(serial, at)
            function = {"name": name, "arguments": arguments_text(arguments)}
            call = {"id": call_id, "index": at, "type": "function", "function": function}
            message.setdefault("tool_calls", []).append(call)
            if say.reasoning and self.router:
                reasoned[call_id] = self._binding(prompt)
        for url in say.sources if say.cites else ():
            citation = {"url": url, "title": "A page", "start_index": 0, "end_index": len(say.text)}
            message.setdefault("annotations", []).append({"type": "url_citation", "url_citation": citation})
        if not self.router:
            self.vendor(prompt.model).write(message, say.reasoning, prompt.model)
        elif say.reasoning is not None:
            message |= self._reasoning(prompt, say.reasoning)
        natural = "tool_calls" if say.calls else "stop"
        finish = {None: natural, "length": "length", "refusal": "content_filter"}[say.stop]
        counts = {
            "prompt_tokens": usage.prompt,
            "prompt_tokens_details": {"cached_tokens": usage.cache_read},
            "completion_tokens": usage.output,
            "total_tokens": usage.prompt + usage.output,
        }
        if self.router:
            counts["prompt_tokens_details"]["cache_write_tokens"] = usage.cache_write
            counts["cost"] = counts["total_tokens"] / 1e6 if say.cost is None else say.cost
        return {
            "id": f"chatcmpl-{serial}",
            "object": "chat.completion",
            "model": prompt.model,
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": counts,
        }

    def _reasoning(self, prompt, text):
        signed = messages.signature(prompt.model, self._binding(prompt), text)
        detail = {"type": "reasoning.text", "text": text, "signature": signed, "format": "v1", "index": 0}
        return {"reasoning": text, "reasoning_details": [detail]}

    def error(self, status, code, message):
        if self.router or status == 200:
            return {"error": {"code": code or (502 if status == 200 else status), "message": message}}
        return responses.error(status, code, message)

    def overflow(self, tokens, limit):
        message = f"This model's maximum context length is {limit} tokens. You requested {tokens}."
        return RejectedError(message, code=None if self.router else "context_length_exceeded")


def _is_object(arguments):
    try:
        return isinstance(json.loads(arguments, parse_constant=not_json), dict)
    except (ValueError, TypeError, RecursionError):
        return False
