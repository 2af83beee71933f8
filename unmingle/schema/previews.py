"""The previews' files: their names and sizes, and the one that lists the tracks."""

from pydantic import BaseModel, Field

_PREFIX = "preview"

OUTLINE = f"{_PREFIX}.json"
DETAIL_ROWS = 64
_DETAIL_BYTES_A_SECOND = 1200


class Level(BaseModel):
    """One level of detail. A column has a byte for its peak's square root, and one for each row."""

    seconds: float = Field(description="The length of a column.")
    offset: int = Field(description="The byte at which its columns start in a track's `detail`.")
    columns: int = Field(description="How many there are.")
    rows: int = Field(description="Of the spectrogram, from 0 Hz to `top_hz`.")


class Outline(BaseModel):
    seconds: float
    top_hz: float
    """The frequency at the spectrograms' top edge."""
    full_shade: float = 0.05
    """The magnitude of the previews' audio that is lightest in them. 0.1.0 stored none."""
    levels: list[Level] = []
    peaks: dict[str, list[float]]
    """By track: `mixture`, `1`, `2`, ..., `background`."""


def audio_name(track: str) -> str:
    return f"{_PREFIX}_{track}.mp3"


def picture_name(track: str) -> str:
    return f"{_PREFIX}_{track}.png"


def detail_name(track: str) -> str:
    return f"{_PREFIX}_{track}.bin"


def mp3_shape(rate: int) -> tuple[int, int]:
    """The rate and the bits a second for a recording's rate. At these, all frames are one size."""
    return (16_000, 64_000) if rate <= 16_000 else (24_000, 80_000)


def audio_bytes(rate: int, seconds: float, tracks: int) -> int:
    """About what the previews' audio and detail will take. They are what grows with the length."""
    return round((1 + tracks) * seconds * (mp3_shape(rate)[1] / 8 + _DETAIL_BYTES_A_SECOND))
