// Pieces that several pages share.

import { h } from "./dom.js";
import { words } from "./format.js";

const TONES = { completed: "good", model_failure: "warn", stopped: "plain", infrastructure: "bad" };

export function status(card) {
  if (card.status === "running") return h("span.pill.live", "Live");
  if (card.status === "interrupted") return h("span.pill.bad", "Interrupted");
  return h("span.pill", { class: TONES[card.outcome], title: words(card.outcome) }, words(card.ending));
}

export const winBadge = ({ won }) =>
  won !== null && h("span.pill", { class: won ? "good" : "plain" }, won ? "Won" : "Lost");

/** The parts of the benchmark, such as `rules`, that are not the same in all of these scorecards. */
export function differences(cards) {
  const parts = new Set(cards.flatMap((card) => Object.keys(card.benchmark)));
  return [...parts].filter((part) => new Set(cards.map((card) => card.benchmark[part])).size > 1);
}

/** A run's seed, or null for a game that takes none. */
export const seedOf = (card) => (card.seeded ? card.seed : null);
export const seed = (card) => seedOf(card) !== null && `seed ${seedOf(card)}`;

/** Whether and how a run can go on. */
export function resumption({ command, advice }) {
  if (!command) return advice;
  const [before, after] = advice.split(command);
  return [before, h("code", command), after.split("`").map((text, at) => (at % 2 ? h("code", text) : text))];
}

const CONFINED = { none: "not confined", sandbox: "in a sandbox", remote: "on another machine" };

/** How an outside agent was confined. */
export const confined = (agent) => CONFINED[agent.confinement] ?? "not joined";

/** What tells apart two agents of one name: their confinement, and the hash of their command. */
export const setUp = ({ agent }) =>
  agent && [confined(agent), agent.command && `command ${agent.command}`].filter(Boolean).join(", ");

export const player = (card) => [
  h("span.model", card.model),
  !card.is_model && h("span.tag", "not a model"),
  card.agent && h("span.tag", { title: `An outside agent, ${setUp(card)}` }, confined(card.agent)),
];

/** The line under a run's title: its player, and those of `more` that it has. */
export const facts = (card, more) =>
  h("p.facts", h("span", player(card)), more.filter(Boolean).map((fact) => h("span.soft", fact)));

export const panel = (name, title, aside, ...body) =>
  h(`section.panel.${name}`, h("header", h("h2", title), aside && h("div.aside", aside)), body);

export const empty = (title, ...body) => h("div.empty", h("h2", title), body);

export const notice = (tone, ...body) =>
  h(`p.notice.${tone}`, { role: tone === "bad" ? "alert" : "status" }, body);

export const heading = (title, below, actions) =>
  h("div.heading", h("div", h("h1", title), below), actions && h("div.actions", actions));

export const folded = (title, ...body) => h("details.folded", h("summary", title), body);

/** A name and its value, for a `dl`. */
export const term = (name, ...value) => h("div", h("dt", name), h("dd", value));

export const linkButton = (text, onclick) => h("button.link", { onclick }, text);

/** What a page shows until its stream has brought something. */
export function waiting({ problem, dropped }) {
  if (!problem && !dropped)
    return h("div.empty", { role: "status" }, h("span.spinner"), h("p", "Reading the log…"));
  const alert = h("p", { role: "alert" }, problem || "The server cannot be reached. Trying again.");
  return empty("Nothing to show", alert, h("a.button", { href: "/" }, "All runs"));
}

/** A lookup's problem, with a button to try it again. */
export const failed = (lookup) =>
  notice("bad", lookup.problem, " ", linkButton("Try again", () => lookup.retry()));

/** A drop-down list. `options` are pairs of a value and its text. */
export function choice(label, options, value, choose) {
  const items = options.map(([key, text]) => h("option", { value: key }, text));
  return h("select", { "aria-label": label, onchange: (event) => choose(event.target.value), value }, items);
}

/** A row of tabs. `options` maps each value to its text. */
export function tabs(label, options, value, choose) {
  const tab = ([key, text]) =>
    h("button", { "aria-pressed": String(key === value), onclick: () => choose(key) }, text);
  return h("div.tabs", { role: "group", "aria-label": label }, Object.entries(options).map(tab));
}
