"""BSS Eval for source images (Vincent, Sawada, Bofill, Makino and Rosca, 2007).

Let s be a true image, e an estimate, `own` the least-squares fit of e by filtering the channels of
s, and `joint` its fit by filtering the channels of every true image. Then

    SDR = |s|^2 / |e - s|^2               ISR = |s|^2 / |own - s|^2
    SIR = |own|^2 / |joint - own|^2       SAR = |joint|^2 / |e - joint|^2

The fits are orthogonal projections on nested spaces that hold s, so each of those energies follows
from correlations. The audio is read once, and no fit is ever formed.

SI-SDR (Le Roux, Wisdom, Erdogan and Hershey, 2019) is |a s|^2 / |e - a s|^2, where a is the one
gain for all channels that fits best.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy import fft

from unmingle.base.errors import InputError
from unmingle.base.progress import Progress, Stage, part, unreported
from unmingle.base.recording import Recording
from unmingle.dsp.blas import one_blas_thread
from unmingle.evaluation.decibels import CAP_DB, ratio_db
from unmingle.evaluation.frames import frame_blocks
from unmingle.evaluation.projection import projected_energies

TAPS = 512
FFT_SIZE = 4 * TAPS


@dataclass(frozen=True)
class Scores:
    """One value a reference, in dB, within `CAP_DB` either way.

    A reference that is silent, or left over, has NaN throughout. So have the SIR, SAR and SI-SDR
    of a silent estimate.
    """

    sdr: NDArray[np.float64]
    isr: NDArray[np.float64]
    sir: NDArray[np.float64]
    sar: NDArray[np.float64]
    si_sdr: NDArray[np.float64]
    estimate: tuple[int | None, ...]
    """The index of the estimate that each reference is matched with."""
    channel: tuple[int | None, ...]
    """Where that estimate has only one: the reference's channel that it was scored against."""


@one_blas_thread()
def evaluate(
    references: Sequence[Recording], estimates: Sequence[Recording], progress: Progress = unreported
) -> Scores:
    """Scores the estimates against the true images, in the order that has the best mean SIR.

    With fewer audible references than estimates it is the best mean SDR, since SIR can't see the
    sources that have no reference. Estimates may have one channel where the references have more.
    Each is then scored at the microphone where it is most like a reference.
    """
    _check_alike(references, estimates)
    correlations, energies = _correlate(references, estimates, part(progress, 0, 2))
    count, channels = len(references), references[0].channels
    true = energies[: count * channels].reshape(count, channels)
    estimated = energies[count * channels :].reshape(len(estimates), -1).sum(axis=1)
    heard_at: list[int | None] = [None] * len(estimates)
    if estimates[0].channels == channels:
        measures = _measures(correlations, true.sum(axis=1), estimated, part(progress, 1, 2))
    else:
        measures, heard_at = _at_one_microphone(correlations, true, estimated, part(progress, 1, 2))

    audible, (sdr, _, sir, *_) = np.flatnonzero(true.any(axis=1)), measures
    merit = sdr if len(audible) < len(estimates) else sir
    rows, columns = scipy.optimize.linear_sum_assignment(
        np.nan_to_num(merit[audible], nan=-CAP_DB), maximize=True
    )
    table = np.full((len(measures), count), np.nan)
    table[:, audible[rows]] = measures[:, audible[rows], columns]
    match_of = dict(zip(audible[rows].tolist(), columns.tolist(), strict=True))
    matches = tuple(map(match_of.get, range(count)))
    progress(Stage.SCORING, 1)
    sdr, isr, sir, sar, si_sdr = table
    channel = tuple(None if each is None else heard_at[each] for each in matches)
    return Scores(sdr, isr, sir, sar, si_sdr, matches, channel)


def _measures(
    correlations: NDArray[np.float64],
    true: NDArray[np.float64],
    estimated: NDArray[np.float64],
    progress: Progress,
) -> NDArray[np.float64]:
    """(measures, references, estimates), from the correlations and each image's energy."""
    shared, own, joint = _fit(correlations, len(true), progress)
    true = true[:, None]
    return np.stack(
        np.broadcast_arrays(
            ratio_db(true, estimated - 2 * shared + true),
            ratio_db(true, own - 2 * shared + true),
            ratio_db(own, joint - own),
            ratio_db(joint, estimated - joint),
            ratio_db(shared**2, true * estimated - shared**2),
        )
    )


