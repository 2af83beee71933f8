import numpy as np

from tests.separation import drawn
from unmingle.dsp.stft import Stft
from unmingle.separation.synthesis import synthesised

STFT = Stft(8000, 16, 4)


def test_the_bins_above_the_images_go_by_their_top_octave(rng):
    images, above = drawn.spectra(rng, 4, 2, 2, 16), drawn.spectra(rng, 5, 2, 16)
    powers = (abs(images[2:]) ** 2).sum(axis=2, keepdims=True)
    shares = (powers / powers.sum(axis=1, keepdims=True)).mean(axis=0)
    whole = np.concatenate([images, shares * above[:, None]])
    tracks = synthesised(STFT, images, whole.sum(axis=1), [2, 0], 3)
    for number, track in enumerate(tracks[[2, 0]]):
        np.testing.assert_allclose(track, STFT.synthesise(whole[:, number]), atol=1e-5)
    assert not tracks[1].any()


def test_a_track_is_exactly_silent_between_its_turns_and_the_sum_is_kept(rng):
    images, spectra = drawn.spectra(rng, 9, 2, 2, 48), drawn.spectra(rng, 9, 2, 48)
    images[:, 1, :, 7:30] = 0
    tracks = synthesised(STFT, images, spectra, [0, 1], 2)
    silent = np.flatnonzero(~tracks[1].any(axis=1))
    assert set(range(4 * 10, 4 * 30)) <= set(silent) <= {0, *range(4 * 10, 4 * 30 + 1)}
    np.testing.assert_allclose(tracks.sum(axis=0), STFT.synthesise(spectra), atol=1e-5)
