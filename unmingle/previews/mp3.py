"""Stereo that every browser plays.

At a constant bit rate, a player finds a moment by arithmetic and has no index to download first.
Tracks of one length then have their frames at the same offsets, so they seek alike. The first
frame declares the encoder's delay and padding, for players to cut off.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av

from unmingle.audio.writing import Append, PatientFile
from unmingle.previews.files import mp3_shape
from unmingle.recording import Samples


@contextmanager
def mp3(path: Path, rate: int) -> Iterator[Append]:
    """A new file, to which blocks of (2, samples) at this rate are appended."""
    mp3_rate, bit_rate = mp3_shape(rate)
    with PatientFile(io.FileIO(path, "x")) as file:
        with av.open(file, "w", "mp3", options={"id3v2_version": "0"}) as container:
            stream = container.add_stream("libmp3lame", mp3_rate, {"compression_level": "7"})
            assert isinstance(stream, av.AudioStream)
            stream.layout, stream.format, stream.bit_rate = "stereo", "fltp", bit_rate

            def append(block: Samples) -> None:
                frame = av.AudioFrame.from_ndarray(block, "fltp", "stereo")
                frame.rate = rate
                container.mux(stream.encode(frame))
                file.check()

            yield append
            container.mux(stream.encode(None))
        file.check()
