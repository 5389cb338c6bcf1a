"""What the commands `run`, `resume` and `fork` add to `ops/run/playing.py`: signals and the closing words."""

import sys

from typer import Exit

from longplay.ops.cli.output import complain, print_scorecard, say, was_cut_short
from longplay.ops.config.home import Home
from longplay.ops.display.progress import show_progress
from longplay.ops.process.signals import interruptions
from longplay.ops.run.playing import Caller
from longplay.projections.formatting import resumption
from longplay.projections.scorecard import Scorecard


def terminal(nats: str | None, quiet: bool) -> Caller:
    """The person who gave the command, whose Ctrl-C stops a run in order."""
    return Caller(Home(nats), interruptions, None if quiet else show_progress)


def print_outcome(card: Scorecard, home: Home, as_json: bool, quiet: bool) -> None:
    """Prints the scorecard and what to do next. For a run that was cut short, the command then fails."""
    if not quiet:
        say("")
    print_scorecard(card, as_json)
    sys.stdout.flush()
    if not quiet:
        say(f"\nThe log is in {'the broker' if home.url else home.folder}. See more with:")
        if card.requests is not None:
            say(f"  longplay context {card.run} --turn {card.parent.turn if card.parent else 1}")
        say(f"  longplay events {card.run}")
        say(f"  longplay sql \"FROM turns WHERE run = '{card.run}'\"")
    if was_cut_short(card):
        complain(f"{card.ending}: {card.detail} {resumption(card).advice}")
        raise Exit(1)
