"""What is replaced for publishing, what blocks it, and what is left alone."""

import base64
import json
import random

import pytest

from longplay.replay.publishing.scrubber import BlockedError, Private, Scrubber

KNOWN = {
    "secrets": {"plain words as a key": "the value of MY_KEY"},
    "folders": {"/srv/ada": "~"},
    "hosts": frozenset({"gpubox", "llm.corp.example", "gold"}),
    "words": frozenset({"gold"}),
}
FILL = "a1B2" * 12


def scrubber(**asked):
    return Scrubber(Private(**KNOWN, **asked))


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("No file /home/ada/games/x.sav", "No file ~/games/x.sav"),
        ("file:///Users/ada.l/x and /root/y", "file://~/x and ~/y"),
        (r"C:\Users\Ada Lovelace\AppData", r"~\AppData"),
        (json.dumps({"a": "C:\\Users\\ada\\x\n/home/ada\ngpubox"}), json.dumps({"a": "~\\x\n~\nhost-1"})),
        ("/srv/ada/x, not /srv/adam", "~/x, not /srv/adam"),
        ("GPUBOX, gpubox. \x1b[1mgpubox\x1b[0m", "host-1, host-1. \x1b[1mhost-1\x1b[0m"),
        ("https://llm.corp.example/v1 http://gpubox:80", "https://host-1/v1 http://host-2:80"),
        ("gold: 5 at http://gold:11434", "gold: 5 at http://host-1:11434"),
        ("192.168.1.20:4222 10.0.0.7. nas.local", "host-1:4222 host-2. host-3"),
        ("http://203.0.113.9/ http://[2001:db8::1]:80/", "http://host-1/ http://host-2:80/"),
        ("Mail ada@example.org.", "Mail (email)."),
    ],
)
def test_what_names_a_machine_or_a_person_is_replaced(text, clean):
    assert scrubber().text(text, "here") == clean


@pytest.mark.parametrize(
    "text",
    [
        "http://127.0.0.1:80 http://localhost/ http://[::1]/ https://api.openai.com/v1",
        "Build 13.0.1.2, 1.10.0.0.1, threading.local(), gpuboxes, the square/root",
        "a task-force-of-many-many-ships; . @ . E . K; default@2",
        "Enter a password: tournament. The Bearer of-the-ring-goes-far-far-away",
        "x" * 600 + "/gpubox/" + "y" * 600,
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert scrubber().text(text, "here") == text


@pytest.mark.parametrize(
    ("around", "secret", "what"),
    [
        ("{}", "plain words as a key", "the value of MY_KEY"),
        ("Incorrect key: {}.", f"sk-ant-api03-{FILL}", "an API key"),
        ("\\n{}", f"hf_{FILL}", "an access token"),
        ("Authorization: Bearer {}", FILL, "an access token"),
        ("-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----", FILL, "a private key"),
        ("https://discord.com/api/webhooks/1/{}", FILL, "a webhook's token"),
        ("nats://me:{}@127.0.0.1", "hunter2", "a password in a URL"),
        ("http://127.0.0.1/v1?key={}", FILL, "a credential"),
        ("command:ask --api-key {} --fast", FILL, "a credential"),
        ("command:ask --token={}", FILL, "a credential"),
        ('{{\\"MY_API_KEY\\": \\"{}\\"}}', FILL, "a credential"),
    ],
)
def test_a_secret_blocks_by_its_place_unless_it_is_redacted_or_kept(around, secret, what):
    text = around.format(secret)
    for value, place in (({"a": [0, text]}, r"in data\.a\[1\]"), ({text: 1}, "in a key of data")):
        with pytest.raises(BlockedError, match=f"run r, {place}, holds {what}") as blocked:
            scrubber().value(value, "run r", "data")
        assert secret[:7] not in str(blocked.value)
    assert secret[:7] not in (redacted := scrubber(redact=True).text(text, ""))
    assert "(secret)" in redacted
    assert scrubber(keep=(secret[-6:],)).text(text, "") == text


def test_a_field_can_name_a_credential():
    settings = {"api_key_env": "A_VERY_LONG_NAME", "token": "0123456789abcdef"}
    assert scrubber().value(settings, "", "") == settings
    with pytest.raises(BlockedError, match=r"in extra_body\.x-api-key, holds a credential"):
        scrubber().value({"x-api-key": "twelve or more"}, "", "extra_body")


def test_hide_and_keep():
    asked = scrubber(hide=("Ada L",), keep=("llm.corp.example",))
    assert asked.text("ada l at llm.corp.example", "") == "(hidden) at llm.corp.example"


def test_bytes_are_searched_and_noise_is_not_mistaken_for_anything():
    noise = random.Random(1).randbytes(300_000)
    assert not scrubber().taints(noise, "")
    assert scrubber().text(opaque := base64.b64encode(noise).decode(), "") == opaque
    assert scrubber().taints(b"\0\1/home/ada/x\0", "")
    with pytest.raises(BlockedError, match="the save, holds the value of MY_KEY"):
        scrubber().taints(b"\0plain words as a key\0", "the save")
