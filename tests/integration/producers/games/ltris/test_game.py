"""The real game, in real time. The model is the stand-in, and thinks for as long as the test says."""

import queue
import threading

import psutil
import pytest

from longplay.producers.games.ltris import GAME
from support.runs import calls


def bottom(board):
    return {x for row in board for x, letter in enumerate(row) if letter == "#"}


def test_a_piece_is_steered_from_where_it_is_now_and_a_pause_keeps_the_picture(start):
    session = start(GAME)
    session.set_paused(False)
    seen = session.read().state
    width, rotation = max((len(rows.split("/")[0]), at) for at, rows in enumerate(seen["rotations"]))
    edge = session.fields()["left_edge"]
    session.use("key", key="left")
    assert session.wait_for(lambda now: now["left_edge"] == edge - 1, 60)

    assert "does not fit" in session.use("place", rotation=rotation, column=9).text
    assert "Piece 2 is not falling" in session.use("place", rotation=1, column=0, number=2).text
    placed = session.use("place", rotation=rotation, column=6, number=1)

    assert placed.status == "ok"
    session.set_paused(True)
    landed = [row[6 : 6 + width] for row in session.read().state["board"] if "#" in row]
    assert "/".join(landed).replace("#", "@") == seen["rotations"][rotation]
    assert session.read().state["shape"] == seen["next_shape"]
    assert session.capture() is session.capture()  # From before the game blanked its bowl.
    session.close()


def test_the_scenario_is_the_one_asked_for_though_the_game_stalls_at_every_gesture(start):
    stalls = []

    def stall(gesture):
        """As on a busy machine, a whole gesture reaches the game between two of its frames."""
        (game,) = (child for child in psutil.Process().children() if child.name() == "ltris")
        game.suspend()
        stalls.append(threading.Timer(0.1, game.resume))
        stalls[-1].start()

    session = start(GAME, scenario=1, announce=stall)
    for timer in stalls:
        timer.join()

    stats = session.read().stats
    assert (session.fields()["mode"], stats["level"], stats["height"]) == ("classic", 5, 0)
    session.close()


@pytest.mark.heavy
def test_pieces_fall_while_the_model_thinks_and_a_late_call_moves_no_other_piece(play):
    replies = queue.Queue()

    async def meddle(stage):
        def until(holds):
            return stage.until("reader.sampled", lambda now: now.status == "ok" and holds(now))

        await stage.until("model.requested")
        await until(lambda now: now.state["row"] >= 2)
        replies.put(calls(("place", {"rotation": 0, "column": 0, "number": 1})))
        await stage.until("model.requested", count=2)
        await until(lambda now: now.stats["piece"] == 3)
        replies.put(calls(("place", {"rotation": 0, "column": 0, "number": 2})))

    played = play(lambda request: replies.get(timeout=200), meddle, game=GAME, real_time=True, max_turns=2)

    in_time, late = played.results
    assert in_time.status == "ok"
    assert (late.status, late.text.splitlines()[0]) == ("refused", "Piece 2 is not falling now: piece 3 is.")
    assert [one for one in played.of("input.sent") if one.call_id == late.call_id] == []
    assert 0 in bottom(played.of("reader.sampled")[-1].state["board"])
    latencies = [reply.latency_ms for reply in played.of("model.replied")]
    assert late.age_ms >= latencies[1] > 0
    assert f"{in_time.age_ms / 1000:.2f} real seconds old" in played.server.requests[1].last_text
    assert played.card.valid
