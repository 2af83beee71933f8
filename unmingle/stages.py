"""The stages of the papers' methods, to put together for `unmingle.separate(method=...)`.

A `ColumnMethod` is a `MixingEstimator`, a `SourceEstimator` and an `Aligner`. Each of those is any
callable with the protocol's signature. docs/stages.md has examples.
"""

from unmingle.progress import Progress
from unmingle.separation.alignment.as_given import AsGiven
from unmingle.separation.alignment.sawada import Sawada
from unmingle.separation.alignment.search import Search
from unmingle.separation.arrays import Columns, Orders, Spectra
from unmingle.separation.columns.bayes import Bayes, Chain
from unmingle.separation.columns.hierarchical import Hierarchical
from unmingle.separation.columns.known import KnownMixing
from unmingle.separation.columns.ml_gradient import MlGradient
from unmingle.separation.columns.ssdc import Ssdc
from unmingle.separation.papers import ColumnMethod
from unmingle.separation.sources.least_l1 import LeastL1
from unmingle.separation.sources.mask import BinaryMask
from unmingle.separation.sources.monte_carlo import MonteCarlo
from unmingle.separation.sources.posterior_mean import PosteriorMean
from unmingle.separation.spatial.method import Spatial
from unmingle.separation.stages import (
    Aligner,
    Cues,
    MixingEstimate,
    MixingEstimator,
    SourceEstimator,
)
from unmingle.separation.stft import Stft
from unmingle.separation.whitening import Mixture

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
