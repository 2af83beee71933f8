"""Steps in the lag between two mono recordings, where one of them dropped samples.

The lag is measured in a few windows, and then in more of them around each step. A change of talker
moves it too, but it comes back when the first talker does. After a step it never does.
"""

from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unmingle.base.progress import Progress, Stage
from unmingle.base.recording import Recording, read_padded
from unmingle.dsp.arrays import Spectra, power
from unmingle.dsp.clock import Clock
from unmingle.dsp.gcc_phat import phase_transform
from unmingle.dsp.resampling import Resampled
from unmingle.dsp.stft import Stft
from unmingle.sync.offset import Reach, look_for
from unmingle.sync.sro import Reals, slip_across

LEAST_STEP_SECONDS, MAX_STEP_SECONDS = 0.015, 3

_WINDOW_SECONDS = 1.5
_FIRST_WINDOWS, _FURTHER_WINDOWS = 32, 5
_SIDE_SECONDS = 24
_FRAME_SECONDS, _TOP_HZ = 0.064, 4000


class Step(NamedTuple):
    """Up to `sample` of the reference the other has this `lag`, and from there on `size` more."""

    sample: int
    lag: int
    size: int


class _Lag(NamedTuple):
    start: int
    lag: int


def find_steps(
    reference: Recording, other: Recording, anchor: int, progress: Progress
) -> list[Step]:
    """In order. The two are lined up at the sample `anchor`."""
    rate = reference.rate
    window = round(_WINDOW_SECONDS * rate)
    untried = np.arange(0, reference.length - window + 1, window // 3)
    lags: list[_Lag] = []
    wanted = sorted(_spread(untried, _FIRST_WINDOWS), key=lambda start: abs(start - anchor))
    while wanted:
        for start in wanted:
            near = min(lags, key=lambda each: abs(each.start - start), default=_Lag(0, 0)).lag
            shifted = Resampled(other, Clock(near), reference.length + MAX_STEP_SECONDS * rate)
            if found := look_for(
                reference, start, start + window, shifted, Reach(MAX_STEP_SECONDS)
            ):
                lags.append(_Lag(start, near + found.lag))
            progress(Stage.SYNCHRONIZING, min(len(lags) / _FIRST_WINDOWS, 1))
        untried, lags = np.setdiff1d(untried, wanted), sorted(lags)
        runs = _runs(lags, rate)
        between = [(a[-1].start < untried) & (untried < b[0].start) for a, b in pairwise(runs)]
        wanted = [start for each in between for start in _spread(untried[each], _FURTHER_WINDOWS)]
    alike = np.abs(np.diff([each.lag for each in lags])) < LEAST_STEP_SECONDS * rate
    runs = _runs([*compress(lags, np.r_[alike, False] | np.r_[False, alike])], rate)
    steps = (_step(reference, other, *each, window) for each in pairwise(runs))
    return [step for step in steps if abs(step.size) >= LEAST_STEP_SECONDS * rate]


def _spread(starts: NDArray[np.intp], most: int) -> list[int]:
    chosen = np.linspace(0, len(starts) - 1, min(most, len(starts))).round().astype(int)
    return list(starts[chosen].tolist())


def _runs(lags: list[_Lag], rate: int) -> list[list[_Lag]]:
    """Those between one step and the next."""
    values = np.array([each.lag for each in lags])
    alike = np.abs(values[:, None] - values) < LEAST_STEP_SECONDS * rate
    edges = [0, *(at for at in range(1, len(lags)) if not alike[:at, at:].any()), len(lags)]
    return [lags[start:stop] for start, stop in pairwise(edges)]


def _step(
    reference: Recording, other: Recording, before: list[_Lag], after: list[_Lag], window: int
) -> Step:
    last, first, side = before[-1], after[0], _SIDE_SECONDS * reference.rate
    old, new = (Resampled(other, Clock(each.lag), reference.length) for each in (last, first))
    lost = max(last.lag - first.lag, 0)
    sample = _change_point(reference, old, new, last.start, first.start + window, lost)
    earlier = max(before[0].start, sample - side), sample
    later = sample + lost, min(after[-1].start + window, sample + side)
    slip = slip_across(reference, old, new, earlier, later)
    return Step(sample, last.lag, first.lag - last.lag + round(slip * reference.rate))


def _change_point(
    reference: Recording, before: Recording, after: Recording, start: int, stop: int, lost: int
) -> int:
    """Up to where one cross-spectrum holds, if the other holds from `lost` samples later on."""
    if stop - start > _SIDE_SECONDS * reference.rate:  # They have no sound in common meanwhile.
        return (start + stop) // 2
    frame = 8 * round(_FRAME_SECONDS * reference.rate / 8)
    stft = Stft(reference.rate, frame, frame // 8)

    def agreement(other: Recording, shift: int) -> Spectra:
        both = np.hstack([read_padded(r, start + shift, stop + shift) for r in (reference, other)])
        phases = phase_transform(stft.analyse(both)[stft.frequencies < _TOP_HZ])
        return np.asarray(phases[:, 0] * phases[:, 1].conj())

    def fits(products: Spectra) -> Reals:
        counts = np.arange(1, products.shape[1] + 1)
        return np.asarray(power(np.cumsum(products, axis=1)).sum(axis=0) / (counts + 8))

    scores = fits(agreement(before, 0)) + fits(agreement(after, lost)[:, ::-1])[::-1]
    return start + int(scores.argmax()) * stft.hop + frame // 2
