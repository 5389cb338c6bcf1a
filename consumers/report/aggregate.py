"""One number across games: the mean normalised score, in which every game weighs the same.

A game's weight is shared among its scenarios. It is a mean, not an interquartile mean, since with a few games
that would trim away whole games, and its differences could not be paired by seed.
"""

import itertools
import math
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from longplay.consumers.report import bootstrap, estimates, verdicts
from longplay.consumers.report.estimates import Estimate
from longplay.consumers.report.rows import Player
from longplay.consumers.report.schema import Aggregate, AggregateDifference, AggregateRow, Group, Verdict
from longplay.consumers.report.standings import Standings
from longplay.schemas.game import normalised
from longplay.schemas.model import IDLE, RANDOM, SCRIPT

_MOST_NAMED = 4
_FAR_BELOW, _FAR_ABOVE = -1, 2  # A normalised mean beyond these may outweigh the other games.


@dataclass(frozen=True)
class _Entrant:
    """One player across the groups."""

    label: str
    player: Player
    labels: dict[int, list[str]]  # Those of its rows, by the group's number.

    def label_in(self, standings: Standings) -> str:
        return self.labels[standings.group.number][0]


def across(all_standings: Sequence[Standings], expected: Collection[tuple[str, str]]) -> Aggregate | None:
    """The aggregate, if there are several scenarios. It must cover the games and scenarios in `expected`."""
    played = {(one.group.game, one.group.scenario) for one in all_standings}
    if len(played | set(expected)) < 2:
        return None
    weights = _weights(all_standings)
    if problems := list(_problems(all_standings, sorted(set(expected) - played))):
        verdict = Verdict(f"There is no aggregate. {' '.join(problems)}", [], 0)
        return Aggregate({}, problems, [], [], [], verdict)
    entrants = {entrant.label: entrant for entrant in _entrants(all_standings)}
    ranked = [_row(entrant, all_standings, weights) for entrant in entrants.values()]
    ranked.sort(key=lambda row: math.inf if row.score.value is None else -row.score.value)
    rivals = [entrants[row.label] for row in verdicts.contenders(row for row in ranked if not row.problem)]
    comparisons = [_compare(*pair, all_standings, weights) for pair in itertools.combinations(rivals, 2)]
    absent = [
        f"{row.label} has no aggregate: {row.problem}" for row in ranked if row.problem and row.is_model
    ]
    alone = " ".join(["No two players have an aggregate to compare.", *absent])
    return Aggregate(
        weights=weights,
        problems=[],
        notes=list(_notes(ranked, comparisons, all_standings)),
        rows=ranked,
        differences=[
            AggregateDifference(one.first, one.second, one.estimate, one.p_value) for one in comparisons
        ],
        verdict=verdicts.judge(comparisons, absent) or Verdict(alone, [], 0),
    )


def with_aggregates(group: Group, aggregate: Aggregate | None) -> Group:
    """A group whose rows each have their player's aggregate."""
    scores = {row.labels.get(group.number): row.score for row in aggregate.rows} if aggregate else {}
    return replace(
        group, rows=[replace(row, aggregate=scores.get(row.label, Estimate())) for row in group.rows]
    )


def _weights(all_standings: Sequence[Standings]) -> dict[int, float]:
    scenarios = Counter(one.group.game for one in all_standings)
    return {one.group.number: 1 / len(scenarios) / scenarios[one.group.game] for one in all_standings}


def _listed(names: Iterable[str]) -> str:
    given = list(dict.fromkeys(names))
    more = f" and {len(given) - _MOST_NAMED} more" if len(given) > _MOST_NAMED else ""
    return ", ".join(given[:_MOST_NAMED]) + more


def _problems(all_standings: Sequence[Standings], unplayed: Sequence[tuple[str, str]]) -> Iterator[str]:
    """Why nobody can have an aggregate."""
    if unplayed:
        yield f"The series also has {_listed(map('/'.join, unplayed))}, of which this report has no run."
    tasks = Counter(one.task for one in all_standings)
    if split := [task for task, count in tasks.items() if count > 1]:
        yield f"The runs of {_listed(split)} differ in their fingerprints: choose some with --fingerprint."
        return
    for kind, baseline in (("floor", f"{IDLE} or {RANDOM}"), ("reference", SCRIPT)):
        if lacking := [one.task for one in all_standings if getattr(one.group, kind) is None]:
            remedy = f"give `report` a --{kind}, or play {baseline} on the same seeds"
            yield f"No {kind} is known for {_listed(lacking)}: {remedy}."
    groups = ((one.task, one.group.floor, one.group.reference) for one in all_standings)
    if flat := [task for task, low, high in groups if low and high and high.value <= low.value]:
        yield f"The reference of {_listed(flat)} is not above its floor: give another with --reference."


