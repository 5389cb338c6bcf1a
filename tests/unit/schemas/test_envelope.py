"""An event's way into JSON and back."""

import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longplay.schemas import envelope, events
from longplay.schemas.text import storable

quick = settings(max_examples=100, deadline=None, derandomize=True, database=None)
texts = st.text(st.characters(exclude_categories=()))
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=10,
)


@settings(quick, max_examples=200)
@given(state=values, reason=texts)
def test_any_text_and_number_is_stored_as_strict_json_and_read_back(state, reason):
    data = envelope.encode_data(events.ReaderSampled("ok", state={"any": storable(state)}, reason=reason))
    event = envelope.decode(
        envelope.Record("r:host:1:1", "r", "host", "reader.sampled", 1, 0, data), 1, "feed"
    )

    assert (event.data.state["any"], event.data.reason) == (storable(state), storable(reason))
    assert json.loads(event.line(), parse_constant=pytest.fail)["data"]["state"]["any"] == storable(state)
    assert envelope.decode_line(event.line(), "feed") == event


@quick
@given(st.integers(60, 68), st.text('[]{}"\\n', max_size=6))
def test_nesting_is_counted_outside_strings_only(depth, text):
    value = [text]
    for level in range(depth - 1):
        value = {text: value, "x": text} if level % 2 else [text, value, text, []]

    assert (envelope._past_limits(json.dumps(value).encode()) is None) == (depth <= envelope.MAX_DEPTH)


def test_an_old_version_of_a_kind_is_upgraded_on_read(monkeypatch):
    monkeypatch.setattr(events.GamePaused, "v", 2)
    monkeypatch.setitem(envelope.UPGRADES, ("game.paused", 1), lambda old: {"reason": old["why"]})
    record = envelope.Record("r:host:1:1", "r", "host", "game.paused", 1, 0, msgspec.Raw(b'{"why": "tea"}'))

    assert envelope.decode(record, 1, "story").data == events.GamePaused("tea")


def test_each_kind_has_an_upgrade_from_each_of_its_old_versions():
    assert set(envelope.UPGRADES) == {
        (kind, v) for kind, body in events.KINDS.items() for v in range(1, body.v)
    }
