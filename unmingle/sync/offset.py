"""A first, rough clock: short probes of one recording are looked for in the other by GCC-PHAT."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import fft, signal

from unmingle.base.progress import Progress, Stage
from unmingle.base.recording import Recording, Samples
from unmingle.dsp.gcc_phat import phase_transform

MAX_OFFSET_SECONDS = 90
MAX_DRIFT = 500e-6

_RATE = 4000
"""Signals are thinned to about this rate."""
_FRAME = 128
_PROBE_SECONDS = 6
_PROBES = 16
_STRETCHES = (0, 150e-6, -150e-6, 300e-6, -300e-6, 450e-6, -450e-6)
"""Drift smears the peak, so a probe that isn't found is stretched by these in turn."""
_FOUND = 7
"""A peak must be so many deviations high. Chance reaches about 5.5."""
_ENOUGH = 3
"""The search ends when so many probes agree."""
_ACOUSTIC_SECONDS = 0.05
"""How far the probes may differ because they hold different talkers."""

_GOLDEN = (math.sqrt(5) - 1) / 2


class Anchor(NamedTuple):
    """The same sound is at `sample` of the reference, and `lag` samples later in the other."""

    sample: int
    lag: int
    height: float


def find_anchor(reference: Recording, other: Recording, progress: Progress) -> Anchor | None:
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

    for number, (start, stop) in enumerate(_probes(reference, other), 1):
        anchor = _look_for(reference, start, stop, other)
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


def _probes(reference: Recording, other: Recording) -> Iterator[tuple[int, int]]:
    """Stretches of the reference, in an order that covers it evenly however soon it is left."""
    length = min(reference.length, other.length + MAX_OFFSET_SECONDS * other.rate)
    size = min(_PROBE_SECONDS * reference.rate, length)
    for number in range(min(_PROBES, 2 * length // max(size, 1) - 1)):
        start = round((0.5 + number * _GOLDEN) % 1 * (length - size))
        yield start, start + size


def _look_for(reference: Recording, start: int, stop: int, other: Recording) -> Anchor | None:
    step = reference.rate // _RATE or 1
    reach = round(MAX_OFFSET_SECONDS * other.rate + MAX_DRIFT * stop)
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
    for stretch in _STRETCHES:
        stretched = np.interp(times - stretch * (times - len(probe) / 2), times, probe)
        backwards = fft.rfft(stretched[::-1].astype(np.float32), size)
        heights = np.abs(fft.irfft(spectrum * backwards, size)[:lags])
        peak = int((heights / handicaps).argmax())
        around = heights[max(peak - _RATE, 0) : peak + _RATE]
        deviation = np.median(around) / 0.6745
        if heights[peak] > _FOUND * deviation > 0:
            return Anchor((start + stop) // 2, int(shifts[peak]), float(heights[peak] / deviation))
    return None


def _whitened(samples: Samples, step: int) -> Samples:
    """Thinned, and with only the phase of each time-frequency point, so that faint bleed counts
    as much as the microphone's own talker."""
    thinned = signal.resample_poly(samples[:, 0], 1, step, padtype="edge")
    hop = _FRAME // 2
    window = np.sin(np.pi * (np.arange(_FRAME) + 0.5) / _FRAME).astype(np.float32)
    whole = np.pad(thinned, (hop, hop + -len(thinned) % hop), "edge")
    frames = np.lib.stride_tricks.sliding_window_view(whole, _FRAME)[::hop]
    spectra = phase_transform(fft.rfft((frames - frames[:, hop, None]) * window))
    spectra[:, :3] = 0  # Hum and rumble.
    pieces = fft.irfft(spectra) * window
    return np.asarray(pieces[:-1, hop:] + pieces[1:, :hop], np.float32).ravel()[: len(thinned)]
