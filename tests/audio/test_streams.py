"""Several audio streams are several microphones when that is what they hold."""

import numpy as np
import pytest
from scipy.signal import resample_poly

from tests.audio.encoded import RATE, compress, noise
from tests.audio.reading import as_file, assert_close, assert_read_as, read
from unmingle.audio.decoding import read_header

TALKERS = noise(channels=3)
ROOM = np.stack(
    [sum(np.roll(TALKERS[:, n], 3 * at * (n - 1)) for n in range(3)) / 2 for at in range(4)], axis=1
)
ROOM = (np.round(ROOM * 2**14) / 2**14).astype(np.float32)
"""Four microphones in a row, 2 cm apart."""
A, B, C, D = np.hsplit(ROOM, 4)
MUSIC = noise(seed=5)


def twice(microphone):
    return np.hstack([microphone] * 2)


CASES = {
    "mono streams": ([A, B, C, D], [A, B, C, D]),
    "one party each": (np.hsplit(TALKERS, 3), [TALKERS]),
    "on both sides": ([twice(A), twice(D)], [A, D]),
    "on one side": ([A * [1, 0], D * [0, 1]], [A, D]),
    "two pairs": ([ROOM[:, :2], ROOM[:, 2:]], [ROOM]),
    "a pair and one more": ([ROOM[:, :2], D], [A, B, D]),
    "empty tracks": ([A, 0 * A, D, 0 * A], [A, D]),
    "a mix first": ([twice(A + D), twice(A), twice(D)], [A, D]),
    "a panned mix last": ([A, D, np.hstack([A + D / 2, A / 2 + D])], [A, D]),
    "a pair and its downmix": ([(A + D) / 2, np.hstack([A, D])], [A, D]),
    "copies": ([ROOM[:, ::3]] * 3, [A, D]),
    "beside the desktop's sound": ([MUSIC, twice(A), twice(D)], [A, D]),
    "a pair and a commentary": ([MUSIC[:, :1], ROOM[:, ::3]], [A, D]),
}


@pytest.mark.parametrize("kind", CASES)
@pytest.mark.parametrize("codec", ["flac", "aac"])
def test_the_microphones_are_read_once_each(kind, codec):
    streams, microphones = CASES[kind]
    content = compress("matroska", codec, *streams, picture="film")
    samples, warnings = read(content)
    assert read_header(as_file(content)).channels == samples.shape[1]
    assert_close(samples, np.hstack(microphones))
    assert warnings == ["several_streams"]


@pytest.mark.parametrize("default", [0, 1])
def test_of_unrelated_recordings_the_default_is_read(default):
    sounds = [MUSIC, ROOM[:, :2]]
    content = compress("matroska", "flac", *sounds, default=default)
    assert_read_as(content, sounds[default], ["several_streams"])


def test_another_language_is_an_alternative():
    content = compress("matroska", "flac", ROOM[:, :2], ROOM[:, 2:], languages=["eng", "fra"])
    assert_read_as(content, ROOM[:, :2], ["several_streams"])


@pytest.mark.parametrize(("format", "codec"), [("matroska", "flac"), ("mov", "pcm_s16le")])
def test_microphones_are_placed_by_their_starts(format, codec):
    content = compress(format, codec, A[12000:], B[:60000], D, starts=[0.25])
    expected = np.hstack([A, B, D])
    expected[:12000, 0] = expected[60000:, 1] = 0
    assert_read_as(content, expected, ["several_streams"])


def test_microphones_at_two_rates_come_at_the_higher():
    content = compress("matroska", "flac", resample_poly(A, 1, 3), D, rates=[16000])
    assert_close(read(content)[0], np.hstack([A, D]))


def test_a_microphone_that_is_first_heard_late_is_kept():
    sound = np.tile(ROOM[:, :3], (4, 1))
    sound[: 5 * RATE, 2] = 0
    assert_read_as(compress("matroska", "flac", *np.hsplit(sound, 3)), sound, ["several_streams"])
