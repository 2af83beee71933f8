"""What FFmpeg reads: a file's streams, side by side on one timeline."""

import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from unmingle.audio import microphones
from unmingle.audio.blocks import Block, conformed, even
from unmingle.audio.containers import Part, is_placeholder
from unmingle.audio.ffmpeg import Sound, opened
from unmingle.audio.files import Header, Report
from unmingle.audio.refusals import check_whole, undecodable
from unmingle.audio.streams import Span
from unmingle.audio.timeline import JITTER, PRECISION, with_gaps
from unmingle.base.errors import InputError, Notice
from unmingle.base.recording import Samples

_COUNTED = {"flac", "wv", "tta", "ape", "tak", "mxf", "flv"}
"""Formats that promise a length in place of a size."""
_TIMED = {"mov", "matroska", "caf"}
_SIZED = {"mp3", "asf", "avi"}
"""Formats whose length holds only if their size does."""
_MAX_PAGE = 65307
_CODEC_SAMPLES, _CODEC_SECONDS = 4096, 0.1
"""The delay and padding that a stated length may include: the longer of these."""
_LOST_START = 10
"""The most seconds that damage at the start of an Ogg or FLAC is taken to have cost."""
_CLOCK_RESET = 60
"""In MPEG's broadcast formats, a jump of more seconds than this is a new clock, and no gap."""
_SIDE_TRACK = Disposition.comment | Disposition.dub | Disposition.visual_impaired
_MAX_CHANNELS = 64
"""The most among which microphones are chosen."""
_GLANCE_SECONDS = 3


@dataclass(frozen=True)
class _Stream:
    """An audio stream, as its first frame shows it. Containers misstate some codecs' shapes."""

    number: int
    rate: int
    channels: int
    start: float
    delay: float


