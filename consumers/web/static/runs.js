// The page that lists all runs, or sums them up by model. Its filters, measure and order are in the address.

import { h } from "./dom.js";
import * as format from "./format.js";
import { choice, empty, heading, tabs, waiting } from "./parts.js";
import { Stream, withQuery } from "./server.js";
import { STATES, distinct, measureOf, modelsTable, runsTable, stateOf } from "./tables.js";

const PAGE_ROWS = 100;
const VIEWS = { runs: "Runs", models: "Models" };
const DEFAULTS = { view: "runs", search: "", game: "", model: "", state: "", measure: "score", sort: "" };

function matches(card, query) {
  const { run, game, scenario, model, prompt, fingerprint, series } = card;
  const text = [run, game, scenario, model, prompt, fingerprint, series?.series].join(" ").toLowerCase();
  const found = query.search.toLowerCase().split(" ").every((word) => text.includes(word));
  const chosen = Object.entries({ game, model, state: stateOf(card) });
  return found && chosen.every(([name, value]) => ["", value].includes(query[name]));
}

/** The controls above the table, which change `query`. `shown` are the runs that match it. */
function filters(cards, shown, query) {
  const select = (name, options) =>
    choice(format.words(name), options, query[name], (value) => (query[name] = value));
  const among = (name, all, values, label = String) =>
    select(name, [["", all], ...values.map((value) => [value, label(value)])]);
  const stats = distinct(shown.flatMap((card) => Object.keys(card.stats)));
  const ofStats = ["last", "change"].flatMap((kind) => stats.map((stat) => `${kind}:${stat}`));
  const measures = [...new Set(["score", ...ofStats, query.measure])];
  const search = { type: "search", placeholder: "Search runs", "aria-label": "Search", value: query.search };
  return h(
    "div.filters",
    h("input", { ...search, oninput: (event) => (query.search = event.target.value) }),
    among("game", "All games", distinct(cards.map((card) => card.game))),
    among("model", "All models", distinct(cards.map((card) => card.model))),
    among("state", "Any state", STATES, format.words),
    h("label", "Show", select("measure", measures.map((key) => [key, measureOf(key).label]))),
  );
}

/** A table whose headings sort it. `query.sort` is a column's key, after a minus for the highest first. */
function sortable(rows, columns, query) {
  const classes = (column) => [column.right && "right", column.minor && "minor"].filter(Boolean).join(" ");
  const head = (column) => {
    const order = { [column.key]: "ascending", [`-${column.key}`]: "descending" }[query.sort];
    const down = order ? order === "ascending" : column.right; // Figures begin with the highest.
    const onclick = () => (query.sort = down ? `-${column.key}` : column.key);
    const button = h("button", { onclick }, column.label);
    return h("th", { scope: "col", class: classes(column), "aria-sort": order }, button);
  };
  const cells = (row) => columns.map((column) => h("td", { class: classes(column) }, column.cell(row)));
  const lines = rows.map((row) => h("tr", { key: row.run }, cells(row)));
  return h("div.panel.wide", h("table", h("thead", h("tr", columns.map(head))), h("tbody", lines)));
}

export class RunsPage {
  streams = [new Stream("/api/runs")];
  #query = { ...DEFAULTS };
  #picked = [];
  #limit = PAGE_ROWS;

  constructor(parameters) {
    for (const name in DEFAULTS) this.#query[name] = parameters.get(name) ?? DEFAULTS[name];
    if (parameters.has("pick")) this.#picked = [parameters.get("pick")];
  }

  title = () => (this.#query.view === "models" ? "Models" : "Runs");

  path() {
    return withQuery("/", Object.entries(this.#query).filter(([name, value]) => value !== DEFAULTS[name]));
  }

  /** The box that picks a run for a comparison. The last two that were picked stay so. */
  #checkbox = ({ run }) => {
    const checked = this.#picked.includes(run);
    const others = this.#picked.filter((other) => other !== run);
    const onchange = () => (this.#picked = checked ? others : [...others, run].slice(-2));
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
    const query = this.#query;
    const shown = cards.filter((card) => matches(card, query));
    const part = shown.length < cards.length && `${shown.length} of `;
    const live = running.length > 0 && `, ${running.length} live`;
    const views = tabs("View", VIEWS, query.view, (view) => Object.assign(query, { view, sort: "" }));
    const actions = [query.view !== "models" && this.#compareButton(), views];
    const onclick = () => Object.assign(query, DEFAULTS, { view: query.view });
    const clear = h("button.button", { onclick }, "Clear the filters");
    return [
      heading(this.title(), h("p.soft", part, format.count(cards.length, "run"), live), actions),
      filters(cards, shown, query),
      shown.length ? this.#table(shown) : empty("No run matches", clear),
    ];
  }

  #compareButton() {
    if (this.#picked.length === 0) return h("span.soft", "Tick two runs to compare them");
    if (this.#picked.length === 1) return h("span.soft", "Tick one more run");
    const href = `/compare/${this.#picked.map(encodeURIComponent).join("/")}`;
    return h("a.button.primary", { href }, "Compare");
  }

  #table(cards) {
    const query = this.#query;
    const ofModels = query.view === "models";
    const table = ofModels ? modelsTable(cards, query) : runsTable(cards, query, this.#checkbox);
    const left = table.rows.length - this.#limit;
    const onclick = () => (this.#limit += PAGE_ROWS);
    return [
      h("div.notices", table.notices),
      sortable(table.rows.slice(0, this.#limit), table.columns, query),
      left > 0 && h("button.button.more", { onclick }, `Show more (${format.number(left)} left)`),
      table.footnote,
    ];
  }
}
