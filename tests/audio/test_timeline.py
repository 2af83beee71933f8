"""Sound stays on the file's timeline, whatever its timestamps do."""

import numpy as np
import pytest
from scipy.signal import correlate

from tests.audio.encoded import RATE, SOUND, compress, noise
from tests.audio.reading import as_file, assert_close, assert_read_as, read
from unmingle.audio.decoding import read_header

LONG = noise(4 * RATE)
FRAME = 0.02
STAMPS = {
    "jitter": lambda at: at + (at > 0) * (at * 1e6 % 7 / 7 + at * 37 % 1) * 0.008,
    "bunched": lambda at: at + (at > 1) * max(0, 0.1 - at % 1 / 2),
    "bursts": lambda at: at + (at > 0) * (-at % 0.25) * 0.95,
    "a stall": lambda at: max(at, 2.5 + at / 100) if at > 1 else at,
    "late at the end": lambda at: max(at, 4.1 + at / 1000) if at > 3.9 else at,
    "a fast clock": lambda at: at * 1.01,
    "a slow clock": lambda at: at * 0.9,
}


def webm(move=None):
    return compress("webm", "libopus", LONG, live=True, move=move)


@pytest.mark.parametrize("kind", STAMPS)
def test_a_browsers_timestamps_are_no_gaps(kind):
    assert_read_as(webm(STAMPS[kind]), read(webm())[0])


@pytest.mark.parametrize("seconds", [FRAME, 0.3])
@pytest.mark.parametrize("stamps", [lambda at: at, STAMPS["bunched"]], ids=["even", "bunched"])
def test_lost_frames_become_silence_with_a_warning(stamps, seconds):
    samples, warnings = read(webm(lambda at: None if 1.5 < at < 1.5 + seconds else stamps(at)))
    assert warnings == ["gaps_in_input"]
    assert not samples[int(1.514 * RATE) : int((1.51 + seconds) * RATE)].any()
    assert_close(samples[2 * RATE :], LONG[2 * RATE :])


def test_a_lost_packet_of_a_broadcast_leaves_the_rest_in_place():
    content = compress("mpegts", "aac", LONG)
    middle = len(content) // 376 * 188
    samples, warnings = read(content[:middle] + content[middle + 20 * 188 :])
    assert warnings == ["gaps_in_input"]
    assert_close(samples[3 * RATE :], LONG[3 * RATE :])


def test_a_clock_that_wraps_is_no_gap():
    content = compress("mpegts", "aac", LONG, starts=[2**33 / 90000 - 2])
    assert_read_as(content, read(compress("mpegts", "aac", LONG))[0])


def test_a_broadcasts_new_clock_adds_no_hours_of_silence():
    samples, warnings = read(compress("mpegts", "aac", LONG, move=lambda at: at + 7200 * (at > 2)))
    assert_close(samples, LONG)
    assert warnings == ["gaps_in_input"]


FILMS = [("matroska", "pcm_s16le"), ("matroska", "aac"), ("mp4", "aac"), ("mpegts", "aac")]


@pytest.mark.parametrize(("format", "codec"), FILMS)
def test_sound_that_starts_after_the_picture_keeps_its_place(format, codec):
    samples, warnings = read(compress(format, codec, SOUND, picture="film", starts=[0.5]))
    assert np.abs(samples[:22000]).max() == 0
    late = np.argmax(correlate(samples[:, 0], SOUND[:RATE, 0], "valid")) / RATE
    assert late == pytest.approx(0.5, abs=0.001)
    assert warnings == []


@pytest.mark.parametrize(("format", "codec"), FILMS)
def test_sound_that_starts_before_the_picture_is_kept(format, codec):
    samples, warnings = read(compress(format, codec, SOUND, picture="film", picture_start=1))
    assert_close(samples)
    assert warnings == []


@pytest.mark.parametrize("codec", ["libopus", "flac"])
@pytest.mark.parametrize("start", [3, 60, 20000])
def test_an_ogg_whose_clock_starts_late_is_whole(codec, start):
    content = compress("ogg", codec, LONG, starts=[start])
    samples, warnings = read(content)
    assert_close(samples, LONG)
    assert warnings == []
    assert read_header(as_file(content)).length < 2 * len(LONG)


def test_an_excerpt_of_a_live_ogg_starts_at_once():
    pages = compress("ogg", "libopus", LONG).split(b"OggS")
    samples, warnings = read(b"OggS".join(pages[:3] + pages[4:6]))
    assert (len(samples), warnings) == (pytest.approx(2 * RATE, abs=1000), [])


def test_sound_alone_starts_at_once_whatever_its_clock_says():
    assert_read_as(compress("matroska", "flac", SOUND, starts=[3]))
