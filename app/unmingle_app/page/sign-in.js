// Asking for a key. It is sent once, in a header, and the page doesn't keep it.

import * as api from "./api.js";
import { h } from "./dom.js";
import { troubleSpot } from "./notices.js";

export function signInView(stage, onSignedIn) {
  const key = h("input", {
    type: "password",
    autocomplete: "current-password",
    required: true,
  });
  const trouble = troubleSpot();

  async function onsubmit(event) {
    event.preventDefault();
    try {
      // `unmingle key` prints owner:secret, and people paste all of it.
      if (await api.signIn(key.value.trim().split(":").at(-1))) return onSignedIn();
      trouble.show({ code: "wrong_key" });
      key.select();
    } catch (problem) {
      trouble.show(problem);
    }
  }

  stage.show(
    "Sign in",
    h(
      "form",
      { class: "card lone", onsubmit },
      h("h1", {}, "This service needs a key"),
      h("p", {}, "Whoever runs it can make you one. You stay signed in for 12 hours."),
      h("label", { class: "field" }, h("span", {}, "Key"), key),
      trouble.element,
      h("button", { class: "primary" }, "Sign in"),
    ),
  );
  key.focus();
}
