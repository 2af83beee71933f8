// The panel that shows an upload or a job under way.

import { h, setText } from "./dom.js";

export function progressPanel(onCancel) {
  const headline = h("h2", { "aria-live": "polite" });
  const bar = h("progress", { "aria-label": "Progress" });
  const note = h("p");
  const cancel = h("button", { onclick: onCancel }, "Cancel");
  const pulse = h(
    "div",
    { class: "pulse", "aria-hidden": "true" },
    [1, 2, 3, 1, 2, 3, 1].map((track) => h("span", { "data-track": track })),
  );

  /** A `fraction` of null is for a wait whose end can't be told. */
  function update(title, fraction, text) {
    setText(headline, title);
    setText(note, text);
    if (fraction === null) bar.removeAttribute("value");
    else bar.value = fraction;
  }

  const element = h("div", { class: "progress" }, pulse, headline, bar, note, cancel);
  return { element, cancel, update };
}
