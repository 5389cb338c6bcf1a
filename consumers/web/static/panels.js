// The panels that show a run at one turn. Each is a function of a `Viewer`.

import { h } from "./dom.js";
import * as format from "./format.js";
import { linkButton, notice, panel, resumption, term } from "./parts.js";
import { blobPath, runPath } from "./server.js";

const PHASES = {
  starting: "Opening the game",
  restoring: "Restoring the game",
  preparing: "Preparing",
  thinking: "Thinking",
  summarising: "Summarising",
  acting: "Acting",
  waiting: "Time passes",
  absent: "Waiting for the agent",
  held: "Held by a watchdog",
  outage: "Waiting for the provider",
  stopping: "Stopping",
  silent: "Not answering",
};

const ASSISTANTS = ["executor", "reflex"];
const DEBRIEFING = ["research", "reflection", "interview"];

/** A figure with its label. With `share`, it has a bar that is filled that far. */
function tile(label, value, detail, { share, tone } = {}) {
  const bar = share != null && h("span.bar", { style: `--at:${Math.min(1, share)}` });
  return h("div.tile", { class: tone }, h("dt", label), h("dd", h("b", value), h("span.soft", detail), bar));
}

/** The score. Its bar runs from the floor to the reference, if both are known. */
function score(value, basis, { floor, reference }) {
  const known = Object.entries({ floor, reference }).filter(([, anchor]) => anchor);
  const scale = known.map(([name, anchor]) => `${name} ${format.number(anchor.value)}`).join(", ");
  const detail = [basis, scale && `scenario's ${scale}`].filter(Boolean).join(", ");
  const span = floor && reference ? reference.value - floor.value : 0;
  const share = span > 0 && value !== null ? Math.max(0, (value - floor.value) / span) : null;
  return tile("Score", format.number(value), detail, { share });
}

function budget({ rules, first, moment: { card }, standing: { clock } }) {
  const used = first + card.turns;
  const turns = rules.max_turns ? `${format.number(used)} of ${format.count(rules.max_turns, "turn")}` : null;
  if (rules.game_seconds) {
    const detail = [`of ${format.duration(rules.game_seconds)} game time`, turns].filter(Boolean).join(", ");
    const share = clock === null ? null : clock / rules.game_seconds;
    return tile("Budget", format.duration(clock), detail, { share });
  }
  if (!turns) return tile("Budget", rules.clock ? format.duration(clock) : format.UNKNOWN, "no limit");
  return tile("Budget", format.percent(used / rules.max_turns), turns, { share: used / rules.max_turns });
}

function cost({ card, max_cost: cap }) {
  if (card.requests === null) return tile("Cost", format.UNKNOWN, "requests not seen");
  const detail = cap ? `of ${format.money(cap)}` : format.count(card.requests, "request");
  const share = cap && card.cost_usd !== null ? card.cost_usd / cap : null;
  return tile("Cost", format.cost(card.cost_usd, [card]), detail, { share });
}

/** The tokens, which leave out those of a request that was cut off before its count came. */
function tokens({ tokens: used, cost_usd: usd, unpriced_requests: unpriced }) {
  const { input, cache_read: read, cache_write: written, output } = used;
  if (input === null) return "tokens unknown";
  const bound = usd !== null && unpriced > 0 ? "≥ " : "";
  return `${bound}${format.compact(input + read + written)} in, ${format.compact(output)} out`;
}

function watchdogs({ moment: { card, trips }, live: { sample } }) {
  const rules = trips.map((trip) => trip.rule).join(", ");
  if (trips.length) return tile("Watchdogs", "Tripped", rules, { tone: "bad" });
  if (sample && sample.status !== "ok") return tile("Watchdogs", "Clear", `the reader says ${sample.status}`);
  return tile("Watchdogs", "Clear", format.count(card.watchdog_trips, "trip"));
}

export function tiles(viewer) {
  const { card, turn } = viewer.moment;
  const after = `after turn ${format.number(turn.number)}`;
  const basis = viewer.current ? card.score_basis.replaceAll("_", " ") : after;
  return h(
    "dl.panel.tiles",
    score(viewer.standing.score, basis, card),
    budget(viewer),
    tile("Turns", format.number(card.turns), format.count(card.tool_calls, "tool call")),
    cost(viewer.moment),
    tile("Cache share", format.percent(card.cache_share), tokens(card)),
    watchdogs(viewer),
  );
}

/** What is wrong with a run: its tripped watchdogs, or why it has ended early. */
export function notices({ now, running }) {
  const { card, trips, alive_at: aliveAt } = now;
  const titled = (tone, title, ...body) => notice(tone, h("b", `${title}. `), body);
  const tripped = ({ rule, action, reason }) => titled("bad", `Watchdog ${rule} (${action})`, reason);
  if (running) return trips.map(tripped);
  const what = format.words(card.status === "interrupted" ? card.status : card.ending);
  if (card.valid) return card.outcome === "model_failure" && titled("warn", what, card.detail);
  const died = card.ending === "killed" && aliveAt > 0;
  const since = died && ` Its last sign of life was on ${format.date(aliveAt)}, ${format.ago(aliveAt)}.`;
  const next = ["stopped", "infrastructure"].includes(card.outcome)
    ? [" It does not count in reports. ", resumption(now.resumption)]
    : ` ${card.invalid_reasons.join(" ")}`;
  return titled(card.outcome === "stopped" ? "plain" : "bad", what, card.detail, since, next);
}

