"""One audio stream of a file, as FFmpeg decodes it, with nothing added or lost unnoticed."""

import itertools
import re
import statistics
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial, reduce
from typing import Any, TypeAlias, cast

import av
import numpy as np
from av.audio.frame import format_dtypes
from av.audio.plane import AudioPlane
from av.container import InputContainer
from av.stream import Discard

from unmingle.audio.arrays import full_scale
from unmingle.audio.blocks import Block
from unmingle.audio.containers import Part
from unmingle.audio.framing import BARE, frame_size, next_stream
from unmingle.audio.leftovers import after_sound, past_headers
from unmingle.audio.refusals import undecodable
from unmingle.audio.signatures import FILE, is_broadcast, past_tags
from unmingle.audio.streams import STRAY_BYTES, Span
from unmingle.audio.timeline import JITTER, PRECISION, Timed
from unmingle.base.recording import Samples

Packet: TypeAlias = "av.Packet[av.AudioStream]"

_PLAYLISTS = {"concat", "dash", "hls", "image2", "imf", "lavfi", "rtp", "rtsp", "sap", "sdp"}
_USUAL_DELAYS = {"mp3": 1105, "mp2": 481, "aac": 1024, "aac_latm": 1024, "ac3": 256, "eac3": 256}
"""The samples that precede the sound, for a file that doesn't say. MP3's are LAME's."""
_ADTS, _MAX_ADTS = re.compile(rb"\xff[\xf0\xf1\xf8\xf9]"), 2**13 - 1
_CRC_16 = [reduce(lambda c, _: c << 1 ^ 0x18005 * (c >> 15), range(8), n << 8) for n in range(256)]
_MAX_FAILURES = 1000
"""Reads that may fail in a row. In an Ogg or MPEG-TS, each passes over 64 KiB."""


