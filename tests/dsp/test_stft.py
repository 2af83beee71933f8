import numpy as np
import pytest

from unmingle.base.recording import ArrayRecording
from unmingle.dsp.normalisation import Normalised
from unmingle.dsp.stft import Stft


def test_a_frame_is_the_dft_of_the_windowed_samples_that_end_with_it(rng):
    samples = rng.normal(size=(1000, 2)).astype(np.float32)
    expected = np.fft.rfft(samples[21 * 16 - 64 : 21 * 16].T * np.hanning(65)[:-1]).T
    np.testing.assert_allclose(Stft(8000, 64, 16).of(samples)[..., 20], expected, atol=1e-5)


@pytest.mark.parametrize(("window", "hop", "length"), [(64, 16, 1001), (90, 37, 500), (64, 32, 5)])
def test_it_is_undone_up_to_the_first_and_last_sample(rng, window, hop, length):
    stft, samples = Stft(8000, window, hop), rng.normal(size=(length, 3)).astype(np.float32)
    np.testing.assert_allclose(stft.signal(stft.of(samples), length), samples, atol=1e-5)


@pytest.mark.parametrize("hop", [16, 4096])
def test_any_frames_of_a_recording_are_read_as_those_of_the_whole(rng, hop):
    samples = rng.normal(size=(70 * hop, 3)).astype(np.float32)
    stft, audio = Stft(8000, 4 * hop, hop), Normalised.measure(ArrayRecording(samples, 8000))
    frames = [*range(40), 50, 50, 3, 71, 72]
    whole = stft.of(audio.read(0, len(samples)))
    np.testing.assert_allclose(stft.read(audio, frames, 20), whole[:20, :, frames], atol=1e-3)
