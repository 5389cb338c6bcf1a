import json
from pathlib import Path

from support import wire_1


def test_an_old_request_has_the_body_that_the_first_release_sent():
    assert wire_1.hashes() == json.loads(Path(__file__).with_name("wire_1.json").read_text())
