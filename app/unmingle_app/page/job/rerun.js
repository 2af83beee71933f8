// Separating a job's recording again, with no new upload.

import { jobAddress } from "../address.js";
import * as api from "../api.js";
import { h, icon } from "../dom.js";
import { count, percent } from "../format.js";
import { troubleSpot } from "../notices.js";

const MOST_SOURCES = 16;

function question(counted, sources) {
  if (!counted) return `You asked for ${count(sources, "source")}. Is that wrong?`;
  return (
    `Auto found ${count(counted.sources, "source")}, and is ${percent(counted.confidence)} sure. ` +
    "Is a voice missing, or split in two?"
  );
}

/** The service copies the recording first, which takes a while if it is long. */
function starter(job) {
  const trouble = troubleSpot();
  const status = h("p", { class: "fine", role: "status", hidden: true });
  async function start(options) {
    const buttons = status.parentElement.querySelectorAll("button");
    const setBusy = (busy) => {
      for (const button of buttons) button.disabled = busy;
      status.hidden = !busy;
      status.textContent = busy ? "Starting…" : "";
    };
    trouble.clear();
    setBusy(true);
    const again = await api.rerun(job.id, options).catch(trouble.show);
    setBusy(false);
    if (again && status.isConnected) location.hash = jobAddress(again.id);
  }
  return { start, trouble: [status, trouble.element] };
}

/** For a job that succeeded. `counted` is what Auto found, if it counted. */
export function rerunOffer(job, counted) {
  const { start, trouble } = starter(job);
  const { sources, microphone, join } = job.options;
  const fewest = microphone === "own" ? sources : 1; // Fewer would leave someone's file empty.
  const likely = [...new Set([sources - 1, sources + 1, counted?.runner_up])]
    .filter((number) => number >= fewest && number <= MOST_SOURCES && number !== sources)
    .sort((one, other) => one - other);
  const choice = (value, label) => h("button", { onclick: () => start({ sources: value }) }, label);
  const others = Array.from({ length: MOST_SOURCES }, (_, n) => n + 1).filter(
    (number) => number !== sources && !likely.includes(number),
  );
  const row = (text, ...buttons) =>
    h("div", { class: "offer" }, h("p", {}, text), h("div", { class: "choices" }, buttons));
  return h(
    "section",
    { class: "card offers", "aria-label": "Separate again" },
    row(
      question(counted, sources),
      likely.map((number) => choice(number, `Run again with ${number}`)),
      !counted && choice("auto", "Count them"),
      h(
        "details",
        {},
        h("summary", {}, "Another number"),
        h(
          "div",
          { class: "choices" },
          others.map((number) => choice(number, number)),
        ),
      ),
    ),
    job.files.length > 1 &&
      microphone !== "own" &&
      !join &&
      row(
        "Did each person have a microphone of their own?",
        h(
          "button",
          { onclick: () => start({ microphone: "own" }) },
          "Get each file without the bleed",
        ),
      ),
    trouble,
  );
}

/** For a job that was canceled, or that the service failed. */
export function retryButton(job) {
  const { start, trouble } = starter(job);
  return [
    h("button", { class: "primary", onclick: () => start({}) }, icon("again"), "Run it again"),
    trouble,
  ];
}
