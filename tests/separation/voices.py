"""Made-up voices, and a room for them to talk in."""

import numpy as np
from scipy import signal

from simulation.hybrid import hybrid_responses
from simulation.room import Layout, Room

RATE = 16_000


def voice(rng, seconds, pitch=None, tract=1):
    """Syllables with a gliding pitch, three formants each, and a hiss before some of them.

    A longer vocal `tract` has lower formants.
    """
    usual, syllables = pitch or rng.uniform(90, 240), []
    while sum(map(len, syllables)) < seconds * RATE:
        samples = int(rng.uniform(0.12, 0.3) * RATE)
        pitch = usual * np.geomspace(*rng.uniform(0.8, 1.25, 2), samples)
        sound = np.diff(np.cumsum(pitch / RATE) // 1, prepend=0) + 0.01 * rng.normal(size=samples)
        formants = rng.uniform([300, 900, 2300], [800, 2200, 3400]) / tract
        sound = sum(
            signal.lfilter(*signal.iirpeak(hertz, 6, RATE), sound) * 500 / hertz
            for hertz in formants
        )
        hiss = rng.normal(size=int(rng.uniform(0.02, 0.12) * RATE)) * rng.choice([0.001, 0.1])
        vowel = sound / sound.std() * np.hanning(samples) ** 0.5 * rng.uniform(0.3, 1)
        syllables += [hiss, vowel]
    return 0.05 * np.concatenate(syllables)[: int(seconds * RATE)]


def seats(rng, channels, talkers):
    """(talkers, taps, channels): the responses of a row of microphones 30 cm long.

    The echo is 8 dB under the direct sound, and takes 0.2 s to fall by 60 dB.
    """
    taps = RATE // 5
    echoes = rng.normal(size=(talkers, taps, channels)) * np.geomspace(1, 1e-3, taps)[:, None]
    responses = 0.4 * echoes / np.linalg.norm(echoes, axis=1, keepdims=True)
    lags = np.outer(np.linspace(-0.9, 0.9, talkers), np.linspace(0, 0.3 / 343 * RATE, channels))
    responses += np.sinc(np.arange(taps)[:, None] - 32 - lags[:, None])
    return responses


def conversation(rng, channels, talkers, seconds):
    """(talkers, samples, channels): all at once."""
    responses = seats(rng, channels, talkers)
    return heard(np.stack([voice(rng, seconds) for _ in range(talkers)]), responses)


def meeting(rng, channels, talkers, seconds):
    """The same around a table with a ring of microphones, and each with a voice of their own."""

    def ring(count, radius, height):
        angles = 2 * np.pi * (np.arange(count) + 0.1) / count
        return [3.4, 2.9, height] + radius * np.c_[np.cos(angles), np.sin(angles), 0 * angles]

    room = Room.with_rt60(np.array([7, 6, 2.8]), 0.3)
    layout = Layout(room, ring(channels, 0.05, 0.8), ring(talkers, 1.7, 1.2))
    responses = hybrid_responses(rng, layout)
    people = rng.permutation(np.geomspace([90, 1.25], [260, 0.8], talkers))
    dry = np.stack([voice(rng, seconds, *each) for each in people])
    return heard(dry, responses / np.linalg.norm(responses, axis=1).mean())


def heard(dry, responses):
    images = signal.fftconvolve(dry[..., None], responses, axes=1)[:, : dry.shape[1]]
    return images.astype(np.float32)
