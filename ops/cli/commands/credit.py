"""Show what each stretch of a run added to its score. A baseline plays on from points along the run."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from longplay.consumers.credit import page
from longplay.consumers.usual_address import USUAL_DASHBOARD
from longplay.ops.cli import options
from longplay.ops.cli.output import complain, print_json, say
from longplay.ops.config.settings import parse_assignments
from longplay.ops.credit.crediting import credit_run
from longplay.ops.credit.request import CreditRequest
from longplay.ops.display.credit import credit_lines
from longplay.ops.run.report import check_files, save_file, scoring_from
from longplay.ops.run.sources import Sources
from longplay.schemas.errors import UsageError


async def credit(
    run: options.RunOrFile,
    points: Annotated[int | None, Option(metavar="N", help="Forks, spread evenly. Default: 10.")] = None,
    turns: Annotated[str | None, Option(metavar="N,N,...", help="Fork as these turns begin.")] = None,
    baseline: Annotated[str, Option(metavar="NAME", help="Who plays on: idle, script or random.")] = "idle",
    repeats: Annotated[
        int | None, Option(metavar="N", help="Forks at each point. Default: 5 if they may differ, else 1.")
    ] = None,
    parallel: Annotated[int | None, Option(metavar="N", help="Forks at a time. Default: up to 4.")] = None,
    formula: options.Formula = None,
    html: Annotated[Path | None, Option(metavar="FILE", help="Write the charts as a page.")] = None,
    dashboard: Annotated[str, Option(metavar="URL", help="Where links to turns lead.")] = USUAL_DASHBOARD,
    game: options.OtherGame = None,
    game_option: options.GameOptions = None,
    display: options.DisplayName = None,
    quiet: options.Quiet = False,
    nats: options.Nats = None,
    as_json: options.Json = False,
) -> None:
    request = CreditRequest(
        points=points,
        turns=None if turns is None else _numbers(turns),
        baseline=baseline,
        repeats=repeats,
        parallel=parallel,
        scoring=scoring_from(formula, None),
        game=game,
        game_options=parse_assignments(game_option or []),
        display=display,
        dashboard=dashboard,
        quiet=quiet,
    )
    if html == Path("-"):
        raise UsageError("--html takes a file. Name one, such as credit.html.")
    check_files([html] if html else [])
    async with Sources(nats) as known:
        result = await credit_run(known, run, request)
    if as_json:
        print_json(result)
    else:
        print("\n".join(credit_lines(result)), flush=True)
    if html:
        save_file(html, page.render(result))
        say(f"Wrote {html}.")
    if not result.is_complete:
        complain("Not every fork was valid. The same command plays only those again.")
        raise Exit(1)


def _numbers(text: str) -> list[int]:
    words = text.replace(",", " ").split()
    if not all(word.isdecimal() and len(word) < 10 for word in words):
        raise UsageError(f"--turns is {text!r}. Write the turns' numbers as in --turns 5,20,40.")
    return [int(word) for word in words]
