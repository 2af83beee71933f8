"""Separates a recording in which microphones are off at times, always by those that are on.

A model takes a missing microphone for a silent one, which none of its sources could explain, and
answers with loud images that cancel. So each set of live microphones has a model of its own, made
from the one that was learned, and their images are cross-faded.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import ndimage

from unmingle.base.progress import Progress, part
from unmingle.base.recording import BLOCK, Samples
from unmingle.base.spans import Spans, duration, flags_of
from unmingle.dsp.arrays import TINY, Covariances, adjoint, principal_columns, traces
from unmingle.dsp.normalisation import Normalised
from unmingle.separation import engine
from unmingle.separation.engine import Separator
from unmingle.separation.excerpts import chosen_frames
from unmingle.separation.methods.spatial.marginal import KnownCovariances, regression
from unmingle.separation.methods.spatial.model import SpatialModel
from unmingle.separation.mixing import Mixing
from unmingle.separation.talkers.found import Talkers
from unmingle.sync.dropouts import Dropouts
from unmingle.sync.restoring import match_channels
from unmingle.sync.snapshots import Microphones

_CONTEXT_SECONDS = 3
"""A model also sees this much before and after its time, as it adapts to each block."""
_FADE_SECONDS = 0.002


@dataclass(frozen=True)
class DropoutFiller:
    """A separator that was fitted to some of the microphones, extended to all and to any few."""

    separator: Separator
    learned: Microphones
    dropouts: Dropouts
    covariances: Covariances
    """Between all channels."""

    @classmethod
    def of(
        cls, separator: Separator, learned: Microphones, dropouts: Dropouts, progress: Progress
    ) -> Self:
        model, channels = separator.model, dropouts.recording.channels
        known = model.covariances
        if known is None:
            known = model.columns.mT[..., None] @ adjoint(model.columns.mT[..., None])
        if len(learned) == channels:
            return cls(separator, learned, dropouts, known)

        joint = np.zeros((*known.shape[:2], channels, channels), complex)
        joint[..., np.array(learned)[:, None], np.array(learned)] = known
        for channel in sorted(set(range(channels)) - set(learned)):
            if not duration(common := dropouts.common((*learned, channel))):
                continue
            audio = Normalised.measure(dropouts.heard_by((*learned, channel)), progress)
            talkers = separator.talkers.within(common, separator.stft.rate)
            frames = chosen_frames(audio, separator.stft, talkers, separator.block_frames)
            spectra = separator.stft.read(audio, frames)
            heard, new = np.split(spectra, [len(learned)], axis=1)
            heard = np.ascontiguousarray(heard)
            method = KnownCovariances(known, range(len(learned)))
            start = method.model(heard, separator.stft.frequencies, separator.audio.rank)
            weights, unexplained = regression(start, heard, new)
            # Its covariance with every channel so far goes through the learned ones.
            spread = np.zeros(joint.shape[:3], complex)
            spread[..., learned] = weights
            row = (spread[..., None, :] @ joint)[..., 0, :]
            joint[:, :, channel], joint[..., channel] = row, row.conj()
            joint[:, :, channel, channel] = np.vecdot(spread, row).real + unexplained
        joint /= traces(joint) + TINY
        return cls(separator, learned, dropouts, joint)

    @property
    def mixing(self) -> Mixing:
        mixing = self.separator.mixing
        if len(self.learned) == self.dropouts.recording.channels:
            return mixing
        covariances = None if mixing.covariances is None else self.covariances
        columns = principal_columns(self.covariances)
        mixing = replace(mixing, columns=columns, covariances=covariances)
        return mixing.padded(self.separator.options.count)

    def blocks(self, progress: Progress) -> Iterator[Samples]:
        """The images from start to end, in (tracks, samples, channels) blocks."""
        if not self.dropouts:
            yield from self.separator.blocks(progress)
            return
        recording = self.dropouts.recording
        waiting = deque(sorted(self._passages(progress), key=lambda each: each.stretch.start))
        current: list[_Passage] = []
        filled = self.separator.filled
        for start in range(0, recording.length, BLOCK):
            stop = min(start + BLOCK, recording.length)
            current = [each for each in current if each.stretch.stop > start]
            while waiting and waiting[0].stretch.start < stop:
                current.append(waiting.popleft())
            images = np.zeros((self.separator.tracks, recording.channels, stop - start), np.float32)
            for passage in current:
                passage.add_to(images, start)
            whole = recording.read(start, stop).T
            for channel in range(recording.channels):
                if not all(channel in each.microphones for each in current):
                    heard = images[filled, channel, None]
                    match_channels(heard, whole[channel, None], recording.rate)
                    images[filled, channel, None] = heard
            yield images.mT

    def _passages(self, progress: Progress) -> Iterator["_Passage"]:
        """Widened dropouts let a fade end before a microphone goes off."""
        rate, length = self.dropouts.recording.rate, self.dropouts.recording.length
        context, fade = _CONTEXT_SECONDS * rate, round(_FADE_SECONDS * rate / 2)
        for microphones, spans in self.dropouts.widened(fade).configurations():
            far_apart = np.flatnonzero(spans[1:, 0] - spans[:-1, 1] > 2 * context) + 1
            for near in np.split(spans, far_apart):
                stretch = range(max(near[0, 0] - context, 0), min(near[-1, 1] + context, length))
                blocks = self._separate(
                    microphones, stretch, part(progress, stretch.start, length, len(stretch))
                )
                yield _Passage(microphones, near, stretch, fade, blocks)

    def _separate(
        self, microphones: Microphones, stretch: range, progress: Progress
    ) -> Iterator[Samples]:
        heard, separator = self.dropouts.heard_by(microphones, stretch), self.separator
        if microphones == self.learned:
            separator = separator.over(heard, stretch.start)
        else:
            model, talkers = separator.model, Talkers.all_at_once(separator.talkers.present)
            method = KnownCovariances(
                self.covariances,
                microphones,
                refiner=model.refiner if isinstance(model, SpatialModel) else None,
                has_background=model.has_background,
            )
            audio = Normalised.measure(heard, progress)
            separator = engine.fit(audio, separator.options, talkers, progress, method)
        yield from separator.blocks(progress)


class _Passage:
    """The images of one set of microphones over a stretch. They count only within the spans."""

    def __init__(
        self,
        microphones: Microphones,
        spans: Spans,
        stretch: range,
        fade: int,
        blocks: Iterator[Samples],
    ) -> None:
        self.microphones, self.stretch = microphones, stretch
        self._spans, self._fade, self._blocks = spans, fade, blocks
        self._ahead = np.zeros((0, 0, 0), np.float32)

    def add_to(self, images: Samples, start: int) -> None:
        """Add to the (sources, channels, samples) from `start` on, which follow the last ones."""
        first = max(start, self.stretch.start)
        stop = min(start + images.shape[2], self.stretch.stop)
        while self.microphones and first < stop:
            if not self._ahead.size:
                self._ahead = next(self._blocks).mT
            piece, self._ahead = np.split(self._ahead, [stop - first], axis=2)
            last = first + piece.shape[2]
            images[:, self.microphones, first - start : last - start] += piece * self._gains(
                first, last
            )
            first = last

    def _gains(self, start: int, stop: int) -> Samples:
        first = max(start - self._fade, self.stretch.start)
        flags = flags_of(self._spans, first, min(stop + self._fade, self.stretch.stop))
        gains = ndimage.uniform_filter1d(flags.astype(np.float32), 2 * self._fade + 1)
        return gains[start - first : stop - first]
