// Warnings and errors on the page.

import { h, icon } from "./dom.js";
import { explain, gravity } from "./words.js";

function notice(tone, code, details, attributes) {
  const { headline, advice } = explain(code);
  const lines = [
    details.map((each) => h("p", {}, each)),
    advice && h("p", { class: "fine" }, advice),
  ];
  const text = h("div", {}, h("strong", {}, headline), lines);
  const sign = icon(tone === "note" ? "info" : "alert");
  return h("div", { class: `notice ${tone}`, ...attributes }, sign, text);
}

export const errorNotice = ({ code, detail }) =>
  notice("error", code, detail ? [detail] : [], { role: "alert" });

/** A place for the error of what stands beside it. It is brought into view. */
export function troubleSpot() {
  const element = h("div", { class: "trouble" });
  function show(problem) {
    if (!problem.code) throw problem;
    element.replaceChildren(errorNotice(problem));
    element.scrollIntoView({ block: "nearest" });
  }
  return { element, show, clear: () => element.replaceChildren() };
}

/** One message for each cause, the gravest first. Those that ask nothing are folded away. */
export function warningNotices(warnings) {
  const byCause = Map.groupBy(warnings, ({ code }) => code);
  if (byCause.has("unsynchronized_input")) byCause.delete("padded_input"); // They stopped apart too.
  const causes = [...byCause.keys()].sort((one, other) => gravity(other) - gravity(one));
  const details = (code) => byCause.get(code).map(({ detail }) => detail);
  const grave = causes.filter((code) => gravity(code) > 0);
  const notes = causes.filter((code) => gravity(code) <= 0);
  return [
    grave.map((code) => notice("warning", code, details(code))),
    notes.length > 0 &&
      h(
        "details",
        { class: "notes" },
        h("summary", {}, notes.map((code) => explain(code).headline).join(" · ")),
        notes.map((code) => notice("note", code, details(code))),
      ),
  ];
}

/** A whole view, for when a problem leaves nothing else to show. */
export function deadEnd({ code, detail }, retry) {
  const { headline, advice } = explain(code);
  return h(
    "section",
    { class: "card lone" },
    h("h1", {}, headline),
    h("p", {}, advice ?? detail),
    code === "job_not_found"
      ? h("a", { class: "button primary", href: "#/" }, "Separate a recording")
      : h("button", { class: "primary", onclick: retry }, "Try again"),
  );
}
