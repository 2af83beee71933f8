// What a listener can do. A button and its key call the same one.

const STEP_SECONDS = 5;

export function actions({ player, mix, view, overlaps }) {
  function solo(name) {
    mix.toggleSolo(name);
    if (mix.solo) player.play();
  }

  /** Of the overlap at the playhead, or else of what is in view. */
  function loop() {
    if (player.loop) return player.endLoop();
    const number = overlaps.current;
    player.markLoop(...(number === null ? [view.start, view.end] : overlaps.stretch(number)));
    player.playLoop();
  }

  function soloNext(step) {
    const name = mix.names.at((Math.max(mix.names.indexOf(mix.solo), 0) + step) % mix.names.length);
    solo(name);
    document.querySelector(`.lane[data-track="${name}"]`).scrollIntoView({ block: "nearest" });
  }

  return {
    solo,
    soloNext,
    mute: (name) => mix.toggleMute(name),
    play: () => player.toggle(),
    skip: (step) => player.seek(player.time + step * Math.min(STEP_SECONDS, view.span / 10)),
    scroll: (step) => view.scroll(step / 4),
    zoom: (step) => view.zoom(2 ** step, view.holds(player.time) ? player.time : view.timeAt(0.5)),
    showAll: () => view.showAll(),
    overlap: (step) => (step > 0 ? overlaps.next() : overlaps.previous()),
    loop,
  };
}
