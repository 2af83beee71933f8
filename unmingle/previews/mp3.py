"""Stereo that every browser plays.

At a constant bit rate, a player finds a moment by arithmetic and has no index to download first.
Tracks of one length then have their frames at the same offsets, so they seek alike. The first
frame declares the encoder's delay and padding, for players to cut off.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av

from unmingle.audio.writing import Append
from unmingle.recording import Samples


def mp3_shape(rate: int) -> tuple[int, int]:
    """The rate and the bits a second for a recording's rate. At these, all frames are one size."""
    return (16_000, 64_000) if rate <= 16_000 else (32_000, 96_000)


@contextmanager
def mp3(path: Path, rate: int) -> Iterator[Append]:
    """A new file, to which blocks of (2, samples) at this rate are appended."""
    mp3_rate, bit_rate = mp3_shape(rate)
    untagged = {"id3v2_version": "0"}
    with path.open("xb") as file, av.open(file, "w", "mp3", options=untagged) as container:
        stream = container.add_stream("libmp3lame", mp3_rate, {"compression_level": "7"})
        assert isinstance(stream, av.AudioStream)
        stream.layout, stream.format, stream.bit_rate = "stereo", "fltp", bit_rate

        def append(block: Samples) -> None:
            frame = av.AudioFrame.from_ndarray(block, "fltp", "stereo")
            frame.rate = rate
            container.mux(stream.encode(frame))

        yield append
        container.mux(stream.encode(None))
