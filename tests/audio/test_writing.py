import numpy as np
import pytest
import soundfile
from scipy.io import wavfile

from unmingle.audio.decoding import read_header
from unmingle.audio.files import AudioFile
from unmingle.audio.wav import float_header, pcm_header
from unmingle.audio.writing import encoder, wav_track
from unmingle.schema.encodings import ENCODINGS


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


@pytest.mark.parametrize("bits", [16, 24])
@pytest.mark.parametrize(("spare", "format"), [(100, "WAV"), (0, "RF64")])
def test_so_is_one_in_pcm(tmp_path, bits, spare, format):
    path, length = tmp_path / "sparse.wav", 2**32 // (bits // 4) - spare
    with path.open("wb") as file:
        file.write(pcm_header(48000, 2, length, bits))
        file.truncate(file.tell() + bits // 4 * length)
    info = soundfile.info(path)
    assert (info.format, info.subtype, info.frames) == (format, f"PCM_{bits}", length)


@pytest.mark.parametrize("channels", [1, 2, 5])
@pytest.mark.parametrize("bits", [16, 24])
def test_other_readers_get_every_pcm_value(tmp_path, bits, channels):
    scale, path = 2 ** (bits - 1), tmp_path / "image.wav"
    steps = np.linspace(-scale, scale - 1, 1001 * channels).round().reshape(channels, -1).T
    with encoder(path, ENCODINGS[f"wav{bits}"], 0.5, 44100, channels, 1001) as append:
        append((2 * steps / scale).astype(np.float32))
    np.testing.assert_array_equal(soundfile.read(path, always_2d=True)[0] * scale, steps)
    np.testing.assert_array_equal(wavfile.read(path)[1].reshape(1001, -1) >> (bits - 16), steps)
    assert int.from_bytes(path.read_bytes()[4:8], "little") + 8 == path.stat().st_size


@pytest.mark.parametrize("channels", [3, 6, 8])
def test_results_claim_no_loudspeaker_positions(tmp_path, channels):
    samples = np.random.default_rng(0).integers(-99, 99, (500, channels)).astype(np.float32) / 128
    for name, encoding in ENCODINGS.items():
        path = tmp_path / f"{name}.{encoding.suffix}"
        with encoder(path, encoding, 1, 48000, channels, len(samples)) as append:
            append(samples)
        np.testing.assert_array_equal(soundfile.read(path)[0], samples)
        content = path.read_bytes()
        if encoding.suffix == "flac":
            tag = b"WAVEFORMATEXTENSIBLE_CHANNEL_MASK=0x0"
            assert len(tag).to_bytes(4, "little") + tag in content
        else:
            assert (content[20:22], content[40:44]) == (b"\xfe\xff", bytes(4))
