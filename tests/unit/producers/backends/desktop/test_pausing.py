import pytest

from longplay.producers.backends.desktop.pausing import confirm_pause
from longplay.producers.game import UnreadableError


class PauseKey:
    """A toggle that loses its first presses."""

    def __init__(self, paused=False, lost=0):
        self.paused, self.lost, self.presses = paused, lost, 0

    def press(self):
        self.presses += 1
        if self.presses > self.lost:
            self.paused = not self.paused


@pytest.mark.parametrize(
    ("paused", "lost", "confirmed", "presses"),
    [(True, 0, True, 0), (False, 0, True, 1), (False, 2, True, 3), (False, 3, False, 3)],
)
def test_the_key_is_pressed_only_while_the_game_shows_the_other_state(paused, lost, confirmed, presses):
    key = PauseKey(paused, lost)
    assert confirm_pause(lambda: key.paused, key.press, seconds=0) == confirmed
    assert key.presses == presses


def test_the_key_is_never_pressed_blind():
    def unreadable():
        raise UnreadableError("torn", "It changed.")

    key = PauseKey()
    with pytest.raises(UnreadableError):
        confirm_pause(unreadable, key.press, seconds=0)
    assert key.presses == 0
    assert not confirm_pause(unreadable, key.press, seconds=0, tries=1, first_look=lambda: key.paused)
    assert key.presses == 1
