"""The settings and the cost of `ssdc`, `bayes`, `map` and `mask`."""

from dataclasses import replace
from math import comb
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from unmingle.schema.options import Options
from unmingle.separation.spec import Cost, MethodSpec, Sound

if TYPE_CHECKING:
    from unmingle.separation.method import Method
    from unmingle.separation.plan import Plan
    from unmingle.separation.stages import MixingEstimator, SourceEstimator


def subset_count(sources: int, channels: int) -> int:
    """How many ways there are to explain a point by as many sources as there are channels."""
    return comb(sources, min(channels, sources))


class _PapersSpec(MethodSpec):
    aligner: Literal["search", "sawada"] = Field("search", description="Ours, or the papers' own.")

    def cost(self, plan: "Plan") -> Cost:
        """Every point is solved once for each subset."""
        work = subset_count(plan.sources, plan.channels) * plan.bins * plan.frames
        return replace(super().cost(plan), work=work)

    def _method(self, mixing: "MixingEstimator", sources: "SourceEstimator") -> "Method":
        from unmingle.separation.methods.papers.method import ColumnMethod
        from unmingle.separation.permutation.sawada import Sawada
        from unmingle.separation.permutation.search import Search

        return ColumnMethod(mixing, sources, Sawada() if self.aligner == "sawada" else Search())


class MaskSpec(_PapersSpec):
    def build(self) -> "Method":
        from unmingle.separation.methods.papers.columns.ssdc import Ssdc
        from unmingle.separation.methods.papers.sources.mask import BinaryMask

        return self._method(Ssdc(), BinaryMask())


class MapSpec(_PapersSpec):
    def build(self) -> "Method":
        from unmingle.separation.methods.papers.columns.hierarchical import Hierarchical
        from unmingle.separation.methods.papers.sources.least_l1 import LeastL1

        return self._method(Hierarchical(), LeastL1())


class SsdcSpec(_PapersSpec):
    c: float = Field(0.5, ge=0.1, le=1, description="The shape of the source prior.")
    beta: float = Field(8.0, ge=0.1, le=100, description="The scale of the source prior.")

    def build(self) -> "Method":
        from unmingle.separation.methods.papers.columns.ssdc import Ssdc
        from unmingle.separation.methods.papers.sources.posterior_mean import PosteriorMean

        return self._method(Ssdc(), PosteriorMean(self.c, self.beta))


class BayesSpec(SsdcSpec):
    less_work = "fewer sweeps, a larger frame_step, a longer hop"

    sweeps: Annotated[int, Field(ge=10, le=20_000)] | None = Field(
        None, description="The sampler's sweeps over the columns."
    )
    burn_in: float = Field(
        0.5, ge=0, le=0.9, description="The share of the sweeps left out of the mean."
    )
    step: float = Field(0.1, ge=0.001, le=1, description="The size of the sampler's first step.")
    decay: float = Field(
        0.03, ge=0.001, le=1, description="The sampler's last step over its first."
    )
    frame_step: int = Field(1, ge=1, le=16, description="The sampler sees one frame in so many.")

    def build(self) -> "Method":
        from unmingle.separation.methods.papers.columns.bayes import Bayes
        from unmingle.separation.methods.papers.sources.posterior_mean import PosteriorMean

        sampler = self.model_dump(exclude=set(_PapersSpec.model_fields), exclude_none=True)
        return self._method(Bayes(**sampler), PosteriorMean(self.c, self.beta))

    def cost(self, plan: "Plan") -> Cost:
        """Each sampled point is solved once more a sweep, and each thread holds a bin's chain."""
        cost, sweeps, sources = super().cost(plan), self.sweeps or 0, plan.sources
        chain = 36 * sweeps * min(plan.channels, sources) * sources
        chain += 8 * comb(sources, sources // 2) * plan.fit_frames
        sampled = plan.bins * plan.fit_frames / self.frame_step
        return replace(
            cost,
            fit_bytes=cost.fit_bytes + min(plan.threads, plan.bins) * chain,
            work=cost.work + subset_count(sources, plan.channels) * sweeps * sampled,
        )

    def resolved(self, options: Options, channels: int, sound: Sound | None) -> dict[str, Any]:
        """A larger problem gets more sweeps."""
        if self.sweeps or options.sources == "auto":
            return super().resolved(options, channels, sound)
        sweeps = 500 if subset_count(options.count, channels) <= 3 else 2000
        return self.model_copy(update={"sweeps": sweeps}).resolved(options, channels, sound)
