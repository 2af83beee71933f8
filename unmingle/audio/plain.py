"""What libsndfile reads: PCM and its near relatives, whose size tells their length."""

from collections.abc import Iterator
from contextlib import contextmanager

import soundfile

from unmingle.audio.blocks import Block
from unmingle.audio.containers import Part
from unmingle.audio.files import Header, Report
from unmingle.audio.refusals import check_whole, undecodable
from unmingle.audio.streams import Span
from unmingle.base.recording import BLOCK

_LOSSLESS = ("PCM", "DPCM", "FLOAT", "DOUBLE", "DWVW")


class Plain:
    """A part that libsndfile reads. Raises InputError."""

    def __init__(self, part: Part, name: str) -> None:
        self._part, self._name = part, name
        with _opened(part.span, name) as sound:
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
        with _opened(self._part.span, self._name) as sound:
            while len(samples := sound.read(BLOCK, "float32", always_2d=True)):
                done += len(samples)
                yield Block(rate, samples)
        if self._part.lacks or done < self._promised:
            report.lose(done / rate, (self._promised - done) / rate)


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
