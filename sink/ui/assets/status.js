// The state of the sources and sinks.
import { faint, h, number, state, update } from "./dom.js";

const section = document.getElementById("status");

const states = {
  up: ["good", "Up"],
  loading: ["idle", "Loading"],
  stale: ["bad", "Stale", "Its last good state is served. Findings or the log say why."],
  down: ["bad", "Down", "Nothing of it is served. The log has the error."],
  current: ["good", "Current"],
  behind: ["warn", "Catching up"],
  failing: ["bad", "Failing", "The log has the error."],
  standby: ["idle", "Standby", "Another replica leads."],
};

const stateOf = (part) => states[part.state] ?? ["idle", part.state];

// troubled returns the sources and sinks that need attention.
export const troubled = (status) => [...status.sources, ...status.sinks].filter((part) => stateOf(part)[0] === "bad");

function duration(nanoseconds) {
  const [size, unit] = [[1e9, "s"], [1e6, "ms"]].find(([bound]) => nanoseconds >= bound) ?? [1e3, "µs"];
  return `${Number((nanoseconds / size).toPrecision(2))} ${unit}`;
}

function table(title, parts, figures) {
  const row = (part) => {
    const [tone, word, note] = stateOf(part);
    const tags = [part.optional && "optional", part.remote && "remote", part.leaderOnly && "leader only"].filter(Boolean);
    return h("tr", null,
      h("td", null, part.name, tags.map((tag) => [" ", h("span.tag", null, tag)])),
      h("td", null, state(tone, word), " ", h("span.faint.remark", null, note ?? (part.waiting && `Waiting for ${part.waiting.join(", ")}.`))),
      Object.entries(figures).map(([name, figure]) => h("td.figure-cell", { "data-name": name }, figure(part))));
  };
  return h("div.card.flush", null, h("table.wrap", { "aria-label": `${title}s` },
    h("thead", null, h("tr", null, h("th.c-name", null, title), h("th", null, "State"), Object.keys(figures).map((name) => h("th.figure-cell", null, name)))),
    h("tbody", null, parts.map(row))));
}

function readiness(status) {
  if (!status.ready) return state("warn", "Not ready");
  return troubled(status).length > 0 ? state("warn", "Ready, with faults") : state("good", "Ready");
}

function draw(status) {
  const tile = (name, value) => h("div.card", null, h("h3", null, name), h("strong", null, value));
  return h("div.result", null,
    h("div.tiles", null,
      tile("Feed", readiness(status)),
      tile("Routes in effect", number(status.routes)),
      tile("Objects", number(status.sources.reduce((sum, source) => sum + source.objects, 0))),
      status.sinks.some((sink) => sink.leaderOnly) && tile("This replica", status.leader ? "Leads" : "Follows")),
    table("Source", status.sources, { Objects: (source) => number(source.objects) }),
    table("Sink", status.sinks, {
      Backlog: (sink) => number(sink.backlog),
      Refused: (sink) => number(sink.refused),
      Errors: (sink) => number(sink.errors),
      Changes: (sink) => number(sink.changes),
      "Mean delay": (sink) => (sink.changes > 0 ? duration(sink.meanLatency) : "–"),
    }));
}

export const showStatus = (status) => update(section, status, draw);
