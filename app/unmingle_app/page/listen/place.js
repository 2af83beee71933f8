// Keeps the time, the view, the loop and what is playing in the address, to come back to or to share.

import { jobAddress, readAddress } from "../address.js";

const WRITE_MS = 500; // Browsers limit how often an address may be replaced.

const rounded = (...times) => times.map((time) => +time.toFixed(2)).join("-");

function stretchIn(text) {
  const [start, end] = text?.split("-").map(Number) ?? [];
  return start < end ? [start, end] : null;
}

export function goTo(place, { player, mix, view }) {
  const [shown, looped] = [place.view, place.loop].map(stretchIn);
  mix.set(place.solo, place.mute?.split(",") ?? []);
  view.place(shown?.[0] ?? 0, 0, shown ? shown[1] - shown[0] : view.seconds);
  player.rest(Number(place.t) || 0);
  if (looped) player.markLoop(...looped);
}

export function keepInAddress(id, { player, mix, view, signal }) {
  let timer = null;

  function write() {
    if (signal.aborted || readAddress().id !== id) return;
    const address = jobAddress(id, {
      t: player.time && rounded(player.time),
      solo: mix.solo,
      mute: [...mix.muted].join(),
      view: !view.whole && rounded(view.start, view.end),
      loop: player.loop && rounded(...player.loop),
    });
    if (address !== location.hash) history.replaceState(null, "", address);
  }

  function writeSoon() {
    timer ??= setTimeout(() => write((timer = null)), WRITE_MS);
  }

  player.addEventListener("move", writeSoon);
  for (const each of [player, mix, view]) each.addEventListener("change", writeSoon);
}
