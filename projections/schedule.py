"""What a series does next. All of it follows from the series' events."""

import hashlib
from collections.abc import Sequence
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from longplay.projections.formatting import money
from longplay.projections.series import Attempt, Series
from longplay.schemas.events import Campaign, Parent, SeriesCollected, SeriesLine

_DUST = 1e-9  # USD. What is left of a cap through rounding alone.


class NextAction(Struct, frozen=True):
    """A run to start, or with `resumes`, to go on with."""

    line: int
    scenario: str
    episode: int = 1
    attempt: int = 1
    playbook: str = ""
    parent: Parent | None = None
    resumes: str | None = None
    replaces: str | None = None
    allowance: float | None = None


def interleave(lines: Sequence[SeriesLine], seed: int) -> tuple[SeriesLine, ...]:
    """Randomised blocks: every contender meets one scenario and seed before any meets the next.

    Hashes do the shuffling, so that one seed gives one order in every release of Python.
    """

    def lot(*what: object) -> bytes:
        return hashlib.sha256(repr((seed, *what)).encode()).digest()

    def block(line: SeriesLine) -> tuple[int, bytes]:
        return line.repeat, lot(line.repeat, line.scenarios, line.seed)

    numbers = {key: number for number, key in enumerate(sorted(set(map(block, lines))))}
    numbered = (replace(line, block=numbers[block(line)]) for line in lines)
    return tuple(sorted(numbered, key=lambda line: (line.block, lot(line.block, line.model, line.prompt))))


def remaining(series: Series) -> list[NextAction]:
    """The next step of each line that has one and is not being played, most urgent first."""
    ranked = []
    for number, history in enumerate(series.histories()):
        if not (history and history[-1].active) and (step := _next(series, number, history)):
            # One that the infrastructure lost until the series paused must not hold up the rest again.
            doomed = step.attempt > series.limits.attempts
            played = sum(one.counts for one in history)
            ranked.append(((not step.resumes, doomed, series.definition.order[number].block, played), step))
    return [step for _, step in sorted(ranked, key=lambda pair: pair[0])]


def _next(series: Series, number: int, history: list[Attempt]) -> NextAction | None:
    line = series.definition.order[number]
    if not history:
        return NextAction(number, line.scenarios[0])
    last, launch = history[-1], history[-1].launch
    playbook = next((one.result.playbook for one in reversed(history) if one.result.debriefed), "")
    same = NextAction(number, launch.scenario, launch.episode, launch.attempt, playbook, launch.parent)
    if last.lost:
        return replace(same, attempt=launch.attempt + 1, replaces=launch.run)
    if not last.result.debriefed:
        return replace(same, resumes=launch.run)
    again = NextAction(number, launch.scenario, launch.episode + 1, 1, playbook)
    if not (line.campaign and (campaign := series.definition.campaign)):
        return again if launch.episode < line.episodes else None
    if last.result.won:
        later = line.scenarios[line.scenarios.index(launch.scenario) + 1 :]
        return NextAction(number, later[0], playbook=playbook) if later else None
    if last.rewound or launch.episode <= campaign.retries:
        return replace(again, parent=last.rewound or _save(campaign, last.result, launch.episode))
    return None


def _save(campaign: Campaign, lost: SeriesCollected, losses: int) -> Parent | None:
    """Each loss goes back further, since the last save may have been past saving."""
    turn, clock = lost.reached
    if campaign.rollback_turns:
        early = [at for at, _ in lost.saves if at <= turn - campaign.rollback_turns * losses]
    elif campaign.rollback_seconds and clock is not None:
        limit = clock - campaign.rollback_seconds * losses
        early = [at for at, seconds in lost.saves if seconds is not None and seconds <= limit]
    else:
        early = []
    return Parent(lost.run, max(early)) if early else None


def _halt(series: Series) -> str | None:
    """Why no further run may be launched, until the command is given again."""
    lasts = (history for history in series.histories() if history and history[-1].recent)
    return next(filter(None, (_trouble(history, series.limits.attempts) for history in lasts)), None)


