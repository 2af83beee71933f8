"""Chooses the frames and the bins from which a method learns.

Someone who says one sentence in an hour is in few evenly spread excerpts, or none. So half of the
excerpts are chosen to show every position from which sound comes, however seldom.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from unmingle.base.progress import Progress, Stage
from unmingle.base.recording import Samples
from unmingle.dsp.arrays import TINY, Spectra, power
from unmingle.dsp.kernels.lanes import WIDTH, whole_lanes
from unmingle.dsp.normalisation import Normalised
from unmingle.dsp.stft import Stft
from unmingle.separation.talkers.sizes import SURVEYED_CHANNELS, SURVEYED_RUNS

Signatures = NDArray[np.float32]
"""(runs, features)"""

_EMPTY = 1e-6
"""The top bins are empty as long as all together hold less than this share of the energy."""
_FEWEST_BINS = 32
_SIGNATURE_SECONDS = 0.064
_SIGNATURE_HZ = (200, 4000)
_MOST_POSITIONS = 10
_MOST_REPEATS = 3
_CLEAR = 0.5


def excerpts(audio: Normalised, stft: Stft, budget: int, progress: Progress) -> Spectra:
    """At most `budget` frames: the whole of a clip, or runs from all over a longer recording."""
    frames = whole_lanes(stft.frames(audio.recording.length))
    if frames <= budget:
        return stft.analyse(audio.read(*stft.span(0, frames)))

    run = WIDTH * max(1, min(round(stft.rate / stft.hop / WIDTH), budget // WIDTH // 32))
    firsts = np.linspace(0, frames - run, min(frames // run, SURVEYED_RUNS)).astype(int)
    spans = [stft.span(first, first + run) for first in firsts]
    chosen = choose(*_survey(audio, spans, progress), budget // run)
    pieces = []
    for each in chosen:
        pieces.append(stft.analyse(audio.read(*spans[each])))
        progress(Stage.SURVEYING, 1)
    return np.concatenate(pieces, axis=2)


def choose(signatures: Signatures, energies: NDArray[np.float64], count: int) -> list[int]:
    """So many runs, in order: half from the positions equally, and the rest spread over the sound.

    The few runs of a rare position are repeated, to give it the weight of a cluster.
    """
    positions = _positions(signatures)
    each = count // 2 // max(len(positions), 1)
    chosen = [int(run) for runs in positions for run in np.tile(runs, _MOST_REPEATS)[:each]]
    others = np.setdiff1d(np.arange(len(energies)), chosen)
    missing = min(count - len(chosen), len(others))
    loud = others[np.argsort(-energies[others], kind="stable")]
    sounding = np.count_nonzero(energies[loud] > 0.03 * np.quantile(energies, 0.9))
    loud = np.sort(loud[: max(sounding, missing)])
    return sorted([*chosen, *loud[np.linspace(0, len(loud) - 1, missing).astype(int)].tolist()])


def _positions(signatures: Signatures) -> list[NDArray[np.int64]]:
    """For each position from which sound comes, the runs in which it leads, the clearest first.

    A run's signature is about the mean of those of the positions that sound in it, so those are
    the corners of a simplex. The longest signature is one; take it out of all, and so is the next
    (successive projection: Araújo and others, 2001). A short or lone corner is noise.
    """
    rest, positions = signatures.copy(), []
    longest = np.einsum("rk,rk->r", rest, rest).max()
    for _ in range(_MOST_POSITIONS):
        lengths = np.einsum("rk,rk->r", rest, rest)
        corner = rest[lengths.argmax()] / np.sqrt(lengths.max() + TINY)
        along = np.einsum("rk,k->r", rest, corner)
        members = np.count_nonzero(along > 0.45 * along.max())
        if members > 1 and lengths.max() > _CLEAR**2 * longest:
            positions.append(np.argsort(-along, kind="stable")[:members])
        rest -= along[:, None] * corner
    return positions


def _survey(
    audio: Normalised, spans: list[tuple[int, int]], progress: Progress
) -> tuple[Signatures, NDArray[np.float64]]:
    signatures, energies = [], np.empty(len(spans))
    channels = audio.live[:: -(-len(audio.live) // SURVEYED_CHANNELS)]
    for index, span in enumerate(spans):
        samples = audio.read(*span)
        energies[index] = np.einsum("tm,tm->", samples, samples)
        signatures.append(signature(samples[:, channels], audio.recording.rate))
        progress(Stage.SURVEYING, (index + 1) / len(spans))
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
