import numpy as np
import pytest

import unmingle
from tests.audio.scenes import RATE, true_images

IMAGES = true_images()
MIXTURE = IMAGES.sum(axis=0)


@pytest.fixture(scope="module")
def result():
    return unmingle.separate(MIXTURE, RATE, sources=3)


def test_separates(result):
    assert (result.images.shape, result.images.dtype) == (IMAGES.shape, np.float32)
    unseparated = unmingle.evaluate(IMAGES, [MIXTURE / 3] * 3)
    assert np.all(unmingle.evaluate(IMAGES, result.images).sdr > unseparated.sdr + 3)


@pytest.mark.parametrize(
    "audio",
    [
        MIXTURE.astype(np.float64),
        (MIXTURE * 2**15).astype(np.int16),
        MIXTURE.tolist(),
        np.asfortranarray(MIXTURE),
        np.frombuffer(MIXTURE.tobytes(), np.float32).reshape(-1, 2),
    ],
    ids=["float64", "int16", "list", "column-major", "read-only"],
)
def test_the_form_of_the_array_changes_nothing(result, audio):
    np.testing.assert_array_equal(unmingle.separate(audio, float(RATE), 3).images, result.images)


def test_the_callers_array_is_left_alone():
    audio = MIXTURE + np.float32(0.1)
    unmingle.separate(audio, RATE)
    np.testing.assert_array_equal(audio, MIXTURE + np.float32(0.1))


def test_settings_reach_the_method():
    result = unmingle.separate(MIXTURE, np.int64(RATE), np.int64(2), "ssdc", 7, window_ms=64)
    assert (len(result.images), result.metrics.options.seed, result.mixing.window) == (2, 7, 512)


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ({"audio": MIXTURE.T}, "invalid_shape", "Transpose"),
        ({"rate": 8000.5}, "unsupported_rate", "8000.5"),
        ({"rate": "16000"}, "unsupported_rate", "'16000'"),
        ({"rate": True}, "unsupported_rate", "True"),
        ({"rate": None}, "unsupported_rate", "None"),
        ({"rate": float("inf")}, "unsupported_rate", "inf"),
        ({"rate": 0}, "unsupported_rate", "0"),
        ({"sources": 17}, "invalid_option", "sources"),
        ({"windw_ms": 64}, "invalid_option", "windw_ms"),
        ({"references": IMAGES[:, 1:]}, "reference_mismatch", "reference 1"),
        ({"limits": unmingle.Limits(max_seconds=1)}, "too_long", "1 s"),
    ],
)
def test_refusals_name_the_cause(arguments, code, words):
    with pytest.raises(unmingle.InputError) as raised:
        unmingle.separate(**{"audio": MIXTURE, "rate": RATE, **arguments})
    assert raised.value.code == code
    assert words in raised.value.detail


@pytest.mark.parametrize("references", [IMAGES, IMAGES[:, :, 0], list(IMAGES.astype(float))])
def test_evaluate_matches_estimates_in_any_order(references):
    scores = unmingle.evaluate(references, np.asarray(references)[[2, 0, 1]] / 2)
    assert scores.estimate == (1, 2, 0)
    np.testing.assert_allclose(scores.sdr, 6.02, atol=0.01)


@pytest.mark.parametrize(
    ("estimates", "code"),
    [
        (MIXTURE, "invalid_shape"),
        (IMAGES.transpose(0, 2, 1), "invalid_shape"),
        (IMAGES[:, 1:], "reference_mismatch"),
        ([], "missing_audio"),
    ],
)
def test_evaluate_refuses_estimates_of_another_shape(estimates, code):
    with pytest.raises(unmingle.InputError) as raised:
        unmingle.evaluate(IMAGES, estimates)
    assert raised.value.code == code
