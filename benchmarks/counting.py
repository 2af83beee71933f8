"""What `sources=auto` says of a corpus, and what becomes of spare tracks.

python -m benchmarks.counting CORPUS [--spares]
"""

import argparse
from collections import Counter
from pathlib import Path

import soundfile
from unmingle.separation.talkers.counting.count import count_sources

from benchmarks.corpus import MUSIC, Scene, load_scenes
from unmingle.base.progress import unreported
from unmingle.base.recording import ArrayRecording, Samples
from unmingle.dsp.normalisation import Normalised
from unmingle.schema.metrics import CountFacts
from unmingle.schema.options import MAX_SOURCES, Options
from unmingle.separation import engine


def counted(samples: Samples, rate: int) -> CountFacts:
    audio = Normalised.measure(ArrayRecording(samples, rate), unreported)
    return count_sources(audio, 0, unreported)


def print_row(name: str, truth: object, count: CountFacts) -> None:
    print(
        f"| {name} | {truth} | {count.sources} ({count.confidence:.2f}) "
        f"| {count.runner_up} ({count.runner_up_confidence:.2f}) |",
        flush=True,
    )


def report_counts(scenes: list[Scene], recordings: list[Path]) -> None:
    print("| Recording | Sources | Counted | Runner-up |\n|---|---|---|---|")
    errors = []
    for scene in scenes:
        count = counted(scene.mixture, scene.rate)
        print_row(f"{scene.suite}/{scene.name}", scene.sources, count)
        if scene.suite not in MUSIC:
            errors.append(abs(count.sources - scene.sources))
    for path in recordings:
        print_row(path.name, "", counted(*soundfile.read(path, dtype="float32")))
    print(
        f"\nOf {len(errors)} speech scenes, {errors.count(0)} are right, and "
        f"{sum(error > 1 for error in errors)} are off by more than one."
    )


def report_spares(scenes: list[Scene]) -> None:
    print(
        "| Asked for | Scenes | Tracks as many as sources | More | Fewer |\n|---|---|---|---|---|"
    )
    for extra in 0, 1, 2:
        tally: Counter[int] = Counter()
        for scene in scenes:
            options = Options(sources=min(scene.sources + extra, MAX_SOURCES))
            present = engine.fit(
                Normalised.measure(ArrayRecording(scene.mixture, scene.rate)),
                options,
                drop_spares=True,
            ).present
            tally[(present > scene.sources) - (present < scene.sources)] += 1
        print(f"| True + {extra} | {len(scenes)} | {tally[0]} | {tally[1]} | {tally[-1]} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--spares", action="store_true", help="ask for too many sources instead")
    arguments = parser.parse_args()
    scenes = load_scenes(arguments.corpus)
    if arguments.spares:
        report_spares([each for each in scenes if each.suite not in MUSIC])
    else:
        report_counts(scenes, sorted(arguments.corpus.glob("recordings/*.wav")))


if __name__ == "__main__":
    main()
