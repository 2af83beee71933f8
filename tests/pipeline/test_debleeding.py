"""`microphone=own`, `debleed`, `join` and `background_db`, through the Python calls."""

import numpy as np
import pytest
import soundfile
from scipy import signal

import unmingle
from tests.podcast import BEXT, IXML, RATE, chunks_of, podcast, sdr, write_bwf
from unmingle.base.errors import InputError, UnmingleError

GAINS = [12, 0, -14]
IMAGES, NOISE = podcast(gains_db=GAINS)
MIXTURE = IMAGES.sum(axis=0) + NOISE
QUICK = {"method": "spatial"}


def codes(metrics):
    return {each.code for each in metrics.warnings}


def shape_of(path):
    info = soundfile.info(path)
    return info.format, info.subtype, info.samplerate, info.channels, info.frames


def test_each_channel_gets_its_own_talker_whatever_the_gains():
    result = unmingle.separate(MIXTURE[:, ::-1], RATE, microphone="own", **QUICK)
    assert [each.microphone for each in result.metrics.sources] == [1, 2, 3]
    for talker, found in zip((2, 1, 0), result.images, strict=True):
        assert sdr(IMAGES[talker, :, talker], found[:, 0]) > 18


def test_nearest_is_not_fooled_by_gain():
    result = unmingle.separate(MIXTURE, RATE, 3, microphone="nearest", **QUICK)
    assert np.square(IMAGES[2]).sum(axis=0).argmax() == 0
    for source, found in zip(result.metrics.sources, result.images, strict=True):
        own = source.microphone - 1
        assert sdr(IMAGES[own, :, own], found[:, 0]) > 18


@pytest.mark.parametrize("talkers", [(0, 2), (2,)])
def test_someone_who_never_speaks_gets_silence(talkers):
    images, noise = podcast(talkers, gains_db=GAINS)
    result = unmingle.separate(images.sum(axis=0) + noise, RATE, microphone="own", **QUICK)
    assert [n for n, each in enumerate(result.images) if each.any()] == list(talkers)
    assert [n for n, each in enumerate(result.metrics.sources) if not each.spare] == list(talkers)
    assert "silent_microphone" in codes(result.metrics)
    assert result.mixing.columns.shape[2] == 3


def test_someone_without_a_microphone_is_not_lost():
    images, noise = podcast(microphones=2)
    mixture = images.sum(axis=0) + noise
    result = unmingle.separate(mixture, RATE, 3, microphone="own", format="wav24", **QUICK)
    assert "shared_microphone" in codes(result.metrics)
    host = int(np.argmax([each.active_share for each in result.metrics.sources]))
    assert sdr(images[[host, 2], :, host].sum(axis=0), result.images[host, :, 0]) > 15
    turn = slice(8 * RATE, 11 * RATE)
    assert sdr(images[2, turn, host], result.images[host, turn, 0]) > 10


