"""Clips of speech and of other sounds in noisy rooms, labelled by what is loudest in each frame."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

from simulation.arrays import RATE, Signals
from simulation.hybrid import hybrid_responses
from simulation.layout import log_uniform
from simulation.seating import draw_seating
from simulation.turns import phrase
from training.voices import coloured, other_sound
from unmingle.dsp.arrays import power
from unmingle.dsp.stft import Stft
from unmingle.separation.talkers.directions import HOP_MS, WINDOW_MS, Values
from unmingle.separation.talkers.speech import log_spectra

STFT = Stft(RATE, WINDOW_MS * RATE // 1000, HOP_MS * RATE // 1000)
_FRAMES = 48
_SAMPLES = STFT.window + (_FRAMES - 1) * STFT.hop
_ROOMS = 60
_LABELLED_BINS = slice(25, 490)


def draw_clip(seed: int, voices: Sequence[Path], noises: Sequence[Path]) -> tuple[Values, Values]:
    """The detector's input, and each frame's label: 1 for speech, 0 for none, NaN if unclear."""
    rng = np.random.default_rng([14, seed])
    responses = rng.permutation(_room(int(rng.integers(_ROOMS))))
    speech, others = np.zeros((2, _SAMPLES), np.float32)
    for response in responses[: rng.choice(5, p=[0.3, 0.4, 0.14, 0.11, 0.05])]:
        voice = soundfile.read(voices[rng.integers(len(voices))])[0]
        voice = signal.resample_poly(voice, 20, rng.integers(16, 25))
        speech += _placed(rng, phrase(rng, voice, rng.uniform(0.6, 5)), response, 10)
    for response in responses[4 : 4 + rng.choice(4, p=[0.2, 0.55, 0.15, 0.1])]:
        if rng.random() < 0.5:
            sound = other_sound(rng, round(rng.uniform(0.5, 4) * RATE))
        else:
            sound = soundfile.read(noises[rng.integers(len(noises))])[0]
            sound = sound[rng.integers(len(sound) - 6 * RATE) :][: 6 * RATE]
            sound = signal.resample_poly(sound, 10, rng.integers(6, 16))
        others += _placed(rng, sound / (sound.std() + 1e-9), response, 25)
    hum = signal.lfilter([1], [1, -rng.uniform(0, 0.98)], rng.normal(size=_SAMPLES))
    others += log_uniform(rng, 1e-3, 0.5) * hum / hum.std()

    sounds = coloured(rng, np.stack([speech, others]), 4)
    if rng.random() < 0.15:
        band = rng.uniform([100, 3000], [400, 7000])
        sounds = signal.sosfilt(signal.butter(4, band, "bandpass", fs=RATE, output="sos"), sounds)
    spectra = STFT.analyse(sounds.T)
    own, rest = power(spectra[_LABELLED_BINS]).sum(axis=0)
    labels = np.full(_FRAMES, np.nan, np.float32)
    labels[(own > rest) & (own > 3e-3 * own.max())] = 1
    labels[own < 0.03 * rest] = 0
    return log_spectra(spectra.sum(axis=1, keepdims=True)), labels


def _placed(rng: np.random.Generator, dry: Signals, response: Signals, most_db: float) -> Signals:
    """At a random time, which may reach beyond the clip, and up to `most_db` under unit level."""
    heard = signal.fftconvolve(dry.astype(np.float32), response)
    start = rng.integers(_SAMPLES * 3 // 4 - len(dry), _SAMPLES * 3 // 4) - len(dry) // 8
    clip = np.pad(heard[max(-start, 0) :], (max(start, 0), _SAMPLES))[:_SAMPLES]
    return np.asarray(clip * 10 ** (rng.uniform(0, most_db) / -20))


@cache
def _room(seed: int) -> Signals:
    """Seven responses of unit energy at one microphone. In a third of the rooms, one is close."""
    rng = np.random.default_rng([15, seed])
    rig = "phone" if seed % 3 else "close"
    layout, shading = draw_seating(rng, rig, 7, rng.triangular(0.08, 0.3, 0.9))
    responses = hybrid_responses(rng, layout, shading)[..., 0]
    return np.asarray(responses / np.linalg.norm(responses, axis=1, keepdims=True), np.float32)
