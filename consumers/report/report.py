"""Building a report: sorting runs into groups that can be compared, and saying how the groups differ."""

import itertools
import math
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence

from longplay.consumers.report import agents, aggregate, estimates, milestones, rows, standings
from longplay.consumers.report.given_anchors import NO_ANCHORS, GivenAnchors
from longplay.consumers.report.rows import Player
from longplay.consumers.report.run_summary import RunSummary
from longplay.consumers.report.schema import Difference, Fork, Group, Invalid, Report, ReportRow
from longplay.projections import benchmark, formatting
from longplay.projections.scorecard import Scorecard
from longplay.schemas.model import IDLE

ACROSS = benchmark.HARNESS_PARTS  # Scores that differ in any other part do not mean the same.


def build(
    runs: Iterable[RunSummary],
    series: str | None = None,
    across: Collection[str] = (),
    scored_again: bool = False,
    idle: Iterable[RunSummary] = (),
    anchors: GivenAnchors = NO_ANCHORS,
    all_games: bool = True,
) -> Report:
    """The report of some runs. A group's rows may differ in the fingerprint's parts `across`.

    The runs in `idle` are not shown. They are what growth is measured against.
    With `all_games`, the aggregate of a series must cover each of its scenarios.
    """
    runs = sorted(rows.with_replacements(runs), key=lambda run: (run.card.started_at, run.card.run))
    idle = rows.with_replacements(idle)
    superseded = [f"{run.card.run} by {run.card.superseded_by}" for run in runs if run.card.superseded_by]
    runs = [run for run in runs if not run.card.superseded_by]
    if series:
        across = {*across, "prompt"}
    whole = [run for run in runs if not _is_fork(run.card)]
    idlers = {run.card.run: run for run in (*idle, *runs) if _is_idle(run.card)}
    sections = _sections(_players(agents.with_usual_confinement(whole)), across)
    cards = {run.card.run: run.card for run in runs}
    notes = [*_missing_stats(runs), *_upgrades(runs, across)]
    if superseded:
        notes.append(f"Left out, since a later import has superseded them: {', '.join(superseded)}.")
    anchors.check({(run.card.game, run.card.scenario) for run in whole})
    groups = [
        standings.completed(_group(one, sections, idlers.values(), across), anchors) for one in sections
    ]
    of_series = (run for run in runs if all_games and run.card.series and run.card.series.series == series)
    overall = aggregate.across(groups, {task for run in of_series for task in run.series_tasks})
    only = groups[0].group.verdict if len(groups) == 1 else None
    return Report(
        series=series,
        scored_again=scored_again,
        runs=len(runs),
        cost=rows.cost(list(cards.values())),
        notes=notes,
        groups=[aggregate.with_aggregates(one.group, overall) for one in groups],
        aggregate=overall,
        verdict=overall.verdict if overall else only,
        forks=[_fork(card, cards) for card in cards.values() if _is_fork(card)],
        invalid=[
            Invalid(
                card.run, card.game, card.model, card.invalid_reasons, card.cost_usd, card.unpriced_requests
            )
            for card in cards.values()
            if not card.valid
        ],
    )


def _is_fork(card: Scorecard) -> bool:
    """Whether a run is listed as a fork. A campaign's rollback is not: it is a try at its level."""
    return card.parent is not None and not (card.series and card.series.episode > 1)


def _is_idle(card: Scorecard) -> bool:
    return card.model == IDLE and card.valid and card.parent is None


def _without(card: Scorecard, parts: Collection[str]) -> Hashable:
    """A run's fingerprint, less some of its parts."""
    return tuple(sorted(item for item in card.benchmark.items() if item[0] not in parts))


def _differing(first: Scorecard, second: Scorecard) -> list[str]:
    return benchmark.differing(first.benchmark, second.benchmark)


def _players(runs: list[RunSummary]) -> list[Player]:
    """The runs sorted by who played them, and under what."""
    cumulative = set()  # The series whose runs build on each other.
    for run in runs:
        if run.card.series and (run.card.series.episode > 1 or run.level):
            cumulative.add(run.card.series.series)
    players: dict[Hashable, Player] = {}
    first_in_line: dict[Hashable, str] = {}
    for run in runs:
        card, place = run.card, run.card.series
        series, fingerprint = None, card.fingerprint
        if place and place.series in cumulative and card.model != IDLE:
            # A rollback is an assist, and an upgrade may change more. The run stays in its line, with a note.
            series, line = place.series, (place.series, place.entry, _without(card, ACROSS))
            fingerprint = first_in_line.setdefault(line, fingerprint)
        key = fingerprint, card.model, run.alias, tuple(run.settings.items()), series, run.level
        players.setdefault(key, Player(series)).runs.append(run)
    return list(players.values())


