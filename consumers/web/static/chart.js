// Score lines. Positions are percentages, so the chart fits any width without being measured.

import { h } from "./dom.js";
import * as format from "./format.js";

const TIME_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];

function roundStep(least) {
  const unit = 10 ** Math.floor(Math.log10(least));
  return unit * [1, 2, 5, 10].find((times) => unit * times >= least);
}

function multiples(step, low, high) {
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, n) => (first + n) * step + 0);
}

function axes(points, along, timed, reach) {
  const scores = points.map((point) => point.score);
  const [least, most] = [Math.min(...scores), Math.max(...scores)];
  const step = roundStep((most - least || Math.abs(most) || 4) / 5);
  const margin = most > least ? (most - least) / 16 : step;
  const [low, high] = [least - margin, most + margin];
  const end = Math.max(reach, ...points.map(along), 1);
  const stride = timed
    ? (TIME_STEPS.find((s) => s >= end / 6) ?? 3600 * roundStep(end / 21600))
    : roundStep(Math.max(1, end / 6));
  return {
    x: (value) => (100 * value) / end,
    y: (score) => (100 * (high - score)) / (high - low),
    xTicks: multiples(stride, 0, end),
    yTicks: multiples(step, low, high),
  };
}

export class Chart {
  #hover = null;

  constructor(changed) {
    this.changed = changed;
  }

  /** Each line has `points`, the point that it stands `at`, and `go(turn)`. The axis runs at least to `reach`. */
  view(lines, timed, reach = 0) {
    const all = lines.flatMap((line) => line.points);
    if (!all.length) return h("p.blank", "No score yet.");
    const along = (point) => (timed ? point.clock : point.turn);
    const { x, y, xTicks, yTicks } = axes(all, along, timed, reach);
    const nearest = (line, at) =>
      line.points.reduce((best, point) =>
        Math.abs(x(along(point)) - at) <= Math.abs(x(along(best)) - at) ? point : best,
      );
    const filled = lines.filter((line) => line.points.length);
    const marked = lines.map((line) =>
      this.#hover !== null && line.points.length ? nearest(line, this.#hover) : line.at,
    );
    const place = (event) => {
      const box = event.currentTarget.getBoundingClientRect();
      return (100 * (event.clientX - box.left)) / box.width;
    };
    const pointer = {
      onpointermove: (event) => this.#point(place(event)),
      onpointerleave: () => this.#point(null),
      onclick: (event) => filled.forEach((line) => line.go(nearest(line, place(event)).turn)),
    };
    const path = (line) =>
      line.points.map((point) => `${x(along(point)).toFixed(2)},${y(point.score).toFixed(2)}`).join(" ");
    const area = (line) =>
      `${x(along(line.points[0]))},100 ${path(line)} ${x(along(line.points.at(-1)))},100`;
    return h(
      "div.chart",
      h(
        "p.readout",
        marked.map(
          (point, n) =>
            point &&
            h(`span.line-${n}`, h("b", format.number(point.score)), ` at turn ${format.number(point.turn)}`),
        ),
      ),
      h(
        "svg",
        { role: "img", "aria-label": `Score over ${timed ? "game time" : "turns"}`, ...pointer },
        h(
          "g.ticks",
          yTicks.map((tick) => [
            h("line", { x2: "100%", y1: `${y(tick)}%`, y2: `${y(tick)}%` }),
            h("text", { y: `${y(tick)}%`, dx: -8, dy: 4, "text-anchor": "end" }, format.tick(tick)),
          ]),
        ),
        h(
          "g.ticks",
          xTicks.map((tick) =>
            h(
              "text",
              { x: `${x(tick)}%`, y: "100%", dy: 18, "text-anchor": "middle" },
              (timed ? format.duration : format.number)(tick),
            ),
          ),
        ),
        h(
          "svg",
          { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
          lines.length === 1 && h("polygon.line-0", { points: area(lines[0]) }),
          lines.map((line, n) => h(`polyline.line-${n}`, { points: path(line) })),
        ),
        marked.map(
          (point, n) =>
            point && h(`circle.line-${n}`, { cx: `${x(along(point))}%`, cy: `${y(point.score)}%`, r: 4.5 }),
        ),
      ),
    );
  }

  #point(at) {
    this.#hover = at;
    this.changed();
  }
}
