"""What libsndfile reads: PCM and its near relatives, whose size tells their length."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import soundfile

from unmingle.audio.blocks import Block
from unmingle.audio.containers import Part
from unmingle.audio.files import Header, Report
from unmingle.audio.refusals import check_whole, undecodable
from unmingle.audio.streams import Span
from unmingle.base.recording import BLOCK

_LOSSLESS = ("PCM", "DPCM", "FLOAT", "DOUBLE", "DWVW")
_FEW, _GLANCE = 64, 2**14
_ROUGH, _ROUGH_TEXT = 0.2, 0.05
"""An RMS step between samples that sound seldom reaches, and one that text always does."""


class Plain:
    """A part that libsndfile reads. Raises InputError."""

    def __init__(self, part: Part, name: str) -> None:
        self._part, self._name, self._span = part, name, part.span
        if 0 < part.promised.size < part.span.size and not _goes_on(part, name):
            self._span = part.promised
        with _opened(self._span, name) as sound:
            self.lossy = not sound.subtype.startswith(_LOSSLESS)
            shape = sound.samplerate, sound.channels, sound.frames
            self._header = Header(name, *shape, lossy=self.lossy)
        self._promised = self._header.length
        if part.lacks:
            with _opened(part.promised, name) as sound:
                self._promised = sound.frames

    def header(self) -> Header:
        check_whole(self._name, self._promised, self._header.length, self._header.rate)
        return self._header

    def survey(self) -> Iterator[float]:
        yield self.header().length / self._header.rate

    def blocks(self, report: Report) -> Iterator[Block]:
        rate, done = self._header.rate, 0
        with _opened(self._span, self._name) as sound:
            while len(samples := sound.read(BLOCK, "float32", always_2d=True)):
                done += len(samples)
                yield Block(rate, samples)
        if self._part.lacks or done < self._promised:
            report.lose(done / rate, (self._promised - done) / rate)
        report.leave_out(self._name, self._part.span.cut(self._span.size, self._part.span.size))


def _goes_on(part: Part, name: str) -> bool:
    """Whether the bytes after the stated end are more of the sound, which a stale header hides.

    They are, unless they repeat one byte, are text, or jump about far more than the sound did.
    """
    with _opened(part.promised, name) as sound:
        length = sound.frames
    with _opened(part.span, name) as sound:
        if length < _FEW or not sound.seekable():  # There is nothing to go by. GSM can't seek.
            return True
        start = sound.seek(max(length - _GLANCE, 0))
        halves = np.split(sound.read(2 * _GLANCE, "float32", always_2d=True), [length - start])
    with np.errstate(all="ignore"):
        before, after = (np.linalg.norm(np.diff(x, axis=0)) / max(x.size, 1) ** 0.5 for x in halves)
    tail = part.span.cut(part.promised.size, part.span.size)
    ends = tail.at(0, _GLANCE) + tail.at(max(tail.size - _GLANCE, 0), _GLANCE)
    codes = np.frombuffer(ends.strip(b"\0"), np.uint8)
    if len(codes) > _FEW and (codes == codes[0]).all() and codes[0] != 0x80:  # 8 bits' silence.
        return False
    is_text = np.count_nonzero((codes > 8) & (codes < 127)) > 0.9 * len(codes)
    return bool(after <= (_ROUGH_TEXT if is_text else max(_ROUGH, 2 * before)))


@contextmanager
def _opened(span: Span, name: str) -> Iterator[soundfile.SoundFile]:
    span.seek(0)
    try:
        with soundfile.SoundFile(span) as sound:
            yield sound
    except soundfile.LibsndfileError as error:
        reason = error.error_string.removeprefix("Error : ").rstrip(".")
        raise undecodable(name, f"it is damaged or oddly encoded ({reason})") from None
    finally:
        span.raise_failure()
