"""The shapes in which Chat Completions servers write reasoning."""

import pytest

from longplay.schemas.request import AssistantMessage
from support.model_conversation import Conversation
from support.model_offline import reply_to


def replies(body):
    return [message for message in body["messages"] if message["role"] == "assistant"]


def message_reply(**message):
    return reply_to("chat:m", {"choices": [{"message": message, "finish_reason": "stop"}]})


@pytest.mark.parametrize(
    ("message", "reasoning", "text"),
    [
        ({"content": "Go.", "reasoning_content": "", "reasoning": "Hm."}, "Hm.", "Go."),
        (
            {"content": "Go.", "reasoning_details": [{"summary": "A."}, {"data": "x"}, {"text": "B."}]},
            "A.\nB.",
            "Go.",
        ),
        (
            {"content": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Go."}]},
            "Hm.",
            "Go.",
        ),
        ({"content": "\n<think>\nHm.\n</think>\n\nGo."}, "Hm.", "Go."),
        ({"content": "Hm.\n</think>\nGo."}, "Hm.", "Go."),
        ({"content": "[THINK]Hm.[/THINK]Go."}, "Hm.", "Go."),
        ({"content": "<thought>Hm.</thought>Go."}, "Hm.", "Go."),
        ({"content": "<think>Hm, and"}, "Hm, and", ""),
        ({"content": "I use <think> and </think> tags."}, "", "I use <think> and </think> tags."),
    ],
)
def test_each_shape_is_read(message, reasoning, text):
    reply = message_reply(**message)

    assert (reply.reasoning, reply.text) == (reasoning, text)


def test_reasoning_in_tags_goes_back_as_it_was_written():
    reply = message_reply(content=(written := "<think>\nHm.\n</think>\n\nGo."))
    (chat := Conversation("chat:m")).add(AssistantMessage(reply.text, reply.calls, reply.native))

    assert replies(chat.body()) == [{"role": "assistant", "content": written}]
