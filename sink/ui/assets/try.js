// The URL box. The server explains the request, and sends it nowhere.
import { loader } from "./api.js";
import { count, facts, faint, h, notice, state, update } from "./dom.js";
import { picture } from "./picture.js";
import { amend, here, link } from "./place.js";
import { entryOf, hostOf, objectOf, pathOf, placeOf } from "./words.js";

const section = document.getElementById("try");
const [form, result] = ["form", ".result"].map((selector) => section.querySelector(selector));
const fields = form.elements;

// Headers may hold credentials, so they stay out of the address and the history.
let headers = [];

const routeLink = (route) => link("routes", { q: `host=${route.host}`, id: route.id });

function candidate({ route, message }) {
  return h("tr", null,
    h("td", null, h("a", { href: routeLink(route), "data-key": route.id }, hostOf(route)), " ", pathOf(route), h("div.faint", null, entryOf(route))),
    h("td", null, objectOf(route.origin), h("div.faint", null, placeOf(route.origin) || route.field)),
    h("td", null, message));
}

function verdict({ route, destinations }) {
  if (!route) return state("bad", "No route matches");
  if (destinations.every((d) => d.failure && !d.forwarded)) return state("bad", "The request fails");
  if (destinations.every((d) => d.status === 204)) return state("good", "Answers the CORS preflight with 204");
  const parts = destinations.map((d, i) => [i > 0 && faint(", "), d.location ?? d.target, destinations.length > 1 && faint(" ", d.share)]);
  const redirects = destinations.every((d) => d.location);
  return [state(destinations.some((d) => d.failure) ? "warn" : "good", redirects ? `Redirects with ${destinations[0].status} to` : "Goes to"), " ", parts];
}

// distinct lists one member of the destinations. It names the targets where they differ.
function distinct(destinations, member, show) {
  const values = new Set(destinations.map((d) => d[member]));
  if (values.size === 1) return destinations[0][member] && show(destinations[0][member]);
  return destinations.filter((d) => d[member]).map((d) => h("div", null, show(d[member]), faint(" for ", d.target)));
}

// Past an unread guard, only the route's own controller forwards.
const failureOf = (d) => (d.failure && d.forwarded ? `routefeed's proxy would answer ${d.status}: ${d.failure}` : d.failure);

function draw(answer) {
  const { route, destinations, candidates } = answer;
  return [
    h("div.card", null, h("h2.verdict", null, verdict(answer)), facts([
      ["Request", h("code", null, answer.method, " ", answer.url)],
      ["Sent on as", distinct(destinations, "forwarded", (url) => h("code", null, url))],
      ["Behind", distinct(destinations.map((d) => ({ ...d, guards: d.guards?.join(", ") })), "guards", (text) => text)],
      ["Failure", distinct(destinations.map((d) => ({ ...d, failure: failureOf(d) })), "failure", (text) => text)],
      ["Route", route && [h("a", { href: routeLink(route), "data-key": "winner" }, objectOf(route.origin)), faint("  ", route.field)]],
      ["From", route && placeOf(route.origin)],
      ["Why", !route && (candidates.length > 0 ? "Each route that came into question is listed below." : "No route comes into question for this host and path.")],
    ])),
    route && h("div.card.figure", null, picture({ routes: [route], backends: answer.backends, selected: route.id }, () => location.assign(routeLink(route)))),
    candidates.length > 0 && h("div.card.flush", null,
      h("table.wrap", { "aria-label": "Routes that did not get the request" },
        h("thead", null, h("tr", null, ["Not chosen", "Object", "Why"].map((title) => h("th", null, title)))),
        h("tbody", null, candidates.map(candidate))),
      answer.more > 0 && h("p.faint", null, `and ${count(answer.more, "more route")}`)),
  ];
}

const say = (title, text) => update(result, [title, text], () => h("div.empty", null, notice(title, text)));

const load = loader((answer) => update(result, answer, draw), (refusal) => say("That cannot be explained", refusal.message));

function refresh() {
  const { url, method } = here().settings;
  if (url) load("explain", { url, method, header: headers });
  else say("Where does a URL go?", "Enter one to see the route that wins, and why each other one does not. No request is sent.");
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  headers = fields.headers.value.split("\n").filter((line) => line.trim());
  amend({ url: fields.url.value.trim(), method: fields.method.value });
  refresh();
});

export default {
  refresh,
  enter({ url = "", method = "GET" }) {
    if (![...fields.method.options].some((option) => option.value === method)) fields.method.append(h("option", null, method));
    [fields.url.value, fields.method.value] = [url, method];
    if (!url) fields.url.focus();
  },
};
