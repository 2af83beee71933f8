// One track's row: its name, buttons and figures beside its picture.

import * as api from "../api.js";
import { h, icon } from "../dom.js";
import { duration, percent } from "../format.js";
import { troubleSpot } from "../notices.js";
import { BACKGROUND, MIXTURE } from "./mix.js";
import { laneTitle } from "./title.js";

const ABOUT = {
  [MIXTURE]: "The recording as it came",
  [BACKGROUND]: "Noise, and all that is no talker",
};
const SCORES = ["sdr", "sir", "sar", "isr", "mer"];

/** The least estimated SDR for each. */
const QUALITIES = [
  [18, "good", "Very clean"],
  [12, "good", "Clean"],
  [6, "fair", "Some bleed"],
  [-Infinity, "poor", "May hold other voices"],
];

/** Jobs of version 0.1.0 have only the chance that the SDR is over 6 dB. */
function quality({ estimated_sdr: sdr, confidence }) {
  const fromChance = confidence >= 0.5 ? ["fair", "Probably clean"] : QUALITIES.at(-1).slice(1);
  const [grade, words] =
    sdr == null ? fromChance : QUALITIES.find(([least]) => sdr >= least).slice(1);
  return h("b", { class: `quality ${grade}` }, words);
}

function scoreList(scores, references) {
  const score = (name) =>
    h("div", {}, h("dt", {}, name.toUpperCase()), h("dd", {}, scores[name]?.toFixed(1) ?? "–"));
  return [
    scores.reference &&
      h("p", { class: "fine" }, "Against ", h("bdi", {}, references[scores.reference - 1])),
    scores.reference && h("dl", { class: "scores" }, SCORES.map(score)),
    scores.reason && h("p", { class: "fine" }, scores.reason),
  ];
}

function figures(facts, job, metrics) {
  if (facts.spare) return h("p", { class: "fine" }, "Silent: nobody was found for it");
  const seconds = facts.intervals.reduce((sum, { start, end }) => sum + end - start, 0);
  const verb = facts.kind === "other" ? "Sounds" : "Speaks";
  const time = seconds
    ? `${verb} ${duration(seconds)} (${percent(facts.active_share)})`
    : "Barely heard";
  const scores = metrics.scores?.find(({ index }) => index === facts.index);
  return [
    h("p", { class: "fine" }, h("span", {}, time), quality(facts)),
    scores && scoreList(scores, job.references),
  ];
}

function downloadUrl(name, { sources, background, own_files: own, options }) {
  if (name === BACKGROUND) return background.url;
  const files = own.length === sources.length && !options.join ? own : sources;
  return files[name - 1]?.url;
}

/** `facts` are a source's. The mixture and the background have none. */
export function lane(name, facts, picture, { job, metrics, mix, act }) {
  const trouble = troubleSpot();
  async function rename(talker) {
    trouble.clear();
    const names = job.sources.map(({ index }) => (index === facts.index ? talker : null));
    const renamed = await api.rename(job.id, names).catch(trouble.show);
    if (renamed) mix.setTalkers(renamed.sources);
    return Boolean(renamed);
  }

  const solo = h("button", { class: "toggle", onclick: () => act.solo(name) }, "Solo");
  const mute = h("button", { class: "toggle", onclick: () => act.mute(name) }, "Mute");
  const link = {
    class: "button quiet",
    title: "Download",
    href: downloadUrl(name, job),
    download: true,
  };
  const download = h("a", link, icon("download"));
  const title = laneTitle(name, mix, facts && rename);
  const element = h(
    "section",
    { class: "lane", "data-track": name },
    h("div", { class: "lane-head" }, title, solo, name !== MIXTURE && [mute, download]),
    h(
      "div",
      { class: "figures" },
      facts ? figures(facts, job, metrics) : h("p", { class: "fine" }, ABOUT[name]),
    ),
    picture,
    trouble.element,
  );

  mix.addEventListener("change", () => {
    element.ariaLabel = mix.title(name);
    solo.ariaLabel = `Solo ${mix.title(name)}`;
    mute.ariaLabel = `Mute ${mix.title(name)}`;
    download.ariaLabel = `Download ${mix.title(name)}`;
    solo.ariaPressed = mix.solo === name;
    mute.ariaPressed = mix.muted.has(name);
    element.classList.toggle("audible", Boolean(mix.solo || mix.muted.size) && mix.isAudible(name));
    element.classList.toggle(
      "unheard",
      Boolean(mix.solo || mix.muted.size) && !mix.isAudible(name),
    );
  });
  return element;
}
