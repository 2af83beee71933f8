"""Scenes with known answers, read from CORPUS/scenes/SUITE/NAME/{mixture,source_N}.flac."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from unmingle.base.recording import ArrayRecording, Samples
from unmingle.evaluation.bss_eval import Scores, evaluate

MUSIC = {"music", "instruments"}
"""The suites that hold no speech."""


@dataclass(frozen=True)
class Scene:
    suite: str
    name: str
    mixture: Samples
    """(samples, channels)"""
    images: Samples
    """(sources, samples, channels): the true images, which sum to the mixture."""
    rate: int

    @property
    def sources(self) -> int:
        return len(self.images)

    def score(self, estimates: Samples) -> Scores:
        return evaluate(
            [ArrayRecording(image, self.rate) for image in self.images],
            [ArrayRecording(image, self.rate) for image in estimates],
        )


def load_scene(folder: Path) -> Scene:
    mixture, rate = soundfile.read(folder / "mixture.flac", dtype="float32")
    paths = sorted(folder.glob("source_*.flac"))
    images = np.stack([soundfile.read(path, dtype="float32")[0] for path in paths])
    return Scene(folder.parent.name, folder.name, mixture, images, rate)


def load_scenes(
    corpus: Path, suites: Collection[str] | None = None, match: str = ""
) -> list[Scene]:
    """The scenes of these suites, or of all, that have `match` in their name."""
    scenes = []
    for suite in suites or ["*"]:
        mixtures = sorted(corpus.glob(f"scenes/{suite}/*/mixture.flac"))
        folders = [mixture.parent for mixture in mixtures if match in mixture.parent.name]
        if not folders:
            raise FileNotFoundError(f"No scene matches {corpus}/scenes/{suite}/*{match}*")
        scenes += map(load_scene, folders)
    return scenes
