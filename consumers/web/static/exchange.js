// The panel that shows exactly what the model received and returned. Its readable form is drawn from the
// provider's own body, in any dialect: fields that hold content are laid out, and all others are listed.

import { h } from "./dom.js";
import * as format from "./format.js";
import { choice, failed, folded, linkButton, tabs } from "./parts.js";
import { Lookup, blobPath, runPath } from "./server.js";

const TEXTS = ["text", "content", "output", "thinking", "reasoning", "summary"];
const ARGUMENTS = ["arguments", "input"];
const CONTENT = [...TEXTS, ...ARGUMENTS, "pictures", "images", "tool_calls", "calls", "function"];
const SECTIONS = { system: "System prompt", instructions: "System prompt", tools: "Tools" };

const isObject = (value) => value !== null && typeof value === "object";
const message = (title, ...body) => h("div.message", h("h4", title), body);

/** Names and values on one line. Long values are cut. */
function fields(entries) {
  const field = ([name, value]) => {
    const text = typeof value === "string" ? value : JSON.stringify(value);
    return h("span", h("i", name), ` ${text.replace(/^(.{160}).+/s, "$1…")}`);
  };
  return entries.length > 0 && h("p.fields", entries.map(field));
}

/** A message, or any part of one. `pictureOf` gives the picture that a part stands for, or null. */
function content(value, pictureOf) {
  if (Array.isArray(value)) return value.map((item) => content(item, pictureOf));
  if (!isObject(value)) return value != null && value !== "" && h("pre", String(value));
  const picture = pictureOf(value);
  if (picture) return picture;
  const { role, type, name, ...rest } = value;
  const { inner = [], other = [] } = Object.groupBy(Object.entries(rest), ([key]) =>
    CONTENT.includes(key) ? "inner" : "other",
  );
  const kind = /text$/.test(type) ? null : type; // Plain text needs no title.
  const title = [role ?? kind, name].filter(Boolean).join(" ");
  const part = ([key, item]) =>
    content(ARGUMENTS.includes(key) && isObject(item) ? JSON.stringify(item) : item, pictureOf);
  return h("div.part", title && h("h4", title), inner.map(part), fields(other));
}

function received(run, { body, pictures }) {
  const pictureOf = (part) => {
    const named = /image/.test(part.type) && JSON.stringify(part).match(/\[image (\w+)\]/)?.[1];
    const hash = named || part.blob?.sha256;
    if (!Object.hasOwn(pictures, hash)) return null;
    const { width, height, blob } = pictures[hash];
    const src = blobPath(run, "pictures", blob);
    const alt = "A picture sent to the model";
    return h("a", { href: src }, h("img", { src, width, height, loading: "lazy", alt }));
  };
  const { images: files, ...outer } = body; // A command's pictures are files beside its input.
  if (typeof outer.input === "string") outer.input = [{ role: "user", content: outer.input }];
  const entries = Object.entries(Array.isArray(outer.input?.messages) ? outer.input : outer);
  const isMessages = ([name, value]) => ["messages", "input"].includes(name) && Array.isArray(value);
  const [listName, messages] = entries.find(isMessages) ?? [null, []];
  const items = messages.map((one) => h("div.message", content(one, pictureOf)));
  const isReply = (one) => one?.role === "assistant" || one?.type === "function_call";
  const old = messages.findLastIndex(isReply) + 1;
  // An outside agent may send any JSON, and an object must not be taken for a node.
  const nameOf = (spec) => [spec?.function?.name, spec?.name, spec?.type].find((name) => typeof name === "string");
  const tool = (spec) => folded(nameOf(spec) ?? "A tool", h("pre", format.json(spec)));
  const section = ([name, value]) => {
    if (name === "tools" && Array.isArray(value)) return folded(`Tools (${value.length})`, value.map(tool));
    return folded(SECTIONS[name], content(value, pictureOf));
  };
  return [
    fields(entries.filter(([name]) => name !== listName && !Object.hasOwn(SECTIONS, name))),
    entries.filter(([name]) => Object.hasOwn(SECTIONS, name)).map(section),
    old > 0 && folded(format.count(old, "earlier message"), items.slice(0, old)),
    items.slice(old),
    Object.entries(files ?? {}).map(([name, data]) => message(name, pictureOf({ type: "image", data }))),
  ];
}

function returned(answer) {
  if (!answer) return h("p.blank", "No answer is in the log.");
  if (!answer.reply) return message(`failed: ${answer.error}`, h("pre", answer.message));
  const { status, detail, reasoning, text, calls, usage } = answer.reply;
  const block = (title, body) => Boolean(body) && message(title, h("pre", body));
  const latency = `${format.number(answer.latency_ms)} ms`;
  const kept = answer.purpose === "metered" ? {} : { kept: answer.kept }; // An agent decides that itself.
  const facts = { status, ...kept, latency, cost: format.money(answer.cost_usd), ...usage };
  return [
    fields(Object.entries(facts)),
    block("why it was not used", detail),
    block("reasoning", reasoning),
    block("as written, before its calls were recovered", answer.recovered_from),
    block("text", text),
    calls.map((call) => message(`call ${call.name}`, h("pre", call.arguments), fields([["id", call.id]]))),
  ];
}

