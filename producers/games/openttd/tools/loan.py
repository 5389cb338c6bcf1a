"""The tool that borrows and repays."""

from typing import Annotated

from msgspec import Meta

from longplay.producers.game import Result
from longplay.producers.games.openttd import windows
from longplay.producers.games.openttd.session import OpenTTDSession
from longplay.producers.games.openttd.tools.common import acting_tool, refusal
from longplay.producers.games.openttd.windows import WindowKind

_LOAN_STEP = 10_000


@acting_tool
def set_loan(session: OpenTTDSession, amount: Annotated[int, Meta(ge=0, multiple_of=_LOAN_STEP)]) -> Result:
    """Borrow or repay until the loan is this amount."""
    world, screen, company = session.world, session.screen, session.world.company()
    limit, spare = world.loan_limit(), max(company.cash, 0)
    if amount > limit:
        raise refusal(f"The bank lends at most £{limit:,}.", f"Ask for {limit} or less.")
    if company.loan - amount > spare:
        least = company.loan - spare // _LOAN_STEP * _LOAN_STEP
        raise refusal(f"You have only £{company.cash:,} to repay with.", f"Ask for {least} or more.")
    if company.loan != amount:
        screen.open_alone("f8", WindowKind.FINANCES)
        while (loan := world.company().loan) != amount:
            screen.press(windows.BORROW if loan < amount else windows.REPAY)
            screen.expect(lambda: world.company().loan != loan, "change the loan")
        screen.tidy()
    return Result("ok", f"The loan is £{amount:,}, and you have £{world.company().cash:,}.")


TOOLS = (set_loan,)
