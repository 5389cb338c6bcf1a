// One run, live or past.

import { Chart } from "./chart.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import * as panels from "./panels.js";
import { failed, notice, panel, player, resumption, seed, status, verdict, waiting } from "./parts.js";
import { post, runPath } from "./server.js";
import { Viewer } from "./viewer.js";

class StopButton {
  #asked = false;
  problem = "";

  constructor(viewer, changed) {
    Object.assign(this, { viewer, changed });
  }

  #stop = async () => {
    document.querySelector("dialog").close();
    [this.#asked, this.problem] = [true, ""];
    this.changed();
    try {
      await post(`/api${runPath(this.viewer.run)}/stop`);
    } catch (error) {
      this.problem = `The run may not have stopped. ${error.message}`;
    }
    this.#asked = false;
    this.changed();
  };

  view() {
    const { running, rules, now } = this.viewer;
    if (!running || !rules.controls) return null;
    const stopping = this.#asked || now.phase === "stopping";
    const dialog = () => document.querySelector("dialog");
    return [
      h(
        "button.button.danger",
        { disabled: stopping, onclick: () => dialog().showModal() },
        stopping ? "Stopping…" : "Stop",
      ),
      h(
        "dialog",
        { "aria-label": "Stop this run?" },
        h("h2", "Stop this run?"),
        h("p", "A stopped run does not count in reports. ", resumption(now.resumption)),
        h(
          "div.actions",
          h("button.button", { onclick: () => dialog().close() }, "Keep playing"),
          h("button.button.danger", { onclick: this.#stop }, "Stop the run"),
        ),
      ),
    ];
  }
}

const parentPath = ({ run, turn }) => runPath(run, turn);
const parentName = ({ run, turn }) => `${run}, turn ${turn}`;
const seriesPath = ({ series }) => `/report?${new URLSearchParams({ series })}`;
const milliseconds = (ms) => ms !== null && `${format.number(ms)} ms, on average`;

function heading({ run, rules, now: { card } }, stop) {
  const facts = [
    run,
    seed(card),
    format.date(card.started_at),
    card.imported && `imported from ${card.imported}`,
    card.parent && ["forked from ", h("a", { href: parentPath(card.parent) }, parentName(card.parent))],
    card.series && ["series ", h("a", { href: seriesPath(card.series) }, card.series.series)],
    card.interventions.length > 0 && format.count(card.interventions.length, "intervention"),
  ].filter(Boolean);
  const compare = `/?${new URLSearchParams({ game: card.game, pick: run })}`;
  return h(
    "div.heading",
    h(
      "div",
      h("h1", rules.title, h("span.soft", card.scenario), status(card), verdict(card)),
      h(
        "p.facts",
        h("span", player(card)),
        facts.map((fact) => h("span.soft", fact)),
      ),
    ),
    h("div.actions", h("a.button", { href: compare }, "Compare…"), stop.view()),
  );
}

function about({ rules, now: { card }, stream }, go) {
  const { series } = card;
  const facts = {
    Goal: rules.goal,
    Score: rules.score,
    Build: card.build,
    Prompt: card.prompt,
    Fingerprint: h("a", { href: `/?view=models&search=${card.fingerprint}` }, card.fingerprint),
    ...(series && {
      Series: `${series.series}: ${series.entry}, episode ${series.episode}, attempt ${series.attempt}`,
    }),
    Assists: card.assists.join("; ") || "None",
    "Assisted calls":
      Object.entries(card.assisted_calls)
        .map(([by, calls]) => `${format.number(calls)} by ${by}`)
        .join(", ") || "None",
    Interventions: card.interventions.length ? card.interventions.map((text) => h("p", text)) : "None",
    "Decided by": Object.entries(card.decisions)
      .map(([model, turns]) => `${model} (${format.count(turns, "turn")})`)
      .join(", "),
    "Real time": format.duration(card.real_seconds),
    Latency: milliseconds(card.latency_ms),
    "Observation age": milliseconds(card.observation_age_ms),
  };
  const rows = Object.entries(facts).map(([name, value]) =>
    h("div", h("dt", name), h("dd", value || format.UNKNOWN)),
  );
  const marks = stream.parts.outline.marks.map(({ turn, text }) =>
    h(
      "div",
      h("dt", h("button.link", { onclick: () => go(turn) }, `Turn ${format.number(turn)}`)),
      h("dd", text),
    ),
  );
  return h(
    "details.panel.about",
    { key: "about" },
    h("summary", h("h2", "About this run")),
    h("dl", rows, marks),
  );
}

export function runPage(run, turn, changed) {
  const viewer = new Viewer(run, turn, changed);
  const [stop, chart] = [new StopButton(viewer, changed), new Chart(changed)];
  setInterval(changed, 30_000); // For the time since a dead run's last sign of life.

  function body() {
    const { rules, lookup } = viewer;
    if (!viewer.moment)
      return [lookup.problem ? failed(lookup) : waiting(viewer.stream), h("div.panel", viewer.timeline())];
    const score = chart.view([viewer.line()], rules.clock, viewer.running ? (rules.game_seconds ?? 0) : 0);
    return [
      panels.tiles(viewer),
      h(
        "div.board",
        h("section.panel.stage", panels.screen(viewer), viewer.timeline()),
        panels.action(viewer),
        panel("score", `Score over ${rules.clock ? "game time" : "turns"}`, null, score),
        panels.state(viewer),
        panels.memory(viewer),
      ),
      panels.debriefing(viewer),
      viewer.exchanges.view(),
      about(viewer, viewer.go),
    ];
  }

  return {
    streams: [viewer.stream],
    title: () => (viewer.turn === null ? run : `${run}, turn ${viewer.turn}`),
    path: () => (viewer.lookup.busy ? location.pathname : runPath(run, viewer.turn)),
    step: (by) => viewer.stream.parts && viewer.step(by),
    view() {
      if (!viewer.stream.parts) return waiting(viewer.stream);
      return [
        heading(viewer, stop),
        h("div.notices", stop.problem && notice("bad", stop.problem), panels.notices(viewer)),
        body(),
      ];
    },
  };
}
