"""What the broker lets a host publish."""

import json

from longplay.broker.server.config import USERS, Listen, server_config
from longplay.schemas import events


def test_every_kind_says_who_writes_it():
    assert [kind for kind, body in events.KINDS.items() if not vars(body).get("writers")] == []


def test_the_host_user_may_publish_no_kind_that_only_others_write_and_under_no_other_role(tmp_path):
    config = json.loads(server_config("s", Listen("", 0), tmp_path, 1, dict.fromkeys(USERS, ""), False))
    rights = config["accounts"]["longplay"]["users"][USERS.index("host")]["permissions"]["publish"]

    allowed = [subject.split(".", 4)[3:] for subject in rights if subject.startswith("longplay.")]

    assert {role for role, _ in allowed} == {"host"}
    others = ("model.", "turn.", "context.", "outage.", "run.", "stop.", "watchdog.", "series.", "queue.")
    assert [kind for _, kind in allowed if kind.startswith(others)] == []