def _sections(players: list[Player], across: Collection[str]) -> list[list[Player]]:
    """The players of each group. A baseline or a person needs no prompt, so joins all that have its task."""
    sections: dict[Hashable, list[Player]] = {}
    for player in players:
        if player.card.is_model:
            sections.setdefault(_without(player.card, across), []).append(player)
    for player in players:
        if not player.card.is_model:
            task = _without(player.card, ACROSS)
            alike = [section for section in sections.values() if _without(section[0].card, ACROSS) == task]
            for section in alike or [sections.setdefault(task, [])]:
                section.append(player)
    return sorted(sections.values(), key=lambda section: (section[0].card.game, section[0].card.started_at))


def _group(
    players: list[Player], sections: list[list[Player]], idlers: Iterable[RunSummary], across: Collection[str]
) -> standings.Standings:
    first, run = players[0].card, players[0].runs[0]
    idle = rows.scores(run for run in idlers if _without(run.card, ACROSS) == _without(first, ACROSS))
    peers = [player for player in players if player.card.is_model] or players
    labelled = dict(zip(_labels(players), players, strict=True))
    ranked = [
        (rows.summarise(player, label, _parts_apart(player, peers), idle), rows.scores(player.results))
        for player, label in zip(players, _labels(players), strict=True)
    ]
    ranked.sort(key=lambda pair: math.inf if pair[0].score.value is None else -pair[0].score.value)
    scored = [(row, scores) for row, scores in ranked if scores]
    group = Group(
        number=next(number for number, section in enumerate(sections, 1) if section is players),
        game=first.game,
        build=first.build,
        scenario=first.scenario,
        scoring=run.scoring,
        seeded=first.seeded,
        time_unit="game seconds" if run.has_clock else "turns",
        fingerprints={player.card.fingerprint: player.card.benchmark for player in peers},
        differs_from={
            number: [part for part in _differing(first, other[0].card) if part not in across]
            for number, other in enumerate(sections, 1)
            if other is not players and other[0].card.game == first.game
        },
        notes=_notes(ranked, first.seeded) + _later_rules(players),
        rows=[row for row, _ in ranked],
        differences=[_difference(*a, *b, first.seeded) for a, b in itertools.combinations(scored, 2)],
    )
    return standings.Standings(group, labelled)


def _parts_apart(player: Player, peers: list[Player]) -> list[str]:
    """The parts of the fingerprint in which a player differs from any of its peers."""
    apart = {part for peer in peers for part in _differing(player.card, peer.card)}
    return [part for part in dict.fromkeys([*player.card.benchmark, "wording"]) if part in apart]


def _labels(players: list[Player]) -> list[str]:
    """Each player's name, and whatever sets it apart from the others."""
    labels = []
    for player in players:
        card, settings, alias = player.card, player.runs[0].settings, player.runs[0].alias
        namesakes = [other for other in players if other.card.model == card.model]
        peers = [other for other in players if other.card.is_model] if card.is_model else namesakes
        marks = [] if card.is_model else ["not a model"]
        if alias:
            marks.append(alias)
        if card.view != "full":
            marks.append(f"view {card.view}")
        for name, value in settings.items():
            if any(other.runs[0].settings.get(name) != value for other in namesakes):
                marks.append(f"{name} {value}")
        marks += [_part_mark(card, part, peers) for part in _parts_apart(player, peers)]
        if player.series:
            level = player.runs[0].level
            marks.append(f"level {level}, last try" if level else "last episode")
            if any(other.series != player.series for other in namesakes):
                marks[-1] += f" in {player.series}"
        labels.append(f"{card.model} ({', '.join(marks)})" if marks else card.model)
    return labels


def _part_mark(card: Scorecard, part: str, peers: list[Player]) -> str:
    """How a label names a part of the fingerprint. A prompt goes by its name, if that is of one text."""
    if part not in card.benchmark:
        return f"{part} not recorded"
    digest = card.benchmark[part][:6]
    if part == "prompt":
        texts = {peer.card.benchmark[part] for peer in peers if peer.card.prompt == card.prompt}
        return f"prompt {card.prompt} {digest}" if len(texts) > 1 else f"prompt {card.prompt}"
    return f"{part} {digest}"


def _difference(
    first: ReportRow, ours: estimates.Clusters, second: ReportRow, theirs: estimates.Clusters, seeded: bool
) -> Difference:
    gaps = estimates.gaps(ours, theirs)
    ahead, behind = sum(gap > 0 for gap in gaps), sum(gap < 0 for gap in gaps)
    return Difference(first.label, second.label, seeded, rows.difference(ours, theirs, seeded), ahead, behind)


