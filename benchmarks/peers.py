"""What unmingle is compared with. Each takes a scene and gives (sources, samples, channels)."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

import numpy as np
from pyroomacoustics.bss import fastmnmf2 as run_fastmnmf2
from scipy.signal import ShortTimeFFT
from ssspy.bss.cacgmm import CACGMM

from benchmarks.corpus import Scene
from unmingle.base.recording import Samples

Separator: TypeAlias = Callable[[Scene], Samples]

STFT = ShortTimeFFT.from_window("hann", fs=1, nperseg=2048, noverlap=2048 - 512)


def no_separation(scene: Scene) -> Samples:
    return np.stack([scene.mixture / scene.sources] * scene.sources)


def ideal_binary_mask(scene: Scene) -> Samples:
    """Gives each point to the true image that is loudest there, so it isn't blind."""
    loudest = np.linalg.norm(_analyse(scene.images), axis=1).argmax(axis=0)
    masks = loudest == np.arange(scene.sources)[:, None, None]
    return _synthesise(masks[:, None] * _analyse(scene.mixture), scene)


def fastmnmf2(scene: Scene) -> Samples:
    """pyroomacoustics' FastMNMF2 (Sekiguchi et al., 2020)."""
    np.random.seed(0)  # noqa: NPY002 - it draws its start from the global generator
    spectra = run_fastmnmf2(
        _analyse(scene.mixture).T, n_src=scene.sources, n_iter=100, mic_index="all"
    )
    return _synthesise(spectra.transpose(3, 0, 2, 1), scene)


def cacgmm(scene: Scene) -> Samples:
    """ssspy's bin-wise clustering (Ito et al., 2016), with its posteriors as masks."""
    model = CACGMM(
        scene.sources,
        record_loss=False,
        rng=np.random.default_rng(0),
        global_iter=20,
        local_iter=10 if scene.sources < 5 else 3,  # each tries every order in every bin
    )
    spectra = _analyse(scene.mixture)
    model(spectra, n_iter=50)
    return _synthesise(model.posterior[:, None] * spectra, scene)


YARDSTICKS: Mapping[str, Separator] = {
    "no separation": no_separation,
    "ideal binary mask": ideal_binary_mask,
}
PEERS: Mapping[str, Separator] = {"fastmnmf2": fastmnmf2, "CACGMM": cacgmm}


def _analyse(audio: Samples) -> np.ndarray:
    """(..., samples, channels) to (..., channels, bins, frames)."""
    return STFT.stft(audio.mT)


def _synthesise(spectra: np.ndarray, scene: Scene) -> Samples:
    return STFT.istft(spectra, k1=len(scene.mixture)).mT.astype(np.float32)
