"""A first, rough clock: short probes of one recording are looked for in the other by GCC-PHAT."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy
from scipy import fft

from unmingle.base.progress import Progress, Stage
from unmingle.base.recording import Recording, Samples
from unmingle.dsp.gcc_phat import phase_transform

MAX_DRIFT = 500e-6

_RATE = 4000
"""Signals are thinned to about this rate."""
_FRAME = 128
_PROBE_SECONDS = 6
_PROBES = 16
_FOUND = 7
"""A peak must be so many deviations high. Chance reaches about 5.5."""
_LEAST_OVERLAP = 0.05
_ENOUGH = 3
"""The search ends when so many probes agree."""
_ACOUSTIC_SECONDS = 0.05
"""How far the probes may differ because they hold different talkers."""

_GOLDEN = (math.sqrt(5) - 1) / 2


class Reach(NamedTuple):
    """How far a sound is looked for."""

    seconds: float
    stretches: Sequence[float] = (0,)
    """Drift smears the peak, so a probe that isn't found is stretched by these in turn."""


class Anchor(NamedTuple):
    """The same sound is at `sample` of the reference, and `lag` samples later in the other."""

    sample: int
    lag: int
    height: float


def find_anchor(
    reference: Recording, other: Recording, reach: Reach, progress: Progress
) -> Anchor | None:
    """The best match that most probes agree with, if two mono recordings have any.

    One probe isn't trusted alone while there are more, since a jingle or a loop matches twice.
    """
    anchors: list[Anchor] = []

    def allies(anchor: Anchor) -> list[Anchor]:
        slack = _ACOUSTIC_SECONDS * reference.rate
        return [
            each
            for each in anchors
            if abs(each.lag - anchor.lag) < slack + MAX_DRIFT * abs(each.sample - anchor.sample)
        ]

    for number, (start, stop) in enumerate(_probes(reference, other, reach.seconds), 1):
        anchor = look_for(reference, start, stop, other, reach)
        progress(Stage.SYNCHRONIZING, number / _PROBES)
        if anchor is not None:
            anchors.append(anchor)
            if len(allies(anchor)) >= _ENOUGH:
                break
    return max(
        anchors,
        key=lambda anchor: (sum(each.height for each in allies(anchor)), anchor.height),
        default=None,
    )


def _probes(reference: Recording, other: Recording, seconds: float) -> Iterator[tuple[int, int]]:
    """Stretches of the reference, in an order that covers it evenly however soon it is left."""
    length = min(reference.length, other.length + round(seconds * other.rate))
    size = min(_PROBE_SECONDS * reference.rate, length)
    for number in range(min(_PROBES, 2 * length // max(size, 1) - 1)):
        start = round((0.5 + number * _GOLDEN) % 1 * (length - size))
        yield start, start + size


def look_for(
    reference: Recording,
    start: int,
    stop: int,
    other: Recording,
    within: Reach,
) -> Anchor | None:
    """Where the other has this stretch of the reference, if anywhere."""
    step = reference.rate // _RATE or 1
    reach = round(within.seconds * other.rate + max(within.stretches) * stop)
    first, last = max(start - reach, 0), min(stop + reach, other.length)
    if min(stop - start, last - first) < _FRAME * step:
        return None
    probe = _whitened(reference.read(start, stop), step)
    if not probe.any():
        return None
    searched = _whitened(other.read(first, last), step)

    lags = len(searched) + len(probe) - 1
    size = fft.next_fast_len(lags, real=True)
    spectrum = fft.rfft(searched, size)
    times = np.arange(len(probe))
    shifts = first - start + (np.arange(lags) - len(probe) + 1) * step
    # Of equal peaks, as exact loops give, the nearest wins.
    handicaps = 1 + 0.05 * np.log1p(np.abs(shifts) / (_ACOUSTIC_SECONDS * other.rate), dtype="f4")
    energies = fft.rfft(np.square(searched), size) * fft.rfft(np.square(probe[::-1]), size)
    variances = fft.irfft(energies, size)[:lags]  # Digital silence leaves some lags little overlap.
    usable = (variances > _LEAST_OVERLAP * variances.max()) & (np.abs(shifts) <= reach)
    scales = usable / np.sqrt(np.where(usable, variances, 1))
    for stretch in within.stretches:
        stretched = np.interp(times - stretch * (times - len(probe) / 2), times, probe)
        backwards = fft.rfft(stretched[::-1].astype(np.float32), size)
        heights = np.abs(fft.irfft(spectrum * backwards, size)[:lags]) * scales
        peak = int((heights / handicaps).argmax())
        around = slice(max(peak - _RATE, 0), peak + _RATE)
        deviation = np.median(heights[around][usable[around]]) / 0.6745 if usable[peak] else 0
        if heights[peak] > _FOUND * deviation > 0:
            return Anchor((start + stop) // 2, int(shifts[peak]), float(heights[peak] / deviation))
    return None


def _whitened(samples: Samples, step: int) -> Samples:
    """Thinned, and with only the phase of each time-frequency point, so that faint bleed counts
    as much as the microphone's own talker."""
    thinned = scipy.signal.resample_poly(samples[:, 0], 1, step, padtype="edge")
    hop = _FRAME // 2
    window = np.sin(np.pi * (np.arange(_FRAME) + 0.5) / _FRAME).astype(np.float32)
    whole = np.pad(thinned, (hop, hop + -len(thinned) % hop), "edge")
    frames = np.lib.stride_tricks.sliding_window_view(whole, _FRAME)[::hop]
    spectra = phase_transform(fft.rfft((frames - frames[:, hop, None]) * window))
    spectra[:, :3] = 0  # Hum and rumble.
    pieces = fft.irfft(spectra) * window
    return np.asarray(pieces[:-1, hop:] + pieces[1:, :hop], np.float32).ravel()[: len(thinned)]
