// The controls that all tracks share. They stay in sight, and so do their errors.

import { h, icon, iconButton, setText } from "../dom.js";
import { clock, count } from "../format.js";

const MOST_GAIN = 4;

function playing({ player, mix, overlaps, act }) {
  const play = h("button", { class: "play", onclick: act.play });
  const time = h("span");
  const heard = h("strong", { role: "status" });

  player.addEventListener("move", () => {
    play.classList.toggle("buffering", player.buffering);
    const number = overlaps.current;
    const together = number === null ? [] : overlaps.tracks(number).map((name) => mix.title(name));
    const place = `${clock(player.time)} / ${clock(Math.round(player.seconds))}`;
    setText(time, together.length ? `${place} · ${together.join(", ")}` : place);
  });
  for (const each of [player, mix]) {
    each.addEventListener("change", () => {
      const label = player.playing && !player.blocked ? "Pause" : "Play";
      if (play.ariaLabel !== label) play.replaceChildren(icon(label.toLowerCase()));
      play.ariaLabel = label;
      heard.dataset.track = mix.solo ?? "";
      setText(heard, String(mix));
    });
  }
  return h("div", { class: "playing" }, play, h("div", { class: "now" }, heard, time));
}

function overlapSteps({ player, overlaps, act }) {
  const { length } = overlaps.list;
  const label = h("span", { "aria-live": "off" });
  player.addEventListener("move", () => {
    const number = overlaps.current;
    const all = length ? count(length, "overlap") : "No overlaps";
    setText(label, number === null ? all : `Overlap ${number + 1} of ${length}`);
  });
  return h(
    "div",
    { class: "group steps" },
    iconButton("previous", "Previous overlap", () => act.overlap(-1), { disabled: !length }),
    label,
    iconButton("next", "Next overlap", () => act.overlap(1), { disabled: !length }),
  );
}

function looking({ player, act }) {
  const loop = iconButton("loop", "Loop", act.loop, { "aria-pressed": "false" });
  player.addEventListener("change", () => (loop.ariaPressed = Boolean(player.loop)));
  return h(
    "div",
    { class: "group" },
    iconButton("minus", "Zoom out", () => act.zoom(-1)),
    iconButton("plus", "Zoom in", () => act.zoom(1)),
    iconButton("whole", "Show all", act.showAll),
    loop,
  );
}

/** The middle of the slider leaves the level as it is. */
function volume({ player }) {
  const oninput = ({ target }) => player.setVolume(MOST_GAIN * (target.valueAsNumber / 100) ** 2);
  const slider = h("input", { type: "range", value: 50, "aria-label": "Volume", oninput });
  return h("div", { class: "volume" }, icon("volume"), slider);
}

export function transport(room, ...below) {
  const tools = h("div", { class: "tools" }, overlapSteps(room), looking(room));
  return h("div", { class: "transport" }, playing(room), tools, volume(room), below);
}
