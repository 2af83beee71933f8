"""People who take turns, each at a microphone of their own that hears the others too."""

import struct

import numpy as np
import soundfile

from tests.separation import voices
from tests.separation.voices import RATE

TURNS = [(0, 1, 4), (1, 3.5, 7), (2, 8, 11), (0, 12.5, 15), (2, 14.5, 17), (1, 18, 21)]
SECONDS = 22
BEXT = struct.pack("<338sQ", b"Episode 12", 10 * 3600 * RATE).ljust(603, b"\0")
IXML = b"<BWFXML><TAKE>3</TAKE></BWFXML>"


def podcast(talkers=(0, 1, 2), microphones=3, gains_db=0, snr_db=30):
    """The images and the background. Talker n is 20 cm from microphone n, if there is one."""
    rng, taps = np.random.default_rng(0), RATE // 5
    mouths = np.exp(2j * np.pi * np.array([0, 0.33, 0.66]))
    metres = np.abs(mouths[:, None] - 0.8 * mouths[:microphones])
    responses = np.sinc(np.arange(taps)[:, None] - 32 - metres[:, None] / 343 * RATE)
    responses /= metres[:, None]
    echoes = rng.normal(size=responses.shape) * np.geomspace(1, 1e-3, taps)[:, None]
    responses += 0.5 * echoes / np.linalg.norm(echoes, axis=1, keepdims=True)
    dry = np.zeros((3, SECONDS * RATE))
    for talker, start, end in TURNS:
        speech = voices.voice(rng, end - start, pitch=(110, 220, 160)[talker])
        dry[talker, int(start * RATE) :][: len(speech)] = 0.2 * speech
    images = voices.heard(dry, responses)[list(talkers)]
    noise = rng.normal(size=images.shape[1:]) * images.sum(axis=0).std() * 10 ** (snr_db / -20)
    gains = np.float32(10 ** (np.asarray(gains_db) / 20))
    return images * gains, np.float32(noise) * gains


def sdr(true, found):
    return 10 * np.log10(np.sum(true**2) / np.sum((found - true) ** 2))


def write_bwf(path, samples, rate=RATE, subtype="PCM_24", format="WAV"):
    """With `bext` before the sound and iXML after it, as recorders write them."""
    soundfile.write(path, samples, rate, subtype, format=format)
    content = path.read_bytes()
    body = b"WAVE" + chunk(b"bext", BEXT) + content[12:] + chunk(b"iXML", IXML)
    path.write_bytes(chunk(b"RIFF", body))
    return path


def chunk(name, content):
    return struct.pack("<4sI", name, len(content)) + content + bytes(len(content) % 2)


def chunks_of(content):
    found, at = {}, 12
    assert int.from_bytes(content[4:8], "little") + 8 == len(content)
    while at < len(content):
        name, size = struct.unpack_from("<4sI", content, at)
        found[name], at = content[at + 8 : at + 8 + size], at + 8 + size + size % 2
    return found
