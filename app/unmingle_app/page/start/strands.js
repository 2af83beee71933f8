// The picture above the headline: three tangled waves that come apart.

import { svg } from "../dom.js";

function strand(number) {
  const points = Array.from({ length: 221 }, (_, step) => {
    const x = step / 220;
    const apart = 1 / (1 + Math.exp(14 * (0.5 - x)));
    const swell = Math.sin(Math.PI * x) ** 0.6 * (1 + 0.4 * Math.sin(17 * x + 2.3 * number));
    const wave = Math.sin((34 + 13 * number) * x + number) * swell * (24 - 16 * apart);
    return [2 + 436 * x, 56 + 38 * (number - 2) * apart + wave].map((at) => at.toFixed(1));
  });
  return svg("polyline", { "data-track": number, points: points.join(" ") });
}

export function strands() {
  const attributes = { class: "strands", viewBox: "0 0 440 112", "aria-hidden": "true" };
  return svg("svg", attributes, [1, 2, 3].map(strand));
}
