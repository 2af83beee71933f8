// One track's row: its name, buttons and figures beside its picture.

import { h, icon } from "../dom.js";
import { percent } from "../format.js";
import { trackTitle } from "./mix.js";

function verdict({ spare, confidence }) {
  if (spare) return "Silent spare track";
  if (confidence >= 0.75) return "Likely clean";
  return confidence >= 0.5 ? "Probably clean" : "May hold other voices";
}

function scoreList(scores) {
  const score = (name) =>
    h("div", {}, h("dt", {}, name.toUpperCase()), h("dd", {}, scores[name]?.toFixed(1) ?? "–"));
  return [
    h("dl", { class: "scores" }, ["sdr", "sir", "sar", "isr", "mer"].map(score)),
    scores.reason && h("p", { class: "fine" }, scores.reason),
  ];
}

function figures({ facts, scores }) {
  if (!facts) return h("p", { class: "fine" }, "Noise, hum and all else that is no talker");
  const confidence = facts.spare ? "" : ` · ${percent(facts.confidence)} confidence`;
  return [
    facts.name && h("p", {}, h("b", {}, facts.name)),
    h("p", { class: "fine" }, h("b", {}, verdict(facts)), confidence),
    h("p", { class: "fine" }, `Heard ${percent(facts.active_share)} of the time`),
    scores && scoreList(scores),
  ];
}

/** `source` has the `facts`, `scores` and `url` of a source, only the `url` of the
 * background, and is null for the mixture. */
export function lane(name, source, picture, player, mix) {
  const title = trackTitle(name);
  const toggle = (label, onclick) =>
    h("button", { class: "toggle", "aria-label": `${label} ${title}`, onclick }, label);
  const solo = toggle("Solo", () => {
    mix.toggleSolo(name);
    if (mix.solo) player.play();
  });
  const mute = toggle("Mute", () => mix.toggleMute(name));
  const link = { class: "button quiet", "aria-label": `Download ${title}`, title: "Download" };

  const element = h(
    "section",
    { class: "lane", "data-track": name, "aria-label": title },
    h(
      "div",
      { class: "lane-head" },
      h("h2", {}, title),
      solo,
      source && [mute, h("a", { ...link, href: source.url, download: true }, icon("download"))],
    ),
    h(
      "div",
      { class: "figures" },
      source ? figures(source) : h("p", { class: "fine" }, "The recording as it came, with every source"),
    ),
    picture,
  );

  function refresh() {
    solo.ariaPressed = mix.solo === name;
    mute.ariaPressed = mix.muted.has(name);
    element.classList.toggle("audible", mix.isAudible(name));
  }

  mix.addEventListener("change", refresh);
  return element;
}
