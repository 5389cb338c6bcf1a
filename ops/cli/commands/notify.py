"""Send recaps, alerts and statuses to a chat or a webhook."""

import math
import os
from typing import Annotated

from typer import Context, Exit, Option

from longplay.consumers.notify import channel, messages, notifier
from longplay.ops.cli.options import Nats
from longplay.ops.cli.output import say
from longplay.ops.config.home import Home
from longplay.ops.process.signals import until_terminated
from longplay.schemas.errors import UsageError

# The usual error for a stray argument repeats it, and here it would be a secret.
CONTEXT_SETTINGS = {"allow_extra_args": True}
_URLS = "An Apprise URL; repeat it for more. Default: LONGPLAY_NOTIFY, which other users cannot see."


async def notify(
    context: Context,
    to: Annotated[list[str] | None, Option(metavar="URL", help=_URLS)] = None,
    status_minutes: Annotated[
        float, Option(metavar="N", help="Between statuses of live runs. 0 sends none.")
    ] = 60,
    milestone_minutes: Annotated[
        float, Option(metavar="N", help="At least this long between messages on milestones. 0 sends none.")
    ] = 5,
    clip: Annotated[bool, Option("--clip", help="Add a short video of its last turns to a recap.")] = False,
    test: Annotated[bool, Option("--test", help="Send a test message, and exit.")] = False,
    nats: Nats = None,
) -> None:
    if context.args:
        raise UsageError("This command takes no bare arguments. Put --to before each URL.")
    for flag, minutes in (("--status-minutes", status_minutes), ("--milestone-minutes", milestone_minutes)):
        if not 0 <= minutes < math.inf:
            raise UsageError(f"{flag} must be 0 or more.")
    channels = channel.channels(to or [os.environ.get("LONGPLAY_NOTIFY", "")])
    if not channels:
        raise UsageError(
            "There is nowhere to send to. Set LONGPLAY_NOTIFY to Apprise URLs, or give --to URL."
        )
    if test:
        problems = {one.name: one.send(messages.TEST) for one in channels}
        for name, problem in problems.items():
            print(f"{name} did not get the message: {problem}." if problem else f"{name} got the message.")
        raise Exit(1 if any(problems.values()) else 0)
    home = Home(nats)
    folder = home.folder / "notified" / home.derived.name
    settings = notifier.NotifierSettings(
        folder, home.derived, status_minutes * 60, clip, milestone_seconds=milestone_minutes * 60
    )
    async with home.connect() as log, notifier.opened(log, home.archived(), channels, settings) as follow:
        names = (one.name if one.takes_files else f"{one.name} without pictures or clips" for one in channels)
        say(f"Notifying {', '.join(names)}.")
        await until_terminated(follow())
