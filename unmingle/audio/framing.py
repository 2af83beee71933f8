"""Streams that have no signature, and are told by the spacing of their frames."""

import re
from bisect import bisect

from unmingle.audio.signatures import ID3, past_tags
from unmingle.audio.streams import STRAY_BYTES, Span

BARE = {"mp3", "aac", "loas", "ac3", "eac3", "dts"}
"""Formats that are frames and nothing else. Only their bytes show that some are missing."""

_SYNC = re.compile(
    rb"(?P<aac>\xff[\xf0\xf1\xf8\xf9])|(?P<mp3>\xff(?=[\xe2-\xfd]))|(?P<ac3>\x0b\x77)|"
    rb"(?P<mpeg>\0\0\x01\xba)|(?P<mpegts>G(?=(.{187}G){5}|(.{191}G){5}))",
    re.DOTALL,
)
_LAYER_2 = (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384)
_LAYER_3 = (32, 40, *_LAYER_2[1:-1])
_LOW_RATES = (8, 16, 24, *_LAYER_3[:8], 128, 144, 160)
_AC3 = (*_LAYER_3, 384, 448, 512, 576, 640)
"""Kilobits a second, in the order of a header's field."""
_REACH = 2**17


def frame_size(head: bytes) -> int:
    """That of the ADTS, MP2, MP3 or AC-3 frame that begins with these bytes. 0 if none does."""
    kind = found.lastgroup if len(head) > 5 and (found := _SYNC.match(head)) else None
    if kind == "aac":
        return int.from_bytes(head[3:6]) >> 5 & 0x1FFF
    if kind == "ac3" and head[5] >> 3 > 10:  # E-AC-3
        return 2 * (int.from_bytes(head[2:4]) & 0x7FF) + 2
    if kind == "ac3" and (code := head[4] >> 6) < 3 and (index := head[4] >> 1 & 31) < len(_AC3):
        return 2 * (_AC3[index] * 96000 // (48000, 44100, 32000)[code] + (code & head[4] & 1))
    if kind == "mp3":
        version, layer, index, code = head[1] >> 3 & 3, head[1] & 6, head[2] >> 4, head[2] >> 2 & 3
        if version != 1 and layer in (2, 4) and 0 < index < 15 and code < 3:
            kilobits = _LOW_RATES if version < 3 else _LAYER_3 if layer == 2 else _LAYER_2
            rate = (44100, 48000, 32000)[code] >> min(3 - version, 2)
            samples = 576 if layer == 2 and version < 3 else 1152
            return samples * 125 * kilobits[index - 1] // rate + (head[2] >> 1 & 1)
    return 0


def next_stream(span: Span, start: int, other_than: str = "") -> int | None:
    """Where the first such stream begins soon after `start`. Formats have FFmpeg's names."""
    content = span.at(start, _REACH)
    for found in _SYNC.finditer(content):
        if found.lastgroup == other_than.replace("eac3", "ac3"):
            continue
        at, count = found.start(), 0
        while content.startswith(found[0], at) and (size := frame_size(content[at : at + 6])):
            at, count = at + size, count + 1
            if count > 4 and at - found.start() > STRAY_BYTES:
                return start + found.start()
        if found.lastgroup in ("mpeg", "mpegts"):
            return start + found.start()
    return None


def last_stream(span: Span) -> int | None:
    """Where such a stream begins, with its tags, if it runs on to the end."""
    starts = range(0, max(span.size - _REACH // 2, 1), _REACH // 2)
    if next_stream(span, starts[-1]) is None:
        return None
    first = bisect(starts, False, key=lambda start: next_stream(span, start) is not None)
    at = next_stream(span, starts[first]) or 0
    return next((tag for tag in span.find(ID3, 0, at) if past_tags(span, tag) == at), at)
