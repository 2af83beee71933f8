"""The `spatial` method: the order of its stages."""

from dataclasses import dataclass, replace

import numpy as np

from unmingle.base.progress import Progress, between, unreported
from unmingle.dsp.arrays import Frequencies, Powers, Spectra
from unmingle.dsp.whitening import Mixture
from unmingle.separation.checks import align
from unmingle.separation.cost import FRAMES_TO_MOVE, MOST_MOVES
from unmingle.separation.methods.papers.columns.ssdc import Ssdc
from unmingle.separation.methods.spatial import positions
from unmingle.separation.methods.spatial import tying
from unmingle.separation.methods.spatial.cacgmm import cluster, weighted_shapes
from unmingle.separation.methods.spatial.ensemble import Committee, matching_order
from unmingle.separation.methods.spatial.model import Refiner, SpatialModel
from unmingle.separation.methods.spatial.scms import Shapes, around_columns, at_microphones
from unmingle.separation.methods.spatial.tonal import SecondOpinion, is_sustained
from unmingle.separation.permutation.search import Search
from unmingle.separation.stages import Aligner, Cues

_CLUSTERED_COMPONENTS = 3
"""Clustering in more dimensions than this has so many parameters that it splits one source."""
_SPARE_COMPONENTS = 2
"""The full-rank model gains from this many more components than sources, and little from others."""
_MOST_COMPONENTS = 8
_FREE_STEPS = 10
_TIED_STEPS = 4
_COMMITTEE_STARTS_HZ = ((300, 1000), (100, 500), (500, 1500), (200, 800), (1000, 3000))
"""On sustained sound the score can't tell a good start from a bad one, so each gets a vote."""


@dataclass(frozen=True)
class Spatial:
    """Cluster each bin by direction, align the bins, tie them, and fit a full-rank model."""

    aligner: Aligner | None = None
    """In place of `Search`."""
    refiner: Refiner | None = None
    """It is given speech, and sounds that change as quickly; never sustained ones."""

    def fit(
        self,
        excerpts: Spectra,
        frequencies: Frequencies,
        *,
        sources: int,
        rank: int,
        rng: np.random.Generator,
        progress: Progress = unreported,
    ) -> SpatialModel | Committee:
        components = min(rank, _MOST_COMPONENTS, sources + _SPARE_COMPONENTS)
        mixture = Mixture.whitened(excerpts, frequencies, components)
        if not is_sustained(excerpts, frequencies):
            return self._fit_speech(excerpts, mixture, sources, rng, progress)

        members, share = [], 1 / len(_COMMITTEE_STARTS_HZ)
        for done, start in enumerate(_COMMITTEE_STARTS_HZ):
            part = between(progress, done * share, (done + 1) * share)
            shapes, shares = fit_shapes(
                mixture, sources, self.aligner or Search((start,)), rng, part
            )
            if not done:
                first = shares
            shapes = np.ascontiguousarray(shapes[:, matching_order(first, shares, excerpts)])
            del shares
            opinion = SecondOpinion.of(shapes, mixture.whitening, frequencies)
            members.append(
                SpatialModel(mixture.whitening, shapes, range(sources), frequencies, opinion)
            )
        return Committee(members)

    def _fit_speech(
        self,
        excerpts: Spectra,
        mixture: Mixture,
        sources: int,
        rng: np.random.Generator,
        progress: Progress,
    ) -> SpatialModel:
        """Fit one place more than before, for as long as it proves to be where a talker moved."""
        moves = MOST_MOVES if excerpts.shape[2] >= FRAMES_TO_MOVE else 0
        for extra in range(moves + 1):
            part = between(progress, 1 - 0.5**extra, 1 - 0.5 ** (extra + 1)) if moves else progress
            shapes, shares = fit_shapes(
                mixture, sources + extra, self.aligner or Search(), rng, part
            )
            owners = (
                positions.owners(excerpts, shares, mixture.frequencies, sources)
                if extra
                else range(sources)
            )
            del shares
            if owners is None:
                break
            model = SpatialModel(mixture.whitening, shapes, owners, mixture.frequencies)
        return replace(model, refiner=self.refiner)


def fit_shapes(
    mixture: Mixture, sources: int, aligner: Aligner, rng: np.random.Generator, progress: Progress
) -> tuple[Shapes, Powers]:
    """Each source's shapes, and its shares of the points."""
    strongest = mixture.strongest(min(_CLUSTERED_COMPONENTS, max(2, sources)))
    shares = _shares(strongest, sources, aligner, rng, between(progress, 0.05, 0.8))
    shapes = weighted_shapes(strongest.spectra, shares)
    for step in range(_TIED_STEPS):
        progress("tying the bins", 0.8 + 0.2 * step / _TIED_STEPS)
        shares = cluster(strongest.spectra, shapes, tying.priors(shares, mixture.frequencies))
    if strongest.spectra.shape != mixture.spectra.shape:
        shapes = weighted_shapes(mixture.spectra, shares)
        shares = cluster(mixture.spectra, shapes, tying.priors(shares, mixture.frequencies))
    return shapes, shares


def _shares(
    mixture: Mixture, sources: int, aligner: Aligner, rng: np.random.Generator, progress: Progress
) -> Powers:
    """Who owns each point, with the sources in one order in all bins."""
    few_frames = min(8 * sources / mixture.spectra.shape[2], 1)
    start = Ssdc(kept=max(Ssdc.kept, few_frames))(
        mixture, sources, rng=rng, progress=between(progress, 0, 0.3)
    )
    shapes = around_columns(start.columns)
    shares = cluster(mixture.spectra, shapes, None, _FREE_STEPS, between(progress, 0.3, 0.5))
    cues = Cues(shares, at_microphones(shapes, mixture.whitening), mixture.frequencies)
    orders = align(aligner, cues, rng, between(progress, 0.5, 1))
    return tying.consensus(shares, orders, mixture.frequencies)
