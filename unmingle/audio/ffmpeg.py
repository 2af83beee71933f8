"""One audio stream of a file, as FFmpeg decodes it, with nothing added or lost unnoticed."""

import itertools
import re
import statistics
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import TypeAlias, cast

import av
from av.audio.frame import format_dtypes
from av.container import InputContainer
from av.stream import Discard

from unmingle.audio.arrays import full_scale
from unmingle.audio.blocks import Block
from unmingle.audio.refusals import undecodable
from unmingle.audio.signatures import FILE, past_tags
from unmingle.audio.streams import Span
from unmingle.audio.timeline import JITTER, PRECISION, Timed

Packet: TypeAlias = "av.Packet[av.AudioStream]"

_PLAYLISTS = {"concat", "dash", "hls", "image2", "imf", "lavfi", "rtp", "rtsp", "sap", "sdp"}
_BARE = {"mp3", "aac", "loas", "ac3", "eac3", "dts"}
"""Formats that are frames and nothing else. Only their bytes show that some are missing."""
_USUAL_DELAYS = {"mp3": 1105, "mp2": 481, "aac": 1024, "aac_latm": 1024, "ac3": 256, "eac3": 256}
"""The samples that precede the sound, for a file that doesn't say. MP3's are LAME's."""
_ADTS, _MAX_ADTS = re.compile(rb"\xff[\xf0\xf1\xf8\xf9]"), 2**13 - 1


