"""What the assessor is given of a run, beside what it should say."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from simulation.arrays import RATE
from training.assessor.runs import Run, Values, draw_runs
from training.assessor.scenes import draw_scene
from training.conversations import Material
from unmingle.diagnostics.assessor.chunks import Chunk, Chunker
from unmingle.diagnostics.assessor.circumstances import circumstances
from unmingle.diagnostics.levels import LevelMeter


@dataclass(frozen=True)
class Example:
    chunks: list[Chunk]
    """With their features in half precision."""
    circumstances: Values
    sdr: Values
    missing: int
    errors: Values
    """(sources, frames): their powers."""
    speaking: Values
    """(sources, frames, 2)"""

    @classmethod
    def of(cls, run: Run) -> Self:
        tracks, _, channels = run.tracks.shape
        meter, sources = LevelMeter(tracks, RATE, channels), run.talkers.present
        chunker = Chunker(run.mixing, run.talkers, run.method, tracks, RATE)
        chunks = [*chunker.add(run.tracks, meter.add(run.tracks)), chunker.finish(meter.finish())]
        more = 2 * sum(len(each.totals) for each in chunks) - run.errors.shape[1]
        errors, speaking = (
            np.pad(each, [(0, 0), (0, more)], "edge").reshape(sources, -1, 2)
            for each in (run.errors, run.speaking)
        )
        return cls(
            [each._replace(features=np.float16(each.features)) for each in chunks],
            circumstances(run.talkers, run.method, channels),
            run.sdr,
            run.missing,
            errors.sum(axis=2),
            speaking,
        )


def stored_examples(folder: Path, material: Material, seed: int, number: int) -> list[Example]:
    """Those of one scene. They are made if the folder lacks them."""
    path = folder / f"{number:05}.pickle"
    if not path.exists():
        rng = np.random.default_rng([seed, 2, number])
        examples = [Example.of(run) for run in draw_runs(rng, draw_scene(rng, material))]
        path.with_suffix(".partial").write_bytes(pickle.dumps(examples))
        path.with_suffix(".partial").rename(path)
    return list(pickle.loads(path.read_bytes()))
