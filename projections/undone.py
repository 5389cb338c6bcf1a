"""Which of a run's calls and turns a rollback undid."""

from longplay.projections.fold import Projection
from longplay.schemas import events
from longplay.schemas.envelope import Event


class UndonePlay(Projection):
    """The play that is no part of the game as it ended. It is known only once the whole run has been read.

    A rollback undoes all since the last save. A game that is restored by inputs loses only open calls.
    """

    lane = "story"

    calls: set[str] = set()
    turns: set[int] = set()  # Those in which a call was undone, other than the settle.
    at_risk: dict[str, int | None] = {}  # What a rollback would undo now, with the turn of all but a settle.
    finished: set[str] = set()  # Those of them that have a result.
    keeps_inputs: bool = False

    def apply(self, event: Event) -> None:
        match event.data:
            case events.RunStarted(game=game):
                self.keeps_inputs = game.restores == "inputs"
            case events.ToolCalled(to="host") as call:
                self.at_risk[call.call_id] = None if call.by == "harness" else call.turn
            case events.ToolFinished(call_id=call_id) if call_id in self.at_risk:
                self.finished.add(call_id)
                if self.keeps_inputs:
                    self._keep_finished()
            case events.GameSaved():
                self._keep_finished()
            case events.GameOpened(rolled_back=True):
                self.calls.update(self.at_risk)
                self.turns.update(turn for turn in self.at_risk.values() if turn is not None)
                self.at_risk, self.finished = {}, set()

    def _keep_finished(self) -> None:
        for call_id in self.finished:
            del self.at_risk[call_id]
        self.finished = set()
