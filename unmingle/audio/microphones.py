"""Which of a file's audio streams are microphones, by what they hold."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from unmingle.base.recording import Samples

_WINDOW_SECONDS, _TOP_HZ = 0.064, 4000
_LOSSLESS_RESIDUE, _LOSSY_RESIDUE = 1e-4, 0.03
"""The share of a channel's power that a copy or a mix may leave unexplained."""
_COHERENT = 3
"""Channels hear the same sound if a quarter of the bins have this many times chance's coherence."""


def choose(
    blocks: Iterable[Samples], rate: int, streams: Sequence[Sequence[int]], lossy: bool
) -> list[int]:
    """The channels to read. `streams` has each stream's channels, the file's favourite first."""
    covariance, coherent = _statistics(blocks, rate, sum(map(len, streams)))
    residue = _LOSSY_RESIDUE if lossy else _LOSSLESS_RESIDUE

    def is_mix(channel: int, others: list[int], residue: float) -> bool:
        power = float(covariance[channel, channel])
        return _unexplained(covariance, channel, others) <= residue * power

    kept = [list(stream) for stream in streams]
    for stream in kept:  # A mono microphone on both sides of a stereo stream, or on one.
        *louder, quiet = sorted(stream, key=lambda each: -covariance[each, each])
        if len(louder) == 1 and is_mix(quiet, louder, residue / 10):
            stream.remove(quiet)
    for stream in reversed(kept):  # Silent streams, copies, and mixes of the others.
        others = [channel for other in kept if other is not stream for channel in other]
        if len(others) > 1 and all(is_mix(channel, others, residue) for channel in stream):
            stream.clear()
    kept = [stream for stream in kept if stream]
    # A stream of several channels is a recording by itself, unless others heard the same.
    groups = [
        [b for b in kept if b is a or len(a + b) == 2 or coherent[np.ix_(a, b)].any()] for a in kept
    ]
    kept = max(groups, key=lambda group: (len(group), len(group[0]) > 1))
    return sorted(channel for stream in kept for channel in stream)


def _statistics(
    blocks: Iterable[Samples], rate: int, channels: int
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """The channels' covariance, with every frequency weighted alike, and which are coherent."""
    size = 2 ** round(np.log2(np.clip(_WINDOW_SECONDS * rate, 64, 2**14)))
    window = np.hanning(size).astype(np.float32)
    bins = slice(1, max(2, min(size * _TOP_HZ // rate, size // 2)))
    cross = np.zeros((bins.stop - 1, channels, channels), np.complex128)
    chance = np.zeros(cross.shape)
    for block in blocks:
        signals = np.pad(block.T, [(0, 0), (0, -len(block) % size)]).reshape(channels, -1, size)
        spectra = np.fft.rfft(signals * window)[..., bins].transpose(2, 0, 1).astype(complex, "C")
        powers = np.abs(spectra) ** 2
        cross += spectra @ spectra.conj().mT
        chance += powers @ powers.mT
    levels = np.trace(cross.real, axis1=1, axis2=2)
    weights = 1 / (levels + 1e-3 * levels.max() + 1e-300)
    coherence = np.quantile(np.abs(cross) ** 2 / (chance + 1e-300), 0.75, axis=0)
    return np.tensordot(weights, cross.real, 1), coherence > _COHERENT


def _unexplained(covariance: NDArray[np.float64], channel: int, others: list[int]) -> float:
    """The power that no sum of the others gives. A mix subtracts nothing, unlike its parts."""
    from scipy.optimize import nnls  # Slow to import, and few files have several streams.

    values, vectors = np.linalg.eigh(covariance)
    root = np.sqrt(values.clip(0))[:, None] * vectors.T
    silent = covariance[channel, channel] <= 1e-9 * values[-1]
    return 0 if silent else float(nnls(root[:, others], root[:, channel], maxiter=1000)[1] ** 2)
