"""The development set: seeded scenes in simulated rooms, on which settings are chosen.

    python -m benchmarks.development SPEECH build/development

writes them in the corpus's layout, so every benchmark runs on them. SPEECH is a folder of dry
16 kHz speech, one file a reader, by other readers than the corpus's.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.corpus import Scene
from simulation.arrays import RATE
from simulation.instruments import ensemble
from simulation.layout import Ranges, draw_layout, log_uniform
from simulation.room import image_source_responses, until_rt60
from simulation.scene import at_random_levels, images_of, with_noise
from simulation.sources import readings, turn_gates

SCENES = 120


def draw_scene(seed: int, readers: Sequence[Path]) -> Scene:
    """Of every ten scenes one is music, two are of talkers who take turns, and seven overlap."""
    rng = np.random.default_rng(seed)
    suite = {0: "instruments", 3: "turns", 7: "turns"}.get(seed % 10, "overlap")
    channels = rng.choice([2, 3, 4, 6, 8], p=[0.6, 0.15, 0.15, 0.05, 0.05])
    sources = rng.choice([2, 3, 4, 5], p=[0.25, 0.45, 0.22, 0.08])
    samples = round(RATE * log_uniform(rng, 8 if suite == "turns" else 3, 30))
    aperture, rt60 = log_uniform(rng, 0.02, 2), log_uniform(rng, 0.1, 0.7)

    if suite == "instruments":
        dry = ensemble(rng, sources, samples, RATE)
    else:
        dry = readings(rng, readers, sources, samples)
    if suite == "turns":
        dry *= turn_gates(rng, sources, samples)
    layout = draw_layout(
        rng, Ranges(), channels=channels, sources=sources, aperture=aperture, rt60=rt60
    )
    responses = until_rt60(image_source_responses(layout), rt60)
    images = at_random_levels(rng, images_of(dry, responses), 10)
    mixture = with_noise(images.sum(axis=0), rng.normal(size=images.shape[1:]), rng.uniform(25, 60))
    gain = 0.9 / max(np.abs(mixture).max(), np.abs(images).max())
    name = (
        f"{seed:03}_{channels}mics_{sources}sources_{100 * aperture:.0f}cm_{1000 * rt60:.0f}ms"
        f"_{samples / RATE:.0f}s"
    )
    return Scene(suite, name, (gain * mixture).astype("f4"), (gain * images).astype("f4"), RATE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--scenes", type=int, default=SCENES, help=f"default: {SCENES}")
    arguments = parser.parse_args()
    readers = sorted(arguments.speech.glob("*.flac"))
    for seed in range(arguments.scenes):
        scene = draw_scene(seed, readers)
        folder = arguments.out / "scenes" / scene.suite / scene.name
        folder.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / "mixture.flac", scene.mixture, RATE, "PCM_24")
        for number, image in enumerate(scene.images, 1):
            soundfile.write(folder / f"source_{number}.flac", image, RATE, "PCM_24")


if __name__ == "__main__":
    main()
