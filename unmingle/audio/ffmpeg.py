"""One audio stream of a file, as FFmpeg decodes it, with nothing added or lost unnoticed."""

import io
import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TypeAlias, cast

import av
import numpy as np
from av.container import InputContainer
from av.stream import Discard, Disposition

from unmingle.audio.arrays import full_scale
from unmingle.audio.containers import closing_tags, mp3_frames, untagged
from unmingle.audio.files import AudioFile
from unmingle.audio.refusals import broken_off, truncated, undecodable
from unmingle.audio.streams import Span
from unmingle.audio.tracks import BLOCK
from unmingle.recording import Samples

Packet: TypeAlias = "av.Packet[av.AudioStream]"

_DEMUXERS = "aac,avi,caf,matroska,mov,mp3,mpegts,ogg"
"""None of these follows a reference to another file, as a playlist's demuxer does."""

_USUAL_DELAYS = {"mp3": 1105, "aac": 1024, "ac3": 256, "eac3": 256}
"""The samples that precede the sound, for a file that doesn't say. MP3's are LAME's."""

_CODEC_SLACK = 4096
"""The samples of delay and padding that a stated length may include."""

_CLOCK = re.compile(r"(\d{1,6}):(\d\d):(\d\d\.\d+)")

_JITTER = 0.05
"""Live recorders stamp frames by the wall clock. A longer step, in seconds, is missing sound."""


class Sound:
    """An audio stream of an open file, to be read once."""

    def __init__(
        self, container: InputContainer, span: Span, name: str, number: int | None
    ) -> None:
        self.streams = len(container.streams.audio)
        self.chosen = _choose(container, name)
        """The numbers, among the audio streams, of those that make up the recording."""
        self._stream = container.streams.audio[self.chosen[0] if number is None else number]
        for other in container.streams:
            if other is not self._stream:
                other.discard = Discard.all
        self._codec = self._stream.codec_context.codec
        if self._codec.canonical_name == "flac":
            self._stream.codec_context.options = {"err_detect": "crccheck+explode"}
        elif self._codec.canonical_name == "alac" and container.format.name == "caf":
            # Its last frame is short already, and FFmpeg would trim it again.
            self._stream.codec_context.options = {"flags2": "skip_manual"}
        self.lossy = self._codec.lossy
        self._container = container
        self._format = container.format.name.split(",")[0]
        self._name = name
        self._promised_packets = mp3_frames(span) if self._format == "mp3" else None
        self._delay = 0
        self.tick = float(self._stream.time_base or 0)
        """The unit of the stream's times, in seconds."""
        self.rate = self.channels = 0
        """Those of the first frame, once it has been read."""
        self.gaps: dict[int, int] = {}
        """The samples of silence that were put in, by where they begin."""

    def stated_length(self) -> int:
        """0 unless the file states it. FFmpeg's guesses from the bit rate can be far too long."""
        if self._format in ("mov", "caf") or self._promised_packets:
            return int((self._stream.duration or 0) * self.tick * self.rate)
        if self._format not in ("matroska", "ogg"):
            return 0
        if len(self._container.streams) == 1:
            end = (self._container.duration or 0) / av.time_base
        elif clock := _CLOCK.fullmatch(self._stream.metadata.get("DURATION", "")):
            end = 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3])
        else:
            return 0
        return max(0, int((end - (self._stream.start_time or 0) * self.tick) * self.rate))

    def packets(self) -> Iterator[Packet]:
        return (packet for packet in self._container.demux(self._stream) if packet.size)

    def blocks(self) -> Iterator[Samples]:
        """Each frame's (samples, channels), with silence where the times show a gap."""
        done, due = 0, None
        for frame in self._frames():
            self._check_shape(frame, done)
            if frame.pts is not None:
                time = frame.pts * self.tick
                if due is not None and time - due > _JITTER:
                    gap = round((time - due) * self.rate)
                    yield from self._silence(done, gap)
                    done += gap
                due = time
            if due is not None:
                due += frame.samples / self.rate
            stored = frame.to_ndarray()
            samples = stored.T if frame.format.is_planar else stored.reshape(-1, self.channels)
            skipped = min(self._delay, len(samples))
            self._delay -= skipped
            done += len(samples) - skipped
            yield full_scale(samples[skipped:])
        gap = self.stated_length() - done
        if self._format in ("matroska", "mov") and gap > _CODEC_SLACK + _JITTER * self.rate:
            yield from self._silence(done, gap)

    def _silence(self, start: int, length: int) -> Iterator[Samples]:
        self.gaps[start] = length
        for done in range(0, length, BLOCK):
            yield np.zeros((min(BLOCK, length - done), self.channels), np.float32)

    def _frames(self) -> Iterator[av.AudioFrame]:
        """Every frame. A packet that can't be decoded is a refusal, unless it is closing junk."""
        count, bare = 0, self._format in ("mp3", "aac")
        packets = itertools.chain(self.packets(), [None])
        for packet, following in itertools.pairwise(packets):
            assert packet is not None
            if count == 0 and not packet.has_sidedata("skip_samples"):
                self._delay = self._unstated_delay()
            try:
                yield from self._stream.decode(_without_tags(packet) if bare else packet)
            except av.FFmpegError:
                if following is not None:
                    time = (packet.pts or 0) * self.tick
                    raise undecodable(self._name, f"it is damaged at {time:.1f} s") from None
                if not bare or bytes(packet)[0] == 0xFF:
                    raise broken_off(self._name) from None
            count += 1
        yield from self._stream.decode(None)
        # Some encoders count the frame that holds the promise.
        if self._promised_packets and count < self._promised_packets - 1:
            raise truncated(self._name, self._promised_packets, count, unit="frames")

    def _unstated_delay(self) -> int:
        """None in a video, whose picture is timed to the sound as it stands."""
        videos = self._container.streams.video
        if any(Disposition.attached_pic not in each.disposition for each in videos):
            return 0
        return _USUAL_DELAYS.get(self._codec.canonical_name, 0)

    def _check_shape(self, frame: av.AudioFrame, done: int) -> None:
        rate, channels = frame.sample_rate, frame.layout.nb_channels
        if not self.rate:
            self.rate, self.channels = rate, channels
        elif (rate, channels) != (self.rate, self.channels):
            raise undecodable(
                self._name,
                f"at {done / self.rate:.1f} s it changes from {self.channels} channels at "
                f"{self.rate} Hz to {channels} at {rate} Hz",
            )


