"""Runs a method over a recording of any length, in memory that doesn't grow with it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from unmingle.base.errors import Notice
from unmingle.base.progress import Progress, between, unreported
from unmingle.base.recording import Recording, Samples
from unmingle.dsp.blas import one_blas_thread
from unmingle.dsp.consistency import completed
from unmingle.dsp.kernels.lanes import whole_lanes
from unmingle.dsp.normalisation import Conditioned
from unmingle.dsp.stft import Stft
from unmingle.schema.metrics import CountFacts
from unmingle.schema.options import Options
from unmingle.separation.cost import Plan
from unmingle.separation.method import Method, Model
from unmingle.separation.mixing import Mixing
from unmingle.separation.registry import method_for
from unmingle.separation.talkers.counting import spares
from unmingle.separation.talkers.counting.count import count_sources
from unmingle.separation.talkers.excerpts import excerpts, occupied_bins


@dataclass(frozen=True)
class Separator:
    """A model, and the recording that it was fitted to."""

    audio: Conditioned
    options: Options
    """With nothing left open."""
    stft: Stft
    model: Model
    block_frames: int
    count: CountFacts | None = None

    @property
    def present(self) -> int:
        """How many sources the model has. The others that were asked for follow them, as zeros."""
        return int(self.model.columns.shape[2])

    @property
    def mixing(self) -> Mixing:
        columns = self.model.columns
        frequencies = self.stft.frequencies[: len(columns)]
        mixing = Mixing(frequencies, self.stft.window, columns, self.model.covariances)
        return mixing.padded(self.options.count)

    @property
    def warnings(self) -> list[Notice]:
        channels, rank = self.audio.recording.channels, self.audio.rank
        notices = spares.notices(self.options.count, self.present)
        if rank == channels:
            return notices
        detail = (
            f"The {channels} live channels carry only {rank} different signals: the rest are "
            "copies. Sources were told apart by those, and the images have every channel."
        )
        return [Notice("redundant_channels", detail), *notices]

    def over(self, recording: Recording) -> "Separator":
        """The same for a recording of which the fitted one is a part."""
        return replace(self, audio=replace(self.audio, recording=recording))

    def blocks(self, progress: Progress = unreported) -> Iterator[Samples]:
        """The images from start to end, in (sources, samples, channels) blocks."""
        length = self.audio.recording.length
        frames = whole_lanes(self.stft.frames(length))
        unfinished = None
        size = whole_lanes(ceil(frames / ceil(frames / self.block_frames)))  # No stub at the end.
        for first in range(0, frames, size):
            stop = min(first + size, frames)
            images = self._images(first, stop, between(progress, first / frames, stop / frames))
            if unfinished is not None:
                images[:, : unfinished.shape[1]] += unfinished
            start, _ = self.stft.span(first, stop)
            finished, unfinished = np.split(images, [(stop - first) * self.stft.hop], axis=1)
            finished = finished[:, max(-start, 0) : max(length - start, 0)]
            if finished.size:
                self.audio.restore(finished, max(start, 0))
                yield spares.padded(finished, self.options.count)

    @one_blas_thread()
    def _images(self, first: int, stop: int, progress: Progress) -> Samples:
        """What these frames add to the samples under them."""
        spectra = self.stft.analyse(self.audio.read(*self.stft.span(first, stop)))
        images = self.model.apply(spectra[: self._band], progress=progress)
        images = completed(images, spectra)
        bins, sources, channels, frames = images.shape
        rows = self.stft.synthesise(images.reshape(bins, sources * channels, frames)).T
        return rows.reshape(sources, channels, -1).transpose(0, 2, 1)

    @property
    def _band(self) -> int:
        return len(self.model.columns)


@one_blas_thread()
def fit(
    recording: Recording,
    options: Options,
    progress: Progress = unreported,
    method: Method | None = None,
    recheck: Callable[[Options], None] = lambda _: None,
) -> Separator:
    """Learn how the sources reach the microphones, by `method` or else the options' own.

    If the sources have to be counted, `recheck` may refuse the options that come of it.
    """
    audio = Conditioned.measure(recording, between(progress, 0, 0.05))
    count = None
    if options.sources == "auto":
        count = count_sources(audio, options.seed, between(progress, 0.05, 0.4))
        options = options.model_copy(update={"sources": count.sources})
        recheck(options.resolved(recording.channels))
        progress = between(progress, 0.4, 1)
    options = options.resolved(recording.channels, audio.seconds)
    plan = Plan.of(options, recording.rate, recording.channels)
    stft = Stft(recording.rate, plan.window, plan.hop)
    spectra = excerpts(audio, stft, plan.fit_frames, between(progress, 0.05, 0.1))
    band = occupied_bins(spectra)
    spectra, frequencies = spectra[:band], stft.frequencies[:band]

    def learn(sources: int, progress: Progress) -> Model:
        rng = np.random.default_rng(options.seed)
        return (method or method_for(options)).fit(
            spectra, frequencies, sources=sources, rank=audio.rank, rng=rng, progress=progress
        )

    model = learn(options.count, between(progress, 0.1, 0.9))
    if not count and not method and model.covariances is not None:
        checking = between(progress, 0.9, 0.95)
        present = spares.sources_present(
            audio, spectra, frequencies, model.covariances, options.seed, checking
        )
        if present < options.count:
            model = learn(present, between(progress, 0.95, 1))
    return Separator(audio, options, stft, model, plan.block_frames, count)
