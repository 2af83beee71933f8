// A job at its own address: waiting, running, and then however it ended.

import * as api from "../api.js";
import { h, icon } from "../dom.js";
import { duration, percent } from "../format.js";
import { listeningRoom } from "../listen/room.js";
import { errorNotice, warningNotice } from "../notices.js";
import { progressPanel } from "../progress.js";
import { stageName } from "../words.js";
import { deleteButton } from "./delete.js";
import { jobAddress, jobFacts, jobName } from "./facts.js";

const STAYS = "You can close this page. The work goes on, and this address keeps it.";
const FIRST_RUN = "It plays when it is ready. A new installation first has to compile its code.";

let jobToTour = null;

/** Go to a job. With `tour`, its tracks play in turn as soon as they are ready. */
export function openJob(id, { tour = false } = {}) {
  jobToTour = tour ? id : null;
  location.hash = jobAddress(id);
}

export async function jobView(stage, id) {
  const tour = jobToTour === id;
  jobToTour = null;
  let job = await api.job(id);
  if (api.isUnfinished(job)) job = await waitFor(stage, job, tour ? FIRST_RUN : STAYS);
  if (stage.signal.aborted) return;
  if (job.status !== "succeeded") return show(stage, job, withoutResults(job));

  const room = await listeningRoom(job, stage.signal);
  show(stage, job, job.warnings.map(warningNotice), room.element);
  room.open({ tour });
}

function show(stage, job, ...content) {
  const archive = { class: "button", href: api.archiveUrl(job.id), download: true };
  const header = h(
    "div",
    { class: "job-header" },
    h("a", { class: "back", href: "#/" }, icon("left"), "All separations"),
    h("h1", {}, h("bdi", {}, jobName(job))),
    h("p", {}, jobFacts(job).join(" · ")),
    h(
      "div",
      { class: "actions" },
      job.status === "succeeded" && h("a", archive, icon("download"), "Download all"),
      deleteButton(job, () => location.replace("#/")),
    ),
  );
  stage.show(jobName(job), h("div", { class: "job" }, header, content));
}

function waitFor(stage, job, reassurance) {
  const trouble = h("div", { class: "trouble" });
  const complain = (problem) => trouble.replaceChildren(errorNotice(problem));
  const panel = progressPanel(() => api.cancel(job.id).catch(complain));

  function onChange({ status, queue_position: place, progress }) {
    if (status === "queued") {
      const line = place > 1 ? `Number ${place} in the queue` : "Next in the queue";
      return panel.update("Waiting for its turn", null, line);
    }
    const left = progress.seconds_left ? ` · about ${duration(progress.seconds_left)} left` : "";
    panel.update(stageName(progress.stage), progress.fraction, percent(progress.fraction) + left);
  }

  function onConnection(connected) {
    if (connected) trouble.replaceChildren();
    else if (!trouble.firstChild) complain({ code: "unreachable", detail: "Still trying." });
  }

  onChange(job);
  show(
    stage,
    job,
    trouble,
    h("section", { class: "card waiting" }, panel.element, h("p", { class: "fine" }, reassurance)),
  );
  return api.follow(job, { onChange, onConnection, signal: stage.signal });
}

function withoutResults({ error }) {
  return h(
    "section",
    { class: "card outcome" },
    h("h2", {}, error ? "This recording couldn't be separated" : "This separation was canceled"),
    error ? errorNotice(error) : h("p", {}, "No tracks were made. Send it again to start over."),
    h("a", { class: "button primary", href: "#/" }, "Separate a recording"),
  );
}
