"""Runs the trained passes over the pieces of a block in which tracks compete.

The first corrects the variances. A later one looks through a short window, in which the onsets and
glides that the long one smears are sharp. Each also adds to the images, and after each the Wiener
filter shares out what they then leave of the mixture. training/refiner/network.py defines a pass.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from onnxruntime import InferenceSession

from unmingle.base.cpus import thread_count
from unmingle.base.progress import Progress, Stage
from unmingle.dsp.arrays import Frequencies, Images
from unmingle.dsp.inference import session
from unmingle.dsp.kernels.threads import in_blocks
from unmingle.dsp.whitening import Whitening
from unmingle.separation.methods.refiner.band import Band
from unmingle.separation.methods.refiner.cuts import cover, stakes
from unmingle.separation.methods.refiner.manifest import FOLDER, Manifest, Pass
from unmingle.separation.methods.refiner.pieces import (
    Piece,
    Planes,
    Tracks,
    heard,
    images_of,
    planes_of,
)
from unmingle.separation.methods.refiner.spec import max_pieces_at_once, piece_frames
from unmingle.separation.methods.spatial.full_rank import FullRank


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
        band, images = Band.of(frequencies, self.manifest), model.images(whitening.backward)
        (_, tracks, channels, frames), within = images.shape, images[: band.bins]
        size = piece_frames(band.bins, tracks, channels, frames)
        first, context = model.first_talker, self.manifest.context_frames
        cuts = cover(heard(within), stakes(within, first), first, size, context)

        def refine(number: slice) -> None:
            seen, kept = cuts[number.start]
            piece = Piece.of(model, whitening, band, seen)
            inner = slice(kept.start - seen.start, kept.stop - seen.start)
            within[..., kept][:, piece.tracks] = self.refined(piece)[: piece.bins, ..., inner]

        passes = self.manifest.passes if cuts else ()
        in_blocks(lambda n: self._network(passes[n.start]), len(passes), 1)  # Load each just once.
        most = max_pieces_at_once(size, band.bins, tracks, channels)
        threads = min(thread_count(), most)
        in_blocks(refine, len(cuts), 1, progress=progress, stage=Stage.REFINING, threads=threads)
        return images

    def refined(self, piece: Piece) -> Images:
        """The piece's images after all passes. Its variances are changed."""
        images = piece.images()
        seen, talkers = piece.audible(images)
        if len(seen) < 2:
            return images
        means, cues = np.zeros_like(images), piece.cues(talkers)
        for each in self.manifest.passes:
            own = images if len(seen) == images.shape[1] else images[:, seen]
            added = self._added(each, piece, talkers, own, cues)
            means[:, seen] += added * piece.sounding[seen, None]
            means = images = piece.images(means)
        return images

    def _added(
        self, each: Pass, piece: Piece, talkers: Tracks, images: Images, cues: Planes
    ) -> Images:
        """What one pass adds to the images of these talkers, after any background's."""
        network, (_, tracks, _, frames) = self._network(each), images.shape
        if each.window is None:
            inputs = {"images": planes_of(images, len(talkers)), "cues": cues}
            added, changes = network.run(None, inputs)
            for track, change in zip(talkers, changes[:, : piece.bins, None], strict=True):
                piece.model.log_variances[:, piece.model.track_of_class == track] += change
            return images_of(added, tracks)
        band = Band(each.window // 2)
        count = band.frames(piece.band.samples(frames), self.manifest.frames_multiple)
        planes = planes_of(band.images(piece.band.signals(images), count), len(talkers))
        [added] = network.run(None, {"images": planes})
        return piece.band.images(band.signals(images_of(added, tracks)), frames)

    def _network(self, each: Pass) -> InferenceSession:
        return session(self.folder / f"{each.name}.onnx")
