"""The plain click, drag and key, kept away from what would end fair play."""

from dataclasses import replace

from longplay.producers.backends.desktop import raw
from longplay.producers.game import Result, Tool
from longplay.producers.games.openttd import windows
from longplay.producers.games.openttd.screen import contains
from longplay.producers.games.openttd.session import KEYS, OpenTTDSession
from longplay.producers.games.openttd.tools.common import explain_failures, refusal

_MENU_FRAMES = 125  # A menu shows the choice for a moment before it acts on it.
_REMEDY = "Play through the game's other buttons, and let time pass with wait."


def _guarded(tool: Tool) -> Tool:
    """The tool, which now refuses forbidden buttons, closes forbidden windows, and quotes a new error."""

    def run(session: OpenTTDSession, gesture: raw.Click | raw.Drag | raw.Key) -> Result:
        screen = session.screen
        if _shows_forbidden_window(session):
            screen.tidy()
        if not isinstance(gesture, raw.Key):
            point = (gesture.x, gesture.y) if isinstance(gesture, raw.Click) else (gesture.x1, gesture.y1)
            for button, name in windows.FORBIDDEN_BUTTONS.items():
                if contains(screen.box(button), point):
                    raise refusal(f"That is the {name} button, which is not allowed.", _REMEDY)
        earlier_error = screen.find(windows.WindowKind.ERROR)
        result = tool.run(session, gesture)
        screen.look_for(lambda: not screen.find(windows.WindowKind.MENU), _MENU_FRAMES)
        screen.frames(2)
        if _shows_forbidden_window(session):
            screen.tidy()
            closed = "That opened a window which is not allowed. It was closed."
            return Result("failed", closed, _REMEDY, screen=closed)
        if screen.find(windows.WindowKind.ERROR) not in (None, earlier_error):
            said = f"The game says: {session.error()}."
            if getattr(gesture, "modifier", None) == "shift" and "Estimated" in said:  # That was asked for.
                session.screen.close(session.screen.window(windows.WindowKind.ERROR))
                return Result("ok", said, picture=True, screen=said)
            return Result("failed", said, "Try another way.", picture=True, screen=said)
        return result

    return explain_failures(replace(tool, run=run))


def _shows_forbidden_window(session: OpenTTDSession) -> bool:
    return any(window.kind in windows.FORBIDDEN_WINDOWS for window in session.screen.windows())


_KEY = raw.key_tool(KEYS, "Press one key, to work the windows in the screenshot.", needs_vision=True)
TOOLS = tuple(map(_guarded, (raw.with_modifier(raw.click), raw.with_modifier(raw.drag), _KEY)))
