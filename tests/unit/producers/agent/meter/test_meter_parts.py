"""A body cut into parts comes back exactly, and what it repeats is stored once."""

import base64
import io
import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from PIL import Image

from longplay.producers.agent.outside.meter.parts import CutBody, PartNumbers
from longplay.projections.metered import DamagedBodyError, MeteredBodies
from longplay.schemas import envelope, events
from longplay.schemas.events import MeteredRequest

MARK = {"cache_control": {"type": "ephemeral"}}
NAMES = st.sampled_from(["content", "text", "messages", "cache_control", "data", "url", "sha256", "size", ""])
TEXTS = st.text(st.sampled_from('a"\\\né😀\ud83d'), max_size=4) | st.just("data:a/b;base64,QUJD")
VALUES = st.recursive(
    st.none() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXTS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(NAMES, inner, max_size=4),
)


class Store:
    """Takes bodies through their stored form, as the meter writes it and a reader finds it."""

    def __init__(self):
        self.numbers, self.bodies, self.stored = PartNumbers(), MeteredBodies(), []

    def add(self, body):
        cut = CutBody(body)
        asked = events.ModelRequested(
            1, "metered", "", cut.hash, 0, metered=self.numbers.request_of(cut.parts)
        )
        self.stored.append(bytes(envelope.encode_data(asked)))
        asked = msgspec.json.decode(self.stored[-1], type=events.ModelRequested)
        self.numbers.note_stored(asked.metered)
        self.bodies.apply(asked)
        files = {blob.sha256: data for blob, data in cut.files.items()}
        assert set(envelope.blobs_in(self.stored[-1])) <= set(cut.files)
        assert self.bodies.digest(asked.metered) == asked.hash
        assert json.dumps(self.bodies.body(asked.metered, files)) == json.dumps(body)
        assert json.dumps(json.loads(cut.content)) == json.dumps(body)
        return asked.metered


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.dictionaries(NAMES, VALUES, max_size=4), max_size=3))
def test_any_body_comes_back_with_its_keys_in_order(bodies):
    store = Store()
    for body in bodies:
        store.add(body)
    assert len(store.stored) == len(bodies)


def test_a_message_is_stored_once_although_its_marker_and_its_form_change():
    store, history = Store(), []
    for number in range(12):
        call = {"type": "tool_use", "id": f"c{number}", "name": "dig", "input": {"why": f"<call {number}>"}}
        marked = [
            {"role": "assistant", "content": [call | MARK]},
            {"role": "user", "content": [{"type": "text", "text": f"<text {number}>", **MARK}]},
        ]
        tools = [{"name": "dig", "description": "<tool>", **(MARK if number % 2 else {})}]
        system = [{"type": "text", "text": f"Build {number}"}, {"type": "text", "text": "<system>", **MARK}]
        store.add({"model": "m", "messages": history + marked, "system": system, "tools": tools})
        history += [{"role": "assistant", "content": [call]}, {"role": "user", "content": f"<text {number}>"}]
    log = b"".join(store.stored).decode()
    texts = ["<tool>", "<system>", *(f"<{kind} {at}>" for kind in ("call", "text") for at in range(12))]
    assert [log.count(text) for text in texts] == [1] * len(texts)


def said(text):
    return {"role": "user", "content": text}


@pytest.mark.parametrize(
    "history",
    [
        lambda count: [said(f"Turn {at}") for at in range(count)],
        lambda count: [said("Go on.")] * count,
        lambda count: [said(f"Turn {at}" if at % 2 else "Go on.") for at in range(count)],
        lambda count: [said(f"Now is {count}"), *(said(f"Turn {at}") for at in range(count))],
        lambda count: [said(f"Turn {at}") for at in range(count // 2, count)],
    ],
    ids=["growing", "all alike", "half alike", "a changing start", "a sliding window"],
)
def test_what_a_request_stores_does_not_grow_with_its_history(history):
    def bytes_a_request(start):
        store = Store()
        for count in range(start, start + 6):
            store.add({"model": "m", "messages": history(count)})
        return sum(map(len, store.stored[1:])) / 5

    assert bytes_a_request(1600) < 2.5 * bytes_a_request(50)  # The history is 32 times as long.


def test_a_picture_is_one_blob_in_every_apis_form():
    Image.new("RGB", (30, 20)).save(png := io.BytesIO(), "PNG")
    data = base64.b64encode(png.getvalue()).decode()
    url, source = f"data:image/png;base64,{data}", {"type": "base64", "media_type": "image/png", "data": data}
    forms = [
        {"type": "tool_result", "content": [{"type": "image", "source": source}]},
        {"type": "input_image", "image_url": url},
        {"type": "image_url", "image_url": {"url": url}},
        {"type": "input_file", "file_data": "data:application/pdf;base64,QUJD"},
        {"type": "input_image", "image_url": "data:image/png;base64,QUJ"},  # Not base64, so it stays text.
    ]
    store = Store()
    files = store.bodies.attachments(store.add({"messages": [{"role": "user", "content": forms}]}))
    assert [file.picture and file.picture.width for file in files] == [30, 30, None]
    assert len({file.blob for file in files}) == 2 and data.encode() not in store.stored[0]


def test_after_a_lost_event_new_requests_store_their_parts_again():
    store, body = Store(), {"messages": [said(str(at)) for at in range(40)]}
    store.add(body)
    second = store.add(body | {"model": "m"})
    store = Store()
    store.numbers.note_stored(second)
    store.bodies.apply(events.ModelRequested(1, "metered", "", "", 0, metered=second))
    with pytest.raises(DamagedBodyError):
        store.bodies.digest(second)
    assert store.add(body | {"model": "m"}).first_part == second.first_part + len(second.parts)


@pytest.mark.parametrize(
    "parts",
    [((0,),), ("x", *((at, at) for at in range(60))), ("x", *((at,) for at in range(5000)))],
    ids=["a loop", "doubling", "deep"],
)
def test_parts_that_would_never_end_are_damage(parts):
    bodies, request = MeteredBodies(), MeteredRequest(parts=parts)
    bodies.apply(events.ModelRequested(1, "metered", "", "", 0, metered=request))
    with pytest.raises(DamagedBodyError):
        bodies.digest(replace(request, body=(len(parts) - 1,)))