class Compressed:
    """A part that FFmpeg reads. Raises InputError."""

    def __init__(self, part: Part, name: str) -> None:
        self._part, self._name = part, name
        self.following: Span | None = None
        """A joined stream that has no signature, once the blocks have been read."""
        check_whole(name, part.promised.size, part.span.size)
        with opened(part, name) as container:
            self._format = container.format.name.split(",")[0]
            audio = container.streams.audio
            self._count, numbers = len(audio), _candidates(container)
            channels = sum(max(audio[each].codec_context.channels, 1) for each in numbers)
            if len(numbers) > 1 and channels > _MAX_CHANNELS:
                detail = f"The streams of {name} have {channels} channels. Export only some."
                raise InputError("too_many_channels", detail)
            self._streams = [each for each in map(self._first_frame, numbers) if each]
            if not self._streams:
                raise undecodable(name, "it holds no sound in a known encoding")
            codecs = [audio[each.number].codec_context.codec for each in self._streams]
            self.lossy = any(each.lossy and each.name != "wavpack" for each in codecs)
            self._rate = max(each.rate for each in self._streams)
            starts = [each.start + each.delay for each in self._streams]
            self._origin = min([*starts, *itertools.islice(_picture_times(container), 8)])
            self._late = False
            if self._format in ("ogg", "flac") and self._origin > JITTER:
                with self._sound(self._streams[0].number) as sound:
                    self._late = sound.lost_start()
                self._origin *= not self._late or self._origin > _LOST_START
            self._stated = self._stated_seconds(container, audio[self._streams[0].number])
            self._exact = self._format == "flac" and self._ends_as_stated(container)

    def header(self) -> Header:
        """From the first seconds of sound, and the length that the file states."""
        report = Report()
        chosen = self._choose(report, _GLANCE_SECONDS)
        length = 0
        for block in self._side_by_side(report, chosen):
            if (length := length + len(block)) > self._rate:
                break
        ended = length <= self._rate
        length = length if ended else max(self._rate + 1, round(self._stated * self._rate))
        warnings = tuple(report.warnings)
        exact = ended or self._exact
        return Header(self._name, self._rate, len(chosen), length, exact, self.lossy, warnings)

    def survey(self) -> Iterator[float]:
        """Rising seconds that the packets reach, far sooner than decoding would show."""
        if self._exact:
            yield self._stated
            return
        stream = self._streams[0]
        with self._sound(stream.number) as sound:
            done = stream.start - self._origin - _CODEC_SECONDS
            for count, (gap, (_, seconds, _)) in enumerate(with_gaps(sound.packets())):
                done += self._kept(gap) + seconds
                if count % 4096 == 0:
                    yield done
            yield done

    def blocks(self, report: Report) -> Iterator[Block]:
        chosen = self._choose(report, np.inf)
        if len(self._streams) == 1:
            return self._placed(self._streams[0], report)
        return (Block(self._rate, each) for each in self._side_by_side(report, chosen))

    def _choose(self, report: Report, seconds: float) -> list[tuple[_Stream, int]]:
        """The stream and channel of each microphone, by the sound of the first seconds."""
        streams = sorted(self._streams, key=lambda each: each.number)
        chosen = [(stream, channel) for stream in streams for channel in range(stream.channels)]

        def heard() -> Iterator[Samples]:
            done = 0.0
            for block in self._side_by_side(Report(), chosen):
                yield block
                report.tick(done := done + len(block) / self._rate)
                if done > seconds:
                    return

        if len(streams) > 1:
            places = [[n for n, (of, _) in enumerate(chosen) if of is s] for s in self._streams]
            chosen = [
                chosen[n] for n in microphones.choose(heard(), self._rate, places, self.lossy)
            ]
        if self._count > 1:
            numbers = ", ".join(dict.fromkeys(str(stream.number + 1) for stream, _ in chosen))
            detail = (
                f"{self._name} has {self._count} audio streams. These were read, as "
                f"{len(chosen)} microphones: {numbers}. To choose otherwise, export them as files."
            )
            report.warnings.append(Notice("several_streams", detail))
        return chosen

    def _side_by_side(self, report: Report, chosen: list[tuple[_Stream, int]]) -> Iterator[Samples]:
        streams = list(dict.fromkeys(stream for stream, _ in chosen))
        sounds = [even(conformed(self._placed(s, report), self._rate, s.channels)) for s in streams]
        for parts in itertools.zip_longest(*sounds, fillvalue=np.zeros((0, 0), np.float32)):
            signals = np.zeros((len(chosen), max(map(len, parts))), np.float32)
            for signal, (stream, channel) in zip(signals, chosen, strict=True):
                if len(part := parts[streams.index(stream)]):
                    signal[: len(part)] = part[:, channel]
            yield signals.T

    def _placed(self, stream: _Stream, report: Report) -> Iterator[Block]:
        for (rate, _), run in itertools.groupby(self._frames(stream, report), Block.shape):
            yield from (Block(rate, each) for each in even(block.samples for block in run))

    def _frames(self, stream: _Stream, report: Report) -> Iterator[Block]:
        """From the timeline's origin on, with silence in place of what is missing."""
        rate, channels = stream.rate, stream.channels

        def silence(seconds: float) -> Block:
            shape = round(seconds * rate), channels
            return Block(rate, np.broadcast_to(np.float32(0), shape))

        done = stream.start - self._origin
        if self._format in ("matroska", "flv", "asf") and abs(done + stream.delay) < PRECISION:
            done = -stream.delay  # Their times are rounded to milliseconds.
        yield silence(max(done, 0))
        if self._late:
            report.lose(0, done)
        longest, lost, damaged = 0.0, 0.0, False
        with self._sound(stream.number) as sound:
            for gap, (_, seconds, block) in with_gaps(sound.frames()):
                lost += self._kept(gap) + (0 if block else seconds)
                damaged |= bool(gap) or not block
                if block and damaged:
                    report.lose(done, lost)
                    yield silence(max(lost + min(done, 0), 0))
                    done, lost, damaged = done + lost, 0.0, False
                if block:
                    rate, channels = block.shape()
                    yield Block(rate, block.samples[round(-done * rate) :]) if done < 0 else block
                    done, longest = done + seconds, max(longest, seconds)
            self.following, left_over = sound.ending()
        if damaged and not self.following:  # If a stream follows, those frames were its bytes.
            report.lose(done, lost)
            yield silence(lost)
            done += lost
        if left_over or self._part.lacks:
            report.lose(done)
        if self._part.span.patches and not report.gaps:  # Its fragments have no times.
            report.lose(0)
        slack = 0.5 / rate if self._format == "flac" else max(_CODEC_SAMPLES / rate, _CODEC_SECONDS)
        if self._format == "avi":  # Only its length shows that a chunk was passed over.
            slack = stream.delay + 0.75 * longest
        if stream is self._streams[0] and self._stated - done > slack:
            if self._format in _COUNTED and self._stated - done > longest + slack:
                check_whole(self._name, round(self._stated * rate), round(done * rate), rate)
            report.lose(done, self._stated - done)

    def _kept(self, gap: float) -> float:
        return 0 if gap > _CLOCK_RESET and self._format in ("mpegts", "mpeg") else gap

    @contextmanager
    def _sound(self, number: int) -> Iterator[Sound]:
        with opened(self._part, self._name) as container:
            yield Sound(container, number, self._part)

    def _first_frame(self, number: int) -> _Stream | None:
        with self._sound(number) as sound:
            start = None
            for time, _, block in itertools.islice(sound.frames(), 1000):
                start = (time or 0.0) if start is None else start
                if block:
                    return _Stream(number, *block.shape(), start, sound.delay / block.rate)
        return None

    def _stated_seconds(self, container: InputContainer, stream: av.AudioStream) -> float:
        """0 unless the file states it. FFmpeg's guesses from the bit rate can be far too long."""
        span, size = self._part.span, self._part.promised.size
        timed = self._format in _COUNTED | _TIMED or (self._format in _SIZED and size >= span.size)
        if self._format == "ogg":  # Its last page states it.
            timed = b"OggS" in span.at(max(span.size - _MAX_PAGE, 0), _MAX_PAGE)
        if not timed:
            return 0
        if clock := re.fullmatch(
            r"(\d{1,6}):(\d\d):(\d\d\.\d+)", stream.metadata.get("DURATION", "")
        ):
            return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3]) - self._origin
        if self._format in ("matroska", "flv", "asf"):
            alone = len(container.streams) == 1
            return alone * ((container.duration or 0) / av.time_base - self._origin)
        ticks = stream.frames if self._format == "avi" else stream.duration
        seconds = (ticks or 0) * float(stream.time_base or 0)
        samples = round(seconds * self._rate)
        sizes = (samples * self._streams[0].channels * width for width in (2, 3))
        if is_placeholder(samples) or any(map(is_placeholder, sizes)):
            return 0
        if self._format in ("ogg", "flac") and seconds > self._origin > 0:
            return seconds - self._origin  # It may be the time of the end.
        return seconds

    def _ends_as_stated(self, container: InputContainer) -> bool:
        length = round(self._stated * self._rate)
        with suppress(av.FFmpegError):
            if length > 2**15:  # FFmpeg can't seek in a file of a few frames.
                container.seek(length - 1, stream=container.streams.audio[0])
            packets = [each for each in itertools.islice(container.demux(audio=0), 64) if each.size]
            ends = [(each.pts or 0) + (each.duration or 0) for each in packets]
            return 0 < len(ends) < 64 and ends[-1] == length
        return False


def _candidates(container: InputContainer) -> list[int]:
    """The file's favourite stream, and those that aren't marked as alternatives to it."""
    known = {n: each for n, each in enumerate(container.streams.audio) if each.codec_context}
    numbers = sorted(known, key=lambda n: Disposition.default not in known[n].disposition)
    languages = [known[n].language for n in numbers if known[n].language not in (None, "und")]
    alike = [n for n in numbers if known[n].language in (None, "und", *languages[:1])]
    return [n for n in alike if n == numbers[0] or not known[n].disposition & _SIDE_TRACK]


def _picture_times(container: InputContainer) -> Iterator[float]:
    """Those of the first frames. The start that FFmpeg gives for an undecoded picture is wrong."""
    films = [s for s in container.streams.video if Disposition.attached_pic not in s.disposition]
    with suppress(av.FFmpegError):
        for packet in itertools.islice(container.demux(), 256 if films else 0):
            time = packet.dts if packet.pts is None else packet.pts
            if packet.stream in films and time is not None and not packet.is_discard:
                yield time * float(packet.time_base)
