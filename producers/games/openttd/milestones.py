"""OpenTTD's milestones, and the names of its stats."""

from longplay.schemas.game import Milestone

MODEL_FACING = False
STATS = (
    *("net_worth", "cash", "loan", "fleet_value", "yearly_income", "yearly_profit", "yearly_passengers"),
    *("vehicles", "stations", "waiting", "year"),
)


def of_years(years: int) -> tuple[Milestone, ...]:
    """Those of a scenario of that length. Its last is at most £100,000 for each year."""
    sums = (n for n in (10_000, 50_000, 100_000, 250_000, 500_000, 1_000_000) if n <= 100_000 * years)
    return (
        Milestone("First station", "stations >= 1"),
        Milestone("First vehicle", "vehicles >= 1"),
        Milestone("First quarter with fares", "yearly_income > 0"),
        Milestone("Broke even", "net_worth > 0"),
        *(Milestone(f"Worth £{n:,}", f"net_worth >= {n}") for n in sums),
    )
