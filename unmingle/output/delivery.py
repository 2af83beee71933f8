"""What is handed over of the full images: which microphones, and at what gain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from unmingle.audio.pcm import full_scale, quantised
from unmingle.base.errors import Notice
from unmingle.base.recording import Recording, Samples, blocks
from unmingle.base.views import Channels, Sum
from unmingle.diagnostics.levels import ChannelLevels, LevelMeter
from unmingle.schema.encodings import ENCODINGS
from unmingle.schema.metrics import OutputFacts
from unmingle.schema.options import Options

PEAK = 0.99
"""Where a gain puts the highest sample."""
MIN_STEPS = 30
"""Sound whose RMS has fewer PCM steps than this is less than 40 dB above its rounding noise."""


@dataclass(frozen=True)
class Image:
    """A source or the background, at some microphones."""

    recording: Recording
    known_levels: ChannelLevels | None = None

    def at(self, microphone: int | None) -> "Image":
        """From 1. None keeps all."""
        if microphone is None:
            return self
        kept = [microphone - 1]
        levels = self.known_levels and ChannelLevels(*np.array(self.known_levels)[:, kept])
        return Image(Channels(self.recording, kept), levels)

    def over(self, background: Recording, gain_db: float) -> "Image":
        terms = (self.recording, 1), (background, 10 ** (gain_db / 20))
        return Image(Sum(self.recording, terms))

    def without(self, part: Recording) -> "Image":
        return Image(Sum(self.recording, [(self.recording, 1), (part, -1)]))

    def levels(self) -> ChannelLevels:
        """Unless they are known, this reads all of it."""
        if self.known_levels:
            return self.known_levels
        meter = LevelMeter(1, self.recording.rate, self.recording.channels)
        for block, _ in blocks(self.recording):
            meter.add(block[None])
        meter.finish()
        return meter.channel_levels(0)


@dataclass(frozen=True)
class Delivery:
    """The tracks as their files hold them: each source's, and then any background's."""

    format: str
    tracks: Sequence[Recording]
    gain: float = 1.0
    warnings: Sequence[Notice] = ()

    @classmethod
    def of(cls, format: str, images: Sequence[Image]) -> Self:
        plain = cls(format, [each.recording for each in images])
        if (bits := ENCODINGS[format].bits) is None:
            return plain
        gain, warnings = shared_gain([each.levels() for each in images], bits)
        return replace(plain, gain=gain, warnings=warnings)

    @property
    def facts(self) -> OutputFacts:
        return OutputFacts(format=self.format, gain_db=20 * np.log10(self.gain))

    def samples(self, track: Recording) -> Samples:
        """What reading its file would give."""
        samples, bits = track.read(0, track.length), ENCODINGS[self.format].bits
        if bits is None:
            return samples
        return np.asarray(quantised(samples, self.gain, bits) / full_scale(bits), np.float32)


def keeps_images(options: Options) -> bool:
    """Whether the results are the full images as they are."""
    plain = options.microphone == "all" and options.background_db is None and not options.dereverb
    return plain and ENCODINGS[options.format].bits is None


def shared_gain(each: Sequence[ChannelLevels], bits: int) -> tuple[float, list[Notice]]:
    """One gain for all of these channels, so that the sources keep their balance."""
    levels = ChannelLevels(*np.hstack([np.array(one) for one in each]))
    steps, rms = full_scale(bits), levels.rms.max()
    lowest, highest = levels.lowest.min(), levels.highest.max()
    peak = float(max(-lowest, highest))
    clips = np.rint(lowest * steps) < -steps or np.rint(highest * steps) >= steps
    quiet = 0 < rms * steps < MIN_STEPS
    gain, warnings = 1.0, []
    if clips or (quiet and peak < PEAK):
        gain = PEAK / peak
        cause = "A track would clip" if clips else "The tracks are too quiet to be held well"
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