def _trouble(history: list[Attempt], attempts: int) -> str | None:
    last = history[-1]
    run, result, allowance = last.launch.run, last.result, last.launch.allowance
    if last.active or result.debriefed:
        return None
    if last.lost and result.ending not in (None, "stopped", "time_limit", "cost_cap"):
        lost = sum(1 for _ in takewhile(lambda one: one.recent and one.lost, reversed(history)))
        if lost < attempts:
            return None
        remedy = " Add a longer --request-timeout." if result.ending == "timed_out" else ""
        return f"The infrastructure lost {lost} in a row, the last being {run} ({result.ending}).{remedy}"
    if allowance and result.spent_usd >= allowance and (last.counts or result.ending == "cost_cap"):
        return None  # It only waits for more money.
    if result.ending == "cost_cap":
        return f"A request of run {run} brought no bill and no price is known, so the cap cannot be kept."
    if last.counts:
        return f"The debrief of run {run} was cut short."
    return f"Run {run} did not reach its end ({result.ending or 'interrupted'})."


def next_launch(series: Series) -> NextAction | None:
    """Runs never share money: each gets a part of what is left as its own cap, and gives back the rest."""
    limits, order = series.limits, series.definition.order
    active = [one for one in series.tries.values() if one.active]
    if (slots := limits.parallel - len(active)) <= 0 or _halt(series):
        return None
    steps = [step for step in remaining(series) if not _at_own_cap(series, step)]
    if limits.max_cost is None:
        return replace(steps[0], allowance=limits.run_max_cost) if steps else None
    promised = [one.launch.allowance - one.result.spent_usd for one in active if one.launch.allowance]
    left = limits.max_cost - series.spent - sum(promised)
    paid = [step for step in steps if not order[step.line].free]
    dearest = max((one.result.spent_usd for one in series.tries.values()), default=0)
    # A run that runs dry must be resumed, so fewer play at once as the money gets short.
    affordable = int(min(left / dearest, slots)) if dearest else slots
    for step in steps:
        if order[step.line].free:
            return step
        earlier = series.tries[step.resumes].result if step.resumes else SeriesCollected("")
        before = step.resumes or step.replaces
        ran_dry = before is not None and series.tries[before].result.ending == "cost_cap"
        if left > _DUST and (affordable > 0 or not promised):
            sharers = 1 if ran_dry else max(1, min(affordable, len(paid)))
            allowance = earlier.spent_usd + left / sharers
            return replace(step, allowance=min(allowance, limits.run_max_cost or allowance))
    return None


def most_for(series: Series, run: str) -> float | None:
    """The highest cap that a run can have, with all that the series has left. None if there is no limit."""
    one, limits = series.tries[run], series.limits
    if series.definition.order[one.launch.line].free:
        return None
    caps = [limits.run_max_cost] if limits.run_max_cost else []
    if limits.max_cost:
        caps.append(max(0, round(limits.max_cost - series.spent + one.result.spent_usd, 10)))
    return min(caps, default=None)


def _at_own_cap(series: Series, step: NextAction) -> bool:
    if not ((cap := series.limits.run_max_cost) and (run := step.resumes or step.replaces)):
        return False
    result = series.tries[run].result
    return result.spent_usd >= cap and (step.resumes is not None or result.ending == "cost_cap")


def why_unfinished(series: Series) -> str | None:
    """For a series with nothing to launch. None if it is finished."""
    if any(one.active for one in series.tries.values()):
        return "Some of its runs have no result yet."
    if not (steps := remaining(series)):
        return None
    if reason := _halt(series):
        return reason
    if all(_at_own_cap(series, step) for step in steps):
        runs = ", ".join(str(step.resumes or step.replaces) for step in steps[:3]) + " and others" * (
            len(steps) > 3
        )
        cap = money(series.limits.run_max_cost)
        return f"{runs} reached the {cap} that one run may cost. Raise max_cost under [rules]."
    return f"{money(series.spent)} is spent, and the cap is {money(series.limits.max_cost)}. Raise max_cost."


def extent(series: Series) -> tuple[int, int]:
    """How many runs count so far, and how many will at most."""
    done = most = 0
    campaign = series.definition.campaign
    for number, history in enumerate(series.histories()):
        line = series.definition.order[number]
        done += (played := sum(one.counts for one in history))
        most += played if campaign and line.campaign else line.episodes
        if campaign and line.campaign and (step := _next(series, number, history)):
            later = len(line.scenarios) - line.scenarios.index(step.scenario) - 1
            counted = bool(step.resumes and history[-1].counts)
            most += (campaign.retries + 1) * later + max(1, campaign.retries + 2 - step.episode) - counted
    return done, most