const sides = (left, right) =>
  h("div.sides", h("div.received", h("h3", "Received"), left), h("div.returned", right));

/** The answers alone, for a run that was imported from `origin`. */
function onlyReturned(origin, exchanges) {
  const answer = ({ asked, replied, failed }, at) => [
    h("h3", `Returned to request ${at + 1}: ${asked.purpose}`),
    returned(replied ?? failed),
  ];
  return sides(h("p.blank", `${origin} does not log its requests as they were sent.`), exchanges.map(answer));
}

function option({ number, asked, replied, failed }) {
  const outcome = failed?.error ?? replied?.reply.status ?? "open";
  return [`${number}`, `Request ${number}: ${asked.purpose}, ${outcome}`];
}

/** Why a turn has no request to show. */
function whyNone({ agent, requests }, turn) {
  if (!agent) return `No request was made in turn ${turn}.`;
  if (requests !== null) return `No request passed the meter in turn ${turn}.`;
  return "Longplay did not see this agent's requests, so what its model received and returned is unknown.";
}

/** A turn's metered requests, each with its tokens and its cost. */
function meteredTable(exchanges, shown, choose) {
  const row = ({ number, asked, replied, failed }) => {
    const [answer, usage] = [replied ?? failed, replied?.reply.usage ?? failed?.usage];
    const tokens = ["input", "cache_read", "cache_write", "output"].map((kind) => format.number(usage?.[kind]));
    const figures = [...tokens, format.money(answer?.cost_usd)].map((text) => h("td.right", text));
    const name = number === shown ? h("b", `Request ${number}`) : linkButton(`Request ${number}`, () => choose(number));
    const outcome = failed?.error ?? replied?.reply.status ?? "open";
    return h("tr", h("td", name), h("td", asked.model), h("td", outcome), figures);
  };
  const titles = ["Input", "Cache read", "Cache write", "Output", "Cost"].map((text) => h("th.right", text));
  const head = h("tr", ["Request", "Model", "Status"].map((text) => h("th", text)), titles);
  const earlier = format.count(exchanges[0].number - 1, "earlier request");
  const rest = exchanges[0].number > 1 && h("p.soft", `The SQL table requests also has ${earlier} of this turn.`);
  return h("div.metered", h("table", h("thead", head), h("tbody", exchanges.map(row))), rest);
}

export class Exchanges {
  #open = false;
  #form = "readable";
  #chosen = {};
  #drawn = {};
  #lookup = new Lookup();

  constructor(viewer) {
    this.viewer = viewer;
  }

  #toggle = (event) => {
    this.#open = event.target.open;
    const { running, turn, now, go } = this.viewer;
    // A running run would take the turn away while it is read.
    if (this.#open && running && turn === null) go((now.last_decided ?? now.turn).number);
  };

  view() {
    const summary = h("summary", h("h2", "What the model received and returned"));
    const props = { key: "exchange", open: this.#open, ontoggle: this.#toggle };
    return h("details.panel.exchange", props, summary, this.#open && this.#body());
  }

  #body() {
    const { run, now, moment } = this.viewer;
    const { number: turn, exchanges } = moment.turn;
    if (!exchanges.length) return h("p.blank", whyNone(now.card, turn));
    if (now.card.imported) return onlyReturned(now.card.imported, exchanges);
    const chosen = this.#chosen.turn === turn && exchanges.find((one) => one.number === this.#chosen.number);
    const played = exchanges.findLast(({ asked }) => asked.purpose === "play");
    const { number, replied, failed: failure } = chosen || played || exchanges.at(-1);
    const path = `/api${runPath(run, turn)}/requests/${number}`;
    const lookup = this.#lookup;
    lookup.want(replied || failure ? path : `${path}?open`); // Asked again once it has its answer.
    const choose = (value) => (this.#chosen = { turn, number: Number(value) });
    const busy = { "aria-busy": String(lookup.busy) };
    const controls = [
      tabs("Form", { readable: "Readable", json: "JSON" }, this.#form, (form) => (this.#form = form)),
      exchanges.length > 1 && !now.card.agent && choice("Request", exchanges.map(option), `${number}`, choose),
      h("a", { href: `${path}/body`, download: `${run}-turn-${turn}.json` }, "Download the body as sent"),
    ];
    return [
      now.card.agent && meteredTable(exchanges, number, choose),
      h("div.filters", controls),
      lookup.problem ? failed(lookup) : h("div", busy, this.#sides()),
    ];
  }

  /** The request and its answer. They are kept, since a context is large and the page is drawn often. */
  #sides() {
    const [value, form] = [this.#lookup.value, this.#form];
    if (!value) return h("p.blank", "Rebuilding the request…");
    if (this.#drawn.value !== value || this.#drawn.form !== form) {
      const json = (data) => h("pre.json", { tabindex: 0 }, format.json(data));
      const request = form === "json" ? json(value.body) : received(this.viewer.run, value);
      const answer = form === "json" ? json(value.answer) : returned(value.answer);
      this.#drawn = { value, form, node: sides(request, [h("h3", "Returned"), answer]) };
    }
    return this.#drawn.node;
  }
}
