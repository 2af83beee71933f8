"""What is known of a method before it runs: its settings, its STFT and its cost.

The API admits jobs by the specs alone, and the command line makes its flags from them. So a spec's
module imports nothing slow, and `build` imports the method itself.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field

from unmingle.base.errors import InputError
from unmingle.schema.options import MAX_AT_ONCE, Options

if TYPE_CHECKING:
    from unmingle.separation.method import Method
    from unmingle.separation.plan import Plan

WindowMs = Annotated[float, Field(ge=16, le=1024, description="The STFT window, in ms.")]
HopMs = Annotated[float, Field(ge=1, le=512, description="The STFT hop, in ms.")]


@dataclass(frozen=True)
class Sound:
    """What a default may depend on that only the samples show."""

    seconds: float
    in_turns: bool = False
    """Whether the sources mostly sound one at a time."""


@dataclass(frozen=True)
class Cost:
    """The most that a method needs, if every bin has sound."""

    fit_bytes: float
    block_bytes: float
    """While it separates one block."""
    kept_bytes: float = 0
    """Held from the first block to the end of the job."""
    work: float = 0
    """Subsets x sweeps x points, for a method that solves for subsets of the sources."""


class MethodSpec(BaseModel):
    """Each field is a setting, and so a form field, a flag and a keyword."""

    model_config = ConfigDict(frozen=True)

    full_rank: ClassVar[bool] = False
    """Whether its model has an SCM for each source. Those are stored.

    Such a method also has a background, is guided by turns, and leaves spare sources silent."""
    most_sources: ClassVar[int] = MAX_AT_ONCE
    less_work: ClassVar[str] = "a longer hop"
    """The settings that lower its `work`, as a refusal advises them."""

    window_ms: WindowMs = 128.0
    hop_ms: HopMs = 16.0

    @abstractmethod
    def build(self) -> "Method":
        """The method with these settings."""

    def cost(self, plan: "Plan") -> Cost:
        """That of a method which holds a few arrays of the size of its input and its output."""
        components = min(plan.channels, plan.sources)
        return Cost(
            plan.fit_bytes(plan.sources, components), plan.block_bytes(plan.sources, components)
        )

    def resolved(self, options: Options, channels: int, sound: Sound | None) -> dict[str, Any]:
        """The settings, with every default that can be chosen yet. Raises InputError.

        `sound` is None until it is measured.
        """
        if options.count > self.most_sources:
            detail = f"sources: {options.method} separates at most {self.most_sources}"
            raise InputError("invalid_option", detail)
        settings = self.model_dump(exclude_none=True)
        if "hop_ms" not in self.model_fields_set:
            settings["hop_ms"] *= self.window_ms / type(self).model_fields["window_ms"].default
        if not 2 <= self.window_ms / settings["hop_ms"] <= 16:
            raise InputError(
                "invalid_option",
                f"hop_ms: should be from 1/16 to 1/2 of window_ms ({self.window_ms:g})",
            )
        return settings
