"""The tool `follow_plan`: it makes the calls that the executor chooses, and passes the time between them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from longplay.producers.game import InputBlockedError, Reading, Result, Tool, UnreadableError
from longplay.producers.host.assists.executor import Executor, PlannedCall
from longplay.producers.host.assists.plans import Emergency, Plan, plan_mistake
from longplay.producers.host.builtin_tools import BuiltinTools
from longplay.producers.host.clock import TIME_IS_UP, Hold
from longplay.producers.host.hosted_game import HostedGame
from longplay.producers.host.sampler import SAMPLE_SECONDS
from longplay.projections.formatting import plan_report
from longplay.schemas.events import PlanEnded
from longplay.schemas.rules import AssistRules


@dataclass(frozen=True)
class PlanRunner:
    """Plays plans in one open game. `actions` are the game's tools that act, by name."""

    hosted: HostedGame
    builtin: BuiltinTools
    actions: Mapping[str, Tool]
    standing_orders: Sequence[Emergency]
    rules: AssistRules

    def follow(self, plan: Plan) -> Result:
        """Plays the plan, and returns its report with an observation."""
        hosted = self.hosted
        tools = {name: tool for name, tool in self.actions.items() if hosted.calls.is_offered(name)}
        now = hosted.now()
        if unplayed := plan_mistake(plan, tools, now):
            return self._with_a_look(unplayed) if unplayed.status == "ok" else unplayed
        plan = replace(plan, emergencies=[*plan.emergencies, *self.standing_orders])
        executor = Executor(plan, tools, now, self.rules.plan_patience_seconds)
        try:
            reason = self._play(executor, now)
        except (UnreadableError, InputBlockedError) as error:
            reason = f"It could not go on. {error}"
        assert hosted.inputs.call
        ended = PlanEnded(hosted.inputs.call.call_id, reason, executor.report())
        hosted.post(ended)
        report = plan_report(ended)
        if all(item.managed for item in ended.items if not item.emergency):
            return self._with_a_look(Result("ok", report))
        return self._with_a_look(Result("partial", report, "Plan again for what was not managed."))

    def _play(self, executor: Executor, now: Reading) -> str:
        """Plays until the executor hands back to the model, and returns why it does."""
        while True:
            match self._why_cut_short(now) or executor.choose(now):
                case str(reason):
                    return reason
                case PlannedCall() as call:
                    executor.record(call, self._make(call))
                case None:
                    # A game's clock moves in ticks, so the end is passed rather than missed by a fraction.
                    until = max(executor.end, (now.clock or 0) + SAMPLE_SECONDS)
                    self.builtin.pass_time(until, lambda reading: executor.choose(reading) is not None)
            now = self.hosted.now()

    def _why_cut_short(self, now: Reading) -> str | None:
        clock = self.hosted.clock
        if clock.stopping:
            return "The run was stopped."
        if clock.is_held(Hold.TIME_UP) or (now.clock or 0) >= clock.budget - SAMPLE_SECONDS / 2:
            return TIME_IS_UP
        return None

    def _make(self, call: PlannedCall) -> Result:
        def use_tool() -> Result:
            return self.hosted.use(self.actions[call.tool], call.arguments, self.hosted.session)

        return self.hosted.make_own_call("executor", call.tool, call.arguments, call.entry.reason, use_tool)

    def _with_a_look(self, report: Result) -> Result:
        """The report and an observation. The report reaches the model even if the game cannot be seen."""

        def look() -> Result:
            self.builtin.pass_time(self.builtin.not_before)
            return self.builtin.look(told=report.text)

        seen = self.hosted.guarded(look)
        decisive = report if seen.status == "ok" else seen
        return Result(decisive.status, f"{report.text}\n\n{seen.text}", decisive.remedy, seen.picture)
