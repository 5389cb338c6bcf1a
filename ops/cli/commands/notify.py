"""`longplay notify`."""

import math
import os
import sys
from typing import TYPE_CHECKING, Annotated

from typer import Context, Exit, Option, Typer

from longplay.ops.cli.options import Nats, blocking, until_terminated
from longplay.schemas.errors import UsageError

if TYPE_CHECKING:
    from longplay.consumers.notify.channel import Channel

app = Typer()
_URLS = "An Apprise URL; repeat it for more. Default: LONGPLAY_NOTIFY, which other users cannot see."


# The usual error for a stray argument repeats it, and here it would be a secret.
@app.command(context_settings={"allow_extra_args": True})
@blocking
async def notify(
    context: Context,
    to: Annotated[list[str] | None, Option(metavar="URL", help=_URLS)] = None,
    status_minutes: Annotated[
        float, Option(metavar="N", help="Between statuses of live runs. 0 sends none.")
    ] = 60,
    clip: Annotated[bool, Option("--clip", help="Add a short video of its last turns to a recap.")] = False,
    test: Annotated[bool, Option("--test", help="Send a test message, and exit.")] = False,
    nats: Nats = None,
) -> None:
    """Send recaps, alerts and statuses to a chat or a webhook."""
    if context.args:
        raise UsageError("This command takes no bare arguments. Put --to before each URL.")
    if not 0 <= status_minutes < math.inf:
        raise UsageError("--status-minutes must be 0 or more.")

    from longplay.consumers.notify import channel, messages

    if not (channels := channel.channels(to or [os.environ.get("LONGPLAY_NOTIFY", "")])):
        raise UsageError(
            "There is nowhere to send to. Set LONGPLAY_NOTIFY to Apprise URLs, or give --to URL."
        )
    if test:
        problems = {one.name: one.send(messages.TEST) for one in channels}
        for name, problem in problems.items():
            print(f"{name} did not get the message: {problem}." if problem else f"{name} got the message.")
        raise Exit(1 if any(problems.values()) else 0)
    await _follow(channels, status_minutes * 60, clip, nats)


async def _follow(channels: "list[Channel]", status_seconds: float, clips: bool, nats: str | None) -> None:
    from longplay.consumers.notify import notifier
    from longplay.ops.config.home import Home
    from longplay.replay.archive import archived

    home = Home(nats)
    settings = notifier.Settings(
        home.folder / "notified" / home.derived.name, home.derived, status_seconds, clips
    )
    async with home.connect() as log, notifier.opened(log, archived(home.archive), channels, settings) as run:
        names = ", ".join(one.name + " without pictures or clips" * (not one.takes_files) for one in channels)
        print(f"Notifying {names}.", file=sys.stderr, flush=True)
        await until_terminated(run())
