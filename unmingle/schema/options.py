"""The options of a separation, as they are stored and reported.

They are read leniently, so that what another version wrote still opens. A request is checked
strictly, by `unmingle.separation.request`.
"""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

MAX_SOURCES = 16
MAX_AT_ONCE = 8
"""The most sources that can be told apart if none ever sounds alone."""


class Options(BaseModel):
    """What to separate a recording into, and how. The method's own settings are further fields."""

    model_config = ConfigDict(frozen=True, extra="allow")

    sources: int | Literal["auto"] = Field(
        default="auto", description="How many talkers to separate, or auto to count them."
    )
    min_sources: int | None = Field(default=None, description="The fewest that auto may count.")
    max_sources: int | None = Field(default=None, description="The most that auto may count.")
    method: str = Field(default="best", description="The separation method.")
    seed: int = Field(default=0, description="Seeds every random choice.")
    format: str = Field(
        default="wav", description="The tracks' format: wav is 32-bit float, and flac is flac24."
    )
    microphone: int | str = Field(
        default="all",
        description="Keep all microphones, each source's nearest, each talker's own, or one by "
        "its number.",
    )
    background_db: float | None = Field(
        default=None,
        description="Mix the background into each source as room tone, at this gain in dB.",
    )
    dereverb: bool = Field(
        default=False, description="Take the room's late echo out of each talker's track and clips."
    )
    join: bool = Field(default=False, description="The files are consecutive parts of one take.")

    @property
    def counts(self) -> range:
        """The numbers of sources that there may be."""
        if self.sources == "auto":
            return range(self.min_sources or 1, (self.max_sources or MAX_SOURCES) + 1)
        return range(self.sources, self.sources + 1)

    @property
    def count(self) -> int:
        """The number of sources. Until they are counted, the fewest that there can be."""
        return self.counts.start

    @property
    def settings(self) -> dict[str, Any]:
        """Those of the method's own settings that are set."""
        return dict(self.model_extra or {})
