import numpy as np
import pytest

from tests.separation import drawn
from unmingle.separation.spatial import smoothing, sustained
from unmingle.separation.spatial.shapes import whitened
from unmingle.separation.spatial.sustained import SecondOpinion, sustain
from unmingle.separation.stft import Stft
from unmingle.separation.whitening import Whitening

RATE = 8000
STFT = Stft(RATE, 2048, 512)


def notes(rng, seconds):
    """Six seconds of harmonic notes, each that long, over faint noise."""
    pitches = np.repeat(rng.uniform(150, 500, round(6 / seconds)), round(seconds * RATE))
    sound = np.sin(2 * np.pi * np.cumsum(pitches)[:, None] / RATE * np.arange(1, 7)).sum(axis=1)
    return STFT.of(sound[:, None] + 0.01 * rng.normal(size=(len(sound), 2)))


def test_only_held_notes_are_sustained(rng):
    assert sustain(notes(rng, 1.5), STFT.frequencies) > sustained._SUSTAINED
    assert sustain(notes(rng, 0.1), STFT.frequencies) < sustained._SUSTAINED
    assert sustain(drawn.spectra(rng, 1025, 2, 96), STFT.frequencies) < sustained._SUSTAINED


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


def test_the_second_opinion_moves_images_towards_the_truth_and_keeps_their_sum(rng):
    frequencies = drawn.frequencies(129)
    covariances = drawn.covariances(rng, 129, 2, 2, echo=0.01)
    truth, _ = drawn.full_rank(rng, covariances, 64)
    block, images = truth.sum(axis=1), np.stack([truth.sum(axis=1) / 2] * 2, axis=1)
    whitening, before = Whitening.fit(block, 2), np.linalg.norm(images - truth)
    opinion = SecondOpinion(whitened(covariances, whitening), frequencies)
    opinion.blend(images, block, whitening(block))
    assert np.linalg.norm(images - truth) < (1 - sustained._WEIGHT / 2) * before
    np.testing.assert_allclose(images.sum(axis=1), block, atol=1e-3)
