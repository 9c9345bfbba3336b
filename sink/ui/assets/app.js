// Switches between the views, and keeps the one in sight current.
import { follow, loader } from "./api.js";
import { fill, number, update } from "./dom.js";
import findings from "./findings.js";
import { here, remember } from "./place.js";
import routes from "./routes.js";
import { showStatus, troubled } from "./status.js";
import "./theme.js";
import tryURL from "./try.js";
import { setStaleSources } from "./words.js";

const views = new Map([["routes", routes], ["try", tryURL], ["findings", findings], ["status", {}]]);
const byID = (id) => document.getElementById(id);
const current = () => (views.has(here().view) ? here().view : "routes");

function enter() {
  remember();
  for (const name of views.keys()) {
    byID(name).hidden = name !== current();
    byID(`tab-${name}`).setAttribute("aria-current", name === current() ? "page" : "false");
  }
  document.title = `${byID(current()).getAttribute("aria-label")} · routefeed`;
  const view = views.get(current());
  view.enter?.(here().settings);
  view.refresh?.();
}

function badge(view, n, tone = "") {
  const element = byID(`tab-${view}`).querySelector(".count");
  element.dataset.tone = tone;
  fill(element, n > 0 && number(n));
}

let revision; // of the feed, as the views show it
let checking = false; // whether the findings lag behind it
let lastSeen;

const countFindings = loader(({ counts, stale }) => {
  checking = Boolean(stale);
  badge("findings", counts.error + counts.warning, counts.error > 0 ? "bad" : "warn");
});

function announce(tone, word, text = "") {
  byID("connection").dataset.tone = byID("banner").dataset.tone = tone;
  update(byID("connection"), word, () => word);
  update(byID("banner"), text, () => text);
  byID("banner").hidden = !text;
}

function report(status, missed) {
  document.body.classList.toggle("disconnected", !status);
  if (!status) {
    revision = undefined;
    announce("bad", "Disconnected", `routefeed does not answer. ${lastSeen ? `This is how things stood at ${lastSeen}. ` : ""}Trying again.`);
    return;
  }
  lastSeen = new Date().toLocaleTimeString();
  const named = (...states) => status.sources.filter((source) => states.includes(source.state)).map((source) => source.name).join(", ");
  if (!status.ready) announce("warn", "Starting", `The feed is waiting for ${named("loading", "down") || "its sinks"}. Routes appear once it is complete.`);
  else if (named("stale", "down")) announce("warn", "Stale", `Not current: ${named("stale", "down")}. Routes from there may be old or missing. Findings or the log say why.`);
  else announce("good", "Live");
  showStatus(status);
  const relabel = setStaleSources(status.sources.filter((source) => source.state === "stale").map((source) => source.name));
  badge("status", troubled(status).length, "bad");
  if (status.revision === revision && !checking && !missed && !relabel) return;
  revision = status.ready && status.revision;
  views.get(current()).refresh?.();
  if (status.ready) countFindings("findings", { limit: 1 });
}

const help = document.querySelector("dialog");

const keys = {
  "/": () => {
    const input = byID(current()).querySelector("input");
    input?.focus();
    input?.select();
  },
  "?": () => help.showModal(),
  ...Object.fromEntries([...views.keys()].map((name, i) => [i + 1, () => byID(`tab-${name}`).click()])),
};

document.addEventListener("keydown", (event) => {
  // AltGr types brackets on many keyboards, and also counts as Ctrl and Alt.
  const modified = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (modified || event.defaultPrevented || help.open) return;
  if (event.target.matches("input, textarea, select")) {
    if (event.key !== "Escape") return;
    event.target.blur();
  } else {
    const scrollsDetail = event.key.length > 1 && event.target.closest(".detail");
    const action = { ...keys, ...views.get(current()).keys }[event.key];
    if (!action || scrollsDetail) return;
    action();
  }
  event.preventDefault();
});

byID("help").addEventListener("click", keys["?"]);
// hashchange would be too late: it is queued, so the next key can come first. It
// also misses two steps of the history that differ only in a withheld header.
addEventListener("popstate", enter);
enter();
follow(report);
