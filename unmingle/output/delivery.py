"""What is handed over of the full images: which microphones, and at what gain."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from unmingle.audio.pcm import full_scale, quantised
from unmingle.base.errors import Notice
from unmingle.base.recording import Samples
from unmingle.diagnostics.levels import ChannelLevels
from unmingle.schema.encodings import ENCODINGS
from unmingle.schema.metrics import OutputFacts, SourceFacts
from unmingle.schema.options import Options

EQUAL_DB = 1.0
"""Microphones whose levels are this close can't be ranked by them."""
PEAK = 0.99
"""Where a gain puts the highest sample."""
MIN_STEPS = 30
"""Sound whose RMS has fewer PCM steps than this is less than 40 dB above its rounding noise."""


@dataclass(frozen=True)
class Delivery:
    """How the images, loudest first and then the background's, become the results."""

    format: str
    microphones: list[int | None]
    """For each, the only one that is kept, from 1. None keeps all.

    The background has no nearest, and takes that of the loudest source."""
    gain: float
    warnings: list[Notice]

    @classmethod
    def of(
        cls, options: Options, sources: Sequence[SourceFacts], levels: Sequence[ChannelLevels]
    ) -> Self:
        """The background's `levels` follow those of the sources, if there is one."""
        microphones: list[int | None]
        if options.microphone == "nearest":
            pairs = zip(sources, levels, strict=False)
            microphones = [nearest(heard.rms, source.delays_ms) for source, heard in pairs]
            microphones += microphones[:1] * (len(levels) - len(sources))
        else:
            chosen = None if options.microphone == "all" else int(options.microphone)
            microphones = [chosen] * len(levels)
        bits = ENCODINGS[options.format].bits
        if bits is None:
            return cls(options.format, microphones, 1.0, [])
        kept = [
            np.array(heard)[:, _channels(each)]
            for heard, each in zip(levels, microphones, strict=True)
        ]
        return cls(
            options.format, microphones, *_shared_gain(ChannelLevels(*np.hstack(kept)), bits)
        )

    @property
    def facts(self) -> OutputFacts:
        return OutputFacts(format=self.format, gain_db=20 * np.log10(self.gain))

    def channels(self, slot: int) -> slice:
        """Those that are kept of the source in this slot, from 0."""
        return _channels(self.microphones[slot])

    def samples(self, slot: int, image: Samples) -> Samples:
        """What reading this source's file would give."""
        kept, bits = image[:, self.channels(slot)], ENCODINGS[self.format].bits
        if bits is None:
            return kept
        return np.asarray(quantised(kept, self.gain, bits) / full_scale(bits), np.float32)


def keeps_images(options: Options) -> bool:
    """Whether the results are the full images as they are."""
    return options.microphone == "all" and ENCODINGS[options.format].bits is None


def nearest(rms: NDArray[np.float64], delays_ms: Sequence[float | None]) -> int:
    """Of the microphones that hear a source loudest, the one that it reaches first, from 1.

    A channel that was left out of the separation has no delay, and is none of them.
    """
    arrivals = np.array(delays_ms, float)  # Unknown ones become NaN, which sorts last.
    rms = np.where(np.isnan(arrivals) & ~np.isnan(arrivals).all(), 0, rms)
    equals = np.flatnonzero(rms >= rms.max() * 10 ** (-EQUAL_DB / 20))
    return int(equals[np.lexsort([-rms[equals], arrivals[equals].round(2)])[0]]) + 1


def _channels(microphone: int | None) -> slice:
    return slice(None) if microphone is None else slice(microphone - 1, microphone)


def _shared_gain(levels: ChannelLevels, bits: int) -> tuple[float, list[Notice]]:
    """One gain for all of these channels, so that the sources keep their balance."""
    steps, rms = full_scale(bits), levels.rms.max()
    lowest, highest = levels.lowest.min(), levels.highest.max()
    peak = float(max(-lowest, highest))
    clips = np.rint(lowest * steps) < -steps or np.rint(highest * steps) >= steps
    quiet = 0 < rms * steps < MIN_STEPS
    gain, warnings = 1.0, []
    if clips or (quiet and peak < PEAK):
        gain = PEAK / peak
        cause = "An image would clip" if clips else "The images are too quiet to be held well"
        detail = (
            f"{cause} in {bits} bits, so all of them have a gain of {20 * np.log10(gain):+.1f} dB. "
            "The format wav keeps the level."
        )
        warnings.append(Notice("output_gain", detail))
    if 0 < gain * rms * steps < MIN_STEPS:
        detail = (
            f"The sound is so far below its peak or offset that {bits} bits add noise to it. "
            "Ask for the format wav."
        )
        warnings.append(Notice("coarse_output", detail))
    return gain, warnings
