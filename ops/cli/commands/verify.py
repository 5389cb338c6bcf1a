"""Prove that a log is whole. No event or blob is missing, each request rebuilds, no call started twice.

An emulator's inputs are played again, and every logged frame and value is compared.
"""

from typer import Exit

import longplay.replay.verify
from longplay.ops.cli.options import Json, Nats, RunOrFile
from longplay.ops.cli.output import print_result
from longplay.ops.config import plugins
from longplay.ops.run.sources import Sources

_LISTED_PROBLEMS = 20


async def verify(run: RunOrFile, nats: Nats = None, as_json: Json = False) -> None:
    async with Sources(nats) as known:
        try:
            proof = await longplay.replay.verify.verify(await known.find(run), plugins.find_installed_game)
        finally:
            known.home.warn_of_damage()
    verdict = "verifies" if proof.ok else f"has {len(proof.problems)} problem(s)"
    summary = (
        f"Run {proof.run} {verdict}: {proof.events} events, {proof.requests} requests, {proof.blobs} blobs."
    )
    if proof.frames:
        summary += f" {proof.frames} frames were compared in a fresh emulator."
    if proof.ignored:
        summary += f" {proof.ignored} repeated or fenced-out events were ignored."
    if not proof.finished:
        summary += " It has not finished."
    problems = (proof.problems + proof.warnings)[:_LISTED_PROBLEMS]
    print_result(proof, "\n".join([*problems, summary]), as_json)
    if not proof.ok:
        raise Exit(1)
