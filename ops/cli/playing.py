"""What `run`, `resume` and `fork` add to `ops/run`: signals, the working folder and the closing words."""

import sys

from typer import Exit

from longplay.broker.log import Log
from longplay.ops.cli.output import complain, print_scorecard, say, was_cut_short
from longplay.ops.config.home import Home
from longplay.ops.config.launch import saved_launch
from longplay.ops.display.progress import show_progress
from longplay.ops.process.signals import interruptions
from longplay.ops.run.define import warn_of_no_cap
from longplay.ops.run.start import PreparedRun, start_run
from longplay.projections.formatting import resumption
from longplay.projections.scorecard import Scorecard
from longplay.schemas.envelope import check_run_id


def enter_folder_of(home: Home, run: str) -> None:
    """Moves to the folder in which a run was started, so that its relative paths mean the same."""
    if launch := saved_launch(home.run_folder(check_run_id(run))):
        launch.enter_folder()


async def play(home: Home, log: Log, prepared: PreparedRun, run: str | None, quiet: bool) -> Scorecard:
    """Plays a new run, which Ctrl-C stops in order."""
    if prepared.start.rules.run.max_cost is None:
        warn_of_no_cap("This run", [prepared.start])
    with interruptions() as interrupted:
        return await start_run(home, log, prepared, run, interrupted, None if quiet else show_progress)


def print_outcome(card: Scorecard, home: Home, as_json: bool, quiet: bool) -> None:
    """Prints the scorecard and what to do next. For a run that was cut short, the command then fails."""
    if not quiet:
        say("")
    print_scorecard(card, as_json)
    sys.stdout.flush()
    if not quiet:
        say(f"\nThe log is in {'the broker' if home.url else home.folder}. See more with:")
        say(f"  longplay context {card.run} --turn 1")
        say(f"  longplay events {card.run}")
        say(f"  longplay sql \"FROM turns WHERE run = '{card.run}'\"")
    if was_cut_short(card):
        complain(f"{card.ending}: {card.detail} {resumption(card).advice}")
        raise Exit(1)
