// Exactly what the model received and returned. The readable form is drawn from the provider's own body,
// whatever its dialect: fields that hold content are laid out, and every other field is listed beside them.

import { h } from "./dom.js";
import * as format from "./format.js";
import { choice, failed, tabs } from "./parts.js";
import { Lookup, blobPath, runPath } from "./server.js";

const CONTENT = [
  "text",
  "content",
  "output",
  "thinking",
  "reasoning",
  "summary",
  "pictures",
  "images",
  "tool_calls",
  "calls",
  "function",
  "arguments",
  "input",
];
const SECTIONS = { system: "System prompt", instructions: "System prompt", tools: "Tools" };

const isObject = (value) => value !== null && typeof value === "object";
const pretty = (value) => JSON.stringify(value, null, 2);
const folded = (title, ...body) => h("details.folded", h("summary", title), body);

function fields(entries) {
  const short = (value) =>
    (typeof value === "string" ? value : JSON.stringify(value)).replace(/^(.{160}).+/s, "$1…");
  return (
    entries.length > 0 &&
    h(
      "p.fields",
      entries.map(([name, value]) => h("span", h("i", name), ` ${short(value)}`)),
    )
  );
}

function content(value, pictureOf) {
  if (Array.isArray(value)) return value.map((item) => content(item, pictureOf));
  if (!isObject(value)) return value != null && value !== "" && h("pre", String(value));
  const picture = pictureOf(value);
  if (picture) return picture;
  const { role, type, name, ...rest } = value;
  const entries = Object.entries(rest);
  const inner = entries.filter(([key]) => CONTENT.includes(key));
  const title = [role ?? (!/text$/.test(type) && type), name].filter(Boolean).join(" ");
  return h(
    "div.part",
    title && h("h4", title),
    inner.map(([key, item]) =>
      content(
        ["input", "arguments"].includes(key) && isObject(item) ? JSON.stringify(item) : item,
        pictureOf,
      ),
    ),
    fields(entries.filter((entry) => !inner.includes(entry))),
  );
}

function received(run, { body, pictures }) {
  const pictureOf = (part) => {
    const named = /image/.test(part.type) && JSON.stringify(part).match(/\[image (\w+)\]/)?.[1];
    const picture = pictures[named || part.blob?.sha256];
    if (!picture) return null;
    const { width, height, blob } = picture;
    const src = blobPath(run, "pictures", blob);
    return h(
      "a",
      { href: src },
      h("img", { src, width, height, loading: "lazy", alt: "A picture sent to the model" }),
    );
  };
  const { images: files = {}, ...outer } = body; // A command's pictures are files beside its input.
  const entries = Object.entries(Array.isArray(outer.input?.messages) ? outer.input : outer);
  const [listName, messages] = entries.find(
    ([name, value]) => ["messages", "input"].includes(name) && Array.isArray(value),
  ) ?? [null, []];
  const items = messages.map((message) => h("div.message", content(message, pictureOf)));
  const isReply = ({ role, type }) => role === "assistant" || type === "function_call";
  const old = messages.findLastIndex(isReply) + 1;
  const tool = (spec) => folded((spec.function ?? spec).name, h("pre", pretty(spec)));
  const section = ([name, value]) =>
    name === "tools" && Array.isArray(value)
      ? folded(`Tools (${value.length})`, value.map(tool))
      : folded(SECTIONS[name], content(value, pictureOf));
  return [
    fields(entries.filter(([name]) => name !== listName && !Object.hasOwn(SECTIONS, name))),
    entries.filter(([name]) => Object.hasOwn(SECTIONS, name)).map(section),
    old > 0 && folded(format.count(old, "earlier message"), items.slice(0, old)),
    items.slice(old),
    Object.entries(files).map(([name, data]) =>
      h("div.message", h("h4", name), pictureOf({ type: "image", data })),
    ),
  ];
}

