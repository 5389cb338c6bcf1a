"""Print a run's scorecard."""

from longplay.ops.cli.options import Formula, Json, Milestones, Nats, RunOrFile, WinRule
from longplay.ops.cli.output import print_scorecard
from longplay.ops.run.report import scorecard_of, scoring_from
from longplay.ops.run.sources import Sources


async def score(
    run: RunOrFile,
    formula: Formula = None,
    win: WinRule = None,
    milestones: Milestones = None,
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    scoring = scoring_from(formula, win, milestones or ())
    async with Sources(nats) as known:
        card = await scorecard_of(known, run, scoring)
    print_scorecard(card, as_json)
