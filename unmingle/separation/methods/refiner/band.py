"""The band that the networks were trained on, taken as the STFT of a signal of its own."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from unmingle.base.recording import Samples
from unmingle.dsp.arrays import Frequencies, Images
from unmingle.dsp.stft import Stft
from unmingle.separation.methods.refiner.manifest import Manifest


@dataclass(frozen=True)
class Band:
    """The lowest `bins` of an STFT with a hop of a quarter window, taken at any rate."""

    bins: int

    @classmethod
    def of(cls, frequencies: Frequencies, manifest: Manifest) -> Self:
        multiple = manifest.bins_multiple
        return cls(multiple * round(manifest.top_hz / frequencies[1] / multiple))

    @property
    def hop(self) -> int:
        return self.bins // 2

    def samples(self, frames: int) -> int:
        return (frames + 3) * self.hop

    def frames(self, samples: int, multiple: int) -> int:
        """The fewest, in such a multiple, that cover so many samples."""
        return -((3 * self.hop - samples) // (self.hop * multiple)) * multiple

    def signals(self, images: Images) -> Samples:
        """(tracks, channels, samples), fading in and out where fewer than four frames overlap."""
        _, tracks, channels, frames = images.shape
        rows = self._stft.synthesise(images.reshape(len(images), -1, frames)).T
        return rows.reshape(tracks, channels, -1)

    def images(self, signals: Samples, frames: int) -> Images:
        """Undoes `signals`, which are cut or padded to so many frames."""
        rows = signals.reshape(-1, signals.shape[2])[:, : self.samples(frames)]
        if missing := self.samples(frames) - rows.shape[1]:
            rows = np.pad(rows, [(0, 0), (0, missing)])
        return self._stft.analyse(rows.T, self.bins).reshape(self.bins, *signals.shape[:2], frames)

    @cached_property
    def _stft(self) -> Stft:
        return Stft(1, 2 * self.bins, self.hop)
