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
from unmingle.base.recording import Samples
from unmingle.schema.previews import mp3_shape

LAME_DELAY = 1105
"""The samples that precede the sound: 576 from the encoder, and 529 from any decoder."""


@contextmanager
def mp3(path: Path, rate: int) -> Iterator[Append]:
    """A new file, to which blocks of (2, samples) at this rate are appended."""
    mp3_rate, bit_rate = mp3_shape(rate)
    done = 0
    with PatientFile(io.FileIO(path, "x")) as file:
        with av.open(file, "w", "mp3", options={"id3v2_version": "0"}) as container:
            stream = container.add_stream("libmp3lame", mp3_rate, {"compression_level": "7"})
            assert isinstance(stream, av.AudioStream)
            codec = stream.codec_context
            codec.layout, codec.format, codec.bit_rate = "stereo", "fltp", bit_rate

            def encode(frame: av.AudioFrame | None) -> None:
                for packet in stream.encode(frame):
                    if packet.pts == -LAME_DELAY:  # Some builds leave out the decoder's share.
                        trim = packet.get_sidedata("skip_samples")
                        trim.update(LAME_DELAY.to_bytes(4, "little") + bytes(trim)[4:])
                        packet.set_sidedata(trim)
                    container.mux(packet)

            def append(block: Samples) -> None:
                nonlocal done
                frame = av.AudioFrame.from_ndarray(block, "fltp", "stereo")
                frame.rate, frame.pts = rate, done
                done += frame.samples
                encode(frame)
                file.check()

            yield append
            encode(None)
        file.check()