def _notes(ranked: Sequence[tuple[ReportRow, estimates.Clusters]], seeded: bool) -> list[str]:
    """What to know before comparing a group's rows."""
    models = [row for row, _ in ranked if row.is_model]
    notes = list(agents.notes(models))
    if models and models[0].differs_in:
        parts = ", ".join(models[0].differs_in)
        notes.append(f"These models' rows differ in {parts}, as labelled. No row mixes them.")
    apart: dict[str, dict[str, None]] = {}  # The baselines and people, each once, by what differs.
    for row, _ in ranked:
        if models and not row.is_model and row.differs_in:
            apart.setdefault(", ".join(row.differs_in), {})[row.model] = None
    for other, names in apart.items():
        notes.append(f"{', '.join(names)}: the same task as the models, with other {other}.")
    if not seeded:
        notes.append("This game cannot be seeded, so each run is independent and differences are not paired.")
    elif len({frozenset(scores) for _, scores in ranked if scores}) > 1:
        notes.append(
            "The rows did not all play the same seeds. Go by the paired differences, not by the means."
        )
    notes += milestones.notes([row for row, _ in ranked])
    if any(row.score.n < row.n for row, _ in ranked):
        notes.append("Repeats of one seed are averaged, and count as one observation.")
    return notes + [f"{row.label}: {note}" for row, _ in ranked for note in _row_notes(row)]


def _row_notes(row: ReportRow) -> Iterator[str]:
    if waiting := sum(line.result is None for line in row.lines):
        yield f"no result for {waiting} of {len(row.lines)} lines, whose last run is invalid."
    if not row.level and len({len(line.episodes) for line in row.lines if line.result}) > 1:
        yield "its lines have not all played the same number of episodes."
    if row.wins and row.wins.unknown:
        yield f"whether it won is unknown for {row.wins.unknown} of {row.n} results."
    if early := sum(result.score_basis != "final" for result in row.results):
        yield f"{early} of {row.n} scores are from the last sample that showed them, not from the end."


def _later_rules(players: list[Player]) -> list[str]:
    """Notes on the runs that were played under other rules than the first of their line."""
    odd: dict[str, list[str]] = {}
    for player in players:
        for run in player.runs:
            if parts := _differing(run.card, player.card):
                what = ", ".join("rules or assists" if part == "rules" else part for part in parts)
                odd.setdefault(what, []).append(run.card.run)
    return [
        f"Under other {what} than their lines began with: {', '.join(runs)}." for what, runs in odd.items()
    ]


def _upgrades(runs: list[RunSummary], across: Collection[str]) -> Iterator[str]:
    """A note for each series whose runs of one game were played under more than one wording."""
    by_series: dict[tuple[str, str], Counter[str | None]] = {}
    for card in (run.card for run in runs):
        if card.series:
            by_series.setdefault((card.series.series, card.game), Counter())[
                card.benchmark.get("wording")
            ] += 1
    games = Counter(series for series, _ in by_series)
    for (series, game), wordings in by_series.items():
        if len(wordings) > 1:
            counts = ", then ".join(map(str, wordings.values())) + f", in {game}" * (games[series] > 1)
            hint = "" if "wording" in across else " To see them side by side, add --across wording."
            yield (
                f"Longplay's wording changed during the series {series} (runs under each: {counts}). "
                f"Each result stands under the fingerprint that its run or its line began with.{hint}"
            )


def _missing_stats(runs: list[RunSummary]) -> list[str]:
    """A note for each stat that the scoring needs and that finished runs never logged."""
    lacking = [run for run in runs if run.logged_stats and run.card.status == "finished"]
    missing = Counter((run.card.game, stat) for run in lacking for stat in run.missing_stats)
    notes = []
    for (game, stat), count in missing.items():
        logged = sorted({name for run in runs if run.card.game == game for name in run.logged_stats})
        hint = "" if stat in logged else f" Its stats are: {', '.join(logged)}."
        notes.append(
            f"The scoring needs the stat {stat!r}, which {count} run(s) of {game} never logged.{hint}"
        )
    return notes


def _fork(card: Scorecard, cards: dict[str, Scorecard]) -> Fork:
    assert card.parent
    parent = cards.get(card.parent.run)
    before = parent.score if parent and parent.valid and "scoring" not in _differing(card, parent) else None
    score = card.score if card.valid else None
    return Fork(
        run=card.run,
        model=formatting.player(card.model),
        parent=card.parent.run,
        turn=card.parent.turn,
        mid_turn=card.parent.mid_turn,
        score=score,
        won=card.won,
        parent_score=before,
        cost_usd=card.cost_usd,
        unpriced_requests=card.unpriced_requests,
        confinement=card.agent.confinement if card.agent else None,
    )
