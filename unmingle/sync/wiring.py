"""What each channel holds, found from how the channels are tied, whatever device made them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain
from math import inf
from typing import Self

import numpy as np

from unmingle.base.errors import Notice
from unmingle.base.progress import Progress
from unmingle.base.recording import Recording, Samples
from unmingle.base.spans import Flags
from unmingle.base.views import Channels
from unmingle.dsp.arrays import Spectra, power
from unmingle.dsp.normalisation import Band, with_signal
from unmingle.dsp.stft import Stft
from unmingle.separation.separability import one_signal
from unmingle.separation.talkers.directions import STRETCH_FRAMES, survey_stft
from unmingle.separation.talkers.speech import mainly_speech, speech_chances, sure
from unmingle.sync.bandwidths import bandwidths
from unmingle.sync.mixes import copies, find_mixes, one_microphone
from unmingle.sync.silences import FRAME_SECONDS, frame_levels
from unmingle.sync.snapshots import MOST, SECONDS, Microphones, Snapshots, Values, without
from unmingle.sync.wording import listed, within_sentence

_STEADY, _LIVELY = 10 ** (4.5 / 10), 10 ** (9 / 10)
"""A channel's loud frames are within the first of its quiet ones in all bands, if it hears no talk.
That counts only beside a channel in which they are apart by the second."""

_SPEECH_SECONDS = 0.4
_FEWEST_FRAMES = 5
"""A channel that is on for less, about half a second, is as good as dead."""
_SPEECH_HZ = Band(150, 6500)
"""A microphone that misses a part of this is warned of."""


@dataclass(frozen=True)
class Wiring:
    """Each channel is in one of these."""

    room: Microphones
    """Those that hear each other's talkers, and dead ones. Sources are told apart by them."""
    isolated: Sequence[Microphones] = ()
    """For each talker whom nobody else hears: their channel, and its copies."""
    mixes: Microphones = ()
    """A recorder's own mixes of the other channels."""
    foreign: Microphones = ()
    """Those that hold no talker: timecode, hiss, or a feed of music beside speech."""
    spoken: bool = True
    """Whether the isolated sources are voices."""
    bands: Mapping[int, Band] = field(default_factory=dict)
    """In which the room's microphones hear, if that was measured."""

    @property
    def band(self) -> Band:
        """In which two of them do."""
        if len(self.bands) < 2:
            return Band()
        lows, tops = map(sorted, zip(*self.bands.values(), strict=True))
        return Band(lows[1], tops[-2])

    @classmethod
    def as_it_is(cls, recording: Recording) -> Self:
        return cls(tuple(range(recording.channels)))

    @classmethod
    def find(cls, recording: Recording, labels: Sequence[str], progress: Progress) -> "Wiring":
        """Raises InputError if one microphone is all that is left."""
        plain = cls.as_it_is(recording)
        if recording.length < SECONDS * recording.rate:
            return plain
        spread = Snapshots.of(recording)

        @cache
        def loudest() -> tuple[Snapshots, list[list[int]]]:
            starts = _loud_moments(recording, progress)
            return Snapshots.of(recording, sorted(set(chain(*starts)))), starts

        def among(channels: Microphones) -> tuple[Wiring, Snapshots]:
            if not _steady(_ranges(spread)).any() and len(spread.bleeding(channels)) == 1:
                return cls(channels), spread
            # A channel with a rare talker looks so too, in snapshots that are spread evenly.
            return cls._of_groups(recording, channels, *loudest()) or cls(channels), loudest()[0]

        found, snapshots = among(plain.room)
        if mixes := find_mixes(snapshots, found.room):  # They may have tied channels with no bleed.
            found, snapshots = among(without(plain.room, mixes))
        if len(found.isolated) == 1 and not found.room and found.foreign:
            others = within_sentence(listed([labels[each] for each in found.foreign]))
            raise one_signal(f"{others} is silent, or holds a sound such as timecode or hiss")
        if len(copies(snapshots, found.room)) > 1 and one_microphone(snapshots, found.room):
            raise one_signal("the others are copies of it, through a compressor or a gain control")
        return replace(found, mixes=mixes, bands=bandwidths(snapshots, found.room))

    @classmethod
    def _of_groups(
        cls,
        recording: Recording,
        every: Microphones,
        snapshots: Snapshots,
        starts: Sequence[Sequence[int]],
    ) -> Self | None:
        """None if no channel is lively enough to tell, or there is only one signal."""
        lasting = np.count_nonzero(snapshots.levels, axis=(0, 2)) >= _FEWEST_FRAMES
        dead = without(every, with_signal(lasting * snapshots.bands.sum(axis=(0, 1, 3))).tolist())
        if (ranges := _ranges(snapshots)).max() < _LIVELY:
            return None
        steady = np.flatnonzero(_steady(ranges)).tolist()
        groups = snapshots.bleeding(without(every, [*dead, *steady]))
        spoken = len(groups) > 1 and any(_spoken(recording, n, starts[n]) for n, *_ in groups)
        groups = [each for each in groups if not spoken or _ever_speaks(recording, each[0])]
        isolated = [each for each in groups if one_microphone(snapshots, each)]
        room = [*chain(*(each for each in groups if each not in isolated))]
        foreign = without(every, [*chain(*groups), *dead * bool(room)])
        if len(groups) == len(isolated) == 1 and foreign == dead:
            return None
        return cls(without(every, [*foreign, *chain(*isolated)]), isolated, (), foreign, spoken)

    def warnings(self, labels: Sequence[str]) -> Iterator[Notice]:
        for channel in self.foreign:
            detail = (
                f"{labels[channel]} holds none of the sources, but a sound such as timecode or "
                "hiss, or nothing. It was left out of the separation."
            )
            yield Notice("channel_left_out", detail)
        for channel in self.mixes:
            detail = (
                f"{labels[channel]} is a mix of the others, and was left out of the "
                "separation. The sources are cleaner in the other channels of the results."
            )
            yield Notice("channel_left_out", detail)
        for channel, (low, top) in self.bands.items():
            if low > _SPEECH_HZ.low or top < _SPEECH_HZ.top:
                missing = [f"below {low:.0f} Hz"] * (low > 0) + [f"above {top:.0f} Hz"] * (
                    top < inf
                )
                detail = (
                    f"{labels[channel]} hears nothing {' or '.join(missing)}. Sources are told "
                    "apart less well where fewer microphones hear them."
                )
                yield Notice("narrowband_channel", detail)
        for channels in self.isolated:
            detail = (
                f"{listed([labels[each] for each in channels])} shares no sound with the other "
                "channels, so it was taken for one source, and was not separated."
            )
            yield Notice("no_bleed", detail)


