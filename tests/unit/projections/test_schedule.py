"""The schedule, as a pure function of a series' events."""

import asyncio
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from longplay.consumers.report import run_summary
from longplay.projections import schedule
from longplay.projections.series import Series
from longplay.schemas import events
from longplay.schemas.events import Campaign, Parent, SeriesLimits, SeriesLine
from support.reported import member, story


def grid(models="ab", seeds=(1,), repeats=1, **fields):
    return [
        SeriesLine(
            model, "default", fields.get("levels", ("mine",)), seed, repeat + 1, **fields.get("line", {})
        )
        for model in models
        for seed in seeds
        for repeat in range(repeats)
    ]


class FakeRunner:
    """Stands where the runner does, with the test saying how each run ends."""

    def __init__(self, lines, campaign=None, **limits):
        self.series = Series()
        definition = events.SeriesDefinition("toy", schedule.interleave(lines, 0), campaign=campaign)
        self.series.apply(events.SeriesStarted(definition, SeriesLimits(**limits)))

    def launch(self):
        """The steps that may be taken now, by run."""
        steps = {}
        while step := schedule.next_launch(self.series):
            run = step.resumes or f"r{self.series.launches + 1}"
            fields = step.line, step.scenario, step.episode, step.attempt, step.allowance, step.parent
            self.series.apply(events.SeriesLaunched(run, *fields))
            steps[run] = step
        return steps

    def end(self, run, ending="game_over", spent=0, **fields):
        fields = {"debriefed": ending in ("game_over", "no_tool_calls")} | fields
        self.series.apply(events.SeriesCollected(run, ending, spent, **fields))

    def play(self, *ending, **fields):
        """One run, from its launch to its end."""
        ((run, step),) = self.launch().items()
        self.end(run, *ending, **fields)
        return step

    def again(self, **limits):
        self.series.apply(events.SeriesChanged(replace(self.series.limits, **limits), "Because."))
        self.series.apply(events.SeriesResumed())

    @property
    def why(self):
        assert self.launch() == {}
        return schedule.why_unfinished(self.series)


def campaign(**rules):
    return FakeRunner(grid("a", levels=("one", "two"), line={"campaign": True}), Campaign(**rules))


def test_every_model_meets_a_seed_before_any_meets_the_next_and_repeats_come_last():
    order = schedule.interleave(grid("abc", range(20), repeats=2), 0)

    blocks = [order[at : at + 3] for at in range(0, len(order), 3)]
    assert all(len({(line.seed, line.repeat, line.block) for line in block}) == 1 for block in blocks)
    assert [line.repeat for line in order] == [1] * 60 + [2] * 60
    assert {block[0].model for block in blocks} == set("abc")
    assert [block[0].seed for block in blocks[:20]] != list(range(20))


def test_the_order_depends_on_its_seed_and_not_on_the_files_order():
    lines = grid("abc", range(5))

    assert (
        schedule.interleave(lines, 1) == schedule.interleave(lines[::-1], 1) != schedule.interleave(lines, 2)
    )


def test_no_more_than_parallel_play_at_once():
    runner = FakeRunner(grid("ab", (1, 2)), parallel=3)

    assert list(runner.launch()) == ["r1", "r2", "r3"]
    runner.end("r2")
    assert list(runner.launch()) == ["r4"]
    assert schedule.extent(runner.series) == (1, 4)
    assert runner.why == "Some of its runs have no result yet."


def test_a_models_failure_counts_and_is_not_run_again():
    runner = FakeRunner(grid("a"))

    runner.play("no_tool_calls")

    assert runner.why is None
    assert runner.series.listing("r1").counts


def test_a_lost_run_is_replaced_until_its_attempts_are_used_and_then_goes_last():
    runner = FakeRunner(grid("ab"))

    steps = [runner.play("game_died"), runner.play("provider_unreachable")]
    assert [(step.line, step.attempt, step.resumes) for step in steps] == [(0, 1, None), (0, 2, None)]
    assert "r2 (provider_unreachable)" in runner.why

    runner.again()
    steps = [runner.play(), runner.play("game_died"), runner.play()]
    assert [(step.line, step.attempt) for step in steps] == [(1, 1), (0, 3), (0, 4)]
    assert runner.why is None


@pytest.mark.parametrize("ending", [None, "stopped", "time_limit"])
def test_a_stopped_run_pauses_the_series_and_is_resumed_first(ending):
    runner = FakeRunner(grid("ab"))
    runner.play(ending)
    assert "r1 did not reach its end" in runner.why

    runner.again()

    assert (step := runner.play()).resumes == "r1"
    assert step.attempt == 1


