// One run, at a chosen turn or following its newest. The run's page shows one, and a comparison two.

import { h } from "./dom.js";
import { Exchanges } from "./exchange.js";
import * as format from "./format.js";
import { Lookup, Stream, runPath } from "./server.js";

export class Viewer {
  #past;
  stateOpen = false;

  /** `turn` is null to follow the newest. */
  constructor(run, turn, changed) {
    Object.assign(this, { run, turn, changed });
    this.stream = new Stream(`/api${runPath(run)}`, changed);
    this.lookup = new Lookup(changed);
    this.stateLookup = new Lookup(changed);
    this.exchanges = new Exchanges(this, changed);
  }

  get now() {
    return this.stream.parts.now;
  }

  get rules() {
    return this.stream.parts.run;
  }

  /** The opening. A fork's is the turn before its first. */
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
    if (this.current) return (this.#past = this.now);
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
    return this.lookup.busy ? this.lookup.value?.still : (this.lookup.value?.still ?? null);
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
    this.stateLookup.want(`/api${runPath(this.run, this.moment.turn.number)}/state`);
    return this.stateLookup;
  }

  go = (turn) => {
    this.turn = turn === null ? null : Math.max(this.first, Math.min(this.last, turn));
    this.changed();
  };

  step = (by) => this.go(Math.min(this.turn ?? this.last, this.last) + by);

  /** Its line in a chart. */
  line() {
    const points = this.stream.parts.outline.points.map(([turn, clock, score]) => ({ turn, clock, score }));
    const shown = this.moment && { ...this.standing, turn: this.moment.turn.number };
    const at = shown?.score == null ? null : shown;
    const newest = { turn: this.last, clock: this.now.card.game_seconds, score: this.now.card.score };
    const ends = [this.current ? at : newest].filter((point) => point?.score != null);
    return { points: [...points, ...ends], at, go: this.go };
  }

  /** `go` stands in for its own, to move two runs together. `more` are marks besides the run's own. */
  timeline(go = this.go, more = []) {
    const { first, last } = this;
    const turn = Math.max(first, Math.min(this.turn ?? last, last));
    const share = (at) => (last > first ? Math.max(0, at - first) / (last - first) : 1);
    const button = (label, path, to) =>
      h(
        "button.icon",
        {
          "aria-label": label,
          title: label,
          "aria-disabled": String(to < first || to > last),
          onclick: () => go(to),
        },
        h("svg", { viewBox: "0 0 16 16" }, h("path", { d: path })),
      );
    const mark = ({ turn, text, trouble, tone }) =>
      h("button.mark", {
        class: trouble ? "bad" : tone,
        style: `--at:${share(turn)}`,
        title: `Turn ${turn}: ${text}`,
        tabindex: -1,
        onclick: () => go(turn),
      });
    const oninput = (event) => go(event.target.valueAsNumber);
    return h(
      "div.timeline",
      button("Previous turn", "M10 3 5 8l5 5", turn - 1),
      button("Next turn", "m6 3 5 5-5 5", turn + 1),
      h(
        "div.track",
        h("input", {
          type: "range",
          "aria-label": "Turn",
          min: first,
          max: last,
          value: String(turn),
          style: `--at:${share(turn)}`,
          oninput,
        }),
        [...this.stream.parts.outline.marks, ...more].map(mark),
      ),
      h("span.place", h("b", format.number(turn)), ` / ${format.number(last)}`),
      h(
        "button.button",
        { "aria-pressed": String(this.turn === null), onclick: () => go(null) },
        this.running ? "Follow" : "End",
      ),
    );
  }
}
