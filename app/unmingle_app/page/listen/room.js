// A finished job's tracks, put together to be listened to.

import * as api from "../api.js";
import { h } from "../dom.js";
import { errorNotice } from "../notices.js";
import { lane } from "./lane.js";
import { legend } from "./legend.js";
import { BACKGROUND, MIXTURE, Mix } from "./mix.js";
import { readLayout } from "./mp3.js";
import { picture } from "./picture.js";
import { Player } from "./player.js";
import { shortcuts } from "./shortcuts.js";
import { Tour } from "./tour.js";
import { transport } from "./transport.js";

function sourceNamed(name, job, metrics) {
  if (name === MIXTURE) return null;
  if (name === BACKGROUND) return { url: job.background.url };
  const among = (entries) => entries?.find(({ index }) => String(index) === name);
  const { url } = among(job.sources);
  return { facts: among(metrics.sources), scores: among(metrics.scores), url };
}

export async function listeningRoom(job, signal) {
  const [metrics, previews] = await Promise.all([api.metrics(job.id), api.previews(job.id)]);
  const layout = await readLayout(previews.tracks[0].audio);
  signal.throwIfAborted();

  const player = new Player(previews, layout, signal);
  const mix = new Mix(previews.tracks.map(({ name }) => name));
  const tour = new Tour(player, mix, metrics.sources);
  mix.addEventListener("change", () => {
    for (const name of mix.names) player.setAudible(name, mix.isAudible(name));
  });

  const trouble = h("div", { class: "trouble" });
  player.addEventListener("change", () => player.playing && trouble.replaceChildren());
  player.addEventListener("error", () => {
    trouble.replaceChildren(errorNotice({ code: "unplayable" }));
  });

  const pictures = [];
  const lanes = previews.tracks.map((track) => {
    const source = sourceNamed(track.name, job, metrics);
    pictures.push(picture(track, source?.facts?.intervals, player, signal));
    return lane(track.name, source, pictures.at(-1).element, player, mix);
  });
  const controls = transport(player, mix, tour, (share) => {
    deck.style.setProperty("--played", share);
  });
  const deck = h("div", { class: "card deck" }, controls, lanes);

  /** Call it once the element is on the page. */
  function open(manner) {
    for (const each of pictures) each.draw();
    mix.setSolo(MIXTURE);
    if (manner.tour) tour.start();
  }

  const keys = shortcuts(player, mix, signal);
  return { element: [trouble, deck, keys, legend(metrics, previews)], open };
}
