import math

import numpy as np
import pytest
from scipy import signal

import unmingle
from tests.separation.drawn import sdr
from tests.separation.methods.test_refiner import RATE, TRUTH
from unmingle.separation.methods.refiner.refiner import Refiner
from unmingle.separation.methods.spatial.highs import Highs
from unmingle.separation.methods.spatial.method import Spatial


def sdr_above(highs):
    """The voices' top 2 kHz, where their sibilants are, are mirrored into the next 2."""
    spectra = np.fft.rfft(TRUTH, axis=1)
    mirrored = spectra[:, : spectra.shape[1] * 3 // 4 : -1].conj() / 2
    wide = np.fft.irfft(np.concatenate([spectra, mirrored], axis=1), 2 * TRUTH.shape[1], axis=1)
    method = Spatial(refiner=Refiner(), highs=highs)
    images = unmingle.separate(wide.sum(axis=0), 2 * RATE, len(wide), method).images
    band = signal.butter(12, (8500, 9800), "bandpass", fs=2 * RATE, output="sos")
    return sdr(*(signal.sosfilt(band, each, axis=1) for each in (wide, images))).mean()


@pytest.fixture(scope="module")
def usual():
    return sdr_above(Highs())


def test_the_band_below_guides_them(usual):
    assert usual > sdr_above(Highs(guidance=0)) + 0.2


def test_a_few_steps_are_about_as_good_as_the_full_fit(usual):
    assert usual > sdr_above(Highs(lowest_hz=math.inf)) - 0.5
