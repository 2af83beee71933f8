"""The sample rate offset (SRO), or drift, from how the phase of short-time cross-spectra advances.

A snapshot is the cross-spectrum of one second of two recordings. Two snapshots of one talker are
alike, echoes and all, but for the time that the clocks slipped between them. Snapshots of different
talkers are unlike in a live room, and in a dry one they are outliers to the line through the slips.
So a change of talker doesn't pass for drift, as it would if a line were fitted to delays.

Clocks map the reference's samples to the other's. Times, lags and slips are in seconds.
"""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from unmingle.base.progress import Progress, Stage, part, unreported
from unmingle.base.recording import Recording
from unmingle.dsp.clock import Clock
from unmingle.dsp.gcc_phat import phase_transform
from unmingle.dsp.resampling import Resampled
from unmingle.sync.offset import Anchor
from unmingle.sync.snapshots import correlation_peaks

Reals: TypeAlias = NDArray[np.float64]
Spectra: TypeAlias = NDArray[np.complex64]

_FRAME_SECONDS = 0.256
_SNAPSHOT_SECONDS = 1.024
_FEWEST_SNAPSHOTS, _MOST_SNAPSHOTS = 8, 64
_BAND_HZ = (100, 6000)
_FIRST_SPAN_SECONDS = 24
_GROWTH = 8
"""Each span is so much longer than the last, whose estimate keeps its slips within reach."""
_REACH_SECONDS = 0.03
_CLEAR = 6
"""A peak counts by how many deviations it is higher than this."""
_MIN_PAIRS = 10
_PRECISION_SECONDS = 2e-6
"""No slip is taken to be known better than this."""
_MIN_SLIP_SECONDS = 30e-6
"""Less drift in all is like a talker who moves by 1 cm."""
_MIN_GAIN = 3
"""Drift is real if it leaves the typical slip so many times smaller than no drift does."""


class Match(NamedTuple):
    clock: Clock
    """Puts the middle of the talkers' delays at zero. Its drift is 0 unless that is significant."""
    spread: float
    """How far the delays reach to either side of it."""


@dataclass(frozen=True)
class _Snapshots:
    times: Reals
    spectra: Spectra
    """(snapshots, bins), of the other as the clock resamples it, against the reference."""
    frame_seconds: float

    def peaks(self, spectra: Spectra) -> tuple[Reals, Reals]:
        """The delay at which each spectrum's correlation peaks, and the weight that it deserves."""
        delays, heights = correlation_peaks(spectra, self.frame_seconds, _REACH_SECONDS)
        return delays, np.maximum(heights - _CLEAR, 0)


class _Slips(NamedTuple):
    """One value for each pair of snapshots that are alike."""

    lags: Reals
    slips: Reals
    weights: Reals

    def misfit(self, drift: float) -> float:
        """The logarithm of the typical slip that a drift leaves. Outliers hardly move it."""
        left = np.hypot(self.slips - drift * self.lags, _PRECISION_SECONDS)
        return float(np.average(np.log(left), weights=self.weights))

    def slope(self) -> float:
        """The drift of least misfit: the best of those that pairs propose, then reweighted."""
        proposals = np.quantile(self.slips / self.lags, np.linspace(0, 1, 200))
        drift = float(min(proposals, key=self.misfit))
        for _ in range(20):
            left = np.hypot(self.slips - drift * self.lags, _PRECISION_SECONDS)
            pulls = self.weights * self.lags / left**2
            drift = float(pulls @ self.slips / (pulls @ self.lags))
        return drift


