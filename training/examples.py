"""What `spatial` really makes of simulated scenes, mistakes included, beside the truth."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import signal

from training.rooms import draw_responses
from training.voices import RATE, coloured, draw_sources
from unmingle.base.recording import ArrayRecording, Samples
from unmingle.dsp.kernels.assignment import best_permutation
from unmingle.dsp.kernels.lanes import padded
from unmingle.dsp.normalisation import Normalised
from unmingle.schema.options import Options
from unmingle.separation import engine
from unmingle.separation.methods.refiner.band import Band
from unmingle.separation.methods.refiner.refiner import spatial_features
from unmingle.separation.methods.spatial.method import Spatial
from unmingle.separation.methods.spatial.model import SpatialModel

_KEPT_CHANNELS = 3


def draw_scene(rng: np.random.Generator, readers: Sequence[Path]) -> tuple[Samples, Samples]:
    """A (samples, channels) mixture with noise, and its (sources, samples, channels) images."""
    channels = rng.choice([2, 3, 4, 6, 8], p=[0.68, 0.13, 0.13, 0.03, 0.03])
    sources = rng.choice([2, 3, 4, 5], p=[0.18, 0.46, 0.28, 0.08])
    samples = RATE * rng.choice([5, 10, 16], p=[0.15, 0.7, 0.15])
    dry = draw_sources(rng, readers, sources, samples).astype(np.float32)
    responses = draw_responses(rng, channels, sources).astype(np.float32)
    images = signal.fftconvolve(dry[:, None], responses, axes=2)[..., :samples]
    if rng.random() < 0.15:
        band = rng.uniform([30, 3000], [350, 7500])
        images = signal.sosfilt(signal.butter(6, band, "bandpass", fs=RATE, output="sos"), images)
    levels = 10 ** (rng.uniform(0, 12) * rng.random((sources, 1, 1)) / -20)
    images *= levels / images.std(axis=(1, 2), keepdims=True)
    noise = coloured(rng, rng.normal(size=(channels, samples)), 6)
    mixture = images.sum(axis=0) + noise / noise.std() * 10 ** (rng.uniform(18, 70) / -20)
    return mixture.T.astype(np.float32), images.transpose(0, 2, 1).astype(np.float32)


def draw_example(rng: np.random.Generator, readers: Sequence[Path]) -> dict[str, NDArray]:
    """The refiner's inputs, and the true images in `spatial`'s order."""
    while True:
        mixture, images = draw_scene(rng, readers)
        options = Options(sources=len(images), method="spatial")
        separator = engine.fit(
            Normalised.measure(ArrayRecording(mixture, RATE)), options, method=Spatial()
        )
        model, stft, level = separator.model, separator.stft, separator.audio.level
        band = Band.of(stft.frequencies)
        if isinstance(model, SpatialModel) and len(model.scms) >= band.bins:
            break  # Sustained sound is never refined.
    fitted = model.adapt(padded(stft.of(mixture / level)[: len(model.scms)])).below(band.bins)
    channels = np.sort(rng.permutation(mixture.shape[1])[:_KEPT_CHANNELS])
    backward = model.whitening.backward[: band.bins, channels]

    true = np.stack([padded(stft.of(each[:, channels] / level)[: band.bins]) for each in images], 1)
    found, order = fitted.images(backward), np.empty(len(images), np.int64)
    best_permutation(np.einsum("fnmt,fkmt->nk", found, true.conj()).real.astype(np.float64), order)
    return {
        "spectra": np.stack([fitted.spectra.real, fitted.spectra.imag], -1).astype(np.float16),
        "cues": spatial_features(fitted).astype(np.float16),
        "shapes": fitted.scms,
        "backward": backward.astype(np.complex64),
        "truth": band.signals(true[:, order]).astype(np.float16),
    }


def write_example(path: Path, seed: Sequence[int], readers: Sequence[Path]) -> None:
    """Make the example unless it is there. It appears whole or not at all."""
    if not path.exists():
        partial = path.with_suffix(f".{os.getpid()}.npz")
        np.savez(partial, **draw_example(np.random.default_rng(seed), readers))
        partial.rename(path)
