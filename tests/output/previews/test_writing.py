import errno
import resource
import tracemalloc

import av
import numpy as np
import pytest
from scipy.signal import chirp

from unmingle.base.progress import unreported
from unmingle.base.recording import ArrayRecording
from unmingle.output.previews.loudness import PEAK
from unmingle.output.previews.stereo_pair import StereoPair
from unmingle.output.previews.writing import write_previews
from unmingle.schema.previews import OUTLINE, Outline


def previewed(folder, signals, rate, progress=unreported):
    """Each signal is heard in full on the left, and at half on the right."""
    recordings = [ArrayRecording(np.float32(np.outer(each, [1, 0, 0.5])), rate) for each in signals]
    folder.mkdir(exist_ok=True)
    pairs = {str(n or "mixture"): StereoPair(each, (0, 2)) for n, each in enumerate(recordings)}
    write_previews(pairs, folder, progress)
    return Outline.model_validate_json((folder / OUTLINE).read_bytes())


def played(path):
    with av.open(path) as container:
        frames = list(container.decode())
    return np.hstack([frame.to_ndarray() for frame in frames]), frames[0].rate


def lightness(path):
    with av.open(path) as container:
        return next(container.decode()).to_ndarray(format="rgb24").sum(axis=2)


def sweep(rate, seconds=3.2):
    return chirp(np.arange(round(rate * seconds)) / rate, 300, seconds, 3000)


@pytest.mark.parametrize(("rate", "level"), [(8000, 1e-6), (44100, 1), (192000, 3e4)])
def test_tracks_play_in_time_and_at_one_gain(tmp_path, rate, level):
    previewed(tmp_path, [level * sweep(rate), level * sweep(rate) / 4], rate)
    for name, share in [("mixture", 1), ("1", 0.25)]:
        samples, mp3_rate = played(tmp_path / f"preview_{name}.mp3")
        expected = PEAK * share * np.outer([1, 0.5], sweep(mp3_rate))
        assert samples.shape == expected.shape
        assert np.linalg.norm(samples - expected) < 0.1 * np.linalg.norm(expected)


@pytest.mark.parametrize(("rate", "seconds", "top_hz"), [(8000, 100, 4000), (48000, 3.2, 8000)])
def test_the_picture_follows_a_rising_tone(tmp_path, rate, seconds, top_hz):
    assert previewed(tmp_path, [sweep(rate, seconds)], rate).top_hz == top_hz
    picture = lightness(tmp_path / "preview_mixture.png")
    rows, columns = picture.shape
    assert rows <= 256
    assert 400 <= columns <= 2000
    heard_hz = (rows - picture.argmax(axis=0)) * top_hz / rows
    assert np.abs(heard_hz - np.linspace(300, 3000, columns)).max() < 50


def test_peaks_are_each_span_s_highest_on_one_scale(tmp_path):
    noise = np.random.default_rng(0).laplace(size=(2, 2000 * 150)) * [[1], [0.1]]
    outline = previewed(tmp_path, noise, 16000)
    expected = np.abs(noise).reshape(2, 2000, -1).max(axis=2) / np.abs(noise).max()
    np.testing.assert_allclose(list(outline.peaks.values()), expected, atol=6e-4)


def test_one_clap_leaves_a_quiet_recording_loud_and_does_not_clip(tmp_path):
    quiet = 0.003 * sweep(16000, 20)
    quiet[80_000:81_600] += np.random.default_rng(0).uniform(-1, 1, 1600)
    outline = previewed(tmp_path, [quiet], 16000)
    samples, _ = played(tmp_path / "preview_mixture.mp3")
    assert np.median(outline.peaks["mixture"]) > 0.4
    assert np.abs(samples[0, 90_000:]).max() > 0.4
    assert np.corrcoef(samples[0, 80_000:81_600], quiet[80_000:81_600])[0, 1] > 0.6
    assert np.abs(samples[0, 80_000:81_600]).std() > 0.2  # Clipping would flatten it.


@pytest.mark.parametrize("rate", [8000, 11025])
def test_a_long_track_has_levels_of_detail_that_show_what_its_outline_hides(tmp_path, rate):
    tone = np.sin(2 * np.pi * 1030 / rate * np.arange(131 * rate))
    tone[100 * rate : 101 * rate] = 0
    outline = previewed(tmp_path, [tone], rate)
    content = np.fromfile(tmp_path / "preview_mixture.bin", np.uint8)
    assert len(content) == sum(each.columns * (1 + each.rows) for each in outline.levels)
    for level in outline.levels:
        columns = content[level.offset :].reshape(-1, 1 + level.rows)[: level.columns]
        starts = level.seconds * np.arange(level.columns)
        silent = ((starts >= 100) & (starts + level.seconds <= 101)) | (starts >= 131)
        np.testing.assert_array_equal(columns[:, 0] == 0, silent)
        assert columns[0, 0] == 255
        assert abs(columns[0, 1:].argmax() + 0.5 - 1030 * level.rows / outline.top_hz) < 1
        assert columns[0, 1:].max() > 220


def test_silence_and_a_few_samples_have_previews_too(tmp_path):
    assert previewed(tmp_path, np.zeros((2, 50)), 11025).peaks["1"] == [0] * 50
    assert not played(tmp_path / "preview_1.mp3")[0].any()


def test_the_bytes_are_the_same_at_any_thread_count(tmp_path, monkeypatch):
    noise = np.random.default_rng(0).laplace(size=(3, 150_000))
    for threads in "13":
        monkeypatch.setenv("UNMINGLE_THREADS", threads)
        previewed(tmp_path / threads, noise, 48000)
    one, three = ({p.name: p.read_bytes() for p in (tmp_path / n).iterdir()} for n in "13")
    assert len(one) == 7
    assert one == three


def test_memory_does_not_hold_the_recording(tmp_path):
    endless = np.broadcast_to(np.float32(0.1), (192000 * 60, 2))
    tracemalloc.start()
    try:
        pair = StereoPair(ArrayRecording(endless, 192000), (0, 1))
        write_previews({"mixture": pair}, tmp_path, unreported)
        assert tracemalloc.get_traced_memory()[1] < endless.nbytes / 4
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("moment", [0.05, 0.3])
def test_it_stops_when_canceled(tmp_path, moment):
    def progress(stage, fraction):
        if fraction > moment:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        previewed(tmp_path, [sweep(48000, 10)] * 2, 48000, progress)
    assert not (tmp_path / OUTLINE).exists()


@pytest.mark.parametrize("room", [0, 5000, 32_200])
def test_a_failed_write_keeps_its_cause(tmp_path, room):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(OSError, match=f"Errno {errno.EFBIG}"):
            previewed(tmp_path, [sweep(48000)], 48000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