def _choose(container: InputContainer, name: str) -> list[int]:
    """The default stream unless it is mono, or all if each is a microphone, as cameras record."""
    known = {n: each for n, each in enumerate(container.streams.audio) if each.codec_context}
    if not known:
        raise undecodable(name, "it holds no sound in a known encoding")
    best = max(
        known, key=lambda n: (known[n].channels > 1, Disposition.default in known[n].disposition)
    )
    shapes = {(each.channels, each.rate, each.start_time) for each in known.values()}
    return list(known) if known[best].channels == 1 and len(shapes) == 1 else [best]


def _without_tags(packet: Packet) -> Packet:
    """Files that were joined end to end have tags in front of the frame at the joint."""
    content = bytes(packet)
    if not content.startswith((b"TAG", b"ID3")):
        return packet
    content = content[128:] if content.startswith(b"TAG") else content
    content = content[untagged(io.BytesIO(content))[0] :]
    return cast(Packet, av.Packet(content)) if content else packet


@contextmanager
def opened(file: AudioFile, number: int | None = None) -> Iterator[Sound]:
    """FFmpeg gets these bytes with no name, no way to open others, and no decoder of pictures."""
    origin, end = untagged(file.stream)
    span = Span(file.stream, origin, end)
    if origin or span.at(0, 1) == b"\xff":  # Bare frames, among which a tag would be damage.
        span = Span(file.stream, origin, end - closing_tags(span))
    confined = {
        "format_whitelist": _DEMUXERS,
        "protocol_whitelist": "none",
        "codec_whitelist": _audio_codecs(),
    }
    reason = "it is in no format that unmingle reads, or its header is damaged"
    try:
        with av.open(span, "r", container_options=confined, metadata_errors="replace") as container:
            reason = "it is damaged"
            yield Sound(container, span, file.name, number)
    except av.FFmpegError:
        raise undecodable(file.name, reason) from None
    finally:
        span.raise_failure()


@cache
def _audio_codecs() -> str:
    names = []
    for name in sorted(av.codecs_available):
        try:
            codec = av.Codec(name, "r")
        except ValueError:  # It only encodes.
            continue
        if codec.type == "audio":
            names.append(codec.name)
    return ",".join(names)
