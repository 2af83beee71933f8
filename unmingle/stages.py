"""The stages of the papers' methods, to put together for `unmingle.separate(method=...)`.

A `ColumnMethod` is a `MixingEstimator`, a `SourceEstimator` and an `Aligner`. Each of those is any
callable with the protocol's signature. docs/stages.md has examples.
"""

from unmingle.base.progress import Progress
from unmingle.dsp.arrays import Columns, Spectra
from unmingle.dsp.arrays import Permutations as Orders
from unmingle.dsp.stft import Stft
from unmingle.dsp.whitening import Mixture
from unmingle.separation.methods.papers.columns.bayes import Bayes, Chain
from unmingle.separation.methods.papers.columns.hierarchical import Hierarchical
from unmingle.separation.methods.papers.columns.known import KnownMixing
from unmingle.separation.methods.papers.columns.ml_gradient import MlGradient
from unmingle.separation.methods.papers.columns.ssdc import Ssdc
from unmingle.separation.methods.papers.method import ColumnMethod
from unmingle.separation.methods.papers.sources.least_l1 import LeastL1
from unmingle.separation.methods.papers.sources.mask import BinaryMask
from unmingle.separation.methods.papers.sources.monte_carlo import MonteCarlo
from unmingle.separation.methods.papers.sources.posterior_mean import PosteriorMean
from unmingle.separation.methods.spatial.method import Spatial
from unmingle.separation.permutation.as_given import AsGiven
from unmingle.separation.permutation.sawada import Sawada
from unmingle.separation.permutation.search import Search
from unmingle.separation.stages import (
    Aligner,
    Cues,
    MixingEstimate,
    MixingEstimator,
    SourceEstimator,
)

__all__ = [
    "Aligner",
    "AsGiven",
    "Bayes",
    "BinaryMask",
    "Chain",
    "ColumnMethod",
    "Columns",
    "Cues",
    "Hierarchical",
    "KnownMixing",
    "LeastL1",
    "MixingEstimate",
    "MixingEstimator",
    "Mixture",
    "MlGradient",
    "MonteCarlo",
    "Orders",
    "PosteriorMean",
    "Progress",
    "Sawada",
    "Search",
    "SourceEstimator",
    "Spatial",
    "Spectra",
    "Ssdc",
    "Stft",
]
