"""Positions from the bins, for a stretch in which nobody sounds alone."""

import numpy as np
from scipy import ndimage

from unmingle.base.progress import Progress
from unmingle.dsp.arrays import Powers
from unmingle.dsp.whitening import Mixture
from unmingle.separation.methods.spatial.clustering import Clustering
from unmingle.separation.permutation.search import Search
from unmingle.separation.talkers.directions import Stretch

_MOST_FRAMES = 384
_MOST_COMPONENTS = 4
_ABOVE_NOISE = 1.5
_ALIGNER = Search(((500, 1500),))


class Crowd:
    """Clusters each bin of a stretch's busiest part, leaving out the points that are noise."""

    def __init__(self, stretch: Stretch) -> None:
        frames = stretch.spectra.shape[2]
        size = min(frames, _MOST_FRAMES)
        totals = np.cumsum(np.r_[0, stretch.weights.sum(axis=0)])
        self.frames = (totals[size:] - totals[: frames - size + 1]).argmax() + np.arange(size)
        snrs = ndimage.uniform_filter1d(stretch.snrs[:, self.frames], 3, axis=0)
        spectra = np.ascontiguousarray(stretch.spectra[..., self.frames])
        spectra *= snrs[:, None] > _ABOVE_NOISE
        components = min(stretch.directions.shape[1], _MOST_COMPONENTS)
        self._mixture = Mixture.whitened(spectra, stretch.frequencies, components)

    def posteriors(self, count: int, seed: int, progress: Progress) -> Powers:
        """Of so many positions, in the `frames`."""
        rng = np.random.default_rng(seed)
        return Clustering()(self._mixture, count, _ALIGNER, rng, progress)[1]
