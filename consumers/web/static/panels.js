// The panels that show a viewer's moment.

import { coloured } from "./ansi.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { notice, panel, resumption } from "./parts.js";
import { blobPath, runPath } from "./server.js";

const PHASES = {
  starting: "Opening the game",
  restoring: "Restoring the game",
  preparing: "Preparing",
  thinking: "Thinking",
  summarising: "Summarising",
  acting: "Acting",
  waiting: "Time passes",
  held: "Held by a watchdog",
  outage: "Waiting for the provider",
  stopping: "Stopping",
  silent: "Not answering",
};

const ASSISTANTS = ["executor", "reflex"];
const DEBRIEFING = ["research", "reflection", "interview"];

function tile(label, value, detail, { share, tone } = {}) {
  const bar = share != null && h("span.bar", { style: `--at:${Math.min(1, share)}` });
  return h("div.tile", { class: tone }, h("dt", label), h("dd", h("b", value), h("span.soft", detail), bar));
}

function budget({ rules, first, moment: { card }, standing: { clock } }) {
  const used = first + card.turns;
  const turns = rules.max_turns ? `${format.number(used)} of ${format.count(rules.max_turns, "turn")}` : null;
  if (rules.game_seconds) {
    const detail = [`of ${format.duration(rules.game_seconds)} game time`, turns].filter(Boolean).join(", ");
    return tile("Budget", format.duration(clock), detail, {
      share: clock === null ? null : clock / rules.game_seconds,
    });
  }
  if (!turns) return tile("Budget", rules.clock ? format.duration(clock) : format.UNKNOWN, "no limit");
  return tile("Budget", format.percent(used / rules.max_turns), turns, { share: used / rules.max_turns });
}

function watchdogs({ moment: { card, trips }, live: { sample } }) {
  const trouble = sample && sample.status !== "ok" && `the reader says ${sample.status}`;
  const detail =
    trips.map((trip) => trip.rule).join(", ") || trouble || format.count(card.watchdog_trips, "trip");
  return tile("Watchdogs", trips.length ? "Tripped" : "Clear", detail, { tone: trips.length > 0 && "bad" });
}

export function tiles(viewer) {
  const { card, max_cost: cap } = viewer.moment;
  const { input, cache_read: read, cache_write: written, output } = card.tokens;
  const basis = viewer.current
    ? card.score_basis.replaceAll("_", " ")
    : `after turn ${format.number(viewer.moment.turn.number)}`;
  const spending = cap ? `of ${format.money(cap)}` : format.count(card.requests, "request");
  const tokens =
    input === null
      ? "tokens unknown"
      : `${format.compact(input + read + written)} in, ${format.compact(output)} out`;
  return h(
    "dl.panel.tiles",
    tile("Score", format.number(viewer.standing.score), basis),
    budget(viewer),
    tile("Turns", format.number(card.turns), format.count(card.tool_calls, "tool call")),
    tile("Cost", format.cost(card.cost_usd, [card]), spending, {
      share: cap && card.cost_usd !== null ? card.cost_usd / cap : null,
    }),
    tile("Cache share", format.percent(card.cache_share), tokens),
    watchdogs(viewer),
  );
}

export function notices({ now, running }) {
  const { card, trips, alive_at: aliveAt } = now;
  if (running)
    return trips.map((trip) =>
      notice("bad", h("b", `Watchdog ${trip.rule} (${trip.action}). `), trip.reason),
    );
  if (card.valid)
    return card.outcome === "model_failure"
      ? [notice("warn", h("b", `${format.words(card.ending)}. `), card.detail)]
      : [];
  const what = format.words(card.status === "interrupted" ? card.status : card.ending);
  const resumable = ["stopped", "infrastructure"].includes(card.outcome);
  const died = card.ending === "killed" && aliveAt > 0;
  const since = died && ` Its last sign of life was on ${format.date(aliveAt)}, ${format.ago(aliveAt)}.`;
  const next = resumable
    ? [" It does not count in reports. ", resumption(now.resumption)]
    : ` ${card.invalid_reasons.join(" ")}`;
  return [notice(card.outcome === "stopped" ? "plain" : "bad", h("b", `${what}. `), card.detail, since, next)];
}

