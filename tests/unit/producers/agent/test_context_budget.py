"""The check, before a run, that its context leaves room to play."""

import pytest
from msgspec.structs import replace

from longplay.producers.agent.context_budget import check_budget
from longplay.schemas.errors import UsageError
from longplay.schemas.rules import Rules
from support.written import started


def refusal(model, **rules):
    with pytest.raises(UsageError, match="too small") as raised:
        check_budget(replace(started(model), rules=Rules(context_tokens=1000, **rules)))
    return str(raised.value)


def test_a_player_that_cannot_write_needs_no_room_to_prepare_or_for_a_handoff():
    wordy = {"prepare_tries": 3, "strategy": "handoff", "compact_at": 0.3}
    plain = {"prepare_tries": 0, "strategy": "evict"}

    assert refusal("decisions:m", **wordy) == refusal("decisions:m", **plain)
    assert refusal("chat:m", **wordy) != refusal("chat:m", **plain)