def refine(reference: Recording, other: Recording, anchor: Anchor, progress: Progress) -> Match:
    """Follow two mono recordings outwards from a sound that they share."""
    rate = reference.rate
    clock, real = Clock(anchor.lag), False
    spans = [_FIRST_SPAN_SECONDS * rate]
    while spans[-1] < 2 * reference.length:
        spans.append(spans[-1] * _GROWTH)
    steps = len(spans) + 2

    def snapshots(step: int, span: int) -> _Snapshots:
        first = max(anchor.sample - span // 2, 0, clock.inverse().at(0))
        last = min(anchor.sample + span // 2, reference.length, clock.inverse().at(other.length))
        resampled = Resampled(other, clock, reference.length)
        return _snapshots(reference, resampled, int(first), int(last), part(progress, step, steps))

    # The whole is measured twice, as its snapshots may have been smeared the first time.
    for step, span in enumerate([*spans, spans[-1]]):
        found = _slips(snapshots(step, span))
        if len(found.lags) >= _MIN_PAIRS:
            more = found.slope()
            gain = found.misfit(-clock.drift / (1 + clock.drift)) - found.misfit(more)
            clock = clock.after(Clock(-more * anchor.sample, more))
            slip = abs(clock.drift) * found.lags.max()
            real = gain > np.log(_MIN_GAIN) and slip > _MIN_SLIP_SECONDS
    if not real:
        clock = Clock(anchor.lag)

    earliest, latest = _delays(snapshots(steps - 1, spans[-1]))
    return Match(clock.after(Clock((earliest + latest) / 2 * rate)), (latest - earliest) / 2)


def slip_across(
    reference: Recording,
    before: Recording,
    after: Recording,
    earlier: tuple[int, int],
    later: tuple[int, int],
) -> float:
    """How much later `after` is in one span than `before` in the other, or 0 if nobody shows it."""
    first = _snapshots(reference, before, *earlier, unreported)
    second = _snapshots(reference, after, *later, unreported)
    found = [first.peaks(second.spectra * each.conj()) for each in first.spectra]
    slips, weights = np.hstack([np.zeros((2, 0)), *found])
    if not weights.any():
        return 0
    return float(np.quantile(slips, 0.5, weights=np.square(weights), method="inverted_cdf"))


def _snapshots(
    reference: Recording, other: Recording, first: int, last: int, progress: Progress
) -> _Snapshots:
    """Spread evenly from sample `first` to `last`. Only phases count, as in GCC-PHAT."""
    rate = reference.rate
    frame = fft.next_fast_len(round(_FRAME_SECONDS * rate), real=True)
    size = max(frame, min(round(_SNAPSHOT_SECONDS * rate), (last - first) // _FEWEST_SNAPSHOTS))
    count = min(_MOST_SNAPSHOTS, max(last - first, 0) // size)
    starts = np.linspace(first, last - size, count).astype(int)
    lowest, bins = (min(round(hertz * frame / rate), frame // 2) for hertz in _BAND_HZ)
    window = np.hanning(frame + 1)[:-1].astype(np.float32)

    def phases(recording: Recording, start: int) -> Spectra:
        samples = recording.read(start, start + size)[:, 0]
        frames = np.lib.stride_tricks.sliding_window_view(samples, frame)[:: frame // 3]
        return phase_transform(fft.rfft(frames * window)[:, :bins])

    spectra = np.zeros((count, bins), np.complex64)
    for number, start in enumerate(starts.tolist()):
        spectra[number] = np.mean(phases(other, start) * phases(reference, start).conj(), axis=0)
        progress(Stage.SYNCHRONIZING, (number + 1) / count)
    spectra[:, :lowest] = 0
    return _Snapshots(starts / rate, spectra, frame / rate)


def _slips(snapshots: _Snapshots) -> _Slips:
    times, spectra = snapshots.times, snapshots.spectra
    pairs = [np.zeros((3, 0))]
    for gap in range(1, len(times)):
        slips, weights = snapshots.peaks(spectra[gap:] * spectra[:-gap].conj())
        pairs.append(np.stack([times[gap:] - times[:-gap], slips, weights])[:, weights > 0])
    return _Slips(*np.concatenate(pairs, axis=1))


def _delays(snapshots: _Snapshots) -> tuple[float, float]:
    """The range of the talkers' delays, without the odd echo."""
    delays, weights = snapshots.peaks(snapshots.spectra)
    if not weights.any():
        return 0, 0
    earliest, latest = np.quantile(delays, [0.05, 0.95], weights=weights, method="inverted_cdf")
    return float(earliest), float(latest)
