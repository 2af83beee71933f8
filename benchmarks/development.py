"""The development set: seeded scenes in simulated rooms, on which settings are chosen.

    python -m benchmarks.development SPEECH build/development

writes them in the corpus's layout, so every benchmark runs on them. SPEECH is a folder of dry
16 kHz speech, one file a reader, by other readers than the corpus's.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyroomacoustics
import soundfile
from numpy.typing import NDArray
from scipy import signal

from benchmarks.corpus import Scene
from benchmarks.instruments import ensemble

RATE = 16_000
SCENES = 120

Signals = NDArray[np.float64]


def draw_scene(seed: int, readers: Sequence[Path]) -> Scene:
    """Of every ten scenes one is music, two are of talkers who take turns, and seven overlap."""
    rng = np.random.default_rng(seed)
    suite = {0: "instruments", 3: "turns", 7: "turns"}.get(seed % 10, "overlap")
    channels = rng.choice([2, 3, 4, 6, 8], p=[0.6, 0.15, 0.15, 0.05, 0.05])
    sources = rng.choice([2, 3, 4, 5], p=[0.25, 0.45, 0.22, 0.08])
    samples = round(RATE * log_uniform(rng, 8 if suite == "turns" else 3, 30))
    spacing, rt60 = log_uniform(rng, 0.02, 2), log_uniform(rng, 0.1, 0.7)

    if suite == "instruments":
        dry = ensemble(rng, sources, samples, RATE)
    else:
        chosen = rng.choice(len(readers), sources, replace=False)
        dry = np.stack([reading(rng, readers[each], samples) for each in chosen])
    if suite == "turns":
        dry *= turns(rng, sources, samples)
    responses = room_responses(rng, channels, sources, spacing, rt60)
    images = signal.fftconvolve(dry[..., None], responses, axes=1)[:, :samples]
    levels = 10 ** (rng.uniform(0, 10) * rng.random((sources, 1, 1)) / -20)
    images *= levels / images.std(axis=(1, 2), keepdims=True)
    mixture = images.sum(axis=0)
    mixture += rng.normal(size=mixture.shape) * mixture.std() * 10 ** (rng.uniform(25, 60) / -20)
    gain = 0.9 / max(np.abs(mixture).max(), np.abs(images).max())
    name = (
        f"{seed:03}_{channels}mics_{sources}sources_{100 * spacing:.0f}cm_{1000 * rt60:.0f}ms"
        f"_{samples / RATE:.0f}s"
    )
    return Scene(suite, name, (gain * mixture).astype("f4"), (gain * images).astype("f4"), RATE)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def reading(rng: np.random.Generator, path: Path, samples: int) -> Signals:
    """A reader's speech from a random point on. It repeats at new speeds, so never exactly."""
    speech = soundfile.read(path)[0]
    pieces = [speech[rng.integers(len(speech) // 2) :]]
    while sum(map(len, pieces)) < samples:
        pieces.append(signal.resample_poly(speech, 40, rng.choice([37, 38, 39, 41, 42, 43])))
    return np.concatenate(pieces)[:samples]


def turns(rng: np.random.Generator, sources: int, samples: int, rate: int = RATE) -> Signals:
    """Gates that let the talkers speak one after another, now and then over each other."""
    gates, start = np.zeros((sources, samples)), 0
    longest = min(5 * rate, samples // sources)
    while start < samples:
        for talker in rng.permutation(sources):
            length = round(longest * rng.uniform(0.4, 1))
            gate = gates[talker, start : start + length]
            gate += signal.windows.tukey(length, 0.05 * rate / length)[: len(gate)]
            start += round(length * rng.uniform(0.6, 1))
    return np.minimum(gates, 1)


def room_responses(
    rng: np.random.Generator, channels: int, sources: int, spacing: float, rt60: float
) -> Signals:
    """(sources, taps, channels) for a line or ring `spacing` across, with sources around it."""
    size = rng.uniform([4, 3.5, 2.4], [8, 6, 3.2])
    centre = np.array([*size[:2] * rng.uniform(0.42, 0.58, 2), rng.uniform(1, 1.5)])
    ring = channels > 2 and rng.random() < 0.5
    places = (
        np.exp(2j * np.pi * np.arange(channels) / channels)
        if ring
        else np.linspace(-1, 1, channels)
    )
    facing = np.exp(2j * np.pi * rng.random())
    while True:
        angles = np.sort(rng.uniform(0, 360 if ring else 180, sources))
        if np.diff(angles, append=angles[0] + 360).min() >= 25:
            break
    around = rng.uniform(0.6, 1.6, sources) * np.exp(1j * np.radians(angles))

    def in_room(points: NDArray[np.complex128], heights: Signals) -> Signals:
        offsets = np.stack([(facing * points).real, (facing * points).imag, heights], axis=1)
        return np.clip(centre + offsets, 0.2, size - 0.2)

    microphones = in_room(places * spacing / 2, np.zeros(channels))
    return simulate(size, rt60, microphones, in_room(around, rng.uniform(0, 0.4, sources)))


def simulate(
    size: Signals, rt60: float, microphones: Signals, sources: Signals, rate: int = RATE
) -> Signals:
    """(sources, taps, channels) by the image method, with walls that absorb as Eyring has it."""
    surface = 2 * np.dot(size, np.roll(size, 1))
    absorption = 1 - np.exp(-0.161 * size.prod() / (surface * rt60))
    room = pyroomacoustics.ShoeBox(
        size,
        fs=rate,
        materials=pyroomacoustics.Material(absorption),
        max_order=int(np.ceil(np.log(1e-5) / np.log(1 - absorption))),  # Down to -50 dB.
    )
    room.add_microphone_array(microphones.T)
    for place in sources:
        room.add_source(place)
    room.compute_rir()
    responses = np.zeros((len(sources), round((rt60 + 0.02) * rate), len(microphones)))
    for channel, heard in enumerate(room.rir):
        for source, taps in enumerate(heard):
            responses[source, : len(taps), channel] = taps[: responses.shape[1]]
    return responses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    readers = sorted(arguments.speech.glob("*.flac"))
    for seed in range(SCENES):
        scene = draw_scene(seed, readers)
        folder = arguments.out / "scenes" / scene.suite / scene.name
        folder.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / "mixture.flac", scene.mixture, RATE, "PCM_24")
        for number, image in enumerate(scene.images, 1):
            soundfile.write(folder / f"source_{number}.flac", image, RATE, "PCM_24")


if __name__ == "__main__":
    main()
