import numpy as np
import pytest
import soundfile

import unmingle
from simulation.instruments import ensemble
from tests import crowd
from tests.separation import drawn
from unmingle.dsp.stft import Stft
from unmingle.dsp.whitening import Whitening
from unmingle.separation.methods.spatial import smoothing
from unmingle.separation.methods.spatial.scms import whitened
from unmingle.separation.methods.spatial.tonal import SmoothScmMask, is_tonal

RATE = 8000
STFT = Stft(RATE, 2048, 512)


def notes(rng, seconds):
    """Six seconds of harmonic notes, each that long, over faint noise."""
    pitches = np.repeat(rng.uniform(150, 500, round(6 / seconds)), round(seconds * RATE))
    sound = np.sin(2 * np.pi * np.cumsum(pitches)[:, None] / RATE * np.arange(1, 7)).sum(axis=1)
    return STFT.of(sound[:, None] + 0.01 * rng.normal(size=(len(sound), 2)))


def test_only_held_notes_are_sustained(rng):
    speech = soundfile.read(crowd.MIXTURE)[0][::2]
    assert is_tonal(notes(rng, 1.5), STFT.frequencies)
    for changing in notes(rng, 0.1), drawn.spectra(rng, 1025, 2, 96), STFT.of(speech):
        assert not is_tonal(changing, STFT.frequencies)


def test_instruments_separate_better_than_if_they_were_taken_for_speech(rng, monkeypatch):
    images = drawn.in_room(rng, ensemble(rng, 3, 8 * RATE, RATE), 2)

    def sdr():
        return drawn.sdr(images, unmingle.separate(images.sum(axis=0), RATE, 3).images).mean()

    as_music = sdr()
    monkeypatch.setattr("unmingle.separation.methods.spatial.method.is_tonal", lambda *_: False)
    assert as_music > sdr() + 1


@pytest.mark.parametrize("dead", [None, 0, 1])
def test_smoothing_follows_the_delays_and_mends_swapped_bins(dead):
    covariances = drawn.delayed(STFT.frequencies, np.outer([-0.004, 0.001], [0, 0.4, 1]))
    if dead is not None:
        covariances[..., dead, :] = covariances[..., dead] = 0
    swapped = covariances.copy()
    swapped[10::20] = swapped[10::20, ::-1]
    np.testing.assert_allclose(
        smoothing.along_delays(swapped, STFT.frequencies), covariances, atol=0.2
    )


def test_the_mask_halves_the_squared_error_of_unseparated_images_and_keeps_their_sum(rng):
    frequencies = drawn.frequencies(129)
    covariances = drawn.covariances(rng, 129, 2, 2, echo=0.01)
    truth, _ = drawn.full_rank(rng, covariances, 64)
    block, images = truth.sum(axis=1), np.stack([truth.sum(axis=1) / 2] * 2, axis=1)
    whitening, before = Whitening.fit(block, 2), np.linalg.norm(images - truth)
    scms = whitened(covariances, whitening)
    SmoothScmMask().blend(images, block, whitening(block), scms, frequencies)
    assert np.linalg.norm(images - truth) ** 2 < before**2 / 2
    np.testing.assert_allclose(images.sum(axis=1), block, atol=1e-3)
