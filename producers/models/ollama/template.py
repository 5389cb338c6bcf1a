"""What a model's template drops, found by having Ollama write a sample conversation without answering it."""

from longplay.schemas.model import Call
from longplay.schemas.request import WIRE, AssistantMessage, OfferedTool, Request, ResultMessage, UserMessage

MODEL_FACING = False
SAMPLE = Request(
    system="sample-system",
    tools=(
        OfferedTool("note", "sample-tool", {"type": "object", "properties": {"text": {"type": "string"}}}),
    ),
    messages=(
        UserMessage("sample-opening"),
        AssistantMessage("sample-text", (Call("call00001", "note", '{"text": "sample-call"}'),)),
        ResultMessage("call00001", "note", "sample-result"),
        UserMessage("sample-question"),
    ),
    session="",
    wire=WIRE,
)
_NEEDED = {
    "sample-system": "the system prompt",
    "sample-tool": "the tools",
    "sample-opening": "earlier messages",
    "sample-result": "the results of tools",
    "sample-question": "the newest message",
}


def dropped(prompt: str | None) -> list[str]:
    """The parts that play needs and the prompt of `SAMPLE` lacks. None stands for a prompt not shown."""
    return [part for words, part in _NEEDED.items() if prompt is not None and words not in prompt]


def hides_text_or_calls(prompt: str | None) -> bool:
    """Whether, of a reply that has both, the template shows only one."""
    return prompt is not None and not ("sample-text" in prompt and "sample-call" in prompt)
