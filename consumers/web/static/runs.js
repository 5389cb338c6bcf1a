// All runs, and the table of models. The filters, the measure and the order are kept in the address.

import { h } from "./dom.js";
import * as format from "./format.js";
import { choice, differences, empty, notice, player, seedOf, status, tabs, verdict, waiting } from "./parts.js";
import { Stream, runPath } from "./server.js";

const PAGE_ROWS = 100;
const DEFAULTS = { view: "runs", search: "", game: "", model: "", state: "", measure: "score", sort: "" };
const STATES = ["running", "interrupted", "completed", "model_failure", "stopped", "infrastructure"];

const stateOf = (card) => (card.status === "finished" ? card.outcome : card.status);
const distinct = (values) => [...new Set(values)].sort();
const sum = (values) => (values.includes(null) ? null : values.reduce((total, value) => total + value, 0));
const mean = (values) => (values.length ? sum(values) / values.length : null);
const total = (cards) => sum(cards.map((card) => card.cost_usd));
const game = (card) => [card.game, h("span.soft", ` · ${card.scenario}`)];

/** `score`, `last:STAT` or `change:STAT`. */
function measureOf(key) {
  const [kind, stat] = key.split(/:(.*)/);
  if (!stat) return { label: "Score", of: (card) => card.score, show: format.number };
  if (kind === "last")
    return { label: format.words(stat), of: (card) => card.stats[stat] ?? null, show: format.stat(stat) };
  const of = (card) => format.difference(card.stats[stat], card.first_stats[stat]);
  return { label: `Change in ${stat.replaceAll("_", " ")}`, of, show: format.change };
}

function matches(card, query) {
  const { run, game, scenario, model, prompt, fingerprint, series } = card;
  const text = [run, game, scenario, model, prompt, fingerprint, series?.series].join(" ").toLowerCase();
  return (
    query.search
      .toLowerCase()
      .split(" ")
      .every((word) => text.includes(word)) &&
    ["", card.game].includes(query.game) &&
    ["", card.model].includes(query.model) &&
    ["", stateOf(card)].includes(query.state)
  );
}

const numeric = (key, label, of, show, minor) => ({
  key,
  label,
  of,
  cell: (row) => show(of(row)),
  right: true,
  minor,
});

function runColumns(measure, pick) {
  return [
    {
      key: "run",
      label: "Run",
      of: (card) => card.run,
      cell: (card) => [pick(card), h("a", { href: runPath(card.run) }, card.run)],
    },
    {
      key: "state",
      label: "State",
      of: (card) => `${STATES.indexOf(stateOf(card))} ${card.ending}`,
      cell: (card) => [status(card), card.won !== null && " ", verdict(card)],
    },
    numeric("measure", measure.label, measure.of, measure.show),
    { key: "model", label: "Model", of: (card) => card.model, cell: player },
    { key: "game", label: "Game", of: (card) => `${card.game} ${card.scenario}`, cell: game },
    { key: "seed", label: "Seed", of: seedOf, cell: (card) => seedOf(card) ?? format.UNKNOWN },
    numeric("turns", "Turns", (card) => card.turns, format.number),
    {
      ...numeric("cost", "Cost", (card) => card.cost_usd),
      cell: (card) => format.cost(card.cost_usd, [card]),
    },
    numeric("cache", "Cache", (card) => card.cache_share, format.percent, true),
    numeric("time", "Real time", (card) => card.real_seconds, format.duration, true),
    numeric("started", "Started", (card) => card.started_at, format.date, true),
  ];
}

/** The label that a series' file gave a model, to play it in several ways. */
function labelOf({ series, model }) {
  const [label, ...rest] = series?.entry.split("|") ?? [];
  return rest.length > 0 && label !== model ? label : "";
}

/** Scores under different fingerprints mean different things, and only valid runs count towards one. */
function modelRows(cards, measure) {
  const groups = Map.groupBy(cards, (card) => JSON.stringify([card.fingerprint, card.model, labelOf(card)]));
  return [...groups.values()].map((runs) => {
    const valid = runs.filter((card) => card.valid);
    const ranked = valid
      .filter((card) => measure.of(card) !== null)
      .sort((a, b) => measure.of(b) - measure.of(a));
    return { ...runs[0], runs, valid, best: ranked[0], mean: mean(ranked.map(measure.of)) };
  });
}

