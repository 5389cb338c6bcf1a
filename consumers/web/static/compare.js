// Two runs side by side, under one chart.

import { Chart } from "./chart.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import * as panels from "./panels.js";
import { differences, failed, notice, panel, player, seed, seedOf, status, verdict, waiting } from "./parts.js";
import { Lookup, runPath } from "./server.js";
import { Viewer } from "./viewer.js";

const SIDES = ["left", "right"];

function seedWarning(cards) {
  const [one, other] = cards.map(seedOf);
  const text = `These runs have different seeds, ${one} and ${other}, so they did not play the same game.`;
  return one !== null && other !== null && one !== other && notice("warn", text);
}

function moves({ shared, turn }, go) {
  if (!shared) return notice("plain", "They have played no turn in common.");
  if (turn !== null) {
    const show = h("button.link", { onclick: () => go(turn) }, "Show that turn");
    return notice("plain", `Their moves first differ in turn ${format.number(turn)}. `, show);
  }
  const [first, last] = shared.map(format.number);
  const turns = first === last ? `turn ${first}` : `turns ${first} to ${last}`;
  return notice("plain", `Their moves are the same in ${turns}, which both have played.`);
}

function side(viewer, n, go, marks) {
  const { run, rules, now, lookup, moment } = viewer;
  return h(
    "div.side",
    h(
      "div",
      h("h2", h(`a.line-${n}`, { href: runPath(run, viewer.turn) }, run), status(now.card), verdict(now.card)),
      h(
        "p.facts",
        h("span", player(now.card)),
        h("span.soft", `${rules.title} · ${now.card.scenario}`),
        seed(now.card) && h("span.soft", seed(now.card)),
      ),
    ),
    h("section.panel.stage", moment && panels.screen(viewer), viewer.timeline(go, marks)),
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
  const [chart, divergence] = [new Chart(changed), new Lookup(changed)];
  const unready = () => viewers.find((viewer) => !viewer.stream.parts);
  const goBoth = (turn) => viewers.forEach((viewer) => viewer.go(turn));
  let together = viewers[0].turn === viewers[1].turn;

  function view() {
    if (unready()) return waiting((viewers.find(({ stream }) => stream.problem) ?? unready()).stream);
    const timed = viewers.every((viewer) => viewer.rules.clock);
    const cards = viewers.map(({ now }) => now.card);
    const differing = differences(cards).join(", ");
    const parted = divergence.value?.turn ?? null;
    // Asked again as the runs play on, until they have parted.
    const reached = viewers.map(({ last, running }) => `${last}-${running}`).join("-");
    if (parted === null) divergence.want(`/api${runPath(runs[0])}/divergence/${runs[1]}?at=${reached}`);
    const marks = parted === null ? [] : [{ turn: parted, text: "The moves first differ.", tone: "warn" }];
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
        seedWarning(cards),
        divergence.problem ? failed(divergence) : divergence.value && moves(divergence.value, goBoth),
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
        viewers.map((viewer, n) => side(viewer, n, together ? goBoth : viewer.go, marks)),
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
