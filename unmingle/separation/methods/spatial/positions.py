"""Whose position is it? A talker who moves sounds from two positions, which share one track.

A move of a hand's breadth changes a room's echoes completely, so the SCMs of the two positions have
little in common. The direct sound hardly changes, and that is what is compared.
"""

import numpy as np
from numpy.typing import NDArray

from unmingle.dsp.arrays import TINY, Covariances, Frequencies, Powers, Spectra, power, traces
from unmingle.separation.methods.spatial.smoothing import direct_tdoas

SPEECH_HZ = 4000

_OWNED = 0.6
"""A position owns a frame if it has this share of the frame's magnitudes."""
_NOTABLE = 0.03
"""A position is real if the frames that it owns hold this share of all magnitudes."""
_SECONDS_A_DB = 3e-5
"""How a level difference weighs against a delay. Microphones in one spot have only the first."""
_ALTERNATING = 0.1
"""The most of their frames in which the two positions of one talker may be out of turn."""


def owned_frames(spectra: Spectra, posteriors: Powers) -> NDArray[np.bool_]:
    """(positions, frames): where each all but sounds alone. An unreal one owns no frame."""
    magnitudes = np.sqrt(power(spectra).sum(axis=1))
    frames = magnitudes.sum(axis=0)
    owned = np.einsum("fnt,ft->nt", posteriors, magnitudes) > _OWNED * frames
    return np.asarray(owned & ((owned * frames).sum(axis=1) > _NOTABLE * frames.sum())[:, None])


def heard_in(spectra: Spectra, weights: Powers) -> Covariances:
    """Covariances between the microphones, from points with these weights."""
    weights = weights / (np.sqrt(power(spectra).sum(axis=1, keepdims=True)) + np.float32(TINY))
    sums = np.einsum("fnt,fit,fjt->fnij", weights, spectra, spectra.conj()).astype(np.complex128)
    return np.asarray(sums / (traces(sums) + TINY))


def distances(covariances: Covariances, frequencies: Frequencies) -> NDArray[np.float64]:
    """How much each two positions differ in their TDOAs and levels. Each is far from itself."""
    levels_db = 10 * np.log10(np.einsum("fnii->ni", covariances).real / len(covariances) + 1e-6)
    positions = np.hstack([direct_tdoas(covariances, frequencies), _SECONDS_A_DB * levels_db])
    apart: NDArray[np.float64] = np.abs(positions[:, None] - positions).sum(axis=2)
    np.fill_diagonal(apart, np.inf)
    return apart


def talkers(
    spectra: Spectra, posteriors: Powers, frequencies: Frequencies, sources: int
) -> list[int] | None:
    """Each position's talker, or None if these aren't those of `sources` talkers who moved.

    Two positions are one talker's if they are the nearest pair, and one follows the other in time.
    """
    band = slice(np.count_nonzero(frequencies < SPEECH_HZ))
    spectra, posteriors = spectra[band], posteriors[band]
    owned = owned_frames(spectra, posteriors)
    if not owned.any(axis=1).all():
        return None
    apart = distances(heard_in(spectra, posteriors * owned), frequencies[band])
    groups = np.arange(len(owned))
    for _ in range(len(owned) - sources):
        one, other = np.unravel_index(apart.argmin(), apart.shape)
        if not _successive(owned[one], owned[other]):
            return None
        groups[groups == groups[other]] = groups[one]
        apart[groups[:, None] == groups] = np.inf
    return list(np.unique(groups, return_inverse=True)[1].tolist())


def _successive(one: NDArray[np.bool_], other: NDArray[np.bool_]) -> bool:
    """Whether there is a time before which one sounds, and after which the other does."""
    lead = np.cumsum(one / one.sum() - other / other.sum())
    return bool(np.abs(lead).max() > 1 - 2 * _ALTERNATING)
