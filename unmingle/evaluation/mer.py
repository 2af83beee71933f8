"""The mixing error ratio (Vincent, Araki and Bofill, 2009): how well columns point the true way.

An estimated column is split into its part along the true one and the rest. MER is the ratio of
their energies, so it ignores a column's scale and phase.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy import fft

from unmingle.base.progress import Progress, unreported
from unmingle.base.recording import Recording
from unmingle.dsp.blas import one_blas_thread
from unmingle.evaluation.decibels import CAP_DB, ratio_db
from unmingle.evaluation.frames import frame_blocks


def mer(
    columns: NDArray[np.inexact[Any]], true_columns: NDArray[np.inexact[Any]]
) -> NDArray[np.float64]:
    """Each true column's MER in dB, in the best order within each bin, averaged over bins.

    `columns` is (bins, channels, sources) and `true_columns` is (bins, channels, references). A bin
    doesn't count for a true column that is zero or left over there. With no such bin it is NaN.
    """
    estimated, true = columns.astype(np.complex128), true_columns.astype(np.complex128)
    along = np.abs(true.conj().mT @ estimated) ** 2
    whole = np.vecdot(true.mT, true.mT).real[:, :, None]
    whole = whole * np.vecdot(estimated.mT, estimated.mT).real[:, None, :]

    totals, counts = np.zeros((2, true.shape[2]))
    for pairs in ratio_db(along, whole - along):
        rows, order = scipy.optimize.linear_sum_assignment(
            np.nan_to_num(pairs, nan=-2 * CAP_DB), maximize=True
        )
        matched = pairs[rows, order]
        totals[rows] += np.nan_to_num(matched)
        counts[rows] += np.isfinite(matched)
    means: NDArray[np.float64] = np.full_like(totals, np.nan)
    np.divide(totals, counts, out=means, where=counts > 0)
    return means


@one_blas_thread()
def principal_directions(
    references: Sequence[Recording], window: int, progress: Progress = unreported
) -> NDArray[np.complex128]:
    """The unit column that holds most of each true image, as (bins, channels, references).

    It stands in for the true column where the room's response isn't known. The bins are those of a
    Hann window of `window` samples. Where an image is silent its column is zero.
    """
    channels = references[0].channels
    taper = np.hanning(window + 1)[:-1]
    covariances = np.zeros((window // 2 + 1, len(references), channels, channels), np.complex128)
    for frames in frame_blocks(references, window, max(1, window // 4), progress):
        spectra = np.ascontiguousarray(fft.rfft(frames * taper).T)
        spectra = spectra.reshape(*covariances.shape[:3], -1)
        covariances += spectra @ spectra.conj().mT
    powers, directions = np.linalg.eigh(covariances)
    principal: NDArray[np.complex128] = np.where(powers[..., -1:] > 0, directions[..., -1], 0).mT
    return principal
