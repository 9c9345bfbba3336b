// The list of routes, and under it the selected one in its picture.
import { loader, silence } from "./api.js";
import { facts, faint, h, lines, notice, update } from "./dom.js";
import { list } from "./list.js";
import { level, picture } from "./picture.js";
import { amend, here, link } from "./place.js";
import { entryOf, hostOf, nameOf, objectOf, objectQuery, outcomeOf, pathOf, placeOf, routeState, routeStates, severity, staleSources } from "./words.js";

const section = document.getElementById("routes");
const [search, table, detail] = ["input", "table", ".detail"].map((selector) => section.querySelector(selector));
const [figure, about, findings] = [h("div.figure"), h("div"), h("div.findings")];
detail.append(figure, h("aside", null, about, findings));

let rows = [];
let shown; // the detail of the selected route
let trying; // the route to try once its detail has come
let landing = 0; // the row to select on the page that is on its way

function row(route) {
  const cell = (name, title, ...content) => h(`td.${name}`, { title }, content);
  return h("tr", { id: `route-${route.anchor}`, "data-state": route.state, onclick: () => select(route.anchor) },
    cell("c-state", "", routeState(route)),
    cell("c-host", route.host, route.host ? hostOf(route) : faint(hostOf(route))),
    cell("c-path", [route.path, route.conditions].join("  ").trim(), pathOf(route)),
    cell("c-outcome", [route.redirect, ...route.targets.map((t) => `${t.label} ${t.share}`)].filter(Boolean).join(", "), outcomeOf(route)),
    cell("c-origin", `${route.origin.kind} ${nameOf(route.origin)}`, objectOf(route.origin)),
    cell("c-entry", entryOf(route), faint(entryOf(route).replace(/^Gateway /, ""))));
}

function drawAbout({ route, filters, limits, certificates, labels, annotations }) {
  return [
    h("div.heading", null, h("h2", null, objectOf(route.origin)), h("a.button", { href: tryLink(), "data-key": "try" }, "Try")),
    facts([
      ["State", [routeState(route), route.message && h("div", null, route.message)]],
      ["Sent as", (route.hostText || route.pathText) && h("code", null, route.host, route.path)],
      ["Rule", route.field && h("code", null, route.field)],
      ["From", placeOf(route.origin) || route.origin.source],
      ["Filters", lines(filters)],
      ["Limits", lines(limits)],
      ["TLS", lines(certificates)],
      ["Labels", lines(labels)],
      ["Annotations", lines(annotations)],
    ]),
  ];
}

const tryLink = () => link("try", { url: shown.url, method: shown.method, header: shown.headers, route: shown.route.anchor });

function trySelected() {
  trying = here().settings.id;
  if (!trying || trying !== shown?.route.anchor) return;
  trying = undefined;
  location.assign(tryLink());
}

const loadFindings = loader((page) => update(findings, [page.findings, page.total], ([some, total]) => [
  some.map((finding) => h("p", null, severity(finding, finding.code), finding.message, h("code.faint", null, finding.field))),
  total > some.length && h("a", { href: link("findings", { q: objectQuery(some[0].origin) }) }, `All ${total} findings`),
]));

const loadDetail = loader((body) => {
  if (section.hidden) return;
  if (body.route.id === here().settings.id) return select(body.route.anchor); // an address from a program
  if (body.route.anchor !== here().settings.id) return;
  if (shown && objectQuery(shown.route.origin) !== objectQuery(body.route.origin)) update(findings, null, () => []);
  const moved = shown?.route.anchor !== body.route.anchor;
  shown = body;
  detail.hidden = false;
  update(about, { ...body, staleSources }, drawAbout);
  const redrawn = update(figure, { routes: body.neighbours, backends: body.backends, selected: body.route.anchor, more: body.more }, (data) => picture(data, (route) => select(route.anchor)));
  if (redrawn && figure.scrollHeight > figure.clientHeight) level(figure);
  if (moved) {
    // What is revealed last matters most.
    for (const box of [...figure.querySelectorAll(".pairs .own")].reverse().concat(figure.querySelector("button.own"))) reveal(box, figure);
    reveal(document.getElementById(`route-${body.route.anchor}`), table.parentElement); // the list may just have shrunk
  }
  loadFindings("findings", { q: `${objectQuery(body.route.origin)} source=${body.route.origin.source}`, limit: 5 });
  if (trying === body.route.anchor) trySelected();
}, (refusal) => {
  if (refusal === silence) detail.hidden = true;
  // The route is gone. A row that is just as stale goes with the next refresh.
  if (refusal.status === 404 && !section.hidden && !rows.some(({ anchor }) => anchor === here().settings.id)) select(rows[0]?.anchor);
});

// reveal scrolls one pane, never the page. It leaves room for a table's heading.
function reveal(element, pane) {
  if (!element) return;
  const [inner, outer] = [element.getBoundingClientRect(), pane.getBoundingClientRect()];
  pane.scrollTop += Math.min(inner.top - outer.top - 32, 0) || Math.max(inner.bottom - outer.bottom, 0);
}

function mark(id) {
  for (const tr of table.tBodies[0].rows) tr.setAttribute("aria-selected", tr.id === `route-${id}`);
  table.setAttribute("aria-activedescendant", `route-${id}`);
  if (id) loadDetail(`routes/${encodeURIComponent(id)}`);
  else detail.hidden = true;
}

function select(id) {
  if (id !== trying) trying = undefined;
  amend({ id });
  mark(id);
  reveal(document.getElementById(`route-${id}`), table.parentElement);
}

function step(by) {
  table.focus({ preventScroll: true });
  const next = rows.findIndex(({ anchor }) => anchor === here().settings.id) + by;
  if (rows[next]) select(rows[next].anchor);
  else if (routes.turn(by)) landing = Math.min(by, 0);
}

const routes = list(section, {
  filter: "state",
  choices: routeStates,
  row,
  nothing: () => notice("No routes yet", "The sources hold no Ingress or Gateway API route with a usable rule. New ones appear here as they arrive. ",
    h("a", { href: link("findings") }, "Findings"), " says what was skipped."),
  refused: () => (detail.hidden = true),
  shown(page) {
    rows = page.routes;
    const { id } = here().settings;
    if (id) mark(id);
    else select(rows.at(landing)?.anchor);
    landing = 0;
  },
});

search.addEventListener("keydown", (event) => {
  if (event.key !== "ArrowDown" && event.key !== "Enter") return;
  event.preventDefault();
  search.blur(); // the table may still be hidden, for want of a match to the first letters
  table.focus({ preventScroll: true });
});

export default {
  ...routes,
  enter(settings) {
    trying = undefined;
    routes.enter(settings);
  },
  keys: {
    ...routes.keys,
    j: () => step(1),
    k: () => step(-1),
    ArrowDown: () => step(1),
    ArrowUp: () => step(-1),
    Home: () => select(rows[0]?.anchor),
    End: () => select(rows.at(-1)?.anchor),
    t: trySelected,
  },
};
