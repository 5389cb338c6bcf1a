from itertools import product

import pytest

from longplay.producers.games.pvz import data, rules
from stand_ins.pvz.world import MINE, PAD, PLAYING, POT, PUMPKIN, App


@pytest.mark.parametrize("level", [2, 12, 22, 42])
def test_the_rules_agree_with_the_stand_ins_on_every_lawn(snapshot, level):
    app = App(level, PLAYING)
    for row, (column, kind) in product((1, 2), enumerate([PAD, POT, MINE, PUMPKIN], 3)):
        if app.board.allows(kind, row, column):
            app.board.sow(kind, row, column)
    lawn = snapshot(app).lawn

    for (name, species), cell in product(data.shipped().plants.items(), product(range(6), range(9))):
        if species.layer != "top":
            is_allowed = not rules.cell_refusal(lawn, name, species, cell)
            assert is_allowed == app.board.allows(species.type, *cell), (name, cell)
