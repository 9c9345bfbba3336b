// The URL box. The server explains the request, and sends it nowhere.
import { loader, silence } from "./api.js";
import { count, facts, faint, h, notice, state, update } from "./dom.js";
import { picture } from "./picture.js";
import { advance, amend, here, link } from "./place.js";
import { entryOf, hostOf, objectOf, pathOf, placeOf } from "./words.js";

const section = document.getElementById("try");
const [form, result] = ["form", ".result"].map((selector) => section.querySelector(selector));
const fields = form.elements;

// A header gets into the address once the server has found it harmless. Of the
// others the address has the names, and only this page's memory the values, under
// the state of their step in the history.
const typedHeaders = new Map();
const nameOf = (header) => header.split(":")[0].trim();
let supplied = []; // the headers for which a route's own values have stood in

function question() {
  const { settings: { url = "", method = "GET", route }, all } = here();
  const typed = typedHeaders.get(history.state);
  const header = typed ?? all("header");
  return { url, method, route, header, missing: all("withheld").filter((name) => !typed?.some((line) => nameOf(line) === name)) };
}

const routeLink = (route) => link("routes", { q: `host=${route.host}`, id: route.anchor });

function candidate({ route, message }) {
  return h("tr", null,
    h("td", null, h("a", { href: routeLink(route), "data-key": route.anchor }, hostOf(route)), " ", pathOf(route), h("div.faint", null, entryOf(route))),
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

function draw([answer, missing]) {
  const { route, destinations, candidates } = answer;
  const standIns = [answer.suppliedHeaders ?? [], answer.suppliedQuery ?? []].flat();
  return [
    missing.length > 0 && h("div.card.withheld", null, state("warn", `Without ${missing.join(", ")}`), " ",
      "An address holds no value that may be a credential, so this answer may differ from the one first given. Fill it in above."),
    h("div.card", null, h("h2.verdict", null, verdict(answer)), facts([
      ["Request", h("code", null, answer.method, " ", answer.url)],
      ["With", standIns.length > 0 && `the route's own ${standIns.join(", ")}, which is not shown`],
      ["Through", answer.through],
      ["Sent on as", distinct(destinations, "forwarded", (url) => h("code", null, url))],
      ["Behind", distinct(destinations.map((d) => ({ ...d, guards: d.guards?.join(", ") })), "guards", (text) => text)],
      ["Failure", distinct(destinations.map((d) => ({ ...d, failure: failureOf(d) })), "failure", (text) => text)],
      ["Route", route && [h("a", { href: routeLink(route), "data-key": "winner" }, objectOf(route.origin)), faint("  ", route.field)]],
      ["From", route && placeOf(route.origin)],
      ["Why", answer.miss],
      ["Hint", answer.hint],
    ])),
    route && h("div.card.figure", null, picture({ routes: [route], backends: answer.backends, selected: route.anchor }, () => location.assign(routeLink(route)))),
    candidates.length > 0 && h("div.card.flush", null,
      h("table.wrap", { "aria-label": "Routes that did not get the request" },
        h("thead", null, h("tr", null, ["Not chosen", "Object", "Why"].map((title) => h("th", null, title)))),
        h("tbody", null, candidates.map(candidate))),
      answer.more > 0 && h("p.faint", null, `and ${count(answer.more, "more route")}`)),
  ];
}

const say = (title, text) => update(result, [title, text], () => h("div.empty", null, notice(title, text)));

const load = loader((answer) => {
  const { url, header, missing } = question();
  if (section.hidden || !url) return;
  const harmless = answer.harmless ?? [];
  const withheld = [...missing, ...header.filter((line) => !harmless.includes(line)).map(nameOf)];
  if (typedHeaders.has(history.state)) amend({ header: harmless, withheld: [...new Set(withheld)] });
  supplied = answer.suppliedHeaders ?? [];
  update(result, [answer, missing], draw);
}, (refusal) => say(refusal === silence ? "No answer" : "That cannot be explained", refusal.message));

function refresh() {
  const { url, method, route, header } = question();
  if (url) load("explain", { url, method, route, header });
  else say("Where does a URL go?", "Enter one to see the route that wins, and why each other one does not. No request is sent.");
}

function ask() {
  const before = question();
  const lines = fields.headers.value.split("\n").filter((line) => line.trim());
  // A withheld header waits in the box as a bare name.
  const waits = (line) => before.missing.includes(nameOf(line)) && line.trim().endsWith(":");
  const [url, method, header] = [fields.url.value.trim().replace(/^(\w+:\/\/)[^/?#]*@/, "$1"), fields.method.value, lines.filter((line) => !waits(line))];
  const same = JSON.stringify([url, method, header, lines.filter(waits).map(nameOf)]) === JSON.stringify([before.url, before.method, before.header, before.missing]);
  if (!same) {
    const step = `${performance.timeOrigin} ${typedHeaders.size}`;
    typedHeaders.set(step, header);
    const names = [...lines.filter((line) => line.includes(":")).map(nameOf), ...(before.route ? supplied : [])];
    advance({ url, method, route: "", header: "", withheld: [...new Set(names)] }, step);
    if (before.route) enter();
  }
  refresh();
}

function enter() {
  const { url, method, header, missing } = question();
  if (![...fields.method.options].some((option) => option.value === method)) fields.method.append(h("option", null, method));
  [fields.url.value, fields.method.value] = [url, method];
  fields.headers.value = [...header, ...missing.map((name) => `${name}: `)].join("\n");
  if (!url) fields.url.focus();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  ask();
});

// An answer must not outlast the headers that it was given for.
fields.headers.addEventListener("change", () => question().url && ask());
fields.headers.addEventListener("input", () => question().url && !fields.headers.value.trim() && ask());

export default { refresh, enter };
