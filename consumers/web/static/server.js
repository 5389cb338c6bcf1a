// Asking the server, and following its event streams.

import { storedToken } from "./token.js";

const RETRY_MS = 2000;
const TOKEN_REFUSED = "The server's token has changed. Open the link that longplay serve prints.";

export const runPath = (run, turn) =>
  `/runs/${encodeURIComponent(run)}${turn == null ? "" : `/turns/${turn}`}`;
export const blobPath = (run, kind, blob) => `/api${runPath(run)}/${kind}/${blob.sha256}-${blob.size}`;

export async function ask(path, options) {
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

  constructor(path, changed) {
    this.path = path;
    this.changed = changed;
    // A browser keeps only six connections to one server, for all of its tabs.
    document.addEventListener("visibilitychange", () =>
      document.hidden ? this.#source.close() : this.#open(),
    );
    addEventListener("pagehide", () => this.#source.close());
    this.#open();
  }

  #open() {
    this.#source?.close();
    const source = (this.#source = new EventSource(`${this.path}?after=${this.#id}`));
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

  /** The browser neither says why, nor tries again. A proxy's refusal during a restart is worth another try. */
  async #refused(source) {
    const answer = await fetch(this.path, { method: "HEAD" }).catch(() => null);
    if (source !== this.#source) return;
    if (answer?.status === 401) {
      this.#id = ""; // So that a whole message clears the problem, if another tab signs in.
      this.#set({ dropped: false, problem: TOKEN_REFUSED });
    } else setTimeout(() => source === this.#source && !document.hidden && this.#open(), RETRY_MS);
  }

  #set(fields) {
    Object.assign(this, fields);
    this.changed();
  }
}

/** Keeps the answer to the path last wanted, with one request under way at most. */
export class Lookup {
  value = null;
  problem = "";
  busy = false;
  #wanted = null;

  constructor(changed) {
    this.changed = changed;
  }

  async want(path) {
    if (path === this.#wanted) return;
    this.#wanted = path;
    if (this.busy) return;
    this.busy = true;
    for (let asked = null; asked !== this.#wanted; this.changed()) {
      asked = this.#wanted;
      try {
        [this.value, this.problem] = [await ask(asked), ""];
      } catch (error) {
        [this.value, this.problem] = [null, error.message];
      }
    }
    this.busy = false;
    this.changed();
  }

  retry() {
    const path = this.#wanted;
    this.#wanted = null;
    this.want(path);
  }
}