function picture(src, turn) {
  const onload = (event) => event.target.classList.remove("missing");
  const onerror = (event) => event.target.classList.add("missing");
  const image = h("img", { src, alt: `The game at turn ${turn.number}`, onload, onerror });
  return [image, h("p.if-missing", "This picture could not be loaded.")];
}

/** A terminal's text. The server has cut it into parts, each with its style. */
const terminal = (parts) =>
  h("pre.terminal", { tabindex: 0 }, parts.map(([text, style]) => h("span", { style }, text)));

/** The game: a frame of footage, or else the last screenshot or the terminal. */
export function screen({ run, still, running, current, moment: { screen, turn } }) {
  if (still) return h("div.screen", picture(`${blobPath(run, "stills", still.blob)}/${still.ms}`, turn));
  if (still === undefined && !screen?.terminal.length) return h("div.screen", h("span.spinner"));
  if (!screen) return h("div.screen", h("p", "The log has no picture of the game up to here."));
  const older = screen.turn < turn.number && !(running && current);
  const caption = older && h("span.caption", `Last seen in turn ${format.number(screen.turn)}`);
  if (!screen.picture) return h("div.screen", terminal(screen.terminal), caption);
  return h("div.screen", picture(blobPath(run, "pictures", screen.picture.blob), turn), caption);
}

/** A call's arguments as `name value` pairs, or as written if they are not a JSON object. */
function argumentsOf(text) {
  let parsed;
  try {
    parsed = JSON.parse(text);
  } catch {
    return text;
  }
  if (parsed?.constructor !== Object) return text;
  return Object.entries(parsed).map(([name, value]) => [h("i", name), ` ${JSON.stringify(value)} `]);
}

/** A call that unfolds to its result. One with no result is running if the turn is `live`. */
function callRow({ call, result }, live) {
  const state = result?.status ?? (live ? "running" : "unfinished");
  const byHarness = call.by === "harness";
  const assisted = ASSISTANTS.includes(call.by);
  const tone = { ok: "good", running: "live", partial: "warn", refused: "warn" }[state] ?? "bad";
  const summary = h(
    "summary",
    byHarness ? h("b.soft", "observation") : h("b", call.name),
    h("span.arguments", !byHarness && argumentsOf(call.arguments)),
    assisted && h("span.tag", { title: "The host decided on this call, not the model" }, call.by),
    h(`span.pill.${tone}`, state),
    assisted && call.reason && h("span.preview.why", call.reason),
    result?.text && h("span.preview", result.text.slice(0, 200)),
  );
  const outcome = h("pre", result ? [result.text, result.remedy].filter(Boolean).join("\n") : "No result.");
  const props = { key: call.call_id, class: assisted && "assisted" };
  return h("details.call", props, summary, !byHarness && h("pre.soft", call.arguments), outcome);
}

function countOf(calls) {
  const made = (by) => calls.filter(({ call }) => call.by === by).length;
  const assisted = ASSISTANTS.filter(made).map((by) => `${format.number(made(by))} by ${by}`);
  return [format.count(made("model"), "call"), ...assisted].join(", ");
}

const foldedText = (title, text) => h("details.reasoning", h("summary", title), h("p", text));

/** What the model was asked once the run was scored. Those requests lie in the last turn. */
export function debriefing({ now: { turn, card } }) {
  const answer = (replied, failed) => {
    if (replied?.kept) return h("p", replied.reply.text);
    if (replied) return h("p.soft", `The reply was ${replied.reply.status.replace("_", " ")}.`);
    return h("p.soft", failed?.message ?? "No answer is in the log.");
  };
  const entry = ({ asked, replied, failed }) => {
    const question = asked.ask && foldedText("What it was asked", asked.ask);
    return h("div", h("h3", format.words(asked.purpose)), question, answer(replied, failed));
  };
  const entries = turn.exchanges.filter(({ asked }) => DEBRIEFING.includes(asked.purpose)).map(entry);
  const aside = `${format.money(card.debrief_cost_usd)}, apart from the run's cost`;
  return entries.length > 0 && panel("debriefing", "After the game", aside, entries);
}

/** What stands in the place of a reason, in a turn that has none. */
function whyNoReason({ first, now: { card } }, turn, reply) {
  if (reply) return "It gave no reason.";
  if (turn.number > first) return card.agent ? "No call." : "No reply.";
  if (!card.parent) return "The first look at the game.";
  return `The fork begins here, with the game, the context and the memory of ${card.parent.run}.`;
}

