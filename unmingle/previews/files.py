"""The names of the previews' files, and the one that lists the tracks."""

from pydantic import BaseModel

_PREFIX = "preview"

OUTLINE = f"{_PREFIX}.json"


class Outline(BaseModel):
    seconds: float
    top_hz: float
    """The frequency at the spectrograms' top edge."""
    peaks: dict[str, list[float]]
    """By track: `mixture`, `1`, `2`, ..."""


def audio_name(track: str) -> str:
    return f"{_PREFIX}_{track}.mp3"


def picture_name(track: str) -> str:
    return f"{_PREFIX}_{track}.png"


def is_preview(name: str) -> bool:
    return name.startswith(_PREFIX)
