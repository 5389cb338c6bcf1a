// The rows and columns of the table of runs and of the table of models.
// A column has a `key` for the address, a `label`, `of(row)` to sort by, and `cell(row)` to show.

import { h } from "./dom.js";
import * as format from "./format.js";
import { differences, notice, player, seedOf, setUp, status, winBadge } from "./parts.js";
import { runPath } from "./server.js";

export const STATES = ["running", "interrupted", "completed", "model_failure", "stopped", "infrastructure"];

export const stateOf = (card) => (card.status === "finished" ? card.outcome : card.status);
export const distinct = (values) => [...new Set(values)].sort();
const sum = (values) => (values.includes(null) ? null : values.reduce((total, value) => total + value, 0));
const mean = (values) => (values.length ? sum(values) / values.length : null);
const total = (cards) => sum(cards.map((card) => card.cost_usd));
const link = (run, text) => h("a", { href: runPath(run) }, text);

/** The figure that a key names: `score`, `last:STAT` or `change:STAT`. */
export function measureOf(key) {
  const [kind, stat] = key.split(/:(.*)/);
  if (!stat) return { label: "Score", of: (card) => card.score, show: format.number };
  if (kind === "last")
    return { label: format.words(stat), of: (card) => card.stats[stat] ?? null, show: format.stat(stat) };
  const of = (card) => format.difference(card.stats[stat], card.first_stats[stat]);
  return { label: `Change in ${stat.replaceAll("_", " ")}`, of, show: format.change };
}

const column = (key, label, of, cell) => ({ key, label, of, cell });

/** A column of figures. `show` gets the figure and its row. */
function figures(key, label, of, show) {
  return { key, label, of, cell: (row) => show(of(row), row), right: true };
}

/** A column that a narrow screen leaves out. */
const minor = (given) => ({ ...given, minor: true });

const gameCell = (card) => [card.game, h("span.soft", ` · ${card.scenario}`)];
const GAME = column("game", "Game", (card) => `${card.game} ${card.scenario}`, gameCell);

/** The rows in the order of a column's key, highest first after a minus. Unknown values come last. */
function sorted(rows, columns, sort) {
  const by = columns.find(({ key }) => key === sort.replace("-", ""));
  const sign = sort.startsWith("-") ? -1 : 1;
  if (!by) return rows;
  return rows.toSorted((one, other) => {
    const [a, b] = [by.of(one), by.of(other)];
    if (a === b) return 0;
    if (a === null) return 1;
    if (b === null) return -1;
    return sign * (by.right ? a - b : a.localeCompare(b, "en", { numeric: true }));
  });
}

export function runsTable(cards, query, checkbox) {
  const measure = measureOf(query.measure);
  const stateOrder = (card) => `${STATES.indexOf(stateOf(card))} ${card.ending}`;
  const columns = [
    column("run", "Run", (card) => card.run, (card) => [checkbox(card), link(card.run, card.run)]),
    column("state", "State", stateOrder, (card) => [status(card), card.won !== null && " ", winBadge(card)]),
    figures("measure", measure.label, measure.of, measure.show),
    column("model", "Model", (card) => card.model, player),
    GAME,
    column("seed", "Seed", seedOf, (card) => seedOf(card) ?? format.UNKNOWN),
    figures("turns", "Turns", (card) => card.turns, format.number),
    figures("cost", "Cost", (card) => card.cost_usd, (usd, card) => format.cost(usd, [card])),
    minor(figures("cache", "Cache", (card) => card.cache_share, format.percent)),
    minor(figures("time", "Real time", (card) => card.real_seconds, format.duration)),
    minor(figures("started", "Started", (card) => card.started_at, format.date)),
  ];
  return { columns, rows: sorted(cards, columns, query.sort) };
}

/** The label that a series' file gave a model, to play it in several ways. */
function labelOf({ series, model }) {
  const [label, ...rest] = series?.entry.split("|") ?? [];
  return rest.length > 0 && label !== model ? label : "";
}

/** A row for each model under each fingerprint, whose scores mean the same. Only valid runs count. */
function modelRows(cards, measure) {
  const keyOf = (card) => JSON.stringify([card.fingerprint, card.model, labelOf(card), setUp(card)]);
  const groups = Map.groupBy(cards, keyOf);
  return [...groups.values()].map((runs) => {
    const valid = runs.filter((card) => card.valid);
    const ranked = valid.filter((card) => measure.of(card) !== null);
    ranked.sort((a, b) => measure.of(b) - measure.of(a));
    const decided = valid.filter((card) => card.won !== null).length;
    const wins = valid.filter((card) => card.won).length;
    return { ...runs[0], runs, valid, decided, wins, best: ranked[0], mean: mean(ranked.map(measure.of)) };
  });
}

/** A warning for each scenario that was played under several fingerprints. */
function mixtures(cards) {
  return [...Map.groupBy(cards, (card) => `${card.game} · ${card.scenario}`)].map(([task, runs]) => {
    const count = distinct(runs.map((card) => card.fingerprint)).length;
    const text = `has ${count} fingerprints, which differ in ${differences(runs).join(", ")}.`;
    return count > 1 && notice("warn", h("b", task), ` ${text} Compare rows within one.`);
  });
}

function modelColumns(measure, canBeWon) {
  const name = measure.label.toLowerCase();
  const command = ({ agent }) => agent?.command && `command ${agent.command}`;
  const tags = (row) =>
    [labelOf(row), command(row), row.parent && "forks"].map((text) => text && h("span.tag", text));
  const fingerprint = (row) => [h("code", row.fingerprint), h("span.soft", ` ${row.prompt}`)];
  const winRate = (row) => (row.decided ? row.wins / row.decided : null);
  const showWins = (_, row) => (row.decided ? `${row.wins} of ${row.decided}` : format.UNKNOWN);
  const best = (row) => (row.best ? measure.of(row.best) : null);
  const showBest = (value, row) => (row.best ? link(row.best.run, measure.show(value)) : format.UNKNOWN);
  return [
    column("model", "Model", (row) => row.model, (row) => [player(row), tags(row)]),
    GAME,
    column("fingerprint", "Fingerprint", (row) => row.fingerprint, fingerprint),
    figures("runs", "Runs", (row) => row.runs.length, format.number),
    figures("valid", "Valid", (row) => row.valid.length, format.number),
    canBeWon && figures("won", "Won", winRate, showWins),
    figures("measure", `Mean ${name}`, (row) => row.mean, measure.show),
    figures("best", `Highest ${name}`, best, showBest),
    minor(figures("turns", "Mean turns", (row) => mean(row.valid.map((card) => card.turns)), format.number)),
    figures("cost", "Cost of all runs", (row) => total(row.runs), (usd, row) => format.cost(usd, row.runs)),
  ].filter(Boolean);
}

export function modelsTable(cards, query) {
  const measure = measureOf(query.measure);
  const columns = modelColumns(measure, cards.some((card) => card.won !== null));
  let rows = modelRows(cards, measure);
  for (const key of ["-measure", "fingerprint", "game", query.sort]) rows = sorted(rows, columns, key);
  const footnote = h(
    "p.footnote",
    "Means and highest values are over valid runs. Cost is over all runs, failed ones too. The ",
    h("a", { href: "/report" }, "report"),
    " has intervals, and keeps each of a model's settings apart.",
  );
  return { columns, rows, notices: mixtures(cards), footnote };
}
