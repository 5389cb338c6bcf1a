// Formatting values for people. What is unknown is a dash, never a zero.

export const UNKNOWN = "–";

const known = (format) => (value) => (value == null ? UNKNOWN : format(value).replace(/^-/, "−"));
const numbers = (options) => known(new Intl.NumberFormat("en-US", options).format);

export const number = numbers({ maximumFractionDigits: 2 });
export const change = numbers({ maximumFractionDigits: 2, signDisplay: "exceptZero" });
export const compact = numbers({ notation: "compact", maximumSignificantDigits: 3 });
export const tick = numbers({ notation: "compact", maximumSignificantDigits: 6 });
export const percent = numbers({ style: "percent" });

const dollars = numbers({ style: "currency", currency: "USD" });
const cents = numbers({ style: "currency", currency: "USD", maximumFractionDigits: 4 });
export const money = (usd) => (usd > 0 && usd < 1 ? cents(usd) : dollars(usd));

/** The cost of some scorecards. A request that was cut off may have been charged too. */
export const cost = (usd, cards) =>
  (usd !== null && cards.some((card) => card.unpriced_requests) ? "≥ " : "") + money(usd);

export const duration = known((seconds) => {
  const whole = Math.round(seconds);
  const two = (part) => String(Math.floor(part)).padStart(2, "0");
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  return hours ? `${hours}:${two(minutes)}:${two(whole % 60)}` : `${minutes}:${two(whole % 60)}`;
});

const DATE = { year: "numeric", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" };
export const date = known(new Intl.DateTimeFormat("en-GB", DATE).format);

export function ago(at) {
  const minutes = Math.floor((Date.now() - at) / 60_000);
  if (minutes < 1) return "under a minute ago";
  if (minutes < 120) return `${count(minutes, "minute")} ago`;
  const hours = Math.floor(minutes / 60);
  return hours < 48 ? `${hours} hours ago` : `${number(Math.floor(hours / 24))} days ago`;
}

export const words = (name) => name.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());
const year = (value) => number(value).replaceAll(",", "");
export const stat = (name) => (/(^|_)year$/.test(name) ? year : number);
export const json = (value) => JSON.stringify(value, null, 2);
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const difference = (now, before) => (now == null || before == null ? null : now - before);
