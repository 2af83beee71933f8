"""The previews' files: their names and sizes, and the one that lists the tracks."""

from pydantic import BaseModel

_PREFIX = "preview"

OUTLINE = f"{_PREFIX}.json"


class Outline(BaseModel):
    seconds: float
    top_hz: float
    """The frequency at the spectrograms' top edge."""
    peaks: dict[str, list[float]]
    """By track: `mixture`, `1`, `2`, ..., `background`."""


def audio_name(track: str) -> str:
    return f"{_PREFIX}_{track}.mp3"


def picture_name(track: str) -> str:
    return f"{_PREFIX}_{track}.png"


def mp3_shape(rate: int) -> tuple[int, int]:
    """The rate and the bits a second for a recording's rate. At these, all frames are one size."""
    return (16_000, 64_000) if rate <= 16_000 else (24_000, 80_000)


def audio_bytes(rate: int, seconds: float, tracks: int) -> int:
    """About what the previews' audio will take. It is the part that grows with the length."""
    return round((1 + tracks) * seconds * mp3_shape(rate)[1] / 8)
