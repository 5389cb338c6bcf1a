"""What a `command:` client does wrong is never put down to a model."""

import itertools
import shlex

import pytest

from stand_ins.model_server import Fail
from support.runs import calls

ENVELOPE = '{"type": "result", "result": "hello"}'


def printing(text):
    return "command:" + shlex.join(["printf", "%s", text])


@pytest.mark.parametrize("output", [ENVELOPE, '{"text": ""}'], ids=["an envelope", "the wrong field"])
def test_a_client_that_never_gives_a_reply_is_a_mistake_in_the_set_up(play, output):
    card = play([], model=printing(output)).card

    assert (card.ending, card.valid) == ("provider_refused", False)


def test_so_is_such_a_fallback(play):
    steps = itertools.chain([calls("dig")], itertools.repeat(Fail(503)))
    card = play(lambda received: next(steps), fallback={"name": printing(ENVELOPE), "base_url": None}).card

    assert (card.ending, card.valid) == ("provider_refused", False)
    assert ENVELOPE in card.detail


def test_a_capped_run_still_quotes_the_envelope(play):
    assert ENVELOPE in play([], model=printing(ENVELOPE), max_cost=1).card.detail


def test_a_client_that_prints_nothing_for_a_while_is_waited_for(play, tmp_path):
    (tmp_path / "client.sh").write_text("""echo >> "$1"; case $(wc -l < "$1") in
        [2-5]) echo 'Error: 429' >&2;;
        *) echo '{"calls": [{"name": "dig", "arguments": {}}]}';;
    esac""")
    model = "command:" + shlex.join(["sh", str(tmp_path / "client.sh"), str(tmp_path / "count")])
    played = play([], model=model, max_turns=2)

    assert (played.card.ending, played.card.score) == ("turn_cap", 20)
    assert "Error: 429" in played.of("model.failed")[0].message


def test_a_key_that_a_client_prints_is_not_stored(play, monkeypatch):
    monkeypatch.setenv("CLIENT_KEY", "very-private")
    played = play([], model="command:" + shlex.join(["sh", "-c", 'echo "key: $CLIENT_KEY"']))

    assert {replied.reply.text for replied in played.of("model.replied")} == {"key: [key]\n"}
