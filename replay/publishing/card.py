"""A bundle's README.md, in the form of a Hugging Face dataset card."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from longplay.consumers.report import aggregate_tables, tables
from longplay.consumers.report.schema import Group, Report, ReportRow
from longplay.projections.formatting import number
from longplay.projections.series import Summary
from longplay.replay.publishing.manifest import PublishedRun
from longplay.replay.publishing.tables import TABLES
from longplay.schemas.text import one_line


def render(
    series: Summary,
    report: Report,
    runs: Sequence[PublishedRun],
    rows: Mapping[str, int],
    folders: Iterable[str],
    licence: str | None,
    altered_files: Sequence[str] = (),
) -> str:
    """The card's text. `rows` counts the rows of each table, and `folders` names what the bundle holds."""
    altered = (
        f"These files of the game were scrubbed, or left out as binary or large: {', '.join(altered_files)}."
    )
    paragraphs = [
        _front_matter(series, rows, licence),
        f"# {_plain(series.name)}",
        f"Runs of {_plain(series.definition.game)}, played and logged by Longplay. {tables.summary(report)}",
        "" if series.finished else "**This series was not finished.** Its results may change.",
        *(f"Changed on the way: {_plain(change)}" for change in series.changes),
        "## Results",
        "n counts valid results, and intervals are 95%. Invalid runs count in cost alone. "
        "`report.html` has the plots, the paired differences and why any run is invalid.",
        f"**{_plain(report.verdict.text)}**" if report.verdict else "",
        *map(_plain, report.notes),
        *_aggregate(report),
        *(paragraph for group in report.groups for paragraph in _results(group)),
        "## Files",
        _table(("Path", "Holds"), _files(rows, set(folders))),
        "```sh\n"
        "longplay bundle check .                  # Every file against manifest.json.\n"
        f"longplay verify logs/{runs[0].run}.longplay\n"
        f"longplay report logs/*.longplay --series {series.name}\n"
        "```",
        "## What was changed for publishing",
        *_scrubbing(runs),
        _plain(altered) if altered_files else "",
        "## Source",
        "The replies are by the models and programs named above. Screens, pictures and saves come from the "
        "game, and its makers keep their rights in them.",
    ]
    if licence is None:
        paragraphs[-1] += " The publisher has named no licence."
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _front_matter(series: Summary, rows: Mapping[str, int], licence: str | None) -> str:
    lines = [f'pretty_name: "{series.name}"']
    if licence:
        lines.append(f'license: "{licence}"')
    lines += ["tags: [longplay, games, agents]", "configs:"]
    for name in filter(rows.get, rows):  # The Hub's viewer fails on a table with no rows.
        lines += [f"- config_name: {name}", f"  data_files: tables/{name}.parquet"]
        if name == "runs":
            lines.append("  default: true")
    return "\n".join(["---", *lines, "---"])


def _aggregate(report: Report) -> Iterator[str]:
    if report.aggregate and report.aggregate.rows:
        yield f"### {aggregate_tables.heading(report)}"
        yield aggregate_tables.DEFINITION
        for table in aggregate_tables.of(report):
            yield _table(list(map(_plain, table.columns)), (list(map(_plain, row)) for row in table.rows))
        yield from map(_plain, report.aggregate.notes)


def _results(group: Group) -> Iterator[str]:
    yield f"### {_plain(group.game)}: {_plain(group.scenario)}"
    yield f"Build: {_plain(group.build)}. Score: {_plain(group.scoring)}"
    columns = ("Player", "Fingerprint", "n", "Mean score", "Wins", "Cost", "Assists", "Interventions")
    yield _table(columns, map(_cells, group.rows))
    yield from map(_plain, group.notes)


def _cells(row: ReportRow) -> list[str]:
    score = number(row.score.value)
    if row.score.low is not None:
        score += f" ({number(row.score.low)} to {number(row.score.high)})"
    wins = f"{row.wins.count} of {len(row.results)}" if row.wins else "n/a"
    assists = _plain("; ".join(row.assists)) or "none"
    interventions = str(sum(map(len, row.interventions.values())))
    cost = tables.total(row.cost)
    return [_plain(row.label), row.fingerprint, str(row.n), score, wins, cost, assists, interventions]


def _files(rows: Mapping[str, int], folders: set[str]) -> Iterator[tuple[str, str]]:
    yield "`report.html`, `.json`, `.csv`", "The report"
    yield "`series.json`", "The series' definition, its order of play, and every attempt"
    for name, count in rows.items():
        yield f"`tables/{name}.parquet`", f"{count:,} rows. Each is {TABLES[name][0]}"
    yield "`logs/`", "Every event of each run. `longplay score`, `context`, `verify` and `import` read them"
    if "game" in folders:
        yield "`game/`", "The files that define the game. Read them before you run them"
    if "images" in folders:
        yield "`images/`", "Each picture once, named by its SHA-256. The logs need this folder"
    if "videos" in folders:
        yield "`videos/`", "A video of each run"
    yield "`manifest.json`", "The SHA-256 and size of every other file"


def _scrubbing(runs: Sequence[PublishedRun]) -> Iterator[str]:
    yield (
        "Host names became `host-N`, home folders `~`, and anything else private a word in brackets, in "
        f"{sum(run.scrubbed_events for run in runs):,} events. Text within pictures was not read."
    )
    if resealed := sum(run.resealed_requests for run in runs):
        yield (
            f"{resealed:,} requests held such text. They are marked `resealed`, and their hashes were made "
            "anew: they cover the scrubbed request, not the very one that the model was sent."
        )
    if withheld := sum(run.withheld_files for run in runs):
        yield f"{withheld:,} saves or other files in the logs held such text, and were left out."
    broken = [f"`{run.run}`" for run in runs if not run.verified]
    yield f"These logs did not verify: {', '.join(broken)}." if broken else "Every log verified beforehand."


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (columns, ["---"] * len(columns), *rows))


def _plain(text: str) -> str:
    """Text from a log, escaped so that it cannot become markup."""
    return re.sub(r"([\\`*_\[\]<>|#~])", r"\\\1", one_line(text, 2000))
