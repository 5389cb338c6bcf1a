// The page that compares two runs: side by side, under one chart.

import { Chart } from "./chart.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import * as panels from "./panels.js";
import * as parts from "./parts.js";
import { Lookup, runPath, withQuery } from "./server.js";
import { Viewer } from "./viewer.js";

const SIDES = ["left", "right"];

/** What sets the players apart besides their models, if an outside agent is one of them. */
function agentWarning(cards) {
  const [one, other] = cards.map(parts.setUp);
  if (one === other) return null;
  if (one && other) return `These agents were set up differently: one ${one}; the other ${other}.`;
  return "One player is an outside agent, with its own loop, prompts and memory in place of Longplay's.";
}

function warnings(cards) {
  const agents = agentWarning(cards);
  const differing = parts.differences(cards).join(", ");
  const [one, other] = cards.map(parts.seedOf);
  const seeds = `These runs have different seeds, ${one} and ${other}, so they did not play the same game.`;
  return [
    differing && parts.notice("warn", `These runs differ in ${differing}, so their scores do not compare.`),
    one !== null && other !== null && one !== other && parts.notice("warn", seeds),
    agents && parts.notice("warn", agents),
  ];
}

/** Where the runs' moves first differ. */
function moves(lookup, go) {
  if (lookup.problem) return parts.failed(lookup);
  if (!lookup.value) return null;
  const { shared, turn } = lookup.value;
  if (!shared) return parts.notice("plain", "They have played no turn in common.");
  if (turn !== null) {
    const show = parts.linkButton("Show that turn", () => go(turn));
    return parts.notice("plain", `Their moves first differ in turn ${format.number(turn)}. `, show);
  }
  const [first, last] = shared.map(format.number);
  const turns = first === last ? `turn ${first}` : `turns ${first} to ${last}`;
  return parts.notice("plain", `Their moves are the same in ${turns}, which both have played.`);
}

function side(viewer, n, go, marks) {
  const { run, rules, now, lookup, moment } = viewer;
  const { card } = now;
  const link = h(`a.line-${n}`, { href: runPath(run, viewer.turn) }, run);
  const title = h("h2", link, parts.status(card), parts.winBadge(card));
  const head = h("div", title, parts.facts(card, [`${rules.title} · ${card.scenario}`, parts.seed(card)]));
  const stage = h("section.panel.stage", moment && panels.screen(viewer), viewer.timeline(go, marks));
  if (!moment) return h("div.side", head, stage, lookup.problem && parts.failed(lookup));
  const rest = [panels.tiles, panels.action, panels.state, panels.memory].map((panel) => panel(viewer));
  return h("div.side", head, stage, rest, h("div", viewer.exchanges.view()));
}

export function comparePage(runs, parameters) {
  const turnOf = (name) => (/^\d+$/.test(parameters.get(name)) ? Number(parameters.get(name)) : null);
  const viewers = runs.map((run, n) => new Viewer(run, turnOf(SIDES[n])));
  const streams = viewers.map((viewer) => viewer.stream);
  const chart = new Chart();
  const divergence = new Lookup();
  const unready = () => streams.find((stream) => !stream.parts);
  const goBoth = (turn) => viewers.forEach((viewer) => viewer.go(turn));
  let together = viewers[0].turn === viewers[1].turn;

  function view() {
    if (unready()) return parts.waiting(streams.find((stream) => stream.problem) ?? unready());
    const parted = divergence.value?.turn ?? null;
    // Asked again as the runs play on, until they have parted.
    const reached = viewers.map(({ last, running }) => `${last}-${running}`).join("-");
    if (parted === null) divergence.want(`/api${runPath(runs[0])}/divergence/${runs[1]}?at=${reached}`);
    const marks = parted === null ? [] : [{ turn: parted, text: "The moves first differ.", tone: "warn" }];
    const box = h("input", { type: "checkbox", checked: together, onchange: () => (together = !together) });
    return [
      h("div.heading", h("h1", "Two runs"), h("label", box, "Move both to the same turn")),
      h("div.notices", warnings(viewers.map(({ now }) => now.card)), moves(divergence, goBoth)),
      chart.view(viewers.map((viewer) => viewer.line()), viewers.every(({ rules }) => rules.clock)),
      h("div.pair", viewers.map((viewer, n) => side(viewer, n, together ? goBoth : viewer.go, marks))),
    ];
  }

  function path() {
    if (viewers.some((viewer) => viewer.lookup.busy)) return location.pathname + location.search;
    const chosen = viewers.map(({ turn }, n) => [SIDES[n], turn]).filter(([, turn]) => turn !== null);
    return withQuery(location.pathname, chosen);
  }

  function step(by) {
    if (unready()) return;
    if (together) goBoth(Math.max(...viewers.map((viewer) => viewer.turn ?? viewer.last)) + by);
    else viewers.forEach((viewer) => viewer.step(by));
  }

  return { view, path, step, streams, title: () => runs.join(" and ") };
}
