"""List all runs, oldest first."""

from longplay.ops.cli.options import Json, Nats
from longplay.ops.cli.output import NO_RUNS, local_time, print_json, print_table, say
from longplay.ops.run.sources import Sources
from longplay.projections.formatting import at_least, number, player
from longplay.projections.scorecard import Scorecard

_COLUMNS = ("RUN", "STARTED", "GAME", "MODEL", "STATE", "VALID", "TURNS", "SCORE", "COST")


async def runs(nats: Nats = None, as_json: Json = False) -> None:
    async with Sources(nats) as known:
        cards = await known.scorecards()
    known.home.warn_of_damage()
    if as_json:
        print_json(cards)
    elif cards:
        print_table(_COLUMNS, map(_row, cards))
    else:
        say(NO_RUNS)


def _row(card: Scorecard) -> tuple[object, ...]:
    state = card.ending if card.status == "finished" else card.status
    valid = "yes" if card.valid else "no"
    figures = card.turns, number(card.score), at_least(card.cost_usd, card.unpriced_requests)
    return card.run, local_time(card.started_at), card.game, player(card.model), state, valid, *figures
