"""Examples, made by other processes while training goes on, and batches cut from them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from training.examples import write_example

Example = dict[str, Tensor]

_CROP_FRAMES = 32


class Pool:
    """Examples of one seeded series, read in their order."""

    def __init__(self, examples: Iterator[Path], device: str) -> None:
        self.examples: list[Example] = []
        self._paths, self._device = examples, device
        self._alike: dict[tuple[int, ...], list[Example]] = defaultdict(list)

    def fill(self, count: int) -> None:
        while len(self.examples) < count and (path := next(self._paths, None)):
            with np.load(path) as arrays:
                example = {name: torch.from_numpy(arrays[name]).to(self._device) for name in arrays}
            self.examples.append(example)
            self._alike[_kind(example)].append(example)

    def batch(self, rng: np.random.Generator, sources: int) -> Example:
        """Crops of scenes of one size, with about so many sources in all."""
        alike = self._alike[_kind(self.examples[rng.integers(len(self.examples))])]
        scenes = max(1, min(round(sources / len(alike[0]["truth"])), len(alike)))
        crops = [_crop(alike[each], rng) for each in rng.choice(len(alike), scenes, replace=False)]
        return {name: torch.stack([crop[name] for crop in crops]) for name in crops[0]}


def hop_of(example: Example) -> int:
    return example["backward"].shape[-3] // 2


def _kind(example: Example) -> tuple[int, ...]:
    return (*example["scms"].shape, example["backward"].shape[1])


def _crop(example: Example, rng: np.random.Generator) -> Example:
    first, hop = rng.integers(example["features"].shape[-1] - _CROP_FRAMES - 7), hop_of(example)
    return example | {
        "spectra": example["spectra"][:, :, first : first + _CROP_FRAMES],
        "features": example["features"][..., first : first + _CROP_FRAMES],
        "truth": example["truth"][..., first * hop : (first + _CROP_FRAMES + 3) * hop],
    }


def series(
    executor: ProcessPoolExecutor,
    folder: Path,
    seed: Sequence[int],
    count: int,
    readers: list[Path],
) -> Iterator[Path]:
    """Start making the examples that the folder lacks, and give each path once it is there."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{number:05}.npz" for number in range(count)]
    made = [
        None if path.exists() else executor.submit(write_example, path, [*seed, number], readers)
        for number, path in enumerate(paths)
    ]
    return (
        path for path, future in zip(paths, made, strict=True) if not (future and future.result())
    )
