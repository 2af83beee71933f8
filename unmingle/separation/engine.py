"""Runs a method over a recording of any length, in memory that doesn't grow with it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from unmingle.base.errors import Notice
from unmingle.base.progress import Progress, Stage, part, unreported
from unmingle.base.recording import Recording, Samples
from unmingle.dsp.blas import one_blas_thread
from unmingle.dsp.consistency import consistent_images
from unmingle.dsp.kernels.lanes import whole_lanes
from unmingle.dsp.normalisation import Normalised
from unmingle.dsp.stft import Stft
from unmingle.schema.options import Options
from unmingle.separation.method import Method, Model
from unmingle.separation.mixing import Mixing
from unmingle.separation.plan import Plan
from unmingle.separation.registry import resolve, spec_of
from unmingle.separation.talkers.counting import spares
from unmingle.separation.talkers.excerpts import excerpts, occupied_bins


@dataclass(frozen=True)
class Separator:
    """A model, and the recording that it was fitted to."""

    audio: Normalised
    options: Options
    """With nothing left open."""
    stft: Stft
    model: Model
    block_frames: int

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
        unfinished, state = None, None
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
            finished = finished[:, max(-start, 0) : max(length - start, 0)]
            if finished.size:
                self.audio.restore(finished, max(start, 0))
                yield spares.padded(finished, self.options.count)

    @one_blas_thread()
    def _images(
        self, first: int, stop: int, state: object, progress: Progress
    ) -> tuple[Samples, object]:
        """What these frames add to the samples under them, and the model's state after them."""
        progress(Stage.SEPARATING, 0)
        spectra = self.stft.analyse(self.audio.read(*self.stft.span(first, stop)))
        result = self.model.apply(spectra[: len(self.model.columns)], state, progress=progress)
        images, sounding, state = result.images, result.sources, result.state
        del result
        images = consistent_images(images, spectra)
        bins, sources, channels, frames = images.shape
        rows = self.stft.synthesise(images.reshape(bins, sources * channels, frames)).T
        rows = rows.reshape(sources, channels, -1)
        if sounding is not None:
            rows, heard = np.zeros((self.present, *rows.shape[1:]), np.float32), rows
            rows[list(sounding)] = heard
        return rows.mT, state


@one_blas_thread()
def fit(
    audio: Normalised,
    options: Options,
    progress: Progress = unreported,
    method: Method | None = None,
    *,
    drop_spares: bool = False,
) -> Separator:
    """Learn how the sources reach the microphones, by `method` or else the options' own.

    With `drop_spares`, a full-rank model of more sources than there are is fitted again with fewer.
    """
    recording = audio.recording
    options = resolve(options, recording.channels, audio.seconds)
    spec = spec_of(options)
    shape = recording.rate, recording.channels, recording.length, options.count
    plan = Plan(*shape, spec.window_ms, spec.hop_ms)
    stft = Stft(plan.rate, plan.window, plan.hop)
    spectra = excerpts(audio, stft, plan.fit_frames, progress)
    band = occupied_bins(spectra)
    spectra, frequencies = spectra[:band], stft.frequencies[:band]

    def learn(sources: int) -> Model:
        progress(Stage.ESTIMATING_MIXING, 0)
        rng = np.random.default_rng(options.seed)
        return (method or spec.build()).fit(
            spectra, frequencies, sources=sources, rank=audio.rank, rng=rng, progress=progress
        )

    model = learn(options.count)
    if drop_spares and model.covariances is not None:
        present = spares.sources_present(
            audio, spectra, frequencies, model.covariances, options.seed, progress
        )
        if present < options.count:
            model = learn(present)
    return Separator(audio, options, stft, model, plan.block_frames)
