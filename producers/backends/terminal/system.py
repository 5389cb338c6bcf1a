"""The choice of terminal for this operating system. Nothing above this module knows which it is."""

import platform
import sys

from msgspec.structs import replace

from longplay.producers.backends.terminal.profile import TerminalProfile
from longplay.producers.backends.terminal.terminal import Terminal, TerminalCommand
from longplay.schemas.errors import UsageError

_WINDOWS_QUIET_SECONDS = 0.5


def require_support() -> None:
    """Raises UsageError on a machine that cannot run terminal games."""
    if sys.platform == "linux":
        from longplay.producers.backends.terminal.confine import MACHINES

        if platform.machine() in MACHINES:
            return
    if sys.platform != "win32":
        raise UsageError(
            "Terminal games need Windows, or Linux on x86-64 or ARM64. Run the game's host on such a machine."
        )


def adapted(profile: TerminalProfile) -> TerminalProfile:
    """The profile for this system. On Windows only silence shows that a game waits, and output is UTF-8."""
    if sys.platform != "win32":
        return profile
    quiet = profile.terminal.quiet_seconds or _WINDOWS_QUIET_SECONDS
    return replace(profile, terminal=replace(profile.terminal, quiet_seconds=quiet, encoding="utf-8"))


def start(command: TerminalCommand) -> Terminal:
    """Runs the command in a new terminal."""
    if sys.platform == "win32":
        from longplay.producers.backends.terminal.pseudoconsole import PseudoConsole as SystemTerminal
    else:
        from longplay.producers.backends.terminal.pseudoterminal import PseudoTerminal as SystemTerminal
    return SystemTerminal(command)
