import numpy as np
import pytest
import soundfile
from scipy.io import wavfile

from unmingle.audio.decoding import read_header
from unmingle.audio.files import AudioFile
from unmingle.audio.wav import float_header
from unmingle.audio.writing import wav_track


@pytest.mark.parametrize("channels", [2, 5])
def test_other_readers_get_the_samples_unclipped(tmp_path, channels):
    samples = np.random.default_rng(0).normal(size=(1001, channels)).astype(np.float32)
    path = tmp_path / "image.wav"
    with wav_track(path, 44100, channels, len(samples)) as track:
        track.append(samples[:400])
        np.testing.assert_array_equal(track.read(7, 300), samples[7:300])
        track.append(samples[400:])

    for found, rate in (soundfile.read(path), wavfile.read(path)[::-1]):
        assert rate == 44100
        np.testing.assert_array_equal(found, samples)


@pytest.mark.parametrize(("length", "format"), [(2**29 - 8, "WAV"), (2**29 - 6, "RF64")])
def test_an_image_that_a_wav_cannot_hold_is_rf64(tmp_path, length, format):
    path = tmp_path / "sparse.wav"
    with path.open("w+b") as file:
        file.write(float_header(48000, 2, length))
        file.truncate(file.tell() + 8 * length)
        assert read_header(AudioFile("image", file)).length == length
    info = soundfile.info(path)
    assert (info.format, info.frames) == (format, length)
