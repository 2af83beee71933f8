"""The posterior mean of the mixing matrix, by sampling (Cho and Yoo 2015, section III-C)."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from unmingle.base.progress import Progress, Stage, held, unreported
from unmingle.dsp.arrays import Columns, adjoint, unit_columns
from unmingle.dsp.kernels.lanes import padded
from unmingle.dsp.kernels.threads import in_blocks
from unmingle.dsp.whitening import Mixture
from unmingle.separation.checks import estimate_mixing
from unmingle.separation.methods.papers.columns.faces import Faces
from unmingle.separation.methods.papers.columns.metropolis import run_chain
from unmingle.separation.methods.papers.columns.ssdc import Ssdc
from unmingle.separation.stages import MixingEstimate, MixingEstimator

_TRACE_POINTS = 100
_faces = cache(Faces.of)


@dataclass(frozen=True)
class Chain:
    """One bin's samples."""

    samples: NDArray[np.complex128]
    """(sweeps, channels, sources). Columns have unit length and a real first entry."""
    log_likelihoods: NDArray[np.float64]
    """(sweeps,), up to a constant."""
    acceptance: float


@dataclass(frozen=True)
class Bayes:
    """Metropolis-Hastings within Gibbs: a sweep proposes a move for each column in turn."""

    sweeps: int = 500
    burn_in: float = 0.5
    """The share of the sweeps that is left out of the mean."""
    step: float = 0.1
    """The standard deviation of the first proposals."""
    decay: float = 0.03
    """The last step as a share of the first. In between it falls exponentially."""
    c: float = 0.5
    beta: float = 8.0
    frame_step: int = 1
    """Only one frame in so many counts. Frames that overlap say much the same."""
    volumes: Literal["exact", "equal"] = "equal"
    """Whether the peaks of the sources' posterior have one volume, or each its own: see `faces`."""
    start: MixingEstimator = field(default_factory=Ssdc)

    def __call__(
        self,
        mixture: Mixture,
        sources: int,
        *,
        rng: np.random.Generator,
        progress: Progress = unreported,
    ) -> MixingEstimate:
        starts = estimate_mixing(
            self.start, mixture, sources, rng, held(progress, Stage.ESTIMATING_MIXING)
        ).columns
        streams = rng.spawn(len(starts))
        shown = np.unique(np.linspace(0, self.sweeps - 1, _TRACE_POINTS).astype(int))

        def sample(block: slice) -> tuple[Columns, NDArray[np.float64], float]:
            f = block.start
            chain = self.chain(mixture.spectra[f], starts[f], streams[f])
            kept = chain.samples[int(self.burn_in * self.sweeps) :]
            return mean_columns(kept), chain.log_likelihoods[shown], chain.acceptance

        bins = in_blocks(sample, len(starts), 1, progress=progress, stage=Stage.SAMPLING)
        columns, traces, acceptances = map(np.array, zip(*bins, strict=True))
        trace = {"sweeps": (shown + 1).tolist(), "log_likelihoods": traces.sum(axis=0).tolist()}
        return MixingEstimate(
            columns, {"sampler": {"acceptance_rate": float(acceptances.mean()), **trace}}
        )

    def chain(
        self,
        points: NDArray[np.complex64],
        start: NDArray[np.complex128],
        rng: np.random.Generator,
        *,
        held: Collection[int] = (),
    ) -> Chain:
        """Sample one bin from its whitened (channels, frames) points. `held` columns don't move."""
        channels, sources = start.shape
        points = padded(points[:, :: self.frame_step])
        moving = [n not in held for n in range(sources)]
        steps = np.outer(self.step * self.decay ** np.linspace(0, 1, self.sweeps), moving)
        samples, log_likelihoods, accepted = run_chain(
            points,
            np.logical_or.reduce(points != 0).astype(np.float32),
            np.array(unit_columns(start), np.complex128, order="C"),
            steps,
            float(self.c),
            float(self.beta),
            self.volumes == "equal",
            _faces(sources, channels),
            rng,
        )
        samples *= np.exp(-1j * np.angle(samples[:, :1]))
        return Chain(samples, log_likelihoods, accepted / int(np.count_nonzero(steps)))


def mean_columns(samples: NDArray[np.complex128]) -> NDArray[np.complex128]:
    """Eq. 31, taken as the principal direction of the mean of `a a^H`, where no angle wraps."""
    by_source = samples.transpose(2, 1, 0)
    return np.linalg.eigh(by_source @ adjoint(by_source)).eigenvectors[..., -1].T
