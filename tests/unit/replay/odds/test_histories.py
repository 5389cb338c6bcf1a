"""Which past runs are not independent."""

from longplay.replay.odds.histories import families
from support.odds import history


def test_runs_that_are_not_independent_are_one_family():
    def run(name, gold=None, **ties):
        return history(name, True, [{"gold": gold or ord(name)}], **ties)

    runs = [
        *(run("a", seed=1), run("b", seed="1"), run("c", parent="b"), run("d", parent="c")),
        *(run("e", parent="absent"), run("f", parent="absent")),
        *(run("g", gold=7), run("h", gold=7)),
        *(run("i", seed=2, seeded=False), run("j", seed=2, seeded=False)),
    ]
    for order in (runs, runs[::-1]):
        names = ["".join(one.card.run for one in family) for family in families(order)]
        assert names == ["abcd", "ef", "gh", "i", "j"]
