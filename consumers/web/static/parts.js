// Pieces that several pages share.

import { h } from "./dom.js";
import { words } from "./format.js";

const TONES = { completed: "good", model_failure: "warn", stopped: "plain", infrastructure: "bad" };

export function status(card) {
  if (card.status === "running") return h("span.pill.live", "Live");
  if (card.status === "interrupted") return h("span.pill.bad", "Interrupted");
  return h("span.pill", { class: TONES[card.outcome], title: words(card.outcome) }, words(card.ending));
}

export const verdict = ({ won }) =>
  won !== null && h("span.pill", { class: won ? "good" : "plain" }, won ? "Won" : "Lost");

/** The parts of the benchmark, such as `rules`, that are not the same in all of these scorecards. */
export const differences = (cards) =>
  [...new Set(cards.flatMap((card) => Object.keys(card.benchmark)))].filter(
    (part) => new Set(cards.map((card) => card.benchmark[part])).size > 1,
  );

/** Null for a game that takes none. */
export const seedOf = (card) => (card.seeded ? card.seed : null);
export const seed = (card) => seedOf(card) !== null && `seed ${seedOf(card)}`;

/** Whether and how a run can go on. */
export const resumption = ({ command, advice }) => (command ? ["To go on: ", h("code", command)] : advice);

export const player = (card) => [h("span.model", card.model), !card.is_model && h("span.tag", "not a model")];

export const panel = (name, title, aside, ...body) =>
  h(`section.panel.${name}`, h("header", h("h2", title), aside && h("div.aside", aside)), body);

export const empty = (title, ...body) => h("div.empty", h("h2", title), body);

export const notice = (tone, ...body) =>
  h(`p.notice.${tone}`, { role: tone === "bad" ? "alert" : "status" }, body);

/** What a page shows until its stream has brought something. */
export function waiting(stream) {
  const trouble = stream.problem || (stream.dropped && "The server cannot be reached. Trying again.");
  if (trouble)
    return empty(
      "Nothing to show",
      h("p", { role: "alert" }, trouble),
      h("a.button", { href: "/" }, "All runs"),
    );
  return h("div.empty", { role: "status" }, h("span.spinner"), h("p", "Reading the log…"));
}

export const failed = (lookup) =>
  notice("bad", lookup.problem, " ", h("button.link", { onclick: () => lookup.retry() }, "Try again"));

export function choice(label, options, value, chosen) {
  return h(
    "select",
    { "aria-label": label, onchange: (event) => chosen(event.target.value), value },
    options.map(([key, text]) => h("option", { value: key }, text)),
  );
}

export function tabs(label, options, value, chosen) {
  const tab = ([key, text]) =>
    h("button", { "aria-pressed": String(key === value), onclick: () => chosen(key) }, text);
  return h("div.tabs", { role: "group", "aria-label": label }, options.map(tab));
}
