"""The bytes with which audio files and their tags begin."""

import re
import struct
import zlib

import numpy as np

from unmingle.audio.streams import Span

ID3 = re.compile(rb"ID3[\2-\4]\0.[\0-\x7f]{4}", re.DOTALL)
_BEGINNINGS = {
    **dict.fromkeys([b"RIFF", b"RIFX", b"RF64", b"BW64"], rb"%b....(WAVE|AVI )"),
    **dict.fromkeys([b"Xing", b"Info"], rb"\xff[\xe2-\xfb]....\0{7,32}%b\0\0\0"),
    b"VBRI": rb"\xff[\xe2-\xfb].{34}%b\0\x01....",
    b"riff": rb"%b\x2e\x91\xcf\x11",
    b"FORM": rb"%b....AIF[FC]",
    b"caff": rb"%b\0\x01\0\0desc",
    b".snd": rb"%b\0\0.{6}\0\0\0",
    b"NIST_1A": rb"%b\n",
    b"Creative Voice File": rb"%b",
    b"fLaC": rb"%b[\0\x80]\0\0\x22",
    b"TTA1": rb"%b\x01\0.\0",
    b"MAC ": rb"%b.\x0f\0\0",
    b"wvpk": rb"%b.{4}[\2-\x10]\x04\0\0.{4}\0{4}(?!\0{4}).{5}[\x08-\x0f\x18-\x1f]",
    b"#!AMR": rb"%b(-WB)?\n",
    b"OggS": rb"%b\0\x02",
    b"ftyp": rb"\0\0\0.%b[ -~]{4}",
    b"\x1a\x45\xdf\xa3": rb"%b.{1,8}\x42\x86",
    b"\x30\x26\xb2\x75": rb"%b\x8e\x66\xcf\x11",
    b"FLV\1": rb"%b.\0\0\0\x09",
    b"\6\x0e\x2b\x34": rb"%b\x02\x05\x01\x01\x0d\x01\x02\x01\x01\x02",
}
"""For each magic number, the pattern of a file's beginning, where it stands for `%b`."""
FILE = re.compile(b"|".join(p % re.escape(magic) for magic, p in _BEGINNINGS.items()), re.DOTALL)
_FILE_OR_TAG = re.compile(FILE.pattern + b"|" + ID3.pattern, re.DOTALL)
_MAGIC_PAIRS = np.zeros(2**16, bool)
_MAGIC_PAIRS[np.frombuffer(b"".join(m[:2] + m[1:3] for m in [*_BEGINNINGS, b"ID3"]), "u2")] = True
_STEP, _MARGIN = 2**18, 48
_TABLE = re.compile(rb"G[\x40-\x5f].[\x10-\x1f]\0[\0\2]\xb0", re.DOTALL)
"""An MPEG-TS packet that lists the programs, or the streams of one."""
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def next_file(span: Span, start: int, stop: int) -> int | None:
    """Where the first file between these places begins, with its tags."""
    for at in range(start, min(stop, span.size), _STEP):
        content = span.at(at, _STEP + 2 * _MARGIN)
        # Searching only around what may be a magic number is ten times as fast.
        pairs = np.frombuffer(content, "u2", len(content) // 2)
        for near in (2 * np.flatnonzero(_MAGIC_PAIRS.take(pairs))).tolist():
            found = _FILE_OR_TAG.search(content, near - _MARGIN, near + _MARGIN)
            if found and FILE.match(span.at(past_tags(span, at + found.start()), 64)):
                return at + found.start()
    return None


def is_broadcast(span: Span) -> bool:
    """Whether this is MPEG-TS, whose packets may each follow a time of four bytes."""
    return b"GGG" in (span.at(0, 377)[::188], span.at(4, 385)[::192])


def next_broadcast(span: Span, stop: int) -> int | None:
    """Where another MPEG-TS begins: its tables differ, though their versions are the same."""
    tables: dict[bytes, bytes] = {}
    start = 0
    for at in span.find(_TABLE, 0, stop):
        packet = span.at(at, 188)
        table = packet[5 : 8 + packet[7]] if len(packet) == 188 else b""
        if zlib.crc32(table.translate(_MIRRORED)) == 0xFFFFFFFF:  # MPEG's checksum is right.
            start = start if table[0] else at
            key = packet[1:3] + table[3 if table[0] else 5 : 7]
            if tables.setdefault(key, table) != table:
                return start - 4 * (span.at(start + 192, 193)[::192] == b"GG") if start > 4 else at
    return None


def past_tags(span: Span, at: int) -> int:
    """The end of the ID3 and APE tags that begin here, if any do."""
    for _ in range(100):
        head = span.at(at, 4096)
        if ID3.match(head):
            at += 10 + sum(byte << 7 * place for place, byte in enumerate(head[9:5:-1]))
        elif padding := re.match(rb"\0+(?=\xff[\xe2-\xfb].{11,34}(Xing|Info))", head, re.DOTALL):
            at += padding.end()
        elif head.startswith(b"APETAGEX"):
            at += 32 + int.from_bytes(head[12:16], "little")
        elif re.match(rb"TAG[^\1-\37]{5}", head):
            at += 128
        else:
            break
    return at


def before_tags(span: Span, end: int) -> int:
    """The start of the ID3v1 and APE tags that end here, if any do."""
    end -= 128 * (span.at(end - 128, 3) == b"TAG")
    if span.at(end - 32, 8) == b"APETAGEX":
        length, flags = struct.unpack("<I4xI", span.at(end - 20, 12))
        end -= length + 32 * (flags >> 31)
    return max(end, 0)
