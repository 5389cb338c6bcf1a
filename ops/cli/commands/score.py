"""Print a run's scorecard."""

from longplay.ops.cli.options import Formula, Json, Nats, RunOrFile, WinRule
from longplay.ops.cli.output import print_scorecard
from longplay.ops.run.report import scoring_from
from longplay.ops.run.sources import Sources


async def score(
    run: RunOrFile, formula: Formula = None, win: WinRule = None, nats: Nats = None, as_json: Json = False
) -> None:
    scoring = scoring_from(formula, win)
    async with Sources(nats) as known:
        summary = await known.result(await known.find(run), scoring)
    print_scorecard(summary.card, as_json)
