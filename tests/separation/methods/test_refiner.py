import numpy as np
import pytest
import soundfile

import unmingle
from tests import crowd
from tests.separation import drawn
from unmingle.base.progress import unreported
from unmingle.dsp.inference import session
from unmingle.dsp.stft import Stft
from unmingle.separation.methods.refiner import networks
from unmingle.separation.methods.refiner.band import TOP_HZ, Band


@pytest.mark.parametrize("name", ["long", "short"])
def test_the_exported_network_gives_what_the_trained_one_gave(name):
    with np.load(networks.FOLDER / "trained_outputs.npz") as stored:
        network = session(networks.FOLDER / f"{name}.onnx")
        inputs = {each.name: stored[f"{name}_{each.name}"] for each in network.get_inputs()}
        expected = stored[f"{name}_out"]
    found = network.run(None, {key: each.astype(np.float32) for key, each in inputs.items()})[0]
    assert expected.std() > 0.01
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_the_weights_are_small():
    assert 0 < sum(path.stat().st_size for path in networks.FOLDER.glob("*.onnx")) <= 5_000_000


@pytest.mark.parametrize(("sources", "channels"), [(2, 2), (5, 3)])
def test_sources_may_come_in_any_order_and_channels_too(rng, sources, channels):
    images, order = drawn.spectra(rng, 64, sources, channels, 32), np.roll(np.arange(sources), 1)
    before = networks.run("short", images, None, unreported)
    after = networks.run("short", images[:, order, ::-1], None, unreported)
    np.testing.assert_allclose(after, before[order], atol=1e-3)
    assert np.abs(after - before).max() > 0.05


@pytest.mark.parametrize("rate", [8000, 44_100])
def test_the_band_is_a_signal_of_its_own(rng, rate):
    stft = Stft(rate, 4 * round(0.048 * rate), round(0.048 * rate))
    band, time = Band.of(stft.frequencies), np.arange(2 * rate)[:, None] / rate
    images = stft.of(np.sin(2 * np.pi * time * (500 + 500 * time)))[: band.bins, None]
    back = band.images(band.signals(images))
    np.testing.assert_allclose(back, images, atol=2e-3 * np.abs(images).max())


@pytest.fixture(scope="module")
def results():
    audio, rate = soundfile.read(crowd.MIXTURE, dtype="float32")
    found = [unmingle.separate(audio, rate, 3, method).images for method in ("spatial", "best")]
    return audio, rate, *found


def test_best_improves_on_spatial_and_still_sums_to_the_input(results):
    audio, _, spatial, refined = results
    truth = np.stack([soundfile.read(path)[0] for path in crowd.SOURCES])
    assert drawn.sdr(truth, refined).mean() > drawn.sdr(truth, spatial).mean() + 0.5
    assert np.linalg.norm(refined.sum(axis=0) - audio) < 1e-4 * np.linalg.norm(audio)


def test_what_lies_above_the_band_is_left_to_spatial(results):
    audio, rate, *found = results
    above = np.fft.rfftfreq(len(audio), 1 / rate) > TOP_HZ + 100
    faded = (each * np.hanning(len(audio))[:, None] for each in found)
    spatial, refined = (np.fft.rfft(each, axis=1)[:, above] for each in faded)
    assert np.linalg.norm(refined - spatial) < 1e-3 * np.linalg.norm(spatial)
