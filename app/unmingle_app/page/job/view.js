// A job at its own address: waiting, running, and then however it ended.

import { jobAddress } from "../address.js";
import * as api from "../api.js";
import { h, icon } from "../dom.js";
import { duration, percent } from "../format.js";
import { listeningRoom } from "../listen/room.js";
import { errorNotice, troubleSpot, warningNotices } from "../notices.js";
import { progressPanel } from "../progress.js";
import { stageName } from "../words.js";
import { deleteButton } from "./delete.js";
import { jobFacts, jobName } from "./facts.js";
import { rerunOffer, retryButton } from "./rerun.js";

const STAYS = "You can close this page. The work goes on, and this address keeps it.";
const FIRST_RUN = "It plays when it is ready. A new installation first has to compile its code.";

let jobToTour = null;

/** Go to a job. With `tour`, its tracks play in turn as soon as they are ready. */
export function openJob(id, { tour = false } = {}) {
  jobToTour = tour ? id : null;
  location.hash = jobAddress(id);
}

export async function jobView(stage, id, place) {
  const tour = jobToTour === id;
  jobToTour = null;
  let job = await api.job(id);
  if (api.isUnfinished(job)) job = await waitFor(stage, job, tour ? FIRST_RUN : STAYS);
  if (stage.signal.aborted) return;
  if (job.status !== "succeeded") return show(stage, job, withoutResults(job));

  const [metrics, previews] = await Promise.all([api.metrics(id), api.previews(id)]);
  const room = await listeningRoom(job, metrics, previews, stage.signal);
  const below = [rerunOffer(job, metrics.count), room.help];
  show(stage, job, warningNotices(job.warnings), ownFiles(job), room.deck, below);
  room.open(place, tour);
}

function show(stage, job, ...content) {
  const archive = { class: "button", href: api.archiveUrl(job.id), download: true };
  const header = h(
    "div",
    { class: "job-header" },
    h("a", { class: "back", href: "#/" }, icon("left"), "All separations"),
    h("h1", {}, h("bdi", {}, jobName(job))),
    h("p", {}, jobFacts(job)),
    h(
      "div",
      { class: "actions" },
      job.status === "succeeded" &&
        h("a", archive, icon("download"), h("span", {}, "Download all")),
      deleteButton(job, () => location.replace("#/")),
    ),
  );
  stage.show(jobName(job), h("div", { class: "job" }, header, content));
}

function ownFiles({ own_files: files }) {
  const link = ({ name, url }) =>
    h("a", { class: "button", href: url, download: true }, icon("download"), h("bdi", {}, name));
  return (
    files.length > 0 &&
    h(
      "section",
      { class: "card offers offer", "aria-label": "Your files" },
      h("p", {}, h("b", {}, "Your files without the bleed."), " Each lines up with its original."),
      h("div", { class: "choices" }, files.map(link)),
    )
  );
}

function waitFor(stage, job, reassurance) {
  const trouble = troubleSpot();
  const panel = progressPanel(() => api.cancel(job.id).catch(trouble.show));

  function onChange({ status, queue_position: place, progress }) {
    if (status === "queued") {
      const line = place > 1 ? `Number ${place} in the queue` : "Next in the queue";
      return panel.update("Waiting for its turn", null, line);
    }
    const left = progress.seconds_left ? ` · about ${duration(progress.seconds_left)} left` : "";
    panel.update(stageName(progress.stage), progress.fraction, percent(progress.fraction) + left);
  }

  let wasConnected = true;
  function onConnection(connected) {
    if (connected === wasConnected) return;
    wasConnected = connected;
    if (connected) trouble.clear();
    else trouble.show({ code: "unreachable", detail: "Still trying." });
  }

  onChange(job);
  const note = h("p", { class: "fine" }, reassurance);
  show(stage, job, h("section", { class: "card waiting" }, panel.element, trouble.element, note));
  return api.follow(job, { onChange, onConnection, signal: stage.signal });
}

function withoutResults(job) {
  const { error } = job;
  return h(
    "section",
    { class: "card outcome" },
    h("h2", {}, error ? "This recording couldn't be separated" : "This separation was canceled"),
    error ? errorNotice(error) : h("p", {}, "No tracks were made."),
    job.input && error?.status !== 422 && retryButton(job),
    h("a", { class: "button", href: "#/" }, "Separate another recording"),
  );
}
