"""Runs the trained passes over the pieces of a block in which tracks compete.

The first corrects the variances. A later one looks through a short window, in which the onsets and
glides that the long one smears are sharp. Each also adds to the images, and after each the Wiener
filter shares out what they then leave of the mixture. training/refiner/network.py defines a pass.
"""

from dataclasses import dataclass
from functools import cached_property
from math import ceil
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from unmingle.base.cpus import thread_count
from unmingle.base.progress import Progress, Stage
from unmingle.base.spans import Flags, merged, spans_of
from unmingle.dsp.arrays import TINY, Frequencies, Images
from unmingle.dsp.inference import session
from unmingle.dsp.kernels.lanes import whole_lanes
from unmingle.dsp.kernels.threads import in_blocks
from unmingle.dsp.whitening import Whitening
from unmingle.separation.methods.refiner.band import Band
from unmingle.separation.methods.refiner.manifest import FOLDER, Manifest, Pass
from unmingle.separation.methods.refiner.pieces import (
    Piece,
    Planes,
    energies,
    heard,
    images_of,
    planes_of,
)
from unmingle.separation.methods.refiner.spec import max_pieces_at_once, piece_frames
from unmingle.separation.methods.spatial.full_rank import FullRank

_GUIDANCE = 0.5
"""Above the band, the weight of a track's course in time at the top of it, against its own."""


@dataclass(frozen=True)
class Refiner:
    folder: Path = FOLDER
    """Of the manifest and its passes."""

    @cached_property
    def manifest(self) -> Manifest:
        return Manifest.read(self.folder)

    def __call__(
        self, model: FullRank, whitening: Whitening, frequencies: Frequencies, progress: Progress
    ) -> Images:
        band, images = Band.of(frequencies, self.manifest), model.silence(whitening.channels)
        (bins, tracks, channels, frames), within = images.shape, images[: band.bins]
        model.add_images(whitening.backward, range(len(within)), images)
        size, context = piece_frames(band.bins, tracks, channels), self.manifest.context_frames
        contested = heard(within).sum(axis=0) > 1
        cuts = _cuts(contested, size, context)

        def refine(number: slice) -> None:
            kept = cuts[number.start]
            length = min(whole_lanes(kept.stop - kept.start + 2 * context), frames)
            first = min(max(kept.start - context, 0), frames - length)
            piece = Piece.of(model, whitening, band, slice(first, first + length))
            refined = self.refined(piece)[: piece.bins, ..., kept.start - first : kept.stop - first]
            within[..., kept][:, piece.tracks] = refined

        most = max_pieces_at_once(size + 2 * context, band.bins, tracks, channels)
        threads = min(thread_count(), most)
        in_blocks(refine, len(cuts), 1, progress=progress, stage=Stage.REFINING, threads=threads)
        if bins > band.bins:
            _guide(model, within, contested)
            model.add_images(whitening.backward, range(band.bins, bins), images)
        return images

    def refined(self, piece: Piece) -> Images:
        """The piece's images after all passes. Its variances are changed."""
        images = piece.images()
        seen = np.flatnonzero(heard(images).any(axis=1))
        if len(seen) < 2:
            return images
        means, cues = np.zeros_like(images), piece.cues()[:, seen]
        for each in self.manifest.passes:
            own = images if len(seen) == images.shape[1] else images[:, seen]
            means[:, seen] += self._added(each, piece, seen, own, cues) * piece.sounding[seen, None]
            means = images = piece.images(means)
        return images

    def _added(
        self, each: Pass, piece: Piece, seen: NDArray[np.intp], images: Images, cues: Planes
    ) -> Images:
        """What one pass adds to the images of the tracks that it sees."""
        network, frames = session(self.folder / f"{each.name}.onnx"), images.shape[3]
        inputs = {"background": piece.background[seen]}
        if each.window is None:
            added, changes = network.run(None, inputs | {"images": planes_of(images), "cues": cues})
            for track, change in zip(seen, changes[:, : piece.bins, None], strict=True):
                piece.model.log_variances[:, piece.model.track_of_class == track] += change
            return images_of(added)
        band = Band(each.window // 2)
        count = band.frames(piece.band.samples(frames), self.manifest.frames_multiple)
        inputs["images"] = planes_of(band.images(piece.band.signals(images), count))
        return piece.band.images(band.signals(images_of(network.run(None, inputs)[0])), frames)


def _guide(model: FullRank, within: Images, contested: Flags) -> None:
    """Draw the log variances above the band towards the tracks' energies in its top quarter.

    A sibilant fills both at once. Each class keeps its mean in each bin, which is its spectrum.
    """
    top, above = energies(within[len(within) * 3 // 4 :]), model.log_variances[len(within) :]
    gaps = np.log(top + 1e-4 * top.sum(axis=0) + np.float32(TINY))[model.track_of_class] - above
    guided = model.sounding * contested
    means = np.einsum("fnt,nt->fn", gaps, guided) / np.maximum(guided.sum(axis=1), 1)
    above += _GUIDANCE * guided * (gaps - means[..., None])


def _cuts(contested: Flags, size: int, context: int) -> list[slice]:
    """Cover these frames. Two are joined if their contexts would cost more, and a long run is
    cut into an even number, so that two threads end together."""
    spans, after, cuts = spans_of(contested), np.array([0, 2 * context]), []
    for start, stop in merged(spans + after) - after if len(spans) else ():
        count = 1 if stop - start <= size // 2 else 2 * ceil((stop - start) / (2 * size))
        step = whole_lanes(ceil((stop - start) / count))
        cuts += [slice(first, min(first + step, stop)) for first in range(start, stop, step)]
    return cuts
