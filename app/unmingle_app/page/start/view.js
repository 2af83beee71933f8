// The first view: the invitation, the form and past jobs.

import * as api from "../api.js";
import { h, icon } from "../dom.js";
import { openJob } from "../job/view.js";
import { errorNotice } from "../notices.js";
import { separationForm } from "./form.js";
import { pastJobs } from "./past-jobs.js";
import { strands } from "./strands.js";
import { upload } from "./upload.js";

export async function startView(stage) {
  const [capabilities, firstPage] = await Promise.all([api.capabilities(), api.jobs()]);
  const trouble = h("div", { class: "trouble" });
  const form = separationForm(capabilities, trouble, send, stage.signal);
  const card = h("section", { class: "card", "aria-label": "New separation" }, form);
  const example = h(
    "button",
    { class: "primary large", onclick: () => send(api.exampleForm(), { tour: true }) },
    icon("play"),
    "Try the example",
  );

  /** The form is only hidden meanwhile, so a refusal loses none of what was chosen. */
  async function send(fields, manner) {
    const opener = document.activeElement;
    trouble.replaceChildren();
    example.disabled = true;
    try {
      fields = await fields;
      form.hidden = true;
      const job = await upload(card, fields, capabilities.limits, stage.signal);
      if (job) return openJob(job.id, manner);
    } catch (problem) {
      trouble.replaceChildren(errorNotice(problem));
    }
    form.hidden = example.disabled = false;
    opener.focus();
  }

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
  );
  stage.show("", h("div", { class: "start" }, invitation, card), pastJobs(firstPage, stage.signal));
}
