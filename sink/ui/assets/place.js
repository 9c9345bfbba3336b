// The address's fragment holds the view and its settings, so that a link, a
// reload and the back button all restore them.
import { query } from "./api.js";

export function here() {
  const [, view, settings] = location.hash.match(/^#?\/?([^?]*)(.*)$/);
  return { view, settings: Object.fromEntries(new URLSearchParams(settings)) };
}

// The slash keeps the browser from jumping to the element of that name.
export const link = (view, settings = {}) => `#/${view}${query(settings)}`;

// amend changes settings of the current view, and adds no step to the history.
export function amend(changes) {
  const { view, settings } = here();
  history.replaceState(null, "", link(view || "routes", { ...settings, ...changes }));
}
