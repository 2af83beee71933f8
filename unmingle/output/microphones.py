"""Which microphone is nearest to each source, and whose own each one is, whatever their gains."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import PureWindowsPath
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from unmingle.audio.files import Header
from unmingle.schema.activity import MAX_NAME, NOT_IN_A_NAME
from unmingle.schema.metrics import SourceFacts

Values = NDArray[np.float64]

_EQUAL_DB = 1.0
"""Microphones whose levels are this close can't be ranked by them."""
_FAR_DB, _FAR_MS = 6.0, 1.5
"""A microphone is plainly further than the nearest if it hears a source so much less, or later."""
_BACKGROUND_SHARE = 0.2
"""In the estimate of the gains. The background may be a microphone's own hiss, or be gated."""


class OwnMicrophone(NamedTuple):
    label: str
    """What a warning calls it."""
    channels: range
    name: str | None = None
    """Its talker's."""


def own_microphones(audio: Sequence[Header]) -> list[OwnMicrophone]:
    """Each file, or each channel of only one. Files name their talkers if their stems differ.

    Those that were fetched have only numbers.
    """
    if len(audio) == 1:
        return [
            OwnMicrophone(f"Channel {n + 1}", range(n, n + 1)) for n in range(audio[0].channels)
        ]
    stems = [PureWindowsPath(each.name).stem for each in audio]
    names = [NOT_IN_A_NAME.sub("", stem).strip()[:MAX_NAME] for stem in stems]
    stops = accumulate(each.channels for each in audio)
    return [
        OwnMicrophone(
            each.name,
            range(stop - each.channels, stop),
            name if names.count(name) == 1 and not re.fullmatch(r"(audio_\d+)?", name) else None,
        )
        for each, stop, name in zip(audio, stops, names, strict=True)
    ]


@dataclass(frozen=True)
class Nearness:
    """Each is (sources, channels)."""

    levels_db: Values
    """With the gains taken out. Minus infinity where a channel doesn't hear the source."""
    delays_ms: Values
    rms: Values

    @classmethod
    def of(cls, sources: Sequence[SourceFacts], rms: Values) -> Self:
        """The background's `rms` may follow the sources'.

        Far sound is about equally loud all over a room. So a microphone's gain is taken from the
        talker whom it hears least, and a little from the background, which helps with one talker.
        """
        delays = np.array([each.delays_ms for each in sources], float)
        unheard = np.isnan(delays) & ~np.isnan(delays).all(axis=1, keepdims=True)
        own = np.where(unheard, 0, rms[: len(sources)])
        levels, background = (_centred_db(each) for each in (own, rms[len(sources) :]))
        gains = levels.min(axis=0)
        for each in background:
            gains += _BACKGROUND_SHARE * (each - gains).filled(0)
        return cls((levels - gains).filled(-np.inf), delays, own)

    def nearest(self, source: int, among: range | None = None) -> int:
        """Of the channels that hear a source best, the one that it reaches first. From 0."""
        channels = np.array(among or range(self.rms.shape[1]))
        levels = self.levels_db[source, channels]
        equals = channels[levels >= levels.max() - _EQUAL_DB]
        keys = -self.rms[source, equals], self.delays_ms[source, equals].round(2)  # NaN is last.
        return int(equals[np.lexsort(keys)[0]])

    def owned(self, microphones: Sequence[OwnMicrophone]) -> list[list[int]]:
        """The sources of each. The match is one to one, but for a source that it would give to a
        plainly further microphone, or to none. That one joins its nearest."""
        import scipy  # Slow to import, for admission.

        heard = np.flatnonzero(self.rms.any(axis=1))
        rows, nearest = heard[:, None], np.zeros((len(heard), 1), np.intp)
        channels = np.zeros((len(heard), len(microphones)), np.intp)
        for row, source in enumerate(heard.tolist()):
            nearest[row] = self.nearest(source)
            channels[row] = [self.nearest(source, each.channels) for each in microphones]
        fainter = self.levels_db[rows, nearest] - self.levels_db[rows, channels]
        later = self.delays_ms[rows, channels] - self.delays_ms[rows, nearest]
        costs = np.minimum(fainter, 100) + _EQUAL_DB * (channels != nearest)
        homes = (channels == nearest).argmax(axis=1)
        for row, column in np.transpose(scipy.optimize.linear_sum_assignment(costs)).tolist():
            if not (fainter[row, column] > _FAR_DB or later[row, column] > _FAR_MS):
                homes[row] = column
        return [heard[homes == number].tolist() for number in range(len(microphones))]


def _centred_db(rms: Values) -> np.ma.MaskedArray[tuple[int, ...], np.dtype[np.float64]]:
    """Each row's levels against their mean. Zeros are masked."""
    levels = 20 * np.ma.log10(rms)
    return np.ma.asarray(levels - levels.mean(axis=1, keepdims=True))
