"""What the commands share. They import the rest of Longplay only when run, so that --help is quick."""

import functools
from collections.abc import Callable, Coroutine
from typing import Annotated, Any, ParamSpec, TypeVar

from typer import Argument, Option

P = ParamSpec("P")
T = TypeVar("T")

Nats = Annotated[
    str | None,
    Option("--nats", metavar="URL", help="A NATS server. Default: LONGPLAY_NATS_URL, else the home's own."),
]
Json = Annotated[bool, Option("--json", help="Print one JSON value.")]
Run = Annotated[str, Argument(metavar="RUN", help="A run's id.")]
RunOrFile = Annotated[str, Argument(metavar="RUN", help="A run's id, or an export file.")]
GameName = Annotated[
    str, Argument(metavar="GAME", help="A name from `longplay games`, PROFILE.toml or FILE.py.")
]
GameOptions = Annotated[
    list[str] | None, Option(metavar="KEY=VALUE", help="One of the game's own settings, as in [game].")
]
MaxCost = Annotated[float | None, Option(metavar="USD", help="Make no request once this much is spent.")]
Display = Annotated[str | None, Option(help="An X display, such as :0. Default: a hidden one of its own.")]


def blocking(command: Callable[P, Coroutine[Any, Any, None]]) -> Callable[P, None]:
    @functools.wraps(command)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        import asyncio

        try:
            asyncio.run(command(*args, **kwargs))
        except asyncio.CancelledError:  # By a second Ctrl-C.
            raise KeyboardInterrupt from None

    return run


async def until_terminated(work: Coroutine[Any, Any, T]) -> T | None:
    """Lets a service clean up, and end with success, when its manager sends SIGTERM."""
    import asyncio
    import signal

    from longplay.broker.system.tasks import first
    from longplay.ops.process import signals

    terminated = asyncio.Event()

    async def wait() -> None:
        await terminated.wait()

    with signals.handling(lambda _: terminated.set(), signal.SIGTERM):
        return await first(work, wait())
