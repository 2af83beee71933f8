"""The method behind each name in the options."""

from unmingle.schema.options import Options
from unmingle.separation.method import Method
from unmingle.separation.methods.papers.columns.bayes import Bayes
from unmingle.separation.methods.papers.columns.hierarchical import Hierarchical
from unmingle.separation.methods.papers.columns.ssdc import Ssdc
from unmingle.separation.methods.papers.method import ColumnMethod
from unmingle.separation.methods.papers.sources.least_l1 import LeastL1
from unmingle.separation.methods.papers.sources.mask import BinaryMask
from unmingle.separation.methods.papers.sources.posterior_mean import PosteriorMean
from unmingle.separation.methods.refiner.refiner import refined
from unmingle.separation.methods.spatial.method import Spatial
from unmingle.separation.permutation.sawada import Sawada
from unmingle.separation.permutation.search import Search


def method_for(options: Options) -> Method:
    """The method that these resolved options describe."""
    settings = options.settings
    del settings["window_ms"], settings["hop_ms"]
    aligner = Sawada() if settings.pop("aligner", None) == "sawada" else Search()
    match options.method:
        case "refined":
            return Spatial(refiner=refined)
        case "spatial":
            return Spatial()
        case "ssdc":
            return ColumnMethod(Ssdc(), PosteriorMean(**settings), aligner)
        case "bayes":
            posterior_mean = PosteriorMean(settings["c"], settings["beta"])
            return ColumnMethod(Bayes(**settings), posterior_mean, aligner)
        case "map":
            return ColumnMethod(Hierarchical(), LeastL1(), aligner)
        case "mask":
            return ColumnMethod(Ssdc(), BinaryMask(), aligner)
        case "best":
            raise ValueError("The options are not resolved.")
