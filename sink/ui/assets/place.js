// The address's fragment holds the view and its settings, so that a link, a
// reload and the back button all restore them.
import { query } from "./api.js";

// here has the last value of each setting, and all gives every value of one.
export function here() {
  const [, view, text] = location.hash.match(/^#?\/?([^?]*)(.*)$/);
  const settings = new URLSearchParams(text);
  return { view, settings: Object.fromEntries(settings), all: (name) => settings.getAll(name) };
}

// The slash keeps the browser from jumping to the element of that name.
export const link = (view, settings = {}) => `#/${view}${query(settings)}`;

function changed(changes) {
  const { view, settings, all } = here();
  return link(view || "routes", { ...Object.fromEntries(Object.keys(settings).map((name) => [name, all(name)])), ...changes });
}

// remember makes the view's tab lead back to this address.
export function remember() {
  const tab = document.getElementById(`tab-${here().view}`);
  if (tab) tab.hash = location.hash;
}

// amend changes settings of the current view, and adds no step to the history.
export function amend(changes) {
  history.replaceState(history.state, "", changed(changes));
  remember();
}

// advance is amend with a step that the back button undoes.
export function advance(changes, state = null) {
  history.pushState(state, "", changed(changes));
  remember();
}
