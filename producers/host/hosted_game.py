"""An open game, and the steps that every kind of call takes against it. All of them block."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace

import msgspec

from longplay.producers import game
from longplay.producers.game import Arguments, Reading, Result, Session, Tool, ToolError
from longplay.producers.host import screen_view
from longplay.producers.host.call_log import CallLog
from longplay.producers.host.clock import TIME_IS_UP, GameClock, Hold
from longplay.producers.host.inputs import InputGuard
from longplay.producers.host.sampler import Sampler, standing_of
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import Body, Decider, ToolFinished
from longplay.schemas.game import GameSpec, Standing, View
from longplay.schemas.text import clip, encodable, one_line

MAX_RESULT_BYTES = 4 * 2**20
_LOOK_FIRST = "Look before you try again."
logger = logging.getLogger("longplay")


def _fitted(result: Result) -> Result:
    """The result, cut to fit in the log."""
    text = clip(encodable(result.text), MAX_RESULT_BYTES)
    return replace(result, text=text, remedy=one_line(result.remedy, 2000), halt=one_line(result.halt))


@dataclass(frozen=True)
class HostedGame:
    """A game's session, with the parts of the host that serve it."""

    spec: GameSpec
    session: Session
    sampler: Sampler
    clock: GameClock
    inputs: InputGuard
    calls: CallLog
    post: Callable[[Body], None]
    picture_width: int  # Wider screenshots are scaled down to it.
    view: View = "full"

    def now(self) -> Reading:
        """A new sample of a game with a clock."""
        now = self.sampler.sample_until_valid()
        if now is None or now.clock is None:
            raise game.UnreadableError("unavailable", "Its clock is unknown.")
        return now

    def standing(self) -> Standing | None:
        """The clock and stats of a new sample, if the game can be read."""
        reading = self.sampler.sample_until_valid()
        return standing_of(reading) if reading else None

    def save(self) -> tuple[bytes, Standing | None]:
        """Pauses the game, and returns its save and its standing there."""
        with self.clock.controls():
            self.clock.pause()
            return self.session.save(), self.standing()

    def guarded(self, work: Callable[[], Result]) -> Result:
        """The result of `work`, or of its error, cut to fit in the log. Raises only if the game has gone."""
        try:
            result = work()
        except game.GameExitedError:
            raise
        except ToolError as error:
            result = error.result
        except game.InputBlockedError as error:
            result = Result("refused", f"An input was not sent. {error}", _LOOK_FIRST)
        except game.UnreadableError as error:
            result = Result("failed", f"The game could not be read. {error}", _LOOK_FIRST)
        except LongplayError as error:
            result = Result("failed", str(error), _LOOK_FIRST)
        except Exception as error:
            # A fault in one tool must not end the run. The model gets no traceback, since that holds paths.
            logger.exception("A tool of %s failed", self.spec.name)
            result = Result("failed", f"The tool broke ({type(error).__name__}).", "Try another way.")
        return _fitted(result)

    def use(self, tool: Tool, arguments: str, target: object) -> Result:
        """Runs a tool with arguments in JSON. The `target` of a game's own tool is the session."""
        parsed = tool.parse(arguments)
        if isinstance(parsed, Result):
            return parsed

        def run() -> Result:
            if tool.effect == "acts":
                self.get_ready_to_act()
            return tool.run(target, self._in_window_pixels(tool, parsed))

        return self.as_viewed(self.guarded(run), tool.observes)

    def as_viewed(self, result: Result, observes: bool) -> Result:
        """As much of a result as the run's view gives the player."""
        if self.view != "screen":
            return result
        return _fitted(screen_view.narrowed(result, with_picture=observes and self.spec.pictures))

    def get_ready_to_act(self) -> None:
        """Starts a game that must run in order to take input. Raises ToolError if play is over."""
        if not self.clock.runs_for_actions:
            return
        remedy = "Nothing more can be played."
        if self.clock.is_held(Hold.TIME_UP):
            raise ToolError("refused", TIME_IS_UP, remedy)
        now = self.sampler.fresh
        if now and now.game_over:  # It ended after the action was chosen, so the input would go to a menu.
            raise ToolError("refused", "The game is over.", remedy)
        self.clock.run()

    def make_own_call(
        self, by: Decider, name: str, arguments: str, reason: str, work: Callable[[], Result]
    ) -> Result:
        """Does `work` as a logged call of the executor or a reflex."""
        call = self.calls.start_own(by, name, arguments, reason)
        with self.inputs.sending_for(call):
            result = work()
        standing = self.standing()
        self.post(ToolFinished(call.call_id, result.status, result.text, result.remedy, standing=standing))
        return result

    def _in_window_pixels(self, tool: Tool, arguments: Arguments) -> Arguments:
        """The arguments, with the pixels of a scaled screenshot turned into those of the window."""
        size = self.sampler.size
        if not (tool.pixels and size and size[0] > self.picture_width):
            return arguments
        scale = size[0] / self.picture_width
        given = {name: getattr(arguments, name) for name in tool.pixels}
        scaled = {name: int((pixel + 0.5) * scale) for name, pixel in given.items() if pixel is not None}
        return msgspec.structs.replace(arguments, **scaled)
