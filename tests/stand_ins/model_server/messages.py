"""Anthropic's Messages API, for a model that binds its thinking to the prefix."""

import json

from stand_ins.model_server import claude
from stand_ins.model_server.prompt import (
    Prompt,
    RejectedError,
    fields,
    in_range,
    matches,
    require,
    sdk_type,
    sign,
)

OPTIONAL = """system tools tool_choice thinking output_config metadata stop_sequences service_tier
inference_geo temperature context_management"""
_SERVER_BLOCKS = {
    "server_tool_use": "ServerToolUseBlockParam",
    "web_search_tool_result": "WebSearchToolResultBlockParam",
}
ERRORS = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def read(body, reasoned):
    fields(body, "model messages max_tokens", OPTIONAL)
    in_range(body, "temperature", 0, 1)
    fields(body.get("output_config", {}), "", "effort format")
    sdk_type("anthropic.types.beta", "BetaContextManagementConfigParam", body.get("context_management", {}))
    messages = [message for message in body["messages"] if message["role"] != "system"]
    require(messages and messages[0]["role"] == "user", "the first message must be the user's")
    paused = any(block["type"] in _SERVER_BLOCKS for block in _blocks(messages[-1]["content"])[-1:])
    require(messages[-1]["role"] == "user" or paused, "the last message must be the user's")
    prompt = Prompt(body["model"])
    prompt.explicit = True
    prompt.display = claude.shown(body)
    prompt.budgeted = body.get("thinking", {}).get("type") == "enabled"
    for tool in body.get("tools", ()):
        if "type" in tool:
            sdk_type("anthropic.types", "WebSearchTool20250305Param", tool)
            prompt.search = True
            continue
        fields(tool, "name input_schema", "description cache_control strict defer_loading")
        prompt.tool(tool["name"], tool.get("description"), tool["input_schema"])
        prompt.mark(tool)
    for block in _blocks(body.get("system", [])):
        _plain(prompt, "system", block)
    for message in body["messages"]:
        if message["role"] == "system":
            _instructions(prompt, message)
            continue
        fields(message, "role content")
        require(message["role"] in ("user", "assistant"), "unknown role")
        require(message["content"], "a message has no content")
        if message["role"] == "user":
            _user(prompt, _blocks(message["content"]))
        else:
            _assistant(prompt, _blocks(message["content"]), reasoned if message is messages[-2] else {})
    return prompt


def _instructions(prompt, message):
    """A system message within the conversation, which may only change the effort."""
    fields(message, "role content", "output_config")
    require(message["content"] or message.get("output_config"), "a message has no content")
    fields(message.get("output_config", {}), "", "effort")
    prompt.all_answered()
    for block in _blocks(message["content"]):
        _plain(prompt, "system", block)


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _plain(prompt, role, block):
    if block["type"] == "image":
        require(role in ("user", "tool"), f"an image is not allowed from the {role}")
        fields(block, "type source", "cache_control")
        fields(block["source"], "type media_type data")
        prompt.image(block["source"]["media_type"], block["source"]["data"])
    else:
        require(block["type"] == "text", f"{block['type']} is not allowed from the {role}")
        fields(block, "type text", "cache_control citations")
        require(block["text"].strip(), "text content blocks must not be empty")
        prompt.text(role, block["text"])
    prompt.mark(block)


def _user(prompt, blocks):
    for block in blocks:
        if block["type"] != "tool_result":
            prompt.all_answered()
            _plain(prompt, "user", block)
            continue
        fields(block, "type tool_use_id", "content is_error cache_control")
        require(block.get("content") or not block.get("is_error"), "an error result must not be empty")
        prompt.result(block["tool_use_id"])
        for inner in _blocks(block.get("content", [])):
            require(
                inner["type"] == "text" or not block.get("is_error"), "an error result may hold only text"
            )
            _plain(prompt, "tool", inner)
        prompt.mark(block)
    prompt.all_answered()


