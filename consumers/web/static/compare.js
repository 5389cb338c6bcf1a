// Two runs side by side, under one chart.

import { Chart } from "./chart.js";
import { h } from "./dom.js";
import * as panels from "./panels.js";
import { differences, failed, notice, panel, player, status, verdict, waiting } from "./parts.js";
import { runPath } from "./server.js";
import { Viewer } from "./viewer.js";

const SIDES = ["left", "right"];

function side(viewer, n, go) {
  const { run, rules, now, lookup, moment } = viewer;
  return h(
    "div.side",
    h(
      "div",
      h("h2", h(`a.line-${n}`, { href: runPath(run, viewer.turn) }, run), status(now.card), verdict(now.card)),
      h("p.facts", h("span", player(now.card)), h("span.soft", `${rules.title} · ${now.card.scenario}`)),
    ),
    h("section.panel.stage", moment && panels.screen(viewer), viewer.timeline(go)),
    moment
      ? [
          panels.tiles(viewer),
          panels.action(viewer),
          panels.state(viewer),
          panels.memory(viewer),
          h("div", viewer.exchanges.view()),
        ]
      : lookup.problem && failed(lookup),
  );
}

export function comparePage(runs, parameters, changed) {
  const turnOf = (name) => (/^\d+$/.test(parameters.get(name)) ? Number(parameters.get(name)) : null);
  const viewers = runs.map((run, n) => new Viewer(run, turnOf(SIDES[n]), changed));
  const chart = new Chart(changed);
  const unready = () => viewers.find((viewer) => !viewer.stream.parts);
  const goBoth = (turn) => viewers.forEach((viewer) => viewer.go(turn));
  let together = viewers[0].turn === viewers[1].turn;

  function view() {
    if (unready()) return waiting((viewers.find(({ stream }) => stream.problem) ?? unready()).stream);
    const timed = viewers.every((viewer) => viewer.rules.clock);
    const differing = differences(viewers.map(({ now }) => now.card)).join(", ");
    const onchange = (event) => {
      together = event.target.checked;
      changed();
    };
    return [
      h(
        "div.heading",
        h("h1", "Two runs"),
        h(
          "label",
          h("input", { type: "checkbox", checked: together, onchange }),
          "Move both to the same turn",
        ),
      ),
      h(
        "div.notices",
        differing && notice("warn", `These runs differ in ${differing}, so their scores do not compare.`),
      ),
      panel(
        "score",
        `Score over ${timed ? "game time" : "turns"}`,
        null,
        chart.view(
          viewers.map((viewer) => viewer.line()),
          timed,
        ),
      ),
      h(
        "div.pair",
        viewers.map((viewer, n) => side(viewer, n, together ? goBoth : viewer.go)),
      ),
    ];
  }

  return {
    view,
    streams: viewers.map((viewer) => viewer.stream),
    title: () => runs.join(" and "),
    path() {
      if (viewers.some((viewer) => viewer.lookup.busy)) return location.pathname + location.search;
      const turns = new URLSearchParams(
        viewers.flatMap(({ turn }, n) => (turn === null ? [] : [[SIDES[n], turn]])),
      );
      return location.pathname + (turns.size ? `?${turns}` : "");
    },
    step(by) {
      if (unready()) return;
      if (together) goBoth(Math.max(...viewers.map((viewer) => viewer.turn ?? viewer.last)) + by);
      else viewers.forEach((viewer) => viewer.step(by));
    },
  };
}