class Sound:
    """An audio stream of an open file, to be read once."""

    def __init__(self, container: InputContainer, number: int, span: Span, name: str) -> None:
        self._container, self._span, self._name = container, span, name
        self._stream = container.streams.audio[number]
        for other in container.streams:
            if other is not self._stream:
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
        self.broken_off = False
        """Whether the file ends in sound that can't be decoded, once all has been read."""

    def packets(self) -> Iterator[Timed[Packet]]:
        """As they are stored, which is far quicker than decoding them."""
        packets = self._demuxed()
        for packet in self._paged(packets) if self._format == "ogg" else packets:
            timed = packet.pts is not None and self._format not in _BARE
            time = (packet.pts or 0) * self._tick if timed else None
            yield time, (packet.duration or 0) * self._tick, packet

    def frames(self) -> Iterator[Timed[Block | None]]:
        """Every frame. One that is lost has no block."""
        shape, length = None, 0.0
        decoded = self._bare() if self._format in _BARE else self._decoded(self.packets())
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

    def _demuxed(self) -> Iterator[Packet]:
        page = end = 0
        try:
            for packet in self._container.demux(self._stream):
                if packet.size:
                    if not end:
                        self.delay = self._unstated_delay(packet)
                    if packet.pos is not None and packet.pos != page:
                        page = end = packet.pos
                    end += packet.size
                    yield packet
        except av.FFmpegError:
            if self._span.tell() < self._span.size:
                raise undecodable(self._name, f"it is damaged after byte {end}") from None
            self.broken_off = True
        if self._format == "mpegts":
            self.broken_off |= all(self._span.size % size for size in (188, 192, 204))
        elif self._format == "ogg":
            head = self._span.at(page, 27 + 255).ljust(27)  # Of the last page that was good.
            end = max(end, page + sum(head[27 : 27 + head[26]])) + 27 + head[26]
            self.broken_off |= not head[5] & 4 and self._span.size - end > 32
        elif self._format == "matroska" and len(self._container.streams) == 1:
            self.broken_off |= self._span.at(end + 4, 1) in (b"\xa3", b"\xa0", b"\x1f")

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
        pages = (list(page) for _, page in itertools.groupby(packets, lambda each: each.pos))
        for page, following in itertools.pairwise(itertools.chain(pages, [[]])):
            last = (self._stream.start_time or 0) + (self._stream.duration or 0)
            end = following[0].pts if following else last
            if end is not None and page[-1].pts is not None:
                late = end - page[-1].pts - (page[-1].duration or 0)
                for packet in page if late * self._tick > JITTER else ():
                    packet.pts = (packet.pts or 0) + late
            yield from page

    def _decoded(self, packets: Iterable[Timed[Packet]]) -> Iterator[Timed[Block | None]]:
        for time, seconds, packet in packets:
            if (frames := self._decode(packet)) is None:
                yield time, seconds, None
            else:
                yield from frames
        yield from self._decode(None) or ()

    def _bare(self) -> Iterator[Timed[Block | None]]:
        """Bytes that are neither a good frame nor a tag count as lost frames of the usual size."""
        sync, end, length = b"", -1, 0.0
        sizes: deque[int] = deque(maxlen=15)
        whole: dict[bytes, int] = {}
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
            kind = content[: 3 if self._format == "mp3" else 2]
            short = "aac" not in self._codec and len(content) < whole.get(kind, 0) - 2
            if short and (junk or later is None):
                continue  # These decoders make up the rest of a frame that is cut short.
            skipped = at + junk - past_tags(self._span, end) if at + junk > end else 0
            if sync and skipped > 0:  # An MP3's frame would draw noise from the wrong bytes.
                self._stream.codec_context.flush_buffers()
            if (frames := self._decode(packet)) is None or (sync and not frames):
                continue
            sizes.append(len(content) // max(len(frames), 1))
            if frames and skipped > 0 and (lost := skipped / statistics.median(sizes)) > 0.25:
                yield None, max(round(lost), 1) * max(length, frames[0][1]), None
            sync, end = content[:2], at + junk + len(content)
            whole[kind] = min(len(content), whole.get(kind, len(content)))
            for _, length, block in frames:
                yield None, length, block
        self.broken_off |= any(self._span.at(past_tags(self._span, end), 2**16))

    def _adts(self) -> Iterator[tuple[int, Packet]]:
        """After damage, FFmpeg would take any 12 ones for a header, and skip good frames."""
        self.delay, at, in_step = _USUAL_DELAYS["aac"], 0, True
        while len(content := self._span.at(at, _MAX_ADTS + 7)) > 7:
            size = max(int.from_bytes(content[3:6]) >> 5 & _MAX_ADTS, 7)
            followed = bool(_ADTS.match(content) and _ADTS.match(content, size))
            if followed or (in_step and _ADTS.match(content)):
                yield at, cast(Packet, av.Packet(content[:size]))
            found, in_step = _ADTS.search(content, size if followed else 1), followed
            at += found.start() if found else len(content) - 7

    def _decode(self, packet: "Packet | None") -> list[Timed[Block | None]] | None:
        try:
            frames = self._stream.codec_context.decode(packet)
        except av.FFmpegError:
            return None
        timed: list[Timed[Block | None]] = []
        for frame in frames:
            if frame.format.name not in format_dtypes:
                [frame] = av.AudioResampler("flt").resample(frame)
            stored = full_scale(frame.to_ndarray())
            samples = stored.T if frame.format.is_planar else stored.reshape(frame.samples, -1)
            time = None if frame.pts is None else frame.pts * self._tick
            timed.append((time, frame.samples / frame.rate, Block(frame.rate, samples)))
        return timed


@contextmanager
def opened(span: Span, name: str) -> Iterator[InputContainer]:
    """FFmpeg gets these bytes with no name, no way to open others, and no decoder of pictures."""
    options = {
        "format_whitelist": ",".join(av.formats_available - _PLAYLISTS),
        "protocol_whitelist": "none",
        "codec_whitelist": _audio_codecs(),
        "correct_ts_overflow": "0",  # It would take a jump back for a jump of 26 hours.
    }
    if span.at(0, 377)[::188] == b"GGG" or span.at(4, 385)[::192] == b"GGG":
        options["merge_pmt_versions"] = "1"  # Joined MPEG-TS may number their streams differently.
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
