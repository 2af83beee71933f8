// The first view: the invitation, the form and past jobs.

import * as api from "../api.js";
import { h, icon } from "../dom.js";
import { troubleSpot } from "../notices.js";
import { separationForm } from "./form.js";
import { pastJobs } from "./past-jobs.js";
import { strands } from "./strands.js";
import { Uploader } from "./upload.js";

/** The form and its upload. They outlive the view, and a session that ends meanwhile. */
let draft = null;

export function forgetDraft() {
  draft?.uploader.dismiss();
  draft = null;
}

export async function startView(stage) {
  const [capabilities, firstPage] = await Promise.all([api.capabilities(), api.jobs()]);
  if (stage.signal.aborted) return;
  draft ??= newDraft(capabilities);
  stage.show("", draft.element, pastJobs(firstPage, stage.signal));
  draft.element.querySelector(".notice")?.scrollIntoView({ block: "nearest" });
  draft.form.acceptDrops(stage.signal);
  draft.uploader.shownUntil(stage.signal);
}

function newDraft(capabilities) {
  const card = h("section", { class: "card", "aria-label": "New separation" });
  const uploader = new Uploader(card, capabilities.limits, (busy) => {
    form.element.hidden = example.disabled = busy;
  });
  const form = separationForm(capabilities, (fields) => uploader.send(fields));
  card.append(form.element);

  const trouble = troubleSpot();
  async function tryExample() {
    const fields = new FormData();
    trouble.clear();
    fields.append("audio", await api.exampleFile());
    await uploader.send(fields, { tour: true });
  }
  const example = h(
    "button",
    { class: "primary large", onclick: () => tryExample().catch(trouble.show) },
    icon("play"),
    "Try the example",
  );

  const invitation = h(
    "section",
    { class: "invitation" },
    strands(),
    h("h1", {}, "Hear each voice on its own."),
    h(
      "p",
      {},
      "Bring a recording made with two or more microphones, and get one track for each " +
        "person, even where they all talk at once.",
    ),
    example,
    trouble.element,
  );
  return { element: h("div", { class: "start" }, invitation, card), form, uploader };
}
