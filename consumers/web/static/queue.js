// The queue's page: its entries, the rotation and the workers, and a form for those who may submit runs.

import { h, redraw } from "./dom.js";
import * as format from "./format.js";
import { choice, empty, failed, heading, linkButton, notice, panel, waiting } from "./parts.js";
import { Lookup, Stream, post, runPath } from "./server.js";

const TONES = { playing: "live", waiting: "warn", finished: "good", failed: "bad" };
const NUMBERS = ["seed", "max_turns", "max_cost"];

const newNonce = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
const labelled = (label, control) => h("label", h("span", label), control);

/** A panel with a table, or with the text `none`. `columns` maps a heading to its cell. */
function listing(title, aside, rows, columns, none) {
  const cells = (row) =>
    Object.entries(columns).map(([name, cell]) => h(name === "Note" ? "td.note" : "td", cell(row)));
  const heads = Object.keys(columns).map((name) => h("th", { scope: "col" }, name));
  const lines = rows.map((row) => h("tr", { key: row.entry }, cells(row)));
  const table = h("table", { "aria-label": title }, h("thead", h("tr", heads)), h("tbody", lines));
  return panel("listing", title, aside, rows.length ? h("div.wide", table) : h("p.blank", none));
}

function rotation({ rotation, rotation_runs: runs, rotation_cost: cost, offer: { caps } }) {
  const spent = `${format.money(cost)} of ${format.money(caps.rotation_daily_cost)}`;
  const columns = {
    Model: (pair) => h("span.model", pair.model),
    Prompt: (pair) => pair.prompt,
    Game: (pair) => pair.game,
    Runs: (pair) => format.number(pair.runs),
    Note: (pair) => [pair.note, pair.rests_until && ` Until ${format.date(pair.rests_until)}.`],
  };
  const day = `In 24 hours: ${runs} of ${format.count(caps.rotation_daily_runs, "run")}, ${spent}`;
  return listing("Rotation", rotation.length > 0 && day, rotation, columns, "It has no pairs.");
}

function workers({ workers }) {
  const columns = {
    Worker: (worker) => worker.name,
    Playing: (worker) => (worker.entry === null ? h("span.soft", "idle") : `entry ${worker.entry}`),
    Games: (worker) => worker.games.join(", "),
    Models: (worker) => worker.models.join(", "),
  };
  return listing("Workers", null, workers, columns, "None is online. Runs wait until one is.");
}

export class QueuePage {
  streams = [new Stream("/api/queue")];
  #prompts = new Lookup();
  #fields = { game: "", model: "", prompt: "", seed: "", max_turns: "", max_cost: "", by: "" };
  #nonce = newNonce(); // The form as it stands makes one entry, however often it is sent.
  #submitted = null; // The last nonce that has made one.
  #busy = false;
  #answer = null;

  title = () => "Queue";
  path = () => "/queue";

  /** Posts a change. `succeeded` gets the server's answer, and returns what to tell the user. */
  async #send(path, value, succeeded) {
    this.#busy = true;
    this.#answer = null;
    try {
      this.#answer = notice("good", succeeded(await post(path, value)));
    } catch (error) {
      this.#answer = notice("bad", error.message);
    }
    this.#busy = false;
    redraw();
  }

  #set(name, value) {
    this.#fields[name] = value;
    this.#nonce = newNonce();
  }

  #submit(event, fields) {
    event.preventDefault();
    const order = { ...fields, nonce: this.#nonce };
    for (const name of NUMBERS) order[name] = fields[name] === "" ? null : Number(fields[name]);
    this.#send("/api/queue/entries", order, (row) => {
      this.#submitted = order.nonce;
      return `Submitted as entry ${row.entry}.`;
    });
  }

  #startAnother = () => {
    this.#nonce = newNonce();
    this.#answer = null;
  };

  #form({ games, models, caps }) {
    this.#prompts.want("/api/queue/prompts");
    const offered = { game: games, model: models, prompt: this.#prompts.value ?? ["default"] };
    const fields = { ...this.#fields };
    for (const [name, values] of Object.entries(offered)) fields[name] ||= values[0];
    const pick = (name) => {
      const options = offered[name].map((value) => [value, value]);
      const label = format.words(name);
      return labelled(label, choice(label, options, fields[name], (value) => this.#set(name, value)));
    };
    const input = (name, label, props) => {
      const oninput = (event) => this.#set(name, event.target.value);
      return labelled(label, h("input", { value: fields[name], oninput, ...props }));
    };
    const numeric = (name, label, min, max, placeholder, step = 1) =>
      input(name, label, { type: "number", min, max, placeholder, step });
    const turns = caps.max_turns ? `up to ${caps.max_turns}` : "the game's";
    const done = this.#submitted === this.#nonce;
    const form = h(
      "form",
      { onsubmit: (event) => this.#submit(event, fields) },
      Object.keys(offered).map(pick),
      numeric("seed", "Seed", 0, 2 ** 32 - 1, "the game's"),
      numeric("max_turns", "Turns", 1, caps.max_turns, turns),
      numeric("max_cost", "Cost cap, USD", 0, caps.max_cost, `up to ${caps.max_cost}`, "any"),
      input("by", "Your name", { type: "text", maxlength: 64, placeholder: "optional" }),
      h("button.button.primary", { type: "submit", disabled: this.#busy || done }, "Submit"),
    );
    const aside = done ? linkButton("Submit another", this.#startAnother) : "It goes ahead of the rotation";
    return panel("order", "Submit a run", aside, form);
  }

  #cancelButton = ({ entry, state }) => {
    const onclick = () => {
      if (state === "playing" && !confirm(`Stop the run of entry ${entry}?`)) return;
      this.#send(`/api/queue/entries/${entry}/cancel`, {}, () => `Entry ${entry} is cancelled.`);
    };
    const props = { onclick, disabled: this.#busy, "aria-label": `Cancel entry ${entry}` };
    return ["waiting", "playing"].includes(state) && h("button.link", props, "Cancel");
  };

  #entries({ entries }, controls) {
    const columns = {
      Entry: (row) => row.entry,
      State: (row) => h("span.pill", { class: TONES[row.state] ?? "plain" }, format.words(row.state)),
      Model: (row) => h("span.model", row.order.model),
      Prompt: (row) => row.order.prompt,
      Game: ({ order }) => [order.game, order.seed !== null && h("span.soft", ` · seed ${order.seed}`)],
      By: (row) => (row.rotation ? h("span.soft", "rotation") : row.by),
      Run: (row) => row.run && h("a", { href: runPath(row.run) }, row.run),
      Worker: (row) => row.worker,
      Note: (row) => row.note,
    };
    if (controls) columns[""] = this.#cancelButton;
    return listing("Entries", "In the order of play", entries, columns, "Nothing has been queued.");
  }

  view() {
    const [stream] = this.streams;
    if (!stream.parts) return waiting(stream);
    const { queue, controls } = stream.parts;
    if (!queue.offer) {
      const hint = h("p", "Its operator names the models, the games and the caps with:");
      return empty("The queue offers nothing yet", hint, h("code", "longplay queue offer FILE.toml"));
    }
    const count = (state) => `${queue.entries.filter((row) => row.state === state).length} ${state}`;
    const online = `${format.count(queue.workers.length, "worker")} online`;
    return [
      heading("Queue", h("p.soft", `${count("playing")}, ${count("waiting")}, ${online}`)),
      controls && this.#form(queue.offer),
      h("div.notices", this.#prompts.problem && failed(this.#prompts), this.#answer),
      this.#entries(queue, controls),
      h("div.columns", rotation(queue), workers(queue)),
    ];
  }
}
