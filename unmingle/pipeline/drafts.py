"""The full images on disk, until they are turned into results."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from unmingle.audio.tracks import Track
from unmingle.audio.writing import wav_track
from unmingle.schema.metrics import InputFacts


class Drafts(ExitStack):
    """Float WAVs of the recording's shape, numbered from 0. Leaving removes those that are left."""

    def __init__(self, folder: Path, shape: InputFacts) -> None:
        super().__init__()
        self._folder, self._shape = folder, (shape.rate, shape.channels, shape.samples)
        self._open: dict[int, ExitStack] = {}

    def new(self) -> Track:
        number = len(self._open)
        self._open[number] = own = self.enter_context(ExitStack())
        own.callback(self._path(number).unlink, missing_ok=True)
        return own.enter_context(wav_track(self._path(number), *self._shape))

    def keep(self, number: int, path: Path) -> None:
        """As a result, just as it is."""
        self._path(number).rename(path)
        self.remove([number])

    def remove(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            self._open[number].close()

    def _path(self, number: int) -> Path:
        return self._folder / f"{number}.partial"