def _at_one_microphone(
    correlations: NDArray[np.float64],
    true: NDArray[np.float64],
    estimated: NDArray[np.float64],
    progress: Progress,
) -> tuple[NDArray[np.float64], list[int | None]]:
    """The measures, and each estimate's channel. `true` is (references, channels)."""
    shared = correlations[0, :, true.size :].reshape(*true.shape, -1)
    errors = estimated - shared**2 / np.where(true > 0, true, np.inf)[..., None]
    # Panned channels fit alike at some gain. The right one needs none.
    errors += 1e-3 * (true[..., None] - 2 * shared + estimated)
    heard_at = errors.min(axis=0).argmin(axis=0)
    measures, channels = np.empty((5, len(true), len(estimated))), np.unique(heard_at)
    for done, channel in enumerate(channels):
        rows, own = (
            np.arange(channel, true.size, true.shape[1]),
            np.flatnonzero(heard_at == channel),
        )
        there = correlations[:, rows][..., [*rows, *(true.size + own)]]
        report = part(progress, done, len(channels))
        measures[..., own] = _measures(there, true[:, channel], estimated[own], report)
    return measures, heard_at.tolist()


def _check_alike(references: Sequence[Recording], estimates: Sequence[Recording]) -> None:
    if not references or not estimates:
        raise InputError("nothing_to_score", "Give at least one reference and one estimate.")
    first = estimates[0]
    channels = references[0].channels if first.channels == 1 else first.channels
    for role, recordings, wanted in (
        ("Estimate", estimates, first.channels),
        ("Reference", references, channels),
    ):
        for number, each in enumerate(recordings, 1):
            if (each.length, each.channels, each.rate) != (first.length, wanted, first.rate):
                raise InputError(
                    "reference_mismatch",
                    f"{role} {number} has {_describe(each)}, but estimate 1 has "
                    f"{_describe(first)}. They must agree.",
                )


def _describe(recording: Recording) -> str:
    return f"{recording.length} samples of {recording.channels} channels at {recording.rate} Hz"


def _correlate(
    references: Sequence[Recording], estimates: Sequence[Recording], progress: Progress
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each delayed reference channel's inner product with every channel, as (taps, reference
    channels, all channels), and each channel's energy. References come before estimates.

    A frame's first `hop` samples are correlated with the whole frame, so no lag wraps around.
    """
    recordings = [*references, *estimates]
    delayed, signals = (sum(each.channels for each in some) for some in (references, recordings))
    hop = FFT_SIZE - TAPS
    spectra = np.zeros((FFT_SIZE // 2 + 1, delayed, signals), np.complex128)
    energies = np.zeros(signals)
    for frames in frame_blocks(recordings, FFT_SIZE, hop, progress):
        heads = frames[..., :hop]
        earlier = np.ascontiguousarray(fft.rfft(heads[:, :delayed], FFT_SIZE).T.conj())
        later = np.ascontiguousarray(fft.rfft(frames).transpose(2, 0, 1))
        spectra += earlier @ later
        energies += np.square(heads).sum(axis=(0, 2))
    return fft.irfft(spectra, axis=0)[:TAPS], energies


def _fit(
    correlations: NDArray[np.float64], references: int, progress: Progress
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    """<s, e> and |own|^2, as (references, estimates), and |joint|^2, as (estimates,)."""
    delayed = correlations.shape[1]
    channels = delayed // references
    among, against = correlations[..., :delayed], correlations[..., delayed:]

    def fit_by(first: int, stop: int, progress: Progress) -> NDArray[np.float64]:
        span = slice(first * channels, stop * channels)
        energies = projected_energies(among[:, span, span], against[:, span], progress)
        by_estimate: NDArray[np.float64] = energies.reshape(-1, channels).sum(axis=1)
        return by_estimate

    shared = np.einsum("rcec->re", against[0].reshape(references, channels, -1, channels))
    own = [fit_by(n, n + 1, part(progress, n, 2 * references)) for n in range(references)]
    return shared, np.stack(own), fit_by(0, references, part(progress, 1, 2))