function returned(answer) {
  if (!answer) return h("p.blank", "No answer is in the log.");
  if (!answer.reply) return h("div.message", h("h4", `failed: ${answer.error}`), h("pre", answer.message));
  const { status, detail, reasoning, text, calls, usage } = answer.reply;
  const block = (title, body) => Boolean(body) && h("div.message", h("h4", title), h("pre", body));
  const facts = {
    status,
    kept: answer.kept,
    latency: `${format.number(answer.latency_ms)} ms`,
    cost: format.money(answer.cost_usd),
    ...usage,
  };
  return [
    fields(Object.entries(facts)),
    block("why it was not used", detail),
    block("reasoning", reasoning),
    block("as written, before its calls were recovered", answer.recovered_from),
    block("text", text),
    calls.map((call) =>
      h("div.message", h("h4", `call ${call.name}`), h("pre", call.arguments), fields([["id", call.id]])),
    ),
  ];
}

function onlyReturned(origin, exchanges) {
  const why = `${origin} does not log its requests as they were sent.`;
  const answer = ({ asked, replied, failed }, at) => [
    h("h3", `Returned to request ${at + 1}: ${asked.purpose}`),
    returned(replied ?? failed),
  ];
  return h(
    "div.sides",
    h("div.received", h("h3", "Received"), h("p.blank", why)),
    h("div.returned", exchanges.map(answer)),
  );
}

export class Exchanges {
  #open = false;
  #form = "readable";
  #chosen = {};
  #drawn = {};

  constructor(viewer, changed) {
    Object.assign(this, { viewer, changed, lookup: new Lookup(changed) });
  }

  #toggle = (event) => {
    this.#open = event.target.open;
    // A running run would take the turn away while it is read.
    if (this.#open && this.viewer.running && this.viewer.turn === null)
      this.viewer.go((this.viewer.now.last_decided ?? this.viewer.now.turn).number);
    this.changed();
  };

  view() {
    const summary = h("summary", h("h2", "What the model received and returned"));
    return h(
      "details.panel.exchange",
      { key: "exchange", open: this.#open, ontoggle: this.#toggle },
      summary,
      this.#open && this.#body(),
    );
  }

  #body() {
    const { number: turn, exchanges } = this.viewer.moment.turn;
    if (!exchanges.length) return h("p.blank", `No request was made in turn ${turn}.`);
    const { imported } = this.viewer.now.card;
    if (imported) return onlyReturned(imported, exchanges);
    const played = exchanges.findLastIndex(({ asked }) => asked.purpose === "play") + 1;
    const number = this.#chosen.turn === turn ? this.#chosen.number : played || exchanges.length;
    const path = `/api${runPath(this.viewer.run, turn)}/requests/${number}`;
    const { replied, failed: failure } = exchanges[number - 1];
    this.lookup.want(replied || failure ? path : `${path}?open`); // Asked again once it has its answer.
    const label = ({ asked, replied, failed }, at) => [
      `${at + 1}`,
      `Request ${at + 1}: ${asked.purpose}, ${failed?.error ?? replied?.reply.status ?? "open"}`,
    ];
    const redraw = (set) => (value) => {
      set(value);
      this.changed();
    };
    return [
      h(
        "div.filters",
        tabs(
          "Form",
          [
            ["readable", "Readable"],
            ["json", "JSON"],
          ],
          this.#form,
          redraw((form) => (this.#form = form)),
        ),
        exchanges.length > 1 &&
          choice(
            "Request",
            exchanges.map(label),
            `${number}`,
            redraw((n) => (this.#chosen = { turn, number: Number(n) })),
          ),
        h(
          "a",
          { href: `${path}/body`, download: `${this.viewer.run}-turn-${turn}.json` },
          "Download the body as sent",
        ),
      ),
      this.lookup.problem
        ? failed(this.lookup)
        : h("div", { "aria-busy": String(this.lookup.busy) }, this.#sides()),
    ];
  }

  /** A context is large, and the page is drawn several times a second during play. */
  #sides() {
    const [{ value }, form] = [this.lookup, this.#form];
    if (!value) return h("p.blank", "Rebuilding the request…");
    if (this.#drawn.value !== value || this.#drawn.form !== form) {
      const side = (name, title, json, readable) =>
        h(
          `div.${name}`,
          h("h3", title),
          form === "json" ? h("pre.json", { tabindex: 0 }, pretty(json)) : readable(),
        );
      const node = h(
        "div.sides",
        side("received", "Received", value.body, () => received(this.viewer.run, value)),
        side("returned", "Returned", value.answer, () => returned(value.answer)),
      );
      this.#drawn = { value, form, node };
    }
    return this.#drawn.node;
  }
}
