import io

import numpy as np
import pytest
import soundfile

from unmingle.audio.arrays import as_samples
from unmingle.base.errors import InputError


@pytest.mark.parametrize(("dtype", "subtype"), [(np.int16, "PCM_16"), (np.int32, "PCM_32")])
def test_integers_give_the_samples_that_their_file_would(dtype, subtype):
    span = np.iinfo(dtype)
    integers = np.random.default_rng(0).integers(span.min, span.max, (500, 2), dtype)
    stream = io.BytesIO()
    soundfile.write(stream, integers, 8000, subtype, format="WAV")
    stream.seek(0)
    expected, _ = soundfile.read(stream, dtype="float32")
    np.testing.assert_array_equal(as_samples(integers, "x"), expected)


def test_unsigned_integers_are_centred():
    assert as_samples(np.array([0, 128, 192], np.uint8), "x").tolist() == [[-1], [0], [0.5]]


def test_lists_keep_their_values():
    assert as_samples([[1, 2], [3, 4], [5, 6]], "x").tolist() == [[1, 2], [3, 4], [5, 6]]


@pytest.mark.parametrize(
    ("audio", "code", "words"),
    [
        (np.ones((2, 9000)), "invalid_shape", "Transpose"),
        (np.ones((1, 9000, 2)), "invalid_shape", "(1, 9000, 2)"),
        ([[1, 2], [3]], "invalid_shape", "differ in length"),
        (np.ones((9, 2), complex), "invalid_samples", "real numbers"),
        ("meeting.wav", "invalid_samples", "real numbers"),
        (np.full((9, 2), 1e300), "invalid_samples", "finite"),
    ],
)
def test_refusals_say_what_is_wrong(audio, code, words):
    with pytest.raises(InputError) as raised:
        as_samples(audio, "x")
    assert raised.value.code == code
    assert words in raised.value.detail
