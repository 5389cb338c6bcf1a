"""An outside agent's story stays short, and in an order that a model's API takes."""

from msgspec import Raw

from longplay.projections.agent_story import MOST_MESSAGES, MOST_NOTES
from longplay.projections.context import Context
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.model import Call
from support.written import started


def story_of(bodies):
    context = Context()
    for body in (started("agent:"), *bodies):
        context.apply(Event(0, "", "run", "agent", body.kind, 1, 0, body, Raw(), "story"))
    return context


def turn(number, result="Dug.", meanwhile=()):
    yield events.TurnStarted(number, f"Turn {number}.")
    yield events.AgentCalled(number, "agent:a", (Call(f"c{number}", "dig", "{}"),), "Why not.", "", 0)
    yield events.ToolCalled(str(number), number, "dig", "{}", "model")
    yield from meanwhile
    yield events.ToolFinished(str(number), "ok", result)


def texts(context):
    return [entry.message.text for entry in context.history.entries]


def test_a_note_in_mid_call_follows_the_result():
    context = story_of(turn(1, meanwhile=[events.AgentNoted(1, "Hm.")]))

    assert texts(context) == ["Turn 1.", "Why not.", "Dug.", "Your note: Hm."]


def test_a_flood_of_notes_leaves_the_newest_and_all_of_the_play():
    notes = [events.AgentNoted(1, f"{number} {'x' * 9000}") for number in range(200)]

    story = texts(story_of([*turn(1, meanwhile=notes), *notes]))

    assert story[:3] == ["Turn 1.", "Why not.", "Dug."] and len(story) == 3 + MOST_NOTES
    assert story[-1].startswith("Your note: 199 ") and max(map(len, story)) < 5000


def test_many_turns_and_long_results_lose_their_older_half():
    many = story_of(body for number in range(1, 501) for body in turn(number))
    long = story_of(body for number in range(1, 41) for body in turn(number, "word " * 6000))

    assert MOST_MESSAGES // 2 <= len(texts(many)) <= MOST_MESSAGES + 3
    assert long.size() < 1.2 * long.rules.context.context_tokens
    assert (texts(many)[0], texts(many)[-3]) == ("Earlier turns are left out.", "Turn 500.")
