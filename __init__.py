"""Language models and agents play real games for hours, unattended, with one log of everything.

    card = longplay.run("trek", model="baseline:script", seed=3)
    longplay.sql("FROM turns").df()

`longplay manual python` is the guide.
"""

# Every process of Longplay imports this file, so it imports nothing, not even `typing`.
TYPE_CHECKING = False

_MODULES = {
    "Credit": "ops.api.credit",
    "Dataset": "ops.run.dataset",
    "Event": "schemas.envelope",
    "LongplayError": "schemas.errors",
    "Play": "ops.api.agent",
    "Projection": "projections.fold",
    "Report": "ops.api.results",
    "Scorecard": "ops.api.scorecard",
    "Scorecards": "ops.api.results",
    "SeriesResult": "ops.api.results",
    "TurnResult": "schemas.outside",
    "UsageError": "schemas.errors",
    "credit": "ops.api.credit",
    "dataset": "ops.api.dataset",
    "drop_table": "ops.api.projecting",
    "events": "ops.api.reading",
    "export": "ops.api.reading",
    "fork": "ops.api.playing",
    "games": "ops.api.games",
    "kept_tables": "ops.api.projecting",
    "play": "ops.api.agent",
    "project": "ops.api.projecting",
    "report": "ops.api.reading",
    "resume": "ops.api.playing",
    "run": "ops.api.playing",
    "runs": "ops.api.reading",
    "score": "ops.api.reading",
    "series": "ops.api.series",
    "sql": "ops.api.sql",
    "stop": "ops.api.playing",
    "verify": "ops.api.reading",
}

if TYPE_CHECKING:
    from longplay.ops.api.agent import Play as Play
    from longplay.ops.api.agent import play as play
    from longplay.ops.api.credit import Credit as Credit
    from longplay.ops.api.credit import credit as credit
    from longplay.ops.api.dataset import dataset as dataset
    from longplay.ops.api.games import games as games
    from longplay.ops.api.playing import fork as fork
    from longplay.ops.api.playing import resume as resume
    from longplay.ops.api.playing import run as run
    from longplay.ops.api.playing import stop as stop
    from longplay.ops.api.projecting import drop_table as drop_table
    from longplay.ops.api.projecting import kept_tables as kept_tables
    from longplay.ops.api.projecting import project as project
    from longplay.ops.api.reading import events as events
    from longplay.ops.api.reading import export as export
    from longplay.ops.api.reading import report as report
    from longplay.ops.api.reading import runs as runs
    from longplay.ops.api.reading import score as score
    from longplay.ops.api.reading import verify as verify
    from longplay.ops.api.results import Report as Report
    from longplay.ops.api.results import Scorecards as Scorecards
    from longplay.ops.api.results import SeriesResult as SeriesResult
    from longplay.ops.api.scorecard import Scorecard as Scorecard
    from longplay.ops.api.series import series as series
    from longplay.ops.api.sql import sql as sql
    from longplay.ops.run.dataset import Dataset as Dataset
    from longplay.projections.fold import Projection as Projection
    from longplay.schemas.envelope import Event as Event
    from longplay.schemas.errors import LongplayError as LongplayError
    from longplay.schemas.errors import UsageError as UsageError
    from longplay.schemas.outside import TurnResult as TurnResult
else:
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> object:
        """Loads a public name on its first use."""
        if name not in _MODULES:
            raise AttributeError(f"module 'longplay' has no attribute {name!r}")
        import importlib

        value = globals()[name] = getattr(importlib.import_module(f"longplay.{_MODULES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*_MODULES, *(name for name in globals() if name.startswith("__"))})
