// A viewer is one run at a chosen turn, or following its newest. A run's page has one, and a comparison two.

import { h } from "./dom.js";
import { Exchanges } from "./exchange.js";
import * as format from "./format.js";
import * as milestones from "./milestones.js";
import { Lookup, Stream, runPath } from "./server.js";

export class Viewer {
  #past;
  #stateLookup = new Lookup();
  lookup = new Lookup();
  exchanges = new Exchanges(this);
  stateOpen = false;

  /** `turn` is null to follow the newest. */
  constructor(run, turn) {
    Object.assign(this, { run, turn, stream: new Stream(`/api${runPath(run)}`) });
  }

  get now() {
    return this.stream.parts.now;
  }

  get rules() {
    return this.stream.parts.run;
  }

  /** The number of the opening turn: 0, or for a fork the turn before its first. */
  get first() {
    return (this.now.card.parent?.turn ?? 1) - 1;
  }

  get last() {
    return this.now.turn.number;
  }

  get running() {
    return this.now.card.status === "running";
  }

  /** Whether the newest turn is the one shown. */
  get current() {
    return this.turn === null || this.turn === this.last;
  }

  /** The newest sample and footage, which only a running run's newest turn has. */
  get live() {
    return (this.current && this.stream.parts.live) || {};
  }

  /** The run as it stood after the turn shown. What was shown before stays until a chosen turn has come. */
  get moment() {
    if (this.current) {
      this.#past = this.now;
      return this.now;
    }
    this.lookup.want(`/api${runPath(this.run, this.turn)}`);
    const { value, problem } = this.lookup;
    if (value && (value.turn.number === this.turn || this.#past !== this.now)) this.#past = value;
    return problem ? null : this.#past;
  }

  /** The frame of footage to show in place of an older screenshot. Undefined while it is looked up. */
  get still() {
    if (!this.current) return this.moment.still ?? null;
    if (this.running) return this.live.still;
    this.lookup.want(`/api${runPath(this.run, this.last)}?footage=${this.now.last_footage}`);
    const { value, busy } = this.lookup;
    return busy ? value?.still : (value?.still ?? null);
  }

  /** The score, the clock and the stats: from a fresh sample if there is one, else from the last result. */
  get standing() {
    const { sample } = this.live;
    const { score, game_seconds: clock, stats } = this.moment.card;
    return sample?.score != null ? sample : { score, clock, stats };
  }

  /** The game's own state, as a lookup. Ask only while it is unfolded: a past turn's is fetched. */
  get gameState() {
    if (this.current && this.running) return { value: { state: this.live.sample?.state } };
    this.#stateLookup.want(`/api${runPath(this.run, this.moment.turn.number)}/state`);
    return this.#stateLookup;
  }

  go = (turn) => {
    this.turn = turn === null ? null : Math.max(this.first, Math.min(this.last, turn));
  };

  step = (by) => {
    if (this.stream.parts) this.go(Math.min(this.turn ?? this.last, this.last) + by);
  };

  /** Its line in a chart. */
  line() {
    const points = this.stream.parts.outline.points.map(([turn, clock, score]) => ({ turn, clock, score }));
    const shown = this.moment && { ...this.standing, turn: this.moment.turn.number };
    const at = shown?.score == null ? null : shown;
    const newest = { turn: this.last, clock: this.now.card.game_seconds, score: this.now.card.score };
    const ends = [this.current ? at : newest].filter((point) => point?.score != null);
    return { points: [...points, ...ends], at, go: this.go };
  }

  /** The slider over its turns. `go` can move two runs together, and `more` are marks besides its own. */
  timeline(go = this.go, more = []) {
    const { first, last } = this;
    const turn = Math.max(first, Math.min(this.turn ?? last, last));
    const styleAt = (at) => `--at:${last > first ? Math.max(0, at - first) / (last - first) : 1}`;
    const arrow = (label, d, to) => {
      const props = { "aria-label": label, title: label, "aria-disabled": String(to < first || to > last) };
      const icon = h("svg", { viewBox: "0 0 16 16" }, h("path", { d }));
      return h("button.icon", { ...props, onclick: () => go(to) }, icon);
    };
    const mark = ({ turn, text, trouble, tone }) => {
      const props = { class: trouble ? "bad" : tone, style: styleAt(turn), title: `Turn ${turn}: ${text}` };
      return h("button.mark", { ...props, tabindex: -1, onclick: () => go(turn) });
    };
    const marks = [...this.stream.parts.outline.marks, ...milestones.marks(this.now.card), ...more];
    const range = { type: "range", "aria-label": "Turn", min: first, max: last, value: String(turn) };
    const oninput = (event) => go(event.target.valueAsNumber);
    const slider = h("input", { ...range, style: styleAt(turn), oninput });
    const follow = { "aria-pressed": String(this.turn === null), onclick: () => go(null) };
    return h(
      "div.timeline",
      arrow("Previous turn", "M10 3 5 8l5 5", turn - 1),
      arrow("Next turn", "m6 3 5 5-5 5", turn + 1),
      h("div.track", slider, marks.map(mark)),
      h("span.place", h("b", format.number(turn)), ` / ${format.number(last)}`),
      h("button.button", follow, this.running ? "Follow" : "End"),
    );
  }
}
