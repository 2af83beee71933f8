"""Images for the stretches in which some recorder is off.

A model takes a missing microphone for a silent one, which none of its sources could explain, and
answers with loud images that cancel. Here the sound is shared out by masks instead, from what the
mixing says of the microphones that are on.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np
from scipy import special

from unmingle.audio.tracks import BLOCK
from unmingle.clocks.retiming import padded
from unmingle.clocks.returning import complete
from unmingle.recording import Recording, Samples
from unmingle.separation.arrays import Covariances, Powers, Spectra
from unmingle.separation.mixing import Mixing
from unmingle.separation.stft import Stft

_LOADING = 1e-3
"""The share of a source's power that is taken to come from anywhere."""
_TINY = 1e-100


def mended(
    blocks: Iterable[Samples], whole: Recording, spans: Sequence[range], mixing: Mixing
) -> Iterator[Samples]:
    """Change (sources, samples, channels) blocks in place. Each channel is on within its span."""
    ends = {end for span in spans for end in (span.start, span.stop)}
    start = 0
    for block in blocks:
        stop = start + block.shape[1]
        cuts = {*range(start, stop, BLOCK), stop, *(end for end in ends if start < end < stop)}
        for first, last in pairwise(sorted(cuts)):
            on = [channel for channel, span in enumerate(spans) if first in span]
            if len(on) < whole.channels:
                block[:, first - start : last - start] = _images(whole, first, last, on, mixing)
        yield block
        start = stop


def _images(whole: Recording, start: int, stop: int, on: list[int], mixing: Mixing) -> Samples:
    margin = mixing.window
    samples = padded(whole, start - margin, stop + margin)
    images = np.zeros((mixing.columns.shape[2], whole.channels, len(samples)), np.float32)
    if on:
        stft = Stft(whole.rate, mixing.window, mixing.window // 4)
        spectra = stft.of(samples[:, on])
        masks = _masks(spectra, _covariances(mixing)[:, :, on][..., on])
        for image, mask in zip(images, masks, strict=True):
            image[on] = stft.signal(mask[:, None] * spectra, len(samples)).T
    complete(images, samples.T, whole.rate)
    return images.mT[:, margin:-margin]


def _covariances(mixing: Mixing) -> Covariances:
    if mixing.covariances is not None:
        return mixing.covariances
    columns = mixing.columns.mT[..., None]
    return columns @ columns.conj().mT


def _masks(spectra: Spectra, covariances: Covariances) -> Powers:
    """(sources, bins, frames) posteriors of angular Gaussians, tied by each frame's mean.

    One microphone gives no angle, and then each source gets as much as it has at that microphone.
    """
    band, sources, channels, _ = covariances.shape
    gains = np.trace(covariances, axis1=2, axis2=3).real.astype(np.float64)[..., None] + _TINY
    shapes = covariances / gains[..., None] + _LOADING / channels * np.eye(channels)
    scores = np.empty((sources, band, spectra.shape[2]))
    for source, shape in enumerate(shapes.swapaxes(0, 1)):
        distances = (spectra[:band].conj() * (np.linalg.inv(shape) @ spectra[:band])).real.sum(1)
        scores[source] = np.log(gains[:, source]) - np.linalg.slogdet(shape).logabsdet[:, None]
        scores[source] -= channels * np.log(distances + _TINY)
    shares = special.softmax(scores, axis=0).mean(axis=1, keepdims=True)
    masks = np.repeat(shares, len(spectra), axis=1)
    masks[:, :band] = special.softmax(scores + np.log(shares + _TINY), axis=0)
    return np.asarray(masks, np.float32)
