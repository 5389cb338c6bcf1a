"""The API's `credit`, and its result."""

import html as markup
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from msgspec.structs import asdict

from longplay.consumers.credit import page, schema
from longplay.consumers.usual_address import USUAL_DASHBOARD
from longplay.ops.api.background import complete
from longplay.ops.api.keywords import PathName, Where, checked
from longplay.ops.credit.crediting import credit_run
from longplay.ops.credit.request import CreditRequest
from longplay.ops.display.credit import credit_lines
from longplay.ops.run.report import check_files, save_file, scoring_from
from longplay.ops.run.sources import Sources

if TYPE_CHECKING:
    import pandas


class Credit(schema.Credit, frozen=True, kw_only=True):
    """What each stretch of a run added to its score: its `stretches`, its `points` and a `summary`."""

    def df(self) -> "pandas.DataFrame":
        """A row for each stretch."""
        from longplay.ops.api import frames  # pandas is slow to import.

        return frames.of_structs(schema.Stretch, self.stretches)

    def html(self) -> str:
        """The charts and the table as a whole page."""
        return page.render(self).decode()

    def __repr__(self) -> str:
        return "\n".join(credit_lines(self))

    def _repr_html_(self) -> str:
        """The page in a frame, which may do nothing but open a link in a new tab."""
        style = "width: 100%; height: 720px; border: 0; resize: vertical"
        sandbox, text = "allow-popups allow-popups-to-escape-sandbox", markup.escape(self.html())
        return f'<iframe title="Credit" sandbox="{sandbox}" style="{style}" srcdoc="{text}"></iframe>'


@checked
def credit(
    run: PathName,
    *,
    points: int | None = None,
    turns: Sequence[int] | None = None,
    baseline: str = "idle",
    repeats: int | None = None,
    parallel: int | None = None,
    score: PathName | None = None,
    html: PathName | None = None,
    dashboard: str = USUAL_DASHBOARD,
    game: PathName | None = None,
    game_option: Mapping[str, Any] | None = None,
    display: str | None = None,
    quiet: bool = False,
    **where: Unpack[Where],
) -> Credit:
    """Forks a run at points along it, has `baseline` finish each, and credits each stretch with the change.

    A fork that is not valid leaves its point's value None. `html` names a file to write.
    """
    request = CreditRequest(
        points=points,
        turns=turns,
        baseline=baseline,
        repeats=repeats,
        parallel=parallel,
        scoring=scoring_from(None if score is None else str(score), None),
        game=None if game is None else str(game),
        game_options=game_option or {},
        display=display,
        dashboard=dashboard,
        quiet=quiet,
    )
    check_files([Path(html)] if html else [])

    async def work() -> schema.Credit:
        async with Sources(where.get("nats"), where.get("home")) as known:
            return await credit_run(known, str(run), request)

    result = Credit(**asdict(complete(work())))
    if html:
        save_file(Path(html), page.render(result))
    if not result.is_complete:
        logging.getLogger("longplay").warning("Not every fork was valid. See `notes`, or call it again.")
    return result
