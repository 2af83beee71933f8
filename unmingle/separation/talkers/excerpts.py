"""Chooses the frames and the bins from which a method learns.

Someone who says one sentence in an hour is in few evenly spread excerpts, or none. So half of the
excerpts are chosen to show every place from which sound comes, however seldom.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from unmingle.base.progress import Progress, between
from unmingle.base.recording import Samples
from unmingle.dsp.arrays import TINY, Spectra, power
from unmingle.dsp.kernels.lanes import WIDTH, whole_lanes
from unmingle.dsp.normalisation import Conditioned
from unmingle.dsp.stft import Stft

Signatures = NDArray[np.float32]
"""(runs, features)"""

_EMPTY = 1e-6
"""The top bins are empty as long as all together hold less than this share of the energy."""
_FEWEST_BINS = 32
_MOST_RUNS = 4096
_SIGNATURE_SECONDS = 0.064
_SIGNATURE_HZ = (200, 4000)
_SIGNATURE_CHANNELS = 8
_MOST_PLACES = 10
_MOST_REPEATS = 3
_CLEAR = 0.5


def excerpts(audio: Conditioned, stft: Stft, budget: int, progress: Progress) -> Spectra:
    """At most `budget` frames: the whole of a clip, or runs from all over a longer recording."""
    frames = whole_lanes(stft.frames(audio.recording.length))
    if frames <= budget:
        return stft.analyse(audio.read(*stft.span(0, frames)))

    run = WIDTH * max(1, min(round(stft.rate / stft.hop / WIDTH), budget // WIDTH // 32))
    firsts = np.linspace(0, frames - run, min(frames // run, _MOST_RUNS)).astype(int)
    spans = [stft.span(first, first + run) for first in firsts]
    chosen = choose(*_survey(audio, spans, between(progress, 0, 0.9)), budget // run)
    pieces = []
    for done, each in enumerate(chosen, 1):
        pieces.append(stft.analyse(audio.read(*spans[each])))
        progress("surveying", 0.9 + 0.1 * done / len(chosen))
    return np.concatenate(pieces, axis=2)


def choose(signatures: Signatures, energies: NDArray[np.float64], count: int) -> list[int]:
    """So many runs, in order: half from the places equally, and the rest spread over the sound.

    The few runs of a rare place are repeated, to give it the weight of a cluster.
    """
    places = _places(signatures)
    each = count // 2 // max(len(places), 1)
    chosen = [int(run) for runs in places for run in np.tile(runs, _MOST_REPEATS)[:each]]
    others = np.setdiff1d(np.arange(len(energies)), chosen)
    missing = min(count - len(chosen), len(others))
    loud = others[np.argsort(-energies[others], kind="stable")]
    sounding = np.count_nonzero(energies[loud] > 0.03 * np.quantile(energies, 0.9))
    loud = np.sort(loud[: max(sounding, missing)])
    return sorted([*chosen, *loud[np.linspace(0, len(loud) - 1, missing).astype(int)].tolist()])


def _places(signatures: Signatures) -> list[NDArray[np.int64]]:
    """For each place from which sound comes, the runs in which it leads, the clearest first.

    A run's signature is about the mean of those of the places that sound in it, so the places are
    the corners of a simplex. The longest signature is one; take it out of all, and so is the next
    (successive projection: Araújo and others, 2001). A short or lone corner is noise.
    """
    rest, places = signatures.copy(), []
    longest = np.einsum("rk,rk->r", rest, rest).max()
    for _ in range(_MOST_PLACES):
        lengths = np.einsum("rk,rk->r", rest, rest)
        corner = rest[lengths.argmax()] / np.sqrt(lengths.max() + TINY)
        along = np.einsum("rk,k->r", rest, corner)
        members = np.count_nonzero(along > 0.45 * along.max())
        if members > 1 and lengths.max() > _CLEAR**2 * longest:
            places.append(np.argsort(-along, kind="stable")[:members])
        rest -= along[:, None] * corner
    return places


def _survey(
    audio: Conditioned, spans: list[tuple[int, int]], progress: Progress
) -> tuple[Signatures, NDArray[np.float64]]:
    signatures, energies = [], np.empty(len(spans))
    channels = audio.live[:: -(-len(audio.live) // _SIGNATURE_CHANNELS)]
    for index, span in enumerate(spans):
        samples = audio.read(*span)
        energies[index] = np.einsum("tm,tm->", samples, samples)
        signatures.append(signature(samples[:, channels], audio.recording.rate))
        progress("surveying", (index + 1) / len(spans))
    return np.array(signatures), energies


def signature(samples: Samples, rate: int) -> NDArray[np.float32]:
    """Where the sound comes from: the phase and level differences between channels, in each bin.

    It is short for noise or for many voices at once, whose differences cancel.
    """
    window = min(fft.next_fast_len(round(_SIGNATURE_SECONDS * rate), real=True), len(samples))
    frames = samples.T[:, : len(samples) // window * window].reshape(samples.shape[1], -1, window)
    low, high = (hz * window // rate for hz in _SIGNATURE_HZ)
    spectra = fft.rfft(frames * np.hanning(window).astype(np.float32))[..., low:high]
    powers = power(spectra)
    weights = (powers.sum(axis=0) + np.float32(TINY)) ** -0.75
    crossed = np.einsum("mtf,tf->mf", spectra[1:] * spectra[:-1].conj(), weights)
    levels = np.einsum("mtf,tf->mf", powers, weights)
    features = np.concatenate([crossed.real, crossed.imag, np.diff(levels, axis=0) / 2])
    return np.asarray(features / (levels.sum(axis=0) + TINY), np.float32).ravel()


def occupied_bins(spectra: Spectra) -> int:
    """How many bins, from 0 Hz up, hold the sound. Upsampled audio leaves most of them empty."""
    parts = spectra.reshape(len(spectra), -1).view(np.float32)
    energies = np.einsum("ft,ft->f", parts, parts).astype(np.float64)
    above = np.cumsum(energies[::-1])
    return min(len(spectra), max(_FEWEST_BINS, int(np.count_nonzero(above > _EMPTY * above[-1]))))
