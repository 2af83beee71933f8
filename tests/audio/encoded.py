"""Compressed files for tests, as FFmpeg writes them."""

import io
from fractions import Fraction
from types import SimpleNamespace

import av
import numpy as np
from av.stream import Disposition

RATE = 48000


def noise(length=72001, channels=2, seed=0):
    """Channels that have nothing in common, below 4 kHz so that every codec keeps them."""
    spectra = np.fft.rfft(np.random.default_rng(seed).normal(0, 0.2, (length, channels)), axis=0)
    spectra[length // 12 :] = 0
    return (np.round(np.fft.irfft(spectra, length, axis=0) * 2**15) / 2**15).astype(np.float32)


def compress(
    format, codec, *sounds, rate=RATE, live=False, picture=None, default=0, move=None, **options
):
    """A file with one stream for each (samples, channels) sound.

    `live` writes it without seeking back, as a browser does. `picture` is "film" or "cover".
    `move` gives a packet's new time from its old one, in seconds, or None to drop it.
    """
    file = io.BytesIO()
    target = SimpleNamespace(write=file.write) if live else file
    with av.open(target, "w", format=format, container_options=options) as container:
        if picture:
            video = container.add_stream("mpeg4" if picture == "film" else "mjpeg", rate=10)
            video.width = video.height = 16
            video.pix_fmt = "yuv420p" if picture == "film" else "yuvj420p"
            if picture == "cover":
                video.disposition = Disposition.attached_pic
        streams = []
        for number, sound in enumerate(sounds):
            layout = {4: "quad", 16: "hexadecagonal"}.get(sound.shape[1], f"{sound.shape[1]}c")
            streams.append(container.add_stream(codec, rate=rate, layout=layout))
            streams[-1].bit_rate = 96000 * sound.shape[1] * rate // RATE
            streams[-1].disposition = Disposition.default if number == default else Disposition(0)
        container.start_encoding()
        if picture:
            for number in range(30 if picture == "film" else 1):
                frame = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
                frame.pts = number
                container.mux(video.encode(frame))
            container.mux(video.encode(None))
        for stream, sound in zip(streams, sounds, strict=True):
            for packet in _packets(stream, sound, rate):
                if move:
                    if (time := move(float(packet.pts * packet.time_base))) is None:
                        continue
                    packet.pts = packet.dts = round(time / packet.time_base)
                container.mux(packet)
    return file.getvalue()


def _packets(stream, sound, rate):
    for start in range(0, len(sound), 1000):
        interleaved = np.ascontiguousarray(sound[start : start + 1000]).reshape(1, -1)
        frame = av.AudioFrame.from_ndarray(interleaved, "flt", stream.layout.name)
        frame.rate, frame.pts, frame.time_base = rate, start, Fraction(1, rate)
        yield from stream.encode(frame)
    yield from stream.encode(None)
