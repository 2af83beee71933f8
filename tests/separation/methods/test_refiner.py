import hashlib

import numpy as np
import pytest
import soundfile
from scipy import signal

import unmingle
from tests import crowd
from tests.separation import drawn
from unmingle.dsp.inference import session
from unmingle.dsp.stft import Stft
from unmingle.separation.methods.refiner.band import Band
from unmingle.separation.methods.refiner.manifest import FOLDER, Manifest
from unmingle.separation.methods.refiner.pieces import images_of, planes_of

MANIFEST = Manifest.read()
AUDIO, RATE = soundfile.read(crowd.MIXTURE, dtype="float32")
TRUTH = np.stack([soundfile.read(path, dtype="float32")[0] for path in crowd.SOURCES])


def test_the_manifest_is_that_of_the_shipped_passes_and_they_are_small():
    content = b"".join((FOLDER / f"{each.name}.onnx").read_bytes() for each in MANIFEST.passes)
    assert hashlib.sha256(content).hexdigest().startswith(MANIFEST.version or "-")
    assert len(content) <= 15_000_000


@pytest.mark.parametrize(("sources", "channels"), [(2, 2), (5, 3)])
def test_sources_may_come_in_any_order_and_channels_too(rng, sources, channels):
    def added(images):
        [planes] = session(FOLDER / "short.onnx").run(None, {"images": planes_of(images, sources)})
        return images_of(planes, sources)

    images, order = drawn.spectra(rng, 64, sources, channels, 32), np.roll(np.arange(sources), 1)
    before, after = added(images), added(images[:, order, ::-1])
    assert np.linalg.norm(after - before[:, order, ::-1]) < 0.1 * np.linalg.norm(before)
    assert np.linalg.norm(after - before) > 0.5 * np.linalg.norm(before)


@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_the_band_is_a_signal_of_its_own(rate):
    stft = Stft(rate, 4 * round(0.048 * rate), round(0.048 * rate))
    band, time = Band.of(stft.frequencies, MANIFEST), np.arange(2 * rate)[:, None] / rate
    images = stft.of(np.sin(2 * np.pi * time * (500 + 500 * time)))[: band.bins, None]
    back = band.images(band.signals(images), images.shape[3])
    np.testing.assert_allclose(back, images, atol=2e-3 * np.abs(images).max())


def gains_db(truth, rate, *bands):
    """Of `best` over `spatial`, in each band."""
    found = [unmingle.separate(truth.sum(axis=0), rate, 3, each) for each in ("spatial", "best")]
    total = found[1].images.sum(axis=0) + found[1].background
    assert np.linalg.norm(total - truth.sum(axis=0)) < 1e-4 * np.linalg.norm(total)
    for band in bands:
        through = signal.butter(8, band, "bandpass", fs=rate, output="sos")
        true, spatial, best = (
            signal.sosfilt(through, x, 1) for x in (truth, *(f.images for f in found))
        )
        yield drawn.sdr(true, best).mean() - drawn.sdr(true, spatial).mean()


def test_best_improves_on_spatial_up_to_8_khz_and_still_sums_to_the_input():
    assert min(gains_db(TRUTH, RATE, (50, 4000), (4000, 7900))) > 1


def test_a_telephone_band_is_refined_too():
    assert min(gains_db(signal.resample_poly(TRUTH, 1, 2, axis=1), RATE // 2, (50, 3900))) > 1
