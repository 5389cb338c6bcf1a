"""Prove that a log is whole. No event or blob is missing, each request rebuilds, no call started twice.

An emulator's or an environment's inputs are played again, and every logged frame and value is compared.
"""

from typer import Exit

from longplay.ops.cli.options import GameOptions, Json, Nats, OtherGame, RunOrFile
from longplay.ops.cli.output import print_result
from longplay.ops.config.settings import parse_assignments
from longplay.ops.run.sources import Sources
from longplay.ops.run.verify import verify_run

_LISTED_PROBLEMS = 20


async def verify(
    run: RunOrFile,
    game: OtherGame = None,
    game_option: GameOptions = None,
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    async with Sources(nats) as known:
        report = await verify_run(known, run, game, parse_assignments(game_option or []))
    outcome = "verifies" if report.ok else f"has {len(report.problems)} problem(s)"
    counts = f"{report.events} events, {report.requests} requests, {report.blobs} blobs"
    summary = f"Run {report.run} {outcome}: {counts}."
    if report.frames:
        summary += f" {report.frames} frames were compared in a fresh emulator."
    if report.steps:
        summary += f" {report.steps} steps were played again in a fresh environment."
    if report.ignored:
        summary += f" {report.ignored} repeated or fenced-out events were ignored."
    if not report.finished:
        summary += " It has not finished."
    problems = (report.problems + report.warnings)[:_LISTED_PROBLEMS]
    print_result(report, "\n".join([*problems, summary]), as_json)
    if not report.ok:
        raise Exit(1)
