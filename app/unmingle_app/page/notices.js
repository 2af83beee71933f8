// Warnings and errors on the page.

import { h, icon } from "./dom.js";
import { explain } from "./words.js";

function notice({ code, detail }, attributes) {
  const { headline, advice } = explain(code);
  const [first, second] = [advice, detail].filter(Boolean);
  const lines = [h("p", {}, first), second && h("p", { class: "fine" }, second)];
  return h("div", attributes, icon("alert"), h("div", {}, h("strong", {}, headline), lines));
}

export const warningNotice = (warning) => notice(warning, { class: "notice warning" });
export const errorNotice = (problem) => notice(problem, { class: "notice error", role: "alert" });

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
