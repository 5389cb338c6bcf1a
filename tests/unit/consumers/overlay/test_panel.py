from msgspec.structs import replace

from longplay.consumers.overlay import panel
from longplay.projections.overlay import Action, ShownOdds
from support.overlay import FEED, colours


def test_a_stale_panel_is_grey_and_any_text_stays_inside_it():
    assert all(red == green == blue for red, green, blue in colours(panel.picture(replace(FEED, stale=True))))
    assert (250, 204, 21) in colours(panel.picture(FEED))
    long = replace(
        FEED, model="m" * 300, is_model=False, action=Action("W" * 160, "interrupted"), score=-1e300
    )
    picture = panel.picture(replace(long, reason="W" * 280, used=1e9, odds=ShownOdds(), cost_usd=None))
    assert len(colours(picture.crop((644, 12, 659, 164)))) == 1
