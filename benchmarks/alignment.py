"""What `spatial` loses to permutation errors, and how much its result depends on the seed.

The true images permute the bins in two ways: as the aligner, and once more in the finished images,
since later stages can mend a permutation or harm it. The loss is to the better of the two.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

import unmingle
from benchmarks import contest
from benchmarks.corpus import Scene
from unmingle import stages
from unmingle.base.progress import Progress
from unmingle.base.recording import ArrayRecording, Samples
from unmingle.dsp.arrays import Images, Permutations
from unmingle.dsp.kernels.lanes import whole_lanes
from unmingle.dsp.normalisation import Normalised
from unmingle.schema.metrics import InputFacts
from unmingle.schema.options import Options
from unmingle.separation.cost import JobCost
from unmingle.separation.permutation.applying import best_permutations, permuted

HEADER = ("Scene", "SDR", "True aligner", "Permuted at the end", "Loss", "Spread of the seeds")


@dataclass(frozen=True)
class TrueAligner:
    """Permutes each bin so that its posteriors, as masks, come closest to the true images."""

    images: Images
    """In the frames that the method learns from."""

    def __call__(
        self, cues: stages.Cues, *, rng: np.random.Generator, progress: Progress
    ) -> Permutations:
        images = self.images[: len(cues.shares)]
        in_mixture = np.einsum("fnmt,fmt->fnt", images, images.sum(axis=1).conj()).real
        return best_permutations((in_mixture @ cues.shares.mT).astype(np.float64))


def learned_from(scene: Scene, stft: stages.Stft) -> Images:
    """The true images in the engine's own excerpts, which are the whole of a clip."""
    frames = np.arange(whole_lanes(stft.frames(len(scene.mixture))))
    channels = scene.mixture.shape[1]
    offsets, level = np.zeros(channels, np.float32), np.float32(1)
    recordings = (ArrayRecording(image, scene.rate) for image in scene.images)
    unchanged = (
        Normalised(each, offsets, level, np.ones(channels), np.arange(channels), seconds=0)
        for each in recordings
    )
    return np.stack([stft.read(each, frames) for each in unchanged], axis=1)


def with_true_permutations(estimates: Samples, scene: Scene, stft: stages.Stft) -> Samples:
    """The estimates, with each bin under the permutation that is closest to the true images."""
    true, found = (np.stack([*map(stft.of, each)], axis=1) for each in (scene.images, estimates))
    permutations = best_permutations(
        np.einsum("fnmt,fkmt->fnk", true, found.conj()).real.astype(np.float64)
    )
    aligned = permuted(found, permutations).swapaxes(0, 1)
    return np.stack([stft.signal(each, len(scene.mixture)) for each in aligned])


def measure(scene: Scene, seeds: int) -> list[float]:
    """The figures of `HEADER`. All but the spread are for seed 0."""
    channels = scene.mixture.shape[1]
    facts = InputFacts.of(scene.rate, channels, len(scene.mixture))
    plan = JobCost.of(Options(sources=scene.sources, method="spatial"), facts).plan
    stft = stages.Stft(scene.rate, plan.window, plan.hop)

    def separate(aligner: stages.Aligner, seed: int = 0) -> Samples:
        method = stages.Spatial(aligner=aligner)
        return unmingle.separate(scene.mixture, scene.rate, scene.sources, method, seed).images

    def sdr(estimates: Samples) -> float:
        return float(scene.score(estimates).sdr.mean())

    estimates = separate(stages.Search())
    blind = [sdr(estimates), *(sdr(separate(stages.Search(), seed)) for seed in range(1, seeds))]
    informed = [
        sdr(separate(TrueAligner(learned_from(scene, stft)))),
        sdr(with_true_permutations(estimates, scene, stft)),
    ]
    return [blind[0], *informed, max(informed) - blind[0], max(blind) - min(blind)]


def rows(scenes: Sequence[Scene], seeds: int) -> Iterator[list[str]]:
    """One row a scene, and then each column's mean and worst."""
    table = []
    for scene in scenes:
        table.append(measure(scene, seeds))
        yield [scene.name, *(f"{figure:.2f}" for figure in table[-1])]
    worst = [*np.min(table, axis=0)[:3], *np.max(table, axis=0)[3:]]
    for name, figures in ((f"Mean of {len(table)}", np.mean(table, axis=0)), ("Worst", worst)):
        yield [f"**{name}**", *(f"**{figure:.2f}**" for figure in figures)]


def main() -> None:
    parser = contest.scene_parser(__doc__, suites=["sisec", "rooms"])
    parser.add_argument("--seeds", type=int, default=5, help="default: 5")
    arguments = parser.parse_args()
    for suite, scenes in groupby(contest.chosen_scenes(arguments), lambda scene: scene.suite):
        title = f"Alignment on {suite}, in dB, with {arguments.seeds} seeds"
        contest.print_table(title, HEADER, rows(list(scenes), arguments.seeds))


if __name__ == "__main__":
    main()
