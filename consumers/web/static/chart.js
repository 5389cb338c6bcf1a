// The chart of scores. Positions are percentages, so it fits any width without being measured.

import { h } from "./dom.js";
import * as format from "./format.js";
import { panel } from "./parts.js";

const TIME_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];

/** The first of 1, 2, 5, 10, 20... that is at least `least`. */
function roundStep(least) {
  const unit = 10 ** Math.floor(Math.log10(least));
  return unit * [1, 2, 5, 10].find((times) => unit * times >= least);
}

const timeStep = (least) => TIME_STEPS.find((step) => step >= least) ?? 3600 * roundStep(least / 3600);

function multiples(step, low, high) {
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, n) => (first + n) * step);
}

/** The grid for these points, and `place`, which adds a point's `x` and `y` to it. */
function axes(points, timed, reach) {
  const along = (point) => (timed ? point.clock : point.turn);
  const scores = points.map((point) => point.score);
  const [least, most] = [Math.min(...scores), Math.max(...scores)];
  const span = most - least || Math.abs(most) || 4; // Equal scores need a scale too.
  const step = roundStep(span / 5);
  const margin = most > least ? span / 16 : step;
  const [low, high] = [least - margin, most + margin];
  const end = Math.max(reach, ...points.map(along), 1);
  const stride = timed ? timeStep(end / 6) : roundStep(Math.max(1, end / 6));
  const x = (value) => (100 * value) / end;
  const y = (score) => (100 * (high - score)) / (high - low);
  const label = timed ? format.duration : format.number;
  const yTick = (tick) => [
    h("line", { x2: "100%", y1: `${y(tick)}%`, y2: `${y(tick)}%` }),
    h("text", { y: `${y(tick)}%`, dx: -8, dy: 4, "text-anchor": "end" }, format.tick(tick)),
  ];
  const xTick = (tick) =>
    h("text", { x: `${x(tick)}%`, y: "100%", dy: 18, "text-anchor": "middle" }, label(tick));
  return {
    grid: h("g.ticks", multiples(step, low, high).map(yTick), multiples(stride, 0, end).map(xTick)),
    place: (point) => point && { ...point, x: x(along(point)), y: y(point.score) },
  };
}

const nearest = (points, x) =>
  points.reduce((best, point) => (Math.abs(point.x - x) <= Math.abs(best.x - x) ? point : best));
const path = (points) => points.map(({ x, y }) => `${x.toFixed(2)},${y.toFixed(2)}`).join(" ");
const area = (points) => `${points[0].x},100 ${path(points)} ${points.at(-1).x},100`;
const dot = (point, n) => point && h(`circle.line-${n}`, { cx: `${point.x}%`, cy: `${point.y}%`, r: 4.5 });
const readout = (point, n) =>
  point && h(`span.line-${n}`, h("b", format.number(point.score)), ` at turn ${format.number(point.turn)}`);

function pointerX(event) {
  const box = event.currentTarget.getBoundingClientRect();
  return (100 * (event.clientX - box.left)) / box.width;
}

export class Chart {
  #hover = null;

  /** A line has `points`, the point that it is `at`, and `go(turn)`. The axis runs at least to `reach`. */
  view(lines, timed, reach = 0) {
    const title = `Score over ${timed ? "game time" : "turns"}`;
    const all = lines.flatMap((line) => line.points);
    if (!all.length) return panel("score", title, null, h("p.blank", "No score yet."));
    return panel("score", title, null, this.#plot(title, lines, axes(all, timed, reach)));
  }

  #plot(title, given, { grid, place }) {
    const lines = given.map(({ points, at, go }) => ({ points: points.map(place), at: place(at), go }));
    const hovering = this.#hover !== null;
    const markOf = ({ points, at }) => (hovering && points.length ? nearest(points, this.#hover) : at);
    const marked = lines.map(markOf);
    const props = {
      role: "img",
      "aria-label": title,
      onpointermove: (event) => (this.#hover = pointerX(event)),
      onpointerleave: () => (this.#hover = null),
      onclick(event) {
        for (const { points, go } of lines) if (points.length) go(nearest(points, pointerX(event)).turn);
      },
    };
    const fill = lines.length === 1 && h("polygon.line-0", { points: area(lines[0].points) });
    const strokes = lines.map(({ points }, n) => h(`polyline.line-${n}`, { points: path(points) }));
    const stretched = h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, fill, strokes);
    const picture = h("svg", props, grid, stretched, marked.map(dot));
    return h("div.chart", h("p.readout", marked.map(readout)), picture);
  }
}
