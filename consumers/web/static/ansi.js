// A terminal's text in colour. Only colour and weight sequences mean anything; all others are dropped.

import { h } from "./dom.js";

const SEQUENCE =
  /\x1b\[([0-9;]*)m|\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)?|[\0-\x08\x0b-\x1f\x7f]/g;
const NAMED = [
  ...["#1b1f24", "#f47067", "#57c773", "#e3b341", "#539bf5", "#c58af9", "#39c5cf", "#c9d1d9"],
  ...["#768390", "#ff938a", "#7ee787", "#f8e3a1", "#79c0ff", "#e2c5ff", "#76e3ea", "#ffffff"],
];
const FLAGS = {
  1: "font-weight:700",
  2: "opacity:.7",
  3: "font-style:italic",
  4: "text-decoration:underline",
  9: "text-decoration:line-through",
};
const RESETS = { 22: [1, 2], 23: [3], 24: [4], 27: [7], 29: [9], 39: ["ink"], 49: ["paper"] };

const rgb = (...channels) => `rgb(${channels.join(" ")})`;

function indexed(n) {
  if (n < 16) return NAMED[n];
  if (n >= 232) return rgb(...Array(3).fill(8 + 10 * (n - 232)));
  return rgb(
    ...[36, 6, 1].map((place) => Math.floor((n - 16) / place) % 6).map((level) => level && 55 + 40 * level),
  );
}

function restyled(before, codes) {
  let style = { ...before };
  while (codes.length) {
    const code = codes.shift();
    const [tens, ones] = [Math.floor(code / 10), code % 10];
    const layer = { 3: "ink", 4: "paper", 9: "ink", 10: "paper" }[tens];
    if (code === 0) style = {};
    else if (code in RESETS) RESETS[code].forEach((name) => delete style[name]);
    else if (code === 38 || code === 48)
      style[layer] = codes.shift() === 5 ? indexed(codes.shift()) : rgb(...codes.splice(0, 3));
    else if (layer && ones < 8) style[layer] = NAMED[ones + (tens >= 9 ? 8 : 0)];
    else style[code] = true;
  }
  return style;
}

function css(style) {
  const [ink, paper] = style[7]
    ? [style.paper ?? "var(--screen)", style.ink ?? NAMED[7]]
    : [style.ink, style.paper];
  const flags = Object.keys(FLAGS).map((code) => style[code] && FLAGS[code]);
  return [ink && `color:${ink}`, paper && `background-color:${paper}`, ...flags].filter(Boolean).join(";");
}

export function coloured(text) {
  const spans = [];
  let [style, from] = [{}, 0];
  const add = (to) => to > from && spans.push(h("span", { style: css(style) }, text.slice(from, to)));
  for (const found of text.matchAll(SEQUENCE)) {
    add(found.index);
    from = found.index + found[0].length;
    if (found[1] !== undefined) style = restyled(style, found[1].split(";").map(Number));
  }
  add(text.length);
  return spans;
}
