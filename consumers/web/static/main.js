// The dashboard's entry: it picks the page that the address names, and draws it.
// A page has `view()`, `title()`, `path()` for its address, its `streams`, and may have `step(turns)`.

import { comparePage } from "./compare.js";
import { drawWith, patch, redraw } from "./dom.js";
import { QueuePage } from "./queue.js";
import { runPage } from "./run.js";
import { RunsPage } from "./runs.js";
import "./token.js";

const DOUBLE_MS = 500;
const DOUBLE_PIXELS = 5;

function pageAt({ pathname, searchParams }) {
  const [, section, first, second, turn] = pathname.split("/");
  if (section === "runs") return runPage(first, turn === undefined ? null : Number(turn));
  if (section === "compare") return comparePage([first, second], searchParams);
  if (section === "queue") return new QueuePage();
  return new RunsPage(searchParams);
}

const page = pageAt(new URL(location)); // By now without its token.

addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const modified = event.altKey || event.ctrlKey || event.metaKey;
  if (!step || modified || event.target.closest("input, select, pre, dialog")) return;
  page.step?.(event.shiftKey ? 10 * step : step);
  redraw();
});

// A double click's first half can put another control in its place. The second half must not reach that.
let firstClick = null;
function guardDoubleClick(event) {
  if (!event.detail) return; // From the keyboard.
  const { target, x, y, timeStamp: at } = event;
  const control = target.closest("a, button, summary, label") ?? target;
  const near = firstClick && Math.hypot(x - firstClick.x, y - firstClick.y) < DOUBLE_PIXELS;
  const repeated = near && (event.detail > 1 || at - firstClick.at < DOUBLE_MS);
  if (repeated && control !== firstClick.control) {
    event.preventDefault();
    event.stopPropagation();
  } else firstClick = { control, x, y, at };
}
addEventListener("click", guardDoubleClick, { capture: true });

drawWith(() => {
  patch(document.querySelector("main"), [page.view()].flat(Infinity));
  document.title = `${page.title()} · Longplay`;
  const late = page.streams.find((stream) => stream.parts && (stream.dropped || stream.problem));
  document.body.classList.toggle("stale", Boolean(late));
  patch(document.querySelector("#link"), [late?.dropped ? "Connection lost. Reconnecting…" : late?.problem]);
  const path = page.path();
  if (path !== location.pathname + location.search) history.replaceState(null, "", path);
});
