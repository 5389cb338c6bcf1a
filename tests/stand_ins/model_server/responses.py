"""OpenAI's Responses API, as it behaves for a client that stores nothing."""

from stand_ins.model_server.prompt import (
    Prompt,
    RejectedError,
    arguments_text,
    fields,
    in_range,
    matches,
    require,
    sdk_type,
    sign,
)

OPTIONAL = """instructions tools tool_choice parallel_tool_calls store include max_output_tokens temperature
top_p reasoning text truncation metadata user service_tier safety_identifier prompt_cache_key
prompt_cache_options prompt_cache_retention max_tool_calls client_metadata"""


def read(body, reasoned):
    fields(body, "model input", OPTIONAL)
    in_range(body, "temperature", 0, 2)
    in_range(body, "max_output_tokens", 16, 10**6)
    fields(body.get("reasoning", {}), "", "effort summary context")
    matches(r".{1,64}", body.get("prompt_cache_key", "none"), "prompt_cache_key")
    require(body["input"], "input is empty")
    prompt = Prompt(body["model"])
    prompt.portable = "client_metadata" not in body  # Only Codex sends that.
    prompt.add("cache key", body.get("prompt_cache_key", ""), 0)
    for tool in body.get("tools", ()):
        _tool(prompt, tool)
    prompt.text("system", body.get("instructions", ""))
    thoughts = set()
    for item, following in zip(body["input"], [*body["input"][1:], {}], strict=True):
        kind = item.get("type", "message")
        if kind == "reasoning":
            _reasoning(prompt, item, following)
            thoughts.add(item["id"])
            continue
        if "id" in item and (needed := reasoned.get(item["id"])):
            require(needed in thoughts, f"item {item['id']} came without its required reasoning item")
        require(kind in _ITEMS, f"unknown item type {kind!r}")
        _ITEMS[kind](prompt, item)
    prompt.all_answered()
    return prompt


def _tool(prompt, tool, namespace=None):
    """A tool in a namespace is known to a script as NAMESPACE__NAME."""
    if tool["type"] == "web_search":
        sdk_type("openai.types.responses", "WebSearchToolParam", tool)
        prompt.search = True
    elif tool["type"] == "namespace" and not namespace:
        fields(tool, "type name description tools")
        for inner in tool["tools"]:
            prompt.namespaced[f"{tool['name']}__{inner['name']}"] = {
                "namespace": tool["name"],
                "name": inner["name"],
            }
            _tool(prompt, inner, tool["name"])
    elif tool["type"] == "custom":
        sdk_type("openai.types.responses", "CustomToolParam", tool)
        prompt.tool(_full_name(tool["name"], namespace), tool.get("description"), {"type": "object"})
        prompt.free_form.add(prompt.tools[-1])
    else:
        fields(tool, "type name parameters strict", "description")
        name = _full_name(tool["name"], namespace)
        prompt.tool(name, tool.get("description"), tool["parameters"])


def _full_name(name, namespace):
    return f"{namespace}__{name}" if namespace else name


def _more_tools(prompt, item):
    fields(item, "type role tools", "id")
    require(item["role"] == "developer", "only the developer adds tools")
    for tool in item["tools"]:
        _tool(prompt, tool)


def _reasoning(prompt, item, following):
    fields(item, "type id summary", "encrypted_content content status")
    if not item.get("encrypted_content"):
        raise RejectedError(f"item {item['id']} not found: items are not kept when store is false", 404)
    expected = sign(prompt.model, item["id"], item["summary"])
    require(item["encrypted_content"] == expected, "the encrypted content could not be verified")
    require("id" in following, "a reasoning item came without its required following item")
    prompt.add("reasoning", "".join(part["text"] for part in item["summary"]))


def _message(prompt, item):
    fields(item, "role content", "type id status phase")
    if item["role"] == "assistant":
        matches(r"msg_\w+", item.get("id", "msg_1"), "message id")
    else:
        require(item["role"] in ("user", "system", "developer"), "unknown role")
        prompt.all_answered()
    _content(prompt, item["role"], item["content"])


