"""OpenTTD's milestones, and the names of its stats."""

from longplay.schemas.game import Milestone

MODEL_FACING = False
STATS = (
    *("net_worth", "cash", "loan", "fleet_value", "yearly_income", "yearly_profit", "yearly_passengers"),
    *("vehicles", "stations", "waiting", "year"),
)
_SUMS = (10_000, 50_000, 100_000, 250_000, 500_000, *(n * 1_000_000 for n in (1, 2, 5, 10, 25, 50)))


def of_years(years: int) -> tuple[Milestone, ...]:
    """Those of a scenario of that length. In up to ten years, its last is at most £100,000 for each."""
    most = 100_000 * years if years <= 10 else _SUMS[-1]
    sums = (n for n in _SUMS if n <= most)
    return (
        Milestone("First station", "stations >= 1"),
        Milestone("First vehicle", "vehicles >= 1"),
        Milestone("First quarter with fares", "yearly_income > 0"),
        Milestone("Broke even", "net_worth > 0"),
        *(Milestone(f"Worth £{n:,}", f"net_worth >= {n}") for n in sums),
    )
