"""Prove that a log is whole. No event or blob is missing, each request rebuilds, no call started twice.

An emulator's or an environment's inputs are played again, and every logged frame and value is compared.
With --rerun, the calls are made again in a fresh game, which proves the score.
"""

from typing import Annotated

from typer import Exit, Option

from longplay.ops.cli.options import GameOptions, Json, Nats, OtherGame, RunOrFile
from longplay.ops.cli.output import print_result
from longplay.ops.config.settings import parse_assignments
from longplay.ops.run.sources import Sources
from longplay.ops.run.verify import verify_run
from longplay.projections.formatting import number
from longplay.replay.verify import Verification
from longplay.schemas.text import one_line

_LISTED_PROBLEMS = 20


async def verify(
    run: RunOrFile,
    rerun: Annotated[
        bool, Option("--rerun", help="Make its calls again in a fresh game, and compare the stats.")
    ] = False,
    game: OtherGame = None,
    game_option: GameOptions = None,
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    async with Sources(nats) as known:
        report = await verify_run(known, run, game, parse_assignments(game_option or []), rerun)
    problems = (report.problems + report.warnings)[:_LISTED_PROBLEMS]
    print_result(report, "\n".join([*problems, _summary(report)]), as_json)
    if not report.ok:
        raise Exit(1 if report.problems else 2)


def _summary(report: Verification) -> str:
    found = report.rerun
    if found and found.outcome == "unchecked":
        outcome = "could not be played again" if found.score is None else "is proven only in part"
        return one_line(f"Run {report.run} {outcome}. {found.reason}", 1000)
    outcome = "verifies" if report.ok else f"has {len(report.problems)} problem(s)"
    counts = f"{report.events} events, {report.requests} requests, {report.blobs} blobs"
    summary = f"Run {report.run} {outcome}: {counts}."
    if report.frames:
        summary += f" {report.frames} frames were compared in a fresh emulator."
    if report.steps:
        summary += f" {report.steps} steps were played again in a fresh environment."
    if found and report.ok:
        proven = "" if found.score is None else f", and the score {number(found.score)}"
        summary += f" In a fresh game, {found.calls} calls gave the logged stats{proven}."
    if report.ignored:
        summary += f" {report.ignored} repeated or fenced-out events were ignored."
    if not report.finished:
        summary += " It has not finished."
    return summary
