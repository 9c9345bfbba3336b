// The picture of the ways from listeners to endpoints. Its boxes are ordinary
// elements, and the lines are drawn between wherever the layout has put them.
import { count, faint, h, number, state } from "./dom.js";
import { entryOf, hostOf, isUnlisted, isUnready, nameOf, pathKind, routeStates } from "./words.js";

const titles = ["Listener", "Host", "Path", "Service", "Endpoints"];
const endpointsShown = 4;

const box = (tag, attributes, title, ...notes) =>
  h(`${tag}.box`, attributes, h("span.title", { title }, title), notes.filter(Boolean).map((note) => h("span.note", { title: note }, note)));

function entryBox({ entry, state: routeState }) {
  if (routeState === "unattached") return box("div", { "data-tone": "idle" }, "not attached");
  if (!entry) return box("div", null, "no class", "any scheme and port");
  const port = [entry.protocol, entry.port && `:${entry.port}`].filter(Boolean).join(" ");
  if (!entry.gateway) return box("div", null, entry.name, entry.controller);
  return box("div", null, port || "any port", [entry.gateway, entry.listener].filter(Boolean).join("/"), entry.assumed && "assumed");
}

// doors names the entries of the path's routes, unless the host has no others.
function pathBox(route, doors, choose) {
  const tone = { lost: "idle", unattached: "idle", failing: "bad" }[route.state];
  const notes = [pathKind(route) ?? (!route.conditions && !route.stream && "prefix"), route.conditions, doors && `on ${doors}`, tone === "idle" && routeStates[route.state].toLowerCase()];
  const attributes = { "data-tone": tone, "data-key": route.anchor, onclick: () => choose(route) };
  return box("button", attributes, route.stream ?? route.pathText ?? route.path, notes.filter(Boolean).join(" · "));
}

function targetBox(target) {
  const element = box("div", { "data-tone": target.problem && "bad" }, target.label, target.problem?.code ?? [target.type, target.namespace].filter(Boolean).join(" in "));
  element.prepend(h("span.share"));
  return element;
}

function endpointState(endpoint) {
  if (endpoint.ready) return ["good", "ready"];
  return endpoint.terminating ? ["warn", "terminating"] : ["bad", "not ready"];
}

function endpointsBox(route, target, backend) {
  if (backend.externalName) return box("div", null, backend.externalName, "external name");
  const { usable, total } = target.endpoints;
  const listed = (endpoints) => endpoints.map((endpoint) => {
    const [tone, word] = endpointState(endpoint);
    const about = [word, endpoint.pod, endpoint.node, endpoint.zone].filter(Boolean).join(" · ");
    return h("span.endpoint", { title: about }, state(tone, endpoint.address), faint(" ", endpoint.ready ? endpoint.pod : word));
  });
  if (isUnlisted(route, target)) return box("div", { "data-tone": "idle" }, "no endpoints", "in the files");
  if (total === 0) return box("div", { "data-tone": "warn" }, "no endpoints");
  const unlisted = total - backend.endpoints.length;
  return h("div.box", { "data-tone": isUnready(route, target) && "warn" }, listed(backend.endpoints.slice(0, endpointsShown)),
    total > endpointsShown && h("details", null, h("summary.note", { "data-key": backend.id }, `${number(usable)} of ${number(total)} in use`),
      listed(backend.endpoints.slice(endpointsShown)), unlisted > 0 && h("span.note", null, `and ${number(unlisted)} more`)));
}

// trace returns a way for each route and target: the boxes that it passes, by
// column. Routes share the boxes that they have in common.
function trace(routes, backends, choose) {
  const columns = titles.map(() => new Map());
  const at = (column, key, make) => {
    key = JSON.stringify(key);
    if (!columns[column].has(key)) columns[column].set(key, make());
    return columns[column].get(key);
  };
  const pathKey = (route) => JSON.stringify([route.origin.kind, nameOf(route.origin), route.field, route.path, route.state]);
  const doors = (some) => [...new Set(some.filter((r) => r.entry).map((r) => r.entry.listener ?? r.entry.name))];
  const doorsOf = (route) => {
    const own = doors(routes.filter((other) => pathKey(other) === pathKey(route)));
    return own.length < doors(routes).length && own.join(", ");
  };
  const ways = routes.flatMap((route) => {
    const start = [
      at(0, route.state === "unattached" || entryOf(route), () => entryBox(route)),
      at(1, route.host, () => box("div", null, hostOf(route))),
      at(2, pathKey(route), () => pathBox(route, doorsOf(route), choose)),
    ];
    const ends = route.targets.map((target) => {
      const key = [target.backend ?? [target.namespace, target.label], target.problem?.code];
      const backend = backends.find(({ id }) => id === target.backend);
      const service = at(3, key, () => targetBox(target));
      return { route, target, boxes: [...start, service, backend && at(4, key, () => endpointsBox(route, target, backend))].filter(Boolean) };
    });
    if (route.redirect) ends.unshift({ route, boxes: [...start, at(3, route.redirect, () => box("div", null, "redirect", route.redirect.replace(/^redirect /, "")))] });
    return ends.length > 0 ? ends : [{ route, boxes: start }];
  });
  return { columns, ways };
}

