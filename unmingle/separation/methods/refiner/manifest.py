"""What the trained passes expect. Training writes it beside them, and the product goes by it."""

from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

FOLDER = Path(__file__).parent
FILE = "manifest.json"


class Pass(NamedTuple):
    name: str
    window: int | None = None
    """In samples at twice the top of the band, with a hop of a quarter. None is the method's own.

    A pass on the method's own STFT is told of its model, and changes the variances.
    """


class Manifest(BaseModel, frozen=True):
    version: str = ""
    """The start of the passes' SHA-256."""
    steps: int = 0
    """For which they were trained."""
    top_hz: int = 8000
    bins_multiple: int = 64
    frames_multiple: int = 16
    context_frames: int = 2
    """Of the method's STFT, on each side of a piece."""
    passes: tuple[Pass, ...] = (Pass("long"), Pass("short", 768))

    @classmethod
    def read(cls, folder: Path = FOLDER) -> "Manifest":
        return cls.model_validate_json((folder / FILE).read_bytes())
