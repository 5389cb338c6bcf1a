from longplay.projections.timeline import Outline, Timeline
from longplay.schemas import envelope
from longplay.schemas.game import Standing


def test_the_score_line_stays_short_and_keeps_its_extremes():
    timeline, outline = Timeline(), Outline()
    ended = envelope.decode(
        envelope.Record("r:agent:1:1", "r", "agent", "turn.ended", 1, 0, b'{"turn":0}'), 1, "story"
    )
    for turn in range(5000):
        timeline.turn.number, timeline.scorecard.standing = turn, Standing(turn, True, {})
        timeline.scorecard.score = {777: 10**6, 3001: -(10**6)}.get(turn, turn)
        outline.extend(ended, timeline)
    kept = [point.turn for point in outline.points]
    assert 200 <= len(kept) <= 400
    assert kept == sorted(set(kept))
    assert {0, 777, 3001, 4999} <= set(kept)
