"""The checks that need a recording's samples."""

import numpy as np
from numpy.typing import NDArray

from unmingle.audio.tracks import blocks
from unmingle.base.errors import InputError
from unmingle.base.progress import Progress, unreported
from unmingle.base.recording import Recording, Samples

ONE_SIGNAL = 1e-6
"""Channels carry one signal if the second principal component has less than this share of the
first's power. Rounding a scaled copy to 16 bits leaves less; microphones 1 cm apart give more."""

_STEP = 2.0**-15
_ROUNDING = 0.4 * _STEP**2
"""In a quiet recording, rounding to 16 bits leaves more than that share: with dither, a power of
a quarter of a squared step."""


def check_finite(block: Samples, name: str, start: int = 0) -> None:
    """Refuse a block, which begins at sample `start` of `name`, if it holds a NaN or infinity."""
    finite = np.isfinite(block)
    if not finite.all():
        sample, channel = np.unravel_index(np.argmin(finite), finite.shape)
        raise InputError(
            "invalid_samples",
            f"Sample {start + sample} of channel {channel + 1} in {name} is "
            f"{block[sample, channel]}. Every sample must be a finite 32-bit number.",
        )


def check_separable(recording: Recording, progress: Progress = unreported) -> None:
    """Refuse a recording that is silent, or whose channels all carry the same signal."""
    *_, second, first = np.linalg.eigvalsh(_covariance(recording, progress))
    if first <= 0:
        raise InputError(
            "silent_input", "The recording is silent. Check that the right file was exported."
        )
    if second < ONE_SIGNAL * first or (second < _ROUNDING and _has_16_bits(recording)):
        raise one_signal()


def one_signal() -> InputError:
    return InputError(
        "no_spatial_information",
        "The channels carry only one signal: the others are silent, or copies of it. "
        "Give a recording from at least two microphones that are on at the same time.",
    )


def _has_16_bits(recording: Recording) -> bool:
    return not any(np.fmod(block, _STEP).any() for block, _ in blocks(recording))


def _covariance(recording: Recording, progress: Progress) -> NDArray[np.float64]:
    """The channels' covariance outside digital silence, whose edges would pass for a signal.

    Measured from the first sample, a constant gives exactly zero.
    """
    progress("checking", 0)
    first, count = None, 0
    sums = np.zeros(recording.channels)
    products = np.zeros((recording.channels, recording.channels))
    for block, fraction in blocks(recording):
        signals = block.T.astype(np.float64, order="C")
        if not (sounding := signals.any(axis=0)).all():
            signals = signals.compress(sounding, axis=1)
        if signals.size:
            first = signals[:, :1].copy() if first is None else first
            signals -= first
            count += signals.shape[1]
            sums += signals.sum(axis=1)
            products += np.einsum("it,jt->ij", signals, signals)
        progress("checking", fraction)
    means = sums / max(count, 1)
    return products / max(count, 1) - np.outer(means, means)
