"""What one vendor's Chat Completions server does that the others do not. The model's name chooses it."""

import itertools

from stand_ins.model_server.prompt import fields, matches, require, sign

UNSIGNED = "skip_thought_signature_validator"


class Plain:
    """llama.cpp or vLLM: it writes `reasoning_content`, and does not need it back."""

    message_fields = "reasoning_content"
    call_fields = ""
    reports_usage_unasked = False

    def check_body(self, body):
        pass

    def check_reply(self, message, model):
        """Rejects an earlier reply. Returns its content, less any reasoning."""
        return message.get("content")

    def call_id(self, serial, at):
        return f"call_{serial}_{at}"

    def write(self, message, reasoning, model):
        if reasoning is not None:
            message["reasoning_content"] = reasoning


class DeepSeek(Plain):
    """Kimi is the same. The field is in every reply, if only empty, and must come back in each, not empty."""

    def check_reply(self, message, model):
        demand = "The `reasoning_content` in the thinking mode must be passed back to the API."
        require(message.get("reasoning_content"), demand)
        return message.get("content")

    def write(self, message, reasoning, model):
        message["reasoning_content"] = reasoning or ""


class Groq(Plain):
    message_fields = "reasoning"

    def write(self, message, reasoning, model):
        if reasoning is not None:
            message["reasoning"] = reasoning


class Tagged(Plain):
    """A server with no reasoning parser."""

    message_fields = ""

    def write(self, message, reasoning, model):
        if reasoning is not None:
            message["content"] = f"<think>\n{reasoning}\n</think>\n\n{message['content'] or ''}"


class Mistral(Plain):
    message_fields = ""
    reports_usage_unasked = True

    def check_body(self, body):
        require("stream_options" not in body, "Extra inputs are not permitted: stream_options")
        roles = [message["role"] for message in body["messages"]]
        require(("tool", "user") not in itertools.pairwise(roles), "role 'user' after role 'tool'")

    def check_reply(self, message, model):
        for call in message.get("tool_calls", ()):
            matches(r"[A-Za-z0-9]{9}", call["id"], "call id")
        if not isinstance(content := message.get("content"), list):
            return content
        for part in content:
            if part["type"] == "thinking":
                fields(part, "type thinking", "closed")
                require(all(inner["type"] == "text" for inner in part["thinking"]), "bad thinking part")
        return [part for part in content if part["type"] != "thinking"]

    def call_id(self, serial, at):
        return sign(serial, at)[:9]

    def write(self, message, reasoning, model):
        if reasoning is not None:
            thinking = {"type": "thinking", "thinking": [{"type": "text", "text": reasoning}]}
            text = [{"type": "text", "text": message["content"]}] if message["content"] else []
            message["content"] = [thinking, *text]


class Gemini(Plain):
    """It signs the first call of a reply, and hides its reasoning."""

    message_fields = ""
    call_fields = "extra_content"

    def check_reply(self, message, model):
        for call in message.get("tool_calls", ())[:1]:
            require("extra_content" in call, "Function call is missing a thought_signature")
            given = call["extra_content"]["google"]["thought_signature"]
            require(given == UNSIGNED or given.startswith(sign(model)), "Corrupted thought signature")
        return message.get("content")

    def write(self, message, reasoning, model):
        for call in message.get("tool_calls", ())[:1]:
            call["extra_content"] = {
                "google": {"thought_signature": sign(model) + (reasoning or "").encode().hex()}
            }


BY_NAME = {
    "deepseek": DeepSeek(),
    "kimi": DeepSeek(),
    "renamed-reasoner": DeepSeek(),
    "gpt-oss": Groq(),
    "qwq": Tagged(),
    "magistral": Mistral(),
    "gemini": Gemini(),
}


def of(model):
    return next((vendor for name, vendor in BY_NAME.items() if model.startswith(name)), Plain())