/** The words behind a turn's calls, if it has any. An agent that gave no reason has its model's, marked so. */
function wordsOf({ exchanges, agent_reason: given }) {
  if (given === null) {
    const isPlay = ({ asked, replied }) => replied?.kept && ["prepare", "play"].includes(asked.purpose);
    return exchanges.findLast(isPlay)?.replied.reply;
  }
  const wrote = ({ replied }) => replied?.reply.text || replied?.reply.reasoning;
  const reply = exchanges.findLast(wrote)?.replied.reply;
  if (given || !reply) return { text: given, reasoning: reply?.reasoning };
  return { ...reply, borrowed: true };
}

/** The turn's reason and calls. While a run is followed, the last decision stays until there is a new one. */
export function action(viewer) {
  const live = viewer.running && viewer.current;
  const { turn: newest, last_decided: decided, phase } = viewer.moment;
  const turn = viewer.turn === null && decided ? decided : newest;
  const reply = wordsOf(turn);
  const failure = newest.exchanges.findLast(({ asked }) => !DEBRIEFING.includes(asked.purpose))?.failed;
  const calls = turn.calls.filter(({ call, result }) => call.by !== "harness" || result?.text);
  const reason = reply?.text || reply?.reasoning;
  const link = { href: runPath(viewer.run, turn.number), title: "A link to this turn" };
  const body = h(
    "div.scroll",
    newest.marks.filter((mark) => mark.trouble).map((mark) => notice("warn", mark.text)),
    reply?.borrowed && h("p.soft", "The agent gave no reason. Its model wrote:"),
    reason ? h("p.reason", reason) : h("p.reason.soft", whyNoReason(viewer, turn, reply)),
    reply?.text && reply.reasoning && foldedText("Reasoning", reply.reasoning),
    h("div", calls.map((one) => callRow(one, live))),
    turn.nudged && notice("warn", "The model was reminded to call a tool."),
    failure && notice("bad", `The last request failed: ${failure.message}`),
    newest.marks.filter((mark) => !mark.trouble).map((mark) => notice("plain", mark.text)),
  );
  const aside = live ? h("span.phase", PHASES[phase]) : countOf(calls);
  return panel("action", h("a", link, `Turn ${format.number(turn.number)}`), aside, body);
}

/** An outside agent's newest notes, the last first. */
function notes({ moment: { notes: newest, note_count: count }, go }) {
  const note = ({ turn, text }) =>
    h("div.note", linkButton(`Turn ${format.number(turn)}`, () => go(turn)), h("p", text));
  const earlier = format.count(count - newest.length, "earlier note");
  const rest = count > newest.length && h("p.soft", `And ${earlier}, in the SQL table notes.`);
  return count > 0 && h("div.notes", h("h3", "The agent's notes"), newest.toReversed().map(note), rest);
}

export function memory(viewer) {
  const { moment, rules } = viewer;
  const { long_goal: longGoal, short_goal: shortGoal, plan, notebook, edited_turn: edited } = moment.memory;
  const entry = (label, body) => h("div", h("h3", label), body);
  const steps = plan.map((step) => h("li", { class: step.done && "done" }, step.text));
  const done = plan.filter((step) => step.done).length;
  const entries = [
    notes(viewer),
    longGoal && entry("Long-term goal", h("p", longGoal)),
    shortGoal && entry("Short-term goal", h("p", shortGoal)),
    plan.length > 0 && entry(`Plan, ${done} of ${plan.length} done`, h("ol", steps)),
    notebook && entry(`Notebook, edited in turn ${edited}`, h("pre", { tabindex: 0 }, notebook)),
  ];
  const title = moment.agent ? "Notes, goals and plan" : "Goals, plan and notebook";
  if (entries.some(Boolean)) return panel("memory", title, null, entries);
  const could = moment.agent || rules.memory_tools.length > 0;
  const why = could ? "The player has written" : "The rules of this run allow";
  return panel("memory.unused", title, null, h("p.blank", `${why} none of these.`));
}

function gameState({ value, problem, busy }) {
  if (busy) return h("p.soft", "Looking it up…");
  if (problem) return h("p.soft", problem);
  return value.state ? h("pre", format.json(value.state)) : h("p.soft", "No valid sample.");
}

/** The stats with their changes, and the game's own state, which is fetched only while it is unfolded. */
export function state(viewer) {
  const rows = Object.entries(viewer.standing.stats).map(([name, value]) => {
    const moved = format.difference(value, viewer.moment.turn.stats_before[name]);
    const change = Boolean(moved) && h("span.moved", format.change(moved));
    return term(format.words(name), change, format.stat(name)(value));
  });
  const stats = rows.length ? h("dl", rows) : h("p.blank", "No valid sample.");
  const props = { open: viewer.stateOpen, ontoggle: (event) => (viewer.stateOpen = event.target.open) };
  const unfolded = viewer.stateOpen && gameState(viewer.gameState);
  const own = h("details.folded", props, h("summary", "The game's own state"), unfolded);
  return panel("state", "State", "with this turn's change", stats, own);
}
