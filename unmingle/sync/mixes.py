"""Channels that a recorder made of its others: copies, and mixes whose gain comes and goes.

Each channel is predicted from the others, bin by bin. What a microphone hears beyond that is as
likely to change its phase as its level. A limiter, a gain control or a noise suppressor changes
the level alone.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from unmingle.dsp.arrays import TINY
from unmingle.sync.gains import gain_drifts
from unmingle.sync.snapshots import Microphones, Snapshots, Values, groups_of, without

Complexes = NDArray[np.complex128]

_BAND_HZ = (350, 3300)
_COPY = 1e-3
"""The share of a copy's power that may be its own, from rounding or dither."""
_LEVEL_ALONE = 1.45
"""A mix's errors of level, in nepers, are so many times those of its phase, in radians."""
_LEAST_NEPERS, _MOST_RADIANS = 0.01, 0.18
"""A close microphone's level is mispredicted too, but so is its phase."""
_ALIKE = 0.8
_FRAMES_A_CHANNEL = 5
_LOADING = 1e-7


def copies(snapshots: Snapshots, channels: Microphones) -> list[Microphones]:
    """These channels, grouped by the signal that they carry. Dead ones are in no group."""
    products = _products(snapshots, channels)
    powers = products.diagonal()
    groups = groups_of(np.square(products) > (1 - _COPY) * np.outer(powers, powers))
    return [tuple(channels[each] for each in group) for group in groups if powers[group[0]]]


def one_microphone(snapshots: Snapshots, channels: Microphones) -> bool:
    """Whether they carry one signal, at fixed gains or at ones that drift."""
    signals = [each[0] for each in copies(snapshots, channels)]
    return bool(signals) and all(
        _suspicion(_spectra(snapshots, pair))[0].max() >= _LEVEL_ALONE
        and gain_drifts(snapshots.samples(pair), snapshots.recording.rate)
        for pair in pairwise(signals)
    )


def find_mixes(snapshots: Snapshots, channels: Microphones) -> Microphones:
    """Those to leave out. A fixed mix does no harm, unless it is all that ties some channels."""
    processed = _processed_mixes(snapshots, channels)
    rest = without(channels, processed)
    parts = without(rest, _fixed_mixes(snapshots, rest))
    if parts != rest and len(snapshots.bleeding(parts)) > len(snapshots.bleeding(rest)):
        return without(channels, parts)
    return processed


def _fixed_mixes(snapshots: Snapshots, channels: Microphones) -> Microphones:
    """Sums of other signals. A part is the sum less the rest, but it is less like the others."""
    kept, mixes = copies(snapshots, channels), list[int]()
    while len(kept) > 2:
        products = _products(snapshots, tuple(each[0] for each in kept))
        own = 1 / np.linalg.inv(products + _LOADING * np.eye(len(kept))).diagonal()
        if own.min() > _COPY:
            break
        mixes += kept.pop(int(np.argmax((own <= _COPY) * np.square(products).sum(axis=1))))
    return tuple(mixes)


def _processed_mixes(snapshots: Snapshots, channels: Microphones) -> Microphones:
    """At most half of the signals, and only if all the others then behave as microphones do.

    Two microphones pass for a mix of their own stereo mix, but that is more like the rest.
    """
    kept, mixes = copies(snapshots, channels) if len(channels) > 2 else [], list[Microphones]()
    while len(kept) >= max(len(mixes), 2):
        spectra = _spectra(snapshots, tuple(each[0] for each in kept))
        spectra = spectra[..., spectra.any(axis=0).all(axis=0)]
        if spectra.shape[2] < _FRAMES_A_CHANNEL * len(kept):
            break
        ratios, likeness = _suspicion(spectra)
        if ratios.max() < _LEVEL_ALONE:
            return tuple(sorted(channel for each in mixes for channel in each))
        suspects = ratios >= max(_ALIKE * ratios.max(), _LEVEL_ALONE)
        mixes.append(kept.pop(int(np.argmax(suspects * likeness))))
    return ()


def _spectra(snapshots: Snapshots, channels: Microphones) -> Complexes:
    """(bins, channels, frames), with each channel at unit power."""
    band = slice(*np.searchsorted(snapshots.frequencies, _BAND_HZ))
    spectra = np.concatenate([each.thinned[band, channels] for each in snapshots.each], axis=2)
    return np.asarray(spectra / np.linalg.norm(spectra, axis=(0, 2), keepdims=True).clip(1e-150))


def _products(snapshots: Snapshots, channels: Microphones) -> Values:
    """(channels, channels): their correlation coefficients."""
    spectra = _spectra(snapshots, channels)
    return np.asarray((spectra @ spectra.conj().mT).sum(axis=0).real)


def _suspicion(spectra: Complexes) -> tuple[Values, Values]:
    """Each channel's ratio of the two errors, and how like the others it is.

    The sides of a stereo mix share their gain, so each is also predicted without its twin.
    """
    spectra = spectra / (np.linalg.norm(spectra, axis=1, keepdims=True) + TINY)
    covariances, own = spectra @ spectra.conj().mT / spectra.shape[2], np.arange(spectra.shape[1])
    powers = covariances[:, own, own].real + TINY
    likeness = np.mean(np.abs(covariances) ** 2 / powers[:, None] / powers[..., None], axis=0)
    precisions: Complexes = np.linalg.inv(covariances + _LOADING * np.eye(len(own), dtype=complex))
    ratios = _level_over_phase(spectra, precisions)
    if len(own) > 3:
        twins = (likeness - np.eye(len(own))).argmax(axis=1)
        through = precisions[:, own, twins] / precisions[:, twins, twins]
        twinless = precisions - through[..., None] * precisions[:, twins]
        ratios = np.maximum(ratios, _level_over_phase(spectra, twinless))
    return ratios, likeness.sum(axis=1)


def _level_over_phase(spectra: Complexes, filters: Complexes) -> Values:
    """Each row of `filters` gives a multiple of its channel's error. 0 if the phase errs much."""
    predicted = spectra - filters @ spectra / np.einsum("fii->fi", filters)[..., None]
    errors = np.hstack((spectra / (predicted + 1e-12)).astype(np.complex64))
    nepers = np.log(np.abs(errors) + 1e-12)
    level = np.median(np.abs(nepers - np.median(nepers, axis=1, keepdims=True)), axis=1)
    phase = np.median(np.abs(np.angle(errors)), axis=1) + 1e-9
    return np.asarray(level / phase * (level > _LEAST_NEPERS) * (phase < _MOST_RADIANS))
