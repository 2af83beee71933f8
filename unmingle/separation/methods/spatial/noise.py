"""The background's class in the model: its SCMs, and the bounds on its variance.

The lower bound is the noise floor, by minimum statistics (Martin, 2001). It keeps steady noise out
of the talkers' tracks. The upper bound keeps speech out of the background's.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from unmingle.base.spans import Flags
from unmingle.dsp.arrays import TINY, Powers, Spectra, total_power
from unmingle.dsp.whitening import Mixture
from unmingle.separation.methods.spatial.cacgmm import Cacgmm, weighted_scms
from unmingle.separation.methods.spatial.full_rank import QUIETEST, Bounds
from unmingle.separation.methods.spatial.scms import Scms

Levels = NDArray[np.float32]
"""(bins,): a power, summed over the whitened components."""

_SMOOTHING = (11, 3)
"""In bins and frames. Speech dips between its syllables, and noise doesn't."""
_QUANTILES = (0.02, 0.05, 0.1)
_QUIET = 1.95
"""Points hold noise alone if their smoothed power is under so many times the middle quantile."""
_STEADY = 1.5
"""In steady noise, the highest of the quantiles is less than so many times the lowest."""
_DOUBT = 3.0
"""The exponent by which the floor falls where they are further apart, as echoes leave them."""
_SMOOTH_BINS = 33
_PRIOR_FRAMES = 4
"""Against the pauses, the floor by minimum statistics weighs as so many frames."""
_HEADROOM = 2
"""The background's variance may be so many times its mean power in the pauses."""
_AUDIBLE, _PLAIN = 0.02, 0.4
"""Shares of the power in the median bin, where each whitened component has unit power. Above the
first, a floor is noise if its SCMs explain the quiet points better than the talkers' do."""
_DISTINCT = 0.04
"""Below the second, it must be by so much log likelihood, for each point and degree of freedom."""
_SPEECH_HZ = (150, 4000)
_LOUD = 6
_NOISY = 2.8
"""A cluster of noise has so many times as much of the quiet points as of the loud ones."""


class Floor(NamedTuple):
    """The noise floor lies between the two levels."""

    least: Levels
    most: Levels
    quiet: Flags
    """(bins, frames): the points that it was measured at."""

    @classmethod
    def of(cls, powers: NDArray[np.float32]) -> Self:
        """Frames near an end or near digital silence show too little noise, and are left out."""
        whole = ~ndimage.maximum_filter1d(~powers.any(axis=0), 9, mode="constant", cval=True)
        smooth = np.abs(ndimage.uniform_filter(powers, _SMOOTHING))
        if not whole.any():
            nothing = np.zeros(len(powers), np.float32)
            return cls(nothing, nothing, np.zeros(powers.shape, bool))
        ranks = (np.array(_QUANTILES) * np.count_nonzero(whole)).astype(int)
        low, middle, high = np.sort(smooth.compress(whole, axis=1))[:, ranks].T + np.float32(TINY)
        quiet = (smooth < _QUIET * middle[:, None]) & whole
        most = np.vecdot(powers, quiet) / np.float32(quiet.sum(axis=1) + TINY)
        spread = ndimage.uniform_filter1d(np.log(high / low), _SMOOTH_BINS)
        return cls(most * np.exp(-_DOUBT * np.maximum(spread - np.log(_STEADY), 0)), most, quiet)


@dataclass(frozen=True)
class Noise:
    """As it usually is in a recording."""

    scms: Scms
    """Of one class."""
    floor: Levels
    unsteadiness: Levels
    """Its mean power in the pauses, over the floor."""

    @classmethod
    def fit(cls, spectra: Spectra, pauses: Flags) -> Self:
        """From whitened spectra, in some frames of which nobody speaks."""
        powers = total_power(spectra)
        return cls._above(Floor.of(powers), spectra, powers, pauses & powers.any(axis=0))

    @classmethod
    def _above(
        cls, floor: Floor, spectra: Spectra, powers: NDArray[np.float32], pauses: Flags
    ) -> Self:
        weights = ((floor.quiet | pauses) & (powers > 0)).astype(np.float32)[:, None]
        scms = weighted_scms(spectra, weights)[:, 0] * weights.sum(axis=2, keepdims=True)
        scms += 1e-2 * np.eye(spectra.shape[1], dtype=np.float32)
        scms /= np.einsum("fii->f", scms).real[:, None, None]
        count = int(np.count_nonzero(pauses))
        usual = (powers @ pauses + _PRIOR_FRAMES * floor.least) / (count + _PRIOR_FRAMES)
        trust = count / (count + _PRIOR_FRAMES)
        level = floor.least ** (1 - trust) * np.minimum(floor.most, usual) ** trust
        unsteadiness = np.maximum(usual / (level + TINY), 1)
        return cls(scms[:, None], level.astype(np.float32), unsteadiness.astype(np.float32))

    @classmethod
    def under(cls, spectra: Spectra, talkers: Scms, *, spoken: bool = False) -> Self | None:
        """Under talkers who never pause. None if the floor may be their own sound and its echo.

        Unless they are known to speak, it may also be one of them who is steady.
        """
        floor = Floor.of(powers := total_power(spectra))
        noise = cls._above(floor, spectra, powers, np.zeros(spectra.shape[2], bool))
        components = spectra.shape[1]
        share = np.median(noise.floor) / components
        if share <= _AUDIBLE:
            return None
        quiet = floor.quiet

        def likelihood(scms: Scms) -> float:
            priors = np.full((*scms.shape[:2], quiet.shape[1]), 1 / scms.shape[1], np.float32)
            return Cacgmm(scms).log_likelihood(spectra * quiet[:, None], priors)

        alone = [] if spoken else np.split(talkers, talkers.shape[1], axis=1)
        gain = likelihood(noise.scms) - max(map(likelihood, [talkers, *alone]))
        margin = _DISTINCT * (components - 1) * np.count_nonzero(quiet)
        return noise if gain > (margin if share < _PLAIN else 0) else None

    def bounds(self, spectra: Spectra) -> Bounds:
        """In a block, which may show that the noise has become louder or quieter."""
        floor = Floor.of(total_power(spectra))
        return self.around(np.clip(self.floor, floor.least, floor.most))

    def around(self, floor: Levels) -> Bounds:
        least = floor + np.float32(QUIETEST)
        return Bounds(least, np.float32(_HEADROOM) * self.unsteadiness * least)


def noise_cluster(mixture: Mixture, posteriors: Powers) -> int | None:
    """The cluster that has much of the quiet points and little of the loud ones, if one has."""
    band = slice(*np.searchsorted(mixture.frequencies, _SPEECH_HZ))
    powers = total_power(mixture.spectra[band])
    floor = Floor.of(powers)
    quiet, loud = (
        np.einsum("fnt,ft->n", posteriors[band], points) / (np.count_nonzero(points) + 1)
        for points in (floor.quiet, powers > _LOUD * floor.most[:, None])
    )
    ratios = quiet / (loud + 1e-3)
    return int(ratios.argmax()) if ratios.max() > _NOISY else None
