"""What is trained in PyTorch is what the product runs."""

from dataclasses import replace

import numpy as np
import pytest

from tests.separation import drawn, voices
from unmingle.base.progress import unreported
from unmingle.dsp.inference import session
from unmingle.dsp.stft import Stft
from unmingle.separation.methods.refiner import networks
from unmingle.separation.methods.refiner.band import Band
from unmingle.separation.methods.refiner.refiner import refine, spatial_features
from unmingle.separation.methods.spatial.method import Spatial
from unmingle.separation.talkers.found import Talkers

torch = pytest.importorskip("torch")
onnx = pytest.importorskip("onnx")
passes = pytest.importorskip("training.passes")
torch.set_num_threads(1)


@pytest.fixture(scope="module")
def shipped():
    """The PyTorch passes, with the weights of the ONNX files."""
    weights = {
        f"{name}.{each.name}": torch.tensor(onnx.numpy_helper.to_array(each))
        for name in ("long", "short")
        for each in onnx.load(networks.FOLDER / f"{name}.onnx").graph.initializer
    }
    model = passes.Passes(passes.Design())
    model.load_state_dict(weights)
    return model.eval().requires_grad_(False)


@pytest.mark.parametrize("name", ["long", "short"])
@pytest.mark.parametrize(("sources", "channels"), [(2, 2), (5, 3)])
def test_the_networks_give_what_the_shipped_ones_give(shipped, name, sources, channels):
    rng = np.random.default_rng(0)
    parts = drawn.spectra(rng, 1, sources, channels, 64, 24)
    inputs = {"real": parts.real.copy(), "imag": parts.imag.copy()}
    if name == "long":
        inputs["cues"] = rng.random((1, sources, 2, 64, 24), np.float32)
    expected = session(networks.FOLDER / f"{name}.onnx").run(None, inputs)[0]
    found = getattr(shipped, name)(*map(torch.from_numpy, inputs.values()))
    assert expected.std() > 0.01
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize(("sources", "channels"), [(3, 2), (2, 4)])
def test_the_passes_give_what_the_refiner_gives(shipped, monkeypatch, sources, channels):
    monkeypatch.setattr(networks, "MARGIN_POINTS", 2**20)  # Each piece sees all, as in training.
    rng, stft = np.random.default_rng(0), Stft(voices.RATE, 4096, 1024)
    band = Band.of(stft.frequencies)
    mixture = voices.conversation(rng, channels, sources, seconds=3).sum(axis=0)
    block = np.ascontiguousarray(stft.of(mixture / mixture.std())[: band.bins, :, :48])
    frequencies = stft.frequencies[: band.bins]
    model = Spatial().fit(drawn.excerpts(block, frequencies), Talkers.all_at_once(sources), rng=rng)
    fitted, backward = replace(model, noise=None).adapt(block), model.whitening.backward
    example = {
        "spectra": np.stack([fitted.spectra.real, fitted.spectra.imag], -1),
        "features": spatial_features(fitted),
        "scms": fitted.scms,
        "backward": backward.astype(np.complex64),
    }
    start, _, end = shipped({name: torch.tensor(each)[None] for name, each in example.items()})

    def distance(signals, images):
        """Between the spectra, away from the edges at which fewer than four frames overlap."""
        found, expected = band.images(signals[0].numpy()), band.images(band.signals(images))
        return np.linalg.norm((found - expected)[..., 6:-6]) / np.linalg.norm(expected[..., 6:-6])

    before = fitted.images(backward)
    after = refine(fitted, backward, frequencies, unreported)
    assert distance(start, before) < 1e-3
    assert distance(end, after) < 2e-3
    assert distance(start, after) > 0.05
