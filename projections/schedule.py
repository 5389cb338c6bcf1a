"""What a series does next. All of it follows from the series' events."""

import hashlib
from collections.abc import Sequence
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from longplay.projections.formatting import money
from longplay.projections.series import Attempt, Series
from longplay.schemas.errors import UsageError
from longplay.schemas.events import Campaign, Parent, SeriesCollected, SeriesLine

_ROUNDING_USD = 1e-9  # What is left of a cap through rounding alone.
_REMEDIES = {
    "timed_out": " Add a longer --request-timeout.",
    "agent_failed": " Mend the agent: `longplay score {run}` has its last words.",
    "agent_silent": " Its agent made no call for too long: see `longplay score {run}`.",
}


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
    """The order of play, in randomised blocks: every player meets one task before any meets the next.

    Hashes do the shuffling, so that one seed gives one order in every release of Python.
    """

    def shuffled(*what: object) -> bytes:
        return hashlib.sha256(repr((seed, *what)).encode()).digest()

    def block(line: SeriesLine) -> tuple[int, bytes]:
        return line.repeat, shuffled(line.repeat, tuple(map(line.task, line.scenarios)), line.seed)

    numbers = {key: number for number, key in enumerate(sorted(set(map(block, lines))))}
    numbered = (replace(line, block=numbers[block(line)]) for line in lines)
    return tuple(
        sorted(numbered, key=lambda line: (line.block, shuffled(line.block, line.model, line.prompt)))
    )


def remaining(series: Series) -> list[NextAction]:
    """The next step of each line that has one and is not being played, most urgent first."""
    ranked = []
    for number, history in enumerate(series.histories()):
        is_being_played = history and history[-1].active
        step = None if is_being_played else _next(series, number, history)
        if step:
            # One that failed until the series paused must not hold up the rest again.
            is_stuck = bool(step.resumes) and history[-1].waits_for_its_agent
            doomed = is_stuck or step.attempt > series.limits.attempts
            played = sum(attempt.counts for attempt in history)
            block = series.definition.order[number].block
            ranked.append(((is_stuck or not step.resumes, doomed, block, played), step))
    return [step for _, step in sorted(ranked, key=lambda pair: pair[0])]


def _next(series: Series, number: int, history: list[Attempt]) -> NextAction | None:
    """The step that follows a line's runs so far, or None if the line is done."""
    line = series.definition.order[number]
    if not history:
        return NextAction(number, line.scenarios[0])
    last, launch = history[-1], history[-1].launch
    playbook = next(
        (attempt.result.playbook for attempt in reversed(history) if attempt.result.debriefed), ""
    )
    same = NextAction(number, launch.scenario, launch.episode, launch.attempt, playbook, launch.parent)
    if last.lost:
        return replace(same, attempt=launch.attempt + 1, replaces=launch.run)
    if not last.result.debriefed:
        return replace(same, resumes=launch.run)
    again = NextAction(number, launch.scenario, launch.episode + 1, 1, playbook)
    campaign = series.definition.campaign
    if not (campaign and line.campaign):
        return again if launch.episode < line.episodes else None
    if last.result.won:
        later = line.scenarios[line.scenarios.index(launch.scenario) + 1 :]
        return NextAction(number, later[0], playbook=playbook) if later else None
    if last.rewound or launch.episode <= campaign.retries:
        return replace(again, parent=last.rewound or _rollback_save(campaign, last.result, launch.episode))
    return None


def _rollback_save(campaign: Campaign, lost: SeriesCollected, losses: int) -> Parent | None:
    """The save from which to try a level again. Each loss goes back further, lest the last was hopeless."""
    turn, clock = lost.reached
    if campaign.rollback_turns:
        early = [at for at, _ in lost.saves if at <= turn - campaign.rollback_turns * losses]
    elif campaign.rollback_seconds and clock is not None:
        limit = clock - campaign.rollback_seconds * losses
        early = [at for at, seconds in lost.saves if seconds is not None and seconds <= limit]
    else:
        early = []
    return lost.retry_from(max(early)) if early else None


def chosen_save(series: Series, rollback: str) -> Parent:
    """The save that an operator means by RUN:TURN, which is the last one at or before that turn."""
    run, _, turn = rollback.partition(":")
    lost = {last.launch.run: last.result for last in series.last_attempts() if last.result.saves}
    if run not in lost:
        raise UsageError(
            "--rollback takes the run with which a campaign stands at a lost level, if it has saves. "
            f"In this series that is: {', '.join(lost) or 'none'}."
        )
    turns, (last_turn, _) = [at for at, _ in lost[run].saves], lost[run].reached
    if not (turn.isdecimal() and len(turn) < 13 and min(turns) <= int(turn) <= last_turn):
        listed = ", ".join(map(str, turns)) if len(turns) <= 20 else f"{min(turns)} to {max(turns)}"
        raise UsageError(f"Run {run} has saves at the turns {listed}. Write --rollback {run}:TURN.")
    return lost[run].retry_from(max(at for at in turns if at <= int(turn)))


def _why_halted(series: Series) -> str | None:
    """Why no further run may be launched, until the command is given again."""
    recent = (history for history in series.histories() if history and history[-1].recent)
    troubles = (_trouble(history, series.limits.attempts) for history in recent)
    return next(filter(None, troubles), None)


