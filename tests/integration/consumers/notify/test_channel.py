"""What Apprise's own Slack and Discord plugins put on the wire, pointed at a local server."""

import json
import re

import pytest
from apprise.plugins.discord import NotifyDiscord
from apprise.plugins.slack import NotifySlack

from longplay.consumers.notify import channel
from longplay.consumers.notify.messages import Attachment, Message

SLACK, DISCORD = "slack://T000/B000/XXXX", "discord://1234/abcd"
URLS = [
    *(f"{SLACK}?{options}" for options in ("image=no", "format=markdown", "format=text", "blocks=yes")),
    *(f"{DISCORD}?{options}" for options in ("tts=no", "format=markdown", "overflow=split")),
]
PINGS = (
    "@everyone @here <@123> <@!123> <@&456> @789 <!channel> <!here|here> <!subteam^S1> <@U123> <#C123> "
    "!channel> @U123> &lt;!everyone&gt; &#64;here &commat;here [all](!channel) [all](<!here>) \\<!here\\> "
    "<users/all> <at>x</at> \N{FULLWIDTH COMMERCIAL AT}here"
)
MENTION = re.compile(r"[@<\N{FULLWIDTH COMMERCIAL AT}]|&#64;|&commat;|allow_mentions")


@pytest.fixture
def on_the_wire(hook, monkeypatch):
    monkeypatch.setattr(NotifySlack, "webhook_url", f"http://{hook.address}")
    monkeypatch.setattr(NotifyDiscord, "notify_url", f"http://{hook.address}")

    def send(url, message):
        (one,) = channel.channels([url])
        assert one.send(message) is None
        return [json.loads(body) for body in hook.posts]

    return send


@pytest.mark.parametrize("url", URLS)
def test_no_text_can_ping(on_the_wire, url):
    sent = json.dumps(on_the_wire(url, Message(PINGS[:100], [PINGS])), ensure_ascii=False)
    assert "everyone" in sent
    assert not MENTION.search(sent), sent


@pytest.mark.parametrize("url", [DISCORD, f"{DISCORD}?format=markdown"])
def test_apprise_alone_would_let_it(on_the_wire, url, monkeypatch):
    monkeypatch.setattr(channel, "defuse", str)
    assert "@everyone" in on_the_wire(url, Message("", ["@everyone"]))[0]["content"]


def test_the_owner_can_still_ask_for_a_ping(on_the_wire):
    (sent,) = on_the_wire(f"{DISCORD}?ping=%40here", Message("A title", ["@everyone"]))
    assert re.findall(r"@\w+", sent["content"]) == ["@here"]


def test_the_longest_message_fits_discord(on_the_wire):
    (sent,) = on_the_wire(DISCORD, Message("t" * 140, ["@" * 5000]))
    assert len(sent["content"]) <= 2000


def test_a_slack_webhook_gets_the_words_without_the_file(on_the_wire):
    (sent,) = on_the_wire(
        SLACK, Message("A title", ["Words"], attachment=Attachment("a.png", "image/png", b"x"))
    )
    assert (sent["attachments"][0]["text"], channel.channels([SLACK])[0].takes_files) == ("Words", False)
