import tracemalloc
from dataclasses import dataclass

import mir_eval
import numpy as np
import pytest
from scipy import signal

import unmingle
from unmingle.base.errors import InputError
from unmingle.base.recording import ArrayRecording
from unmingle.evaluation.bss_eval import evaluate
from unmingle.evaluation.decibels import CAP_DB


def recordings(images, rate=16000):
    return [ArrayRecording(image.astype(np.float32), rate) for image in images]


def score(references, estimates):
    return evaluate(recordings(references), recordings(estimates))


def table(scores):
    return np.stack([scores.sdr, scores.isr, scores.sir, scores.sar])


def coloured(sources, samples=8000, channels=2, seed=0):
    noise = np.random.default_rng(seed).laplace(size=(sources, samples, channels))
    return signal.lfilter([1], [1, -0.9], noise, axis=1).astype(np.float32)


def spoiled(images):
    """Each image with an echo, a leak from its neighbour, and noise."""
    echo = np.roll(images, 40, axis=1)[..., ::-1]
    noise = coloured(*images.shape, seed=1)
    return (images + 0.2 * echo + 0.3 * np.roll(images, 1, axis=0) + 0.1 * noise).astype(np.float32)


@pytest.mark.filterwarnings("ignore:mir_eval.separation:FutureWarning")
@pytest.mark.parametrize("shape", [(2, 70_001, 2), (3, 4000, 1)])
def test_agrees_with_mir_eval(shape):
    references = coloured(*shape)
    estimates = np.roll(spoiled(references), 1, axis=0)
    *expected, order = mir_eval.separation.bss_eval_images(
        references.astype(float), estimates.astype(float)
    )
    scores = score(references, estimates)
    assert scores.estimate == tuple(order)
    np.testing.assert_allclose(table(scores), expected, atol=1e-6)


def test_half_the_reference_in_another_order():
    references = coloured(3)
    scores = score(references, references[[2, 0, 1]] / 2)
    assert scores.estimate == (1, 2, 0)
    np.testing.assert_allclose([scores.sdr, scores.isr], 6.0206, atol=1e-4)
    np.testing.assert_equal([scores.sir, scores.sar], np.full((2, 3), CAP_DB))


def singular_images():
    images = coloured(2)
    time = np.arange(8000)[:, None]
    return {
        "copied channel": images[..., [0, 0]],
        "dead channel": images * [1, 0],
        "band-limited": signal.resample_poly(images, 6, 1, axis=1, window=("kaiser", 14)),
        "faded tones": np.stack([np.sin(pitch * time + [0, 1]) for pitch in (0.1, 0.37)])
        * np.hanning(8000)[:, None] ** 2,
        "constant": images * 1e-4 + 1,
        "shorter than the filters": images[:, :100],
    }


@pytest.mark.parametrize("kind", singular_images())
def test_perfect_estimates_of_singular_references_reach_the_cap(kind):
    references = singular_images()[kind]
    np.testing.assert_equal(table(score(references, references)), CAP_DB)


@pytest.mark.parametrize("gains", [[1, 1], [1, -0.5], [1, 0]])
def test_a_copied_or_dead_channel_changes_nothing(gains):
    references = coloured(2, channels=1)
    estimates = spoiled(references)
    np.testing.assert_allclose(
        table(score(references * gains, estimates * gains)),
        table(score(references, estimates)),
        atol=1e-3,
    )


def test_level_changes_nothing():
    references = coloured(2)
    estimates = spoiled(references)
    quiet = score(references * 1e-20, estimates * 1e-20)
    np.testing.assert_allclose(table(quiet), table(score(references, estimates)), atol=1e-4)


def test_a_silent_reference_is_left_out():
    references = coloured(2)
    estimates = spoiled(references)
    scores = score([references[0] * 0, *references], estimates)
    assert scores.estimate == (None, 0, 1)
    assert np.isnan(table(scores)[:, 0]).all()
    np.testing.assert_allclose(table(scores)[:, 1:], table(score(references, estimates)))


def test_nothing_is_matched_with_silence_alone():
    scores = score(np.zeros((2, 1000, 2)), coloured(2, 1000))
    assert scores.estimate == (None, None)
    assert np.isnan(table(scores)).all()


def test_a_silent_estimate_scores_zero():
    references = coloured(2)
    scores = score(references, [references[0] * 0, references[0]])
    assert scores.estimate == (1, 0)
    np.testing.assert_allclose(table(scores)[:, 1], [0, 0, np.nan, np.nan], atol=1e-9)


def test_spare_references_are_listed_as_unmatched():
    references = coloured(3)
    scores = score(references, spoiled(references)[[2, 0]])
    assert scores.estimate == (1, None, 0)
    assert np.isnan(scores.sdr).tolist() == [False, True, False]


@pytest.mark.parametrize("given", [[2], [1, 0]])
def test_a_few_references_find_their_own_estimates(given):
    references = coloured(3)
    assert score(references[given], spoiled(references)).estimate == tuple(given)


@pytest.mark.parametrize(
    ("shape", "rate"), [((999, 2), 16000), ((1000, 3), 16000), ((1000, 2), 8000)]
)
def test_an_unlike_reference_is_refused_by_number(shape, rate):
    alike = recordings(coloured(2, 1000))
    with pytest.raises(InputError, match="Reference 2") as refusal:
        evaluate([alike[0], *recordings([np.ones(shape)], rate)], alike)
    assert refusal.value.code == "reference_mismatch"


def test_nan_is_refused():
    estimates = coloured(1)
    estimates[0, 7, 1] = np.nan
    with pytest.raises(InputError) as refusal:
        score(coloured(1), estimates)
    assert refusal.value.code == "invalid_samples"


def test_progress_rises_to_the_end():
    images, fractions = recordings(coloured(2, 200_000)), []
    evaluate(images, images, lambda stage, fraction: fractions.append(fraction))
    assert fractions == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1)


@dataclass
class Noise:
    """A recording that is never in memory."""

    length: int
    rate = 16000
    channels = 1

    def read(self, start, stop):
        return np.random.default_rng(start).standard_normal((stop - start, 1), np.float32)


def test_memory_does_not_grow_with_length():
    def peak(length):
        tracemalloc.start()
        try:
            evaluate([Noise(length)], [Noise(length)])
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(3_000_000) < 1.1 * peak(300_000)


def test_references_with_more_filter_taps_than_samples():
    references = coloured(2, 600, 4).cumsum(axis=1)
    scores = score(references, references / 2)
    np.testing.assert_allclose([scores.sdr, scores.isr], 6.0206, atol=1e-3)
    assert min(*scores.sir, *scores.sar) > 70


def test_si_sdr_is_the_sdr_at_the_references_best_gain(rng):
    true, noise = rng.normal(size=(2, 2, 4000, 2))
    estimates = 0.3 * (true + 0.1 * noise)
    gains = (true * estimates).sum((1, 2), keepdims=True) / (true**2).sum((1, 2), keepdims=True)
    ratios = ((gains * true) ** 2).sum((1, 2)) / ((estimates - gains * true) ** 2).sum((1, 2))
    scores = unmingle.evaluate(true, estimates)
    np.testing.assert_allclose(scores.si_sdr, 10 * np.log10(ratios), atol=1e-3)
