// Deleting a job, after asking.

import * as api from "../api.js";
import { h, iconButton } from "../dom.js";
import { troubleSpot } from "../notices.js";
import { jobName } from "./facts.js";

function ask(job, onDeleted) {
  const trouble = troubleSpot();

  async function erase() {
    try {
      await api.erase(job.id);
    } catch (problem) {
      if (problem.code !== "job_not_found") return trouble.show(problem);
    }
    dialog.close();
    onDeleted();
  }

  const dialog = h(
    "dialog",
    { class: "card lone", "aria-labelledby": "question", onclose: () => dialog.remove() },
    h("h2", { id: "question" }, "Delete this separation?"),
    h("p", {}, "This erases the upload of ", h("bdi", {}, jobName(job)), " and its tracks."),
    trouble.element,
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
  return iconButton("trash", `Delete ${jobName(job)}`, () => ask(job, onDeleted), {
    title: "Delete",
  });
}
