"""BSS Eval for source images (Vincent, Sawada, Bofill, Makino and Rosca, 2007).

Let s be a true image, e an estimate, `own` the least-squares fit of e by filtering the channels of
s, and `joint` its fit by filtering the channels of every true image. Then

    SDR = |s|^2 / |e - s|^2               ISR = |s|^2 / |own - s|^2
    SIR = |own|^2 / |joint - own|^2       SAR = |joint|^2 / |e - joint|^2

The fits are orthogonal projections on nested spaces that hold s, so each of those energies follows
from correlations. The audio is read once, and no fit is ever formed.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.optimize import linear_sum_assignment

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

    A reference that is silent, or left over, has NaN throughout. So have the SIR and SAR of a
    silent estimate.
    """

    sdr: NDArray[np.float64]
    isr: NDArray[np.float64]
    sir: NDArray[np.float64]
    sar: NDArray[np.float64]
    estimate: tuple[int | None, ...]
    """The index of the estimate that each reference is matched with."""


@one_blas_thread()
def evaluate(
    references: Sequence[Recording], estimates: Sequence[Recording], progress: Progress = unreported
) -> Scores:
    """Scores the estimates against the true images, in the order that has the best mean SIR.

    With fewer audible references than estimates it is the best mean SDR, since SIR can't see the
    sources that have no reference.
    """
    _check_alike(references, estimates)
    correlations, energies = _correlate(references, estimates, part(progress, 0, 2))
    true, estimated = energies[: len(references), None], energies[len(references) :]
    shared, own, joint = _fit(correlations, len(references), part(progress, 1, 2))

    sdr = ratio_db(true, estimated - 2 * shared + true)
    isr = ratio_db(true, own - 2 * shared + true)
    sir = ratio_db(own, joint - own)
    sar = np.broadcast_to(ratio_db(joint, estimated - joint), sdr.shape)

    audible = np.flatnonzero(true)
    merit = sdr if len(audible) < len(estimates) else np.nan_to_num(sir, nan=-CAP_DB)
    rows, columns = linear_sum_assignment(merit[audible], maximize=True)
    matched = audible[rows]
    table = np.full((4, len(references)), np.nan)
    table[:, matched] = np.stack([sdr, isr, sir, sar])[:, matched, columns]
    matches = dict(zip(matched.tolist(), columns.tolist(), strict=True))
    progress(Stage.SCORING, 1)
    return Scores(
        sdr=table[0],
        isr=table[1],
        sir=table[2],
        sar=table[3],
        estimate=tuple(map(matches.get, range(len(references)))),
    )


def _check_alike(references: Sequence[Recording], estimates: Sequence[Recording]) -> None:
    if not references or not estimates:
        raise InputError("nothing_to_score", "Give at least one reference and one estimate.")
    expected = _describe(estimates[0])
    for role, recordings in (("Estimate", estimates), ("Reference", references)):
        for number, recording in enumerate(recordings, 1):
            if (found := _describe(recording)) != expected:
                raise InputError(
                    "reference_mismatch",
                    f"{role} {number} has {found}, but estimate 1 has {expected}. They must agree.",
                )


def _describe(recording: Recording) -> str:
    return f"{recording.length} samples of {recording.channels} channels at {recording.rate} Hz"


def _correlate(
    references: Sequence[Recording], estimates: Sequence[Recording], progress: Progress
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each delayed reference channel's inner product with every channel, as (taps, reference
    channels, all channels), and each recording's energy. References come before estimates.

    A frame's first `hop` samples are correlated with the whole frame, so no lag wraps around.
    """
    recordings = [*references, *estimates]
    channels = recordings[0].channels
    delayed, signals = len(references) * channels, len(recordings) * channels
    hop = FFT_SIZE - TAPS
    spectra = np.zeros((FFT_SIZE // 2 + 1, delayed, signals), np.complex128)
    energies = np.zeros(signals)
    for frames in frame_blocks(recordings, FFT_SIZE, hop, progress):
        heads = frames[..., :hop]
        earlier = np.ascontiguousarray(fft.rfft(heads[:, :delayed], FFT_SIZE).T.conj())
        later = np.ascontiguousarray(fft.rfft(frames).transpose(2, 0, 1))
        spectra += earlier @ later
        energies += np.square(heads).sum(axis=(0, 2))
    return fft.irfft(spectra, axis=0)[:TAPS], energies.reshape(-1, channels).sum(axis=1)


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