def _trouble(history: list[Attempt], attempts: int) -> str | None:
    """What in a line's last runs needs a person, if anything."""
    last = history[-1]
    run, result, allowance = last.launch.run, last.result, last.launch.allowance
    if last.active or result.debriefed:
        return None
    remedy = _REMEDIES.get(str(result.ending), "").format(run=run)
    if last.lost and result.ending not in (None, "stopped", "time_limit", "cost_cap"):
        lost = sum(1 for _ in takewhile(lambda attempt: attempt.recent and attempt.lost, reversed(history)))
        if lost < attempts:
            return None
        return f"The infrastructure lost {lost} in a row, the last being {run} ({result.ending}).{remedy}"
    if allowance and result.spent_usd >= allowance and (last.counts or result.ending == "cost_cap"):
        return None  # It only waits for more money.
    if result.ending == "cost_cap":
        return f"A request of run {run} brought no bill and no price is known, so the cap cannot be kept."
    if last.counts:
        return f"The debrief of run {run} was cut short."
    return f"Run {run} did not reach its end ({result.ending or 'interrupted'}).{remedy}"


def next_launch(series: Series) -> NextAction | None:
    """The run to launch now, if any.

    Runs never share money: each gets a part of what is left as its own cap, and gives back the rest.
    """
    limits, order = series.limits, series.definition.order
    active = [attempt for attempt in series.attempts.values() if attempt.active]
    slots = limits.parallel - len(active)
    if slots <= 0 or _why_halted(series):
        return None
    steps = [step for step in remaining(series) if not _at_own_cap(series, step)]
    if limits.max_cost is None:
        return replace(steps[0], allowance=limits.run_max_cost) if steps else None
    promised = [one.launch.allowance - one.result.spent_usd for one in active if one.launch.allowance]
    left = limits.max_cost - series.spent - sum(promised)
    paid = [step for step in steps if not order[step.line].free]
    dearest = max((attempt.result.spent_usd for attempt in series.attempts.values()), default=0)
    # A run that reaches its cap must be resumed, so fewer play at once as the money gets short.
    affordable = int(min(left / dearest, slots)) if dearest else slots
    can_pay = left > _ROUNDING_USD and (affordable > 0 or not promised)
    for step in steps:
        if order[step.line].free:
            return step
        if can_pay:
            return _with_share(series, step, left, max(1, min(affordable, len(paid))))
    return None


def _with_share(series: Series, step: NextAction, left: float, sharers: int) -> NextAction:
    """The step with its part of what is left. It gets all of that if its last part was not enough."""
    before = step.resumes or step.replaces
    if before and series.attempts[before].result.ending == "cost_cap":
        sharers = 1
    spent = series.attempts[step.resumes].result.spent_usd if step.resumes else 0
    allowance = spent + left / sharers
    return replace(step, allowance=min(allowance, series.limits.run_max_cost or allowance))


def most_for(series: Series, run: str) -> float | None:
    """The highest cap that a run can have, with all that the series has left. None if there is no limit."""
    attempt, limits = series.attempts[run], series.limits
    if series.definition.order[attempt.launch.line].free:
        return None
    caps = [limits.run_max_cost] if limits.run_max_cost else []
    if limits.max_cost:
        caps.append(max(0, round(limits.max_cost - series.spent + attempt.result.spent_usd, 10)))
    return min(caps, default=None)


def _at_own_cap(series: Series, step: NextAction) -> bool:
    """Whether a step goes on from a run that has spent all that one run may."""
    cap, run = series.limits.run_max_cost, step.resumes or step.replaces
    if not (cap and run):
        return False
    result = series.attempts[run].result
    return result.spent_usd >= cap and (step.resumes is not None or result.ending == "cost_cap")


def why_unfinished(series: Series) -> str | None:
    """Why a series with nothing to launch is not finished, or None if it is."""
    if any(attempt.active for attempt in series.attempts.values()):
        return "Some of its runs have no result yet."
    if not (steps := remaining(series)):
        return None
    if reason := _why_halted(series):
        return reason
    if all(_at_own_cap(series, step) for step in steps):
        runs = ", ".join(str(step.resumes or step.replaces) for step in steps[:3])
        if len(steps) > 3:
            runs += " and others"
        cap = money(series.limits.run_max_cost)
        return f"{runs} reached the {cap} that one run may cost. Raise max_cost under [rules]."
    return f"{money(series.spent)} is spent, and the cap is {money(series.limits.max_cost)}. Raise max_cost."


def extent(series: Series) -> tuple[int, int]:
    """How many runs count so far, and how many will at most."""
    done = most = 0
    campaign = series.definition.campaign
    for number, history in enumerate(series.histories()):
        line = series.definition.order[number]
        played = sum(attempt.counts for attempt in history)
        done += played
        if not (campaign and line.campaign):
            most += line.episodes
            continue
        most += played
        if step := _next(series, number, history):
            episodes_a_level = campaign.retries + 1
            later_levels = len(line.scenarios) - line.scenarios.index(step.scenario) - 1
            most += episodes_a_level * later_levels + max(1, episodes_a_level - step.episode + 1)
            if step.resumes and history[-1].counts:  # It is among those played, and only its debrief is left.
                most -= 1
    return done, most
