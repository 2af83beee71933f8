"""The frames and the bins from which a method learns."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from unmingle.dsp.arrays import Frequencies, Spectra
from unmingle.dsp.kernels.lanes import WIDTH, whole_lanes
from unmingle.dsp.normalisation import Normalised
from unmingle.dsp.stft import Stft
from unmingle.separation.talkers.found import AUDIBLE, Talkers, Times

Frames = NDArray[np.intp]
"""Their numbers in the recording."""

_EMPTY = 1e-6
"""The top bins are empty as long as all together hold less than this share of the energy."""
_FEWEST_BINS = 32
_MOST_REPEATS = 3
_LEADING = 0.45
"""A talker leads in the runs where their share is so much of their highest."""


@dataclass(frozen=True)
class Excerpts:
    """The whole of a clip, or runs of frames from all over a longer recording."""

    audio: Normalised
    stft: Stft
    frames: Frames
    spectra: Spectra
    """In whole lanes, and up to the last bin that holds sound."""

    @classmethod
    def of(cls, audio: Normalised, stft: Stft, talkers: Talkers, budget: int) -> Self:
        frames = chosen_frames(audio, stft, talkers, budget)
        spectra = stft.read(audio, frames)
        heard = max(np.count_nonzero(stft.frequencies < audio.band.top), _FEWEST_BINS)
        return cls(audio, stft, frames, spectra[: min(occupied_bins(spectra), heard)])

    @property
    def frequencies(self) -> Frequencies:
        return self.stft.frequencies[: len(self.spectra)]

    @property
    def rank(self) -> int:
        """How many different signals the channels carry."""
        return self.audio.rank

    @property
    def all_times(self) -> Times:
        """Of every frame of the recording."""
        return self.stft.times(np.arange(self.stft.frames(self.audio.recording.length)))

    def at(self, frames: Frames) -> Spectra:
        """The same bins of any frames."""
        return self.stft.read(self.audio, frames, len(self.spectra))


def chosen_frames(audio: Normalised, stft: Stft, talkers: Talkers, budget: int) -> Frames:
    """No more than the `budget`, in whole lanes."""
    frames = np.arange(whole_lanes(stft.frames(audio.recording.length)))
    if len(frames) <= budget:
        return frames
    size = WIDTH * max(1, min(round(stft.rate / stft.hop / WIDTH), budget // WIDTH // 32))
    runs = frames[: len(frames) // size * size].reshape(-1, size)
    cells = talkers.cells(stft.times(runs))
    shares = np.array([each[cells].mean(axis=1) for each in talkers.by_talker])
    return runs[choose(shares, talkers.sound[cells].mean(axis=1), budget // size)].ravel()


def choose(shares: NDArray[np.float32], sound: NDArray[np.float32], count: int) -> list[int]:
    """So many runs, in order: half from the talkers equally, and the rest spread over the sound.

    Someone who says one sentence in an hour would be in no evenly spread run. Their few runs are
    repeated, to give them the weight of a cluster. `shares` are (talkers, runs).
    """
    chosen: list[int] = []
    for own in shares:
        leading = np.argsort(-own, kind="stable")[: np.count_nonzero(own > _LEADING * own.max())]
        chosen += np.tile(leading, _MOST_REPEATS)[: count // 2 // len(shares)].tolist()
    others = np.setdiff1d(np.arange(len(sound)), chosen)
    missing = min(count - len(chosen), len(others))
    loud = others[np.argsort(-sound[others], kind="stable")]
    loud = np.sort(loud[: max(int(np.count_nonzero(sound[loud] > AUDIBLE)), missing)])
    return sorted([*chosen, *loud[np.linspace(0, len(loud) - 1, missing).astype(int)].tolist()])


def occupied_bins(spectra: Spectra) -> int:
    """How many bins, from 0 Hz up, hold the sound. Upsampled audio leaves most of them empty."""
    parts = spectra.reshape(len(spectra), -1).view(np.float32)
    energies = np.einsum("ft,ft->f", parts, parts).astype(np.float64)
    above = np.cumsum(energies[::-1])
    return min(len(spectra), max(_FEWEST_BINS, int(np.count_nonzero(above > _EMPTY * above[-1]))))
