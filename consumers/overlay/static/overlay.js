// The overlay's page, which shows the feed of /overlay/stream. Its own query, with run and token, goes along.

const SILENCE_MS = 2500; // The server repeats the feed every second.
const RETRY_MS = 1000;
const REFUSALS = { 400: "That is not a run's id.", 401: "The server's token has changed. Give this page the new one." };

const query = location.search;
const address = new URL(location);
address.searchParams.delete("token"); // The server's cookie lets a reload in.
history.replaceState(null, "", address);

const element = (id) => document.getElementById(id);
const timers = {};

// Runs an action after a delay, in the place of any that waits under the same name.
function later(name, ms, action) {
  clearTimeout(timers[name]);
  timers[name] = setTimeout(action, ms);
}

function put(id, text) {
  element(id).textContent = text ?? "unknown";
  element(id).classList.toggle("unknown", text === null);
}

function number(value, least = 0, most = 2) {
  return value?.toLocaleString("en-US", { minimumFractionDigits: least, maximumFractionDigits: most }) ?? null;
}

function cost({ cost_usd: usd, cost_is_partial: isPartial }) {
  const digits = usd > 0 && usd < 1 ? 4 : 2;
  return usd === null ? null : `${isPartial ? "≥ " : ""}$${number(usd, digits, digits)}`;
}

function duration(seconds) {
  const whole = Math.round(seconds);
  const [h, m, s] = [whole / 3600, (whole / 60) % 60, whole % 60].map(Math.floor);
  const two = (part) => String(part).padStart(2, "0");
  return h ? `${h}:${two(m)}:${two(s)}` : `${m}:${two(s)}`;
}

function time({ unit, used, budget }) {
  const spell = unit === "seconds" ? duration : number;
  let text = used === null ? "unknown" : spell(used);
  if (budget) text += ` of ${spell(budget)}`;
  return unit === "turns" ? `turn ${text}` : text;
}

function phase(feed) {
  if (feed.phase === "finished") return `finished: ${feed.ending.replaceAll("_", " ")}`;
  return feed.stale && !feed.ending ? `${feed.phase} (stale)` : feed.phase;
}

function showPanel(feed) {
  const panel = element("panel");
  panel.dataset.phase = feed.phase;
  panel.classList.toggle("stale", feed.stale);
  put("model", feed.model);
  element("baseline").hidden = feed.is_model;
  put("phase", phase(feed));
  put("used", time(feed));
  const share = feed.budget ? (feed.used ?? 0) / feed.budget : 0;
  element("filled").style.width = `${Math.min(100, 100 * share)}%`;
  put("score", number(feed.score));
  put("turns", number(feed.turns));
  put("calls", number(feed.tool_calls));
  put("cost", cost(feed));
  const chance = feed.odds?.probability ?? null;
  element("odds").hidden = !feed.odds;
  element("chance").dataset.colour = feed.odds?.colour ?? "";
  put("chance", chance === null ? null : `${Math.floor(chance * 100 + 1e-9)}%`);
  put("action", feed.action?.text ?? "");
  put("status", feed.action?.status ?? "");
  element("status").dataset.colour = feed.action?.status === "ok" ? "green" : "yellow";
  put("reason", feed.reason);
  element("note").hidden = !feed.note;
  put("noted", feed.note ? `Note, turn ${feed.note.turn}` : "");
  put("note-text", feed.note?.text ?? "");
}

// The page lies over the game's picture, so the game's window is scaled to the whole page.
function showClick(click, size) {
  const box = element("click");
  box.hidden = !(click && size);
  if (box.hidden) return;
  ["left", "top", "width", "height"].forEach((side, at) => {
    box.style[side] = `${(100 * click.box[at]) / size[at % 2]}%`;
  });
  later("click", click.ms_left, () => (box.hidden = true));
}

function show(feed) {
  element("panel").hidden = !feed;
  showClick(feed?.click, feed?.window);
  clearTimeout(timers.silence);
  if (!feed) return;
  showPanel(feed);
  if (!feed.ending) later("silence", SILENCE_MS, () => showPanel(lost(feed)));
}

// The feed as it is shown once the server has gone silent.
function lost(feed) {
  const unknown = { used: null, score: null, turns: null, tool_calls: null, cost_usd: null };
  return { ...feed, ...unknown, phase: "no feed", stale: true, odds: feed.odds ? {} : null };
}

// A browser gives up on a stream that is answered with an error, as one is before its run has started.
function listen() {
  const stream = new EventSource(`/overlay/stream${query}`);
  stream.onmessage = (message) => show(JSON.parse(message.data));
  stream.onerror = async () => {
    stream.close();
    const answer = await fetch(`/overlay/feed${query}`, { method: "HEAD" }).catch(() => null);
    const refusal = REFUSALS[answer?.status];
    if (!refusal) return later("retry", RETRY_MS, listen);
    show(null);
    element("refusal").textContent = refusal;
  };
}

listen();
