"""Stop all input to games on this machine, at once. Needs no broker."""

from typing import Annotated

from typer import Option

from longplay.ops.config.home import Home


def block(
    release: Annotated[bool, Option("--release", help="Let input through again.")] = False,
    reason: Annotated[str, Option(help="Why, for the scorecard of each run that it holds up.")] = "",
) -> None:
    file = Home().stop_file
    if release:
        file.unlink(missing_ok=True)
        print("Input is let through.")
    else:
        file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        file.write_text(reason, encoding="utf-8")
        print("Input is blocked. Undo it with `longplay block --release`.")
