"""A request that is in a log has the body that it was sent with, in every later release."""

import json
from pathlib import Path

import pytest

from support import wire_1


@pytest.mark.parametrize(("wire", "fields"), [(1, {}), (2, {"wire": 2})])
def test_a_request_has_the_body_that_its_wire_format_had_when_it_was_released(wire, fields):
    assert wire_1.hashes(**fields) == json.loads(Path(__file__).with_name(f"wire_{wire}.json").read_text())