/** A line for each scenario that was played under several fingerprints. */
function mixtures(cards) {
  return [...Map.groupBy(cards, (card) => `${card.game} · ${card.scenario}`)].map(([task, runs]) => {
    const count = distinct(runs.map((card) => card.fingerprint)).length;
    const text = `has ${count} fingerprints, which differ in ${differences(runs).join(", ")}.`;
    return count > 1 && notice("warn", h("b", task), ` ${text} Compare rows within one.`);
  });
}

function modelColumns(measure, cards) {
  const decided = (row) => row.valid.filter((card) => card.won !== null);
  const wins = (row) => decided(row).filter((card) => card.won).length;
  const won = {
    ...numeric("won", "Won", (row) => (decided(row).length ? wins(row) / decided(row).length : null)),
    cell: (row) => (decided(row).length ? `${wins(row)} of ${decided(row).length}` : format.UNKNOWN),
  };
  const name = measure.label.toLowerCase();
  const best = (row) => (row.best ? measure.of(row.best) : null);
  const linked = (row) =>
    row.best ? h("a", { href: runPath(row.best.run) }, measure.show(best(row))) : format.UNKNOWN;
  const tags = (row) => [labelOf(row), row.parent && "forks"].filter(Boolean);
  const named = (row) => [player(row), tags(row).map((text) => h("span.tag", text))];
  return [
    { key: "model", label: "Model", of: (row) => row.model, cell: named },
    { key: "game", label: "Game", of: (row) => `${row.game} ${row.scenario}`, cell: game },
    {
      key: "fingerprint",
      label: "Fingerprint",
      of: (row) => row.fingerprint,
      cell: (row) => [h("code", row.fingerprint), h("span.soft", ` ${row.prompt}`)],
    },
    numeric("runs", "Runs", (row) => row.runs.length, format.number),
    numeric("valid", "Valid", (row) => row.valid.length, format.number),
    ...(cards.some((card) => card.won !== null) ? [won] : []),
    numeric("measure", `Mean ${name}`, (row) => row.mean, measure.show),
    { key: "best", label: `Highest ${name}`, of: best, cell: linked, right: true },
    numeric("turns", "Mean turns", (row) => mean(row.valid.map((card) => card.turns)), format.number, true),
    {
      ...numeric("cost", "Cost of all runs", (row) => total(row.runs)),
      cell: (row) => format.cost(total(row.runs), row.runs),
    },
  ];
}

/** `sort` is a column's key, after a minus for the highest first. Unknown values come last either way. */
function sorted(rows, columns, sort) {
  const column = columns.find(({ key }) => key === sort.replace("-", ""));
  const sign = sort.startsWith("-") ? -1 : 1;
  if (!column) return rows;
  return rows.toSorted((one, other) => {
    const [a, b] = [column.of(one), column.of(other)];
    if (a === null || b === null) return (a === null) - (b === null);
    return sign * (column.right ? a - b : a.localeCompare(b, "en", { numeric: true }));
  });
}

function table(rows, columns, sort, sortBy) {
  const classes = (column) => [column.right && "right", column.minor && "minor"].filter(Boolean).join(" ");
  const head = (column) => {
    const order = { [column.key]: "ascending", [`-${column.key}`]: "descending" }[sort];
    const down = order ? order === "ascending" : column.right;
    const button = h("button", { onclick: () => sortBy((down ? "-" : "") + column.key) }, column.label);
    return h("th", { scope: "col", class: classes(column), "aria-sort": order }, button);
  };
  const line = (row) =>
    h(
      "tr",
      { key: row.run },
      columns.map((column) => h("td", { class: classes(column) }, column.cell(row))),
    );
  return h("div.panel.sheet", h("table", h("thead", h("tr", columns.map(head))), h("tbody", rows.map(line))));
}

function filters(cards, shown, query, set) {
  const among = (name, all, values, label = String) =>
    choice(
      format.words(name),
      [["", all], ...values.map((value) => [value, label(value)])],
      query[name],
      (value) => set({ [name]: value }),
    );
  const stats = distinct(shown.flatMap((card) => Object.keys(card.stats)));
  const measures = new Set([
    "score",
    ...["last", "change"].flatMap((kind) => stats.map((s) => `${kind}:${s}`)),
    query.measure,
  ]);
  const oninput = (event) => set({ search: event.target.value });
  return h(
    "div.filters",
    h("input", {
      type: "search",
      placeholder: "Search runs",
      "aria-label": "Search",
      value: query.search,
      oninput,
    }),
    among("game", "All games", distinct(cards.map((card) => card.game))),
    among("model", "All models", distinct(cards.map((card) => card.model))),
    among("state", "Any state", STATES, format.words),
    h(
      "label",
      "Show",
      choice(
        "Measure",
        [...measures].map((key) => [key, measureOf(key).label]),
        query.measure,
        (measure) => set({ measure }),
      ),
    ),
  );
}

