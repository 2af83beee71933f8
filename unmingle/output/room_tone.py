"""The background made steady, to be mixed into the talkers' tracks.

Where a voice hides the noise, the separation leaves less of it in the background, so that pumps.
The dips are filled with noise that has the spectrum of the pauses nearby.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from unmingle.base.progress import Progress, Stage, part
from unmingle.base.recording import Recording, Samples, read_padded
from unmingle.dsp.arrays import TINY, power
from unmingle.dsp.stft import Stft

Powers = NDArray[np.float32]

_HOP_SECONDS, _SEGMENT_FRAMES = 0.032, 256
_NEARBY = (3, 1, 5)
"""The bins, channels and frames over which a point's power is averaged."""
_PAUSE = 0.9
"""Nobody speaks in a frame if the background has this share of its power."""
_MEMORY_SEGMENTS = 4
"""The weight of a pause falls by e over so many."""


def room_tone(
    background: Recording, mixture: Recording, seed: int, progress: Progress
) -> Iterator[Samples]:
    """Its blocks. A channel with no pauses is left as it is, and so is digital silence."""
    hop = fft.next_fast_len(round(_HOP_SECONDS * background.rate), real=True)
    stft, rng = Stft(background.rate, 2 * hop, hop), np.random.default_rng(seed)
    firsts = range(0, stft.frames(background.length), _SEGMENT_FRAMES)
    spans = [stft.span(first, first + _SEGMENT_FRAMES) for first in firsts]
    floors = _floors(background, mixture, stft, spans, part(progress, 0, 2))
    noise = rng.standard_normal((hop, background.channels), np.float32)
    unfinished = np.zeros_like(noise)
    for (start, stop), floor in zip(spans, floors, strict=True):
        samples = read_padded(background, start, stop)
        more = rng.standard_normal((len(samples) - hop, background.channels), np.float32)
        noise = np.concatenate([noise[-hop:], more])
        lacking = np.maximum(floor[..., None] - _powers(samples, stft), 0)
        lacking *= _variances(read_padded(mixture, start, stop), hop) > 0
        gains = np.sqrt(lacking / np.float32(3 / 8 * stft.window))  # A Hann window's energy.
        filling = stft.synthesise(gains * stft.analyse(noise))
        filling[:hop] += unfinished
        unfinished = filling[-hop:]
        yield (samples + filling)[:-hop][max(-start, 0) : background.length - start]
        part(progress, 1, 2)(Stage.WRITING, min(stop / background.length, 1))


def _floors(
    background: Recording,
    mixture: Recording,
    stft: Stft,
    spans: list[tuple[int, int]],
    progress: Progress,
) -> Iterator[Powers]:
    """(bins, channels) for each span: the geometric mean power in the pauses around it."""
    sums = np.zeros((len(spans), len(stft.frequencies), background.channels), np.float32)
    counts = np.zeros((len(spans), background.channels))
    for number, span in enumerate(spans):
        samples, whole = (read_padded(each, *span) for each in (background, mixture))
        pauses = _variances(samples, stft.hop) > _PAUSE * _variances(whole, stft.hop)
        if (pauses := ndimage.minimum_filter1d(pauses, _NEARBY[2])).any():
            levels = np.log(_powers(samples, stft) + np.float32(TINY))
            sums[number], counts[number] = (levels * pauses).sum(axis=2), pauses.sum(axis=1)
        progress(Stage.WRITING, number / len(spans))
    for number in range(len(spans)):
        weights = np.exp(-np.abs(np.arange(len(spans)) - number) / _MEMORY_SEGMENTS)
        totals = weights @ counts
        shares = (weights[:, None] * (counts > 0) / np.where(totals, totals, 1)).astype(np.float32)
        yield np.exp(np.einsum("sfm,sm->fm", sums, shares)) * (totals > 0)


def _powers(samples: Samples, stft: Stft) -> Powers:
    """(bins, channels, frames)"""
    return ndimage.uniform_filter(power(stft.analyse(samples)), _NEARBY).clip(0)


def _variances(samples: Samples, hop: int) -> Powers:
    """(channels, frames): that of each frame's quieter half."""
    halves = samples.T.reshape(samples.shape[1], -1, hop).var(axis=2)
    return np.asarray(np.minimum(halves[:, 1:], halves[:, :-1]))
