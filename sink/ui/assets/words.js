// How the parts of a route are shown, the same in every view.
import { faint, h, state } from "./dom.js";

export const routeStates = { live: "Live", failing: "Failing", lost: "Lost", unattached: "Unattached" };
const routeTones = { live: "good", failing: "bad", lost: "warn", unattached: "idle" };

export let staleSources = [];

// setStaleSources reports whether that is a change.
export function setStaleSources(names) {
  const changed = String(names) !== String(staleSources);
  staleSources = names;
  return changed;
}

// Files say for themselves which of them are behind.
const isStale = (route) => route.outdated || (!route.origin.file && staleSources.includes(route.origin.source));

export function routeState(route) {
  if (route.state === "live" && isStale(route)) return state("warn", "Stale", "Served as it was last read, since its latest version cannot be.");
  return state(routeTones[route.state], routeStates[route.state], route.message);
}

export const severities = { error: "Error", warning: "Warning", note: "Note" };
const severityTones = { error: "bad", warning: "warn", note: "idle" };

export const severity = (finding, word = severities[finding.severity] ?? finding.severity) => state(severityTones[finding.severity] ?? "idle", word);

export const hostOf = (route) => route.hostText ?? (route.host || "any host");

export const entryOf = (route) => route.entry?.name ?? "";

export const nameOf = (origin) => (origin.namespace ? `${origin.namespace}/${origin.name}` : origin.name);

export const objectOf = (origin) => [faint(origin.kind, " "), nameOf(origin)];

export const placeOf = ({ file, line }) => file && (line ? `${file}:${line}` : file);

// objectQuery searches for what belongs to one object.
export const objectQuery = ({ kind, namespace, name }) => [`kind=${kind}`, namespace && `ns=${namespace}`, `name=${name}`].filter(Boolean).join(" ");

export const pathKind = (route) => (route.default ? "default" : { Exact: "exact", RegularExpression: "regexp" }[route.pathType]);

export function pathOf(route) {
  return [route.stream ?? route.pathText ?? route.path, [pathKind(route), route.conditions, route.guarded && "guarded"].filter(Boolean).map((tag) => [" ", h("span.tag", null, tag)])];
}

// Manifests seldom hold EndpointSlices, so there it is no cause for alarm to have none.
export const isUnlisted = (route, target) => Boolean(route.origin.file) && target.endpoints?.total === 0;

export const isUnready = (route, target) => target.endpoints?.usable === 0 && !isUnlisted(route, target);

export function outcomeOf(route) {
  const parts = route.targets.map((target) => h("span", null,
    target.label,
    (route.targets.length > 1 || target.weight === 0) && faint(" ", target.share),
    target.problem && [" ", h("span.tag", { "data-tone": "bad" }, target.problem.code)],
    isUnready(route, target) && [" ", h("span.tag", { "data-tone": "warn" }, "none ready")]));
  if (route.redirect) parts.unshift(h("span", null, route.redirect));
  return parts.length > 0 ? parts.map((part, i) => [i > 0 && faint(", "), part]) : faint("nowhere");
}
