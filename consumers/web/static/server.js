// Asking the server, and following its event streams.

import { redraw } from "./dom.js";
import { storedToken } from "./token.js";

const RETRY_MS = 2000;
const TOKEN_REFUSED = "The server's token has changed. Open the link that longplay serve prints.";

export const runPath = (run, turn) =>
  `/runs/${encodeURIComponent(run)}${turn == null ? "" : `/turns/${turn}`}`;
export const blobPath = (run, kind, blob) => `/api${runPath(run)}/${kind}/${blob.sha256}-${blob.size}`;

export function withQuery(path, parameters) {
  const query = new URLSearchParams(parameters);
  return query.size ? `${path}?${query}` : path;
}

async function ask(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export function post(path, value = {}) {
  const headers = { "X-Longplay": "1", Authorization: `Bearer ${storedToken()}` };
  return ask(path, { method: "POST", headers, body: JSON.stringify(value) });
}

/** The newest parts of a stream's state. It resumes after a drop, and rests while the tab is hidden. */
export class Stream {
  parts = null;
  problem = "";
  dropped = false;
  #source;
  #id = "";

  constructor(path) {
    this.path = path;
    // A browser keeps only six connections to one server, for all of its tabs.
    document.addEventListener("visibilitychange", () => {
      if (document.hidden) this.#source.close();
      else this.#open();
    });
    addEventListener("pagehide", () => this.#source.close());
    this.#open();
  }

  #open() {
    this.#source?.close();
    const source = new EventSource(`${this.path}?after=${this.#id}`);
    this.#source = source;
    source.onopen = () => this.#set({ dropped: false });
    source.onmessage = (message) => {
      this.#id = message.lastEventId;
      this.#set({ parts: { ...this.parts, ...JSON.parse(message.data) }, problem: "" });
      if (document.hidden) source.close();
    };
    source.addEventListener("problem", (message) => {
      this.#id = message.lastEventId;
      this.#set({ problem: JSON.parse(message.data) });
    });
    source.onerror = () => {
      this.#set({ dropped: true });
      if (source.readyState === EventSource.CLOSED) this.#refused(source);
    };
  }

  /** After a refusal, which the browser neither explains nor retries. A proxy's may pass with a restart. */
  async #refused(source) {
    const answer = await fetch(this.path, { method: "HEAD" }).catch(() => null);
    if (source !== this.#source) return;
    if (answer?.status === 401) {
      this.#id = ""; // So that a whole message clears the problem, if another tab signs in.
      this.#set({ dropped: false, problem: TOKEN_REFUSED });
      return;
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    if (source === this.#source && !document.hidden) this.#open();
  }

  #set(fields) {
    Object.assign(this, fields);
    redraw();
  }
}

/** Keeps the answer to the path last wanted, with one request under way at most. */
export class Lookup {
  value = null;
  problem = "";
  busy = false;
  #wanted = null;

  async want(path) {
    if (path === this.#wanted) return;
    this.#wanted = path;
    if (this.busy) return;
    this.busy = true;
    let asked = null;
    while (asked !== this.#wanted) {
      asked = this.#wanted;
      try {
        Object.assign(this, { value: await ask(asked), problem: "" });
      } catch (error) {
        Object.assign(this, { value: null, problem: error.message });
      }
      redraw();
    }
    this.busy = false;
  }

  retry() {
    const path = this.#wanted;
    this.#wanted = null;
    this.want(path);
  }
}
