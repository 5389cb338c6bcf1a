"""A response as the server-sent events of its API. Text is cut into deltas of a few characters."""

import json

from stand_ins.model_server.prompt import arguments_text

DELTA_CHARS = 7
DELTAS = 40  # At most, for one text, so that a long one stays quick to send.


def event(data, name=None):
    head = f"event: {name}\n" if name else ""
    return f"{head}data: {data if isinstance(data, str) else json.dumps(data)}\n\n".encode()


def typed(events):
    return [event(data, data["type"]) for data in events]


def pieces(text):
    size = max(DELTA_CHARS, len(text) // DELTAS)
    return [text[at : at + size] for at in range(0, len(text), size)]


def of(api, body, prompt):
    if api == "messages":
        return typed(_messages(body))
    if api == "responses":
        return typed({**data, "sequence_number": at} for at, data in enumerate(_responses(body)))
    chunks = [event(chunk) for chunk in _chat(body, prompt.stream_usage or api == "openrouter")]
    comments = [b": OPENROUTER PROCESSING\n\n"] if api == "openrouter" else []
    return [*comments, *chunks, event("[DONE]")]


def of_error(api, body):
    """An error that comes after the status 200."""
    if api == "messages":
        return typed([{"type": "ping"}, body])
    if api == "responses":
        return typed([{"type": "response.failed", "response": body}])
    return [event({"choices": [{"index": 0, "delta": {"role": "assistant"}}]}), event(body)]


def _chat(body, with_usage):
    head = {"id": body["id"], "object": "chat.completion.chunk", "created": 0, "model": body["model"]}
    (choice,) = body["choices"]
    for delta in _deltas(choice["message"]):
        yield head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}], "usage": None}
    yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    if with_usage and "usage" in body:
        yield head | {"choices": [], "usage": body["usage"]}


def _deltas(message):
    yield {"role": "assistant", "content": ""}
    for name in ("reasoning_content", "reasoning"):
        if name in message:
            yield from ({name: piece} for piece in ["", *pieces(message[name])])
    for detail in message.get("reasoning_details", ()):
        frame = {name: detail[name] for name in ("type", "format", "index")}
        yield from ({"reasoning_details": [frame | {"text": piece}]} for piece in pieces(detail["text"]))
        yield {"reasoning_details": [frame | {"signature": detail["signature"]}]}
    content = message["content"] or ""
    for part in [{"text": content}] if isinstance(content, str) else content:
        if "thinking" in part:
            for piece in pieces(part["thinking"][0]["text"]):
                yield {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": piece}]}]}
        else:
            yield from ({"content": piece} for piece in pieces(part["text"]))
    for call in message.get("tool_calls", ()):
        yield {"tool_calls": [call | {"function": call["function"] | {"arguments": ""}}]}
        for piece in pieces(call["function"]["arguments"]):
            yield {"tool_calls": [{"index": call["index"], "function": {"arguments": piece}}]}
    if "annotations" in message:
        yield {"annotations": message["annotations"]}


def _messages(body):
    start = {name: value for name, value in body.items() if name != "usage"}
    ending = {"type": "message_delta", "delta": {"stop_reason": body["stop_reason"], "stop_sequence": None}}
    if usage := body.get("usage"):
        start["usage"] = usage | {"output_tokens": 1, "server_tool_use": None}
        ending["usage"] = {name: usage[name] for name in ("output_tokens", "server_tool_use")}
    yield {"type": "message_start", "message": start | {"content": [], "stop_reason": None}}
    yield {"type": "ping"}
    for index, block in enumerate(body["content"]):
        opening, deltas = _block(block)
        yield {"type": "content_block_start", "index": index, "content_block": opening}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield ending
    yield {"type": "message_stop"}


def _block(block):
    """How a block begins, and the deltas that follow."""
    match block:
        case {"type": "text", "text": text}:
            cited = [{"type": "citations_delta", "citation": place} for place in block["citations"] or ()]
            written = [{"type": "text_delta", "text": piece} for piece in pieces(text)]
            return {"type": "text", "text": ""}, [*cited, *written]
        case {"type": "thinking", "thinking": text}:
            written = [{"type": "thinking_delta", "thinking": piece} for piece in pieces(text)]
            signed = {"type": "signature_delta", "signature": block["signature"]}
            return block | {"thinking": "", "signature": ""}, [*written, signed]
        case {"input": given}:
            text = "" if given == {} else arguments_text(given)
            written = [{"type": "input_json_delta", "partial_json": piece} for piece in ["", *pieces(text)]]
            return block | {"input": {}}, written
    return block, []


def _responses(body):
    begun = body | {"status": "in_progress", "incomplete_details": None, "output": [], "usage": None}
    yield {"type": "response.created", "response": begun}
    for index, item in enumerate(body["output"]):
        place = {"output_index": index, "item_id": item["id"]}
        blank = {name: type(item[name])() for name in ("content", "arguments", "summary") if name in item}
        yield {"type": "response.output_item.added", "output_index": index, "item": item | blank}
        for piece in pieces(item.get("arguments", "")):
            yield {"type": "response.function_call_arguments.delta", **place, "delta": piece}
        for at, part in enumerate(item.get("content", ())):
            within = place | {"content_index": at}
            yield {"type": "response.content_part.added", **within, "part": part | {"text": ""}}
            for piece in pieces(part.get("text", "")):
                yield {"type": "response.output_text.delta", **within, "delta": piece, "logprobs": []}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": f"response.{body['status']}", "response": body}
