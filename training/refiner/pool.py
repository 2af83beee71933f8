"""A seeded series of scenes' examples. Other processes make them while training goes on."""

import pickle
from collections.abc import Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from training.conversations import Material
from training.refiner.examples import Example, draw_examples

_AHEAD = 8


@dataclass
class Pool:
    """Only a window of the series is kept, in the folder."""

    executor: Executor
    folder: Path
    seed: Sequence[int]
    material: Material
    _scenes: dict[int, Future[list[Path]]] = field(default_factory=dict)

    def paths(self, window: range) -> list[Path]:
        """Those of the examples of these scenes, once they are made. Earlier ones are deleted."""
        if not self._scenes:
            self.folder.mkdir(parents=True, exist_ok=True)
        for number in range(window.start, window.stop + _AHEAD):
            if number not in self._scenes:
                known = self.folder, number, self.seed, self.material
                self._scenes[number] = self.executor.submit(_made, *known)
        for number in [each for each in self._scenes if each < window.start]:
            for path in self._scenes.pop(number).result():
                path.unlink()
        return [path for number in window for path in self._scenes[number].result()]


def load(path: Path) -> Example:
    with path.open("rb") as file:
        return pickle.load(file)


def _made(folder: Path, number: int, seed: Sequence[int], material: Material) -> list[Path]:
    """The first example appears last, so a scene that has it is whole."""
    if not (folder / f"{number:05}-0.pickle").exists():
        examples = draw_examples(np.random.default_rng([*seed, number]), material)
        for part, example in reversed(list(enumerate(examples))):
            partial = folder / f"{number:05}.partial"
            partial.write_bytes(pickle.dumps(example, protocol=5))
            partial.rename(folder / f"{number:05}-{part}.pickle")
    return sorted(folder.glob(f"{number:05}-*.pickle"))
