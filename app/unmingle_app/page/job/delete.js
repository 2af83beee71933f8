// Deleting a job, after asking.

import * as api from "../api.js";
import { h, icon } from "../dom.js";
import { errorNotice } from "../notices.js";
import { jobName } from "./facts.js";

function ask(job, onDeleted) {
  const trouble = h("div", { class: "trouble" });

  async function erase() {
    try {
      await api.erase(job.id);
    } catch (problem) {
      if (problem.code !== "job_not_found") return trouble.replaceChildren(errorNotice(problem));
    }
    dialog.close();
    onDeleted();
  }

  const dialog = h(
    "dialog",
    { class: "card lone", "aria-labelledby": "question", onclose: () => dialog.remove() },
    h("h2", { id: "question" }, "Delete this separation?"),
    h("p", {}, "This erases the upload of ", h("bdi", {}, jobName(job)), " and its tracks."),
    trouble,
    h(
      "div",
      { class: "actions" },
      h("button", { onclick: () => dialog.close() }, "Keep"),
      h("button", { class: "danger", onclick: erase }, "Delete"),
    ),
  );
  document.querySelector(".view").append(dialog);
  dialog.showModal();
}

export function deleteButton(job, onDeleted) {
  const attributes = { class: "quiet", "aria-label": `Delete ${jobName(job)}`, title: "Delete" };
  return h("button", { ...attributes, onclick: () => ask(job, onDeleted) }, icon("trash"));
}
