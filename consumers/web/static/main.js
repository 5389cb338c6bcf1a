// Picks the page that the address names, and draws it whenever its state changes.

import { guardDoubleClicks } from "./clicks.js";
import { comparePage } from "./compare.js";
import { patch } from "./dom.js";
import { queuePage } from "./queue.js";
import { runPage } from "./run.js";
import { runsPage } from "./runs.js";
import "./token.js";

const address = new URL(location); // By now without its token.

let due = false;

function changed() {
  if (due) return;
  due = true;
  queueMicrotask(() => {
    due = false;
    draw();
  });
}

function draw() {
  patch(document.querySelector("main"), [page.view()].flat(Infinity));
  document.title = `${page.title()} · Longplay`;
  const late = page.streams.find((stream) => stream.parts && (stream.dropped || stream.problem));
  document.body.classList.toggle("stale", Boolean(late));
  patch(document.querySelector("#link"), [
    late && (late.dropped ? "Connection lost. Reconnecting…" : late.problem),
  ]);
  const path = page.path();
  if (path !== location.pathname + location.search) history.replaceState(null, "", path);
}

function open([section, first, second, third]) {
  if (section === "runs") return runPage(first, third === undefined ? null : Number(third), changed);
  if (section === "compare") return comparePage([first, second], address.searchParams, changed);
  if (section === "queue") return queuePage(changed);
  return runsPage(address.searchParams, changed);
}

const page = open(address.pathname.split("/").slice(1));

addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const taken =
    event.altKey || event.ctrlKey || event.metaKey || event.target.closest("input, select, pre, dialog");
  if (step && page.step && !taken) page.step(event.shiftKey ? 10 * step : step);
});

guardDoubleClicks();
draw();
