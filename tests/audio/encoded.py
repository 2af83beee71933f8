"""Files for tests, as libsndfile and FFmpeg write them."""

import io
from fractions import Fraction
from types import SimpleNamespace

import av
import numpy as np
import soundfile
from av.stream import Disposition

RATE = 48000
PICTURES = {"film": "mpeg4", "cover": "mjpeg", "mxf": "mpeg2video", "vob": "mpeg2video"}
LAYOUTS = {4: "quad", 16: "hexadecagonal"}


def noise(length=72001, channels=2, seed=0):
    """Channels that have nothing in common, below 4 kHz so that every codec keeps them."""
    spectra = np.fft.rfft(np.random.default_rng(seed).normal(0, 0.2, (length, channels)), axis=0)
    spectra[length // 12 :] = 0
    return (np.round(np.fft.irfft(spectra, length, axis=0) * 2**15) / 2**15).astype(np.float32)


SOUND = noise()


def plain(format="WAV", subtype="PCM_16", samples=SOUND, rate=RATE, **settings):
    """A file as libsndfile writes it."""
    stream = io.BytesIO()
    if subtype == "VORBIS":
        settings["compression_level"] = 0
    soundfile.write(stream, samples, rate, subtype, format=format, **settings)
    return stream.getvalue()


def compress(
    format,
    codec,
    *sounds,
    rate=RATE,
    live=False,
    picture=None,
    picture_start=0,
    default=0,
    move=None,
    starts=(),
    rates=(),
    languages=(),
    **options,
):
    """A file as FFmpeg writes it, with one stream for each (samples, channels) sound.

    `live` writes it without seeking back, as a browser does. `picture` is "film" or "cover".
    `move` gives a packet's new time from its old one, in seconds, or None to drop it.
    `starts`, `rates` and `languages` are those of the first streams.
    """
    file = io.BytesIO()
    target = SimpleNamespace(write=file.write) if live else file
    with av.open(target, "w", format=format, container_options=options) as container:
        if picture:
            video = container.add_stream(PICTURES.get(format, PICTURES[picture]), rate=25)
            video.codec_context.width = video.codec_context.height = 16
            video.codec_context.pix_fmt = "yuv420p" if picture == "film" else "yuvj420p"
            if picture == "cover":
                video.disposition = Disposition.attached_pic
        streams = []
        for number, sound in enumerate(sounds):
            own_rate, channels = (*rates, *[rate] * len(sounds))[number], sound.shape[1]
            layout = LAYOUTS.get(channels, f"{channels}c")
            streams.append(container.add_stream(codec, rate=own_rate, layout=layout))
            streams[-1].codec_context.bit_rate = 96000 * channels * own_rate // RATE
            if codec in ("wavpack", "tta"):  # They would take 8 bits.
                streams[-1].codec_context.format = "s16p" if codec == "wavpack" else "s16"
            streams[-1].disposition = Disposition.default if number == default else Disposition(0)
        for stream, language in zip(streams, languages, strict=False):
            stream.metadata["language"] = language
        container.start_encoding()
        packets = []
        if picture:
            for number in range(38 if picture == "film" else 1):
                frame = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
                frame.pts = number + round(25 * picture_start)
                packets += video.encode(frame)
            packets += video.encode(None)
        for stream, sound, start in zip(streams, sounds, (*starts, *[0] * 99), strict=False):
            for packet in _packets(stream, sound, start):
                if move:
                    if (time := move(float(packet.pts * packet.time_base))) is None:
                        continue
                    packet.pts = packet.dts = round(time / float(packet.time_base))
                packets.append(packet)
        container.mux(sorted(packets, key=lambda each: float(each.dts * each.time_base)))
    return file.getvalue()


def index_first(sound, folder):
    """An M4A whose moov box precedes its sound. FFmpeg moves it only in a file with a name."""
    path = folder / "sound.m4a"
    with av.open(path, "w", container_options={"movflags": "faststart"}) as container:
        stream = container.add_stream("aac", rate=RATE, layout="stereo", bit_rate=192000)
        container.mux(list(_packets(stream, sound, 0)))
    return path.read_bytes()


def _packets(stream, sound, start):
    rate, layout = stream.codec_context.rate, stream.codec_context.layout.name
    for at in range(0, len(sound), 1000):
        interleaved = np.ascontiguousarray(sound[at : at + 1000], np.float32).reshape(1, -1)
        frame = av.AudioFrame.from_ndarray(interleaved, "flt", layout)
        frame.rate, frame.pts, frame.time_base = rate, at + round(start * rate), Fraction(1, rate)
        yield from stream.encode(frame)
    yield from stream.encode(None)


def frames_of(content):
    """Where each frame of sound lies in a file that stores them unbroken: (start, stop)."""
    with av.open(io.BytesIO(content)) as container:
        frames = [bytes(packet) for packet in container.demux(audio=0) if packet.size]
    return [(at := content.find(frame), at + len(frame)) for frame in frames]


def patched(content, at, replacement):
    return content[:at] + replacement + content[at + len(replacement) :]
