import pytest

from longplay.producers.games.stronghold.data import shipped
from longplay.producers.games.stronghold.game import GAME
from longplay.schemas.errors import UsageError
from stand_ins.stronghold import documented

DATA = shipped()


def test_the_data_file_agrees_with_the_stand_in():
    buildings = {b.type: (b.button, b.size, b.wood, b.gold, b.workers) for b in DATA.buildings.values()}
    goods = {g.number: (name, g.buy, g.sell) for name, g in DATA.goods.items()}
    buttons = {g.number: (DATA.pages[g.page], g.button) for g in DATA.goods.values()}

    assert buildings == {
        k.type: (k.button, k.size, k.wood, k.gold, k.workers) for k in documented.KINDS.values()
    }
    assert goods == documented.GOODS
    assert buttons == {
        n: (page, at) for page, held in documented.MARKET_PAGES.items() for at, n in held.items()
    }


def corrected(tmp_path, text):
    (tmp_path / "mine.toml").write_text(text, encoding="utf-8")
    return GAME.configured({"reader": ["r"], "corrections": str(tmp_path / "mine.toml")}).describe()


def test_corrections_change_the_score_the_guide_the_scenarios_and_the_build(tmp_path):
    spec = corrected(tmp_path, 'goods.iron.sell = 27\nscenarios.mine = { save = "Mine", map = "Hill" }')

    assert spec.scenarios[0].score.weights["iron"] == 27
    assert "iron 45/27" in spec.guide
    assert {"oasis", "mine", "mine-no-arms"} < {scenario.name for scenario in spec.scenarios}
    assert spec.build != corrected(tmp_path, "").build


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("pixels.demolsh = [1, 2]", "Did you mean 'demolish'"),
        ("pixels.buy = [1, 2000]", r"pixels.buy\[1\]"),
        ("buildings.hovle.wood = 5", r"\[buildings.hovle\].*missing"),
        ('buildings.hovel.tab = "twon"', "Did you mean 'town'"),
        ('keys.pause = "the pause key"', "pause"),
        ('screens.main_menu = [{ colour = "black", at = [[1, 2]] }]', r"main_menu\[0\].colour"),
        ("screens.load_dialog = []", "load_dialog"),
        ("format = 2", "format"),
        ("[pixels", "not valid TOML"),
    ],
)
def test_a_wrong_correction_is_named(tmp_path, text, words):
    with pytest.raises(UsageError, match=f"mine.toml.*{words}"):
        corrected(tmp_path, text)