def test_room_tone_is_steady_and_at_the_gain_asked_for():
    result = unmingle.separate(MIXTURE, RATE, microphone="own", background_db=-6, **QUICK)
    others = result.images[2, : 7 * RATE, 0].reshape(-1, RATE // 2)
    levels = 20 * np.log10(others.std(axis=1) / NOISE[:, 2].std())
    assert np.abs(levels + 6).max() < 2
    with pytest.raises(InputError, match="background_db"):
        unmingle.separate(MIXTURE, RATE, 3, "mask", background_db=-6)


def test_files_come_back_as_they_were_stored_each_on_its_own_timeline(tmp_path):
    fast = signal.resample_poly(MIXTURE[:, 1], 3, 1)
    paths = [
        write_bwf(tmp_path / "Alice.WAV", MIXTURE[RATE // 3 :, 0], format="WAVEX"),
        write_bwf(tmp_path / "Bo Li.wav", np.c_[fast, fast], 3 * RATE, "PCM_16"),
        tmp_path / "Çelik.flac",
    ]
    with soundfile.SoundFile(paths[2], "w", RATE, 1, "PCM_24") as sound:
        sound.title = "Episode 12"
        sound.write(MIXTURE[:-999, 2])
    metrics = unmingle.debleed(paths, tmp_path / "clean", **QUICK)

    results = [tmp_path / "clean" / path.name for path in paths]
    assert metrics.output.files == [path.name for path in paths]
    assert [each.name for each in metrics.sources] == ["Alice", "Bo Li", "Çelik"]
    assert list(map(shape_of, results)) == list(map(shape_of, paths))
    for path in results[:2]:
        chunks = chunks_of(path.read_bytes())
        assert (chunks[b"bext"], chunks[b"iXML"]) == (BEXT, IXML)
    with soundfile.SoundFile(results[2]) as sound:
        assert sound.title == "Episode 12"
    true = (
        IMAGES[0, RATE // 3 :, 0],
        signal.resample_poly(IMAGES[1, :, 1:2], 3, 1),
        IMAGES[2, :-999, 2],
    )
    for image, path in zip(true, results, strict=True):
        assert sdr(image, soundfile.read(path)[0]) > 13
    assert {path.suffix for path in results[0].parent.iterdir()} - {".WAV", ".wav", ".flac"} == {
        ".json",
        ".rttm",
        ".txt",
    }


def test_a_split_take_comes_back_in_its_parts_and_as_if_it_were_whole(tmp_path):
    parts = np.split(MIXTURE, [9 * RATE + 1])
    paths = [
        write_bwf(tmp_path / f"{n}.wav", each, subtype="FLOAT") for n, each in enumerate(parts)
    ]
    unmingle.debleed(paths, tmp_path / "clean", join=True, **QUICK)
    found = [soundfile.read(tmp_path / "clean" / path.name, dtype="float32")[0] for path in paths]
    assert list(map(len, found)) == list(map(len, parts))
    for audio, join in (MIXTURE, False), (parts, True):
        whole = unmingle.separate(audio, RATE, microphone="own", join=join, **QUICK)
        np.testing.assert_array_equal(np.concatenate(found), whole.images[..., 0].T)
    with pytest.raises(InputError, match="part 2 has 2 channels"):
        unmingle.separate([parts[0], parts[1][:, :2]], RATE, join=True)
    with pytest.raises(InputError, match="with join each file must hold all"):
        unmingle.separate([each[:, :1] for each in parts], RATE, join=True)


@pytest.mark.parametrize(
    ("name", "format", "subtype", "expected"),
    [
        ("a.wav", "WAV", "PCM_U8", None),
        ("a.wav", "WAV", "PCM_32", None),
        ("a.wav", "WAV", "DOUBLE", None),
        ("a.aif", "AIFF", "PCM_24", None),
        ("a.caf", "CAF", "FLOAT", None),
        ("a.w64", "W64", "PCM_16", None),
        ("a.mp3", "MP3", None, "a.wav"),
    ],
)
def test_other_formats_are_kept_and_lossy_ones_become_wav(
    tmp_path, name, format, subtype, expected
):
    path, samples = (
        tmp_path / name,
        MIXTURE[: 7 * RATE + 1, :2] / np.abs(MIXTURE[:, :2]).max(axis=0),
    )
    soundfile.write(path, samples, RATE, subtype, format=format)
    unmingle.debleed(path, tmp_path / "out", sources=2, method="mask")
    result = tmp_path / "out" / (expected or name)
    assert shape_of(result)[2:] == shape_of(path)[2:]
    assert shape_of(result)[:2] == (("WAV", "FLOAT") if expected else (format, subtype))
    alone = slice(RATE, 3 * RATE)
    assert sdr(samples[alone, 0], soundfile.read(result)[0][alone, 0]) > 10


def test_no_input_is_replaced_and_nothing_else_unasked(tmp_path):
    paths = [tmp_path / folder / "audio.wav" for folder in ("host", "guest")]
    for path, samples in zip(paths, MIXTURE[: 7 * RATE].T, strict=False):
        path.parent.mkdir()
        write_bwf(path, samples)
    quick = {"sources": 2, "method": "mask"}
    first = unmingle.debleed(paths, tmp_path / "out", **quick)
    assert first.output.files == ["audio_1.wav", "audio_2.wav"]
    results = [tmp_path / "out" / name for name in first.output.files]
    (tmp_path / "link").symlink_to(tmp_path / "out")
    before = [path.read_bytes() for path in results]
    for files, out, overwrite, cause in [
        (paths, "out", False, "exists"),
        (results, "link", True, "replace the input"),
        ([paths[0], results[0]], "host", True, "replace the input"),
    ]:
        with pytest.raises(UnmingleError, match=cause):
            unmingle.debleed(files, tmp_path / out, overwrite=overwrite, **quick)
    assert [path.read_bytes() for path in results] == before
    unmingle.debleed(paths, tmp_path / "out", overwrite=True, **quick)


def test_nobody_has_a_turn_before_their_recorder_started(tmp_path):
    starts = [4 * RATE, 0, 4 * RATE]
    paths = [write_bwf(tmp_path / f"{n}.wav", MIXTURE[at:, n]) for n, at in enumerate(starts)]
    metrics = unmingle.debleed(paths, tmp_path / "clean", **QUICK)
    firsts = [each.intervals[0].start for each in metrics.sources]
    assert min(firsts[::2]) > 3.99


def test_a_flac_of_many_channels_keeps_its_comment(tmp_path):
    with soundfile.SoundFile(tmp_path / "a.flac", "w", RATE, 3, "PCM_24") as sound:
        sound.comment = "Take 2"
        sound.write(MIXTURE[: 3 * RATE] / np.abs(MIXTURE).max())
    unmingle.debleed(tmp_path / "a.flac", tmp_path / "out", sources=2, method="mask")
    assert b"CHANNEL_MASK=0x0" in (tmp_path / "out/a.flac").read_bytes()
    with soundfile.SoundFile(tmp_path / "out/a.flac") as sound:
        assert sound.copy_metadata() == {"comment": "Take 2"}
