"""The band that the networks were trained on, taken as the STFT of a signal at about 8 kHz."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from unmingle.base.recording import Samples
from unmingle.dsp.arrays import Frequencies, Images
from unmingle.dsp.stft import Stft
from unmingle.separation.methods.refiner.spec import TOP_HZ

_MULTIPLE = 32


@dataclass(frozen=True)
class Band:
    """The lowest `bins` of an STFT with a hop of a quarter window, taken at any rate."""

    bins: int

    @classmethod
    def of(cls, frequencies: Frequencies) -> Self:
        return cls(_MULTIPLE * round(TOP_HZ / frequencies[1] / _MULTIPLE))

    def signals(self, images: Images) -> Samples:
        """(sources, channels, samples), fading in and out where fewer than four frames overlap."""
        _, sources, channels, frames = images.shape
        rows = self._stft.synthesise(images.reshape(len(images), -1, frames)).T
        return rows.reshape(sources, channels, -1)

    def images(self, signals: Samples) -> Images:
        """Undoes `signals`."""
        sources, channels, samples = signals.shape
        spectra = self._stft.analyse(signals.reshape(-1, samples).T)
        return np.asarray(spectra[:-1].reshape(self.bins, sources, channels, -1))

    @property
    def _stft(self) -> Stft:
        return Stft(2 * TOP_HZ, 2 * self.bins, self.bins // 2)