export function screen(viewer) {
  const {
    run,
    still,
    moment: { screen, turn },
  } = viewer;
  if (still === undefined && !screen?.ansi) return h("div.screen", h("span.spinner"));
  const source = still
    ? `${blobPath(run, "stills", still.blob)}/${still.ms}`
    : screen?.picture && blobPath(run, "pictures", screen.picture.blob);
  const picture = {
    src: source,
    alt: `The game at turn ${turn.number}`,
    onload: (event) => event.target.classList.remove("missing"),
    onerror: (event) => event.target.classList.add("missing"),
  };
  const older = !still && screen && screen.turn < turn.number && !(viewer.running && viewer.current);
  return h(
    "div.screen",
    source
      ? h("img", picture)
      : screen
        ? h("pre.terminal", { tabindex: 0 }, coloured(screen.ansi))
        : h("p", "The log has no picture of the game up to here."),
    source && h("p.if-missing", "This picture could not be loaded."),
    older && h("span.caption", `Last seen in turn ${format.number(screen.turn)}`),
  );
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

function deed({ call, result }, open) {
  const state = result?.status ?? (open ? "running" : "unfinished");
  const own = call.by === "harness";
  const assisted = ASSISTANTS.includes(call.by);
  const tone = { ok: "good", running: "live", partial: "warn", refused: "warn" }[state] ?? "bad";
  return h(
    "details.deed",
    { key: call.call_id, class: assisted && "assisted" },
    h(
      "summary",
      h("b", { class: own && "soft" }, own ? "observation" : call.name),
      h("span.arguments", !own && argumentsOf(call.arguments)),
      assisted && h("span.tag", { title: "The host decided on this call, not the model" }, call.by),
      h(`span.pill.${tone}`, state),
      assisted && call.reason && h("span.gist.why", call.reason),
      result?.text && h("span.gist", result.text.slice(0, 200)),
    ),
    !own && h("pre.soft", call.arguments),
    h("pre", result ? [result.text, result.remedy].filter(Boolean).join("\n") : "No result."),
  );
}

function tally(deeds) {
  const made = (by) => deeds.filter(({ call }) => call.by === by).length;
  const assisted = ASSISTANTS.filter(made).map((by) => `${format.number(made(by))} by ${by}`);
  return [format.count(made("model"), "call"), ...assisted].join(", ");
}

/** What the model was asked once the run was scored. Those requests lie in the last turn. */
export function debriefing({ now: { turn, card } }) {
  const answer = ({ replied, failed }) => {
    if (replied?.kept) return h("p", replied.reply.text);
    const cause = failed?.message ?? (replied && `The reply was ${replied.reply.status.replace("_", " ")}.`);
    return h("p.soft", cause ?? "No answer is in the log.");
  };
  const entry = (exchange) =>
    h(
      "div",
      h("h3", format.words(exchange.asked.purpose)),
      Boolean(exchange.asked.ask) &&
        h("details.reasoning", h("summary", "What it was asked"), h("p", exchange.asked.ask)),
      answer(exchange),
    );
  const entries = turn.exchanges.filter(({ asked }) => DEBRIEFING.includes(asked.purpose)).map(entry);
  const cost = `${format.money(card.debrief_cost_usd)}, apart from the run's cost`;
  return entries.length > 0 && panel("debriefing", "After the game", cost, entries);
}

export function action(viewer) {
  const live = viewer.running && viewer.current;
  const { turn: newest, last_decided: decided, phase } = viewer.moment;
  const turn = (viewer.turn === null && decided) || newest;
  const playing = ({ purpose }) => ["prepare", "play"].includes(purpose);
  const reply = turn.exchanges.findLast(({ asked, replied }) => replied?.kept && playing(asked))?.replied
    .reply;
  const failure = newest.exchanges.findLast(({ asked }) => !DEBRIEFING.includes(asked.purpose))?.failed;
  const deeds = turn.deeds.filter(({ call, result }) => call.by !== "harness" || result?.text);
  const reason = reply?.text || reply?.reasoning;
  const { parent } = viewer.now.card;
  const opening = parent
    ? `The fork begins here, with the game, the context and the memory of ${parent.run}.`
    : "The first look at the game.";
  const silence = reply ? "It gave no reason." : turn.number > viewer.first ? "No reply." : opening;
  return panel(
    "action",
    h(
      "a",
      { href: runPath(viewer.run, turn.number), title: "A link to this turn" },
      `Turn ${format.number(turn.number)}`,
    ),
    live ? h("span.phase", PHASES[phase]) : tally(deeds),
    h(
      "div.scroll",
      newest.marks.filter((mark) => mark.trouble).map((mark) => notice("warn", mark.text)),
      h("p.reason", { class: !reason && "soft" }, reason || silence),
      reply?.text && reply.reasoning
        ? h("details.reasoning", h("summary", "Reasoning"), h("p", reply.reasoning))
        : null,
      h(
        "div.deeds",
        deeds.map((one) => deed(one, live)),
      ),
      turn.nudged && notice("warn", "The model was reminded to call a tool."),
      failure && notice("bad", `The last request failed: ${failure.message}`),
      newest.marks.filter((mark) => !mark.trouble).map((mark) => notice("plain", mark.text)),
    ),
  );
}

export function memory({ moment: { memory }, rules }) {
  const entry = (label, value, body = h("p", value)) => Boolean(value) && h("div", h("h3", label), body);
  const steps = h(
    "ol",
    memory.plan.map((step) => h("li", { class: step.done && "done" }, step.text)),
  );
  const entries = [
    entry("Long-term goal", memory.long_goal),
    entry("Short-term goal", memory.short_goal),
    entry(
      `Plan, ${memory.plan.filter((step) => step.done).length} of ${memory.plan.length} done`,
      memory.plan.length,
      steps,
    ),
    entry(
      `Notebook, edited in turn ${memory.edited_turn}`,
      memory.notebook,
      h("pre", { tabindex: 0 }, memory.notebook),
    ),
  ];
  const none = rules.memory_tools.length
    ? "The player has written none of these."
    : "The rules of this run allow none of these.";
  return panel(
    entries.some(Boolean) ? "memory" : "memory.unused",
    "Goals, plan and notebook",
    null,
    entries.some(Boolean) ? entries : h("p.blank", none),
  );
}

function gameState(viewer) {
  const ontoggle = ({ target }) => {
    viewer.stateOpen = target.open;
    viewer.changed();
  };
  const body = ({ value, problem, busy }) => {
    if (busy) return h("p.soft", "Looking it up…");
    if (problem) return h("p.soft", problem);
    if (!value.state) return h("p.soft", "No valid sample.");
    return h("pre", JSON.stringify(value.state, null, 2));
  };
  return h(
    "details.folded",
    { open: viewer.stateOpen, ontoggle },
    h("summary", "The game's own state"),
    viewer.stateOpen && body(viewer.gameState),
  );
}

export function state(viewer) {
  const [{ stats }, { turn }] = [viewer.standing, viewer.moment];
  const row = ([name, value]) => {
    const moved = format.difference(value, turn.stats_before[name]);
    const shown = format.stat(name)(value);
    return h(
      "div",
      h("dt", format.words(name)),
      h("dd", Boolean(moved) && h("span.moved", format.change(moved)), shown),
    );
  };
  const rows = Object.entries(stats).map(row);
  return panel(
    "state",
    "State",
    "with this turn's change",
    rows.length ? h("dl", rows) : h("p.blank", "No valid sample."),
    gameState(viewer),
  );
}
