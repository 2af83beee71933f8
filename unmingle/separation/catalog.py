"""The method behind each name in the options."""

from unmingle.options import Options
from unmingle.separation.alignment.sawada import Sawada
from unmingle.separation.columns.ssdc import Ssdc
from unmingle.separation.method import Method
from unmingle.separation.papers import ColumnMethod
from unmingle.separation.sources.posterior_mean import PosteriorMean


def method_for(options: Options) -> Method:
    """The method that these resolved options describe."""
    settings = options.model_dump()
    return ColumnMethod(Ssdc(), PosteriorMean(settings["c"], settings["beta"]), Sawada())
