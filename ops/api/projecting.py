"""The API's `project`, and its functions for the tables that this keeps."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

from longplay.consumers.report.selection import FILTERS
from longplay.ops.api.background import complete
from longplay.ops.api.keywords import PathName, Where, checked, home_from, texts
from longplay.ops.api.reading import Patterns
from longplay.ops.api.scorecard import Scorecard
from longplay.ops.config import plugins
from longplay.ops.process.output import write
from longplay.ops.run import projecting
from longplay.ops.run.choosing import is_pattern
from longplay.ops.run.replaying import Replay, choice_from
from longplay.ops.run.sources import Sources
from longplay.projections import scorecard
from longplay.projections.fold import Projection
from longplay.schemas.errors import UsageError

if TYPE_CHECKING:  # DuckDB is slow to import, and only a table needs it.
    from longplay.ops.tables.kept import KeptTable


@checked
def project(
    run: PathName | Sequence[PathName] | None = None,
    projection: type[Projection] | str | None = None,
    *,
    table: str | None = None,
    all: bool = False,
    series: str | None = None,
    game: Patterns = None,
    scenario: Patterns = None,
    model: Patterns = None,
    prompt: Patterns = None,
    seed: int | str | Sequence[int | str] | None = None,
    fingerprint: Patterns = None,
    rule: Mapping[str, Any] | None = None,
    follow: bool = False,
    **where: Unpack[Where],
) -> Any:
    """The result of a projection of a run, as `longplay replay` gives it. `follow` waits for the run's end.

        longplay.project("first", Statuses)
        longplay.project(projection=Statuses, series="ladder", table="statuses").df()

    `projection` is a subclass of `Projection`, the name of a built-in one, or FILE.py:CLASS.
    A list, a pattern, `all` or `series` gives a dict of results by run. `table` keeps the results as an
    SQL table, and gives its rows as a DuckDB relation.
    """
    filters = dict(zip(FILTERS, (game, scenario, model, prompt, seed, fingerprint), strict=True))
    for name, given in (filters | {"run": run}).items():
        if given == []:
            raise UsageError(f"`{name}` is an empty list. Name at least one, or leave it out.")
    choice = choice_from(texts(run), all, series, {name: texts(given) for name, given in filters.items()})
    new_view = projecting.maker(projection or "scorecard", rule or {}) if table is None else None

    async def work() -> Any:
        async with Sources(where.get("nats"), where.get("home")) as known:
            if new_view:
                with plugins.importing_beside(projection):
                    await (replay := Replay(known, new_view, _say)).perform(choice, follow)
                return {run: _public(result) for run, result in replay.results.items()}
            from longplay.ops.tables import defining, kept

            made = await defining.keep_table(known, str(table), projection, rule or {}, choice, follow, _say)
            return await kept.KeptTables(known.home, await known.log()).relation(f"FROM {made.name}")

    results = complete(work())
    if table is not None or not isinstance(run, str) or is_pattern(run) or series is not None:
        return results
    if not results:
        raise UsageError("No run matches all of these filters. Leave one out.")
    return next(iter(results.values()))


@checked
def kept_tables(**where: Unpack[Where]) -> "list[KeptTable]":
    """The tables that `project(table=...)` keeps, each with its `name`, and its `rows` or its `problem`."""
    from longplay.ops.tables import kept

    return kept.listed(home_from(where))


@checked
def drop_table(name: str, **where: Unpack[Where]) -> None:
    """Removes a table that `project(table=...)` keeps."""
    from longplay.ops.tables import kept

    complete(kept.drop(home_from(where), name))


def _public(result: Any) -> Any:
    return Scorecard.of(result) if isinstance(result, scorecard.Scorecard) else result


def _say(text: str) -> None:
    write(f"{text}\n")
