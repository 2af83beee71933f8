"""How each two sources of a fit differ, in position and in time.

A fit of too many sources splits one, or fits one to the echo. Either way some pair of them then
differs as two talkers don't: in no way that holds from bin to bin.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from unmingle.dsp.arrays import TINY, Columns, Frequencies, Powers
from unmingle.dsp.gcc_phat import MAX_TDOA_SECONDS, phase_transform
from unmingle.dsp.whitening import Mixture
from unmingle.separation.methods.spatial.cacgmm import Cacgmm
from unmingle.separation.methods.spatial.scms import Scms

Values = NDArray[np.floating]
Measures = tuple[list[Values], list[Values]]
"""Some of shape (sources, sources), and some of shape (sources,)."""

_MOST_MICROPHONE_PAIRS = 4
_BANDS = 16
_FLOOR = 1e-6


def contrasts(mixture: Mixture, scms: Scms) -> NDArray[np.float64]:
    """(pairs, measures) for every ordered pair of two sources."""
    sources = scms.shape[1]
    shares = Cacgmm(scms).predict(mixture.spectra)
    sounding = np.flatnonzero(shares[::16].any(axis=(0, 1)))
    sounding = sounding if len(sounding) > 2 else np.arange(shares.shape[2])
    size = [np.log(sources), np.log1p(len(sounding)), np.log(scms.shape[2])]
    phases, balances = _between_microphones(mixture, scms)
    pairs, singles = zip(
        _of_phases(phases, mixture.frequencies),
        _of_balances(balances),
        _of_shapes(scms),
        _of_times(shares, mixture, sounding),
        strict=True,
    )
    between = np.stack([each for group in pairs for each in group], axis=-1)
    own = np.stack([each for group in singles for each in group], axis=-1)
    first, second = np.nonzero(~np.eye(sources, dtype=bool))
    between = between[first, second]
    context = np.tile([*size, *between.mean(axis=0)], (len(first), 1))
    return np.hstack([between, own[first], own[second], context]).astype(np.float64)


def _between_microphones(mixture: Mixture, scms: Scms) -> tuple[NDArray[np.complex64], Values]:
    """Each source's phase and level differences, as (sources, pairs of microphones, bins)."""
    backward = mixture.whitening.backward
    loudest = np.argsort(-np.median(np.abs(backward).sum(axis=2), axis=0))
    rows = backward[:, np.sort(loudest[: scms.shape[2]])]
    first, second = np.triu_indices(rows.shape[1], 1)
    pairs = np.unique(np.linspace(0, len(first) - 1, _MOST_MICROPHONE_PAIRS).round().astype(int))
    first, second = first[pairs], second[pairs]

    def covariances(left: Columns, right: Columns) -> Columns:
        outer = (left[..., None] * right[..., None, :].conj()).reshape(*left.shape[:2], -1)
        return (scms.reshape(*scms.shape[:2], -1) @ outer.mT).transpose(1, 2, 0)

    levels = np.log(np.abs(covariances(rows, rows)) + TINY)
    phases = phase_transform(covariances(rows[:, first], rows[:, second]))
    return phases, levels[:, first] - levels[:, second]


def _of_balances(balances: Values) -> Measures:
    """How much louder one source is at a microphone than the other, and how steadily."""
    apart = np.tanh((balances[:, None] - balances) / 4)
    steady = np.square(apart.mean(axis=3)).mean(axis=2)
    return [_log(steady + 1e-4), _log(np.square(apart).mean(axis=(2, 3)))], []


def _of_phases(phases: NDArray[np.complex64], frequencies: Frequencies) -> Measures:
    """What the phases say at the short delays by which sound comes straight from a talker."""
    bins = phases.shape[2]
    length = fft.next_fast_len(2 * bins)
    reach = int(MAX_TDOA_SECONDS * frequencies[1] * length) + 1
    responses = fft.ifft(phases, length)[..., np.arange(-reach, reach + 1)] * (length / bins)
    powers = np.abs(responses) ** 2
    apart = np.abs(responses[:, None] - responses) ** 2
    coherent = apart.sum(axis=3).mean(axis=2) * bins / length
    whole = 2 - 2 * _products(phases) / phases[0].size
    sharp = responses * powers
    pairs = [
        _log(coherent),
        _log(whole),
        _log(apart.max(axis=3).mean(axis=2)),
        _log(1 - _cosines(responses)),
        _log(1 - _cosines(sharp)),
        _log(1 - _cosines(powers**2)),
    ]
    peaks = powers.max(axis=2).mean(axis=1)
    return pairs, [_log(peaks), _log(powers.sum(axis=2).mean(axis=1) * bins / length)]


def _of_shapes(scms: Scms) -> Measures:
    """How alike two SCMs are in a bin, and how near each is to a single direction."""
    flat = scms.reshape(*scms.shape[:2], -1).view(np.float32)
    products = flat @ flat.mT
    purities = np.einsum("fnn->fn", products) + _FLOOR
    distances = 1 - products / np.sqrt(purities[:, None] * purities[..., None])
    return [_log(distances.mean(axis=0)), _log(distances).mean(axis=0)], [
        _log(1 - purities).mean(axis=0),
        purities.mean(axis=0),
    ]


def _of_times(shares: Powers, mixture: Mixture, sounding: NDArray[np.intp]) -> Measures:
    """Whether the bands agree on when one source leads the other, and when each one sounds."""
    edges = np.linspace(0, len(shares), _BANDS + 1).astype(int)
    energies = np.einsum("fmt->ft", np.abs(mixture.spectra) ** 2)
    energies = np.sqrt(energies / mixture.spectra.shape[1])
    pairs: list[Values] = []
    singles: list[Values] = []
    for weighted in shares, shares * np.minimum(energies, 2)[:, None]:
        bands = np.stack([each.mean(axis=0) for each in np.split(weighted, edges[1:-1])])
        bands = bands[..., sounding]
        activity = bands.mean(axis=0)
        centred = bands - bands.mean(axis=2, keepdims=True)
        mean = centred.mean(axis=0)
        leads = mean[:, None] - mean
        agreed = np.square(leads).mean(axis=2)
        spread = np.square(centred[:, :, None] - centred[:, None]).mean(axis=(0, 3))
        follows = _cosines(mean[:, :-2], mean[:, 2:])
        pairs += [_log(agreed), _log(spread), _cosines(mean), follows - follows.T]
        tops = np.sort(leads, axis=2)[..., -4:].mean(axis=2)
        pairs += [tops, tops.T]
        most = np.sort(activity / (activity.sum(axis=0) + _FLOOR), axis=1)[:, -4:].mean(axis=1)
        singles += [_log(len(mean) * activity.mean(axis=1)), most]
    return pairs, singles


def _products(rows: NDArray[np.inexact], others: NDArray[np.inexact] | None = None) -> Values:
    others = rows if others is None else others
    products: Values = (rows.reshape(len(rows), -1) @ others.reshape(len(rows), -1).conj().T).real
    return products


def _cosines(rows: NDArray[np.inexact], others: NDArray[np.inexact] | None = None) -> Values:
    others = rows if others is None else others
    lengths = np.sqrt(np.outer(np.diag(_products(rows)), np.diag(_products(others))))
    cosines: Values = _products(rows, others) / (lengths + _FLOOR**2)
    return cosines


def _log(values: Values) -> Values:
    return np.log(np.maximum(values, _FLOOR))
