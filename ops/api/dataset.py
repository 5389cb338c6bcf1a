"""The API's function that writes training data."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from longplay.consumers.report.selection import FILTERS
from longplay.ops.api.background import complete
from longplay.ops.api.keywords import PathName, Where, checked, texts
from longplay.ops.run import privacy
from longplay.ops.run.choosing import RunChoice
from longplay.ops.run.dataset import Dataset, DatasetPlan, write_dataset
from longplay.ops.run.dataset_runs import milestones_in
from longplay.ops.run.report import scoring_from
from longplay.ops.run.sources import Sources
from longplay.replay.training.selection import RunFilter, Split
from longplay.replay.training.writing import RowForm
from longplay.schemas.errors import UsageError

Texts = str | Sequence[str] | None
Seeds = int | str | Sequence[int | str] | None


@checked
def dataset(
    runs: PathName | Sequence[PathName] | None = None,
    *,
    output: PathName,
    all: bool = False,
    series: str | None = None,
    game: Texts = None,
    scenario: Texts = None,
    model: Texts = None,
    prompt: Texts = None,
    seed: Seeds = None,
    fingerprint: Texts = None,
    outcome: Texts = None,
    min_score: float | None = None,
    max_score: float | None = None,
    milestone: Texts = None,
    score: PathName | None = None,
    win: str | None = None,
    invalid: bool = False,
    test_share: float | None = None,
    test_seed: Seeds = None,
    per_turn: bool = False,
    pictures: bool = True,
    reasoning: bool = True,
    hide: Texts = None,
    keep: Texts = None,
    redact: bool = False,
    force: bool = False,
    quiet: bool = False,
    **where: Unpack[Where],
) -> Dataset:
    """Writes runs as chat rows to train on. The result lists the `files`, and says what was left out.

    `longplay manual training-data` gives the form of a row.
    """
    patterns = dict(zip(FILTERS, (game, scenario, model, prompt, seed, fingerprint), strict=True))
    for name, given in (patterns | {"runs": runs, "outcome": outcome, "test_seed": test_seed}).items():
        if given == []:  # It must not stand for every run, as it may when a dataframe's filter left none.
            raise UsageError(f"`{name}` is an empty list. Name at least one, or leave it out.")
    milestones, conditions = milestones_in(_texts(milestone))
    plan = DatasetPlan(
        output=Path(output),
        choice=RunChoice(_texts(runs), series, {name: _texts(given) for name, given in patterns.items()}),
        every=all,
        filter=RunFilter(_texts(outcome), min_score, max_score, milestones, invalid),
        scoring=scoring_from(None if score is None else str(score), win, conditions),
        split=Split(test_share, _texts(test_seed)),
        form=RowForm(per_turn, pictures, reasoning),
        private=privacy.as_asked(_texts(hide), _texts(keep), redact),
        force=force,
        quiet=quiet,
    )

    async def write() -> Dataset:
        async with Sources(where.get("nats"), where.get("home")) as known:
            return await write_dataset(known, plan)

    made = complete(write())
    for warning in made.warnings:
        logging.getLogger("longplay").warning("%s", warning)
    return made


def _texts(given: object) -> tuple[str, ...]:
    return tuple(texts(given))
