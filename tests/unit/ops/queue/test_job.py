"""What a worker may write into the log about a failure."""

from longplay.ops.queue import job


def test_a_reason_loses_its_keys_paths_and_addresses(monkeypatch):
    monkeypatch.setenv("SOME_KEY", "sk-0123456789")
    reason = r"sk-0123456789 failed at https://a.example/v1?k=1, in (C:\Games\x.exe) and '/home/me/x.py'."
    assert job.public(reason) == "SOME_KEY failed at …, in (…) and '…'."
