"""Stronghold's milestones, and the names of its stats."""

from longplay.producers.games.stronghold.data import NO_ARMS, StrongholdData
from longplay.schemas.game import Milestone

MODEL_FACING = False
_NET_WORTHS = (2_000, 3_000, 5_000, 7_500, 10_000, 20_000, 40_000, 50_000)
_IDLE_NET_WORTHS = {"desert": 5_192, "sinkhole": 2_195}  # The other saves end below the first milestone.


def of(scenario: str) -> tuple[Milestone, ...]:
    """A scenario's milestones. None is a net worth that its save reaches without play."""
    stat = "net_worth_no_arms" if scenario.endswith(NO_ARMS) else "net_worth"
    idle = _IDLE_NET_WORTHS.get(scenario.removesuffix(NO_ARMS), 0)
    return (
        Milestone("20 people", "population >= 20"),
        *(Milestone(f"Worth {n:,} gold", f"{stat} >= {n}") for n in _NET_WORTHS if n > idle),
    )


def stat_names(data: StrongholdData) -> tuple[str, ...]:
    of_town = ("population", "housing", "idle_peasants", "popularity", "tax_level", "rations", "food")
    return ("net_worth", "net_worth_no_arms", "gold", *of_town, "year", "troops", *data.goods)