def test_a_run_that_never_began_is_no_attempt():
    runner = FakeRunner(grid("a"))
    runner.launch()

    runner.series.apply(events.SeriesWithdrew("r1"))

    assert runner.launch() == {"r2": schedule.NextAction(0, "mine")}


def test_parallel_runs_split_the_cap_and_give_back_what_they_leave():
    runner = FakeRunner(grid("abcd"), parallel=2, max_cost=10)

    assert [step.allowance for step in runner.launch().values()] == [5, 5]
    runner.end("r1", "game_died", spent=1)
    assert [step.allowance for step in runner.launch().values()] == [4]


def test_a_run_whose_share_ran_out_is_resumed_before_anything_new_starts():
    runner = FakeRunner(grid("abc"), parallel=2, max_cost=10)
    runner.launch()

    runner.end("r1", "cost_cap", spent=5.25)
    assert runner.launch() == {}
    runner.end("r2", spent=1)

    assert {run: step.allowance for run, step in runner.launch().items()} == {"r1": 9}


def test_a_spent_cap_stops_models_but_not_baselines_until_it_is_raised():
    runner = FakeRunner([*grid("a"), *grid("z", (2, 3, 4), line={"free": True})], max_cost=1)
    while steps := runner.launch():
        for run, step in steps.items():
            if step.allowance:
                runner.end(run, "cost_cap", 1.5)
            else:
                runner.end(run)

    assert runner.why == "$1.50 is spent, and the cap is $1.00. Raise max_cost."
    assert schedule.extent(runner.series) == (3, 4)
    runner.again(max_cost=3)
    assert runner.play().allowance == 3
    assert runner.series.summary("s").changes == ["max_cost 1 to 3: Because."]


def test_a_run_at_its_own_cap_waits_while_the_others_play():
    runner = FakeRunner(grid("ab"), max_cost=10, run_max_cost=2)

    assert runner.play("cost_cap", spent=2).allowance == 2
    assert runner.play().line == 1
    assert "r1 reached the $2.00 that one run may cost" in runner.why


def test_a_reply_of_unknown_cost_pauses_a_capped_series():
    runner = FakeRunner(grid("ab"), max_cost=10)

    runner.play("cost_cap", spent=0.1, cost_known=False)

    assert "brought no bill" in runner.why
    assert runner.series.summary("s").spent_usd is None


@settings(max_examples=150, deadline=None, database=None)
@given(
    st.integers(1, 4), st.integers(1, 60), st.lists(st.integers(0, 12), min_size=1, max_size=8), st.randoms()
)
def test_the_cap_is_passed_by_no_more_than_the_requests_under_way(parallel, cap, lengths, random):
    """Each request costs 1. A run makes none once it has spent its allowance, as the agent does."""
    runner = FakeRunner(grid("a", range(len(lengths))), parallel=parallel, max_cost=cap, attempts=99)
    playing, spent = {}, Counter()
    while playing := playing | runner.launch():
        step = playing.pop(run := random.choice(sorted(playing)))
        while spent[run] < min(step.allowance, lengths[step.line]):
            spent[run] += 1
        done = spent[run] == lengths[step.line]
        ending = "game_over" if done else "cost_cap"
        if done and step.attempt == 1 and random.random() < 0.3:
            ending = "game_died"
        runner.end(run, ending, spent[run])

    assert runner.series.spent == spent.total() < cap + parallel
    assert runner.why is None or spent.total() >= cap


def test_episodes_go_in_turn_each_with_its_own_lines_last_playbook():
    runner = FakeRunner(grid("ab", line={"episodes": 2}))

    steps = [runner.play(playbook="A1"), runner.play(playbook="B1"), runner.play("game_died")]
    steps += [runner.play(playbook="A2"), runner.play()]

    assert [(step.line, step.episode, step.attempt, step.playbook) for step in steps] == [
        (0, 1, 1, ""),
        (1, 1, 1, ""),
        (0, 2, 1, "A1"),
        (0, 2, 2, "A1"),
        (1, 2, 1, "B1"),
    ]
    assert runner.why is None


def test_the_next_episode_waits_for_the_last_and_for_its_debrief():
    runner = FakeRunner(grid("a", line={"episodes": 2}), parallel=2)

    runner.play(debriefed=False)
    assert runner.why == "The debrief of run r1 was cut short."
    runner.again()

    assert runner.play(playbook="Dig.").resumes == "r1"
    assert runner.play().playbook == "Dig."


