// The page of one run, live or past.

import { Chart } from "./chart.js";
import { h, redraw } from "./dom.js";
import * as format from "./format.js";
import * as milestones from "./milestones.js";
import * as panels from "./panels.js";
import * as parts from "./parts.js";
import { post, runPath, withQuery } from "./server.js";
import { Viewer } from "./viewer.js";

const dialog = () => document.querySelector("dialog");

/** The Stop button, and the dialog that confirms it. */
class StopButton {
  #asked = false;
  problem = "";

  async #stop(run) {
    dialog().close();
    this.#asked = true;
    this.problem = "";
    try {
      await post(`/api${runPath(run)}/stop`);
    } catch (error) {
      this.problem = `The run may not have stopped. ${error.message}`;
    }
    this.#asked = false;
    redraw();
  }

  view({ run, running, rules, now }) {
    if (!running || !rules.controls) return null;
    const stopping = this.#asked || now.phase === "stopping";
    const props = { disabled: stopping, onclick: () => dialog().showModal() };
    const warning = h("p", "A stopped run does not count in reports. ", parts.resumption(now.resumption));
    const keep = h("button.button", { onclick: () => dialog().close() }, "Keep playing");
    const stop = h("button.button.danger", { onclick: () => this.#stop(run) }, "Stop the run");
    const question = "Stop this run?";
    return [
      h("button.button.danger", props, stopping ? "Stopping…" : "Stop"),
      h("dialog", { "aria-label": question }, h("h2", question), warning, h("div.actions", keep, stop)),
    ];
  }
}

const parentLink = ({ run, turn, mid_turn }) =>
  h("a", { href: runPath(run, turn) }, `${run}, ${mid_turn ? "the middle of " : ""}turn ${turn}`);
const seriesLink = ({ series }) => h("a", { href: withQuery("/report", { series }) }, series);
const anchor = ({ value, source }) => `${format.number(value)} (${source})`;

const placeIn = ({ series, entry, episode, attempt }) =>
  `${series}: ${entry}, episode ${episode}, attempt ${attempt}`;
const milliseconds = (ms) => ms !== null && `${format.number(ms)} ms, on average`;
const listed = (counts, describe) => Object.entries(counts).map(describe).join(", ");

function heading({ run, rules, now: { card } }, stopButton) {
  const title = [rules.title, h("span.soft", card.scenario), parts.status(card), parts.winBadge(card)];
  const facts = parts.facts(card, [
    run,
    parts.seed(card),
    format.date(card.started_at),
    card.imported && `imported from ${card.imported}`,
    card.parent && ["forked from ", parentLink(card.parent)],
    card.series && ["series ", seriesLink(card.series)],
    card.interventions.length > 0 && format.count(card.interventions.length, "intervention"),
  ]);
  const compare = h("a.button", { href: withQuery("/", { game: card.game, pick: run }) }, "Compare…");
  return parts.heading(title, facts, [compare, stopButton]);
}

/** The run's definition and totals, and all that happened besides play. */
function about({ rules, now: { card, agent }, stream, go }) {
  const { series, fingerprint, interventions } = card;
  const row = (name, value) => parts.term(name, value || format.UNKNOWN);
  const turnLink = (turn) => parts.linkButton(`Turn ${format.number(turn)}`, () => go(turn));
  const list = h(
    "dl",
    row("Goal", rules.goal),
    row("Score", rules.score),
    card.floor && row("Floor", anchor(card.floor)),
    card.reference && row("Reference", anchor(card.reference)),
    card.normalised_score !== null && row("Normalised", `${card.normalised_score.toFixed(2)} (floor 0, reference 1)`),
    Object.entries(agent ?? {}).map(([name, text]) => row(name, text)),
    agent && card.debrief_cost_usd !== 0 && row("After the end", format.money(card.debrief_cost_usd)),
    row("Build", card.build),
    row("Prompt", card.prompt),
    row("Fingerprint", h("a", { href: `/?view=models&search=${fingerprint}` }, fingerprint)),
    series && row("Series", placeIn(series)),
    card.view !== "full" && row("View", card.view),
    row("Assists", card.assists.join("; ") || "None"),
    row("Assisted calls", listed(card.assisted_calls, ([by, n]) => `${format.number(n)} by ${by}`) || "None"),
    row("Interventions", interventions.length ? interventions.map((text) => h("p", text)) : "None"),
    row("Decided by", listed(card.decisions, ([model, n]) => `${model} (${format.count(n, "turn")})`)),
    row("Real time", format.duration(card.real_seconds)),
    row("Latency", milliseconds(card.latency_ms)),
    row("Observation age", milliseconds(card.observation_age_ms)),
    stream.parts.outline.marks.map(({ turn, text }) => parts.term(turnLink(turn), text)),
  );
  return h("details.panel.about", { key: "about" }, h("summary", h("h2", "About this run")), list);
}

function body(viewer, chart) {
  const { rules, lookup, stream } = viewer;
  if (!viewer.moment)
    return [lookup.problem ? parts.failed(lookup) : parts.waiting(stream), h("div.panel", viewer.timeline())];
  const stage = h("section.panel.stage", panels.screen(viewer), viewer.timeline());
  const reach = viewer.running ? rules.game_seconds : 0;
  const score = chart.view([viewer.line()], rules.clock, reach ?? 0);
  return [
    panels.tiles(viewer),
    h("div.panels", stage, panels.action(viewer), score, panels.state(viewer), panels.memory(viewer)),
    milestones.list(viewer),
    panels.debriefing(viewer),
    viewer.exchanges.view(),
    about(viewer),
  ];
}

export function runPage(run, turn) {
  const viewer = new Viewer(run, turn);
  const stop = new StopButton();
  const chart = new Chart();
  setInterval(redraw, 30_000); // For the time since a dead run's last sign of life.
  return {
    streams: [viewer.stream],
    title: () => (viewer.turn === null ? run : `${run}, turn ${viewer.turn}`),
    path: () => (viewer.lookup.busy ? location.pathname : runPath(run, viewer.turn)),
    step: viewer.step,
    view() {
      if (!viewer.stream.parts) return parts.waiting(viewer.stream);
      const problem = stop.problem && parts.notice("bad", stop.problem);
      const notices = h("div.notices", problem, panels.notices(viewer));
      return [heading(viewer, stop.view(viewer)), notices, body(viewer, chart)];
    },
  };
}
