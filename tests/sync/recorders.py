"""What separate recorders make of one scene. Made by FFT, so it owes nothing to the product."""

import numpy as np
from scipy import signal

from tests.separation.drawn import scene
from unmingle.base.recording import ArrayRecording

RATE = 8000


def recorded(sound, late=0.0, ppm=0):
    """(..., samples, channels) as taken by a recorder that starts late and runs fast.

    The length in samples times the drift must be a whole number.
    """
    extra = sound.shape[-2] * ppm / 1e6
    assert extra == round(extra)
    if ppm:
        sound = signal.resample(sound, sound.shape[-2] + round(extra), axis=-2)
    return sound[..., round(late * RATE * (1 + ppm / 1e6)) :, :].astype(np.float32)


def files(*sounds):
    return [ArrayRecording(np.asarray(sound, np.float32), RATE) for sound in sounds]


def talkers(seconds, channels=2, sources=3, seed=0):
    return scene(np.random.default_rng(seed), channels, sources, seconds, RATE)


def in_room(rng, dry, delay, gains=(1, 1), echo=0.02):
    """(samples, 2) of one talker, who reaches the second microphone `delay` samples later."""
    responses = echo * rng.normal(size=(2400, 2)) * np.geomspace(1, 1e-3, 2400)[:, None]
    responses[[60, 60 + delay], [0, 1]] += 1
    return signal.fftconvolve(dry[:, None], responses * gains, axes=0)[: len(dry)]


def side_by_side(parts):
    length = max(part.shape[-2] for part in parts)
    pads = [[(0, 0)] * (p.ndim - 2) + [(0, length - p.shape[-2]), (0, 0)] for p in parts]
    return np.concatenate([np.pad(*each) for each in zip(parts, pads, strict=True)], axis=-1)