def test_a_campaign_retries_each_level_and_ends_at_one_that_it_cannot_win():
    runner = campaign(retries=1)
    assert schedule.extent(runner.series) == (0, 4)

    steps = [
        runner.play(won=True, playbook="Dig."),
        runner.play("no_tool_calls", won=False),
        runner.play(won=False),
    ]

    assert [(step.scenario, step.episode) for step in steps] == [("one", 1), ("two", 1), ("two", 2)]
    assert steps[1].playbook == "Dig."
    assert runner.why is None
    assert schedule.extent(runner.series) == (3, 3)
    assert runner.series.listing("r3").entry == "a|default|two|1|1|level 2"


@pytest.mark.parametrize("rule", [{"rollback_turns": 10}, {"rollback_seconds": 100}])
def test_each_loss_rolls_back_further_and_at_last_to_the_start(rule):
    runner = campaign(retries=3, **rule)
    lost = {"won": False, "reached": (25, 250.0), "saves": ((4, 40.0), (15, 150.0), (16, 160.0))}

    steps = [runner.play(**lost), runner.play("game_died"), *(runner.play(**lost) for _ in range(3))]

    assert [step.parent for step in steps] == [
        None,
        Parent("r1", 15, False, clock=150),
        Parent("r1", 15, False, clock=150),
        Parent("r3", 4, False, clock=40),
        None,
    ]


def test_a_chosen_save_gives_a_finished_campaign_one_more_try():
    runner = campaign(retries=0)
    runner.play(won=False, saves=((4, None),))
    runner.series.apply(events.SeriesFinished())

    runner.series.apply(events.SeriesRewound(Parent("r1", 4), "The loss began there."))

    assert not runner.series.finished
    assert runner.play(won=False).parent == Parent("r1", 4)
    assert runner.why is None


def test_a_stopped_run_that_cannot_be_resumed_pauses_the_series_and_is_then_replaced():
    runner = FakeRunner(grid("a"))
    runner.play("stopped", resumable=False)
    assert "did not reach its end" in runner.why

    runner.again()

    assert ((step := runner.play()).resumes, step.attempt) == (None, 2)


def test_a_run_at_its_own_cap_that_cannot_be_resumed_is_replaced_only_under_a_higher_one():
    runner = FakeRunner(grid("a"), run_max_cost=1)
    runner.play("cost_cap", 1, resumable=False)
    assert "r1 reached the $1.00" in runner.why

    runner.again(run_max_cost=2)

    assert ((step := runner.play()).attempt, step.allowance) == (2, 2)


def test_what_a_replaced_run_has_spent_since_counts_and_its_result_does_not():
    runner = FakeRunner(grid("a"), max_cost=4)
    runner.play("provider_refused")
    runner.play(spent=2)
    finished = [story(run=f"r{n}", cost=1.5, start=member("a", attempt=n)) for n in (1, 2)]
    cards = [asyncio.run(run_summary.read(run, True)).card for run in finished]

    (result,) = runner.series.corrections("s", cards)
    runner.series.apply(result)

    summary = runner.series.summary("s")
    assert (summary.spent_usd, [run.counts for run in summary.runs]) == (3.5, [False, True])
    assert (runner.series.replacement("r1"), runner.series.replacement("r2")) == ("r2", None)
    assert schedule.most_for(runner.series, "r2") == 2.5


@pytest.mark.parametrize("ending", ["agent_failed", "agent_silent"])
def test_an_agent_that_fails_in_mid_play_gets_no_new_game_and_holds_up_no_other(ending):
    runner = FakeRunner(grid("ab"))
    runner.play(ending, reached=(1, None))
    assert runner.play(ending, reached=(2, None)).attempt == 2  # The first had made no call.
    assert f"r2 did not reach its end ({ending})" in runner.why and "`longplay score r2`" in runner.why

    runner.again()

    steps = [runner.play(), runner.play()]
    assert [(step.line, step.resumes) for step in steps] == [(1, None), (0, "r2")]


def test_a_retry_from_a_save_within_a_turn_is_not_labelled_with_the_next():
    runner = campaign(retries=1, rollback_turns=10)
    runner.play(won=False, reached=(25, None), saves=((15, None),), mid_turns=(15,))

    retry = runner.play(won=False).parent

    assert (retry, retry.asked_turn, retry.place) == (Parent("r1", 14, True), 15, "the middle of turn 14")
