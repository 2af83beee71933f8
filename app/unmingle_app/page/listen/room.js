// A finished job's tracks, put together to be listened to.

import { h, setText } from "../dom.js";
import { troubleSpot } from "../notices.js";
import { actions } from "./actions.js";
import { lane } from "./lane.js";
import { legend } from "./legend.js";
import { MIXTURE, Mix } from "./mix.js";
import { readLayout } from "./mp3.js";
import { Overlaps } from "./overlaps.js";
import { overview } from "./overview.js";
import { picture } from "./picture.js";
import { goTo, keepInAddress } from "./place.js";
import { Player } from "./player.js";
import { ruler } from "./ruler.js";
import { Sheets } from "./sheets.js";
import { shortcuts } from "./shortcuts.js";
import { Tour } from "./tour.js";
import { transport } from "./transport.js";
import { Viewport } from "./viewport.js";

/** With more, the lanes start out low, without their spectrograms. */
const MOST_TALL_LANES = 6;

/** The view turns the page when the playhead leaves it, unless it was scrolled away. */
function followPlayhead({ player, view }) {
  let last = 0;
  player.addEventListener("seek", () => view.holds(player.time) || view.place(player.time, 0.5));
  player.addEventListener("move", () => {
    const { time, playing } = player;
    if (playing && view.holds(last) && !view.holds(time)) view.place(time, 0.02);
    last = time;
  });
}

/** The playheads and the loop are placed by the style sheet, from shares of the view. */
function showPlaces(deck, { player, view }) {
  function show() {
    const [from, to] = player.loop?.map((time) => view.shareAt(time)) ?? [-1, -1];
    const shares = {
      played: view.shareAt(player.time),
      "played-of-all": player.time / view.seconds,
    };
    for (const [name, share] of Object.entries({ ...shares, "loop-from": from, "loop-to": to })) {
      deck.style.setProperty(`--${name}`, Math.min(Math.max(share, -1), 2));
    }
  }
  player.addEventListener("move", show);
  view.addEventListener("change", show);
}

function switches(deck, tour, lanes) {
  const inTurn = h("button", {
    class: "toggle",
    onclick: () => (tour.running ? tour.stop() : tour.start()),
  });
  const label = () => setText(inTurn, tour.running ? "Stop" : "Play each in turn");
  const spectra = h(
    "button",
    { class: "toggle", onclick: () => setLow(spectra.ariaPressed === "true") },
    "Spectrograms",
  );
  const setLow = (low) => (spectra.ariaPressed = !deck.classList.toggle("low", low));
  tour.addEventListener("change", label);
  label();
  setLow(lanes > MOST_TALL_LANES);
  return h("div", { class: "switches" }, inTurn, spectra);
}

export async function listeningRoom(job, metrics, previews, signal) {
  const layout = await readLayout(previews.tracks[0].audio);
  signal.throwIfAborted();

  const player = new Player(previews, layout, signal);
  const view = new Viewport(previews.seconds);
  const mix = new Mix(
    previews.tracks.map(({ name }) => name),
    job.sources,
  );
  const overlaps = new Overlaps(metrics.sources, player, view);
  const room = { job, metrics, player, view, mix, overlaps, signal };
  room.act = actions(room);
  const tour = new Tour(room);
  mix.addEventListener("change", () =>
    player.setAudible(mix.names.filter((name) => mix.isAudible(name))),
  );

  const [sound, pictures, undrawn] = [troubleSpot(), troubleSpot(), new Set()];
  player.addEventListener("change", () => player.playing && sound.clear());
  player.addEventListener("error", () => sound.show({ code: "unplayable" }));

  const lanes = previews.tracks.map((track) => {
    const facts = metrics.sources.find(({ index }) => String(index) === track.name);
    const sheets = new Sheets(track, previews, layout, signal);
    sheets.addEventListener("error", () => {
      if (!undrawn.size) pictures.show({ code: "undrawable" });
      undrawn.add(sheets);
    });
    sheets.addEventListener("change", () => {
      if (undrawn.delete(sheets) && !undrawn.size) pictures.clear();
    });
    const together = track.name === MIXTURE && { label: "Overlaps", stretches: overlaps.list };
    const marks = facts ? { label: "Heard", stretches: facts.intervals } : together;
    return lane(track.name, facts, picture(sheets, marks, room), room);
  });
  const deck = h("div", { class: "card deck" });
  const timeline = [
    switches(deck, tour, metrics.sources.length),
    overview(metrics.sources, room),
    ruler(room),
  ];
  const troubles = h("div", { class: "troubles" }, sound.element, pictures.element);
  deck.append(transport(room, troubles, timeline), ...lanes);
  followPlayhead(room);
  showPlaces(deck, room);

  /** Call it once the deck is on the page. */
  function open(place, toured) {
    goTo(place, room);
    keepInAddress(job.id, room);
    if (toured) tour.start();
  }

  return { deck, help: [shortcuts(room.act, mix, signal), legend(metrics, previews)], open };
}
