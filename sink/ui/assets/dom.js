// All text reaches the page through this file, and only ever as text nodes.

// Control characters and marks that reorder text could disguise a name.
const invisible = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

function visible(text) {
  return String(text).replace(invisible, (c) => `\\u${c.codePointAt(0).toString(16).padStart(4, "0")}`);
}

const present = (value) => value !== undefined && value !== null && value !== false && value !== "";

function nodes(children) {
  return children.flat(Infinity).filter(present).map((child) => (child instanceof Node ? child : visible(child)));
}

// h("a.quiet", {href, onclick}, ...children) makes an element. Absent values are skipped.
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (present(value)) element.setAttribute(name, name === "title" ? visible(value) : value);
  }
  element.classList.add(...classes);
  element.append(...nodes(children));
  return element;
}

// fill replaces the children. The focus stays on the element with the same data-key.
export function fill(parent, ...children) {
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...nodes(children));
  if (key) parent.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

const drawn = new WeakMap();

// update fills parent only if data has changed, which spares the reader's selection.
export function update(parent, data, draw) {
  const text = JSON.stringify(data);
  if (drawn.get(parent) === text) return false;
  drawn.set(parent, text);
  fill(parent, draw(data));
  return true;
}

export const number = (n) => n.toLocaleString("en-US");

export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

// state is a word after a mark. The tone is good, warn, bad or idle.
export const state = (tone, word, title) => h("span.state", { "data-tone": tone, title }, word);

export const faint = (...children) => h("span.faint", null, children);

export const notice = (title, ...text) => [h("strong", null, title), h("p", null, text)];

// facts lists the pairs of a name and a value that have a value.
export function facts(pairs) {
  return h("dl.facts", null, pairs.filter(([, value]) => nodes([value]).length > 0)
    .map(([name, value]) => [h("dt", null, name), h("dd", null, value)]));
}

export const lines = (items) => (items ?? []).map((item) => h("div", null, item));
