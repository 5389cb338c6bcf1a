"""What an outside agent is told, made from the log."""

from collections.abc import Iterable, Iterator

from longplay.producers.agent.state import AgentLog
from longplay.projections import fixed_messages, formatting
from longplay.projections.agent_state import AgentState
from longplay.projections.answers import Answer, StoredResult
from longplay.projections.scorecard import Scorecard
from longplay.schemas.base import Picture
from longplay.schemas.endings import counts
from longplay.schemas.events import RunStarted, TextOnly
from longplay.schemas.outside import Briefing, CallResult, Image, Task, TurnResult
from longplay.schemas.request import AssistantMessage

REPEATED = (
    "This repeats an earlier request, so nothing was played again, and this is that request's result. "
    "If you meant to do the same twice, call it once more."
)
RUN_HAS_ENDED = "refused: The run has ended, so this was not played."
SENT_BEFORE_RESTART = "refused: The game was restarted after you sent this, so it was not played."
_NO_RESULT = StoredResult(
    "interrupted",
    "interrupted: The run ended before this call had a result. If the run is resumed, this turn is finished "
    "first, so read the briefing before you send it again.",
    None,
)
_EARLIER = "That was before this request. Its own result follows."
_TURN = "A reply is one request of yours: a single call, or several calls sent as one batch."


def task_of(run: str, start: RunStarted) -> Task:
    told = TextOnly(start.game.guide, start.opening, start.game.tools)
    if start.text_only and not start.model.vision:
        told = start.text_only
    goal = f"{told.opening}\n{_TURN}"
    return Task(
        run, start.game.title, start.prompt.text, told.guide, goal, start.tools, start.rules.turn.max_calls
    )


async def briefing(log: AgentLog, task: Task, ending: str) -> Briefing:
    """The task and the story so far. `ending` is empty unless the run has ended."""
    opening, *pinned = (entry.message for entry in log.context.pinned)
    messages = [*pinned, *(entry.message for entry in log.context.history.entries)]
    story = [*map(fixed_messages.as_text, messages), *log.context.notices, *_memory(log.state), ending]
    shown = [message for message in messages if not isinstance(message, AssistantMessage)]
    screenshots = [picture for message in shown for picture in message.pictures]
    guide_pictures = () if isinstance(opening, AssistantMessage) else opening.pictures
    images = await _images(log, [*guide_pictures, *screenshots[-1:]])
    return Briefing(task, tuple(filter(None, story)), images, bool(ending))


def _memory(state: AgentState) -> Iterator[str]:
    if state.memory.notebook:
        yield f"Your notebook:\n{state.memory.notebook}"


async def turn_result(log: AgentLog, answer: Answer, missed: Iterable[Answer], ending: str) -> TurnResult:
    """A turn's result. It begins with the answers that never reached the agent."""
    results = [*answer.results, *[_NO_RESULT] * (len(answer.calls) - len(answer.results))]
    calls = [
        CallResult(call.name, result.status, result.text, await _images(log, [result.picture]))
        for call, result in zip(answer.calls, results, strict=True)
    ]
    earlier = [*map(retold, missed), *answer.earlier]
    return TurnResult(
        calls=tuple(calls),
        observation="\n\n".join(answer.news),
        observation_images=await _images(log, [answer.picture]),
        next_turn=ending or log.answers.next_turn,
        done=bool(ending),
        earlier="\n\n".join([*earlier, _EARLIER]) if earlier else "",
        earlier_images=await _images(log, [answer.earlier_picture]),
    )


def retold(answer: Answer) -> str:
    """An answer that may never have reached the agent."""
    lines = [f"The result of turn {answer.turn} may not have reached you. It was:", *answer.earlier]
    for call, result in zip(answer.calls, answer.results, strict=False):
        lines.append(f"{call.name}({call.arguments}): {result.text}")
    return "\n".join([*lines, *answer.news])


def played_before(turn: int) -> str:
    return f"refused: This was played in turn {turn}, and is not played again."


def ending_of(card: Scorecard) -> str:
    """How a run has ended, and what the agent should do now."""
    assert card.ending
    words = [f"The run has ended: {card.ending}.", card.detail]
    if card.ending == "budget_used":  # Its name alone reads like money.
        words.append("Its game time has run out.")
    if counts(card.ending) or card.view != "screen":  # A run that may go on keeps hiding its stats.
        words.append(f"Score: {formatting.number(card.score)}.")
    if not counts(card.ending):
        words.append("It was cut short, and its user may resume it.")
    return " ".join(filter(None, [*words, "No more calls are played, so stop now."]))


async def _images(log: AgentLog, pictures: Iterable[Picture | None]) -> tuple[Image, ...]:
    found = [Image(await log.blobs.get(log.run, one.blob), one.media_type) for one in pictures if one]
    return tuple(found)
