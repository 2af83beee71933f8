"""The hook through which long work reports how far it is, and through which it is canceled."""

import io
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, float], None]
"""Called often, on the caller's thread. To cancel the work, raise from it.

A step gives its `Stage`, and its own count of what is completed over the total. A `Tracker` turns
that into the fraction of the whole job, which is what a user's callback gets.
"""


class Stage(StrEnum):
    UPLOADING = "uploading"
    FETCHING = "fetching"
    DECODING = "decoding"
    SYNCHRONIZING = "synchronizing"
    CHECKING = "checking"
    MEASURING = "measuring"
    COUNTING = "counting"
    SURVEYING = "surveying"
    ESTIMATING_MIXING = "estimating the mixing"
    SAMPLING = "sampling"
    CLUSTERING = "clustering"
    ALIGNING = "aligning"
    TYING = "tying the bins"
    SEPARATING = "separating"
    REFINING = "refining"
    WRITING = "writing"
    SCORING = "scoring"
    DEREVERBERATING = "dereverberating"
    PREVIEWING = "previewing"
    ENCODING = "encoding"
    STORING = "storing"


def unreported(stage: str, fraction: float) -> None:
    """The hook of a caller who isn't listening."""


def part(progress: Progress, completed: int, total: int, size: int = 1) -> Progress:
    """The hook for the next `size` items of a loop that has completed so many of its total."""
    return lambda stage, fraction: progress(stage, (completed + size * fraction) / total)


def held(progress: Progress, stage: Stage, completed: int = 0, total: int = 1) -> Progress:
    """The hook for work that another stage does on behalf of this one. It stays at this count."""
    return lambda _stage, _fraction: progress(stage, completed / total)


class ReportingFile(io.BufferedReader):
    """Reports as it is read, so that a cancel needn't wait until gigabytes are sent."""

    def __init__(self, path: Path, stage: Stage, progress: Progress) -> None:
        super().__init__(io.FileIO(path))
        self._size, self._stage, self._progress = path.stat().st_size or 1, stage, progress

    def read(self, size: int | None = -1, /) -> bytes:
        self._progress(self._stage, self.tell() / self._size)
        return super().read(size)
