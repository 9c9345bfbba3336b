// A list is a searched, filtered and paged table. The server does all three.
import { loader, silence } from "./api.js";
import { h, notice, number, update } from "./dom.js";
import { advance, amend, here } from "./place.js";
import { staleSources } from "./words.js";

const limit = 100;

// The section's id is its view, its path and the member that holds its rows.
// filter names the parameter of the choices, which map its values to labels.
export function list(section, { filter, choices, row, nothing, shown = () => {}, refused = () => {} }) {
  const [search, table, empty] = ["input", "table", ".empty"].map((selector) => section.querySelector(selector));
  let last = { offset: 0, total: 0 };

  function explain(data, draw) {
    table.hidden = Boolean(data);
    empty.hidden = !data;
    if (data) update(empty, data, draw);
  }

  const load = loader((page) => {
    if (section.hidden) return;
    const { settings } = here();
    if (page.total > 0 && page.offset >= page.total) return change({ offset: Math.floor((page.total - 1) / limit) * limit }, amend);
    last = page;
    update(section.querySelector(".choices"), [page.counts, settings[filter] ?? ""], drawChoices);
    update(section.querySelector(".pager"), [page.offset, page.total], drawPager);
    update(table.tBodies[0], [page[section.id], staleSources], ([rows]) => rows.map(row));
    explain(page.total === 0 && [Boolean(settings.q || settings[filter])], ([narrowed]) => (narrowed ? noMatch() : nothing()));
    shown(page);
  }, (refusal) => {
    for (const part of [".choices", ".pager"]) update(section.querySelector(part), null, () => []);
    const title = { [silence.status]: "No answer", 503: "Not ready yet" }[refusal.status] ?? "That did not work";
    explain([refusal.message], () => notice(title, refusal.message));
    refused();
  });

  function refresh() {
    const { settings } = here();
    load(section.id, { q: settings.q, [filter]: settings[filter], offset: settings.offset, limit });
  }

  function change(changes, record = advance) {
    typed = false;
    record({ offset: 0, id: "", ...changes });
    section.querySelector(".list").scrollTop = 0;
    refresh();
  }

  function turn(pages) {
    const offset = Math.max(last.offset + pages * limit, 0);
    if (offset === last.offset || offset >= last.total) return false;
    change({ offset });
    return true;
  }

  function noMatch() {
    const clear = () => {
      search.value = "";
      change({ q: "", [filter]: "" });
      search.focus();
    };
    return [notice("Nothing matches", "No entry has all of these words in this state."), h("button", { onclick: clear }, "Show all")];
  }

  function drawChoices([counts, chosen]) {
    const all = Object.values(counts).reduce((sum, n) => sum + n, 0);
    return Object.entries({ "": "All", ...choices }).map(([value, label]) =>
      h("button", { "aria-pressed": String(value === chosen), "data-key": label, onclick: () => change({ [filter]: value }) },
        label, " ", h("span.count", null, number(value ? counts[value] ?? 0 : all))));
  }

  function drawPager([offset, total]) {
    const button = (label, sign, pages, end) =>
      h("button", { "aria-label": label, "aria-disabled": String(end), "data-key": label, onclick: () => turn(pages) }, sign);
    return total > limit && [
      h("span", null, `${number(offset + 1)}–${number(Math.min(offset + limit, total))} of ${number(total)}`),
      button("Previous page", "‹", -1, offset === 0),
      button("Next page", "›", 1, offset + limit >= total),
    ];
  }

  // The keys of one search make one step in the history.
  let typing, typed;
  function find() {
    if (section.hidden || search.value === (here().settings.q ?? "")) return;
    change({ q: search.value }, typed ? amend : advance);
    typed = document.activeElement === search;
  }
  search.addEventListener("blur", () => {
    find();
    typed = false;
  });
  search.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(find, 80);
  });

  return {
    refresh,
    turn,
    enter({ q }) {
      search.value = q ?? "";
      typed = false;
    },
    keys: { "]": () => turn(1), "[": () => turn(-1) },
  };
}
