"""Runs a method over a recording of any length, in memory that doesn't grow with it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from unmingle.base.errors import Notice
from unmingle.base.progress import Progress, Stage, part, unreported
from unmingle.base.recording import Recording, Samples
from unmingle.dsp.blas import one_blas_thread
from unmingle.dsp.fundamentals import share_by_fundamentals
from unmingle.dsp.kernels.lanes import whole_lanes
from unmingle.dsp.normalisation import Normalised
from unmingle.dsp.stft import Stft
from unmingle.schema.options import Options
from unmingle.separation.excerpts import Excerpts
from unmingle.separation.method import Method, Model
from unmingle.separation.mixing import Mixing
from unmingle.separation.plan import Plan
from unmingle.separation.registry import resolve, spec_of
from unmingle.separation.spec import Sound
from unmingle.separation.synthesis import synthesised
from unmingle.separation.talkers.found import Talkers


@dataclass(frozen=True)
class Separator:
    """A model, and the recording that it was fitted to."""

    audio: Normalised
    options: Options
    """With nothing left open."""
    stft: Stft
    model: Model
    talkers: Talkers
    block_frames: int
    origin: int = 0
    """The sample of the fitted recording at which `audio` starts."""

    @property
    def tracks(self) -> int:
        """The talkers who are present, then any spare sources, and last any background."""
        return self.options.count + self.model.has_background

    @property
    def filled(self) -> list[int]:
        """The tracks that aren't spare."""
        return [*range(self.talkers.present), *range(self.options.count, self.tracks)]

    @property
    def mixing(self) -> Mixing:
        columns = self.model.columns
        frequencies = self.stft.frequencies[: len(columns)]
        mixing = Mixing(frequencies, self.stft.window, columns, self.model.covariances)
        return mixing.padded(self.options.count)

    @property
    def warnings(self) -> list[Notice]:
        channels, rank = self.audio.recording.channels, self.audio.rank
        if rank == channels:
            return []
        detail = (
            f"The {channels} live channels carry only {rank} different signals: the rest are "
            "copies. Sources were told apart by those, and the tracks have every channel."
        )
        return [Notice("redundant_channels", detail)]

    def over(self, stretch: Recording, origin: int) -> "Separator":
        """The same for the stretch of the fitted recording that starts at this sample."""
        return replace(self, audio=replace(self.audio, recording=stretch), origin=origin)

    def blocks(self, progress: Progress = unreported) -> Iterator[Samples]:
        """The images from start to end, in (tracks, samples, channels) blocks."""
        length = self.audio.recording.length
        frames = whole_lanes(self.stft.frames(length))
        unfinished, state = None, None
        offset_to = slice(-1, None) if self.model.has_noise else slice(self.talkers.present)
        size = whole_lanes(ceil(frames / ceil(frames / self.block_frames)))  # No stub at the end.
        for first in range(0, frames, size):
            stop = min(first + size, frames)
            images, state = self._images(
                first, stop, state, part(progress, first, frames, stop - first)
            )
            if unfinished is not None:
                images[:, : unfinished.shape[1]] += unfinished
            start, _ = self.stft.span(first, stop)
            finished, unfinished = np.split(images, [(stop - first) * self.stft.hop], axis=1)
            unfinished = unfinished.copy()
            finished = finished[:, max(-start, 0) : max(length - start, 0)]
            if finished.size:
                self.audio.restore(finished, max(start, 0), offset_to)
                yield finished
            del images, finished

    @one_blas_thread()
    def _images(
        self, first: int, stop: int, state: object, progress: Progress
    ) -> tuple[Samples, object]:
        """What these frames add to the samples under them, and the model's state after them."""
        progress(Stage.SEPARATING, 0)
        spectra = self.stft.read(self.audio, range(first, stop))
        times = self.stft.times(np.arange(first, stop)) + self.origin / self.stft.rate
        band = len(self.model.columns)
        result = self.model.apply(spectra[:band], times, state, progress=progress)
        images, sounding, state = result.images, result.sources, result.state
        del result
        if deaf := np.count_nonzero(self.stft.frequencies < self.audio.band.low):
            share_by_fundamentals(images, spectra[: min(deaf, band // 2)])
        numbers = sounding or range(images.shape[1])
        return synthesised(self.stft, images, spectra, numbers, self.tracks), state


@one_blas_thread()
def fit(
    audio: Normalised,
    options: Options,
    talkers: Talkers,
    progress: Progress = unreported,
    method: Method | None = None,
) -> Separator:
    """Learn how the talkers reach the microphones, by `method` or else the options' own."""
    recording = audio.recording
    options = resolve(options, recording.channels, Sound(audio.seconds, talkers.in_turns))
    spec = spec_of(options)
    shape = recording.rate, recording.channels, recording.length, options.count
    plan = Plan(*shape, spec.window_ms, spec.hop_ms)
    stft = Stft(plan.rate, plan.window, plan.hop)
    progress(Stage.ESTIMATING_MIXING, 0)
    excerpts = Excerpts.of(audio, stft, talkers, plan.fit_frames)
    rng = np.random.default_rng(options.seed)
    model = (method or spec.build()).fit(excerpts, talkers, rng=rng, progress=progress)
    return Separator(audio, options, stft, model, talkers, plan.block_frames)
