"""What `spatial` really makes of simulated scenes, mistakes included, beside the truth."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from simulation.arrays import RATE
from training.scenes import draw_scene
from unmingle.base.recording import ArrayRecording
from unmingle.dsp.kernels.assignment import best_permutation
from unmingle.dsp.kernels.lanes import padded
from unmingle.dsp.normalisation import Normalised
from unmingle.schema.options import Options
from unmingle.separation import engine
from unmingle.separation.methods.refiner.band import Band
from unmingle.separation.methods.refiner.refiner import spatial_features
from unmingle.separation.methods.spatial.method import Spatial
from unmingle.separation.methods.spatial.model import SpatialModel
from unmingle.separation.talkers.found import Talkers

_KEPT_CHANNELS = 3


def draw_example(rng: np.random.Generator, readers: Sequence[Path]) -> dict[str, NDArray]:
    """The refiner's inputs, and the true images under `spatial`'s permutation."""
    while True:
        mixture, images = draw_scene(rng, readers)
        options = Options(sources=len(images), method="spatial")
        audio = Normalised.measure(ArrayRecording(mixture, RATE))
        separator = engine.fit(audio, options, Talkers.all_at_once(len(images)), method=Spatial())
        model, stft, level = separator.model, separator.stft, separator.audio.level
        band = Band.of(stft.frequencies)
        if isinstance(model, SpatialModel) and len(model.scms) >= band.bins:
            break  # Tonal sound is never refined.
    block = padded(stft.of(mixture / level)[: len(model.scms)])
    fitted = replace(model, noise=None).adapt(block).below(band.bins)
    channels = np.sort(rng.permutation(mixture.shape[1])[:_KEPT_CHANNELS])
    backward = model.whitening.backward[: band.bins, channels]

    true = np.stack([padded(stft.of(each[:, channels] / level)[: band.bins]) for each in images], 1)
    found, permutation = fitted.images(backward), np.empty(len(images), np.int64)
    best_permutation(
        np.einsum("fnmt,fkmt->nk", found, true.conj()).real.astype(np.float64), permutation
    )
    return {
        "spectra": np.stack([fitted.spectra.real, fitted.spectra.imag], -1).astype(np.float16),
        "features": spatial_features(fitted).astype(np.float16),
        "scms": fitted.scms,
        "backward": backward.astype(np.complex64),
        "truth": band.signals(true[:, permutation]).astype(np.float16),
    }


def write_example(path: Path, seed: Sequence[int], readers: Sequence[Path]) -> None:
    """Make the example unless it is there. It appears whole or not at all."""
    if not path.exists():
        partial = path.with_suffix(f".{os.getpid()}.npz")
        np.savez(partial, **draw_example(np.random.default_rng(seed), readers))
        partial.rename(path)
