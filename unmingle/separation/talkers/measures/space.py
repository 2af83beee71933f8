"""Measures of where the positions are, and of how alike their sound fields are."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, ndimage

from unmingle.dsp.arrays import TINY, Frequencies, Spectra
from unmingle.dsp.gcc_phat import MAX_TDOA_SECONDS, phase_transform
from unmingle.separation.talkers.directions import Values
from unmingle.separation.talkers.measures.common import Measures, cosines_of, floored_log
from unmingle.separation.talkers.positions import Likeness, Position, bands_of
from unmingle.separation.talkers.shares import non_negative

_MOST_MICROPHONE_PAIRS = 6
_RIPPLE_BINS, _LOW_HZ = 31, 1000


def of_centroids(
    positions: Sequence[Position], likeness: Likeness, frequencies: Frequencies
) -> Measures:
    """An overlap is a sum of other positions. A head that moves stays alike at low frequencies."""
    bands, masses = bands_of(frequencies), np.array([each.mass + 1 for each in positions])
    strengths = np.array([each.strengths(bands) for each in positions])
    by_band = np.array([bands @ each.masses.sum(axis=0) for each in positions]) / masses[:, None]
    overall = likeness.overall
    own: list[ArrayLike] = [floored_log(masses), floored_log(masses / masses.sum()), *by_band.T]
    own += [floored_log(strengths[:, :3].mean(axis=1)), floored_log(strengths[:, 3:].mean(axis=1))]
    own += [floored_log(1.05 - np.minimum([each.agreement for each in positions], 1))]
    own += [floored_log(strengths.mean(axis=1) / strengths.mean(axis=1).max())]
    between: list[ArrayLike] = [overall, floored_log(1.02 - overall.clip(max=1)), *likeness.by_band]
    for allowed in (~np.eye(len(masses), dtype=bool), masses[:, None] > masses):
        amounts = non_negative(overall, overall, allowed)
        own += [np.minimum((amounts * overall).sum(axis=0), 1.5)]
        between += [np.minimum(amounts, 1.5), np.minimum(amounts.T, 1.5)]
    return own, between


def of_direct_sound(
    phases: Spectra, energies: Values, trust: Values, frequencies: Frequencies
) -> Measures:
    """The delays and levels between microphones change little when a head moves."""
    size = fft.next_fast_len(8 * len(frequencies))
    reach = int(MAX_TDOA_SECONDS * frequencies[1] * size)
    lags = np.arange(-reach, reach + 1)
    responses = fft.ifft(phases, size)[..., lags] * size / (trust.sum(axis=2, keepdims=True) + 1)
    powers = np.maximum(responses.real, 0) ** 2
    delays_ms = 1000 * lags[powers.argmax(axis=2)] / (size * frequencies[1])
    delays_apart = np.abs(delays_ms[:, None] - delays_ms)

    levels = _log_shares(energies @ bands_of(frequencies).T)
    levels_apart = levels[:, None] - levels
    own: list[ArrayLike] = [
        floored_log(powers.max(axis=2).mean(axis=1)),
        floored_log(np.abs(delays_ms).mean() + 0.02),
    ]
    own += [floored_log(levels.mean(axis=2).std(axis=1) + 0.03)]
    cosines = [cosines_of(each) for each in (phases, responses, powers, powers**3)]
    return own, [
        *(floored_log(1.003 - each) for each in cosines),
        floored_log(np.median(delays_apart, axis=2) + 0.02),
        floored_log(delays_apart.mean(axis=2) + 0.02),
        floored_log(np.abs(levels_apart.mean(axis=3)).mean(axis=2) + 0.02),
        floored_log(np.abs(levels_apart).mean(axis=(2, 3)) + 0.02),
    ]


def of_echoes(
    phases: Spectra, energies: Values, trust: Values, frequencies: Frequencies
) -> Measures:
    """A jump in one channel's delay leaves the ripple that echoes give to the levels and phases."""
    levels = _log_shares(energies)
    ripples = (levels - ndimage.uniform_filter1d(levels, _RIPPLE_BINS)) * trust
    low = frequencies < _LOW_HZ

    size = fft.next_fast_len(4 * len(frequencies))
    lags = np.abs(fft.fftfreq(size, frequencies[1]))
    heights, shifts = np.zeros((2, len(phases), len(phases), phases.shape[1]))
    for one, own in enumerate(phases):
        responses = fft.ifft(own * phases[one:].conj(), size, norm="forward").real
        heights[one, one:] = heights[one:, one] = responses.max(axis=2)
        shifts[one, one:] = shifts[one:, one] = 1000 * lags[responses.argmax(axis=2)]
    lengths = np.sqrt(np.einsum("ppm->pm", heights)) + 1e-6
    heights /= lengths * lengths[:, None]
    return [floored_log(ripples.std(axis=(1, 2)) + 0.02)], [
        *(cosines_of(ripples[..., band]) for band in (low, ~low)),
        heights.mean(axis=2),
        heights.min(axis=2),
        floored_log(np.minimum(shifts, 20).max(axis=2) + 0.05),
    ]


def phases_of(scms: Spectra) -> Spectra:
    """(positions, pairs, bins): between some pairs of microphones."""
    first, second = np.triu_indices(scms.shape[2], 1)
    chosen = np.unique(np.linspace(0, len(first) - 1, _MOST_MICROPHONE_PAIRS).round().astype(int))
    return np.ascontiguousarray(phase_transform(scms[..., first[chosen], second[chosen]].mT))


def _log_shares(energies: Values) -> Values:
    """Each microphone's, of (positions, microphones, bins or bands)."""
    return np.asarray(np.log(energies / (energies.sum(axis=1, keepdims=True) + TINY) + 1e-4))


def of_bands(moments: Values) -> Measures:
    """Whether the bands agree on when one position leads another. For one talker they don't."""
    own = np.einsum("pbpc->pbc", moments)
    across = moments.transpose(0, 2, 1, 3)
    leads = own[:, None] + own - across - across.mT
    bands = np.arange(own.shape[1])
    apart = np.abs(bands[:, None] - bands)

    def agreement(products: Values) -> list[ArrayLike]:
        within, near, far = (
            products[..., each].mean(-1) for each in (apart == 0, apart == 1, apart > 1)
        )
        return [near / (within + 1e-6), far / (within + 1e-6), floored_log(far + 1e-4)]

    return agreement(own), agreement(leads)