def _content(prompt, role, content):
    if isinstance(content, str):
        prompt.text(role, content)
        return
    require(content, "content is an empty list")
    for part in content:
        if role == "assistant":
            require(part["type"] == "output_text", f"{part['type']} is not allowed from the assistant")
            fields(part, "type text", "annotations logprobs")
            prompt.text(role, part["text"])
        elif part["type"] == "input_image":
            fields(part, "type image_url", "detail")
            prompt.image_url(part["image_url"])
        else:
            require(part["type"] == "input_text", f"unknown part type {part['type']!r}")
            fields(part, "type text")
            prompt.text(role, part["text"])


def _call(prompt, item):
    fields(item, "type call_id name arguments", "id status namespace")
    matches(r"fc_\w+", item.get("id", "fc_1"), "item id")
    matches(r".{1,64}", item["call_id"], "call id")
    require(isinstance(item["arguments"], str), "arguments must be a string")
    prompt.call(item["call_id"], _full_name(item["name"], item.get("namespace")), item["arguments"])


def _free_form_call(prompt, item):
    fields(item, "type call_id name input", "id status namespace")
    prompt.call(item["call_id"], _full_name(item["name"], item.get("namespace")), item["input"])


def _output(prompt, item):
    fields(item, "type call_id output", "id")
    prompt.result(item["call_id"])
    _content(prompt, "tool", item["output"])


_ITEMS = {"message": _message, "function_call": _call, "function_call_output": _output}
_ITEMS |= {
    "additional_tools": _more_tools,
    "custom_tool_call": _free_form_call,
    "custom_tool_call_output": _output,
}


def write(say, prompt, usage, serial, reasoned):
    output = []
    for at in range(say.searches):
        action = {
            "type": "search",
            "query": "how",
            "sources": [{"type": "url", "url": u} for u in say.sources],
        }
        for step in (action, {"type": "open_page", "url": None}):
            call = {
                "type": "web_search_call",
                "id": f"ws_{serial}_{at}_{step['type']}",
                "status": "completed",
            }
            output.append(call | {"action": step})
    span = {"type": "url_citation", "title": "A page", "start_index": 0, "end_index": len(say.text)}
    cited = [span | {"url": url} for url in say.sources if say.cites]
    if say.text or say.stop == "refusal":
        part = {"type": "output_text", "text": say.text, "annotations": cited}
        content = [{"type": "refusal", "refusal": say.text or "No."} if say.stop == "refusal" else part]
        phase = "commentary" if say.calls else "final_answer"
        message = {"type": "message", "id": f"msg_{serial}", "role": "assistant", "status": "completed"}
        output.append(message | {"phase": phase, "content": content})
    for at, (name, arguments) in enumerate(say.calls):
        call = {"type": "function_call", "id": f"fc_{serial}_{at}", "status": "completed", "name": name}
        call_id = say.ids[at] if say.ids else f"call_{serial}_{at}"
        call |= {"call_id": call_id} | prompt.namespaced.get(name, {})
        if name in prompt.free_form:
            output.append(call | {"type": "custom_tool_call", "id": f"ctc_{serial}_{at}", "input": arguments})
        else:
            output.append(call | {"arguments": arguments_text(arguments)})
    if say.reasoning is not None:
        thought, summary = f"rs_{serial}", [{"type": "summary_text", "text": say.reasoning}]
        reasoned.update({item["id"]: thought for item in output})
        sealed = sign(prompt.model, thought, summary)
        output.insert(
            0, {"type": "reasoning", "id": thought, "summary": summary, "encrypted_content": sealed}
        )
    cut = say.stop == "length"
    return {
        "id": f"resp_{serial}",
        "object": "response",
        "model": prompt.model,
        "status": "incomplete" if cut else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        "error": None,
        "output": output,
        "usage": {
            "input_tokens": usage.prompt,
            "input_tokens_details": {"cached_tokens": usage.cache_read, "cache_write_tokens": 0},
            "output_tokens": usage.output,
            "total_tokens": usage.prompt + usage.output,
        },
    }


def error(status, code, message):
    if status == 200:
        failure = {"code": code or "server_error", "message": message}
        return {"object": "response", "status": "failed", "error": failure, "output": [], "usage": None}
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def overflow(tokens, limit):
    message = f"Your input exceeds the context window of this model ({tokens} > {limit})."
    return RejectedError(message, code="context_length_exceeded")
