import asyncio

import pytest
from msgspec.structs import replace

from longplay.broker.log import connect
from longplay.ops.run.debrief import debriefing
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.game import Win
from stand_ins.model_server import Fail, ModelServer, Say
from stand_ins.toy_game import ToyGame
from support.runs import Stage, calls

LEARNING = {"playbook_chars": 100, "price": "1,1", "max_turns": 2}
PLAY = [calls("dig", ("dig", {"gold": "much"})), calls("dig")]


class Winnable(ToyGame):
    def describe(self):
        spec = super().describe()
        return replace(spec, scenarios=(replace(spec.scenarios[0], win=Win("gold", at_least=50)),))


@pytest.fixture
def debriefed(play, broker, tmp_path):
    def run(script, times=1, **flags):
        """The run before and after, and what each debriefing gave."""

        async def main():
            with ModelServer(script) as server:
                async with connect(broker) as log:
                    stage = Stage(log, tmp_path, server, kind=Winnable, **flags)
                    await stage.start()
                    before, told = await stage.end(), []
                    for _ in range(times):
                        try:
                            told.append(await debriefing(log, stage.run))
                        except LongplayError as error:
                            told.append(error)
                    return before, await stage.end(), told

        return asyncio.run(main())

    return run


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_a_loss_brings_facts_research_a_playbook_and_an_interview_and_changes_no_result(debriefed, provider):
    found = Say("Dig deeper.", searches=0, sources=["https://example.org/gold"])
    script = [*PLAY, found, Say("Dig five times."), calls("dig"), Say("It was fair.")]

    before, after, (told, again) = debriefed(
        script, 2, provider=provider, **LEARNING, research=True, interview=True
    )

    assert (told.playbook, told.interview) == ("Dig five times.", "It was fair.")
    assert again == told
    assert told.report.startswith("You lost. Your score is 20, after 2 turns")
    assert "gold 0 to 20" in told.report
    assert "1 calls of dig (invalid)" in told.report
    research, reflection, interview, bare = after.server.requests[2:]
    assert [request.search for request in after.server.requests] == [False, False, True, False, False, False]
    assert told.report in research.last_text
    assert "Dig deeper." in reflection.last_text
    assert interview.tools and not bare.tools
    assert len(after.of("tool.called")) == len(before.of("tool.called"))
    assert after.card.debrief_cost_usd > 0 == before.card.debrief_cost_usd
    assert replace(after.card, debrief_cost_usd=0, spent_usd=before.card.spent_usd) == before.card
    assert after.card.spent_usd == pytest.approx(after.card.cost_usd + after.card.debrief_cost_usd)
    assert after.card.assists == ["a playbook", "research after a loss"]


def test_a_win_brings_no_research_and_an_oversized_playbook_is_ignored(debriefed):
    script = [calls(("dig", {"gold": 50})), calls("dig"), Say("x" * 101), Say("y" * 101)]

    _, after, (told,) = debriefed(script, provider="openai", **LEARNING, research=True)

    assert after.card.won
    assert (told.research, told.playbook) == (None, "")
    assert "From first to last" not in told.report


def test_a_debriefing_that_fails_can_be_asked_for_again(debriefed):
    script = [*PLAY, Fail(503), Fail(503), Fail(503), Say("Dig more.")]

    _, after, (error, told) = debriefed(script, 2, **LEARNING)

    assert "The reflection of run" in str(error) and "longplay debrief" in str(error)
    assert told.playbook == "Dig more."
    assert after.card.valid


def test_the_cost_cap_covers_the_debriefing(debriefed):
    _, after, (error,) = debriefed(PLAY, **LEARNING | {"max_turns": 1}, max_cost=1e-6)

    assert "cost_cap" in str(error)
    assert len(after.server.requests) == 1


@pytest.mark.parametrize(
    ("flags", "words"),
    [({"research": True}, "Set playbook_chars"), ({"research": True, **LEARNING}, "has no web search")],
)
def test_research_that_could_not_happen_is_refused_before_play(debriefed, flags, words):
    with pytest.raises(UsageError, match=words):
        debriefed([], **flags)
