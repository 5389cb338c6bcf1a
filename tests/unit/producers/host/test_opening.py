"""Messages that outlast a restore."""

import pytest

from longplay.producers.host import opening
from longplay.producers.messages import Inbox


@pytest.mark.parametrize(("saved_at", "told"), [(10, ["Before."]), (None, [])])
def test_a_restore_undoes_the_messages_that_came_after_its_save(tmp_path, saved_at, told):
    closed, restored, file = Inbox(), Inbox(), tmp_path / "unread.json"
    closed.add("Before.", 10)
    closed.add("After.", 11)

    opening.keep_unread(closed, file)
    opening.recover_unread(restored, file, saved_at)

    assert (restored.take().lines(), file.exists()) == (told, False)
