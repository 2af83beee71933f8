import numpy as np

from unmingle.dsp.fundamentals import share_by_fundamentals
from unmingle.dsp.stft import Stft

RATE = 8000


def test_voices_that_never_pause_get_their_own_fundamentals():
    times = np.arange(6 * RATE) / RATE
    pitches = [[170], [220]] + 40 * np.sin(2 * np.pi * times * [[0.3], [0.47]])
    phases = 2 * np.pi * np.cumsum(pitches, axis=1) / RATE
    voices = sum(np.cos(harmonic * phases) / harmonic for harmonic in range(1, 9))
    stft, bins = Stft(RATE, 1024, 256), 39
    truth = stft.of(np.float32(voices.T))[:, :, None]
    images = truth.copy()
    images[:bins] = 0
    share_by_fundamentals(images, truth[:bins].sum(axis=1))
    np.testing.assert_allclose(images.sum(axis=1), truth.sum(axis=1), atol=1e-3)
    assert np.linalg.norm(images - truth) < 0.4 * np.linalg.norm(truth[:bins])