function svg(tag) {
  return document.createElementNS("http://www.w3.org/2000/svg", tag);
}

function drawLines(canvas, ways, lit) {
  const frame = canvas.getBoundingClientRect();
  const paths = new Map();
  for (const way of [...ways.filter((w) => !lit.includes(w)), ...lit]) {
    way.boxes.slice(1).forEach((next, i) => {
      const [from, to] = [way.boxes[i], next].map((element) => element.getBoundingClientRect());
      // Lines meet a box at its first line of text, so that a row's are level.
      const [x1, y1, x2, y2] = [from.right - frame.left, from.top - frame.top + 15, to.left - frame.left, to.top - frame.top + 15];
      const d = `M${x1} ${y1}C${(x1 + x2) / 2} ${y1} ${(x1 + x2) / 2} ${y2} ${x2} ${y2}`;
      const path = svg("path");
      path.setAttribute("d", d);
      path.classList.toggle("lit", lit.includes(way));
      path.classList.toggle("idle", ["lost", "unattached"].includes(way.route.state) || (i >= 2 && way.target?.weight === 0));
      path.classList.toggle("bad", i >= 2 && Boolean(way.target?.problem));
      paths.delete(d);
      paths.set(d, path);
    });
  }
  canvas.replaceChildren(...paths.values());
}

// together moves the items that pass the test up to the first of them.
function together(items, test) {
  const first = Math.max(items.findIndex(test), 0);
  const rest = items.slice(first);
  return [...items.slice(0, first), ...rest.filter(test), ...rest.filter((item) => !test(item))];
}

// level lowers the columns of a tall picture until the selected way runs straight,
// so that all of it can be in sight at once.
export function level(figure) {
  const columns = [...figure.querySelectorAll(".column, .pairs")].filter((column) => column.querySelector(".own"));
  const tops = columns.map((column) => column.querySelector(".own").getBoundingClientRect().top);
  columns.forEach((column, i) => column.style.setProperty("--drop", `${Math.max(...tops) - tops[i]}px`));
}

// picture lights up the ways of the selected route, or those through the box
// under the pointer or the focus. A click on a path calls choose with its route.
export function picture({ routes, backends, selected, more = 0 }, choose) {
  const { columns, ways } = trace(routes, backends, choose);
  const own = ways.filter((way) => way.route.anchor === selected);
  const canvas = svg("svg");
  canvas.setAttribute("aria-hidden", "true");
  const heading = (i) => h("h3", null, titles[i]);
  const figure = h("figure.picture", { "aria-label": "The way from listener to endpoints" }, canvas,
    [0, 1, 2].map((i) => h("div.column", null, heading(i), [...columns[i].values()], i === 2 && more > 0 && h("span.note", null, `and ${count(more, "more route")}`))),
    h("div.pairs", null, heading(3), heading(4), together([...columns[3]], ([, service]) => own.some((way) => way.boxes[3] === service)).map(([key, service]) => [service, columns[4].get(key) ?? h("span.gap")])));

  let lit;
  function light(through) {
    lit = through ? ways.filter((way) => way.boxes.includes(through)) : own;
    for (const element of figure.querySelectorAll(".box")) {
      element.classList.toggle("lit", lit.some((way) => way.boxes.includes(element)));
      element.classList.toggle("own", own.some((way) => way.boxes.includes(element)));
    }
    for (const service of columns[3].values()) {
      const shares = new Set(lit.filter((way) => way.boxes[3] === service).map((way) => way.target?.serviceShare ?? way.target?.share));
      service.querySelector(".share")?.replaceChildren(shares.size === 1 ? [...shares][0] : "");
    }
    drawLines(canvas, ways, lit);
  }
  for (const type of ["pointerover", "focusin"]) figure.addEventListener(type, (event) => light(event.target.closest(".box")));
  for (const type of ["pointerleave", "focusout"]) figure.addEventListener(type, () => light());
  const observer = new ResizeObserver(() => (figure.isConnected ? drawLines(canvas, ways, lit) : observer.disconnect()));
  for (const part of figure.querySelectorAll(".column, .pairs, .box")) observer.observe(part);
  light();
  return figure;
}
