"""Finds out when more sources were asked for than there are.

To split a talker is a smaller harm than to merge two, so every doubt goes to the number asked for.
"""

import numpy as np

from unmingle.errors import Notice
from unmingle.progress import Progress
from unmingle.recording import Samples
from unmingle.separation.arrays import TINY, Covariances, Frequencies, Spectra
from unmingle.separation.conditioning import Conditioned
from unmingle.separation.counting.contrasts import contrasts
from unmingle.separation.counting.count import Chances, chances_in
from unmingle.separation.counting.judge import fitted_judge
from unmingle.separation.counting.trials import speech_band
from unmingle.separation.spatial.shapes import whitened
from unmingle.separation.spatial.sustained import is_sustained

_SUSPECT = 1.0
"""The sources are counted only if the model has higher log odds than this of having too many."""
_SURE = 0.02
"""No track is spare unless the number asked for, or more, has less than this chance."""
_LIKELY = 0.15
"""Sources are then dropped as long as the chance of merging two stays under this."""


def sources_present(
    audio: Conditioned,
    spectra: Spectra,
    frequencies: Frequencies,
    covariances: Covariances,
    seed: int,
    progress: Progress,
) -> int:
    """How many of the sources whose `covariances` were fitted to these spectra are needed."""
    asked: int = covariances.shape[1]
    if asked == 1 or excess(spectra, frequencies, covariances, audio.rank) < _SUSPECT:
        return asked
    if is_sustained(spectra, frequencies):  # The judge knows only speech.
        return asked
    return needed(chances_in(audio, seed, progress), asked)


def excess(
    spectra: Spectra, frequencies: Frequencies, covariances: Covariances, rank: int
) -> float:
    """The log odds that a fitted model has too many sources."""
    mixture = speech_band(spectra, frequencies, rank)
    shapes = whitened(covariances[: len(mixture.spectra)], mixture.whitening)
    shapes /= np.einsum("fnii->fn", shapes).real[..., None, None] + TINY
    return fitted_judge()(contrasts(mixture, shapes))


def needed(chances: Chances, asked: int) -> int:
    if chances[asked - 1 :].sum() >= _SURE:
        return asked
    return 1 + int(np.argmax(1 - np.cumsum(chances) < _LIKELY))


def padded(images: Samples, asked: int) -> Samples:
    """(sources, samples, channels) images, followed by the spare ones."""
    missing = asked - len(images)
    return np.pad(images, [(0, missing), (0, 0), (0, 0)]) if missing else images


def notices(asked: int, present: int) -> list[Notice]:
    if present == asked:
        return []
    detail = (
        f"Of the {asked} sources asked for, only {present} could be told apart, so the other "
        "tracks are silent. Sources in the same place count as one."
    )
    return [Notice("spare_sources", detail)]