def _assistant(prompt, blocks, reasoned):
    prompt.all_answered()
    prefix, thought = _binding(prompt), False
    for block in blocks:
        if block["type"] == "thinking":
            fields(block, "type thinking signature")
            check_thinking(prompt, prefix, block["thinking"], block["signature"])
            thought = True
        elif block["type"] in _SERVER_BLOCKS:
            require(prompt.search, "a paused search must go on with its tool")
            sdk_type("anthropic.types", _SERVER_BLOCKS[block["type"]], block)
            prompt.add("search", json.dumps(block))
        elif block["type"] == "tool_use":
            fields(block, "type id name input", "cache_control caller")
            matches(r"[A-Za-z0-9_-]+", block["id"], "call id")
            require(prompt.tools, "a request with tool_use blocks must define tools")
            require(isinstance(block["input"], dict), "input must be an object")
            if not thought and reasoned.get(block["id"]) == prefix:
                prompt.reasoning_left_out()
            prompt.call(block["id"], block["name"], json.dumps(block["input"]))
            prompt.mark(block)
        else:
            _plain(prompt, "assistant", block)


def _binding(prompt):
    return prompt.model if prompt.budgeted else prompt.digest


def signature(model, prefix, thinking):
    return f"{sign(model, thinking)}.{sign(prefix)}"


def check_thinking(prompt, prefix, thinking, given):
    expected = signature(prompt.model, prefix, thinking)
    require(given[:32] == expected[:32], "invalid signature in a thinking block")
    require(given == expected, "a thinking block is bound to a different prefix")
    prompt.add("thinking", thinking)
    prompt.thoughts += 1


def write(say, prompt, usage, serial, reasoned):
    content = []
    thinks = say.reasoning is not None and prompt.display
    if thinks:
        text = say.reasoning if prompt.display == "summarized" else ""
        signed = signature(prompt.model, _binding(prompt), text)
        content.append({"type": "thinking", "thinking": text, "signature": signed})
    if say.stop == "pause":
        content += [*_written(say), *_searches(say, serial)]
    else:
        content += [*_searches(say, serial), *_written(say)]
    for at, (name, arguments) in enumerate(say.calls):
        call_id = say.ids[at] if say.ids else f"toolu_{serial}_{at}"
        call = {"type": "tool_use", "id": call_id, "name": name, "caller": {"type": "direct"}}
        content.append(call | {"input": _input(arguments)})
        if thinks:
            reasoned[call_id] = _binding(prompt)
    natural = "tool_use" if say.calls else "end_turn"
    return {
        "id": f"msg_{serial}",
        "type": "message",
        "role": "assistant",
        "model": prompt.model,
        "content": content,
        "stop_reason": {None: natural, "length": "max_tokens", "refusal": "refusal", "pause": "pause_turn"}[
            say.stop
        ],
        "usage": {
            "input_tokens": usage.input,
            "cache_read_input_tokens": usage.cache_read,
            "cache_creation_input_tokens": usage.cache_write,
            "output_tokens": usage.output,
            "server_tool_use": {"web_search_requests": say.searches, "web_fetch_requests": 0}
            if say.searches
            else None,
        },
    }


def _searches(say, serial):
    pages = [
        {"type": "web_search_result", "url": url, "title": "A page", "encrypted_content": sign(url)}
        for url in say.sources
    ]
    for at in range(say.searches):
        call_id = f"srvtoolu_{serial}_{at}"
        yield {"type": "server_tool_use", "id": call_id, "name": "web_search", "input": {"query": "how"}}
        yield {"type": "web_search_tool_result", "tool_use_id": call_id, "content": pages}


def _written(say):
    """A citation has a block of its own: here, all but the first word."""
    place = {
        "type": "web_search_result_location",
        "title": "A page",
        "cited_text": "",
        "encrypted_index": "0",
    }
    cited = [place | {"url": url} for url in say.sources if say.cites]
    first, space, rest = say.text.partition(" ") if cited else (say.text, "", "")
    blocks = ((first + space, None), (rest, cited))
    return [{"type": "text", "text": text, "citations": citations} for text, citations in blocks if text]


def _input(arguments):
    """This API has no place for malformed JSON, so such arguments arrive as a string."""
    try:
        return json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return arguments


def error(status, code, message):
    return {"type": "error", "error": {"type": code or ERRORS.get(status, "api_error"), "message": message}}


def overflow(tokens, limit):
    return RejectedError(f"prompt is too long: {tokens} tokens > {limit} maximum")
