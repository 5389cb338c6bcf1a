"""What an outside agent is told. The same values reach it in Python, over HTTP and through MCP."""

from longplay.schemas.base import Value
from longplay.schemas.game import ToolSpec, ToolStatus


class Image(Value, frozen=True):
    """A picture, as the bytes of its file."""

    data: bytes
    media_type: str

    def __repr__(self) -> str:
        return f"Image({self.media_type}, {len(self.data)} bytes)"


class CallResult(Value, frozen=True):
    """What came of one call. Unless `status` is `ok`, the text begins with the status and has a remedy."""

    tool: str
    status: ToolStatus
    text: str
    images: tuple[Image, ...] = ()


class TurnResult(Value, frozen=True):
    """What came of one turn."""

    calls: tuple[CallResult, ...]  # One for each call that was asked for, in order.
    observation: str  # The game as the referee then showed it, and any notices. Empty if there is no news.
    observation_images: tuple[Image, ...]
    next_turn: str  # What is left of the budget, and any warning. Or else how the run has ended.
    done: bool  # The run has ended.
    repeated: bool = False  # It is the stored result of an earlier request, and nothing was played.
    earlier: str = ""  # What the agent had not been told when it made these calls, such as a lost result.
    earlier_images: tuple[Image, ...] = ()

    @property
    def status(self) -> ToolStatus:
        """`ok`, or the status of the first call that was not."""
        return next((call.status for call in self.calls if call.status != "ok"), "ok")

    @property
    def text(self) -> str:
        """What came earlier, the results of the calls, and then the observation."""
        if len(self.calls) == 1:
            results = [self.calls[0].text]
        else:
            results = [f"{place}. {call.tool}: {call.text}" for place, call in enumerate(self.calls, 1)]
        return "\n\n".join(filter(None, [self.earlier, *results, self.observation]))

    @property
    def images(self) -> tuple[Image, ...]:
        """The turn's screenshots, the newest last."""
        of_calls = (image for call in self.calls for image in call.images)
        return (*self.earlier_images, *of_calls, *self.observation_images)

    def __str__(self) -> str:
        """All that the built-in agent's model would read."""
        return "\n\n".join(filter(None, (self.text, self.next_turn)))


class Task(Value, frozen=True):
    """What stays the same for a whole run."""

    run: str
    game: str  # Its title.
    prompt: str  # The system prompt.
    guide: str
    goal: str  # The goal, the score and the rules of a turn.
    tools: tuple[ToolSpec, ...]
    max_calls: int  # In one turn.

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, (self.prompt, self.guide, self.goal)))


class Briefing(Value, frozen=True):
    """All that an agent needs to begin, or to take over from another."""

    task: Task
    story: tuple[str, ...]  # The calls, results and notes so far, oldest first, up to the present turn.
    images: tuple[Image, ...]  # The guide's pictures, and then the newest screenshot.
    done: bool

    @property
    def text(self) -> str:
        return "\n\n".join([self.task.text, *self.story])
