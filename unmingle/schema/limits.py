"""How much audio is taken on. What lies past a limit is refused before it is decoded."""

from pydantic import BaseModel, ConfigDict, Field

GIB = 2**30


class Limits(BaseModel):
    """The limits on one separation."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    max_seconds: float = Field(
        default=4 * 3600, gt=0, description="The longest recording, in seconds."
    )
    max_channels: int = Field(default=32, ge=2, description="The most channels, over all files.")
    min_rate: int = Field(default=8_000, gt=0, description="The lowest sample rate, in Hz.")
    max_rate: int = Field(default=192_000, gt=0, description="The highest sample rate, in Hz.")
    max_output_bytes: int = Field(
        default=64 * GIB, gt=0, description="The most bytes that a job's results may take."
    )
    max_memory_bytes: int = Field(
        default=4 * GIB, gt=0, description="The most memory that a job's process may need."
    )
    max_work: float = Field(
        default=5e11,
        gt=0,
        description="The most subsets x sweeps x points that one of the papers' methods may take.",
    )
    max_reference_channels: int = Field(
        default=32,
        gt=0,
        description="The size of the scoring problem: the most channels, over all references.",
    )
