const patience = 30_000;

// A Refusal is an answer of the server, as opposed to its silence.
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const silence = new Refusal(0, "routefeed does not answer. This is asked again when it does.");
let silent = false; // whether the last status went unanswered
let missed = false; // whether any other question has since

// query encodes the parameters that are set. A list repeats its name.
export function query(parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, value]) => [value].flat().filter(Boolean).map((v) => [name, v]));
  return pairs.length > 0 ? `?${new URLSearchParams(pairs)}` : "";
}

export async function get(path, parameters = {}, signal = AbortSignal.timeout(patience)) {
  const response = await fetch(`api/v1/${path}${query(parameters)}`, { signal });
  const body = await response.json();
  if (!response.ok) throw new Refusal(response.status, body.message);
  return body;
}

// loader returns a function that asks for a path and calls show or refused.
// A new question cancels the last. The same one waits its turn, so that a busy
// feed cannot keep a slow answer from ever arriving. Silence leaves the last
// answer standing, as follow reports, but never under another question.
export function loader(show, refused = () => {}) {
  let running, answered;
  const refuse = (refusal) => {
    answered = undefined;
    refused(refusal);
  };
  return async function load(path, parameters = {}) {
    const url = path + query(parameters);
    if (running?.url === url) {
      running.again = true;
      return;
    }
    running?.controller.abort();
    if (silent && url !== answered) refuse(silence);
    const mine = (running = { url, controller: new AbortController() });
    const outcome = await get(path, parameters, AbortSignal.any([mine.controller.signal, AbortSignal.timeout(patience)]))
      .then((body) => ({ body }), (error) => ({ error }));
    if (running !== mine) return;
    running = undefined;
    missed ||= !outcome.body && !(outcome.error instanceof Refusal);
    if (outcome.body) {
      answered = url;
      show(outcome.body);
    } else if (outcome.error instanceof Refusal) refuse(outcome.error);
    else if (url !== answered) refuse(silence);
    if (mine.again && !running) load(path, parameters);
  };
}

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// follow calls report with each status, or with nothing while the server is
// silent, and with whether a question has gone unanswered. It asks nothing while the page is hidden.
export async function follow(report) {
  for (let after; ; await pause(after ? 500 : 1500)) {
    if (document.hidden) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    }
    const status = await get("status", { after }, AbortSignal.timeout(10_000)).catch(() => undefined);
    after = status?.revision;
    silent = !status;
    report(status, missed);
    missed = false;
  }
}
