// What `routefeed check` would say of the feed as it is now.
import { h, notice } from "./dom.js";
import { list } from "./list.js";
import { link } from "./place.js";
import { objectOf, objectQuery, placeOf, severities, severity } from "./words.js";

function row(finding, i) {
  const { origin } = finding;
  const object = finding.hasRoutes ? h("a", { href: link("routes", { q: objectQuery(origin), id: finding.route }), "data-key": `finding-${i}` }, objectOf(origin)) : objectOf(origin);
  return h("tr", null,
    h("td.c-state", null, severity(finding)),
    h("td.c-code", null, h("code", null, finding.code)),
    h("td.c-object", null, object, h("div.faint", null, placeOf(origin))),
    h("td.c-message", null, finding.message, h("div.faint", null, h("code", null, finding.field))));
}

export default list(document.getElementById("findings"), {
  filter: "severity",
  choices: severities,
  row,
  nothing: () => notice("Nothing to report", "The checks have found no problem with any object."),
});