def _ranges(snapshots: Snapshots) -> Values:
    """(channels,): the most that a band's loud frames are above its quiet ones. 0 if it is dead."""
    ranges = np.zeros(snapshots.bands.shape[2])
    for channel, bands in enumerate(snapshots.bands.transpose(2, 1, 0, 3)):
        if (on := bands.any(axis=0)).any():
            quiet, loud = np.quantile(bands[:, on], [0.1, 0.98], axis=1)
            ranges[channel] = np.max(loud / np.maximum(quiet, 1e-6 * loud.max()))
    return ranges


def _steady(ranges: Values) -> Flags:
    return (ranges > 0) & (ranges < _STEADY)


def _loud_moments(recording: Recording, progress: Progress) -> list[list[int]]:
    """For each channel, the starts of its loudest snapshots."""
    frame, size = round(FRAME_SECONDS * recording.rate), SECONDS * recording.rate
    starts = np.r_[np.arange(0, recording.length - size, size), recording.length - size]
    sums = np.add.reduceat(frame_levels(recording, frame, progress)[0], starts // frame, axis=1)
    count = max(MOST // recording.channels, 2)
    return list(starts[np.argsort(-sums, kind="stable")[:, :count]].tolist())


def _spoken(recording: Recording, channel: int, starts: Sequence[int]) -> bool:
    mono, stft = Channels(recording, [channel]), survey_stft(recording)
    samples = np.concatenate([mono.read(at, at + SECONDS * mono.rate) for at in starts])
    spectra = _spectra(samples, stft)
    return mainly_speech(speech_chances(spectra), np.sqrt(power(spectra).sum(axis=(0, 1))))


def _ever_speaks(recording: Recording, channel: int) -> bool:
    """Anywhere, as a caller does after the music on hold."""
    mono, stft, frames = Channels(recording, [channel]), survey_stft(recording), 0
    for start in range(0, mono.length, size := STRETCH_FRAMES * stft.hop):
        samples = mono.read(start, min(start + size, mono.length))
        frames += int(sure(speech_chances(_spectra(samples, stft))).sum())
        if frames * stft.hop >= _SPEECH_SECONDS * mono.rate:
            return True
    return False


def _spectra(samples: Samples, stft: Stft) -> Spectra:
    return stft.of((samples - np.median(samples)) / (np.ptp(samples) or 1))