def _traits(player: Player, views_differ: bool) -> dict[str, str]:
    """What makes the rows of several groups one player. A series may give each game its own rules."""
    run = player.runs[0]
    traits = {
        "": run.alias,
        "last result in": player.series or "",
        "view": run.card.view if views_differ else "",
    }
    return traits | run.settings | {"prompt": run.card.prompt if run.card.is_model else ""}


def _entrants(all_standings: Sequence[Standings]) -> list[_Entrant]:
    views = ({player.card.view for player in one.players.values()} for one in all_standings)
    views_differ = any(len(each) > 1 for each in views)
    found: dict[Hashable, tuple[Player, dict[int, list[str]]]] = {}
    for standings in all_standings:
        for label, player in standings.players.items():
            key = player.card.model, *_traits(player, views_differ).items()
            found.setdefault(key, (player, {}))[1].setdefault(standings.group.number, []).append(label)
    players = [player for player, _ in found.values()]
    return [_Entrant(_label(one, players, views_differ), one, labels) for one, labels in found.values()]


def _label(player: Player, players: Sequence[Player], views_differ: bool) -> str:
    """A player's name, and whatever sets it apart from its namesakes."""
    card = player.card
    namesakes = [_traits(other, views_differ) for other in players if other.card.model == card.model]
    marks = [] if card.is_model else ["not a model"]
    for name, value in _traits(player, views_differ).items():
        if value and (not name or any(other.get(name) != value for other in namesakes)):
            marks.append(f"{name} {value}".strip())
    return f"{card.model} ({', '.join(marks)})" if marks else card.model


def _row(entrant: _Entrant, all_standings: Sequence[Standings], weights: dict[int, float]) -> AggregateRow:
    labels = {number: each[0] for number, each in entrant.labels.items() if len(each) == 1}
    strata, lacking, doubled = [], list[str](), list[str]()
    for standings in all_standings:
        number = standings.group.number
        if number in labels and (values := _normalised(standings, labels[number])):
            seeds = list(standings.scores(labels[number])) if standings.group.seeded else []
            strata.append(bootstrap.Stratum(weights[number], values, standings.group.game, seeds))
        else:
            (doubled if len(entrant.labels.get(number, ())) > 1 else lacking).append(standings.task)
    problem = f"it has no valid result in {_listed(lacking)}." if lacking else None
    if doubled and not problem:
        problem = f"it has several rows in {_listed(doubled)}. Choose one with --fingerprint."
    score = Estimate() if problem else bootstrap.infer(strata).estimate
    card = entrant.player.card
    return AggregateRow(entrant.label, card.model, card.is_model, score, problem, labels)


def _normalised(standings: Standings, label: str) -> list[float]:
    """A row's observations between the floor and the reference. Empty unless all of them can be added up."""
    group = standings.group
    values = [
        normalised(score, group.floor, group.reference) for score in estimates.means(standings.scores(label))
    ]
    known = [value for value in values if value is not None and abs(value) < estimates.VAST]
    return known if len(known) == len(values) else []


def _compare(
    first: _Entrant, second: _Entrant, all_standings: Sequence[Standings], weights: dict[int, float]
) -> verdicts.Comparison:
    matches = []
    for standings in all_standings:
        group = standings.group
        assert group.floor and group.reference
        weight = weights[group.number] / (group.reference.value - group.floor.value)
        matches.append(standings.match(first.label_in(standings), second.label_in(standings), weight))
    return verdicts.compare(first.label, second.label, matches)


def _notes(
    ranked: Sequence[AggregateRow],
    comparisons: Sequence[verdicts.Comparison],
    all_standings: Sequence[Standings],
) -> Iterator[str]:
    rivals = {label for one in comparisons for label in (one.first, one.second)}
    uneven, extreme, steady = [], [], []
    for standings in all_standings:
        labels = [row.labels[standings.group.number] for row in ranked if row.label in rivals]
        if standings.group.seeded and len({frozenset(standings.scores(label)) for label in labels}) > 1:
            uneven.append(standings.task)
        rows = [row for row in standings.group.rows if row.label in labels]
        if not all(_FAR_BELOW <= (row.normalised.value or 0) <= _FAR_ABOVE for row in rows):
            extreme.append(standings.task)
        if any(row.is_model and row.score.no_interval == "no_spread" for row in rows):
            steady.append(standings.task)
    if steady and any(row.score.low is not None for row in ranked):
        yield (
            f"In {_listed(steady)}, a model scored the same every time. "
            "No interval allows for a rare result that these runs did not show."
        )
    if uneven:
        yield (
            f"In {_listed(uneven)}, the players' valid runs are not all on the same seeds. "
            "A difference uses only those that both have."
        )
    if extreme:
        yield f"In {_listed(extreme)}, a mean lies far outside 0 to 1, and may outweigh the other games."
    yield from (
        f"{row.label} has no aggregate: {row.problem}" for row in ranked if row.problem and not row.is_model
    )