class Sound:
    """An audio stream of an open file, to be read once."""

    def __init__(self, container: InputContainer, number: int, part: Part) -> None:
        self._container, self._span, self._stated_end = container, part.span, part.promised.size
        self._stream = container.streams.audio[number]
        for other in container.streams if self._stated_end >= self._span.size else ():
            if other is not self._stream:  # Otherwise they are needed to tell where the file ends.
                other.discard = Discard.all
        self._format = container.format.name.split(",")[0]
        self._codec = self._stream.codec_context.codec.canonical_name
        self._tick = float(self._stream.time_base or 0)
        options = self._stream.codec_context.options = {}
        if self._codec not in ("mp3", "mp2"):  # Their encoders often write wrong checksums.
            options["err_detect"] = "crccheck" if self._codec == "aac" else "crccheck+explode"
        if (self._format, self._codec) == ("caf", "alac"):
            options["flags2"] = "skip_manual"  # Its last frame is short already.
        self.delay = 0
        """The samples of delay that FFmpeg leaves in, once a frame has been read."""
        self._failed = False
        self._reached = range(0)
        """The bytes of the last packet of any stream, from the start of its page."""
        self._good: Packet | None = None
        """The last packet that could be decoded."""

    def packets(self) -> Iterator[Timed[Packet]]:
        """As they are stored, which is far quicker than decoding them."""
        packets = self._demuxed()
        for packet in self._paged(packets) if self._format == "ogg" else packets:
            timed = packet.pts is not None and self._format not in BARE
            time = (packet.pts or 0) * self._tick if timed else None
            yield time, (packet.duration or 0) * self._tick, packet

    def frames(self) -> Iterator[Timed[Block | None]]:
        """Every frame. One that is lost has no block."""
        shape, length = None, 0.0
        decoded = self._bare() if self._format in BARE else self._decoded(self.packets())
        for frame, following in itertools.pairwise(itertools.chain(decoded, [None])):
            assert frame
            time, seconds, block = frame
            if block and block.shape() != shape:
                lasts = following and following[2] and following[2].shape() == block.shape()
                if shape and not lasts:  # Damage can look like a frame of another kind.
                    block, seconds = None, length
                shape = block.shape() if block else shape
            if block or abs(seconds - length) > PRECISION:  # A packet's duration may be rounded.
                length = seconds or length
            yield time, length, block

    def lost_start(self) -> bool:
        """Whether an Ogg or FLAC has more than headers before its first packet."""
        first = next(self._demuxed(), None)
        skipped = self._reached.start > past_headers(self._span, self._format)
        return skipped or self._decode(first) is None

    def ending(self) -> tuple[Span | None, bool]:
        """Once all frames are read: a stream that follows, or else whether bytes were lost."""
        last = self._reached
        if self._format == "flac" and self._good:  # Its packet runs on to the end of the file.
            at = self._good.pos or 0
            last = range(at, at + self._flac_size(bytes(self._good)))
        return after_sound(self._span, self._format, last, self._stated_end, self._failed)

    def _demuxed(self) -> Iterator[Packet]:
        """FFmpeg gives up its search for the next packet after a while, and goes on if asked."""
        failures, first, page, end = 0, True, 0, 0
        while failures < _MAX_FAILURES:
            try:
                for packet in self._container.demux():
                    if not packet.size:
                        continue
                    if packet.pos is not None and packet.pos != page:
                        page = end = packet.pos
                    failures, end, self._failed = 0, end + packet.size, False
                    if end > self._reached.stop and self._format not in BARE:
                        self._reached = range(page, end)
                    if packet.stream is self._stream:
                        if first:
                            self.delay, first = self._unstated_delay(cast(Packet, packet)), False
                        yield cast(Packet, packet)
                return
            except IndexError:  # PyAV ends by flushing every stream, even one that it never saw.
                return
            except av.FFmpegError:
                failures, self._failed = failures + 1, True

    def _unstated_delay(self, first: Packet) -> int:
        content, stated = bytes(first), 0
        if first.has_sidedata("skip_samples"):
            stated = int.from_bytes(bytes(first.get_sidedata("skip_samples"))[:4], "little")
        if self._codec == "mp3" and re.match(rb"\xff[\xf4\xf5\xfc\xfd]", content):
            self._codec = "mp2"  # MPEG-TS has one name for both.
        if self._format == "mp3" and FILE.match(content):  # A Xing frame that was never filled in.
            return (1152 if content[1] & 8 else 576) + _USUAL_DELAYS["mp3"] - stated
        if (self._codec, stated) == ("mp3", 576):  # Some builds of FFmpeg state only LAME's share.
            return _USUAL_DELAYS["mp3"] - stated
        return 0 if stated else _USUAL_DELAYS.get(self._codec, 0)

    def _paged(self, packets: Iterable[Packet]) -> Iterator[Packet]:
        """An Ogg page states when it ends, but FFmpeg counts on from the page before."""
        head = self._stream.codec_context.extradata or b""
        skip = int.from_bytes(head[10:12], "little") if self._codec == "opus" else 0
        pages = (list(page) for _, page in itertools.groupby(packets, lambda each: each.pos))
        for page, following in itertools.pairwise(itertools.chain(pages, [[]])):
            stated = int.from_bytes(
                self._span.at((page[-1].pos or 0) + 6, 8), "little", signed=True
            )
            end = following[0].pts if following else stated - skip
            if end is not None and page[-1].pts is not None:
                late = end - page[-1].pts - (page[-1].duration or 0)
                for packet in page if late * self._tick > JITTER else ():
                    packet.pts = (packet.pts or 0) + late
            yield from page

    def _decoded(self, packets: Iterable[Timed[Packet]]) -> Iterator[Timed[Block | None]]:
        for time, seconds, packet in packets:
            frames = self._decode(packet)
            if frames is None and self._codec == "flac":  # Good frames may precede the bad bytes.
                size = self._flac_size(content := bytes(packet))
                frames = self._decode(cast(Packet, av.Packet(content[:size]))) if size else None
            if frames is None:
                yield time, seconds, None
            else:
                self._good = packet if frames else self._good
                yield from frames
        yield from self._decode(None) or ()

    def _bare(self) -> Iterator[Timed[Block | None]]:
        """Bytes that are neither a good frame nor a tag count as lost frames of the usual size."""
        sync, end, length = b"", -1, 0.0
        sizes: deque[int] = deque(maxlen=15)
        demuxed = ((packet.pos or 0, packet) for packet in self._demuxed())
        first, second = itertools.tee(self._adts() if self._format == "aac" else demuxed)
        for (at, packet), later in itertools.zip_longest(first, itertools.islice(second, 2, None)):
            content = bytes(packet)
            if end < 0:  # Padding and a Xing frame may come first.
                lead = self._span.at(0, min(at, 2**16))
                end = at if re.search(rb"Xing|Info|VBRI", lead) else at - len(lead.lstrip(b"\0"))
            junk = max(content.find(sync), 0)
            if junk or (sync and later is not None and packet.has_sidedata("skip_samples")):
                # Without the junk, and the closing trim that a stale header asks for too soon.
                packet = av.Packet(content := content[junk:])
            size = frame_size(content)
            if len(content) < size and (junk or later is None):
                continue  # Some decoders make up the rest of a frame that is cut short.
            if 0 < size < len(content) and not content.startswith(content[:2], size):
                packet = av.Packet(content := content[:size])
            skipped = at + junk - past_tags(self._span, end) if at + junk > end else 0
            if sync and skipped > STRAY_BYTES:
                if size and self._span.at(at + junk + size, 2) != content[:2]:
                    continue  # Among so many other bytes, some look like a frame.
                if (next_stream(self._span, end, self._format) or at) < at:
                    return
            if sync and skipped > 0:  # An MP3's frame would draw noise from the wrong bytes.
                self._stream.codec_context.flush_buffers()
            if (frames := self._decode(packet)) is None or (sync and not frames):
                continue
            sizes.append(len(content) // max(len(frames), 1))
            if frames and skipped > 0 and (lost := skipped / statistics.median(sizes)) > 0.25:
                yield None, max(round(lost), 1) * max(length, frames[0][1]), None
            sync, end = content[:2], at + junk + len(content)
            self._reached = range(at, end)
            for _, length, block in frames:
                yield None, length, block

    def _adts(self) -> Iterator[tuple[int, Packet]]:
        """After damage, FFmpeg would take any 12 ones for a header, and skip good frames."""
        self.delay, at, in_step = _USUAL_DELAYS["aac"], 0, True
        while len(content := self._span.at(at, _MAX_ADTS + 7)) > 7:
            size = max(frame_size(content), 7)
            followed = bool(_ADTS.match(content) and _ADTS.match(content, size))
            if followed or (in_step and _ADTS.match(content)):
                yield at, cast(Packet, av.Packet(content[:size]))
            found, in_step = _ADTS.search(content, size if followed else 1), followed
            at += found.start() if found else len(content) - 7

    def _flac_size(self, content: bytes) -> int:
        """The bytes of the good frames at the start. Each ends where its CRC-16 comes to 0."""
        self._stream.codec_context.flush_buffers()
        size = crc = tries = 0
        for at, byte in enumerate(content, 1):
            crc = (crc << 8 & 0xFFFF) ^ _CRC_16[crc >> 8 ^ byte]
            if not crc and self._decode(cast(Packet, av.Packet(content[size:at]))):
                size = at
            if (tries := tries + (not crc)) > _MAX_FAILURES or content[size : size + 1] != b"\xff":
                break
        return size

    def _decode(self, packet: "Packet | None") -> list[Timed[Block | None]] | None:
        try:
            frames = self._stream.codec_context.decode(packet)
        except av.FFmpegError:
            return None
        timed: list[Timed[Block | None]] = []
        for frame in frames:
            if frame.format.name not in format_dtypes:
                [frame] = av.AudioResampler("flt").resample(frame)
            samples = _samples(frame)
            time = None if frame.pts is None else frame.pts * self._tick
            timed.append((time, frame.samples / frame.rate, Block(frame.rate, samples)))
        return timed


def _samples(frame: av.AudioFrame) -> Samples:
    if not frame.format.is_planar:
        return full_scale(frame.to_ndarray()).reshape(frame.samples, -1)
    # Some versions of `to_ndarray` miscount eight planes or more, and crash.
    planes: list[Any] = [AudioPlane(frame, n) for n in range(frame.layout.nb_channels)]
    dtype = format_dtypes[frame.format.name]
    return full_scale(np.array([np.frombuffer(each, dtype, frame.samples) for each in planes])).T


@contextmanager
def opened(part: Part, name: str) -> Iterator[InputContainer]:
    """FFmpeg gets these bytes with no name, no way to open others, and no decoder of pictures."""
    span = part.span.cut(0, part.span.size)
    options = {
        "format_whitelist": ",".join(av.formats_available - _PLAYLISTS),
        "protocol_whitelist": "none",
        "codec_whitelist": _audio_codecs(),
        "correct_ts_overflow": "0",  # It would take a jump back for a jump of 26 hours.
    }
    if is_broadcast(span):
        options["merge_pmt_versions"] = "1"  # A broadcast may number its streams anew.
    if span.at(8, 4) == b"AVI " and part.promised.size == span.size:
        options["fflags"] = "+sortdts"  # By the index, as its chunks have no times of their own.
    open_ = partial(av.open, span, "r", container_options=options)
    try:
        try:
            container = open_()
        except UnicodeDecodeError:  # A PyAV that is strict about tags can be told not to be.
            span.seek(0)
            container = open_(metadata_errors="replace")
        with container:
            yield container
    except av.FFmpegError:
        reason = "it is in no format that unmingle reads, or its header is damaged"
        raise undecodable(name, reason) from None
    finally:
        span.raise_failure()


@cache
def _audio_codecs() -> str:
    names = []
    for name in sorted(av.codecs_available):
        with suppress(ValueError):  # It only encodes.
            if (codec := av.Codec(name, "r")).type == "audio":
                names.append(codec.name)
    return ",".join(names)
