"""Finds out when more sources were asked for than there are.

To split a talker is a smaller harm than to merge two, so every doubt goes to the number asked for.
"""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from unmingle.base.errors import Notice
from unmingle.base.progress import Progress
from unmingle.base.recording import Samples
from unmingle.dsp.arrays import TINY, Covariances, Frequencies, Spectra, traces
from unmingle.dsp.normalisation import Normalised
from unmingle.separation.methods.spatial.scms import whitened
from unmingle.separation.methods.spatial.tonal import is_tonal
from unmingle.separation.talkers.counting.contrasts import contrasts
from unmingle.separation.talkers.counting.count import excesses_in
from unmingle.separation.talkers.counting.judge import fitted_judge
from unmingle.separation.talkers.counting.trials import speech_band

# All are log odds that a fit has too many sources.
_SUSPECT = 1.5
"""Above this for the model itself, the quick fits are made."""
_SOUND = -2.5
"""The fit that stays, or the one before, must be under this. Otherwise the scene is only hard."""
_ALONE = 2.5
"""A lone source has no fit to judge, so the fit of two must be over this."""
_EXCESSIVE = ((4, 5), (1.0, 2.5))
"""Every fit that is given up must be over 1, or 2.5 from five sources on: fits of crowds fail."""
_SURE = 4.0
"""And all of those together must be over this."""


def sources_present(
    audio: Normalised,
    spectra: Spectra,
    frequencies: Frequencies,
    covariances: Covariances,
    seed: int,
    progress: Progress,
) -> int:
    """How many of the sources whose `covariances` were fitted to these spectra are needed."""
    asked: int = covariances.shape[1]
    if (
        min(asked, audio.rank) == 1
        or excess(spectra, frequencies, covariances, audio.rank) < _SUSPECT
    ):
        return asked
    if is_tonal(spectra, frequencies):  # The judge knows only speech.
        return asked
    return needed(list(islice(excesses_in(audio, seed, progress), asked - 1)))


def excess(
    spectra: Spectra, frequencies: Frequencies, covariances: Covariances, rank: int
) -> float:
    """The log odds that a fitted model has too many sources."""
    mixture = speech_band(spectra, frequencies, rank)
    scms = whitened(covariances[: len(mixture.spectra)], mixture.whitening)
    scms /= traces(scms) + TINY
    return fitted_judge()(contrasts(mixture, scms))


def needed(excesses: Sequence[float]) -> int:
    """From the log odds that 2, 3, ... are too many, up to the number asked for."""
    asked = len(excesses) + 1
    least = np.interp(asked, *_EXCESSIVE)
    kept = max((n for n, each in enumerate(excesses, 2) if each <= least), default=1)
    sound = min(excesses[: kept - 1][-2:]) < _SOUND if kept > 1 else excesses[0] > _ALONE
    return kept if sound and sum(excesses[kept - 1 :]) > _SURE else asked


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