class RunsPage {
  #picked = [];
  #limit = PAGE_ROWS;

  constructor(parameters, changed) {
    this.query = Object.fromEntries(
      Object.entries(DEFAULTS).map(([name, value]) => [name, parameters.get(name) ?? value]),
    );
    this.changed = changed;
    this.streams = [new Stream("/api/runs", changed)];
    if (parameters.has("pick")) this.#picked = [parameters.get("pick")];
  }

  title = () => (this.query.view === "models" ? "Models" : "Runs");

  path() {
    const query = new URLSearchParams(
      Object.entries(this.query).filter(([name, value]) => value !== DEFAULTS[name]),
    );
    return query.size ? `/?${query}` : "/";
  }

  #set = (fields) => {
    Object.assign(this.query, fields);
    this.changed();
  };

  #pick = ({ run }) => {
    const checked = this.#picked.includes(run);
    const onchange = () => {
      this.#picked = checked
        ? this.#picked.filter((other) => other !== run)
        : [...this.#picked, run].slice(-2);
      this.changed();
    };
    return h("input", { type: "checkbox", "aria-label": `Compare ${run}`, checked, onchange });
  };

  view() {
    const [stream] = this.streams;
    if (!stream.parts) return waiting(stream);
    const { running, ended } = stream.parts;
    const cards = [...ended, ...running].reverse();
    if (!cards.length) {
      const hint = h("p", "This one needs no API key, and will show here as it plays:");
      return empty("No runs yet", hint, h("code", "longplay run trek --model baseline:script"));
    }
    const shown = cards.filter((card) => matches(card, this.query));
    const part = shown.length < cards.length ? `${shown.length} of ` : "";
    const clear = h(
      "button.button",
      { onclick: () => this.#set({ ...DEFAULTS, view: this.query.view }) },
      "Clear the filters",
    );
    return [
      h(
        "div.heading",
        h(
          "div",
          h("h1", this.title()),
          h(
            "p.soft",
            part,
            format.count(cards.length, "run"),
            running.length > 0 && `, ${running.length} live`,
          ),
        ),
        h(
          "div.actions",
          this.query.view !== "models" && this.#compare(),
          tabs(
            "View",
            [
              ["runs", "Runs"],
              ["models", "Models"],
            ],
            this.query.view,
            (view) => this.#set({ view, sort: "" }),
          ),
        ),
      ),
      filters(cards, shown, this.query, this.#set),
      shown.length ? this.#table(shown) : empty("No run matches", clear),
    ];
  }

  #compare() {
    if (this.#picked.length < 2)
      return h("span.soft", this.#picked.length ? "Tick one more run" : "Tick two runs to compare them");
    return h(
      "a.button.primary",
      { href: `/compare/${this.#picked.map(encodeURIComponent).join("/")}` },
      "Compare",
    );
  }

  #table(cards) {
    const { view, sort } = this.query;
    const measure = measureOf(this.query.measure);
    const columns = view === "models" ? modelColumns(measure, cards) : runColumns(measure, this.#pick);
    const by = (rows, key) => sorted(rows, columns, key);
    const unsorted =
      view === "models" ? ["-measure", "fingerprint", "game"].reduce(by, modelRows(cards, measure)) : cards;
    const rows = sorted(unsorted, columns, sort);
    const more = () => {
      this.#limit += PAGE_ROWS;
      this.changed();
    };
    return [
      h("div.notices", view === "models" && mixtures(cards)),
      table(rows.slice(0, this.#limit), columns, sort, (sort) => this.#set({ sort })),
      rows.length > this.#limit &&
        h(
          "button.button.more",
          { onclick: more },
          `Show more (${format.number(rows.length - this.#limit)} left)`,
        ),
      view === "models" &&
        h(
          "p.soft.footnote",
          "Means and highest values are over valid runs. Cost is over all runs, failed ones too. The ",
          h("a", { href: "/report" }, "report"),
          " has intervals, and keeps each of a model's settings apart.",
        ),
    ];
  }
}

export const runsPage = (parameters, changed) => new RunsPage(parameters, changed);
