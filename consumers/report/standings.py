"""What a group shows beyond its means: its floor and reference, its verdict, and its runs by seed."""

import itertools
import statistics
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from longplay.consumers.report import estimates, rows, verdicts
from longplay.consumers.report.estimates import Clusters, Estimate
from longplay.consumers.report.given_anchors import GivenAnchors
from longplay.consumers.report.rows import Player
from longplay.consumers.report.schema import Group, SeedRow, SeedRun, Verdict
from longplay.projections.formatting import counted, number
from longplay.schemas.game import Anchor, Seed, normalised
from longplay.schemas.model import IDLE, RANDOM, SCRIPT

Kind = Literal["floor", "reference"]
_BASELINES: dict[Kind, Collection[str]] = {"floor": (IDLE, RANDOM), "reference": (SCRIPT,)}


@dataclass(frozen=True)
class Standings:
    """A group, with the player behind each of its rows, by label."""

    group: Group
    players: Mapping[str, Player]

    @property
    def task(self) -> str:
        return f"{self.group.game}/{self.group.scenario}"

    def scores(self, label: str) -> Clusters:
        return rows.scores(self.players[label].results)

    def match(self, first: str, second: str, weight: float = 1) -> verdicts.Match:
        group = self.group
        return verdicts.Match(self.scores(first), self.scores(second), group.seeded, weight, group.game)


def completed(bare: Standings, given: GivenAnchors) -> Standings:
    """The group with all that this module adds."""
    group = bare.group
    floor = (
        given.find("floor", group.game, group.scenario) or _logged(bare, "floor") or _played(bare, "floor")
    )
    reference = given.find("reference", group.game, group.scenario) or _logged(bare, "reference")
    reference = reference or _played(bare, "reference")
    group = replace(
        group,
        floor=floor,
        reference=reference,
        notes=[*group.notes, *_notes(bare, floor, reference)],
        rows=[replace(row, normalised=on_scale(row.score, floor, reference)) for row in group.rows],
        verdict=_verdict(bare),
        seeds=_by_seed(bare, floor, reference),
    )
    return Standings(group, bare.players)


def on_scale(score: Estimate, floor: Anchor | None, reference: Anchor | None) -> Estimate:
    """An estimate of a score, with the floor as 0 and the reference as 1."""
    value, low, high = (normalised(end, floor, reference) for end in (score.value, score.low, score.high))
    if value is None or not all(abs(end or 0) < estimates.VAST for end in (value, low, high)):
        return Estimate()
    return replace(score, value=value, low=low, high=high)


def _all_logged(standings: Standings, kind: Kind) -> list[Anchor]:
    """The floors or references that a group's runs began with, oldest first."""
    cards = [run.card for player in standings.players.values() for run in player.runs]
    cards.sort(key=lambda card: (card.started_at, card.run))
    return [anchor for card in cards if (anchor := getattr(card, kind))]


def _logged(standings: Standings, kind: Kind) -> Anchor | None:
    return next(reversed(_all_logged(standings, kind)), None)


def _played(standings: Standings, kind: Kind) -> Anchor | None:
    """The highest mean among the baselines of this kind that have played every seed of the models."""
    group, scores = standings.group, {label: standings.scores(label) for label in standings.players}
    needed = {seed for row in group.rows if row.is_model and group.seeded for seed in scores[row.label]}
    for row in group.rows:  # They are in order of their means.
        own = scores[row.label]
        if row.model in _BASELINES[kind] and own and needed <= own.keys():
            over = counted(len(own), "seed" if group.seeded else "run")
            return Anchor(
                statistics.mean(estimates.means(own)), f"{row.model}, mean of {over} in this report"
            )
    return None


def _notes(standings: Standings, floor: Anchor | None, reference: Anchor | None) -> Iterator[str]:
    for kind in _BASELINES:
        if len(values := {anchor.value for anchor in _all_logged(standings, kind)}) > 1:
            listed = ", ".join(map(number, sorted(values)))
            yield f"Its runs began with different values for the {kind} ({listed}). All rows use one."
    if floor and reference and reference.value <= floor.value:
        yield "The reference is not above the floor, so no score is normalised."


def _verdict(standings: Standings) -> Verdict | None:
    group = standings.group
    labels = [row.label for row in verdicts.contenders(row for row in group.rows if row.score.n)]
    pairs = itertools.combinations(labels, 2)
    comparisons = [
        verdicts.compare(first, second, [standings.match(first, second)]) for first, second in pairs
    ]
    absent = (f"{row.label} has no valid result." for row in group.rows if row.is_model and not row.score.n)
    return verdicts.judge(comparisons, absent)


def _by_seed(standings: Standings, floor: Anchor | None, reference: Anchor | None) -> list[SeedRow]:
    """Each result, and each invalid run that no other took the place of, by seed."""
    found: dict[str, tuple[Seed | None, list[SeedRun]]] = {}
    for row in standings.group.rows:
        player = standings.players[row.label]
        for card in (run.card for run in [line[-1] for line in player.lines] or player.runs):
            if not card.replaced_by:
                score = card.score if card.valid else None
                run = SeedRun(row.label, card.run, card.valid, score, normalised(score, floor, reference))
                found.setdefault(str(card.seed), (card.seed, []))[1].append(run)
    in_order = sorted(found, key=lambda seed: (not seed.isdecimal(), len(seed) * seed.isdecimal(), seed))
    return [SeedRow(*found[seed]) for seed in in_order]
